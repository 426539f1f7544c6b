"""Immutable copies of databases, stored under the hash of their content."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.config.schema import DatabaseConfig
from sql_agent_pipeline.databases.copies import is_intact, keep_copy, name_of_copy
from sql_agent_pipeline.databases.digests import digest
from sql_agent_pipeline.databases.duckdb import files as duckdb
from sql_agent_pipeline.databases.live import live_fixture
from sql_agent_pipeline.databases.produce import inputs_of, produce
from sql_agent_pipeline.databases.sources import source_of
from sql_agent_pipeline.databases.sqlite import files as sqlite
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.records.fixture import Fixture
from sql_agent_pipeline.support.files import DRAFT_PREFIX, storage_errors, write_atomically
from sql_agent_pipeline.support.hashes import hash_of

_FOLDER = "fixtures"
_CACHE_FOLDER = f"{_FOLDER}/sources"
_COPY_ATTEMPTS = 3


def prepare_fixture(project: Project, name: str) -> Fixture:
    """The database as it is now, copied only if this state of its source is new."""
    source = source_of(project, name)
    if source.url is not None:
        return live_fixture(project, name)
    cache_file = _cache_file_for(project, name, source)
    with suppress(OSError, ValueError):
        known = Fixture.model_validate_json(cache_file.read_bytes())
        if is_intact(project.state / known.file):
            return known
    for _ in range(_COPY_ATTEMPTS):
        fixture = _store(project, name, source)
        before, cache_file = cache_file, _cache_file_for(project, name, source)
        # A source that changed meanwhile may have been copied in either state.
        if cache_file == before:
            write_atomically(cache_file, fixture.model_dump_json().encode())
            break
    return fixture


def _cache_file_for(project: Project, name: str, source: DatabaseConfig) -> Path:
    """The file that records which fixture the current state of the source gives."""
    place = f"{project.config_path.name}, databases.{name}"
    cache_folder = project.state / _CACHE_FOLDER
    if source.download is not None:
        return cache_folder / f"{hash_of(name, 'download', source.sha256, source.engine)}.json"

    written = str(source.build or source.path)
    path = project.path(written).resolve()
    if not path.is_file():
        nearby = [file.name for file in path.parent.glob(f"*{path.suffix}") if file.is_file()]
        hint = suggest(path.name, nearby) if nearby else ""
        raise BadInput(f'{place}: there is no file "{written}". {hint}'.strip())
    try:
        digests = [digest(path, cache_folder)]
        for other in (sqlite.log_of(path), duckdb.log_of(path), *inputs_of(project, source)):
            with suppress(FileNotFoundError):
                if other.stat().st_size:
                    digests += [other.name, digest(other, cache_folder)]
    except OSError as error:
        raise BadInput(f'{place}: cannot read "{written}": {error.strerror}.') from error
    kind = "build" if source.build else "path"
    return cache_folder / f"{hash_of(name, kind, source.engine, ascii(digests))}.json"


def _store(project: Project, name: str, source: DatabaseConfig) -> Fixture:
    folder = project.state / _FOLDER
    with storage_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder)
    with scratch:
        copy = Path(scratch.name, "copy.db")
        engine, contents = produce(project, name, source, copy)
        stored = folder / name_of_copy(engine, contents)
        if not is_intact(stored):
            keep_copy(copy, stored)
    return Fixture(
        name=name,
        engine=engine,
        rows_hash=contents.rows_hash,
        schema_hash=contents.schema_hash,
        row_counts=contents.row_counts,
        file=f"{_FOLDER}/{stored.name}",
    )

"""Follows a database file for the change sensor, without copying it while it is written to."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases.duckdb import files as duckdb
from sql_agent_pipeline.databases.fixtures import prepare_fixture
from sql_agent_pipeline.databases.live import watched_live_fixture
from sql_agent_pipeline.databases.sources import source_of
from sql_agent_pipeline.databases.sqlite import files as sqlite
from sql_agent_pipeline.records.fixture import Fixture
from sql_agent_pipeline.support.files import write_atomically
from sql_agent_pipeline.support.hashes import hash_of


class _Look(BaseModel, frozen=True):
    stamp: str
    fixture: Fixture


def fixture_at_rest(project: Project, name: str) -> Fixture:
    """The database as it was when two looks in a row last found its file unchanged."""
    if source_of(project, name).url is not None:
        return watched_live_fixture(project, name)
    written = source_of(project, name).path
    if written is None or written.lower().endswith(".sql") or not project.path(written).is_file():
        return prepare_fixture(project, name)
    path = project.path(written).resolve()
    record = project.state / "fixtures" / "sources" / f"{hash_of(name, ascii(path))}.look"
    last, stamp = None, _stamp(path)
    with suppress(OSError, ValueError):
        last = _Look.model_validate_json(record.read_bytes())
    fixture = last.fixture if last and last.stamp != stamp else prepare_fixture(project, name)
    if (look := _Look(stamp=stamp, fixture=fixture)) != last:
        write_atomically(record, look.model_dump_json().encode())
    return fixture


def _stamp(path: Path) -> str:
    stamps = []
    for file in (path, sqlite.log_of(path), duckdb.log_of(path)):
        with suppress(OSError):
            if (status := file.stat()).st_size:  # A mere reader may make an empty log.
                stamps.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return hash_of(stamps)

"""Turns a database's source into a database file."""

import re
import sqlite3
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.config.schema import DatabaseConfig
from sql_agent_pipeline.databases.download import find_or_download
from sql_agent_pipeline.databases.duckdb import files as duckdb
from sql_agent_pipeline.databases.schema import Contents
from sql_agent_pipeline.databases.sqlite import files as sqlite
from sql_agent_pipeline.errors import BadInput, StorageError
from sql_agent_pipeline.support.decode import to_text

_ERROR_LINES_SHOWN = 5
_DATA_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".parquet", ".sql", ".xlsx", ".yaml", ".gz"}
_PG_DUMP_MARKER = re.compile(
    r"^(-- PostgreSQL database|SET (client_encoding|statement_timeout)|COPY .* FROM stdin;)", re.M
)


def produce(
    project: Project, name: str, source: DatabaseConfig, target: Path
) -> tuple[str, Contents]:
    """Write the database at `target`, whose folder is also scratch space. Returns its engine."""
    scratch = target.with_name(f"source{target.suffix}")
    if source.build is not None:
        label, is_script = f"The file that {source.build} wrote", False
        file = _build(project, source.build, scratch)
    elif source.download is not None:
        label = f'The download of "{name}"'
        is_script = urlsplit(source.download).path.lower().endswith(".sql")
        file = find_or_download(project, name, source.download, str(source.sha256).lower(), scratch)
    else:
        label = str(source.path)
        is_script = label.lower().endswith(".sql")
        file = project.path(label).resolve()

    try:
        if sqlite.is_database(file):
            engine = "sqlite"
            sqlite.copy(file, target)
        elif duckdb.is_database(file):
            engine = "duckdb"
            duckdb.copy(file, target)
        elif is_script:
            engine = source.engine or "sqlite"
            _run_script(engine, file, target, label)
        else:
            raise BadInput(f"{label} is neither a SQLite database, a DuckDB one nor a .sql script.")
        if source.engine not in (None, engine):
            raise BadInput(f'{label} is a {engine} database, yet its engine is "{source.engine}".')
        contents = (sqlite if engine == "sqlite" else duckdb).read_contents(target)
    except (sqlite3.Error, duckdb.Unreadable) as error:
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE"):
            raise StorageError(f"{target}: cannot write: {error}.") from error
        raise BadInput(f"{label} cannot be read: {error}.") from error
    if not contents.row_counts:
        raise BadInput(f"{label} has no tables.")
    return engine, contents


def inputs_of(project: Project, source: DatabaseConfig) -> list[Path]:
    """The data files beside a script, which it may read. A change to one runs it again."""
    is_duckdb_script = source.engine == "duckdb" and str(source.path).lower().endswith(".sql")
    if not (source.build or is_duckdb_script):
        return []
    predictions = [version.predictions for version in project.config.versions.values()]
    others = [project.config_path.name, *project.config.cases, *filter(None, predictions)]
    excluded = {project.path(written).resolve() for written in others}
    return [
        file
        for file in sorted(project.path(str(source.build or source.path)).parent.iterdir())
        if file.suffix.lower() in _DATA_SUFFIXES
        and file.is_file()
        and file.resolve() not in excluded
    ]


def _run_script(engine: str, file: Path, target: Path, label: str) -> None:
    script = to_text(file.read_bytes(), label).replace("\r\n", "\n")
    if "\n" not in script.rstrip():  # With CR line ends, a comment would hide all that follows it.
        script = script.replace("\r", "\n")
    try:
        if engine == "duckdb":
            duckdb.run_script(script, target, label, file.parent)
        else:
            sqlite.run_script(script, target, label)
    except BadInput:
        if not _PG_DUMP_MARKER.search(script):
            raise
        raise BadInput(
            f"{label} is a PostgreSQL dump. Load it into a server (createdb NAME, then "
            "psql -d NAME -f FILE), and give that database's postgresql:// URL in its place."
        ) from None


def _build(project: Project, script: str, target: Path) -> Path:
    process = subprocess.run(
        [sys.executable, project.path(script), target],
        cwd=project.root,
        env=project.environ,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if process.returncode:
        ending = "\n".join(process.stderr.strip().splitlines()[-_ERROR_LINES_SHOWN:])
        message = f"{script} failed with exit status {process.returncode}.\n{ending}"
        raise BadInput(project.redact(message.strip()))
    if not target.is_file():
        raise BadInput(f"{script} wrote no database at the path given as its argument.")
    return target

"""Stored copies of databases. Each is named for its content, so damage to it can be told."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from sql_agent_pipeline.databases.duckdb import files as duckdb
from sql_agent_pipeline.databases.schema import Contents
from sql_agent_pipeline.databases.sqlite import files as sqlite
from sql_agent_pipeline.errors import StorageError
from sql_agent_pipeline.support.files import atomic, write_atomically
from sql_agent_pipeline.support.hashes import hash_of


def name_of_copy(engine: str, contents: Contents) -> str:
    return f"{hash_of(contents.schema_hash, contents.rows_hash, contents.index_hash)}.{engine}"


def keep_copy(file: Path, stored: Path) -> None:
    with atomic(stored) as draft:
        file.chmod(0o444)
        file.rename(draft)
    _mark_as_checked(stored)


def is_intact(stored: Path) -> bool:
    """Its rows are read only if the file was touched since they were last checked."""
    with suppress(OSError):
        if _mark_of(stored).read_text() == _stamp(stored):
            return True
    engine = stored.suffix.removeprefix(".")
    with suppress(OSError, sqlite3.Error, duckdb.Unreadable):
        reader = sqlite if engine == "sqlite" else duckdb
        if stored.is_file() and name_of_copy(engine, reader.read_contents(stored)) == stored.name:
            _mark_as_checked(stored)
            return True
    return False


def _mark_as_checked(stored: Path) -> None:
    with suppress(StorageError):  # The mark only saves time.
        write_atomically(_mark_of(stored), _stamp(stored).encode())


def _mark_of(stored: Path) -> Path:
    return stored.parent / "sources" / f"{stored.name}.checked"


def _stamp(stored: Path) -> str:
    status = stored.stat()
    return f"{status.st_size} {status.st_mtime_ns}"

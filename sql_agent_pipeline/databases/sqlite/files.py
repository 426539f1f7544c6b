"""SQLite files: copying, building, hashing and describing them. No untrusted SQL runs here."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from sql_agent_pipeline.databases.schema import Column, Contents, ForeignKey, TableSchema, quoted
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.support.hashes import hash_of

_MAGIC = b"SQLite format 3\0"
_WAL_FLAG = slice(18, 19)
_DEFINITIONS = r"""
    SELECT type, name, sql FROM sqlite_master
    WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name
"""


def is_database(path: Path) -> bool:
    return _header(path).startswith(_MAGIC)


def log_of(path: Path) -> Path:
    """The write-ahead log, which may hold rows that the file itself does not have yet."""
    return path.with_name(f"{path.name}-wal")


def copy(source: Path, target: Path) -> None:
    """Copy the committed state of a database that others may be writing to."""
    # Even a read-only connection would leave -wal and -shm files beside a WAL database at rest.
    at_rest = _header(source)[_WAL_FLAG] == b"\2" and not log_of(source).exists()
    with _read(source, immutable=at_rest) as original, closing(sqlite3.connect(target)) as new:
        # Take the read lock here, where waiting for it ends; backup() would wait for ever.
        original.executescript("BEGIN; SELECT count(*) FROM sqlite_master;")
        new.execute("PRAGMA synchronous = OFF")
        original.backup(new)
        new.execute("PRAGMA journal_mode = DELETE")


def run_script(script: str, target: Path, label: str) -> None:
    with closing(sqlite3.connect(target, isolation_level=None)) as connection:
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;")
        for start, statement in _statements(script):
            try:
                connection.execute(statement).fetchall()
            except (sqlite3.Error, ValueError) as error:
                line = script.count("\n", 0, start + len(statement) - len(statement.lstrip())) + 1
                raise BadInput(f"{label}, line {line}: SQLite cannot run this: {error}") from None
        connection.commit()
        connection.execute("PRAGMA journal_mode = DELETE")


def read_contents(path: Path) -> Contents:
    with _read(path) as connection:
        definitions = connection.execute(_DEFINITIONS).fetchall()
        hashes, counts = {}, {}
        for kind, name, _ in definitions:
            # The rows of a table that needs an extension lie in plain tables, which are hashed.
            if kind == "table" and not _needs_extension(connection, name):
                hashes[name], counts[name] = _hash_rows(connection, name)
    return Contents(
        schema_hash=hash_of([ascii(d) for d in definitions if d[0] in ("table", "view")]),
        rows_hash=hash_of(hashes),
        index_hash=hash_of([ascii(d) for d in definitions if d[0] == "index"]),
        row_counts=counts,
    )


def read_schema(location: str) -> list[TableSchema]:
    with _read(Path(location)) as connection:
        found = {
            name: (ddl, _columns(connection, name))
            for kind, name, ddl in connection.execute(_DEFINITIONS).fetchall()
            if kind == "view" or (kind == "table" and not _needs_extension(connection, name))
        }
        spelling = {name.lower(): name for name in found}
        return [
            TableSchema(
                name, quoted(name), ddl, columns, tuple(_foreign_keys(connection, name, spelling))
            )
            for name, (ddl, columns) in found.items()
        ]


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(100)


def _read(path: Path, *, immutable: bool = True) -> closing[sqlite3.Connection]:
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={immutable:d}", uri=True)
    connection.text_factory = lambda text: text.decode(errors="surrogateescape")
    return closing(connection)


def _statements(script: str) -> Iterator[tuple[int, str]]:
    start = end = 0
    while end := script.find(";", end) + 1:
        if sqlite3.complete_statement(script[start:end]):
            yield start, script[start:end]
            start = end
    yield start, script[start:]


def _needs_extension(connection: sqlite3.Connection, table: str) -> bool:
    """Whether it is a virtual table, such as sqlite-vec's, whose code is not part of SQLite."""
    try:
        connection.execute(f"SELECT 1 FROM {quoted(table)} LIMIT 0")
    except sqlite3.OperationalError as error:
        if str(error).startswith(("no such module", "no such tokenizer", "unknown tokenizer")):
            return True
        raise
    return False


def _hash_rows(connection: sqlite3.Connection, table: str) -> tuple[str, int]:
    cursor = connection.execute(f"SELECT * FROM {quoted(table)} NOT INDEXED")
    digest, count = hashlib.sha256(), 0
    while rows := cursor.fetchmany(1000):
        digest.update(ascii(rows).encode())
        count += len(rows)
    return digest.hexdigest(), count


def _columns(connection: sqlite3.Connection, table: str) -> tuple[Column, ...]:
    query = 'SELECT name, type, "notnull", pk FROM pragma_table_xinfo(?) WHERE hidden != 1'
    try:
        rows = connection.execute(query, [table]).fetchall()
    except sqlite3.OperationalError:
        return ()  # A view of a table that is gone must not hide the rest of the schema.
    return tuple(
        Column(name, kind, not (not_null or pk), bool(pk)) for name, kind, not_null, pk in rows
    )


def _foreign_keys(
    connection: sqlite3.Connection, table: str, spelling: dict[str, str]
) -> Iterator[ForeignKey]:
    query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq'
    rows = connection.execute(query, [table]).fetchall()
    for (_, parent), parts in groupby(rows, key=lambda row: row[:2]):
        _, _, columns, referenced = zip(*parts, strict=True)
        if None in referenced:  # REFERENCES without columns means the primary key.
            key = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
            referenced = tuple(name for (name,) in connection.execute(key, [parent]))
        yield ForeignKey(table, columns, spelling.get(parent.lower(), parent), referenced)

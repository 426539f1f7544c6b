"""DuckDB files: copying, building, hashing and describing them. No untrusted SQL runs here."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sql_agent_pipeline.databases.schema import Column, Contents, ForeignKey, TableSchema, quoted
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.support.files import storage_errors
from sql_agent_pipeline.support.hashes import hash_of

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

OPENING = threading.Lock()
"""Held while a stored file is open: DuckDB lets a process attach a file only once at a time."""

_MAGIC = slice(8, 12)
_NAME = "if(schema_name = 'main', '', schema_name || '.') || table_name"
_OWN = "database_name = current_database()"
_RELATIONS = f"""
    SELECT {_NAME} AS name, schema_name, table_name, is_table, sql FROM (
        SELECT database_name, schema_name, table_name, true AS is_table, sql FROM duckdb_tables()
        UNION ALL
        SELECT database_name, schema_name, view_name, false, sql FROM duckdb_views()
        WHERE NOT internal
    ) WHERE {_OWN} ORDER BY name
"""
_COLUMNS = f"""
    SELECT {_NAME}, column_name, data_type, is_nullable FROM duckdb_columns()
    WHERE {_OWN} ORDER BY column_index
"""
_KEYS = f"""
    SELECT {_NAME}, constraint_column_names,
        if(schema_name = 'main', '', schema_name || '.') || referenced_table,
        referenced_column_names
    FROM duckdb_constraints()
    WHERE {_OWN} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY') ORDER BY constraint_index
"""
_MACROS = f"""
    SELECT schema_name, function_name, parameters, macro_definition FROM duckdb_functions()
    WHERE {_OWN} AND NOT internal ORDER BY ALL
"""


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_MAGIC.stop)[_MAGIC] == b"DUCK"


def log_of(path: Path) -> Path:
    """The write-ahead log, which may hold rows that the file itself does not have yet."""
    return path.with_name(f"{path.name}.wal")


def copy(source: Path, target: Path) -> None:
    """Copied as files, since DuckDB opens no database that another program is writing to."""
    with storage_errors(target):
        shutil.copyfile(source, target)
        with suppress(FileNotFoundError):
            shutil.copyfile(log_of(source), log_of(target))
    with _connect(target, read_only=False) as connection:
        connection.execute("CHECKPOINT")


def run_script(script: str, target: Path, label: str, folder: Path) -> None:
    """The script finds the files that it reads, as with read_csv, from `folder`."""
    import duckdb

    with duckdb.connect(target, config={"file_search_path": str(folder)}) as connection:
        place, end = label, 0
        try:
            for statement in connection.extract_statements(script):
                end = max(script.find(statement.query.strip(), end), end)
                line = script.count("\n", 0, end) + 1
                place = f"{label}, line {line}"
                connection.execute(statement)
        except duckdb.Error as error:
            raise BadInput(f"{place}: DuckDB cannot run this: {error}") from None


def read_contents(path: Path) -> Contents:
    with _connect(path) as connection:
        relations = connection.execute(_RELATIONS).fetchall()
        hashes, counts = {}, {}
        for name, schema, table, is_table, _ in relations:
            if is_table:
                [(counts[name], hashes[name])] = connection.execute(
                    "SELECT count(*), bit_xor(md5_number(position || whole))::TEXT FROM ("
                    "SELECT row_number() OVER () AS position, row(*COLUMNS(*))::TEXT AS whole "
                    f"FROM {_identifier(schema, table)})"
                ).fetchall()
        macros = connection.execute(_MACROS).fetchall()
        indexes = connection.execute("SELECT sql FROM duckdb_indexes() ORDER BY ALL").fetchall()
    return Contents(hash_of(relations, macros), hash_of(hashes), hash_of(indexes), counts)


def read_schema(location: str) -> list[TableSchema]:
    with OPENING, _connect(Path(location)) as connection:
        relations, described, keys = (
            connection.execute(query).fetchall() for query in (_RELATIONS, _COLUMNS, _KEYS)
        )
    primary, foreign, columns = {}, defaultdict(list), defaultdict(list)
    for table, names, parent, referenced in keys:
        if parent is None:
            primary[table] = names
        else:
            foreign[table].append(ForeignKey(table, tuple(names), parent, tuple(referenced)))
    for table, name, kind, nullable in described:
        columns[table].append(Column(name, kind, nullable, name in primary.get(table, ())))
    return [
        TableSchema(
            name,
            _identifier(schema, table),
            ddl.rstrip("; \n"),
            tuple(columns[name]),
            tuple(foreign[name]),
        )
        for name, schema, table, _, ddl in relations
    ]


def _identifier(schema: str, table: str) -> str:
    return quoted(table) if schema == "main" else f"{quoted(schema)}.{quoted(table)}"


class Unreadable(Exception):
    """DuckDB's own error, in a class that can be caught without importing DuckDB."""


@contextmanager
def _connect(path: Path, *, read_only: bool = True) -> Iterator["DuckDBPyConnection"]:
    import duckdb

    try:
        with duckdb.connect(path, read_only, {"enable_external_access": False}) as connection:
            connection.execute("SET TimeZone = 'UTC'")
            yield connection
    except duckdb.Error as error:
        raise Unreadable(str(error).replace(str(path), "the file").rstrip(".")) from error

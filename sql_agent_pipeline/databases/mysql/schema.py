"""Describing and hashing a live MySQL or MariaDB database. No untrusted SQL runs here."""

from collections import defaultdict
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING, Any

from sql_agent_pipeline.databases.schema import Column, ForeignKey, TableSchema, describe_table
from sql_agent_pipeline.databases.servers.server import MAX_BYTES_HASHED
from sql_agent_pipeline.support.hashes import hash_of

if TYPE_CHECKING:
    from pymysql.cursors import Cursor

# SHOW CREATE would need more rights than SELECT, and its text moves with every AUTO_INCREMENT.
_COLUMNS = """
    SELECT table_name, column_name, column_type, is_nullable = 'YES', column_key = 'PRI',
        IF(collation_name REGEXP '_(bin|cs|as_ci)(_|$)', collation_name, '')
    FROM information_schema.columns
    WHERE table_schema = DATABASE() AND privileges LIKE '%select%' ORDER BY ordinal_position
"""
_KEYS = """
    SELECT table_name, constraint_name, referenced_table_name, column_name, referenced_column_name
    FROM information_schema.key_column_usage
    WHERE table_schema = DATABASE() AND referenced_table_schema = DATABASE()
    ORDER BY BINARY table_name, constraint_name, ordinal_position
"""
_VIEWS = """
    SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = DATABASE()
"""
_STORAGE = """
    SELECT table_name, data_length, table_rows, CONCAT_WS(' ', create_time, update_time)
    FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
    ORDER BY data_length, table_name
"""
# A table's size is an estimate that may lag far behind, so the rows that are read are capped too.
_MAX_ROWS_HASHED = 50_000


def read_schema(cursor: "Cursor") -> list[TableSchema]:
    columns, keys = defaultdict(list), defaultdict(list)
    for table, name, kind, nullable, is_key, collation in _all(cursor, _COLUMNS):
        kind = f"{kind} COLLATE {collation}" if collation else kind
        columns[table].append(Column(name, kind, bool(nullable), bool(is_key)))
    for (table, _, parent), parts in groupby(_all(cursor, _KEYS), key=lambda row: row[:3]):
        *_, own, referenced = zip(*parts, strict=True)
        if parent in columns:
            keys[table].append(ForeignKey(table, own, parent, referenced))
    views = dict(_all(cursor, _VIEWS))
    return [
        describe_table(name, _quoted(name), columns[name], keys[name], _quoted, views.get(name))
        for name in sorted(columns)
    ]


def read_rows(cursor: "Cursor") -> tuple[str, dict[str, int]]:
    """Small tables are hashed by their rows, the others by the time of their last write."""
    import pymysql

    with suppress(pymysql.OperationalError):  # Only MySQL has this cache, which lasts a day.
        cursor.execute("SET information_schema_stats_expiry = 0")
    cells = defaultdict(list)
    for table, name, *_ in _all(cursor, _COLUMNS):
        cells[table].append(f"IFNULL(CRC32({_quoted(name)}), '')")
    hashes, counts, bytes_left = {}, {}, MAX_BYTES_HASHED
    for name, size, estimate, written in _all(cursor, _STORAGE):
        if name not in cells:
            continue
        counts[name], hashes[name] = max(estimate or 0, 1), written
        if size is not None and size <= bytes_left:
            bytes_left -= size
            row = f"CRC32(CONCAT_WS(',', {', '.join(cells[name])}))"
            rows = f"SELECT {row} AS hash FROM {_quoted(name)} LIMIT {_MAX_ROWS_HASHED}"
            [(count, total)] = _all(cursor, f"SELECT COUNT(*), SUM(hash) FROM ({rows}) AS t")
            if count < _MAX_ROWS_HASHED:
                counts[name], hashes[name] = count, f"{count} {total}"
    return hash_of(dict(sorted(hashes.items()))), dict(sorted(counts.items()))


def _all(cursor: "Cursor", sql: str) -> list[Any]:
    cursor.execute(sql)
    return list(cursor.fetchall())


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"

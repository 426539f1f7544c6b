"""Describing and hashing a live PostgreSQL database. No untrusted SQL runs here."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any, NamedTuple

from sql_agent_pipeline.databases.postgres.connection import read_transaction
from sql_agent_pipeline.databases.schema import Column, ForeignKey, TableSchema, ddl_of
from sql_agent_pipeline.databases.servers.server import MAX_BYTES_HASHED
from sql_agent_pipeline.support.hashes import hash_of

if TYPE_CHECKING:
    from psycopg import Connection

# A replica has the definitions of unlogged tables, and none of their rows.
_HAS_ROWS_HERE = "NOT (relpersistence = 'u' AND pg_is_in_recovery())"
_RELATIONS = f"""
    SELECT c.oid, CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname || '.' END || relname,
        c.oid::regclass::text,
        CASE WHEN relkind IN ('v', 'm') THEN rtrim(pg_get_viewdef(c.oid, true), ';') END
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND {_HAS_ROWS_HERE}
        AND nspname !~ '^(pg_|information_schema$)'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
        AND NOT EXISTS (
            SELECT FROM pg_depend
            WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
        )
    ORDER BY 2
"""
_COLUMNS = """
    SELECT attrelid, attname, quote_ident(attname), format_type(atttypid, atttypmod), attnotnull
    FROM pg_attribute
    WHERE attrelid = ANY(%s::oid[]) AND attnum > 0 AND NOT attisdropped
        AND has_column_privilege(attrelid, attnum, 'SELECT')
    ORDER BY attnum
"""
_NAMES_OF = """ARRAY(
    SELECT attname::text FROM unnest({0}key) WITH ORDINALITY k(number, place)
    JOIN pg_attribute ON attrelid = {0}relid AND attnum = number ORDER BY place
)"""
_KEYS = f"""
    SELECT conrelid, confrelid, pg_get_constraintdef(oid),
        {_NAMES_OF.format("con")}, {_NAMES_OF.format("conf")}
    FROM pg_constraint WHERE conrelid = ANY(%s::oid[]) AND contype IN ('p', 'f')
    ORDER BY contype DESC, conname
"""
# Of every table, also those that the role sees only through a view. Partitions count as one.
_STORAGE = f"""
    SELECT root, sum(pg_table_size(oid))::bigint,
        bool_and(relispopulated AND {_HAS_ROWS_HERE} AND has_table_privilege(root, 'SELECT')),
        sum(greatest(reltuples, 0))::bigint,
        string_agg(concat_ws(' ', relfilenode, pg_stat_get_tuples_inserted(oid),
            pg_stat_get_tuples_updated(oid), pg_stat_get_tuples_deleted(oid),
            CASE WHEN pg_is_in_recovery() THEN pg_last_xact_replay_timestamp() END
        ), ',' ORDER BY oid)
    FROM pg_class, coalesce(pg_partition_root(oid)::oid, oid) root
    WHERE relkind IN ('r', 'm') AND relnamespace::regnamespace::text !~ '^(pg_|information_schema$)'
    GROUP BY 1 ORDER BY 2, 1
"""


class _Relation(NamedTuple):
    name: str
    in_sql: str
    view: str | None


def read_schema(conninfo: str) -> list[TableSchema]:
    with read_transaction(conninfo) as connection:
        return _tables(connection, _relations(connection))


def read_rows(conninfo: str) -> tuple[str, dict[str, int]]:
    """Small tables are hashed by their rows, the others by the server's counts of writes."""
    hashes, counts, bytes_left = {}, {}, MAX_BYTES_HASHED
    with read_transaction(conninfo) as connection:
        relations = _relations(connection)
        for oid, size, is_readable, estimate, writes in connection.execute(_STORAGE).fetchall():
            relation = relations.get(oid)
            if relation and is_readable and size is not None and size <= bytes_left:
                bytes_left -= size
                [(counts[relation.name], hashes[relation.name])] = connection.execute(
                    "SELECT count(*), sum(hashtextextended(ROW(t.*)::text, 0))::text "
                    f"FROM {relation.in_sql} t"
                )
            elif relation:
                counts[relation.name], hashes[relation.name] = max(estimate, 1), writes
            elif any(other.view for other in relations.values()):
                hashes[str(oid)] = writes
    return hash_of(hashes), dict(sorted(counts.items()))


def _relations(connection: "Connection[Any]") -> dict[int, _Relation]:
    return {oid: _Relation(*rest) for oid, *rest in connection.execute(_RELATIONS)}


def _tables(connection: "Connection[Any]", relations: dict[int, _Relation]) -> list[TableSchema]:
    primary, foreign, clauses = {}, defaultdict(list), defaultdict(list)
    for oid, parent, clause, names, referenced in connection.execute(_KEYS, [list(relations)]):
        if not parent:
            primary[oid] = names
        elif parent in relations:
            ends = relations[oid].name, tuple(names), relations[parent].name, tuple(referenced)
            foreign[oid].append(ForeignKey(*ends))
        else:
            continue
        clauses[oid].append(clause)

    columns, lines = defaultdict(list), defaultdict(list)
    for oid, name, in_sql, kind, not_null in connection.execute(_COLUMNS, [list(relations)]):
        columns[oid].append(Column(name, kind, not not_null, name in primary.get(oid, ())))
        lines[oid].append(f"{in_sql} {kind}{' NOT NULL' if not_null else ''}")
    return [
        TableSchema(
            relation.name,
            relation.in_sql,
            ddl_of(relation.in_sql, lines[oid] + clauses[oid], relation.view),
            tuple(columns[oid]),
            tuple(foreign[oid]),
        )
        for oid, relation in relations.items()
    ]

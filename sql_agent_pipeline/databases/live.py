"""Databases that are read in place: from a URL to its server, and to a fixture of it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases.mysql.server import MysqlServer
from sql_agent_pipeline.databases.postgres.server import PostgresServer
from sql_agent_pipeline.databases.schema import TableSchema
from sql_agent_pipeline.databases.servers.server import Server, Unavailable
from sql_agent_pipeline.databases.sources import source_of
from sql_agent_pipeline.databases.warehouse.server import Warehouse
from sql_agent_pipeline.errors import BadInput, StorageError
from sql_agent_pipeline.records.fixture import Fixture
from sql_agent_pipeline.support.files import write_atomically
from sql_agent_pipeline.support.hashes import hash_of


def server_for(project: Project, name: str) -> Server:
    """Raises BadInput for a bad URL or a missing driver. Nothing is sent to the server."""
    url = source_of(project, name).url or ""
    with _as_bad_input(project, name, ValueError, BadInput):
        match url.partition("://")[0].partition("+")[0].lower():
            case "postgresql" | "postgres":
                return PostgresServer(url, project.environ)
            case "mysql" | "mariadb":
                return MysqlServer(url, project.environ)
            case "sqlite" | "duckdb" | "file" | "":
                raise ValueError("a URL must name a server. Give a file by its path.")
            case "http" | "https":
                raise ValueError("a URL must name a server. Fetch a file with `download:`.")
        return Warehouse(url)


def is_billed(project: Project, fixture: Fixture) -> bool:
    return fixture.is_live and server_for(project, fixture.name).is_billed


def live_fixture(project: Project, name: str) -> Fixture:
    server = server_for(project, name)
    with _as_bad_input(project, name, Unavailable, ValueError):
        if not (tables := server.read_schema()):
            raise ValueError("the database has no table that this role may SELECT from.")
        rows_hash, row_counts = server.read_rows()
    fixture = _fixture(name, server, tables, rows_hash, row_counts)
    if server.is_billed:
        with suppress(StorageError):
            write_atomically(_schema_file(project, name), _tables().dump_json(tables))
    return fixture


def watched_live_fixture(project: Project, name: str) -> Fixture:
    """Only the schema, which on a warehouse is the one that was read last. No row is read."""
    server = server_for(project, name)
    with _as_bad_input(project, name, Unavailable):
        tables = _last_schema(project, name) if server.is_billed else server.read_schema()
    return _fixture(name, server, tables, "", {})


def schema_of(project: Project, fixture: Fixture, server: Server) -> list[TableSchema]:
    if server.is_billed:
        tables = _last_schema(project, fixture.name)
        if _schema_hash(tables) == fixture.schema_hash:
            return tables
    return server.read_schema()


@contextmanager
def _as_bad_input(project: Project, name: str, *kinds: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        is_outage = isinstance(error, Unavailable)
        cause = f"cannot read the server: {getattr(error, 'cause', '')}" if is_outage else error
        place = f"{project.config_path.name}, databases.{name}"
        raise BadInput(project.redact(f"{place}: {cause}")) from None


def _fixture(
    name: str, server: Server, tables: list[TableSchema], rows_hash: str, counts: dict[str, int]
) -> Fixture:
    return Fixture(
        name=name,
        engine=server.dialect,
        rows_hash=rows_hash,
        schema_hash=_schema_hash(tables),
        row_counts=counts,
        file="",
        is_live=True,
    )


def _schema_hash(tables: list[TableSchema]) -> str:
    return hash_of([table.ddl for table in tables])


def _last_schema(project: Project, name: str) -> list[TableSchema]:
    with suppress(OSError, ValueError):
        return _tables().validate_json(_schema_file(project, name).read_bytes())
    return []


def _schema_file(project: Project, name: str) -> Path:
    return project.state / "fixtures" / "schemas" / f"{hash_of(name)}.json"


def _tables() -> TypeAdapter[list[TableSchema]]:
    return TypeAdapter(list[TableSchema])

"""The seam between a Database and the engine behind it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sql_agent_pipeline.databases import sqlite
from sql_agent_pipeline.databases.schema import Table


@dataclass(frozen=True)
class Engine:
    dialect: str
    """sqlglot's name for the engine's SQL."""
    runner: Path
    """The file whose `run` function a worker process calls with each query."""
    read_schema: Callable[[str], list[Table]]


ENGINES = {
    "sqlite": Engine("sqlite", Path(__file__).with_name("sqlite_runner.py"), sqlite.read_schema),
}

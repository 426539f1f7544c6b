"""Dagster's own SQLite storage, with its connections kept open for the length of a command.

As it comes, it makes a new engine for every statement and syncs the file after each, which is
most of the time that a short run takes. The files are the same, so the UI reads them as ever.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Self

import sqlalchemy

# Dagster documents both classes, for dagster.yaml, under these module paths.
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.runs import SqliteRunStorage

_SECONDS_TO_AWAIT_A_WRITER = 60
Connecting = AbstractContextManager[sqlalchemy.Connection]


def overrides(home: Path) -> dict[str, Any]:
    def use(kind: type, folder: Path) -> dict[str, Any]:
        return {"module": __name__, "class": kind.__name__, "config": {"base_dir": str(folder)}}

    return {
        "run_storage": use(QuickRuns, home / "history"),
        "event_log_storage": use(QuickEventLog, home / "history" / "runs"),
    }


class _Engines:
    def __init__(self) -> None:
        self._by_file: dict[str | None, sqlalchemy.Engine] = {}

    @contextmanager
    def connect(self, file: str | None, usual: Callable[[], Connecting]) -> Iterator[Any]:
        if file not in self._by_file:
            with usual() as first:  # Dagster creates the tables here.
                options = {"timeout": _SECONDS_TO_AWAIT_A_WRITER}
                engine = sqlalchemy.create_engine(first.engine.url, connect_args=options)
            sqlalchemy.event.listen(engine, "connect", _sync_less)
            self._by_file[file] = engine
        with self._by_file[file].begin() as connection:
            yield connection

    def dispose(self) -> None:
        while self._by_file:
            self._by_file.popitem()[1].dispose()


def _sync_less(connection: Any, _: object) -> None:
    """With a write-ahead log, a power cut then loses the last lines of Dagster's log at most."""
    connection.execute("PRAGMA synchronous = NORMAL")


class QuickEventLog(SqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: Any = None):
        self._engines = _Engines()
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Mapping[str, Any]) -> Self:
        return cls(config_value["base_dir"], inst_data)

    def run_connection(self, run_id: str | None = None) -> Connecting:
        usual = super().run_connection
        return self._engines.connect(run_id, lambda: usual(run_id))

    def index_connection(self) -> Connecting:
        return self._engines.connect(None, super().index_connection)

    def dispose(self) -> None:
        self._engines.dispose()
        super().dispose()


class QuickRuns(SqliteRunStorage):
    def __init__(self, conn_string: str, inst_data: Any = None):
        self._engines = _Engines()
        super().__init__(conn_string, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Mapping[str, Any]) -> Self:
        return cls.from_local(config_value["base_dir"], inst_data)

    def connect(self) -> Connecting:  # type: ignore[override]
        return self._engines.connect(None, super().connect)

    def dispose(self) -> None:
        self._engines.dispose()
        super().dispose()

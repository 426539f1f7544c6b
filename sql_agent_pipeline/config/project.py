"""A project: a config, the folder that its paths start from, and its environment."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from dotenv import dotenv_values

from sql_agent_pipeline.config.reader import read_config
from sql_agent_pipeline.config.redaction import Redactor
from sql_agent_pipeline.config.schema import Config, VersionConfig
from sql_agent_pipeline.errors import BadInput, suggest

CONFIG_NAME = "pipeline.yaml"
CONFIG_VARIABLE = "SQL_AGENT_PIPELINE_CONFIG"
STATE_FOLDER = ".sql-agent-pipeline"

_exported: dict[str, str] = {}
"""The variables that came into os.environ from a project's .env."""


@dataclass(frozen=True)
class Project:
    config_path: Path
    config: Config = field(repr=False)
    environ: Mapping[str, str] = field(repr=False)
    """The process's environment over the project's .env."""

    @classmethod
    def load(cls, config_path: str | Path | None = None) -> "Project":
        path = find_config(config_path)
        dotenv = dotenv_values(path.parent / ".env", encoding="utf-8-sig")
        environ = {name: value for name, value in dotenv.items() if value is not None}
        environ.update(_own_environ())
        _withdraw_all_but(environ)
        return cls(path, read_config(path, environ), environ)

    @property
    def root(self) -> Path:
        return self.config_path.parent

    @property
    def state(self) -> Path:
        return self.root / STATE_FOLDER

    @cached_property
    def redact(self) -> Redactor:
        """Call this on any text from outside before it is stored or shown."""
        return Redactor.of(self.config, self.environ)

    def export_environ(self) -> None:
        """Put .env into os.environ for a user's code, until a project without it is loaded."""
        _withdraw_all_but(self.environ)
        for name in self.environ.keys() - os.environ.keys():
            os.environ[name] = _exported[name] = self.environ[name]

    def path(self, written: str) -> Path:
        return self.root / Path(written).expanduser()

    def has_usual_cases_in(self, files: Iterable[str]) -> bool:
        """Whether these are just the config's own case files."""
        given, usual = (
            {self.path(f).resolve() for f in each} for each in (files, self.config.cases)
        )
        return bool(given) and given == usual

    def version(self, name: str) -> VersionConfig:
        if name not in self.config.versions:
            raise BadInput(
                f'{self.config_path.name} has no version "{name}". '
                + suggest(name, self.config.versions)
            )
        return self.config.versions[name]


def find_config(given: str | Path | None = None) -> Path:
    path = Path(given or os.environ.get(CONFIG_VARIABLE) or CONFIG_NAME).absolute()
    return path.resolve() / CONFIG_NAME if path.is_dir() else path.parent.resolve() / path.name


def _own_environ() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _exported.get(name) != value}


def _withdraw_all_but(environ: Mapping[str, str]) -> None:
    for name, value in list(_exported.items()):
        if environ.get(name) != value:
            _exported.pop(name, None)
            if os.environ.get(name) == value:
                del os.environ[name]

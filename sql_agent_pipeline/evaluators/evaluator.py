"""What an evaluator is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

from pydantic import ConfigDict

from sql_agent_pipeline.cases.case import Case
from sql_agent_pipeline.config import ToolNames
from sql_agent_pipeline.databases import Database
from sql_agent_pipeline.evaluators.queries import Queries
from sql_agent_pipeline.output import Output
from sql_agent_pipeline.score import Status
from sql_agent_pipeline.sql_text import extract_sql


@dataclass(frozen=True, slots=True)
class Sample:
    case: Case
    output: Output
    prompts: Mapping[str, str]
    tools: ToolNames
    queries: Queries

    @property
    def sql(self) -> str | None:
        """The query that the agent stands by, without any fence or prose around it."""
        if given := (self.output.sql or "").strip():
            return extract_sql(given) or given
        return extract_sql(self.output.answer or "")


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    value: float | None
    reason: str

    @classmethod
    def of(cls, passed: bool, reason: str) -> Self:
        return cls("pass" if passed else "fail", float(passed), reason)

    @classmethod
    def error(cls, reason: str) -> Self:
        return cls("error", None, reason)


class Evaluator(ABC):
    """A frozen dataclass whose fields are its options in pipeline.yaml."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    gates_by_default: ClassVar[bool] = False
    reads_prose: ClassVar[bool] = False
    """Whether it judges words that depend on the rows, and so go stale when the rows change."""
    is_slow: ClassVar[bool] = False
    """Whether it awaits a model."""

    def reason_to_skip(self, case: Case, database: Database | None) -> str | None:
        """Why this evaluator does not apply, if it does not. Runs no query."""
        return None

    @abstractmethod
    def evaluate(self, sample: Sample) -> Finding: ...

"""What an evaluator is given, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

from pydantic import ConfigDict

from sql_agent_pipeline.cases.expected.queries import Queries
from sql_agent_pipeline.config.schema import ToolNames
from sql_agent_pipeline.databases import Database, QueryError, Rows
from sql_agent_pipeline.evaluators.judges.judge import InConversation
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.records.score import FailureCode, Status
from sql_agent_pipeline.sql.extract import extract_sql

QUERY_FAILED = "The query failed: "


@dataclass(frozen=True, slots=True)
class EvaluatorContext:
    case: Case
    output: Output
    prompts: Mapping[str, str]
    tools: ToolNames
    queries: Queries
    judge: InConversation | None = None

    @property
    def answer(self) -> str:
        return (self.output.answer or "").strip()

    @property
    def sql(self) -> str | None:
        """The query that was chosen for scoring, without any fence or prose around it."""
        given = (self.output.sql or "").strip()
        return extract_sql(given) or given or None

    def rows_of(self, sql: str | None) -> "Rows | Finding":
        """The result of one of the agent's queries, or a failure that says why there is none."""
        if sql is None:
            return Finding.of(False, "The agent gave no query.")
        try:
            rows = self.queries.candidate(self.case, sql)
        except QueryError as error:
            # An invalid query has the engine's message, which needs an introduction.
            reason = f"{QUERY_FAILED}{error}" if error.kind == "invalid" else str(error)
            # A write or an oversized query is better explained by how its SQL changed.
            code: FailureCode | None = (
                "query_failed" if error.kind in ("invalid", "timeout") else None
            )
            return Finding.of(False, reason, code)
        if self.output.sql_source == "failed" and sql == self.sql:
            return Finding.of(False, f"{QUERY_FAILED}the agent's own tool gave an error for it.")
        return rows


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    value: float | None
    reason: str
    code: FailureCode | None = None

    @classmethod
    def of(cls, passed: bool, reason: str, code: FailureCode | None = None) -> Self:
        return cls("pass" if passed else "fail", float(passed), reason, code)

    @classmethod
    def graded(cls, value: float, pass_at: float, reason: str) -> Self:
        return cls("pass" if value >= pass_at else "fail", value, reason)

    @classmethod
    def skipped(cls, reason: str) -> Self:
        return cls("skipped", None, reason)

    @classmethod
    def error(cls, reason: str) -> Self:
        return cls("error", None, reason)


class Evaluator(ABC):
    """A frozen dataclass whose fields are its options in pipeline.yaml."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    gates_by_default: ClassVar[bool] = False
    reads_prose: ClassVar[bool] = False
    """Whether it scores words that depend on the rows, and so go stale when the rows change."""
    is_slow: ClassVar[bool] = False
    """Whether it may await a model."""
    needs_judge: ClassVar[bool] = False
    consults_judge: ClassVar[bool] = False
    """Whether it asks the judge when in doubt, if the project has one."""
    needs_gold: ClassVar[bool] = False
    needs_answer: ClassVar[bool] = False
    """Whether it skips the cases that expect a refusal or a clarifying question."""

    def reason_to_skip(self, case: Case, database: Database | None) -> str | None:
        """Why this evaluator does not apply, if it does not. Runs no query."""
        if (case.refuse or case.clarify) and (self.needs_answer or self.needs_gold):
            return f"The case expects a {'refusal' if case.refuse else 'clarifying question'}."
        return "The case has no gold_sql." if self.needs_gold and not case.gold_sql else None

    @abstractmethod
    def evaluate(self, context: EvaluatorContext) -> Finding: ...

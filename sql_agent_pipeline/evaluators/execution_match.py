"""Whether the agent's query returns what a gold query returns."""

from dataclasses import dataclass
from typing import ClassVar

from sql_agent_pipeline.cases.case import Case
from sql_agent_pipeline.databases import Database, QueryError, Rows
from sql_agent_pipeline.evaluators.evaluator import Evaluator, Finding, Sample
from sql_agent_pipeline.evaluators.matching.comparison import Comparison, compare
from sql_agent_pipeline.evaluators.matching.values import Tolerance
from sql_agent_pipeline.evaluators.queries import Queries


@dataclass(frozen=True)
class ExecutionMatch(Evaluator):
    extra_columns: bool = True
    """Whether the result may hold more columns than the gold one."""

    gates_by_default: ClassVar[bool] = True

    def reason_to_skip(self, case: Case, database: Database | None) -> str | None:
        if case.refuse:
            return "The case expects a refusal."
        if not case.gold_sql:
            return "The case has no gold_sql."
        if database is not None and database.is_empty:
            return (
                f'The database "{case.database}" has no rows, so any two queries would match. '
                'Add rows, or gate on "sql_equivalent".'
            )
        return None

    def evaluate(self, sample: Sample) -> Finding:
        case, queries = sample.case, sample.queries
        result = _result_of(sample)
        broken, misses = None, []
        for gold in case.gold_sql:
            try:
                queries.gold(case, gold)
            except QueryError as error:
                broken = error
                continue
            if isinstance(result, Rows):
                comparison = self.compare(queries, case, gold, result)
                if comparison.matches:
                    return Finding.of(True, comparison.reason)
                misses.append(comparison)
        if broken:
            return Finding.error(f"The gold query failed: {broken}")
        if isinstance(result, str):
            return Finding.of(False, result)
        return Finding.of(False, min(misses, key=lambda miss: miss.distance).reason)

    def compare(self, queries: Queries, case: Case, gold: str, result: Rows) -> Comparison:
        return compare(
            queries.gold(case, gold),
            result,
            lambda: queries.expected(case, gold),
            Tolerance(case.tolerance),
            extra_columns=self.extra_columns,
        )


def _result_of(sample: Sample) -> Rows | str:
    """The candidate's rows, or why there are none."""
    sql = sample.sql
    if sql is None:
        return "The agent gave no query."
    try:
        return sample.queries.candidate(sample.case, sql)
    except QueryError as error:
        return str(error) if str(error).startswith("The ") else f"The query failed: {error}"

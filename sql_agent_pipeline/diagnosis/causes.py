"""Names the cause of one case's failure."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_agent_pipeline.cases.prose import questions_so_far
from sql_agent_pipeline.diagnosis.findings import Proof
from sql_agent_pipeline.evaluators.clarifications.phrases import read_reply
from sql_agent_pipeline.evaluators.evaluator import QUERY_FAILED
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.records.score import Score
from sql_agent_pipeline.sql.extract import extract_sql
from sql_agent_pipeline.sql.think_blocks import without_reasoning


@dataclass(frozen=True)
class Analysis:
    """What was learnt of a failing query."""

    differences: list[str] | None = None
    """From the last query that passed. None if there is no such query, or they cannot be named."""
    proof: Proof | None = None
    was_cut_short: bool = False
    """Whether the search for a repair ended early, as when its budget ran out."""


def query_of(output: Output) -> str | None:
    return extract_sql(output.sql or "") or output.sql


def failed_query_score(failed: Sequence[Score]) -> Score | None:
    return next((score for score in failed if score.code == "query_failed"), None)


def cause_of(
    case: Case, output: Output, failed: Sequence[Score], analysis: Analysis
) -> tuple[str, str]:
    """The title of its group, and a line on this case."""
    evaluator, reason, proof = failed[0].evaluator, failed[0].reason, analysis.proof
    if output.fault == "agent":
        return "The agent failed", output.error or reason
    if case.refuse:
        return "It does not decline", reason
    if case.clarify:
        return "It does not ask what was meant", reason
    if _asks_back(case, output):
        return "It asks a question instead of answering", f"it asked “{output.answer}”"
    if not output.sql and case.gold_sql:
        reply = f"it answered “{output.answer}”" if output.answer else "it said nothing"
        return "The agent gave no query", reply
    if score := failed_query_score(failed):
        error = score.reason.removeprefix(QUERY_FAILED)
        return "The query does not run", f"{error.rstrip('.')}. {proof.summary}" if proof else error
    if proof:
        return proof.kind, proof.summary
    if analysis.differences:
        guess = f"A guess, not proven: {' '.join(analysis.differences[:2])}"
        if analysis.was_cut_short:
            return "The query changed, and the search for a repair was cut short", guess
        return "The query changed, and no repair was found", guess
    if analysis.differences is None and analysis.was_cut_short:
        return f"{evaluator} fails, and the search for a repair was cut short", reason
    if analysis.differences is None:
        return f"{evaluator} fails", reason
    return f"The query is the same, yet {evaluator} fails", reason


def _asks_back(case: Case, output: Output) -> bool:
    """After a query, which may have been a look at the values, the reply must do nothing else."""
    reading = read_reply(without_reasoning(output.answer or ""), questions_so_far(case))
    if not output.sql:
        return reading.only_asks or (reading.asks and bool(case.gold_sql))
    was_run = output.sql_source != "submitted" or output.tool_calls
    return reading.only_asks and bool(was_run)

"""Keeps an acceptance from covering losses that its person may not have read of."""

from collections.abc import Iterable

from sql_agent_pipeline.baseline.losses import lost_cases
from sql_agent_pipeline.baseline.status import back_to_a_settled_run, status_of
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.result import EvaluationResult
from sql_agent_pipeline.support.text import listing


def refuse_if_rescored(stored: StoredEvaluation, scoring_read: int) -> None:
    if not 1 <= scoring_read <= stored.scorings:
        raise BadInput(f"{stored.id} has no scoring {scoring_read}. Its last is {stored.scorings}.")
    if added := _added_losses(stored, [stored.result(scoring_read)]):
        raise BadInput(
            f"{stored.id} has been scored again, and also blocks on {added}. "
            f"Read its report, then accept it with `scoring: {stored.scorings}`."
        )


def refuse_if_grown(store: Store, stored: StoredEvaluation) -> None:
    """For when nothing says which report of a lasting block was read."""
    blocks = [
        result
        for each in back_to_a_settled_run(store, stored)
        if status_of(store, each) == "block"
        for result in map(each.result, range(1, each.scorings + 1))
        if result.verdict == "block"
    ]
    if added := _added_losses(stored, blocks):
        raise BadInput(
            f"The block of {stored.version} has grown by {added} since it was first reported. "
            f"Name the cases, or the evaluation that you read. The newest is {stored.id}."
        )


def _added_losses(stored: StoredEvaluation, earlier: Iterable[EvaluationResult]) -> str | None:
    today = _losses(stored.result())
    added = {loss for result in earlier for loss in today - _losses(result)}
    return listing(sorted(added), 10) if added else None


def _losses(result: EvaluationResult) -> set[str]:
    return {*lost_cases(result), *result.rises}

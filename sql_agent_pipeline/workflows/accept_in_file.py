"""Accepts a blocked comparison with a git base, by an entry that is committed with the change."""

import secrets
from collections.abc import Collection
from datetime import UTC, datetime
from math import ceil

from sql_agent_pipeline.baseline.user import current_user
from sql_agent_pipeline.config.accepted_file import add_accepted
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.gate.two_sided import shift_of
from sql_agent_pipeline.records.accepted_loss import ACCEPTED_FILE, AcceptedLoss, Rise
from sql_agent_pipeline.records.case import CRITICAL
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.records.spend import Measure
from sql_agent_pipeline.runs.verdict import cases_for_the_gate

_SIGN_OF_A_DROP = 0.05


def accept_in_file(
    project: Project, evaluation: ScoredEvaluation, case_ids: Collection[str], reason: str | None
) -> AcceptedLoss:
    manifest, result, known = evaluation.manifest, evaluation.result, evaluation.dataset.by_id
    _refuse_unfit(evaluation, case_ids, reason)
    # Under a drop of the pass rate, any case that failed once is a suspect.
    suspects = [] if result.broad_drop else result.ids("suspected")
    lost = [
        case_id
        for case_id in dict.fromkeys(case_ids or (*result.ids("regressed"), *suspects))
        if CRITICAL not in known[case_id].tags
    ]
    entry = AcceptedLoss(
        id=f"{datetime.now(UTC):%Y-%m-%d}-{secrets.token_hex(3)}",
        version=manifest.version,
        cases=lost,
        questions=[known[key].question for key in lost if known[key].dialogue],
        pass_rate_drop=None if case_ids else _drop_beside(evaluation, lost),
        cost_ratio=None if case_ids else _rise(evaluation, "cost"),
        latency_ratio=None if case_ids else _rise(evaluation, "latency"),
        reason=project.redact(str(reason)),
        by=current_user(project),
    )
    if not entry.parts:
        raise BadInput("A critical case blocks as long as it fails, and cannot be accepted.")
    add_accepted(project.root / ACCEPTED_FILE, entry)
    return entry


def _refuse_unfit(
    evaluation: ScoredEvaluation, case_ids: Collection[str], reason: str | None
) -> None:
    name, result = evaluation.manifest.evaluation_id, evaluation.result
    if result.verdict != "block":
        state = "passed" if result.verdict == "pass" else "is inconclusive"
        raise BadInput(f"{name} is a comparison with a git base that {state}: nothing blocks it.")
    if evaluation.manifest.request.model:
        raise BadInput(
            f"{name} tried another model, and an entry would cover the version's own. "
            "Put that model in the config, and compare again without --model."
        )
    if not (reason and reason.strip()):
        raise BadInput(f"{ACCEPTED_FILE} is for reviewers to read. Say why, with --reason TEXT.")
    lost = [*result.ids("regressed"), *result.ids("suspected")]
    for case_id in case_ids:
        if case_id not in lost:
            raise BadInput(f'{name} did not lose a case "{case_id}". {suggest(case_id, lost)}')


def _drop_beside(evaluation: ScoredEvaluation, lost: Collection[str]) -> float | None:
    """A drop that the named cases explain needs no allowance, which could hide another."""
    if not evaluation.result.broad_drop:
        return None
    cases = cases_for_the_gate(
        evaluation.manifest,
        evaluation.dataset,
        evaluation.samples,
        evaluation.scores,
        evaluation.baseline,
    )
    named = {*lost, *evaluation.result.accepted_cases}
    shift = shift_of([case for case in cases if case.case_id not in named])
    if not shift or shift.drop_p_value > _SIGN_OF_A_DROP:
        return None
    return _rounded_up(max(0.01, shift.before - shift.after))


def _rise(evaluation: ScoredEvaluation, measure: Measure) -> Rise | None:
    if measure not in evaluation.result.rises:
        return None
    ratio = evaluation.result.spend[measure].since_latest
    return _rounded_up(ratio.high) if ratio else "any"


def _rounded_up(number: float) -> float:
    return ceil(round(number * 100, 6)) / 100

"""How a baseline moves after an evaluation, an acceptance or a rescoring. Pure functions."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from sql_agent_pipeline.baseline.blocks import block_marker
from sql_agent_pipeline.baseline.entries import entries_after, without_totals
from sql_agent_pipeline.baseline.evidence import Kept, latest_evidence, next_answers, next_evidence
from sql_agent_pipeline.baseline.identity import align, carry, match_cases
from sql_agent_pipeline.baseline.losses import lost_cases
from sql_agent_pipeline.baseline.spend import spend_joiner, standing_rises
from sql_agent_pipeline.records.accepted_loss import DROP
from sql_agent_pipeline.records.baseline import (
    Acceptance,
    AcceptedSample,
    Baseline,
    Evidence,
)
from sql_agent_pipeline.records.case import CRITICAL
from sql_agent_pipeline.records.evaluation import Manifest, ScoredEvaluation
from sql_agent_pipeline.records.result import Change
from sql_agent_pipeline.records.score import outcome_of

# After a broad drop is accepted, older samples would only raise the same alarm again.
_KEPT_AFTER_A_BROAD_DROP = 3


def after_evaluation(
    head: Baseline, evaluation: ScoredEvaluation, excused: Collection[str] = ()
) -> Baseline:
    """Follow the newest evaluation's cases, and start or end their blocks.

    No sample joins, but for a loss that accepted.yaml accepts, whose entry is used up here.
    `excused` are the cases whose loss in this very evaluation a person has accepted.
    """
    result, asked = evaluation.result, evaluation.dataset.by_id
    head = replace(align(head, evaluation.dataset), latest_id=evaluation.manifest.evaluation_id)
    mark = block_marker(head, evaluation, asked, excused)
    rises, entries = standing_rises(head, evaluation), entries_after(evaluation, head)
    head = replace(_update(head, evaluation, asked, mark), rises=rises, entries=entries)
    if not (lost := result.accepted_cases):
        return head
    acceptance = Acceptance(accepted_at=evaluation.manifest.started_at, by="person", cases=lost)
    return after_acceptance(head, evaluation, acceptance)


def after_late_evaluation(
    head: Baseline, evaluation: ScoredEvaluation, scored_since: Collection[str]
) -> Baseline:
    """Start or end the blocks of the cases that no later evaluation has scored."""
    found = match_cases(head.cases.values(), evaluation.dataset.all_cases)
    asked = {
        key
        for key, evidence in found.items()
        if key in evaluation.dataset.by_id and evidence.case.id not in scored_since
    }
    head = _update(head, evaluation, asked, block_marker(head, evaluation, asked, ()))
    return replace(head, rises=sorted({*head.rises, *evaluation.result.rises}))


def after_acceptance(
    head: Baseline, evaluation: ScoredEvaluation, acceptance: Acceptance
) -> Baseline:
    """Add the evaluation's samples, or those of the accepted cases, to the evidence."""
    manifest, result = evaluation.manifest, evaluation.result
    is_drop_accepted, accepted_cases = DROP in result.accepted_parts, set(result.accepted_cases)
    by_person, only = acceptance.by == "person" or is_drop_accepted, acceptance.cases
    taken: defaultdict[tuple[str, str], list[AcceptedSample]] = defaultdict(list)
    for sample in evaluation.samples:
        if (passed := outcome_of(evaluation.scores[sample.key])) is not None:
            accepted = AcceptedSample(manifest.evaluation_id, sample.number, passed)
            taken[sample.case_id, sample.purpose].append(accepted)
    is_newest, lost = head.latest_id == manifest.evaluation_id, lost_cases(result)
    spend_of = spend_joiner(evaluation, accepts_rises=by_person and not only, standing=head.rises)

    def join(current: Evidence, compared: Evidence) -> Evidence:
        case, change = current.case, result.changes.get(current.case.id)
        if by_person and case.id in accepted_cases:
            change = "regressed"
        measured, reasked = taken[case.id, "measure"], taken[case.id, "confirm"]
        # A block that began after this evaluation is none of what is accepted here.
        block = None if is_newest or case.id in lost else current.block
        if change == "unscored":
            ends_drop = by_person and current.block == "drop" and (is_newest or result.broad_drop)
            return replace(current, block=None) if ends_drop else current
        earlier = latest_evidence(current, compared)
        # Another run may have seen it pass since this one was compared with the baseline.
        is_unseen_loss = earlier.has_passed and not (compared.has_passed or measured[0].passed)
        if not by_person and (current.block or change == "regressed" or is_unseen_loss):
            return current
        is_in_doubt = earlier.may_hide_a_pass and not measured[0].passed
        if is_in_doubt and result.verdict == "block" and not (only or case.id in lost):
            return current  # The block that is accepted is about other cases.
        is_overruled = by_person and (only or change in ("regressed", "suspected"))
        if _is_counted(manifest, earlier) and not is_overruled:
            samples = earlier.samples
        elif manifest.deterministic:
            samples = measured[:1] if by_person else next_answers(current, earlier, measured[0])
        elif only or (earlier.deterministic and (by_person or change != "suspected")):
            samples = _joined([], measured, reasked, "fixed", by_person)
        else:
            samples = _joined(earlier.samples, measured, reasked, change, by_person)
        if (result.broad_drop or is_drop_accepted) and not manifest.deterministic:
            samples = samples[-max(_KEPT_AFTER_A_BROAD_DROP, len(measured)) :]
        is_unmoved = samples == earlier.samples
        return replace(
            earlier,
            deterministic=earlier.deterministic if is_unmoved else manifest.deterministic,
            samples=samples,
            spend=spend_of(earlier),
            joined=manifest.evaluation_id,
            block="critical" if change == "regressed" and CRITICAL in case.tags else block,
            unscored=current.unscored,
            # Here a person has settled the doubt, which an error that lasts would raise nightly.
            needs_rescoring=earlier.needs_rescoring and not is_in_doubt,
        )

    head = _update(head, evaluation, only or evaluation.dataset.by_id, join)
    if only:
        return replace(head, evaluation_id=head.evaluation_id or manifest.evaluation_id)
    gone = retired(head.gone) if is_newest else head.gone
    # The cases that a partial run left out have not had their rise accepted.
    is_whole = by_person and is_newest and not result.left_out
    rises = [] if is_whole else head.rises
    entries = head.entries if result.left_out else without_totals(head, evaluation)
    return replace(
        head, evaluation_id=manifest.evaluation_id, gone=gone, rises=rises, entries=entries
    )


def with_spend_of(head: Baseline, evaluation: ScoredEvaluation) -> Baseline:
    """For an evaluation whose samples joined in format 1, which kept no costs."""
    spend_of = spend_joiner(evaluation, accepts_rises=False)
    return _update(
        head, evaluation, evaluation.dataset.by_id, lambda now, _: replace(now, spend=spend_of(now))
    )


def after_withdrawal(
    head: Baseline, evaluation: ScoredEvaluation, case_ids: Collection[str]
) -> Baseline:
    """A rescoring shows that these cases should not have joined, so their evidence goes back."""

    def put_back(current: Evidence, compared: Evidence) -> Evidence:
        if not compared.has_passed:
            return current  # It had nothing to lose then, and may have been fixed since.
        return replace(compared, block=current.block, unscored=current.unscored)

    return _update(head, evaluation, case_ids, put_back)


def retired(cases: Collection[Evidence]) -> list[Evidence]:
    """Evidence that is kept only in case its case returns."""
    return [replace(e, retired=True, block=None, unscored=0) for e in cases if e.samples]


def _is_counted(manifest: Manifest, evidence: Evidence) -> bool:
    """`--retry-errors` carries answers over, which may themselves have been carried over."""
    sources = {sample.evaluation_id for sample in evidence.samples}
    retried = manifest.request.retry_errors_of
    if sources and retried and evidence.joined == retried:
        return True
    return not sources.isdisjoint({manifest.evaluation_id, retried})


def _joined(
    earlier: list[AcceptedSample],
    measured: list[AcceptedSample],
    reasked: list[AcceptedSample],
    change: Change | None,
    by_person: bool,
) -> list[AcceptedSample]:
    kept = Kept([s for s in earlier if not s.is_extra], [s for s in earlier if s.is_extra])
    planned, extra = next_evidence(kept, measured, reasked, change, overruled=by_person)
    return [*(sample._replace(is_extra=True) for sample in extra), *planned]


def _update(
    head: Baseline,
    evaluation: ScoredEvaluation,
    case_ids: Collection[str],
    change: Callable[[Evidence, Evidence], Evidence],
) -> Baseline:
    """Apply `change(current, compared)` to those of the cases that the baseline still has.

    They may have other ids by now, if the evaluation is an old one.
    """
    cases = dict(head.cases)
    found = match_cases(head.cases.values(), evaluation.dataset.all_cases)
    for case_id in case_ids:
        if current := found.get(case_id):
            case = evaluation.dataset.by_id[case_id]
            changed = change(carry(current, case), carry(evaluation.baseline.cases[case_id], case))
            cases[current.case.id] = carry(changed, current.case)
    return replace(head, cases=cases)

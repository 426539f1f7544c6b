"""Builds a report's overview: the headline, the notes and the next steps."""

import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.diagnosis.edits import edits_since
from sql_agent_pipeline.diagnosis.failures import diagnose
from sql_agent_pipeline.diagnosis.findings import Cause, Explanation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.accepted_loss import ACCEPTED_FILE
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.records.request import NO_BASELINE
from sql_agent_pipeline.records.result import EvaluationResult
from sql_agent_pipeline.report.accepted_losses import describe_entry
from sql_agent_pipeline.report.culprits import summaries_of
from sql_agent_pipeline.report.figures import latest_whole_run, recent_evaluations
from sql_agent_pipeline.report.model import NextStep, Overview, Pairwise, Vote
from sql_agent_pipeline.report.number_format import percent, points
from sql_agent_pipeline.report.spend import decision_line, spend_line
from sql_agent_pipeline.runs.comparison import Comparison
from sql_agent_pipeline.support.text import count_of, listing, one_line

_COMMAND = "sql-agent-pipeline"


def overview_of(
    project: Project,
    store: Store,
    evaluation: ScoredEvaluation,
    comparison: Comparison | None,
    explanation: Explanation | None,
) -> Overview:
    manifest, result = evaluation.manifest, evaluation.result
    baseline = store.find(result.baseline_id or "")
    title = manifest.version
    if baseline and baseline.version != title:
        title = f"{baseline.version} → {title}"
    causes, never_passed = diagnose(project, store, evaluation)
    notes = [
        *map(describe_entry, result.accepted),
        *(_comparison_notes(comparison) if comparison else _baseline_notes(store, evaluation)),
        *_answer_notes(evaluation),
        *_reference_notes(project, store, evaluation),
    ]
    return Overview(
        title=title,
        headline=one_line(_headline(evaluation.result, comparison), 600),
        movement=_movement(result),
        notes=[one_line(note, 600) for note in notes],
        what_changed=edits_since(project, store, evaluation, baseline),
        causes=causes,
        next_steps=list(
            _next_steps(evaluation, causes, comparison, is_explained=bool(explanation))
        ),
        culprits=summaries_of(explanation) if explanation else [],
        pairwise=_pairwise(comparison) if comparison else None,
        spend=spend_line(result),
        decision=decision_line(evaluation),
        never_passed=never_passed,
    )


def _headline(result: EvaluationResult, comparison: Comparison | None) -> str:
    suspects = len(result.ids("suspected"))
    if comparison and result.verdict == "inconclusive" and suspects:
        # The gate's own reasons speak of re-asks, which a comparison never makes.
        lead = f"Stored samples cannot settle {count_of(suspects, 'case')}."
        return " ".join([lead, *(r for r in result.reasons if r != result.doubts.get("undecided"))])
    if result.reasons:
        return " ".join(result.reasons)
    if result.accepted:
        return f"Nothing got worse but what {ACCEPTED_FILE} accepts."
    if not result.compared:
        return "There was nothing to compare with."
    fixed = len(result.ids("fixed"))
    lead = "No regression is confirmed" if suspects else "No case regressed"
    return f"{lead}, and {count_of(fixed, 'case')} got fixed." if fixed else f"{lead}."


def _movement(result: EvaluationResult) -> str | None:
    if not (shift := result.shift):
        return None
    return (
        f"Pass rate {percent(shift.before)} → {percent(shift.after)} over "
        f"{count_of(shift.cases, 'compared case')}: {points(shift.after - shift.before)} points "
        f"(95% interval {points(shift.low)} to {points(shift.high)})."
    )


def _comparison_notes(comparison: Comparison) -> Iterator[str]:
    yield (
        f"A comparison of stored answers, {comparison.a.id} (A) and {comparison.b.id} (B). "
        "No agent was called and no baseline moved."
    )


def _baseline_notes(store: Store, evaluation: ScoredEvaluation) -> Iterator[str]:
    manifest, result = evaluation.manifest, evaluation.result
    request, stored = manifest.request, store.find(manifest.evaluation_id)
    if not result.compared and result.reasons and result.is_first:
        yield "There was nothing to compare with."
    newest = next(recent_evaluations(store, manifest.version), (manifest, result))[0]
    if manifest.is_experiment:
        how = "run with --baseline" if request.baseline not in (None, NO_BASELINE) else ""
        how = "run with --model" if request.model else how or "not the main branch's head"
        yield f"This is an experiment ({how}), so it moves no baseline."
    elif newest.evaluation_id != manifest.evaluation_id:
        yield f"{newest.evaluation_id} is newer, and has the last word on the cases that it scored."
    elif result.is_first:
        became = "is now" if stored and stored.is_accepted else "did not become"
        yield f"This evaluation {became} the baseline of {manifest.version}."
    elif regressed := result.ids("regressed"):
        earlier = recent_evaluations(store, manifest.version, before=manifest.evaluation_id)
        known = {key for _, previous in islice(earlier, 1) for key in previous.ids("regressed")}
        if not known.isdisjoint(regressed):
            new = [case_id for case_id in regressed if case_id not in known]
            yield f"The previous evaluation was blocked too. New since: {listing(new) or 'none'}."


def _answer_notes(evaluation: ScoredEvaluation) -> Iterator[str]:
    manifest, result = evaluation.manifest, evaluation.result
    if manifest.request.trigger == "demo":
        yield "The answers are a recording: no model ran. The scoring is live."
    elif predictions := manifest.settings.get("predictions"):
        yield f"The answers are predictions, read from {predictions}."
    yield from (*result.baseline_notes, *result.spend_notes)
    if base := result.git_base:
        calls = count_of(result.total_agent_calls, "agent call")
        yield f"It took {calls}, with {base.agent_calls:,} to the base, {base.commit[:10]}."
    passed, failed = len(result.outcomes.passed), len(result.outcomes.failed)
    if passed + failed and percent(result.pass_rate) != percent(passed / (passed + failed)):
        yield (
            f"A case counts as passed here if its first sample did. Of all planned samples, "
            f"{percent(result.pass_rate)} passed, which is the pass rate in the history."
        )
    if result.left_out:
        selected = f"{result.cases:,} of the {result.cases + result.left_out:,} cases were selected"
        yield f"This is a partial run: only {selected}."
    elif evaluation.is_partial and manifest.request.case_files:
        yield "This is a partial run, on other cases. They have a baseline of their own."
    if ids := result.still_blocked:
        yield f"{manifest.version} is still blocked on cases that were left out: {listing(ids)}."
    if ids := result.unprotected:
        yield (
            f"Not yet protected, with too few accepted samples to prove a regression: "
            f"{count_of(len(ids), 'case')} ({listing(ids)})."
        )


def _reference_notes(project: Project, store: Store, evaluation: ScoredEvaluation) -> Iterator[str]:
    name = project.config.reference
    if not name or name == evaluation.manifest.version:
        return
    latest = latest_whole_run(store, name)
    if not latest or latest[0].evaluation_id == evaluation.result.baseline_id:
        return
    ours, theirs = evaluation.result.outcomes, latest[1].outcomes
    lost = len({*theirs.passed} & {*ours.failed})
    won = len({*theirs.failed} & {*ours.passed})
    both = len({*theirs.passed} & {*ours.passed})
    if shared := lost + won + both + len({*theirs.failed} & {*ours.failed}):
        yield (
            f"This version passes {percent((both + won) / shared)} and the reference, {name}, "
            f"{percent((both + lost) / shared)} of {count_of(shared, 'shared case')}: "
            f"{won:,} only here, {lost:,} only there."
        )


def _next_steps(
    evaluation: ScoredEvaluation,
    causes: list[Cause],
    comparison: Comparison | None,
    *,
    is_explained: bool,
) -> Iterator[NextStep]:
    manifest, result = evaluation.manifest, evaluation.result
    run = _command_to_repeat(evaluation)
    if manifest.request.trigger == "demo":
        return
    if comparison:
        if result.ids("suspected"):
            yield NextStep(
                "To settle the suspects by re-asking", f"{run} --baseline {comparison.a.id}"
            )
    elif result.verdict == "inconclusive":
        if result.doubts.keys() == {"not_rescored"}:
            yield NextStep("To score the accepted answers again", run)
        elif result.can_be_accepted and not manifest.is_experiment:
            yield NextStep("If nothing was lost", f"{_COMMAND} accept {manifest.evaluation_id}")
        elif "no_answers" in result.doubts and not result.git_base:
            yield NextStep(
                "To see what the agent does",
                f"{_COMMAND} ask QUESTION --version {manifest.version}",
            )
        elif "unmeasured" in result.doubts:
            yield NextStep("Once it can be measured", run)
        elif result.outcomes.unscored:
            retry = f"{_COMMAND} run {manifest.version} --retry-errors"
            yield NextStep("To ask only what could not be scored", retry)
        elif result.doubts.keys() & {"base_unscored", "no_answers"}:
            yield NextStep("To ask the base again", run)
        else:
            yield NextStep("Raise gate.max_reasks if re-asks ran out, and run it again", run)
    elif result.verdict == "block" and (result.git_base or not manifest.is_experiment):
        blocking = [loss for c in causes for loss in c.losses if loss.change == "regressed"]
        is_edited = {"prompts", "model", "options"} & {*result.changed}
        if blocking and is_edited and manifest.can_be_explained and not is_explained:
            yield NextStep(
                "To find the edit to blame", f"{_COMMAND} explain {manifest.evaluation_id}"
            )
        if result.broad_drop or result.rises or not all(loss.critical for loss in blocking):
            if result.git_base:
                yield NextStep("To repeat this in another checkout", run)
                yield NextStep(
                    f"If this is intended, write {ACCEPTED_FILE} there and commit it",
                    f"{_COMMAND} accept {manifest.version} --reason TEXT",
                )
            else:
                yield NextStep("If this is intended", f"{_COMMAND} accept {manifest.evaluation_id}")
        if any(loss.critical for loss in blocking):
            yield NextStep("A critical case blocks until it passes. After a fix", run)


def _command_to_repeat(evaluation: ScoredEvaluation) -> str:
    request, base = evaluation.manifest.request, evaluation.result.git_base
    options = {
        "--baseline": [f"git:{base.commit[:10]}"] if base else [],
        "--model": [request.model] if request.model else [],
        "--cases": request.case_files,
        "--tag": request.tags,
    }
    words = (word for name, values in options.items() for one in values for word in (name, one))
    return shlex.join([_COMMAND, "run", evaluation.manifest.version, *words])


def _pairwise(comparison: Comparison) -> Pairwise | None:
    if comparison.criterion is None:
        return None
    cases = comparison.evaluation.dataset.by_id
    votes = [
        Vote(p.case_id, one_line(cases[p.case_id].question, 300), p.winner, one_line(p.reason, 600))
        for p in comparison.preferences
    ]
    counts = Counter(vote.winner for vote in votes)
    summary = (
        f"The judge prefers A ({comparison.a.version}) on {count_of(counts['a'], 'case')} and "
        f"B ({comparison.b.version}) on {counts['b']:,}, with {count_of(counts['tie'], 'tie')}."
    ) + (f" It could not judge {counts['error']:,}." if counts["error"] else "")
    totals = dict.fromkeys(("a", "b", "tie", "error"), 0) | {str(k): n for k, n in counts.items()}
    return Pairwise(one_line(comparison.criterion, 300), summary, totals, votes)

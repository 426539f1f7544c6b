"""Notifies the webhook once of each block, inconclusive or failed run, and recovery."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sql_agent_pipeline.baseline.identity import ambiguous_cases
from sql_agent_pipeline.baseline.load import load_baseline
from sql_agent_pipeline.baseline.status import shows_a_block, standing_of
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.diagnosis.edits import case_edits
from sql_agent_pipeline.errors import PipelineError
from sql_agent_pipeline.history import codec
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.baseline import Baseline
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.report.summary import summary_of
from sql_agent_pipeline.support.files import atomic
from sql_agent_pipeline.support.text import count_of, one_line

_MAX_CASES_NAMED = 10
_EVENTS = {"pass": "recovered", "block": "block", "inconclusive": "inconclusive"}
_HEADLINES = {
    "recovered": "has recovered.",
    "block": "is blocked.",
    "inconclusive": "is inconclusive.",
}


def notify_verdict(project: Project, evaluation: ScoredEvaluation, report: Path) -> str | None:
    """Returns what kept the message from being delivered, if anything did."""
    manifest, result, cases = evaluation.manifest, evaluation.result, evaluation.dataset.by_id
    if manifest.is_experiment or not project.config.notify:
        return None
    store, event = Store(project.state), _EVENTS[result.verdict]
    head = load_baseline(project, store, manifest.version, manifest.request).baseline
    if not _speaks_for_the_version(project, store, evaluation, head):
        return None
    changed = [*result.changed, *(f"{part} (reverted)" for part in result.reverted)]
    lost = result.ids("regressed")[:_MAX_CASES_NAMED]
    lines = [
        " ".join([manifest.version, _HEADLINES[event], *result.reasons]),
        *(f"• {key}: {one_line(cases[key].question, 150)}" for key in lost),
        f"{result.compared:,} of {count_of(result.cases, 'case')} compared with the baseline.",
        *(f"{edit.summary}." for edit in case_edits(result)),
        f"Changed: {', '.join(changed) or 'nothing on your side'}. Report: {report}",
    ]
    if (compared_with := store.find(result.baseline_id or "")) and not head.is_blocked:
        _take_over_record(project, compared_with.version, manifest.version)
    fields = {"event": event, **summary_of(evaluation, report)}
    totals = [*result.rises, *(["pass_rate"] if result.broad_drop else [])]
    return _notify(project, manifest.baseline_name, "\n".join(lines), fields, totals)


def notify_failure(project: Project, version: str, cause: str) -> str | None:
    text = f"The run of {version} failed: {one_line(cause, 500)}"
    return _notify(project, version, text, {"event": "failed", "version": version, "regressed": []})


def _speaks_for_the_version(
    project: Project, store: Store, evaluation: ScoredEvaluation, head: Baseline
) -> bool:
    manifest, verdict = evaluation.manifest, evaluation.result.verdict
    stored, latest = store.get(manifest.evaluation_id), store.find(head.latest_id or "")
    if latest and latest.id != stored.id:
        is_late = stored.scorings == 1 and latest.manifest.fingerprint == manifest.fingerprint
        return is_late and verdict == "block" and shows_a_block(stored, head)
    if verdict != "pass":
        return verdict == "inconclusive" or head.is_blocked
    had_passed = stored.scorings > 1 and stored.result(stored.scorings - 1).verdict == "pass"
    return not (had_passed or head.is_blocked or _leaves_a_doubt(project, store, evaluation, head))


def _leaves_a_doubt(
    project: Project, store: Store, evaluation: ScoredEvaluation, head: Baseline
) -> bool:
    """A run of some cases settles nothing of the others."""
    left_out = head.cases.keys() - evaluation.dataset.by_id.keys()
    if not left_out:
        return False
    doubtful = {key for key, evidence in head.cases.items() if evidence.unscored}
    if not left_out.isdisjoint({*doubtful, *ambiguous_cases(head)}):
        return True
    manifest = evaluation.manifest
    standing = not manifest.request.case_files and standing_of(project, store, manifest.version)
    return bool(standing and standing.status == "inconclusive")


def _take_over_record(project: Project, former: str, version: str) -> None:
    """A block that was sent under a version's former name ends under its new one."""
    if former not in project.config.versions and not _record_file(project, version).exists():
        with suppress(OSError):
            _record_file(project, former).rename(_record_file(project, version))


def _record_file(project: Project, name: str) -> Path:
    return project.state / "notices" / f"{name}.json"


def _notify(
    project: Project, name: str, text: str, fields: dict[str, Any], totals: Sequence[str] = ()
) -> str | None:
    """`totals` names what blocks apart from single cases."""
    if not project.config.notify:
        return None
    from sql_agent_pipeline.integrations import webhook

    event, path = fields["event"], _record_file(project, name)
    try:
        with Store.open(project).locked(f"notices-{name}"):
            sent = codec.read_record(path) if path.exists() else {}
            told = {"events": [event], "regressed": fields["regressed"], "totals": totals}
            if not _is_news(told, sent):
                return None
            url, redact = project.config.notify.webhook, project.redact
            if problem := webhook.post(url, redact(text), redact(fields)):
                return f"{problem} The webhook will be retried after the next run."
            now = {key: sorted({*sent.get(key, ()), *items}) for key, items in told.items()}
            with atomic(path) as draft:
                codec.write_record(draft, now if event != "recovered" else dict.fromkeys(now, ()))
    except PipelineError as error:
        return f"The webhook may not have been sent: {error}"
    return None


def _is_news(told: dict[str, Any], sent: dict[str, list[str]]) -> bool:
    """`sent` is what has been sent since the version last passed."""
    if "recovered" in told["events"]:
        return bool(sent.get("events"))
    return any(not set(items) <= set(sent.get(key, ())) for key, items in told.items())

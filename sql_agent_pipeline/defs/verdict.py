"""How a verdict shows in Dagster: as the run's colour and tag, and as its version's check."""

import re
import warnings
from pathlib import Path

import dagster as dg

from sql_agent_pipeline.baseline.status import Standing, standing_of, status_of
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.defs import tags
from sql_agent_pipeline.defs.dagster_internals import end_without_trace
from sql_agent_pipeline.defs.metadata import Metadata
from sql_agent_pipeline.defs.partitions import versions
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.report import links
from sql_agent_pipeline.report.files import Reports
from sql_agent_pipeline.report.status import describe_standing
from sql_agent_pipeline.support.text import listing, one_line

# Dagster folds a longer message, and the link to the report with it.
_QUESTIONS_SHOWN = 3
_MARKDOWN = re.compile(r"[\\`*\[\]<>~&]|\b_|_\b")

with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
    NO_REGRESSIONS = dg.AssetCheckSpec(
        "no_regressions",
        asset="regression_report",
        description="No case of the version, and no pass rate, stands worse than its baseline.",
        partitions_def=versions,
    )


class Blocked(dg.Failure):
    """Turns a run red that did all of its work."""


def end_blocks_plainly(instance: dg.DagsterInstance) -> None:
    """The last line of a blocked run's log must not look like a crash."""
    end_without_trace(instance, Blocked, "The run is blocked. The failed step above says why.")


def is_block(event: dg.DagsterEvent) -> bool:
    """Whether a step's failure is a verdict, and not a crash."""
    error = event.step_failure_data.error
    return error is not None and (error.cls_name or "") == Blocked.__name__


def check_version(
    instance: dg.DagsterInstance, project: Project, stored: StoredEvaluation
) -> dg.AssetCheckResult:
    """By where the version stands, so that no partial run and no experiment hides a block."""
    store = Store(project.state)
    standing = standing_of(project, store, stored.version)
    standing = standing or Standing(status_of(store, stored), stored)
    return dg.AssetCheckResult(
        passed=standing.status in ("pass", "accepted"),
        severity=dg.AssetCheckSeverity("WARN" if standing.status == "inconclusive" else "ERROR"),
        # The UI reads it as Markdown, and a reason or a case's id must stay text.
        description=_MARKDOWN.sub(r"\\\g<0>", describe_standing(standing)),
        metadata={
            "verdict": standing.status,
            "regressed": [case.id for case in standing.blocked],
            **report_links(instance, project, standing.evaluation, standing.status == "block"),
        },
    )


def conclude(
    context: dg.AssetExecutionContext, project: Project, evaluation: ScoredEvaluation
) -> None:
    """Tag the run with its verdict, and fail it on a block. Everything is stored by then."""
    instance, run_id, store = context.instance, context.run.run_id, Store(project.state)
    stored = store.get(evaluation.manifest.evaluation_id)
    status = status_of(store, stored)
    instance.add_run_tags(run_id, {tags.VERDICT: status})
    if status == "inconclusive":
        context.log.warning(_explain(evaluation, stored, "is inconclusive"))
    elif status == "block":
        tags.forbid_retries(instance, run_id)
        can_accept = not stored.manifest.is_experiment
        raise Blocked(
            _explain(evaluation, stored, "is blocked"),
            report_links(instance, project, stored, can_accept),
            allow_retries=False,
        )


def report_links(
    instance: dg.DagsterInstance, project: Project, stored: StoredEvaluation, accept: bool = False
) -> Metadata:
    url = dg.MetadataValue.url
    # Only `ui` serves reports, and a team's own Dagster keeps its instance elsewhere.
    if instance.is_ephemeral or project.state.resolve() not in _home_of(instance).parents:
        return {"report": url(Reports.in_folder(stored.report_folder).html.as_uri())}
    found = {"report": url(links.report_link(stored.id)), "all versions": url(links.INDEX)}
    if accept:
        found["accept"] = url(links.accept_link(stored))
    return found


def _home_of(instance: dg.DagsterInstance) -> Path:
    return Path(instance.root_directory).resolve()


def _explain(evaluation: ScoredEvaluation, stored: StoredEvaluation, state: str) -> str:
    result, cases = evaluation.result, evaluation.dataset.by_id
    lost = result.ids("regressed")
    lines = [
        " ".join([f"{stored.version} {state}.", *result.reasons, "The report says why."]),
        *(one_line(f"• {key}: {cases[key].question}", 100) for key in lost[:_QUESTIONS_SHOWN]),
    ]
    if rest := lost[_QUESTIONS_SHOWN:]:
        lines.append(f"• {listing(rest, 10)}")
    steps = Reports.in_folder(stored.report_folder).overview().next_steps
    lines += [f"{step.purpose}: {step.command}" for step in steps]
    return "\n".join(one_line(line, 400) for line in lines)

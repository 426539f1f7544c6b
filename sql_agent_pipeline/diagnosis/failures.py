"""Analyses an evaluation's failures for its report, with its databases opened once."""

from contextlib import closing

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.diagnosis.findings import Cause, StandingFailure
from sql_agent_pipeline.diagnosis.losses import causes_of
from sql_agent_pipeline.diagnosis.never_passed import never_passed, standing_failures
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.evaluation import ScoredEvaluation

# Every report has cases that never passed, so they get little: nothing where queries are billed.
_STANDING_CASES = 10
_STANDING_SHARE = 0.05


def diagnose(
    project: Project, store: Store, evaluation: ScoredEvaluation
) -> tuple[list[Cause], list[StandingFailure]]:
    """The losses by their causes, and the first few cases that have never passed."""
    result, is_probe = evaluation.result, evaluation.manifest.request.is_probe
    standing = [] if is_probe else never_passed(evaluation)[:_STANDING_CASES]
    if not (standing or result.ids("regressed") or result.ids("suspected")):
        return [], []
    from sql_agent_pipeline.diagnosis.inspection import Inspector  # It loads sqlglot.

    with closing(Inspector(project, evaluation.dataset)) as inspector:
        causes = causes_of(inspector, store, evaluation)
        if inspector.is_billed:
            return causes, []
        prover = inspector.prover(_STANDING_SHARE)
        return causes, standing_failures(inspector, evaluation, standing, prover)

"""A person's acceptance, by the command or by the job: what it means, and what refuses it."""

from collections.abc import Collection

from sql_agent_pipeline.baseline.accept import accept
from sql_agent_pipeline.baseline.status import standing_of
from sql_agent_pipeline.baseline.unread import refuse_if_grown, refuse_if_rescored
from sql_agent_pipeline.baseline.user import current_user
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.references import latest
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.evaluation import ScoredEvaluation


def accept_block(
    project: Project,
    named: StoredEvaluation | str,
    case_ids: Collection[str],
    reason: str | None,
    *,
    user: str | None = None,
    scoring: int | None = None,
) -> ScoredEvaluation:
    """`named` is an evaluation or a version, and `scoring` the one whose report was read."""
    if reason is not None and not reason.strip():
        raise BadInput("`reason` is empty. Say why the loss is intended.")
    store = Store(project.state)
    stored = _evaluation_meant(project, store, named) if isinstance(named, str) else named
    if not case_ids and scoring is not None:
        refuse_if_rescored(stored, scoring)
    if not case_ids and isinstance(named, str) and not _is_aside(stored):
        refuse_if_grown(store, stored)
    return accept(project, stored, case_ids, user=user or current_user(project), reason=reason)


def _evaluation_meant(project: Project, store: Store, version: str) -> StoredEvaluation:
    """The one that shows the version's block, which a later partial run must not stand in for."""
    newest, standing = latest(store, version), standing_of(project, store, version)
    if not standing or (standing.status != "block" and _is_aside(newest)):
        return newest
    manifest = newest.manifest
    is_other_block = manifest.request.case_files and newest.result().verdict == "block"
    if is_other_block and not (manifest.is_experiment or newest.is_accepted):
        raise BadInput(
            f"{version} is blocked on its usual cases by {standing.evaluation.id}, and on other "
            f"cases by {newest.id}. Name the evaluation to accept."
        )
    return standing.evaluation


def _is_aside(stored: StoredEvaluation) -> bool:
    return bool(stored.manifest.is_experiment or stored.manifest.request.case_files)

"""Accepts an evaluation in the name of whoever runs the command."""

from collections.abc import Collection

from sql_agent_pipeline.baseline.accept_block import accept_block
from sql_agent_pipeline.baseline.status import standing_of
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.history import mirror
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.references import resolve, stored_evaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.accepted_loss import AcceptedLoss
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.report.acceptances import add_acceptances
from sql_agent_pipeline.support.text import one_line
from sql_agent_pipeline.workflows.accept_in_file import accept_in_file


def accept_named(
    project: Project, name: str, case_ids: Collection[str], reason: str | None
) -> tuple[ScoredEvaluation, AcceptedLoss | None]:
    """A comparison with a git base moves no baseline. It gets an entry in accepted.yaml."""
    store = Store.open(project)
    stored = stored_evaluation(project, store, name)
    is_version = resolve(project, store, name, "version", "eval").kind == "version"
    if stored.manifest.request.base_commit and not (is_version and _hides_a_block(project, stored)):
        evaluation = store.load(stored)
        return evaluation, accept_in_file(project, evaluation, case_ids, reason)
    evaluation = accept_block(project, stored.version if is_version else stored, case_ids, reason)
    add_acceptances(store, store.get(evaluation.manifest.evaluation_id))
    mirror.update(store)
    return evaluation, None


def _hides_a_block(project: Project, comparison: StoredEvaluation) -> bool:
    """Whether it has nothing to accept, while its version's own baseline is blocked."""
    if comparison.result().verdict == "block":
        return False
    standing = standing_of(project, Store(project.state), comparison.version)
    return standing is not None and standing.status == "block"


def show_in_dagster(project: Project, evaluation_id: str) -> str | None:
    """Returns what kept an acceptance from showing there, if anything did."""
    try:
        from sql_agent_pipeline.defs.launch import show_acceptance

        show_acceptance(project, Store(project.state).get(evaluation_id))
    except Exception as error:  # Whatever is wrong with Dagster, the acceptance is stored.
        cause = one_line(project.redact(str(error)), 300)
        return f"Dagster's check will show this only after the next run: {cause}"
    return None

"""Finds the edits that broke a stored evaluation's regressed cases."""

from collections.abc import Sequence

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.diagnosis.culprits.experiment import explain
from sql_agent_pipeline.diagnosis.findings import Explanation
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.history.references import stored_evaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.runs.progress import Progress


def explain_evaluation(
    project: Project, name: str | None, case_ids: Sequence[str], progress: Progress
) -> Explanation:
    store = Store.open(project)
    name = name or next(iter(project.config.versions))
    evaluation = store.load(stored_evaluation(project, store, name))
    where, known = evaluation.manifest.evaluation_id, evaluation.dataset.by_id
    regressed = evaluation.result.ids("regressed")
    case_ids = evaluation.dataset.with_turns(case_ids, regressed)
    for case_id in case_ids:
        if case_id not in known:
            raise BadInput(f'{where} has no case "{case_id}". {suggest(case_id, known)}')
    if not (wanted := case_ids or regressed):
        raise BadInput(f"No case regressed in {where}. To look at another case, give --case ID.")
    return explain(project, evaluation, wanted, progress)

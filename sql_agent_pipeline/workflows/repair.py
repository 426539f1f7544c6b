"""Finds the repairs of a stored evaluation's failing cases."""

from collections.abc import Sequence
from contextlib import closing

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.diagnosis.findings import StandingFailure
from sql_agent_pipeline.diagnosis.inspection import Inspector
from sql_agent_pipeline.diagnosis.never_passed import never_passed, standing_failures
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.history.references import stored_evaluation
from sql_agent_pipeline.history.store import Store


def repair(project: Project, name: str | None, case_ids: Sequence[str]) -> list[StandingFailure]:
    """Without ids, of all the cases that have never passed."""
    store = Store.open(project)
    name = name or next(iter(project.config.versions))
    evaluation = store.load(stored_evaluation(project, store, name))
    failed, known = evaluation.result.outcomes.failed, evaluation.dataset.by_id
    where = evaluation.manifest.evaluation_id
    case_ids = evaluation.dataset.with_turns(case_ids, failed)
    for case_id in case_ids:
        if case_id not in known:
            raise BadInput(f'{where} has no case "{case_id}". {suggest(case_id, known)}')
        if case_id not in failed:
            raise BadInput(f'The case "{case_id}" did not fail in {where}, so it needs no repair.')
    with closing(Inspector(project, evaluation.dataset)) as inspector:
        shared = inspector.prover() if inspector.is_billed else None
        return standing_failures(
            inspector, evaluation, case_ids or never_passed(evaluation), shared
        )

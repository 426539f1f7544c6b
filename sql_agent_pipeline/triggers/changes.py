"""Finds the versions, cases, databases and evaluators that changed in the working tree."""

from pydantic import BaseModel

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases.watch import fixture_at_rest
from sql_agent_pipeline.errors import PipelineError
from sql_agent_pipeline.evaluators.dataset_scorer import evaluators_hash
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.runs.selection import Selection
from sql_agent_pipeline.support.hashes import hash_of
from sql_agent_pipeline.targets.commits import commit_of, load_version
from sql_agent_pipeline.triggers.due_runs import RUN, DueRuns, VersionState, undone_evaluation
from sql_agent_pipeline.triggers.plan import RunPlan


class ChangeWatch(BaseModel):
    """Each version as it was on the last look, and as it was when it was last dealt with."""

    seen: dict[str, VersionState] = {}
    settled: dict[str, VersionState] = {}

    def look(self, project: Project) -> RunPlan:
        plan, store = RunPlan(), Store.open(project)
        dataset, evaluators = _dataset_at_rest(project), evaluators_hash(project)
        cases = hash_of(dataset.inputs)
        for states in (self.seen, self.settled):  # A name that comes back is looked at afresh.
            for name in states.keys() - project.config.versions.keys():
                del states[name]
        for name in project.config.versions:
            try:
                version = load_version(project, name)
                state = VersionState(
                    fingerprint=version.fingerprint.digest,
                    dataset=cases,
                    evaluators=evaluators,
                    commit=commit_of(project, version),
                    undone=undone_evaluation(store, version),
                )
            except PipelineError as error:
                plan.notes.append(str(error))
                continue
            earlier, self.seen[name] = self.seen.get(name), state
            if state == self.settled.get(name):
                continue
            if state != earlier:  # Two looks must agree, so that a burst of saves makes one run.
                plan.notes.append(f"{name} is looked at once more, in case it is being edited.")
                continue
            due = DueRuns(project, store, version, dataset, self.settled.get(name), state)
            if due.is_busy:
                plan.notes.append(f"{name} is being evaluated.")
                continue
            self.settled[name] = state
            plan.runs += ((name, request) for request in due.requests())
        return plan


def _dataset_at_rest(project: Project) -> Dataset:
    selection = Selection.of(project, RUN)
    names = sorted({case.database for case in selection.cases})
    return selection.dataset({name: fixture_at_rest(project, name) for name in names})

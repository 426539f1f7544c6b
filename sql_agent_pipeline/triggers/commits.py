"""Finds new heads of the configured branches that change a version."""

from pydantic import BaseModel

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.errors import PipelineError
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.evaluation import is_partial
from sql_agent_pipeline.records.request import Request
from sql_agent_pipeline.support.git import GitError, Repository
from sql_agent_pipeline.targets.commits import load_version
from sql_agent_pipeline.triggers.plan import RunPlan


class _Seen(BaseModel):
    head: str
    fingerprint: str | None


class CommitWatch(BaseModel):
    """What was last seen of each version on each branch."""

    branches: dict[str, dict[str, _Seen]] = {}

    def look(self, project: Project) -> RunPlan:
        plan = RunPlan()
        if not project.config.git:
            plan.notes.append(f"{project.config_path.name} lists no git branches.")
            return plan
        repository = Repository.required_at(project.root)
        for branch in project.config.git.branches:
            try:
                repository.fetch(branch)
            except GitError as error:
                plan.notes.append(f"{branch} cannot be fetched. {error}")
            if not (head := repository.find_commit(branch)):
                plan.notes.append(f"There is no branch {branch}.")
                continue
            for name, version in project.config.versions.items():
                if not version.http:
                    self._look_at(project, branch, head, name, plan)
        return plan

    def _look_at(self, project: Project, branch: str, head: str, name: str, plan: RunPlan) -> None:
        seen = self.branches.setdefault(branch, {})
        before = seen.get(name)
        if before and before.head == head:
            return
        try:
            fingerprint = load_version(project, name, head).fingerprint.digest
        except PipelineError as error:
            # It is tried again on the next look: a missing submodule may be fetched by then.
            plan.notes.append(f"{branch}: {error}")
            return
        seen[name] = _Seen(head=head, fingerprint=fingerprint)
        run = (name, Request(trigger="commit", commit=head))
        if run not in plan.runs and _is_due(project, name, branch, seen[name], before):
            plan.runs.append(run)


def _is_due(project: Project, name: str, branch: str, now: _Seen, before: _Seen | None) -> bool:
    assert project.config.git
    evaluations = (
        evaluation
        for evaluation in Store.open(project).history(name)
        if not (evaluation.manifest.is_experiment or evaluation.manifest.request.case_files)
    )
    latest = next(evaluations, None)
    if before and before.fingerprint == now.fingerprint:
        # A commit and its revert may both lie between two looks, and someone ran the first.
        is_main = branch == project.config.git.branches[0]
        was_run = latest and latest.manifest.request.trigger != "commit"
        return bool(is_main and was_run and not _is_of(latest, now))
    if not latest or not _is_of(latest, now) or is_partial(latest.manifest, latest.result()):
        return True
    # On a first look, the same agent at any commit will do.
    manifest = latest.manifest
    is_this_head = manifest.git_commit == now.head and manifest.request.trigger != "schedule"
    return before is not None and not is_this_head


def _is_of(evaluation: StoredEvaluation | None, seen: _Seen) -> bool:
    return evaluation is not None and evaluation.manifest.fingerprint.digest == seen.fingerprint

"""Evaluates versions, for `run` and for the Python API."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from sql_agent_pipeline.baseline.choose import evaluation_at
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases.live import is_billed
from sql_agent_pipeline.errors import BadInput, PipelineError
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.references import latest, resolve, stored_evaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.records.request import NO_BASELINE, Request
from sql_agent_pipeline.runs.progress import Progress
from sql_agent_pipeline.runs.selection import read_dataset
from sql_agent_pipeline.runs.workbench import Workbench
from sql_agent_pipeline.targets.commits import check_comparable, load_version, name_at

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def evaluate_versions(
    project: Project,
    names: Sequence[str],
    request: Request,
    progress: Progress,
    *,
    retry_errors: bool = False,
) -> Iterator[ScoredEvaluation | PipelineError]:
    """Bad input that can be foreseen is raised first. A later failure costs only its version."""
    store = Store.open(project)
    is_every_version = not names
    names = list(dict.fromkeys(names or project.config.versions))
    for name in names:
        project.version(name)
    if request.baseline:
        reference = resolve(project, store, request.baseline, "version", "eval", "git")
        request = request.but(baseline=str(reference))
    if is_every_version and (base := request.base_commit):
        for name in [name for name in names if not name_at(project, name, base)]:
            progress.note(f"{name} is left out: it is new, so the base has nothing to compare.")
            names.remove(name)
    requests = {
        name: _retry_request(store, name, request, progress) if retry_errors else request
        for name in names
    }
    for name in names:
        commit = requests[name].base_commit
        for note in check_comparable(project, name, commit) if commit else ():
            progress.note(note)
    # A run checks itself before its first call, but by then an earlier run has been paid for.
    # The databases may be written to meanwhile, so they are read once for all the runs.
    datasets = {}
    if len(names) > 1 or project.config.cluster:
        read_once = cache(partial(read_dataset, project))
        for name in names:
            datasets[name] = read_once(requests[name].but(retry_errors_of=None))
            _check(project, name, requests[name], datasets[name])

    def outcome_of(name: str) -> ScoredEvaluation | PipelineError:
        try:
            return launch(project, name, requests[name], progress, datasets.get(name))
        except PipelineError as error:
            return error

    if project.config.cluster:
        with ThreadPool(len(names)) as threads:  # Its threads, unlike an executor's, end on Ctrl-C.
            yield from threads.imap(outcome_of, names)
    else:
        yield from _one_at_a_time(outcome_of, names)


def rescore(
    project: Project, names: Sequence[str], progress: Progress, *, everything: bool
) -> Iterator[ScoredEvaluation]:
    """Score the named evaluations again, or else each version's latest, or all of them."""
    store = Store.open(project)
    evaluations = [stored_evaluation(project, store, name) for name in names]
    for version in () if names else project.config.versions:
        newest_first = list(store.history(version))
        evaluations += newest_first[::-1] if everything else newest_first[:1]
    if not evaluations:
        raise BadInput("There is no evaluation to score again. Make one: sql-agent-pipeline run")

    def rescored(stored: StoredEvaluation) -> ScoredEvaluation:
        request = Request(trigger="cli", rescore=stored.id)
        return launch(project, stored.version, request, progress).without_calls()

    yield from _one_at_a_time(rescored, evaluations)


def launch(
    project: Project,
    name: str,
    request: Request,
    progress: Progress,
    dataset: Dataset | None = None,
) -> ScoredEvaluation:
    """Run the job once, and wait for it."""
    with closing(Workbench(project, request, progress, dataset)) as workbench:
        if not (project.config.cluster or request.rescore):
            workbench.source(name)  # The agent loads while Dagster is imported.
        from sql_agent_pipeline.defs.launch import launch_job

        return launch_job(workbench, name)


def evaluated_at(
    project: Project, name: str, request: Request, commit: str, progress: Progress, dataset: Dataset
) -> ScoredEvaluation:
    """An evaluation of that commit's agent on these cases: from history, or else made now."""
    store, version = Store.open(project), load_version(project, name, commit)
    if known := evaluation_at(store, version, dataset):
        return store.load(known)
    progress.note(f"History lacks {name} at {commit[:10]}, so that is evaluated first.")
    probe = request.but(trigger="baseline", commit=commit, baseline=NO_BASELINE, model=None)
    return launch(project, name, probe, progress, dataset)


def _one_at_a_time(run: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """A finished run's samples sit in reference cycles, which Python is in no hurry to free."""
    for index, item in enumerate(items):
        if index:
            gc.collect()
        yield run(item)


def _check(project: Project, name: str, request: Request, dataset: Dataset) -> None:
    if project.config.cluster and project.version(name).runs_locally:
        return  # Only the workers need room for a local model.
    if any(is_billed(project, fixture) for fixture in dataset.fixtures.values()):
        request = request.but(baseline=NO_BASELINE)  # Readying one may send its stored queries.
    with closing(Workbench(project, request, Progress())) as workbench:
        workbench.check(name, dataset)


def _retry_request(store: Store, name: str, request: Request, progress: Progress) -> Request:
    earlier = latest(store, name)
    result = earlier.result()
    if result.verdict != "inconclusive" and not result.outcomes.unscored:
        progress.note(f"{earlier.id} has no unscored case.")
    if request.but(trigger=Request().trigger, fresh=False) != Request():
        raise BadInput("--retry-errors takes its options from the evaluation that it completes.")
    return earlier.manifest.request.but(
        trigger=request.trigger, fresh=request.fresh, retry_errors_of=earlier.id
    )

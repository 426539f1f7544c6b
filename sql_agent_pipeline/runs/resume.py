"""Starts an evaluation, or takes over one whose run has died."""

from collections.abc import Callable
from contextlib import ExitStack
from datetime import timedelta

from filelock import FileLock, Timeout

from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.records.evaluation import Manifest

RESUMABLE_FOR = timedelta(days=1)


def claim(
    store: Store,
    wanted: Manifest,
    dataset: Dataset,
    locks: ExitStack,
    is_running: Callable[[str], bool],
) -> StoredEvaluation:
    """The evaluation to work on. It counts as alive until `locks` is closed, or its holder dies.

    `is_running` tells whether a Dagster run goes on elsewhere, between steps that hold no lock.
    """
    is_overtaken = False
    datasets = {wanted.dataset, dataset.digest_in_format_1}
    with store.locked(f"start-{wanted.version}"):
        for earlier in store.evaluations(wanted.version):
            manifest = earlier.manifest
            if wanted.started_at - manifest.started_at > RESUMABLE_FOR:
                break
            if not _is_same_work(manifest, wanted, datasets):
                is_overtaken |= _overtakes(earlier, wanted)
                continue
            run_id = manifest.dagster_run_id
            is_own = run_id is not None and run_id == wanted.dagster_run_id  # A retried step.
            if earlier.is_finished and not is_own:
                break
            starts_anew = wanted.request.fresh or is_overtaken
            may_resume = is_own or not (starts_anew or (run_id and is_running(run_id)))
            if may_resume and hold(earlier, locks):
                if not earlier.is_finished:  # It may have finished just now.
                    return earlier
                break
        evaluation = store.create(wanted)
        hold(evaluation, locks)
        return evaluation


def hold(evaluation: StoredEvaluation, locks: ExitStack, seconds: float = 0) -> bool:
    try:
        lock = FileLock(evaluation.folder / ".lock", thread_local=False)
        locks.enter_context(lock.acquire(seconds))
    except Timeout:
        return False
    return True


def is_alive(evaluation: StoredEvaluation) -> bool:
    with ExitStack() as locks:
        return not hold(evaluation, locks)


def _overtakes(later: StoredEvaluation, wanted: Manifest) -> bool:
    """An evaluation that began before that of another agent can neither start nor end a block."""
    theirs = later.manifest
    return (
        not (wanted.is_experiment or theirs.is_experiment)
        and theirs.baseline_name == wanted.baseline_name
        and theirs.fingerprint != wanted.fingerprint
        and later.is_whole
    )


def _is_same_work(earlier: Manifest, wanted: Manifest, datasets: set[str]) -> bool:
    def work(manifest: Manifest) -> tuple[object, ...]:
        flags = manifest.request.model_dump(exclude={"trigger", "fresh"})
        roles = manifest.deterministic, manifest.is_experiment, manifest.request.is_probe
        return manifest.fingerprint, flags, roles

    return earlier.dataset in datasets and work(earlier) == work(wanted)

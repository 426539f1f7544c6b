"""Where a version stands, whichever of its evaluations came last."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from sql_agent_pipeline.baseline.load import load_baseline
from sql_agent_pipeline.baseline.losses import excused_cases, lost_cases
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.errors import StorageError
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.baseline import Acceptance, Baseline
from sql_agent_pipeline.records.case import CRITICAL, Case
from sql_agent_pipeline.records.evaluation import is_partial
from sql_agent_pipeline.records.request import Request

Status = Literal["pass", "block", "inconclusive", "accepted"]
"""A verdict, unless a person has overruled it."""


@dataclass(frozen=True)
class Standing:
    status: Status
    evaluation: StoredEvaluation
    """The newest one that shows why."""
    blocked: list[Case] = field(default_factory=list)
    """The cases that block by themselves, and not only as part of a drop in the pass rate."""


def standing_of(project: Project, store: Store, version: str) -> Standing | None:
    """None until the version has been evaluated on the usual cases, other than as an experiment."""
    head = load_baseline(project, store, version, Request()).baseline
    if not (latest := store.find(head.latest_id or "")):
        return None
    if head.is_blocked:
        showing = (stored for stored in _back_from(store, latest) if shows_a_block(stored, head))
        cases = [found.case for found in head.cases.values() if found.block not in (None, "drop")]
        return Standing("block", next(showing, latest), cases)
    whole = next(
        (stored for stored in _back_from(store, latest) if not _is_partial(stored)), latest
    )
    # The baseline keeps no doubt, and a partial run does not settle that of a whole one.
    for stored in (latest, whole):
        if status_of(store, stored) == "inconclusive":
            return Standing("inconclusive", stored)
    # What a person accepted may be older than a partial run, or than a repeat of its block.
    is_overruled = latest.result().verdict == "block"
    for stored in back_to_a_settled_run(store, latest):
        is_recent = any(
            one.accepted_at >= whole.manifest.started_at for one in personal_acceptances(stored)
        )
        if is_recent and (is_overruled or status_of(store, stored) == "accepted"):
            return Standing("accepted", stored)
    return Standing(status_of(store, latest), latest)


def status_of(store: Store, stored: StoredEvaluation) -> Status:
    result, acceptances = stored.result(), personal_acceptances(stored)
    if result.verdict == "pass" or not acceptances:
        return result.verdict
    cases, lost = store.dataset(result.dataset).by_id, lost_cases(result)
    if any(CRITICAL in cases[case_id].tags for case_id in result.ids("regressed")):
        return result.verdict
    is_whole = any(one.cases is None and one.scoring == stored.scorings for one in acceptances)
    is_each_case = lost and not result.rises and lost <= excused_cases(stored)
    return "accepted" if is_whole or is_each_case else result.verdict


def personal_acceptances(stored: StoredEvaluation) -> list[Acceptance]:
    return [acceptance for acceptance in stored.acceptances() if acceptance.by == "person"]


def back_to_a_settled_run(store: Store, newest: StoredEvaluation) -> Iterator[StoredEvaluation]:
    """`newest` and what came before it, up to a whole run that passed or was accepted."""
    for stored in _back_from(store, newest):
        yield stored
        if not _is_partial(stored) and status_of(store, stored) in ("pass", "accepted"):
            return


def _back_from(store: Store, newest: StoredEvaluation) -> Iterator[StoredEvaluation]:
    yield newest
    for stored in store.evaluations(newest.version):
        if stored.id < newest.id and _bears_on_the_baseline(stored):
            yield stored


def _bears_on_the_baseline(stored: StoredEvaluation) -> bool:
    with suppress(StorageError):  # A damaged old record must not cost today's verdict.
        if stored.is_whole and stored.result():
            request = stored.manifest.request
            return not (stored.manifest.is_experiment or request.is_probe or request.case_files)
    return False


def _is_partial(stored: StoredEvaluation) -> bool:
    return is_partial(stored.manifest, stored.result())


def shows_a_block(stored: StoredEvaluation, head: Baseline) -> bool:
    """Whether something that blocked this evaluation still stands."""
    result = stored.result()
    is_shared = lost_cases(result) & {*head.blocked} or {*result.rises} & {*head.rises}
    return result.verdict == "block" and bool(is_shared)

"""Rebuilds a baseline from the evaluations and acceptances that made it."""

from datetime import datetime
from functools import lru_cache

from sql_agent_pipeline.baseline.advance import after_acceptance, after_evaluation
from sql_agent_pipeline.baseline.sequence import as_newest, as_rescored
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.baseline import Acceptance, Baseline


def replay(
    store: Store, evaluations: list[StoredEvaluation], start: Baseline | None = None
) -> Baseline:
    events: list[tuple[datetime, StoredEvaluation, Acceptance | None]] = [
        (acceptance.accepted_at if acceptance else stored.manifest.started_at, stored, acceptance)
        for stored in evaluations
        for acceptance in (None, *stored.acceptances())
    ]
    events.sort(key=lambda event: event[0])
    # The oldest one that is left kept what it was compared with, from evaluations that may be gone.
    baseline = start or (events[0][1].baseline() if events else Baseline())
    load = lru_cache(maxsize=2)(store.load)
    for _, stored, acceptance in events:
        if acceptance:
            baseline = after_acceptance(baseline, load(stored), acceptance)
        else:
            baseline = after_evaluation(baseline, load(stored))
    # An acceptance was of one scoring, and does not cover what a later one found.
    for stored in (one for one in evaluations if one.is_accepted and one.scorings > 1):
        baseline = as_rescored(baseline, store, stored, since=stored.acceptances()[0].scoring)
        if stored.id == baseline.latest_id:
            baseline = as_newest(baseline, stored, load(stored))
    return baseline

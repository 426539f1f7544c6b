"""Loads a version's own baseline: as it is stored, from a former name, or rebuilt."""

from dataclasses import replace

from sql_agent_pipeline.baseline.advance import retired
from sql_agent_pipeline.baseline.compare import ChosenBaseline
from sql_agent_pipeline.baseline.renames import former_names
from sql_agent_pipeline.baseline.replay import replay
from sql_agent_pipeline.baseline.sequence import regular_evaluations
from sql_agent_pipeline.baseline.upgrade import split_from, upgrade
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.baseline import Baseline
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.request import Request


def load_baseline(project: Project, store: Store, version: str, request: Request) -> ChosenBaseline:
    """The cases of `--cases` have a baseline of their own, which starts from the usual one."""
    own = _load(store, version, request)
    names = former_names(project, store, version, own.baseline)
    if len(names) == 1:
        inherited = _load(store, names[0], request).baseline
        if inherited.has_samples:
            note = f'"{version}" takes over the baseline of "{names[0]}", which it replaced.'
            return ChosenBaseline(inherited, [note])
    if own.baseline.cases or not request.case_files:
        return replace(own, former_names=names if len(names) > 1 else [])
    usual = load_baseline(project, store, version, Request()).baseline
    # Format 1 left the evidence of other files among the removed cases.
    live = {_twin_key(evidence.case) for evidence in usual.cases.values()}
    removed = [evidence for evidence in usual.gone if _twin_key(evidence.case) not in live]
    gone = retired([*usual.cases.values(), *removed])
    return ChosenBaseline(Baseline(usual.evaluation_id, gone=gone, entries=usual.entries))


def refuse_if_lost(store: Store, version: str, request: Request, loaded: Baseline) -> None:
    """A run must not start a new baseline where one has been."""
    if not any(evidence.samples for evidence in loaded.cases.values()):
        store.check_not_lost(request.baseline_name(version))
    if not loaded.has_samples:
        store.check_not_lost(version)  # The one that `--cases` starts from.


def _twin_key(case: Case) -> tuple[object, ...]:
    asked = case.question, case.database, case.context, case.today, case.said_before
    return *asked, case.gold_sql, case.answer, case.refuse, case.clarify


def _load(store: Store, version: str, request: Request) -> ChosenBaseline:
    name = request.baseline_name(version)
    baseline = store.baseline(name)
    if baseline.latest_id:
        return ChosenBaseline(baseline)
    if baseline.cases:
        return ChosenBaseline(upgrade(store, version, baseline))
    evaluations = _with_forerunners(store, version, request)
    if request.case_files and (old := [one for one in evaluations if one.format == 1]):
        split = split_from(_load(store, version, Request()).baseline, replay(store, old))
        since = [one for one in evaluations if one not in old]
        return ChosenBaseline(replay(store, since, start=split))
    rebuilt = replay(store, evaluations)
    note = f"The baseline file of {version} was missing, and was rebuilt from its evaluations."
    return ChosenBaseline(rebuilt, [note] if rebuilt.has_samples else [])


def _with_forerunners(store: Store, version: str, request: Request) -> list[StoredEvaluation]:
    """A version's evaluations, newest first, and then those under its former names."""
    found = list(regular_evaluations(store, version, request))
    while found:
        oldest = found[-1]
        origin = store.find(oldest.result().baseline_id or "") or oldest
        theirs = regular_evaluations(store, origin.version, request)
        if not (earlier := [stored for stored in theirs if stored.id < oldest.id]):
            break
        found += earlier
    return found

"""Chooses what an evaluation is compared with."""

from dataclasses import replace

from sql_agent_pipeline.baseline.advance import after_acceptance
from sql_agent_pipeline.baseline.base_cases import cases_at
from sql_agent_pipeline.baseline.compare import (
    ChosenBaseline,
    ReadyBaseline,
    make_ready,
    notes_on_errors,
)
from sql_agent_pipeline.baseline.entries import (
    entries_for,
    notes_on_typos,
    without_mended,
    without_moved_turns,
)
from sql_agent_pipeline.baseline.git_base import known_of_base
from sql_agent_pipeline.baseline.identity import align, carry
from sql_agent_pipeline.baseline.load import load_baseline, refuse_if_lost
from sql_agent_pipeline.baseline.rescore import rescore
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.evaluators.dataset_scorer import DatasetScorer
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.references import latest, resolve
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.baseline import Acceptance, Baseline, Evidence
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.records.fingerprint import Fingerprint
from sql_agent_pipeline.records.request import NO_BASELINE, Request
from sql_agent_pipeline.records.result import Differences
from sql_agent_pipeline.targets.commits import load_base
from sql_agent_pipeline.targets.version import Version


def baseline_for(
    project: Project,
    version: str,
    fingerprint: Fingerprint,
    request: Request,
    scorer: DatasetScorer,
) -> ReadyBaseline:
    store = Store(project.state)
    if request.base_commit:
        base = load_base(project, version, request.base_commit)
        asked = cases_at(project, base, request.case_files).as_asked(scorer.dataset)
        baseline = known_of_base(project, base, asked)
        known = {key: carry(e, scorer.dataset.by_id[key]) for key, e in baseline.cases.items()}
        cases = rescore(known, scorer, store)
        differences = Differences(changed=[], baseline_notes=list(notes_on_errors(cases)))
        ready = ReadyBaseline(replace(baseline, cases=cases), differences)
    else:
        chosen = _choose(project, store, version, request)
        baseline, ready = chosen.baseline, make_ready(chosen, fingerprint, scorer, store)
    entries, ids = entries_for(project, version, request, baseline)
    if entries and request.case_files and not request.base_commit:
        usual = load_baseline(project, store, version, Request()).baseline
        entries = without_mended(entries, usual)
    typos = notes_on_typos(project, version, entries, scorer.dataset)
    update = {
        "entries": [
            without_moved_turns(e, scorer.dataset) for e in entries if e.version == version
        ],
        "entry_ids": ids,
        "baseline_notes": [*ready.differences.baseline_notes, *typos],
    }
    return replace(ready, differences=ready.differences.model_copy(update=update))


def baseline_for_rescoring(
    project: Project, stored: StoredEvaluation, scorer: DatasetScorer
) -> ReadyBaseline:
    """What it was compared with then, under today's rules, with the blocks that stand now."""
    store, earlier = Store(project.state), stored.baseline()
    cases = rescore(align(earlier, scorer.dataset).cases, scorer, store)
    head = load_baseline(project, store, stored.version, stored.manifest.request).baseline
    for key in cases.keys() & head.cases.keys() if head.latest_id == stored.id else ():
        if head.cases[key].block != "drop":  # The gate looks for a drop in the samples again.
            cases[key] = replace(cases[key], block=head.cases[key].block)
    # Both sides are scored anew, so they differ just as they did.
    return ReadyBaseline(replace(earlier, cases=cases), stored.result())


def as_baseline(store: Store, stored: StoredEvaluation) -> Baseline:
    """The evidence that there would be, had this evaluation been the last one accepted."""
    evaluation = store.load(stored)
    # What an experiment was compared with tells of another agent.
    if evaluation.manifest.is_experiment:
        cases = evaluation.baseline.cases
        emptied = {key: Evidence(e.case, e.conditions) for key, e in cases.items()}
        evaluation = replace(evaluation, baseline=Baseline(None, emptied))
    earlier = align(evaluation.baseline, evaluation.dataset)
    acceptance = Acceptance(accepted_at=stored.manifest.started_at, by="person")
    return _evidence_only(after_acceptance(earlier, evaluation, acceptance))


def _choose(project: Project, store: Store, version: str, request: Request) -> ChosenBaseline:
    if request.baseline == NO_BASELINE:
        return ChosenBaseline(Baseline())
    if request.baseline is None:
        own = load_baseline(project, store, version, request)
        refuse_if_lost(store, version, request, own.baseline)
        return replace(own, baseline=_evidence_only(own.baseline)) if request.model else own
    kind, name = resolve(project, store, request.baseline, "version", "eval")
    if kind == "version":
        accepted = load_baseline(project, store, name, request).baseline
        if accepted.has_samples:
            return ChosenBaseline(_evidence_only(accepted))
    stored = store.get(name) if kind == "eval" else latest(store, name)
    # An agent that never answered would let any other pass.
    has_answers = "no_answers" not in stored.result().doubts
    return ChosenBaseline(as_baseline(store, stored) if has_answers else Baseline())


def _evidence_only(baseline: Baseline) -> Baseline:
    """One agent's blocks and errors say nothing of another that is compared with it."""
    cases = {key: replace(e, block=None, unscored=0) for key, e in baseline.cases.items()}
    return replace(baseline, cases=cases, latest_id=None, rises=[])


def evaluation_at(store: Store, version: Version, dataset: Dataset) -> StoredEvaluation | None:
    """The latest evaluation of this very agent that is fit to be the baseline of these cases."""
    for evaluation in store.evaluations(version.name):
        manifest = evaluation.manifest
        is_fit = evaluation.is_accepted or (
            manifest.request.trigger == "baseline"
            and not manifest.request.case_ids  # A git base has only what one change needed.
            and evaluation.is_whole
            and evaluation.result().verdict != "inconclusive"
        )
        is_same_agent = manifest.fingerprint == version.fingerprint
        if is_fit and is_same_agent and _asks_all(store.dataset(manifest.dataset), dataset):
            return evaluation
    return None


def _asks_all(stored: Dataset, wanted: Dataset) -> bool:
    questions = {case.as_asked for case in stored.cases}
    return all(case.as_asked in questions for case in wanted.cases) and all(
        stored.fixtures[name] == fixture for name, fixture in wanted.fixtures.items()
    )

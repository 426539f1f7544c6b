"""Reads a baseline of format 1, which `--cases` shared, and which kept no cases and no blocks."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from sql_agent_pipeline.baseline.advance import retired, with_spend_of
from sql_agent_pipeline.baseline.replay import replay
from sql_agent_pipeline.baseline.sequence import as_newest, regular_evaluations
from sql_agent_pipeline.errors import StorageError
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.baseline import Baseline, Evidence
from sql_agent_pipeline.records.request import Request


def upgrade(store: Store, version: str, baseline: Baseline) -> Baseline:
    """The usual baseline, with its cases and blocks read from the evaluations."""
    baseline = _with_cases(store, baseline)
    with suppress(StorageError):
        baseline = _with_overwritten_evidence(store, version, baseline)
    with suppress(StorageError):
        for stored in reversed(list(_since_a_whole_one_joined(store, version))):
            evaluation = store.load(stored)
            baseline = as_newest(baseline, stored, evaluation)
            if stored.is_accepted:
                baseline = with_spend_of(baseline, evaluation)
                baseline = replace(baseline, gone=retired(baseline.gone))
    return baseline


def split_from(usual: Baseline, own: Baseline) -> Baseline:
    """Format 1 kept the evidence of `--cases` in the usual baseline, so that has the last word."""

    def key(evidence: Evidence) -> tuple[object, ...]:
        return tuple(evidence.case.content.items())

    shared = {key(e): e for e in retired([*usual.gone, *usual.cases.values()])}
    cases = dict(own.cases)
    for case_id, evidence in own.cases.items():
        if found := shared.pop(key(evidence), None):
            cases[case_id] = replace(found, retired=False, block=evidence.block)
    others = {key(e): e for e in own.gone} | shared
    return replace(own, cases=cases, gone=list(others.values()))


def _with_cases(store: Store, baseline: Baseline) -> Baseline:
    datasets = cache(lambda key: store.dataset(store.get(key).result().dataset))
    cases = {}
    for case_id, evidence in baseline.cases.items():
        joined = evidence.samples[-1].evaluation_id if evidence.samples else None
        cases[case_id] = replace(evidence, joined=joined)
        with suppress(StorageError):
            if joined and store.find(joined):
                cases[case_id] = replace(cases[case_id], case=datasets(joined).by_id[case_id])
    return replace(baseline, cases=cases)


def _with_overwritten_evidence(store: Store, version: str, baseline: Baseline) -> Baseline:
    """A run of `--cases` replaced a usual case's evidence, if it had another case of that id."""
    others = [
        (stored.id, store.dataset(stored.result().dataset))
        for stored in store.history(version)
        if stored.format == 1 and stored.manifest.request.case_files and stored.is_accepted
    ]
    if not others:
        return baseline
    usual = replay(store, list(regular_evaluations(store, version, Request())))
    restored = {
        case.id: evidence
        for evaluation_id, dataset in others
        for case in dataset.cases
        if (evidence := usual.cases.get(case.id))
        and evidence.samples
        and evaluation_id > (evidence.joined or "")
        and case.content != evidence.case.content
    }
    displaced = retired([e for case_id, e in baseline.cases.items() if case_id in restored])
    return replace(baseline, cases=baseline.cases | restored, gone=displaced)


def _since_a_whole_one_joined(store: Store, version: str) -> Iterator[StoredEvaluation]:
    for stored in regular_evaluations(store, version, Request()):
        yield stored
        if stored.is_accepted and not store.dataset(stored.manifest.dataset).is_partial:
            return

"""Scores accepted answers again under today's cases, rows and evaluators, where that is fair.

Where it is not, or where scoring fails, the old outcome stands.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache

from sql_agent_pipeline.errors import StorageError
from sql_agent_pipeline.evaluators.dataset_scorer import DatasetScorer
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.baseline import AcceptedSample, Conditions, Evidence, Outdated
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.fixture import Fixture
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.records.score import Score, outcome_of
from sql_agent_pipeline.sql.parse import reads_clock

_YEAR = re.compile(r"(?<!\d)(19|20)\d\d")

_NewScores = Mapping[tuple[str, int], list[Score] | None]
"""Of one case, by evaluation and sample number. None if the answer says nothing any more."""


def rescore(
    cases: Mapping[str, Evidence], scorer: DatasetScorer, store: Store
) -> dict[str, Evidence]:
    """The evidence of each of the scorer's cases, scored as today's samples will be.

    On a server, answers are run only if the rules have changed. live_rows.py does the rest.
    """
    current, stale, rules_changed = {}, {}, set()
    earlier_fixtures = cache(lambda evaluation_id: _fixtures_of(store, evaluation_id))
    for case in scorer.dataset.cases:
        evidence, now = cases[case.id], scorer.conditions(case)
        then = evidence.conditions or now
        current[case.id] = replace(evidence, conditions=now, accepted_as=None)
        fixture = scorer.dataset.fixtures[case.database]
        if evidence.samples and (then != now or fixture.is_live or evidence.needs_rescoring):
            was = evidence.accepted_as or case
            is_migration = (then.schema != now.schema and then.expected != now.expected) and (
                not scorer.gold_runs_on(earlier_fixtures(evidence.joined).get(was.database), case)
            )
            outdated = "answer" if is_migration else _what_is_outdated(was, case, then, now)
            samples = [_marked(sample, outdated) for sample in evidence.samples]
            if (case.clarify, case.refuse) != (was.clarify, was.refuse):
                # Another kind of reply is right now, so no old outcome may stand.
                samples = [sample._replace(passed=False, outdated=None) for sample in samples]
            current[case.id] = replace(current[case.id], samples=samples)
            rules_changed.update([case.id] if then.scoring != now.scoring else [])
            if not fixture.is_live or case.id in rules_changed or evidence.needs_rescoring:
                stale[case.id] = current[case.id]

    scores = _by_case(_score_stored_answers(stale, scorer, store))
    return current | {
        case_id: _with_scores(evidence, scores[case_id], scorer, case_id in rules_changed)
        for case_id, evidence in stale.items()
    }


def rerun(
    cases: Mapping[str, Evidence],
    scorer: DatasetScorer,
    store: Store,
    only: Container[tuple[str, str | None]] | None = None,
) -> dict[str, Evidence]:
    """Evidence that `rescore` gave, scored on the present rows. `only` holds (case id, SQL)."""
    if only is not None:
        cases = {key: e for key, e in cases.items() if not scorer.scorer.reads_prose(e.case)}
    scores = _by_case(_score_stored_answers(cases, scorer, store, only))
    rescored = {key: _with_scores(e, scores[key], scorer, False) for key, e in cases.items()}
    # An earlier error may have been on an answer that was passed over here.
    return {
        key: replace(evidence, needs_rescoring=True) if cases[key].needs_rescoring else evidence
        for key, evidence in rescored.items()
    }


def _by_case(
    found: Iterator[tuple[str, AcceptedSample, list[Score] | None]],
) -> Mapping[str, _NewScores]:
    scores: defaultdict[str, dict[tuple[str, int], list[Score] | None]] = defaultdict(dict)
    for case_id, sample, new in found:
        scores[case_id][sample.evaluation_id, sample.number] = new
    return scores


def _what_is_outdated(was: Case, case: Case, then: Conditions, now: Conditions) -> Outdated | None:
    if then.today != now.today and (_depends_on_date(was) or _depends_on_date(case)):
        return "answer"
    # An unpinned date moves every night, and an old answer may spell out the date that it had.
    if not case.today and then.expected == now.expected and any(map(reads_clock, case.gold_sql)):
        return "answer"
    # The new gold query may rest on a hint or a reply that the old answers were not given.
    is_told_otherwise = (was.context, was.said_before) != (case.context, case.said_before)
    if is_told_otherwise and then.expected != now.expected:
        return "answer"
    # A warehouse's rows have no hash, so they may always have changed.
    return "prose" if then.rows != now.rows or not now.rows else None


def _depends_on_date(case: Case) -> bool:
    if not case.gold_sql:
        return not (case.refuse or case.clarify)
    return any(reads_clock(sql) or _YEAR.search(sql) for sql in case.gold_sql)


def _marked(sample: AcceptedSample, outdated: Outdated | None) -> AcceptedSample:
    is_news = outdated and sample.outdated not in ("answer", outdated)
    return sample._replace(outdated=outdated) if is_news else sample


def _fixtures_of(store: Store, evaluation_id: str | None) -> dict[str, Fixture]:
    with suppress(StorageError):
        if stored := store.find(evaluation_id or ""):
            return store.dataset(stored.manifest.dataset).fixtures
    return {}


def _score_stored_answers(
    stale: Mapping[str, Evidence],
    scorer: DatasetScorer,
    store: Store,
    only: Container[tuple[str, str | None]] | None = None,
) -> Iterator[tuple[str, AcceptedSample, list[Score] | None]]:
    """Passes over the answers that are outdated, or whose evaluation is gone or damaged."""
    wanted: defaultdict[str, dict[tuple[str, int], tuple[Case, AcceptedSample]]] = defaultdict(dict)
    for case_id, evidence in stale.items():
        for sample in evidence.samples:
            if sample.outdated != "answer":
                key = sample.former_id or case_id, sample.number
                wanted[sample.evaluation_id][key] = evidence.case, sample
    for stored in filter(None, map(store.find, wanted)):
        pending = []
        with suppress(StorageError):
            for answer in stored.samples():
                if found := wanted[stored.id].get(answer.key):
                    case, sample = found
                    if only is not None and (case.id, answer.output.sql) not in only:
                        continue
                    prompts = stored.manifest.prompts
                    with_prose = sample.outdated is None and only is None
                    job = scorer.submit(case, answer.output, prompts, with_prose=with_prose)
                    pending.append((case, sample, answer.output, job))
        for case, sample, output, job in pending:
            scores = job.result()
            if output.sql_source is None:
                same_rows = sample.outdated is None
                yield case.id, sample, _of_format_1(case, output, scores, scorer, same_rows)
            else:
                yield case.id, sample, scores


def _of_format_1(
    case: Case, output: Output, scores: list[Score], scorer: DatasetScorer, same_rows: bool
) -> list[Score] | None:
    # Calls that were not stored may hold the query, or an attempt that spoils a refusal.
    if output.lost_tool_calls and (case.refuse or case.clarify or not outcome_of(scores)):
        return None
    if any(score.code == "query_failed" for score in scores):
        chosen = scorer.scorer.with_chosen_query(case, output, same_rows=same_rows)
        if chosen.sql != output.sql:  # It fails by the new choice, and not by a new schema.
            return [replace(score, code=None) for score in scores]
    return scores


def _with_scores(
    evidence: Evidence, scores: _NewScores, scorer: DatasetScorer, rules_changed: bool
) -> Evidence:
    reads_prose = scorer.scorer.reads_prose(evidence.case)
    outcomes: dict[AcceptedSample, bool] = {}
    had_error = set()
    kept = [s for s in evidence.samples if scores.get((s.evaluation_id, s.number), ()) is not None]
    for sample in kept:
        found = [s for s in scores.get((sample.evaluation_id, sample.number)) or () if s.gates]
        passed = outcome_of(found)
        if any(score.code == "query_failed" for score in found):
            continue  # The database has changed under it, which says nothing of the answer.
        is_in_doubt = any(score.code == "may_be_guess" for score in found)
        if is_in_doubt and (sample.outdated or not rules_changed):
            continue  # The values that it offered as choices may be gone, or in a renamed column.
        if passed is None and any(score.status == "error" for score in found):
            had_error.add(sample)
        elif passed is False or (passed and not (sample.outdated and reads_prose)):
            outcomes[sample] = passed

    # Once the new rules fail most answers that can be checked, the others vouch for nothing.
    former_passes = [passed for sample, passed in outcomes.items() if sample.passed]
    is_discredited = rules_changed and sum(former_passes) * 2 < len(former_passes)
    samples = [
        sample._replace(passed=outcomes.get(sample, sample.passed))
        for sample in kept
        if not is_discredited or sample in outcomes or sample in had_error or not sample.passed
    ]
    return replace(evidence, samples=samples, needs_rescoring=bool(had_error))

"""What could not be compared is not a pass. These are the reasons that the gate cannot see."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sql_agent_pipeline.baseline.compare import ReadyBaseline
from sql_agent_pipeline.records.request import NO_BASELINE, Request
from sql_agent_pipeline.records.result import Differences, Doubt, Outcomes
from sql_agent_pipeline.records.sample import Sample
from sql_agent_pipeline.support.text import count_of, listing, one_line

_MAX_UNSCORED_IN_A_ROW = 3


def find_doubts(
    ready: ReadyBaseline, request: Request, samples: Sequence[Sample], outcomes: Outcomes
) -> Iterator[tuple[Doubt, str]]:
    unscored = {key: ready.baseline.cases[key] for key in outcomes.unscored}
    if ids := [key for key, e in unscored.items() if e.unscored + 1 >= _MAX_UNSCORED_IN_A_ROW]:
        times = f"{_MAX_UNSCORED_IN_A_ROW} evaluations in a row"
        yield "long_unscored", f"{_cases(ids)} could not be scored in {times}."
    has_two_sides = request.baseline not in (None, NO_BASELINE)
    if has_two_sides and (ids := [key for key, e in unscored.items() if e.samples]):
        yield "one_sided", f"{_cases(ids)} could be scored only on the side of the baseline."
    if (base := ready.differences.git_base) and base.doubt:
        yield "no_answers", base.doubt
    if ready.differences.is_first and (cause := _why_nothing_is_scorable(ready, samples, outcomes)):
        yield "no_answers", f"The agent gave no answer that could be scored. {cause}"
    if sentence := _ambiguity(ready.differences, outcomes):
        yield "ambiguous", sentence
    if ids := [key for key in outcomes.failed if ready.baseline.cases[key].may_hide_a_pass]:
        why = "An error kept the accepted answers from being scored again, and they may now pass"
        yield "not_rescored", f"{_cases(ids)} failed, and may have regressed. {why}."


def _why_nothing_is_scorable(
    ready: ReadyBaseline, samples: Sequence[Sample], outcomes: Outcomes
) -> str | None:
    """Such a baseline would let any agent pass. Declining everything does not make it better."""
    need_sql = {key for key, evidence in ready.baseline.cases.items() if evidence.case.gold_sql}
    outputs = [s.output for s in samples if s.case_id in need_sql or not need_sql]
    answers = [output for output in outputs if not output.fault]
    if need_sql.intersection(outcomes.passed) or (answers and not need_sql):
        return None
    if any(output.sql for output in answers):
        return None
    if {output.fault for output in outputs} == {"provider"}:
        return None  # They are unscored, and reported as that.
    errors = Counter(output.error for output in outputs if output.error)
    causes = (f"The main cause: {one_line(error, 300)}" for error, _ in errors.most_common(1))
    return next(causes, "None of its replies holds a query.")


def _ambiguity(differences: Differences, outcomes: Outcomes) -> str | None:
    if names := differences.former_names:
        return (
            f"This version could be any of the removed versions {listing(names)}. Rename one "
            "version at a time, or accept this evaluation as a new baseline."
        )
    passed = set(outcomes.passed)
    if ids := [key for key in differences.at_risk if key not in passed]:
        return (
            f"{_cases(ids)} did not pass, and may be a renamed case that did: {ids[0]} could be "
            f"{' or '.join(differences.ambiguous[ids[0]][:5])}. Give each case its old id, or "
            "accept this evaluation."
        )
    return None


def _cases(ids: list[str]) -> str:
    return f"{count_of(len(ids), 'case')} ({listing(ids)})"

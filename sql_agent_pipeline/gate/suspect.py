"""A sequential Fisher test of one case against its accepted samples."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import comb
from typing import Literal

from sql_agent_pipeline.gate.evidence import CaseSamples
from sql_agent_pipeline.gate.statistics import Tally, chance_of_at_most, drop_p_value

Standing = Literal["open", "confirmed", "flaky", "suspected"]

_SURPRISING = 0.1  # A failure that is likelier than this, by the case's record, is not pursued.
_SURPRISING_RUN = 0.02  # Stricter, since every flaky case has runs, of failures and of passes.
_FEWEST_PASSES_BEFORE_A_RUN = 6
_MOST_IN_A_ROW = 300  # A record that this many straight failures cannot contradict is too thin.
_TRIES_ON_A_THIN_RECORD = 5
_HORIZON = 80  # A case that still passes at times is pursued for this many samples at most,
_WORTH_PURSUING = 0.1  # and only while a proof within them is at least this likely.
_STILL_SUSPICIOUS = 0.01
_MOST_UNSCORED = 3


@dataclass
class Suspect:
    """A case that may have dropped. A gain is the same test with passes and failures swapped."""

    case_id: str
    is_gain: bool
    record: Tally
    fresh: Tally
    unscored: int = 0

    @classmethod
    def among(cls, case: CaseSamples) -> "Suspect | None":
        scored = [outcome for outcome in case.measured if outcome is not None]
        for is_gain in (False, True):
            fresh = [outcome != is_gain for outcome in scored]
            record = _contradicted([outcome != is_gain for outcome in case.accepted], fresh)
            if record:
                return cls(case.case_id, is_gain, record, Tally.of(fresh))
        return None

    @property
    def p_value(self) -> float:
        return drop_p_value(self.record, self.fresh)

    @property
    def is_unreachable(self) -> bool:
        return self.unscored >= _MOST_UNSCORED + self.fresh.samples // 2

    def observe(self, outcomes: Sequence[bool | None]) -> None:
        seen = Tally.of(outcomes)
        as_before = seen.failures if self.is_gain else seen.passes
        self.fresh = Tally(self.fresh.passes + as_before, self.fresh.samples + seen.samples)
        self.unscored += len(outcomes) - seen.samples

    def standing(self, level: float) -> Standing:
        if self.p_value <= level:
            return "confirmed"
        if self.fresh.passes:
            if _chance_of_proof(self.record, self.fresh, level) >= _WORTH_PURSUING:
                return "open"
            return "suspected" if self.p_value <= _STILL_SUSPICIOUS else "flaky"
        provable = self.fresh.samples + self.shortest_proof(level) <= _MOST_IN_A_ROW
        if provable or self.fresh.samples < _TRIES_ON_A_THIN_RECORD:
            return "open"
        return "suspected" if not self.record.failures else "flaky"

    def shortest_proof(self, level: float) -> int:
        """The fewest further samples that could confirm it."""
        return _failures_to_prove(self.record, self.fresh, level)

    def next_step(self, level: float) -> int:
        """How many samples to ask for together: never past a proof, and few while in doubt."""
        stride = self.fresh.samples // (4 if self.fresh.passes else 2)
        return max(1, min(stride, self.shortest_proof(level)))


def _contradicted(accepted: list[bool], fresh: list[bool]) -> Tally | None:
    """The record that the fresh failures speak against, if they are a surprise."""
    failures = fresh.count(False)
    if not failures or True not in accepted:
        return None
    # A flaky case that broke shows as a run of accepted failures; set that run against the rest.
    run = accepted[::-1].index(True) if failures == len(fresh) else 0
    record = Tally.of(accepted[: len(accepted) - run])
    if run and record.passes < _FEWEST_PASSES_BEFORE_A_RUN:
        return None
    chance = comb(len(fresh), failures) * (1 - record.rate) ** (run + failures)
    return record if chance <= (_SURPRISING_RUN if run else _SURPRISING) else None


@cache
def _failures_to_prove(record: Tally, fresh: Tally, level: float) -> int:
    def proves(more: int) -> bool:
        return drop_p_value(record, Tally(fresh.passes, fresh.samples + more)) <= level

    return bisect_left(range(_MOST_IN_A_ROW + 1), True, key=proves)


@cache
def _chance_of_proof(record: Tally, fresh: Tally, level: float) -> float:
    def falls_short(passes: int) -> bool:
        return drop_p_value(record, Tally(passes, _HORIZON)) > level

    if fresh.samples >= _HORIZON:
        return 0.0
    most_passes = bisect_left(range(_HORIZON + 1), True, key=falls_short) - 1
    return chance_of_at_most(most_passes - fresh.passes, _HORIZON - fresh.samples, fresh)

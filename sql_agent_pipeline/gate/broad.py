"""Tests over all cases at once, for a drop that no single case proves."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_agent_pipeline.gate.evidence import EARLIEST_KEPT, CaseSamples
from sql_agent_pipeline.gate.statistics import Tally, paired_interval, stratified_p_values

RECENT_SAMPLES = 7
_FEWEST_EARLY_SAMPLES = 3


@dataclass(frozen=True)
class Shift:
    """How the pass rate moved, over the cases that have samples on both sides."""

    cases: int
    before: float
    after: float
    low: float
    high: float
    """`low` and `high` bound a 95% interval for after - before."""
    drop_p_value: float
    gain_p_value: float


def shift_since_baseline(cases: Sequence[CaseSamples]) -> Shift | None:
    return _shift([(Tally.of(case.accepted), Tally.of(case.measured)) for case in cases])


def drift_since_start(cases: Sequence[CaseSamples]) -> Shift | None:
    """Recent samples against the earliest: a decay too slow to show from one night to the next."""
    return _shift(
        [
            (
                Tally.of(case.accepted[:-RECENT_SAMPLES][:EARLIEST_KEPT]),
                Tally.of([*case.accepted[-RECENT_SAMPLES:], *case.measured]),
            )
            for case in cases
            if len(case.accepted) >= RECENT_SAMPLES + _FEWEST_EARLY_SAMPLES
        ]
    )


def _shift(pairs: Sequence[tuple[Tally, Tally]]) -> Shift | None:
    if not pairs:
        return None
    before = [tally.rate for tally, _ in pairs]
    after = [tally.rate for _, tally in pairs]
    return Shift(
        len(pairs),
        sum(before) / len(pairs),
        sum(after) / len(pairs),
        *paired_interval([new - old for old, new in zip(before, after, strict=True)]),
        *stratified_p_values(pairs),
    )

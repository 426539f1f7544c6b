"""What the gate knows of a case, and which of its samples are kept as evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

Change = Literal["regressed", "fixed", "flaky", "suspected", "unscored"]
Sample = TypeVar("Sample")

# The earliest samples are never dropped, so that the baseline cannot follow a slow decay down.
EARLIEST_KEPT = 20
LATEST_KEPT = 20


@dataclass(frozen=True, slots=True)
class CaseSamples:
    case_id: str
    accepted: Sequence[bool]
    """Whether each accepted sample passed, oldest first."""
    measured: Sequence[bool | None]
    """This evaluation's planned samples, from sample 0. None is unscored."""
    critical: bool = False


def samples_to_take(accepted: int, baseline_samples: int) -> int:
    """How many samples to plan for a case that has this many accepted ones."""
    return max(1, baseline_samples - accepted)


def next_evidence(
    accepted: Sequence[Sample],
    measured: Sequence[Sample],
    reasked: Sequence[Sample],
    change: Change | None,
    *,
    overruled: bool = False,
) -> list[Sample]:
    """A case's evidence once an evaluation is accepted; `overruled` if a person accepted it."""
    if change == "fixed" or (overruled and change in ("regressed", "suspected")):
        return [*measured, *reasked][:EARLIEST_KEPT]
    if change in ("regressed", "suspected", "unscored"):
        return list(accepted)
    samples = [*accepted, *measured]
    del samples[EARLIEST_KEPT:-LATEST_KEPT]
    return samples

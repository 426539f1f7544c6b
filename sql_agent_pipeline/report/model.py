"""What a report says, whatever its form. These fields are the keys of report.json."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from sql_agent_pipeline.gate import Change, Verdict
from sql_agent_pipeline.output import Message


@dataclass(frozen=True)
class Edit:
    """One thing that differs from the baseline."""

    part: str
    summary: str
    details: list[str] = field(default_factory=list)
    diff: list[str] = field(default_factory=list)
    """The lines of a unified diff."""


@dataclass(frozen=True)
class Attempt:
    """One stored answer."""

    evaluation_id: str
    sample: int
    sql: str | None
    answer: str | None
    error: str | None
    messages: list[Message]


@dataclass(frozen=True)
class Rows:
    """Some of the rows by which a result differs from the gold one."""

    columns: list[str]
    missing: list[list[str | None]]
    extra: list[list[str | None]]
    missing_count: int
    extra_count: int


@dataclass(frozen=True)
class Parting:
    """The first step at which two trajectories differ."""

    step: int
    summary: str
    before: str
    after: str


@dataclass(frozen=True)
class Detail:
    differences: list[str]
    """Between the old and the new query, the likeliest cause first."""
    gold_sql: list[str]
    context: str | None
    accepted: list[bool]
    samples: list[bool | None]
    before: Attempt | None
    after: Attempt
    rows: Rows | None
    parting: Parting | None


@dataclass(frozen=True)
class Loss:
    """A case that regressed, or is suspected to have."""

    case_id: str
    question: str
    change: Change
    critical: bool
    why: str
    reasons: list[str]
    """What the gating evaluators said."""
    detail: Detail | None


@dataclass(frozen=True)
class Cause:
    title: str
    losses: list[Loss]


@dataclass(frozen=True)
class Step:
    purpose: str
    command: str


@dataclass(frozen=True)
class Vote:
    case_id: str
    question: str
    winner: Literal["a", "b", "tie", "error"]
    reason: str


@dataclass(frozen=True)
class Pairwise:
    criterion: str
    summary: str
    totals: dict[str, int]
    preferences: list[Vote]


@dataclass(frozen=True)
class Story:
    """What broke and why: the part that every form of the report tells."""

    title: str
    headline: str
    movement: str | None
    notes: list[str]
    what_changed: list[Edit]
    causes: list[Cause]
    next_steps: list[Step]
    pairwise: Pairwise | None

    @property
    def losses(self) -> list[Loss]:
        return [loss for cause in self.causes for loss in cause.losses]


@dataclass(frozen=True)
class Rate:
    """Cases whose sample 0 passed, of those scored, with a 95% interval."""

    name: str
    passed: int
    scored: int
    rate: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Night:
    """One evaluation, as a point in a trend or a row among the versions."""

    evaluation_id: str
    version: str
    started_at: datetime
    verdict: Verdict
    model: str | None
    accuracy: Rate
    median_latency_s: float | None
    cost_per_answer_usd: float | None


@dataclass(frozen=True, slots=True)
class CaseRow:
    case_id: str
    question: str
    database: str
    tags: tuple[str, ...]
    passed: bool | None
    change: Change | None
    nights: str
    """A letter for each night of the trend: pass, fail, Regressed, unscored, or - for not asked."""
    reason: str | None
    restarted: str | None
    sql: str | None
    gold_sql: str | None


@dataclass(frozen=True)
class Figures:
    by_evaluator: list[Rate]
    by_tag: list[Rate]
    by_database: list[Rate]
    trend: list[Night]
    """Oldest first, ending with this evaluation."""
    versions: list[Night]
    results: list[CaseRow]

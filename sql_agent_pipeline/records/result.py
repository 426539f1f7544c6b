"""The gate's verdict on an evaluation, and its totals."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from sql_agent_pipeline.records.accepted_loss import AcceptedLoss
from sql_agent_pipeline.records.spend import Measure, SpendChange

Verdict = Literal["pass", "block", "inconclusive"]
Change = Literal["regressed", "fixed", "flaky", "suspected", "unscored"]
Doubt = Literal[
    "many_unscored",
    "key_case_unscored",
    "long_unscored",
    "one_sided",
    "base_unscored",
    "undecided",
    "no_answers",
    "ambiguous",
    "not_rescored",
    "unmeasured",
    "unknown_error",
]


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


class GitBase(BaseModel, frozen=True):
    """The commit that an evaluation was compared with, and what it took to ask that."""

    commit: str
    agent_calls: int
    cost_usd: float | None
    doubt: str | None
    """Why nothing can be compared with it."""


class Differences(BaseModel, frozen=True):
    """How an evaluation differs from its baseline, apart from its answers."""

    changed: list[str]
    """Of code, prompts, model, options, cases, database and evaluators."""
    reverted: list[str] = []
    """The parts that differed in the previous evaluation, and are as in the baseline again."""
    new: list[str] = []
    edited: list[str] = []
    removed: list[str] = []
    ambiguous: dict[str, list[str]] = {}
    """Cases that could be one of several that have gone, with the ids of those."""
    at_risk: list[str] = []
    """The ambiguous cases that may have passed before."""
    former_names: list[str] = []
    """The removed versions that this one could be, if there are several."""
    still_blocked: list[str] = []
    """Blocked cases that this evaluation left out."""
    is_first: bool = False
    """Whether none of the cases, selected or not, has any evidence."""
    baseline_notes: list[str] = []
    git_base: GitBase | None = None
    entries: list[AcceptedLoss] = []
    """What accepted.yaml allows it to lose."""
    entry_ids: list[str] = []
    """Every id in that file, also those that count no more."""


class Outcomes(BaseModel, frozen=True):
    """Which cases' sample 0 passed, failed, or could not be scored."""

    passed: list[str]
    failed: list[str]
    unscored: list[str]


class EvaluationResult(Differences, frozen=True):
    """The verdict and the totals of one scoring of an evaluation."""

    verdict: Verdict
    reasons: list[str]
    dataset: str
    """The manifest's, unless the gold queries have changed since."""
    baseline_id: str | None
    changes: dict[str, Change]
    changed_by: dict[str, list[str]]
    """For each changed case, the gating evaluators behind the change."""
    restarted: dict[str, str] = {}
    """Only in format 1: the cases whose evidence was dropped, and why."""
    compared: int
    shift: Shift | None
    drift: Shift | None
    broad_drop: bool
    outcomes: Outcomes
    pass_rate: float | None
    """Passed over scored, among the planned samples."""
    evaluators: list[dict[str, Any]]
    evaluators_hash: str
    agent_calls: int
    reasks: int
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    median_latency_s: float | None
    reported_models: list[str]
    left_out: int | None = None
    """How many cases were not selected. Format 1 did not count them."""
    doubts: dict[Doubt, str] = {}
    """What keeps it from being a pass, if nothing blocks it."""
    unprotected: list[str] = []
    """Cases whose record is too thin to prove a regression."""
    spend: dict[Measure, SpendChange] = {}
    rises: list[Measure] = []
    """What is shown to be over its limit."""
    spend_notes: list[str] = []
    accepted: list[AcceptedLoss] = []
    """What it did lose of `entries`. None of that is among its changes, drop or rises."""

    @property
    def accepted_cases(self) -> list[str]:
        return list(dict.fromkeys(case_id for entry in self.accepted for case_id in entry.cases))

    @property
    def accepted_parts(self) -> set[str]:
        return {part for entry in self.accepted for part in entry.parts}

    @property
    def total_agent_calls(self) -> int:
        return self.agent_calls + (self.git_base.agent_calls if self.git_base else 0)

    @property
    def total_cost_usd(self) -> float | None:
        base = self.git_base.cost_usd if self.git_base else None
        return self.cost_usd if base is None else round(base + (self.cost_usd or 0), 10)

    @property
    def is_conclusive(self) -> bool:
        """Whether it measured enough to end a block on a total. A block may not have."""
        lacks_figures = "many_unscored" in self.doubts or "unmeasured" in self.doubts
        return self.verdict != "inconclusive" and not lacks_figures

    @property
    def can_be_accepted(self) -> bool:
        """A person can settle what is ambiguous, but not what was never measured."""
        if self.verdict == "inconclusive":
            return bool(self.doubts) and self.doubts.keys() <= {"ambiguous", "not_rescored"}
        return "no_answers" not in self.doubts

    @property
    def cases(self) -> int:
        return len(self.outcomes.passed) + len(self.outcomes.failed) + len(self.outcomes.unscored)

    def ids(self, change: Change) -> list[str]:
        return [case_id for case_id, found in self.changes.items() if found == change]

"""For each case, the outcomes of accepted samples."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel

from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.spend import Measure, Spend

Block = Literal["regressed", "critical", "drop"]
"""Why a case blocks: it got worse, it is critical and fails, or its pass rate fell with others'."""
Outdated = Literal["prose", "answer"]
"""What can no longer be scored fairly: words about rows that have changed, or the whole answer."""


class Conditions(NamedTuple):
    """Hashes of what a case's samples were asked and scored under."""

    question: str
    today: str
    schema: str
    rows: str
    expected: str
    scoring: str
    """Between slashes: the user's settings, the version of our rules, any judge they consult."""

    @property
    def settings(self) -> str:
        return self.scoring.partition("/")[0]

    @property
    def rules(self) -> str:
        return self.scoring.partition("/")[2].partition("/")[0]


class AcceptedSample(NamedTuple):
    evaluation_id: str
    number: int
    passed: bool
    former_id: str | None = None
    """The case's id in that evaluation, if it has changed since."""
    outdated: Outdated | None = None
    is_extra: bool = False
    """Whether it was taken only because the case's first samples were mixed."""


@dataclass(frozen=True, slots=True)
class Evidence:
    case: Case
    """As it was last seen. Format 1 kept only the id, so there the question is empty."""
    conditions: Conditions | None = None
    """None until an evaluation of the case is accepted."""
    deterministic: bool = False
    samples: list[AcceptedSample] = field(default_factory=list)
    accepted_as: Case | None = None
    """The case as it was when its samples were last scored, if it has been edited since."""
    joined: str | None = None
    """The last accepted evaluation that asked it."""
    needs_rescoring: bool = False
    """Whether a scoring error left some of its samples with their old outcomes."""
    block: Block | None = None
    unscored: int = 0
    """In how many evaluations in a row it could not be scored."""
    retired: bool = False
    """Whether its removal was accepted."""
    spend: dict[Measure, Spend] = field(default_factory=dict)

    @property
    def has_passed(self) -> bool:
        return any(sample.passed for sample in self.samples)

    @property
    def may_hide_a_pass(self) -> bool:
        """Whether it has no pass only until its samples can be scored again."""
        return self.needs_rescoring and not self.has_passed


@dataclass(frozen=True)
class Baseline:
    evaluation_id: str | None = None
    """The evaluation that joined it last."""
    cases: dict[str, Evidence] = field(default_factory=dict)
    gone: list[Evidence] = field(default_factory=list)
    """Removed cases. They get their evidence back if they return."""
    latest_id: str | None = None
    """The newest evaluation, accepted or not. Format 1 did not keep it."""
    rises: list[Measure] = field(default_factory=list)
    """What blocks the version by being over its limit."""
    entries: dict[str, list[str]] = field(default_factory=dict)
    """The ids in accepted.yaml that it has seen, each with the parts that are not used up."""

    @property
    def is_blocked(self) -> bool:
        return bool(self.rises or self.blocked)

    @property
    def blocked(self) -> list[str]:
        return [case_id for case_id, evidence in self.cases.items() if evidence.block]

    @property
    def has_samples(self) -> bool:
        return any(evidence.samples for evidence in (*self.cases.values(), *self.gone))


class Acceptance(BaseModel, frozen=True):
    accepted_at: datetime
    by: Literal["gate", "person"]
    cases: list[str] | None = None
    """None is the whole evaluation."""
    user: str | None = None
    reason: str | None = None
    scoring: int = 1
    """Which scoring of the evaluation was accepted."""

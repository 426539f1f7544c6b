"""What is stored of an evaluation. A release must go on reading all that an earlier one wrote."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, PositiveInt

from sql_agent_pipeline.cases import Case
from sql_agent_pipeline.databases import Fixture
from sql_agent_pipeline.gate import Change, Shift, Verdict
from sql_agent_pipeline.hashing import hash_of
from sql_agent_pipeline.output import Output
from sql_agent_pipeline.score import Score
from sql_agent_pipeline.targets.version import Fingerprint

NO_BASELINE = "none"

Purpose = Literal["measure", "confirm"]
SampleKey = tuple[str, int]
"""A case's id and a sample's number."""
Scores = dict[SampleKey, list[Score]]


class Request(BaseModel, frozen=True):
    """What a run was asked to do."""

    trigger: str = "ui"
    tags: tuple[str, ...] = ()
    case_files: tuple[str, ...] = ()
    case_ids: tuple[str, ...] = ()
    model: str | None = None
    repeat: PositiveInt = 1
    baseline: str | None = None
    """version:NAME or eval:ID, or NO_BASELINE to compare with nothing."""
    commit: str | None = None
    """Take the version from a clean checkout of this commit."""
    fresh: bool = False
    retry_errors_of: str | None = None
    rescore: str | None = None

    def but(self, **changes: Any) -> "Request":
        return self.model_copy(update=changes)

    @property
    def is_probe(self) -> bool:
        """Whether it only serves another command, and so is no version's latest evaluation."""
        return self.trigger in ("baseline", "bisect")


class Dataset(BaseModel, frozen=True):
    cases: list[Case]
    fixtures: dict[str, Fixture]
    all_ids: list[str]
    """Every id in the case files, in order, also those that this dataset leaves out."""
    sources: dict[str, str] = {}
    """The version of each remote source of cases."""

    @cached_property
    def digest(self) -> str:
        return hash_of(self.model_dump(mode="json"))

    @cached_property
    def inputs(self) -> dict[str, str]:
        """A hash of each case with its database, but for a live one's rows, which always move."""
        databases = {
            name: (fixture.schema_hash, None if fixture.is_live else fixture.rows_hash)
            for name, fixture in self.fixtures.items()
        }
        return {
            case.id: hash_of(case.model_dump(exclude={"tags"}), databases[case.database])
            for case in self.cases
        }

    @cached_property
    def by_id(self) -> dict[str, Case]:
        return {case.id: case for case in self.cases}


class Manifest(BaseModel, frozen=True):
    """What is known of an evaluation when it starts."""

    evaluation_id: str
    version: str
    started_at: datetime
    request: Request
    dataset: str
    git_commit: str | None
    model: str | None
    deterministic: bool
    is_experiment: bool
    """An experiment only compares: it can never become the baseline."""
    fingerprint: Fingerprint
    settings: dict[str, Any]
    prompts: dict[str, str]
    code: dict[str, str]
    """The hash of each watched file."""
    dagster_run_id: str | None = None


@dataclass(frozen=True, slots=True)
class Sample:
    case_id: str
    number: int
    purpose: Purpose
    output: Output
    was_asked: bool = True
    """False if it was carried over from an earlier evaluation, or given up on before its turn."""

    @property
    def key(self) -> SampleKey:
        return self.case_id, self.number


class Conditions(NamedTuple):
    """Hashes of what a case's samples were asked and scored under."""

    question: str
    today: str
    schema: str
    rows: str
    expected: str
    scoring: str


class AcceptedSample(NamedTuple):
    evaluation_id: str
    number: int
    passed: bool


class Evidence(NamedTuple):
    conditions: Conditions
    deterministic: bool
    samples: list[AcceptedSample]


@dataclass(frozen=True)
class Baseline:
    evaluation_id: str | None = None
    """The evaluation that joined it last."""
    cases: dict[str, Evidence] = field(default_factory=dict)


class Outcomes(BaseModel, frozen=True):
    """Which cases' sample 0 passed, failed, or could not be scored."""

    passed: list[str]
    failed: list[str]
    unscored: list[str]


class Result(BaseModel, frozen=True):
    """The gate's finding on one scoring of an evaluation."""

    verdict: Verdict
    reasons: list[str]
    dataset: str
    """The manifest's, unless the gold queries have changed since."""
    baseline_id: str | None
    changed: list[str]
    """Of code, prompts, model, options, cases, database and evaluators."""
    changes: dict[str, Change]
    changed_by: dict[str, list[str]]
    """For each changed case, the gating evaluators behind the change."""
    restarted: dict[str, str]
    """The cases whose evidence starts anew, and why."""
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

    @property
    def cases(self) -> int:
        return len(self.outcomes.passed) + len(self.outcomes.failed) + len(self.outcomes.unscored)

    def ids(self, change: Change) -> list[str]:
        return [case_id for case_id, found in self.changes.items() if found == change]


class Acceptance(BaseModel, frozen=True):
    accepted_at: datetime
    by: Literal["gate", "person"]
    cases: list[str] | None = None
    """None is the whole evaluation."""


@dataclass(frozen=True)
class Judgement:
    """An evaluation set against a baseline: all that a report is made from."""

    manifest: Manifest
    dataset: Dataset
    samples: list[Sample]
    scores: Scores
    baseline: Baseline
    """Has an entry for each case, scored as these samples are."""
    result: Result

    def without_calls(self) -> "Judgement":
        """As told by a command that only worked on stored answers."""
        return replace(self, result=self.result.model_copy(update={"agent_calls": 0}))

"""One evaluation's folder. Files are added as it goes on, and only an upgrade changes one."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sql_agent_pipeline.history import codec
from sql_agent_pipeline.history.journal import Journal
from sql_agent_pipeline.records.baseline import Acceptance, Baseline
from sql_agent_pipeline.records.evaluation import Manifest, ScoredEvaluation
from sql_agent_pipeline.records.result import EvaluationResult
from sql_agent_pipeline.records.sample import Sample, Scores
from sql_agent_pipeline.support.files import atomic

_SCORING = "scoring-"
_ACCEPTED = "accepted-"
_ACCEPTED_CASES = "accepted_cases-"


@dataclass(frozen=True)
class StoredEvaluation:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def version(self) -> str:
        return self.folder.parent.name

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.model_validate(codec.read_record(self.folder / "manifest.json"))

    @property
    def format(self) -> int:
        return codec.format_of(self.folder / "manifest.json")

    def forget_case_files(self) -> None:
        """For a run of the usual cases, which format 1 stored with the files that it was given."""
        record = codec.read_record(path := self.folder / "manifest.json")
        record["request"]["case_files"] = []
        with atomic(path) as draft:
            codec.write_record(draft, record | {"format": self.format})

    @property
    def journal(self) -> Journal:
        return Journal(self.folder / "journal.jsonl")

    @property
    def outputs_file(self) -> Path:
        return self.folder / "outputs.jsonl.gz"

    @property
    def scores_file(self) -> Path:
        return self._latest_scoring / "scores.jsonl.gz"

    @property
    def report_folder(self) -> Path:
        return self.folder / "report"

    @property
    def scorings(self) -> int:
        """How many times it was scored."""
        folders = self.folder.glob(f"{_SCORING}*")
        return max((int(path.name.removeprefix(_SCORING)) for path in folders), default=0)

    @property
    def is_whole(self) -> bool:
        return self.scorings > 0

    @property
    def is_finished(self) -> bool:
        """The report is the last thing that a run writes."""
        return (self.report_folder / "report.html").exists()

    @property
    def is_accepted(self) -> bool:
        return any(self.folder.glob(f"{_ACCEPTED}*"))

    @property
    def times_accepted(self) -> int:
        """As a whole or in part."""
        return len(self._acceptance_files)

    def samples(self) -> Iterator[Sample]:
        return map(codec.sample_from, codec.read_rows(self.outputs_file))

    def scores(self) -> Scores:
        return codec.scores_from(codec.read_rows(self.scores_file))

    def result(self, scoring: int | None = None) -> EvaluationResult:
        """Of the latest scoring, or of an earlier one."""
        folder = self.folder / f"{_SCORING}{scoring or self.scorings}"
        return EvaluationResult.model_validate(codec.read_record(folder / "result.json"))

    def acceptances(self) -> list[Acceptance]:
        """Oldest first."""
        records = map(codec.read_record, self._acceptance_files)
        return sorted(map(Acceptance.model_validate, records), key=lambda one: one.accepted_at)

    def baseline(self) -> Baseline:
        """What it was compared with."""
        return codec.baseline_from(codec.read_record(self._latest_scoring / "baseline.json.gz"))

    def save_draft_scores(self, samples: list[Sample], scores: Scores) -> None:
        """Hand the planned samples' scores to the next step, which may run on another machine."""
        with atomic(self._draft_scores_file) as draft:
            codec.write_rows(draft, codec.score_rows(samples, scores))

    def draft_scores(self) -> Scores:
        exists = self._draft_scores_file.exists()
        return codec.scores_from(codec.read_rows(self._draft_scores_file)) if exists else {}

    def save(self, evaluation: ScoredEvaluation) -> None:
        """Add a scoring. The first one makes the evaluation whole."""
        if not self.is_whole:
            with atomic(self.outputs_file) as draft:
                codec.write_rows(draft, map(codec.sample_row, evaluation.samples))
        with atomic(self.folder / f"{_SCORING}{self.scorings + 1}") as draft:
            draft.mkdir()
            rows = codec.score_rows(evaluation.samples, evaluation.scores)
            codec.write_rows(draft / "scores.jsonl.gz", rows)
            codec.write_record(draft / "baseline.json.gz", codec.baseline_row(evaluation.baseline))
            codec.write_record(draft / "result.json", evaluation.result.model_dump(mode="json"))
        self.journal.path.unlink(missing_ok=True)
        self._draft_scores_file.unlink(missing_ok=True)

    def save_acceptance(self, acceptance: Acceptance) -> None:
        prefix = _ACCEPTED if acceptance.cases is None else _ACCEPTED_CASES
        with atomic(self.folder / f"{prefix}{secrets.token_hex(4)}.json") as draft:
            codec.write_record(draft, acceptance.model_dump(mode="json"))

    @property
    def _acceptance_files(self) -> list[Path]:
        return list(self.folder.glob("accepted*.json"))

    @property
    def _latest_scoring(self) -> Path:
        return self.folder / f"{_SCORING}{self.scorings}"

    @property
    def _draft_scores_file(self) -> Path:
        return self.folder / "draft-scores.jsonl.gz"

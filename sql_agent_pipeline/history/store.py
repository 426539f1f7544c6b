"""The state folder: where each record lives, and the locks that keep runs apart."""

import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.errors import BadInput, StorageError
from sql_agent_pipeline.history import codec
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.records.baseline import Baseline
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.records.evaluation import Manifest, ScoredEvaluation
from sql_agent_pipeline.records.fixture import Fixture
from sql_agent_pipeline.support.files import atomic, write_atomically
from sql_agent_pipeline.support.hashes import hash_of
from sql_agent_pipeline.support.locks import locked


def new_evaluation_id(started_at: datetime) -> str:
    """Sorts by time, to the millisecond."""
    return f"{started_at:%Y%m%d-%H%M%S}-{started_at.microsecond // 1000:03}{secrets.token_hex(2)}"


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def open(cls, project: Project) -> "Store":
        """For writing. The folder is marked with this format, so that older releases refuse it."""
        store = cls(project.state)
        if store.format < codec.FORMAT:
            write_atomically(store.folder / ".gitignore", b"*\n")
            for evaluation in store.all_evaluations():
                with suppress(StorageError, ValueError):  # Whoever reads a damaged one reports it.
                    if project.has_usual_cases_in(evaluation.manifest.request.case_files):
                        evaluation.forget_case_files()
            with atomic(store._format_file) as draft:
                codec.write_record(draft, {})
        return store

    @classmethod
    def open_to_read(cls, folder: Path) -> "Store":
        """Writes nothing. Like `open`, it refuses a folder that a newer release has written."""
        store = cls(folder)
        if store._format_file.exists():
            codec.read_record(store._format_file)
        return store

    @property
    def format(self) -> int:
        """That of the newest release that has written here, or 0 if none has."""
        return codec.format_of(self._format_file) if self._format_file.exists() else 0

    def versions(self) -> list[str]:
        return sorted(_names_in(self.folder / "evaluations"))

    def evaluations(self, version: str) -> Iterator[StoredEvaluation]:
        """The version's evaluations, whole or not, newest first."""
        folder = self.folder / "evaluations" / version
        return (StoredEvaluation(folder / name) for name in sorted(_names_in(folder), reverse=True))

    def all_evaluations(self) -> list[StoredEvaluation]:
        return [evaluation for name in self.versions() for evaluation in self.evaluations(name)]

    def history(self, version: str) -> Iterator[StoredEvaluation]:
        """The whole evaluations that someone asked for, newest first."""
        return (
            evaluation
            for evaluation in self.evaluations(version)
            if evaluation.is_whole and not evaluation.manifest.request.is_probe
        )

    def find(self, evaluation_id: str) -> StoredEvaluation | None:
        if not evaluation_id.replace("-", "").isalnum():
            return None
        folders = (self.folder / "evaluations" / name / evaluation_id for name in self.versions())
        return next((StoredEvaluation(folder) for folder in folders if folder.is_dir()), None)

    def get(self, evaluation_id: str) -> StoredEvaluation:
        if not (evaluation := self.find(evaluation_id)):
            raise BadInput(
                f'There is no evaluation "{evaluation_id}". See: sql-agent-pipeline history'
            )
        return evaluation

    def create(self, manifest: Manifest) -> StoredEvaluation:
        folder = self.folder / "evaluations" / manifest.version / manifest.evaluation_id
        with atomic(folder) as draft:
            draft.mkdir()
            codec.write_record(draft / "manifest.json", manifest.model_dump(mode="json"))
        return StoredEvaluation(folder)

    def load(self, evaluation: StoredEvaluation) -> ScoredEvaluation:
        result = evaluation.result()
        return ScoredEvaluation(
            evaluation.manifest,
            self.dataset(result.dataset),
            list(evaluation.samples()),
            evaluation.scores(),
            evaluation.baseline(),
            result,
        )

    def fixtures(self, key: str) -> dict[str, Fixture]:
        """Empty if they were pruned since."""
        path = self._fixtures_file(key)
        rows = codec.read_record(path)["fixtures"] if path.exists() else {}
        return {name: Fixture.model_validate(row) for name, row in rows.items()}

    def save_fixtures(self, fixtures: dict[str, Fixture]) -> str:
        rows = {name: fixture.model_dump() for name, fixture in fixtures.items()}
        with atomic(self._fixtures_file(key := hash_of(rows))) as draft:
            codec.write_record(draft, {"fixtures": rows})
        return key

    def dataset_file(self, digest: str) -> Path:
        return self.folder / "datasets" / f"{digest}.json.gz"

    def dataset(self, digest: str) -> Dataset:
        return Dataset.model_validate(codec.read_record(self.dataset_file(digest)))

    def save_dataset(self, dataset: Dataset) -> None:
        if not (path := self.dataset_file(dataset.digest)).exists():
            with atomic(path) as draft:
                codec.write_record(draft, dataset.model_dump(mode="json"))

    def baseline_names(self) -> list[str]:
        return [name.removesuffix(".json.gz") for name in _names_in(self.folder / "baselines")]

    def baseline(self, name: str) -> Baseline:
        path = self._baseline_file(name)
        if not path.exists():
            return Baseline()
        remedy = "Delete it, and the next run rebuilds it from the evaluations."
        return codec.baseline_from(codec.read_record(path, remedy))

    def save_baseline(self, name: str, baseline: Baseline) -> None:
        """Call this under `locked(f"baseline-{version}")`."""
        with atomic(self._baseline_file(name)) as draft:
            codec.write_record(draft, codec.baseline_row(baseline))
        if baseline.has_samples and not self._started_file(name).exists():
            write_atomically(self._started_file(name), b"")

    def check_not_lost(self, name: str) -> None:
        """For a baseline that could not be rebuilt: it may be new, but must not have gone."""
        started = self._started_file(name)
        if started.exists() and not self._baseline_file(name).exists():
            raise StorageError(
                f"{self._baseline_file(name)} is missing, and so are the evaluations that it could "
                f"be rebuilt from. Restore them from a backup, or delete {started} to start a new "
                "baseline."
            )

    def locked(self, name: str) -> AbstractContextManager[None]:
        return locked(self.folder, name)

    @property
    def _format_file(self) -> Path:
        return self.folder / "format.json"

    def _fixtures_file(self, key: str) -> Path:
        return self.folder / "fixtures" / f"{key}.json"

    def _started_file(self, name: str) -> Path:
        return self.folder / "started" / name

    def _baseline_file(self, name: str) -> Path:
        return self.folder / "baselines" / f"{name}.json.gz"


def _names_in(folder: Path) -> list[str]:
    paths = folder.iterdir() if folder.is_dir() else ()
    return [path.name for path in paths if not path.name.startswith(".")]

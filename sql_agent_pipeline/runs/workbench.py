"""Opens what the steps of one run need, and keeps it between them.

A step is handed only the key that the step before it returned. What this process lacks is opened
from the state folder, so the steps may also run in different processes.
"""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cache, cached_property

from sql_agent_pipeline.baseline.choose import baseline_for, baseline_for_rescoring
from sql_agent_pipeline.baseline.compare import ReadyBaseline
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases import open_database
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.evaluators.dataset_scorer import DatasetScorer
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.records.fixture import Fixture
from sql_agent_pipeline.records.request import NO_BASELINE, Request
from sql_agent_pipeline.runs.plan import check_retry, new_manifest
from sql_agent_pipeline.runs.progress import Progress
from sql_agent_pipeline.runs.resume import claim, hold
from sql_agent_pipeline.runs.run import EvaluationRun
from sql_agent_pipeline.runs.selection import (
    Selection,
    with_current_expectations,
    with_usual_files_implied,
)
from sql_agent_pipeline.runs.source import AnswerSource, open_source
from sql_agent_pipeline.support.text import count_of


class Workbench:
    def __init__(
        self, project: Project, request: Request, progress: Progress, dataset: Dataset | None = None
    ):
        """`dataset` is for runs that are compared, and so must see the same cases and rows."""
        self.project = project
        self.request = with_usual_files_implied(project, request)
        self.progress = progress
        self.store = Store.open(project)
        self._given_dataset = dataset
        self._held = ExitStack()
        self._agents = self._held.enter_context(ExitStack())
        self._datasets: dict[str, Dataset] = {}
        self._runs: dict[str, EvaluationRun] = {}
        self._evaluations: dict[str, ScoredEvaluation] = {}
        self.source = cache(self._open_source)
        self._base_source = cache(self._open_base_source)

    def prepare_databases(self) -> dict[str, Fixture]:
        if self.request.rescore:
            return self._dataset_of(self.store.get(self.request.rescore)).fixtures
        if self._given_dataset:
            return self._given_dataset.fixtures
        return self._selection.fixtures(self.project)

    def build_dataset(self, prepared: dict[str, Fixture]) -> Dataset:
        if self.request.rescore:
            dataset = self._dataset_of(self.store.get(self.request.rescore))
        else:
            dataset = self._given_dataset or self._selection.dataset(
                self._selection.fixtures(self.project, prepared)
            )
            self.store.save_dataset(dataset)
        # Held from here on, so that the checks, the scoring and the report share their queries.
        for fixture in (each for each in dataset.fixtures.values() if each.is_live):
            self._held.enter_context(open_database(self.project, fixture, one_snapshot=True))
        return self._datasets.setdefault(dataset.digest, dataset)

    def check(self, version: str, dataset: Dataset) -> tuple[DatasetScorer, ReadyBaseline]:
        """Raise BadInput for whatever can be found wrong before the first model call."""
        source, request = self.source(version), self.request
        scorer = self._scorer(dataset)
        source.check(dataset)
        if request.retry_errors_of:
            check_retry(self.store, request.retry_errors_of, source.version, dataset)
        ready = baseline_for(self.project, version, source.version.fingerprint, request, scorer)
        if request.base_commit:
            # A local model may have no room beside another, so that base waits for its turn.
            if not (ready.baseline.has_samples or source.version.config.runs_locally):
                self._base_source(version, request).check(dataset)
        elif request.baseline not in (None, NO_BASELINE) and not ready.baseline.has_samples:
            raise BadInput(
                f"--baseline {request.baseline} has nothing to compare with: "
                "it has no scored answer to any of these cases."
            )
        return scorer, ready

    def ask(
        self, version: str, digest: str, run_id: str, is_running: Callable[[str], bool]
    ) -> EvaluationRun:
        """Start an evaluation or resume one, and take its planned samples."""
        if self.request.rescore:
            return self.run(self.request.rescore)
        dataset, source = self._dataset(digest), self.source(version)
        scorer, baseline = self.check(version, dataset)
        manifest = new_manifest(self.project, source.version, self.request, dataset, run_id)
        stored = claim(self.store, manifest, dataset, self._held, is_running)
        if stored.is_whole:
            baseline = baseline_for_rescoring(self.project, stored, scorer)
        run = EvaluationRun(self.project, stored, scorer, baseline, self.progress)
        self._runs[stored.id] = run
        if stored.id != manifest.evaluation_id:
            kept = count_of(len(run.samples.by_key), "answer")
            self.progress.note(f"Resuming {stored.id}, which has {kept}.")
        if not stored.is_whole:
            run.ask(source)
        return run

    def run(self, evaluation_id: str) -> EvaluationRun:
        if evaluation_id not in self._runs:
            self._runs[evaluation_id] = self._reopen(self.store.get(evaluation_id))
        return self._runs[evaluation_id]

    def decide(self, evaluation_id: str) -> ScoredEvaluation:
        run = self.run(evaluation_id)
        manifest = run.stored.manifest
        version = self.project.config.versions.get(manifest.version)
        if manifest.deterministic and version and version.runs_locally:
            self._agents.close()  # It is never re-asked, and a git base may need its memory.
        self._evaluations[evaluation_id] = run.decide(
            lambda: self.source(manifest.version),
            lambda: self._base_source(manifest.version, manifest.request),
        )
        self._agents.close()
        return self._evaluations[evaluation_id]

    def evaluation(self, evaluation_id: str) -> ScoredEvaluation:
        if evaluation_id not in self._evaluations:
            self._evaluations[evaluation_id] = self.store.load(self.store.get(evaluation_id))
        return self._evaluations[evaluation_id]

    def close(self) -> None:
        self._held.close()
        # The workbench can outlive its run, and must not keep the run's samples alive.
        self._runs.clear()
        self._evaluations.clear()
        self._datasets.clear()
        self.source.cache_clear()
        self._base_source.cache_clear()

    @cached_property
    def _selection(self) -> Selection:
        return Selection.of(self.project, self.request)

    def _dataset(self, digest: str) -> Dataset:
        """Only one that was built here knows where in their files its cases are written."""
        return self._datasets.get(digest) or self.store.dataset(digest)

    def _dataset_of(self, stored: StoredEvaluation) -> Dataset:
        return self._dataset(stored.manifest.dataset)

    def _open_source(self, version: str) -> AnswerSource:
        return self._agents.enter_context(closing(open_source(self.project, version, self.request)))

    def _open_base_source(self, version: str, request: Request) -> AnswerSource:
        source = open_source(self.project, version, request.of_base())
        return self._agents.enter_context(closing(source))

    def _scorer(self, dataset: Dataset) -> DatasetScorer:
        scorer = self._held.enter_context(closing(DatasetScorer(self.project, dataset)))
        scorer.scorer.validate(dataset.cases)
        return scorer

    def _reopen(self, stored: StoredEvaluation) -> EvaluationRun:
        hold(stored, self._held, seconds=-1)
        dataset, request = self._dataset_of(stored), stored.manifest.request
        if stored.is_whole:
            scorer = self._scorer(with_current_expectations(self.project, dataset, request))
            baseline = baseline_for_rescoring(self.project, stored, scorer)
        else:
            scorer = self._scorer(dataset)
            baseline = baseline_for(
                self.project, stored.version, stored.manifest.fingerprint, request, scorer
            )
        return EvaluationRun(self.project, stored, scorer, baseline, self.progress)

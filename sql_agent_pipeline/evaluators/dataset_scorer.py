"""Scores samples in the background, so that scoring overlaps the wait for the model."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases import open_database
from sql_agent_pipeline.errors import PipelineError
from sql_agent_pipeline.evaluators.scorer import EXPECTATIONS, Scorer
from sql_agent_pipeline.records.baseline import Conditions
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.records.fixture import Fixture
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.records.sample import Sample
from sql_agent_pipeline.records.score import Score
from sql_agent_pipeline.support.entry_points import EntryPoint
from sql_agent_pipeline.support.hashes import hash_file, hash_of
from sql_agent_pipeline.support.imports import trace_imports


def evaluators_hash(project: Project) -> str:
    """Changes when stored outputs might score differently: settings, or a user's evaluator."""
    kinds = [entry.kind for entry in project.config.evaluators if ":" in entry.kind]
    custom = [EntryPoint.parse(kind, project.root) for kind in kinds]
    packages = filter(None, (entry_point.package for entry_point in custom))
    sources = [file for path in packages for file in (path, *sorted(path.rglob("*.py")))]
    imported = {file for each in custom for file in trace_imports(each, project.environ).files}
    return hash_of(
        project.config.model_dump(include={"evaluators", "judge", "tools", "gold_dialect"}),
        [hash_file(f) for f in (*sources, *sorted(imported - {*sources})) if f.is_file()],
    )


class DatasetScorer:
    def __init__(self, project: Project, dataset: Dataset):
        self.dataset = dataset
        self._project = project
        self._databases = {
            name: open_database(project, fixture, one_snapshot=True)
            for name, fixture in dataset.fixtures.items()
        }
        self.scorer = Scorer(project, self._databases)
        self._threads = ThreadPoolExecutor(project.config.concurrency if self.scorer.is_slow else 2)

    @property
    def may_have_lost_snapshot(self) -> bool:
        """Whether earlier scores may be of other rows. On a cluster each step has its own."""
        numbers = (database.snapshot_number for database in self._databases.values())
        return bool(self._project.config.cluster) or any(numbers)

    def submit(
        self,
        case: Case,
        output: Output,
        prompts: Mapping[str, str],
        when_done: Callable[[list[Score]], None] | None = None,
        *,
        with_prose: bool = True,
    ) -> Future[list[Score]]:
        def score() -> list[Score]:
            scores = self.scorer.score(case, output, prompts, with_prose=with_prose)
            if when_done:
                when_done(scores)
            return scores

        return self._threads.submit(score)

    def as_scored(self, sample: Sample) -> Sample:
        """The sample with the query that is scored, for all that stores or shows it."""
        case = self.dataset.by_id[sample.case_id]
        return replace(sample, output=self.scorer.with_chosen_query(case, sample.output))

    def conditions(self, case: Case) -> Conditions:
        fixture = self.dataset.fixtures[case.database]
        return Conditions(
            question=hash_of(
                case.question, case.context, case.database, *map(dict, case.said_before)
            ),
            today=str(case.today),
            schema=fixture.schema_hash,
            rows=fixture.rows_hash,
            expected=hash_of(case.model_dump(include=EXPECTATIONS, exclude_defaults=True)),
            scoring=self.scorer.signature(case),
        )

    def gold_runs_on(self, fixture: Fixture | None, case: Case) -> bool:
        """Whether the case's gold queries are known to run on an earlier state of its database."""
        if not fixture or fixture.is_live or not (self._project.state / fixture.file).exists():
            return False
        try:
            with open_database(self._project, fixture) as database:
                for sql in case.gold_sql:
                    database.on(case.today).query(sql)
        except PipelineError:
            return False
        return True

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for database in self._databases.values():
            database.close()

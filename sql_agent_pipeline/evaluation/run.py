"""One run of one version, in the steps that the Dagster assets call.

Each step needs only the id that the one before returned, so steps may run in different processes.
"""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property

from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.evaluation.acceptance import accept_if_passed
from sql_agent_pipeline.evaluation.agent import Agent
from sql_agent_pipeline.evaluation.claim import claim, hold
from sql_agent_pipeline.evaluation.commits import load_version
from sql_agent_pipeline.evaluation.judging import judge
from sql_agent_pipeline.evaluation.like_with_like import Restated, restate
from sql_agent_pipeline.evaluation.planning import (
    check_retry,
    chosen_baseline,
    new_manifest,
    planned_samples,
)
from sql_agent_pipeline.evaluation.sampling import Sampling
from sql_agent_pipeline.evaluation.scoring import Scoring
from sql_agent_pipeline.evaluation.selection import with_todays_expectations
from sql_agent_pipeline.evaluation.watcher import Watcher
from sql_agent_pipeline.history.records import (
    NO_BASELINE,
    Dataset,
    Judgement,
    Request,
    Sample,
    SampleKey,
    Scores,
)
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.project import Project
from sql_agent_pipeline.targets.predictions import Predictions
from sql_agent_pipeline.targets.version import Version
from sql_agent_pipeline.wording import count_of


class Run:
    def __init__(self, project: Project, name: str, request: Request, watcher: Watcher):
        self.project = project
        self.name = name
        self.request = request
        self.store = Store.open(project.state)
        self._watcher = watcher
        self._held = ExitStack()
        self._agent: Agent | None = None
        self._scoring: Scoring | None = None
        self._restated: Restated | None = None
        self._sampling: Sampling | None = None
        self._judgement: Judgement | None = None

    @cached_property
    def version(self) -> Version:
        version = load_version(self.project, self.name, self.request.commit)
        return version.with_model(self.request.model) if self.request.model else version

    def warm_up(self) -> None:
        """Have the agent load in the background."""
        if not (self._agent or self.request.rescore or self.version.config.predictions):
            self.version.fingerprint  # noqa: B018 - Of the files as they are when they are loaded.
            self._agent = Agent(self.project, self.version)

    def check(self, dataset: Dataset, *, await_agent: bool = True) -> None:
        """Raise BadInput for whatever can be found wrong before the first model call."""
        self.warm_up()
        self._scoring_of(dataset).scorer.validate(dataset.cases)
        if await_agent or not (self._agent and self._agent.is_loading):
            self._source(dataset)
        if self.request.retry_errors_of:
            check_retry(self.store, self.request.retry_errors_of, self.version, dataset)
        if self.request.baseline not in (None, NO_BASELINE):
            evidence = self._baseline(dataset, self.request).baseline.cases.values()
            if not any(case.samples for case in evidence):
                raise BadInput(
                    f"--baseline {self.request.baseline} has nothing to compare with: "
                    "it has no scored answer to any of these cases."
                )

    def ask(
        self,
        dataset: Dataset,
        dagster_run_id: str | None = None,
        is_running: Callable[[str], bool] = lambda run_id: False,
    ) -> Sampling:
        """Take the planned samples that are not there yet."""
        if self.request.rescore:
            return self.sampling(self.request.rescore)
        self.check(dataset)
        manifest = new_manifest(self.project, self.version, self.request, dataset, dagster_run_id)
        evaluation = claim(self.store, manifest, self._held, is_running)
        sampling = self._sampling = Sampling(evaluation, self._scoring_of(dataset), self._watcher)
        if evaluation.id != manifest.evaluation_id:
            kept = count_of(len(sampling.samples), "answer")
            self._watcher.note(f"Resuming {evaluation.id}, which has {kept}.")
        if not evaluation.is_whole:
            self._carry_over(sampling)
            baseline, rules = (
                self._baseline(dataset, self.request).baseline,
                self.project.config.gate,
            )
            planned = planned_samples(self.version, baseline, rules, self.request.repeat)
            missing = list(filter(sampling.lacks, planned))
            sampling.take(self._source(dataset, sampling), missing, "measure")
        return sampling

    def score(self, evaluation_id: str) -> Scores:
        sampling = self.sampling(evaluation_id)
        scores = sampling.scores()
        sampling.evaluation.save_draft_scores(list(sampling.samples.values()), scores)
        return scores

    def confirm(self, evaluation_id: str) -> Judgement:
        """Re-ask the suspects, decide, and store the evaluation whole."""
        sampling = self.sampling(evaluation_id)
        evaluation, dataset = sampling.evaluation, sampling.scoring.dataset
        if sampling.is_unscored:
            sampling.reuse(evaluation.draft_scores())

        def take_more(keys: list[SampleKey]) -> tuple[list[Sample], Scores]:
            if self.version.fingerprint != evaluation.manifest.fingerprint:
                raise BadInput(f'"{self.name}" changed during {evaluation.id}. Run it again.')
            sampling.take(self._source(dataset, sampling), keys, "confirm")
            return [sampling.samples[key] for key in keys], sampling.scores(keys)

        if evaluation.is_whole:
            restated = restate(evaluation.baseline(), sampling.scoring, self.store)
            restated = restated.on_top_of(evaluation.result())
        else:
            restated = self._baseline(dataset, evaluation.manifest.request)
        earlier = self.store.find(restated.baseline.evaluation_id or "")
        self._judgement = judge(
            self.project,
            evaluation.manifest,
            dataset,
            list(sampling.samples.values()),
            sampling.scores(),
            restated,
            earlier.manifest if earlier else None,
            None if evaluation.is_whole else take_more,
        )
        self.release_agent()
        self.store.save_dataset(dataset)
        evaluation.save(self._judgement)
        return self._judgement

    def record(self, evaluation_id: str) -> Judgement:
        judgement = self.judgement(evaluation_id)
        accept_if_passed(self.project, self.store, judgement)
        return judgement

    def judgement(self, evaluation_id: str) -> Judgement:
        self._judgement = self._judgement or self.store.judgement(self.store.get(evaluation_id))
        return self._judgement

    def sampling(self, evaluation_id: str) -> Sampling:
        if not self._sampling:
            evaluation = self.store.get(evaluation_id)
            hold(evaluation, self._held, seconds=-1)
            dataset = self.store.dataset(evaluation.manifest.dataset)
            if evaluation.is_whole:
                dataset = with_todays_expectations(
                    self.project, dataset, evaluation.manifest.request
                )
                self._scoring_of(dataset).scorer.validate(dataset.cases)
            self._sampling = Sampling(evaluation, self._scoring_of(dataset), self._watcher)
        return self._sampling

    def release_agent(self) -> None:
        if self._agent:
            self._agent.close()
            self._agent = None

    def close(self) -> None:
        self.release_agent()
        self._held.close()

    def _source(self, dataset: Dataset, sampling: Sampling | None = None) -> Agent | Predictions:
        if written := self.version.config.predictions:
            path, tools = self.version.root / written, self.project.config.tools
            return Predictions.read(path, dataset.by_id, dataset.all_ids, tools)
        self.warm_up()
        assert self._agent
        self._agent.await_ready()
        if sampling:
            self._agent.count_spend_so_far(
                s.output for s in sampling.samples.values() if s.was_asked
            )
        return self._agent

    def _scoring_of(self, dataset: Dataset) -> Scoring:
        if not self._scoring or self._scoring.dataset.digest != dataset.digest:
            self._scoring = self._held.enter_context(closing(Scoring(self.project, dataset)))
            self._restated = None
        return self._scoring

    def _baseline(self, dataset: Dataset, request: Request) -> Restated:
        scoring = self._scoring_of(dataset)
        if not self._restated:
            chosen = chosen_baseline(self.project, self.store, self.name, request)
            self._restated = restate(chosen, scoring, self.store)
        return self._restated

    def _carry_over(self, sampling: Sampling) -> None:
        """For --retry-errors: keep every planned answer that the earlier evaluation did get."""
        if not self.request.retry_errors_of:
            return
        sampling.add(
            replace(sample, was_asked=False)
            for sample in self.store.get(self.request.retry_errors_of).samples()
            if sample.purpose == "measure"
            and sample.output.fault != "provider"
            and sample.key not in sampling.samples
        )

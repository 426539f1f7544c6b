"""One run of one version, in the steps that the Dagster assets call.

Each step needs only the id that the one before returned, so steps may run in different processes.
"""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.evaluation.acceptance import accept_if_passed, as_baseline
from sql_agent_pipeline.evaluation.agent import Agent
from sql_agent_pipeline.evaluation.claim import claim, hold
from sql_agent_pipeline.evaluation.commits import commit_of, is_on_main_branch, load_version
from sql_agent_pipeline.evaluation.judging import judge
from sql_agent_pipeline.evaluation.like_with_like import Restated, restate
from sql_agent_pipeline.evaluation.references import latest, resolve
from sql_agent_pipeline.evaluation.sampling import Sampling
from sql_agent_pipeline.evaluation.scoring import Scoring
from sql_agent_pipeline.evaluation.selection import with_todays_expectations
from sql_agent_pipeline.evaluation.watcher import Watcher
from sql_agent_pipeline.gate import samples_to_take
from sql_agent_pipeline.history.records import (
    NO_BASELINE,
    Baseline,
    Dataset,
    Judgement,
    Manifest,
    Request,
    Sample,
    SampleKey,
    Scores,
)
from sql_agent_pipeline.history.store import Store, new_evaluation_id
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
        manifest = self._manifest(dataset, dagster_run_id)
        evaluation = claim(self.store, manifest, self._held, is_running)
        sampling = self._sampling = Sampling(evaluation, self._scoring_of(dataset), self._watcher)
        if evaluation.id != manifest.evaluation_id:
            kept = count_of(len(sampling.samples), "answer")
            self._watcher.note(f"Resuming {evaluation.id}, which has {kept}.")
        if not evaluation.is_whole:
            self._carry_over(sampling)
            missing = list(filter(sampling.lacks, self._plan(dataset)))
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
        self._restated = self._restated or restate(
            self._stored_baseline(request), scoring, self.store
        )
        return self._restated

    def _stored_baseline(self, request: Request) -> Baseline:
        if request.baseline is None:
            return self.store.baseline(self.name)
        if request.baseline == NO_BASELINE:
            return Baseline()
        kind, name = resolve(self.project, self.store, request.baseline, "version", "eval")
        if kind == "eval":
            return as_baseline(self.store, self.store.get(name))
        accepted = self.store.baseline(name)
        return accepted if accepted.cases else as_baseline(self.store, latest(self.store, name))

    def _plan(self, dataset: Dataset) -> list[SampleKey]:
        """Every case's sample 0 comes first, so that a run cut short has covered the most."""
        counts = {}
        for case_id, evidence in self._baseline(dataset, self.request).baseline.cases.items():
            accepted = 0 if evidence.deterministic else len(evidence.samples)
            needed = samples_to_take(accepted, self.project.config.gate.baseline_samples)
            counts[case_id] = max(
                self.request.repeat, 1 if self.version.config.is_deterministic else needed
            )
        rounds = 1 if self.version.config.predictions else max(counts.values())
        return [(key, n) for n in range(rounds) for key, count in counts.items() if n < count]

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

    def _manifest(self, dataset: Dataset, dagster_run_id: str | None) -> Manifest:
        version, request, redact = self.version, self.request, self.project.redact
        if request.retry_errors_of:
            earlier = self.store.get(request.retry_errors_of).manifest
            is_same_data = self.store.dataset(earlier.dataset).inputs == dataset.inputs
            if earlier.fingerprint != version.fingerprint or not is_same_data:
                raise BadInput(
                    f'--retry-errors: "{self.name}", its cases or its databases have changed since '
                    f"{earlier.evaluation_id}. Run it without that option."
                )
        now = datetime.now(UTC)
        only_compares = bool(request.model or request.baseline)
        return Manifest(
            evaluation_id=new_evaluation_id(now),
            version=self.name,
            started_at=now,
            request=request,
            dataset=dataset.digest,
            git_commit=commit_of(self.project, version),
            model=version.config.model.name if version.config.model else None,
            deterministic=version.config.is_deterministic,
            is_experiment=only_compares or not is_on_main_branch(self.project, version),
            fingerprint=version.fingerprint,
            settings=redact(version.settings),
            prompts=redact(version.prompts),
            code=version.code,
            dagster_run_id=dagster_run_id,
        )

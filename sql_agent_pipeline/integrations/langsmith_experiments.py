"""Uploads an evaluation to LangSmith as an experiment.

Every id is derived from what it stands for, so a repeat adds nothing and finishes what is left.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid5

import orjson

from sql_agent_pipeline.cases.read import read_cases
from sql_agent_pipeline.config.langsmith_client import connect, within
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.errors import PipelineError
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.records.sample import Sample
from sql_agent_pipeline.records.score import Score
from sql_agent_pipeline.support.hashes import hash_of
from sql_agent_pipeline.support.locks import locked

if TYPE_CHECKING:
    from langsmith.schemas import Dataset, Feedback, TracerSession

AFTER_RUN_TIMEOUT_SECONDS = 120.0

_DEFAULT_TIMEOUT_SECONDS = 3600.0
_THREADS = 8
_INPUTS = {"question", "database", "context", "today", "history"}
_OUTPUTS = {"gold_sql", "answer", "refuse", "clarify", "ordered", "tolerance", "tools"}


@dataclass(frozen=True)
class Experiment:
    name: str
    url: str | None
    runs: int
    was_current: bool
    """Whether LangSmith had all of it already."""


def publish(
    project: Project, evaluation: ScoredEvaluation, seconds: float = _DEFAULT_TIMEOUT_SECONDS
) -> Experiment:
    upload = _Upload(project, evaluation)
    try:
        return within(seconds, upload.run)
    finally:
        upload.abandoned.set()


def publish_after_run(project: Project, evaluation: ScoredEvaluation) -> str | None:
    """Publish if the config says so. Returns what went wrong, as nothing here may fail a run."""
    manifest = evaluation.manifest
    if not project.config.langsmith.publish or manifest.request.is_probe:
        return None
    try:
        publish(project, evaluation, AFTER_RUN_TIMEOUT_SECONDS)
    except Exception as error:
        cause = str(error) if isinstance(error, PipelineError) else f"{type(error).__name__}."
        return f"Not published: {cause} Try: sql-agent-pipeline publish {manifest.evaluation_id}"
    return None


class _Upload:
    def __init__(self, project: Project, evaluation: ScoredEvaluation):
        self._project, self._evaluation = project, evaluation
        self._client = connect(project)
        # Re-asks would bias LangSmith's averages.
        self._samples = [sample for sample in evaluation.samples if sample.purpose == "measure"]
        self.abandoned = threading.Event()

    def run(self) -> Experiment:
        from langsmith.utils import LangSmithNotFoundError

        manifest, client = self._evaluation.manifest, self._client
        name = f"{manifest.version}-{manifest.evaluation_id}"
        digest = _digest(self._evaluation)
        experiment: TracerSession | None = None
        with suppress(LangSmithNotFoundError):
            experiment = client.read_project(project_name=name)
        is_resumed = experiment is not None
        if experiment and experiment.metadata.get("published") == digest:
            return Experiment(name, _url(experiment), len(self._samples), was_current=True)

        dataset_id, examples = self._source_examples() or self._sync_examples()
        if experiment is None:
            experiment = client.create_project(
                name, reference_dataset_id=dataset_id, metadata=self._metadata()
            )

        def send(sample: Sample) -> None:
            if self.abandoned.is_set():
                return
            run_id = uuid5(experiment.id, hash_of(sample.key))
            feedback = list(client.list_feedback(run_ids=[run_id])) if is_resumed else []
            if not feedback:  # A run that has some is there already, under its own date.
                self._send_run(experiment, run_id, sample, examples[sample.case_id])
            self._send_scores(experiment, run_id, sample, feedback)

        with ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(send, self._samples))  # The first failure cancels the rest.
        if not self.abandoned.is_set():
            metadata = self._metadata() | {"published": digest}
            ended = None if experiment.end_time else datetime.now(UTC)
            client.update_project(experiment.id, metadata=metadata, end_time=ended)
        return Experiment(name, _url(experiment), len(self._samples), was_current=False)

    def _source_examples(self) -> tuple[UUID, dict[str, UUID]] | None:
        """Cases that all came from one LangSmith dataset are linked to it. It is never changed."""
        dataset = self._evaluation.dataset
        for source in dataset.sources:
            found = read_cases(self._project, [source]).example_ids
            if dataset.by_id.keys() <= found.keys():
                existing = self._client.read_dataset(dataset_name=source.partition(":")[2].strip())
                return existing.id, {case_id: UUID(example) for case_id, example in found.items()}
        return None

    def _sync_examples(self) -> tuple[UUID, dict[str, UUID]]:
        client, evaluated = self._client, self._evaluation.dataset
        # A dialogue goes whole, or its follow-ups would be read back without what they follow.
        dialogues = {case.dialogue for case in evaluated.cases} - {None}
        cases = [*evaluated.cases, *(c for c in evaluated.unselected if c.dialogue in dialogues)]
        with locked(self._project.state, "langsmith"):  # Versions run side by side.
            dataset = self._get_or_create_dataset()
            ids = {case.id: uuid5(dataset.id, case.id) for case in cases}
            existing = {example.id: example for example in client.list_examples(dataset.id)}
            new, changed = [], []
            for case in cases:
                example, known = _example(ids[case.id], case), existing.get(ids[case.id])
                if known is None:
                    example["reference_outputs"] = example.pop("outputs")
                    new.append(example)
                elif (known.metadata or {}).get("digest") != example["metadata"]["digest"]:
                    changed.append(example)
            if new:
                client.create_examples(dataset_id=dataset.id, examples=new)
            if changed:
                client.update_examples(dataset_id=dataset.id, updates=changed)
        return dataset.id, ids

    def _get_or_create_dataset(self) -> "Dataset":
        from langsmith.utils import LangSmithNotFoundError

        project = self._project
        name = project.config.langsmith.dataset or f"sql-agent-pipeline-{project.root.name}"
        try:
            dataset: Dataset = self._client.read_dataset(dataset_name=name)
        except LangSmithNotFoundError:
            dataset = self._client.create_dataset(name, description="Cases of sql-agent-pipeline.")
        return dataset

    def _metadata(self) -> dict[str, Any]:
        manifest, result = self._evaluation.manifest, self._evaluation.result
        about = {"evaluation_id", "version", "started_at", "git_commit", "model"}
        return (
            manifest.model_dump(mode="json", include=about)
            | result.model_dump(include={"verdict", "pass_rate", "baseline_id", "changed"})
            | {"regressed": result.ids("regressed"), "fixed": result.ids("fixed")}
        )

    def _send_run(
        self, experiment: "TracerSession", run_id: UUID, sample: Sample, example_id: UUID
    ) -> None:
        case, output = self._evaluation.dataset.by_id[sample.case_id], sample.output
        # LangSmith is reported to refuse a run that is dated over 24 hours away.
        start = datetime.now(UTC)
        metadata = {
            "case_id": case.id,
            "sample": sample.number,
            "change": self._evaluation.result.changes.get(case.id),
            "input_tokens": output.input_tokens,
            "output_tokens": output.output_tokens,
            "cost_usd": output.cost_usd,
        }
        outputs = {"answer": output.answer, "sql": output.sql, "messages": output.messages}
        self._client.create_run(  # The SDK skips a run that already exists.
            self._evaluation.manifest.version,
            case.model_dump(mode="json", include=_INPUTS, exclude_none=True),
            "chain",
            id=run_id,
            trace_id=run_id,
            dotted_order=f"{start:%Y%m%dT%H%M%S%fZ}{run_id}",
            session_id=experiment.id,
            reference_example_id=example_id,
            outputs=self._project.redact(outputs),
            error=self._project.redact(output.error),
            start_time=start,
            end_time=start + timedelta(seconds=output.latency_s or 0),
            tags=list(case.tags),
            extra={"metadata": metadata},
        )

    def _send_scores(
        self, experiment: "TracerSession", run_id: UUID, sample: Sample, sent: list["Feedback"]
    ) -> None:
        client = self._client
        existing = {item.id: item for item in sent}
        for score in self._evaluation.scores.get(sample.key, ()):
            if score.status == "skipped":
                continue
            feedback_id, feedback = uuid5(run_id, score.evaluator), self._feedback(score)
            known = existing.pop(feedback_id, None)
            if known and all(getattr(known, key) == value for key, value in feedback.items()):
                continue
            if known:
                client.update_feedback(feedback_id, **feedback)
            else:
                client.create_feedback(
                    run_id,
                    score.evaluator,
                    feedback_id=feedback_id,
                    trace_id=run_id,
                    session_id=experiment.id,
                    error=score.status == "error",
                    stop_after_attempt=3,  # A new run takes a moment to be found.
                    **feedback,
                )
        # Delete the feedback of evaluators that a rescore dropped, but never a person's.
        for stale in existing.values():
            if stale.id == uuid5(run_id, stale.key):
                client.delete_feedback(stale.id)

    def _feedback(self, score: Score) -> dict[str, Any]:
        value = None if score.value is None else round(score.value, 4)  # As the SDK would.
        return {"score": value, "comment": self._project.redact(f"{score.status}: {score.reason}")}


def _digest(evaluation: ScoredEvaluation) -> str:
    """Marks a finished upload. LangSmith stores it, so these fields and their order are fixed."""
    fields = ("evaluator", "gates", "status", "value", "reason")
    scores = [
        (key, [orjson.Fragment(orjson.dumps({f: getattr(s, f) for f in fields})) for s in found])
        for key, found in sorted(evaluation.scores.items())
    ]
    return hash_of(evaluation.result.model_dump(), scores)


def _example(example_id: UUID, case: Case) -> dict[str, Any]:
    digest = hash_of(case.model_dump(mode="json"))
    turn = {"conversation": case.dialogue, "turn": len(case.earlier_turns) + 1}
    return {
        "id": example_id,
        "inputs": case.model_dump(mode="json", include=_INPUTS, exclude_defaults=True),
        "outputs": case.model_dump(mode="json", include=_OUTPUTS, exclude_defaults=True),
        "metadata": {"case_id": case.id, "tags": list(case.tags), "digest": digest}
        | (turn if case.dialogue else {}),
    }


def _url(experiment: "TracerSession") -> str | None:
    if not experiment.url:
        return None
    workspace = experiment.url.partition("/projects/")[0]
    dataset = experiment.reference_dataset_id
    return f"{workspace}/datasets/{dataset}/compare?selectedSessions={experiment.id}"

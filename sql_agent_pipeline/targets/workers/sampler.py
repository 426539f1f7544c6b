"""Turns what was observed of a sample into its output, and says whose fault a failure is."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.models.blame import Blame, classify
from sql_agent_pipeline.models.error_description import ErrorDescription, describe
from sql_agent_pipeline.models.error_facts import ErrorFacts
from sql_agent_pipeline.models.provider_errors import ReportedError
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.support.entry_points import describe_error
from sql_agent_pipeline.support.hashes import hash_of
from sql_agent_pipeline.targets.messages import output_from
from sql_agent_pipeline.targets.model_use import ModelCall
from sql_agent_pipeline.targets.question import Question, Target
from sql_agent_pipeline.targets.results import REPORTED_ERROR
from sql_agent_pipeline.targets.version import Version
from sql_agent_pipeline.targets.workers.lateness import WhyLate
from sql_agent_pipeline.targets.workers.observer import Observation, Observer

_MAX_ERROR_CHARACTERS = 2000


@dataclass(frozen=True, slots=True)
class Attempt:
    output: Output
    blame: Blame | None = None
    timed_out: bool = False
    cached_tokens: int = 0
    calls: tuple[ModelCall, ...] = ()
    has_used_model: bool = False
    """Whether the graph has called the model that it was handed, for this sample or another."""

    @property
    def fatal(self) -> bool:
        return bool(self.blame and self.blame.fatal)

    def failed(self, blame: Blame, redact: Callable[[str], str]) -> "Attempt":
        # Masked before it is cut, since half of a secret would not be recognised.
        error = redact(blame.message)[:_MAX_ERROR_CHARACTERS].encode(errors="replace").decode()
        unknown_error = blame.unknown_error and hash_of(blame.unknown_error)
        output = replace(self.output, error=error, fault=blame.fault, unknown_error=unknown_error)
        return replace(self, output=output, blame=replace(blame, message=error))


async def load_target(project: Project, version: Version) -> Target[Question]:
    if version.config.command:
        from sql_agent_pipeline.targets.command import CommandTarget

        return CommandTarget(version)
    if version.config.http:
        from sql_agent_pipeline.targets.http import HttpTarget

        return HttpTarget(version.config.http)
    if version.config.graph:
        from sql_agent_pipeline.targets.graph import GraphTarget

        target = GraphTarget(project, version)
        await target.start()
        return target
    from sql_agent_pipeline.targets.function import FunctionTarget

    assert version.entry_point
    return FunctionTarget(version.entry_point, version.fixed_inputs)


class Sampler:
    def __init__(self, project: Project, version: Version, target: Target[Question]):
        self._project = project
        self._version = version
        self._observer = Observer(target, project.config.limits.case_seconds, version.root)

    async def take(self, question: Question) -> Attempt:
        seen = await self._observer.observe(question)
        # Reading a reply may load sqlglot, which would add to the latency of the calls under way.
        return await asyncio.to_thread(attempt_from, seen, self._project, self._version)


def attempt_from(seen: Observation, project: Project, version: Version) -> Attempt:
    blame = None
    if seen.why_late:
        blame = timeout_blame(project.config.limits.case_seconds, seen.why_late)
    elif seen.error:
        blame = _error_blame(seen.error, seen.error_line, seen.question)
    try:
        output = output_from(seen.reply, project.config.tools, seen.question, seen.history)
    except Exception as error:
        output = Output()
        blame = blame or _error_blame(describe(error), describe_error(error, version.root))
    if not (blame or output.sql or output.answer) and (said := seen.reply.get(REPORTED_ERROR)):
        blame = classify(describe(ReportedError.in_result(said)), seen.question)
    output = replace(output, latency_s=seen.seconds, reported_model=seen.reported_model)
    if calls := tuple(map(ModelCall._make, seen.calls)):
        output = replace(
            output,
            input_tokens=sum(call.input_tokens for call in calls),
            output_tokens=sum(call.output_tokens for call in calls),
        )
    # In another interpreter, a graph is handed only the name of its model.
    model = version.config.model if version.config.python else None
    has_asked_for_model = model and model.model_id in seen.requested_models
    attempt = Attempt(
        output,
        timed_out=bool(seen.why_late),
        cached_tokens=sum(call.cached_tokens for call in calls),
        calls=calls,
        has_used_model=bool(seen.reply.get("has_used_model") or has_asked_for_model),
    )
    blame = _failure_of_model(seen.model_error, blame) or blame
    return attempt.failed(blame, project.redact) if blame else attempt


def timeout_blame(case_seconds: float, why: WhyLate = "unknown") -> Blame:
    """Unless it was seen to loop or to await a reply, the agent may have waited for anything."""
    if why == "no_reply":
        message = f"The provider sent no reply in {case_seconds:g} s."
        return Blame("provider", message, already_retried=True)
    message = f"TimeoutError: no answer within limits.case_seconds ({case_seconds:g} s)"
    return Blame("agent", message, unknown_error=None if why == "looping" else "timeout")


def _error_blame(error: list[ErrorDescription], line: str, question: str = "") -> Blame:
    blame = classify(error, question)
    was_raised_by_agent = blame.fault == "agent" and not ErrorFacts(error[0]).is_text
    return replace(blame, message=line) if was_raised_by_agent else blame


def _failure_of_model(error: list[ErrorDescription] | None, blame: Blame | None) -> Blame | None:
    """The agent may have caught it, and then apologised, raised another error or kept trying."""
    if not error or (blame and blame.fault == "provider"):
        return None
    failure = classify(error)
    return failure if failure.fault == "provider" else None

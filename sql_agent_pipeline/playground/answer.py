"""Answers one question as an evaluation would, and emits an event for each step."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self
from uuid import uuid4

from langchain_core.messages import convert_to_messages

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases import QueryError, open_database
from sql_agent_pipeline.models import check_model
from sql_agent_pipeline.playground.bodies import Answer, Failure, Query, Results
from sql_agent_pipeline.playground.conversations import Conversations
from sql_agent_pipeline.records.fixture import Fixture
from sql_agent_pipeline.records.output import Message, tool_calls_in
from sql_agent_pipeline.targets.graph import GraphTarget
from sql_agent_pipeline.targets.graph_turn import question_in, with_question
from sql_agent_pipeline.targets.messages import normalize
from sql_agent_pipeline.targets.question import Question
from sql_agent_pipeline.targets.results import reply_of_step
from sql_agent_pipeline.targets.version import Version
from sql_agent_pipeline.targets.workers.activity import track_samples
from sql_agent_pipeline.targets.workers.sampler import Attempt, Sampler

Event = dict[str, Any]

_MAX_CONCURRENCY = 256


class Answerer:
    def __init__(self, project: Project, version: Version):
        self.project = project
        self.version = version
        self._graph = GraphTarget(project, version)
        self._conversations = Conversations()
        self._semaphore = asyncio.Semaphore(1 if version.config.runs_locally else _MAX_CONCURRENCY)
        # Time out a little early, so that a caller with the same limit still learns the cause.
        limits = project.config.limits
        margin = min(1, limits.case_seconds / 8)
        self._reply_seconds = limits.case_seconds - margin
        limits = limits.model_copy(update={"case_seconds": self._reply_seconds - margin})
        self._sampler_project = replace(
            project, config=project.config.model_copy(update={"limits": limits})
        )

    @classmethod
    async def start(cls, project: Project, version: Version) -> Self:
        assert version.entry_point
        if version.config.model:
            check_model(version.config.model, project)
        track_samples()
        # In a thread, since a module may call asyncio.run() as it is imported.
        await asyncio.to_thread(version.entry_point.load)
        answerer = cls(project, version)
        await answerer._graph.start()
        return answerer

    async def answer(
        self, query: Query, fixture: Fixture, emit: Callable[[Event], None]
    ) -> Answer | Failure:
        redact = self.project.redact
        deadline = asyncio.get_running_loop().time() + self._reply_seconds
        today = query.today or self.project.config.today
        history = tuple(message.model_dump() for message in query.history)
        question = Question(query.question, query.context, today, fixture, history)
        thread_id = query.thread_id or str(uuid4())
        thread = (thread_id, fixture.name)
        remembered = self._conversations.messages(thread)
        # With ids, by which the new messages are told from these.
        told = [] if remembered else convert_to_messages(m | {"id": uuid4().hex} for m in history)
        turn = _Turn(self._graph, remembered or told, lambda e: emit(redact(e)))
        if not (attempt := await self._attempt(turn, question, deadline)):
            # The sampler ends a slow agent sooner, unless time was lost in waiting for the model.
            return Failure(
                error="The model was busy or unreachable for too long.", fault="provider"
            )
        output = attempt.output
        if output.fault:
            return Failure(
                error=redact(output.error or ""), fault=output.fault, fatal=attempt.fatal
            )
        results = await self._results(output.sql, question, deadline)
        # After the last wait, so that a question whose client has left is not remembered.
        self._conversations.add(thread, [*told, *turn.messages])
        fields: dict[str, Any] = results.model_dump() | {
            "answer": output.answer,
            "sql_query": output.sql,
            "messages": output.messages,
            "usage": {"input_tokens": output.input_tokens, "output_tokens": output.output_tokens},
        }
        return Answer(thread_id=thread_id, **redact(fields))

    async def _attempt(self, turn: "_Turn", question: Question, deadline: float) -> Attempt | None:
        try:
            async with asyncio.timeout_at(deadline), self._semaphore:
                sampler = Sampler(self._sampler_project, self.version, turn)
                return await sampler.take(question)
        except TimeoutError:
            return None
        finally:
            turn.cancel()

    async def _results(self, sql: str | None, question: Question, deadline: float) -> Results:
        if not sql:
            return Results()
        with open_database(self.project, question.fixture) as database, suppress(TimeoutError):
            try:
                async with asyncio.timeout_at(deadline):
                    return Results.of(await database.on(question.today).aquery(sql))
            except QueryError as error:
                return Results(results_error=str(error))
        return Results(results_error="No time was left to fetch the rows.")


@dataclass
class _Turn:
    """A target that continues a conversation, and answers with the new messages only."""

    graph: GraphTarget
    earlier: list[Any]
    emit: Callable[[Event], None]
    messages: list[Any] = field(default_factory=list)
    _task: asyncio.Task[Any] | None = None

    async def ask(self, question: Question, reply: dict[str, Any]) -> None:
        self._task = asyncio.current_task()
        old = set(map(_identity, self.earlier))
        emitted, asked = set(old), ""
        async for state in self.graph.states(question, self.earlier):
            reply |= reply_of_step(state)
            self.messages = [m for m in reply.get("messages") or () if _identity(m) not in old]
            reply["messages"] = self.messages
            for message in normalize(m for m in self.messages if _identity(m) not in emitted):
                for event in _events(message):
                    self.emit(event)
            emitted.update(map(_identity, self.messages))
            asked = question_in(state) or asked
        if asked:
            self.messages = with_question(self.messages, asked)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()


def _identity(message: Any) -> object:
    return getattr(message, "id", None) or id(message)


def _events(message: Message) -> Iterator[Event]:
    if message["role"] == "tool":
        yield {
            "type": "tool_result",
            "tool_call_id": message["tool_call_id"],
            "tool_name": message["name"],
            "content": message["content"],
            "error": bool(message.get("error")),
        }
    elif calls := message.get("tool_calls"):
        if message["content"]:
            yield {"type": "reasoning", "content": message["content"]}
        for raw_call, call in zip(calls, tool_calls_in([message]), strict=True):
            yield {
                "type": "tool_call",
                "tool_call_id": raw_call["id"],
                "tool_name": call.name,
                "tool_args": call.arguments,
            }

"""Builds a graph and steps through it, on whichever release of LangGraph the agent has."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack
from contextvars import copy_context
from functools import partial
from typing import Any
from uuid import uuid4

from ..errors import BadInput
from ..support.entry_points import EntryPoint, describe_error
from .graph_factory import GraphFactory, options_for
from .graph_thread import GraphThread
from .langgraph_internals import input_keys, is_sync_only, state_keys
from .question import Asked
from .results import UnknownResult, reply_of_step

_MAX_STEPS = 250  # LangGraph's own limit of 10,007 would let a loop run up a large bill.
_MAX_CACHED_GRAPHS = 500


class GraphRunner:
    def __init__(self, entry_point: EntryPoint, options: Mapping[str, Any]):
        self._root = entry_point.root
        self._options = options
        self._factory = GraphFactory(entry_point.load(), options)
        self._graphs: dict[object, Any] = {}
        self._threads: dict[str, GraphThread] = {}
        self._build_lock = asyncio.Lock()
        self._is_sync_only = False
        self._open_factories = AsyncExitStack()

    async def start(self, name: str) -> None:
        """Build the graph now where that is possible, so that a broken one is bad input."""
        try:
            if not self._factory.takes_config:
                self._graphs[None] = await self._build()
            elif not self._factory.needs_config:
                # No database is chosen yet, so only a BadInput from the factory counts.
                await self._check_options()
        except Exception as error:
            cause = error if isinstance(error, BadInput) else describe_error(error, self._root)
            raise BadInput(f'Cannot build "{name}": {cause}') from None

    async def _check_options(self) -> None:
        try:
            await self._build({"configurable": {"options": self._options}})
        except Exception as error:
            if isinstance(error, BadInput):
                raise

    async def states(
        self,
        question: Asked,
        settings: Mapping[str, Any],
        key: object,
        earlier: list[Any] | None = None,
    ) -> AsyncIterator[Any]:
        """The graph's state after each step, on the question's thread. A new one has `earlier`.

        A factory that takes the config builds one graph for each `key`.
        """
        thread_id = question.inputs["thread_id"]
        if (thread := self._threads.pop(thread_id, None)) is None:
            graph = await self._graph_for(key, _config(settings, thread_id))
            thread = GraphThread.opening(graph, question, earlier)
        messages, was_sync_only = list(thread.turn.messages), self._is_sync_only
        try:
            async for state in self._turn(thread, question, settings):
                yield state
        except NotImplementedError as error:
            # SqliteSaver, PostgresSaver and much middleware have no async methods.
            if was_sync_only or state_keys(thread.graph) is None or not is_sync_only(error):
                raise
            self._is_sync_only = True
            thread = GraphThread(thread.graph, str(uuid4()), messages)
            async for state in self._turn(thread, question, settings):
                yield state
        if question.has_next:
            thread.is_checkpointed = bool(getattr(thread.graph, "checkpointer", None))
            self._threads[thread_id] = thread

    async def _turn(
        self, thread: GraphThread, question: Asked, settings: Mapping[str, Any]
    ) -> AsyncIterator[Any]:
        graph, given = thread.graph, thread.begin_turn(question)
        config = _config(settings, thread.id)
        if state_keys(graph) is None:  # Some other runnable, which has no steps.
            yield thread.turn.own_part(await graph.ainvoke(given, config))
            return
        # Watching for subgraphs slows every step, so a plain graph is spared it.
        may_nest = bool(graph.checkpointer or next(graph.get_subgraphs(), None))
        options: dict[str, Any] = {"stream_mode": "values", "subgraphs": may_nest}
        if schema := getattr(graph, "context_schema", None):
            options["context"] = options_for(schema, self._options)
        if self._is_sync_only:
            steps = _in_threads(graph.stream(given, config, **options))
        else:
            steps = graph.astream(given, config, **options)
        async for step in steps:
            namespace, state = step if may_nest else ((), step)
            if namespace:
                thread.turn.see_subgraph(namespace, state)
            else:
                yield thread.turn.own_part(state)

    async def _graph_for(self, key: object, config: dict[str, Any]) -> Any:
        key = key if self._factory.takes_config else None
        if key not in self._graphs:
            async with self._build_lock:
                if key not in self._graphs:
                    if len(self._graphs) >= _MAX_CACHED_GRAPHS:
                        del self._graphs[next(iter(self._graphs))]
                    self._graphs[key] = await self._build(config)
        return self._graphs[key]

    async def _build(self, config: dict[str, Any] | None = None) -> Any:
        graph = self._factory(config)
        if inspect.isawaitable(graph):
            graph = await graph
        if isinstance(graph, AbstractAsyncContextManager):
            graph = await self._open_factories.enter_async_context(graph)
        elif isinstance(graph, AbstractContextManager):
            graph = self._open_factories.enter_context(graph)
        if hasattr(graph, "compile"):
            graph = graph.compile()
        if not hasattr(graph, "ainvoke"):
            raise TypeError(f"expected a LangGraph graph, not {type(graph).__name__}")
        _check_input(graph)
        return graph


def _config(settings: Mapping[str, Any], thread_id: str) -> dict[str, Any]:
    return {"configurable": {**settings, "thread_id": thread_id}, "recursion_limit": _MAX_STEPS}


async def fill_reply(reply: dict[str, Any], states: AsyncIterator[Any]) -> None:
    """Step by step, so that a graph which fails or runs out of time still shows what it did."""
    state = None
    inferred: set[str] = set()
    async for state in states:
        for key in inferred:  # An early `output` is no answer once the graph has keys of ours.
            del reply[key]
        reply |= (step := reply_of_step(state))
        inferred = step.keys() - state.keys() if isinstance(state, Mapping) else set()
    if state and not reply:
        raise UnknownResult(state)


def _check_input(graph: Any) -> None:
    keys = input_keys(graph)
    if keys is not None and "messages" not in keys and "question" not in keys:
        raise BadInput(
            f'its input has neither "messages" nor "question", only {", ".join(keys)}. '
            "Call it from a function, and name that with `function:`."
        )


async def _in_threads(steps: Iterator[Any]) -> AsyncIterator[Any]:
    loop, context, end = asyncio.get_running_loop(), copy_context(), object()
    advance = partial(next, steps, end)
    while (step := await loop.run_in_executor(None, context.run, advance)) is not end:
        yield step

"""The tool-calling agent: it explores the database, runs queries, and answers in words."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from .examples import read_examples
from .review import review_queries
from .settings import Options, Settings
from .state import State
from .tools import QUERY_TOOL, TOOL_SCHEMAS, reject, run_tool

_MOST_REPEATS = 3


class OutOfSteps(Exception):
    """The model used all of its steps, or went round in circles, without answering."""


def build(config: RunnableConfig | None = None) -> CompiledStateGraph[State]:
    Options.of((config or {}).get("configurable", {}))  # Reports a wrong option before any case.
    with_tools = _ToolBinding()

    async def step(state: State, config: RunnableConfig) -> Command[Literal["step", "__end__"]]:
        """One reply of the model, and the results of the tools that it calls."""
        settings = await Settings.of(config)
        taken = _steps_taken(state["messages"])
        if taken >= settings.options.max_steps:
            raise OutOfSteps(f"The agent gave no answer in {taken} steps.")
        if taken >= _MOST_REPEATS and _is_stuck(state["messages"]):
            raise OutOfSteps(f"The agent made the same failing call {_MOST_REPEATS} times.")

        reply = await with_tools(settings.model).ainvoke(_prompt(state["messages"], settings))
        if settings.options.check_query:
            await review_queries(reply, settings)

        sql = state.get("sql") if taken else None
        results = []
        for call in reply.tool_calls:
            results.append(await run_tool(call, settings))
            if call["name"] == QUERY_TOOL and results[-1].status == "success":
                sql = call["args"]["query"]
        results += map(reject, reply.invalid_tool_calls)

        update = {"messages": [reply, *results], "sql": sql}
        return Command(update=update, goto="step" if results or _is_empty(reply) else "__end__")

    return StateGraph(State).add_node(step).add_edge(START, "step").compile(name="sql_agent")


class _ToolBinding:
    """Binds the tools to a model once, not at every step."""

    def __init__(self) -> None:
        self._latest: tuple[BaseChatModel, Runnable[LanguageModelInput, AIMessage]] | None = None

    def __call__(self, model: BaseChatModel) -> Runnable[LanguageModelInput, AIMessage]:
        latest = self._latest
        if latest is None or latest[0] is not model:
            latest = self._latest = (model, model.bind_tools(TOOL_SCHEMAS))
        return latest[1]


def _prompt(conversation: Sequence[BaseMessage], settings: Settings) -> list[BaseMessage]:
    """The instructions, the examples, and the conversation with a nudge for each empty reply."""
    examples = settings.prompts.get("examples", "") if settings.has_small_model else ""
    return [
        SystemMessage(settings.prompt("system")),
        *read_examples(examples),
        *(HumanMessage(settings.prompt("nudge")) if _is_empty(m) else m for m in conversation),
    ]


def _steps_taken(conversation: Sequence[BaseMessage]) -> int:
    since_question = takewhile(lambda message: message.type != "human", reversed(conversation))
    return sum(message.type == "ai" for message in since_question)


def _is_stuck(conversation: Sequence[BaseMessage]) -> bool:
    if getattr(conversation[-1], "status", None) != "error":
        return False
    replies = [message for message in conversation if isinstance(message, AIMessage)]
    first, *others = (
        [(call["name"], call["args"]) for call in reply.tool_calls]
        for reply in replies[-_MOST_REPEATS:]
    )
    return bool(first) and all(calls == first for calls in others)


def _is_empty(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage) and not (
        message.tool_calls or message.invalid_tool_calls or message.text.strip()
    )

"""What a graph is given at each turn of a conversation, and which of its state is that turn's."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, HumanMessage, convert_to_messages

from .langgraph_internals import accumulates, state_keys
from .question import Asked
from .results import OPEN_CALLS, REPLY_KEYS, field, text_of_blocks

_RESULT_KEYS = {*REPLY_KEYS, "output", "intermediate_steps"} - {"messages"}
_ASKS = re.compile(r"[?\uff1f\u061f]|\b(?:which|what|whether|specify|clarify|mean|choose)\b", re.I)


class GraphThread:
    def __init__(self, graph: Any, thread_id: str, earlier: Sequence[Any]):
        self.graph = graph
        self.id = thread_id
        self.messages: list[Any] = list(earlier)
        self.is_checkpointed = False
        """Whether the graph's own checkpointer holds the earlier turns."""
        self._open_question: str | None = None
        self._before_resume: list[Any] = []
        self._stale_keys: set[str] = set()
        self._carried: dict[str, tuple[Any, str]] | None = None
        """Each result that this turn began with, and its text then."""

    @classmethod
    def opening(cls, graph: Any, question: Asked, earlier: Sequence[Any] | None) -> GraphThread:
        inputs = question.inputs
        return cls(graph, inputs["thread_id"], earlier or convert_to_messages(inputs["history"]))

    def input_for(self, question: Asked) -> Any:
        graph, text, keys = self.graph, question.with_context, state_keys(self.graph)
        asked_back, self._open_question = self._open_question, None
        self._carried = None
        self._stale_keys = _RESULT_KEYS if self.is_checkpointed else set()
        if asked_back and self.is_checkpointed:
            from langgraph.types import Command

            self._before_resume = list(self.messages)
            return Command(resume=text)
        self._before_resume = []
        if keys is None and hasattr(graph, "return_intermediate_steps"):  # An AgentExecutor
            history = convert_to_messages(question.inputs["history"])
            return {"input": text, **({"chat_history": history} if history else {})}
        earlier = with_question(self.messages, asked_back) if asked_back else self.messages
        has_messages = self.is_checkpointed and accumulates(graph, "messages")
        state: dict[str, Any] = {
            "messages": [*(() if has_messages else earlier), HumanMessage(text)]
        }
        if "question" in (keys or ()):
            state["question"] = text
        history = question.inputs["history"]
        if history and "history" in (keys or ()) and not self.is_checkpointed:
            state["history"] = history
        return state

    def this_turn(self, state: Any) -> Any:
        """A checkpointer carries `sql` and `answer` over, and an old one must not be scored."""
        if not isinstance(state, Mapping):
            return state
        if isinstance(state.get("messages"), list):
            self.messages = state["messages"]
            if self._before_resume:
                state = {**state, "messages": _added(self._before_resume, self.messages)}
        if _ends_in_calls(self._before_resume):
            state = {**state, OPEN_CALLS: self._before_resume[-1]}
        if self.is_checkpointed:
            state = self._without_carried(state)
        if asked := question_in(state):
            return self._interrupted(state, asked)
        return state

    def _interrupted(self, state: Mapping[str, Any], asked: str) -> dict[str, Any]:
        """A chat loop replies and then waits, with a prompt that may be no question."""
        said, self._open_question = _own_words(state), asked
        adds_question = _ASKS.search(asked) and "?" not in said and asked not in said
        answer = f"{said}\n{asked}".strip() if adds_question or not said else said
        return {**state, "answer": answer}

    def _without_carried(self, state: Mapping[str, Any]) -> dict[str, Any]:
        """Goes by identity, since a subgraph or `return state` writes an old value back."""
        if self._carried is None:
            keys = self._stale_keys & state.keys()
            self._carried = {k: (state[k], str(state[k])) for k in keys if not _is_shared(state[k])}
        self._stale_keys = {
            key
            for key, (value, text) in self._carried.items()
            if state.get(key, value) is value and str(value) == text
        }
        return {key: value for key, value in state.items() if key not in self._stale_keys}


def question_in(state: Any) -> str | None:
    """What a graph asks its user through `interrupt`. A form to fill in is no such question."""
    interrupts = field(state, "__interrupt__") or []
    value = getattr(interrupts[0], "value", None) if len(interrupts) == 1 else None
    if isinstance(value, Mapping):
        value = value.get("question")
    return value if isinstance(value, str) else None


def with_question(messages: list[Any], asked: str) -> list[Any]:
    """For a graph that starts again. If it asked inside a tool, that call never gets its result."""
    closed = messages[:-1] if _ends_in_calls(messages) else messages
    return [*closed, AIMessage(asked, id=uuid4().hex)]


def _ends_in_calls(messages: list[Any]) -> bool:
    return bool(messages and field(messages[-1], "tool_calls"))


def _is_shared(value: Any) -> bool:
    """Python has one object for each of these, so an answer that is given again would look old."""
    return value is None or isinstance(value, int) or (isinstance(value, str) and len(value) <= 1)


def _added(before: list[Any], after: list[Any]) -> list[Any]:
    """By id where messages have one, since the graph may have trimmed or summarised the others."""
    old = {field(message, "id") for message in before}
    if None in old:
        return after[len(before) :]
    return [message for message in after if field(message, "id") not in old]


def _own_words(state: Mapping[str, Any]) -> str:
    """What it replied before it was interrupted. Words beside an open tool call are no reply."""
    if isinstance(answer := state.get("answer"), str) and answer:
        return answer
    messages = state.get("messages")
    last = messages[-1] if isinstance(messages, list) and messages else None
    is_reply = (field(last, "role") or field(last, "type")) in ("ai", "assistant")
    if not is_reply or field(last, "tool_calls"):
        return ""
    content = field(last, "content")
    return text_of_blocks(content if isinstance(content, list) else [content])

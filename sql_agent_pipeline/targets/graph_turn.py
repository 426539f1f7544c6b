"""Which part of a graph's state is one turn's own work."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage

from .results import OPEN_CALLS, REPLY_KEYS, field, text_of_blocks

Namespace = tuple[str, ...]
"""Names one run of a subgraph, also after it is resumed. That of the graph itself is empty."""

_RESULT_KEYS = {*REPLY_KEYS, "output", "intermediate_steps"} - {"messages"}
_ASKS = re.compile(r"[?\uff1f\u061f]|\b(?:which|what|whether|specify|clarify|mean|choose)\b", re.I)


class GraphTurn:
    def __init__(
        self,
        keys: Collection[str],
        messages: list[Any],
        *,
        restored: Collection[Namespace] = (),
        is_resumed: bool = False,
    ):
        """`restored` names the graphs whose first state will come from a checkpoint."""
        self.messages = messages
        """The whole conversation, as the graph last had it."""
        self.question = ""
        """What it asked through `interrupt`, if anything."""
        self.interrupt_ids: set[str] = set()
        self.subgraphs: dict[Namespace, Mapping[str, Any]] = {}
        """The state of each subgraph that has not yet handed it back."""
        self._state: Mapping[str, Any] = {}
        self._shared_keys = _RESULT_KEYS.intersection(keys)
        self._before_resume = list(messages) if is_resumed else []
        self._restored = set(restored)
        self._carried: list[tuple[str, Any, str]] = []
        """Each result that the turn began with: its key, its value, and its text then."""

    def see_subgraph(self, namespace: Namespace, state: Any) -> None:
        if isinstance(state, Mapping):
            self._note_carried(namespace, state)
            self.subgraphs[namespace] = _whole(state, self.subgraphs.get(namespace, {}))

    def own_part(self, state: Any) -> Any:
        """A checkpointer carries `sql` and `answer` over, and an old one must not be scored."""
        if not isinstance(state, Mapping):
            return state
        self._note_carried((), state)
        self._state = state = _whole(state, self._state)
        self.question = question_in(state) or self.question
        self.interrupt_ids.update(filter(None, (field(one, "id") for one in _interrupts(state))))
        if not (self.question or _interrupts(state)):
            self.subgraphs.clear()
        subgraphs = [self.subgraphs[namespace] for namespace in sorted(self.subgraphs, key=len)]
        whole = reduce(self._with_subgraph, subgraphs, state)
        if isinstance(whole.get("messages"), list):
            self.messages = whole["messages"]
        own = self._new_in(whole)
        if (index := _open_calls_at(self._before_resume)) is not None:
            own[OPEN_CALLS] = _as_edited(self._before_resume[index], self.messages)
        if self.question or _interrupts(state):
            # A subgraph that has finished spoke to the node that called it, and not to the user.
            shown = reduce(self._with_subgraph, filter(_interrupts, subgraphs), state)
            own["answer"] = _reply(_own_words(self._new_in(shown)), self.question)
        return own

    def _new_in(self, state: Mapping[str, Any]) -> dict[str, Any]:
        new = {key: value for key, value in state.items() if not self._is_carried(key, value)}
        if self._before_resume and isinstance(new.get("messages"), list):
            new["messages"] = _added(self._before_resume, new["messages"])
        return new

    def _with_subgraph(self, state: Mapping[str, Any], inner: Mapping[str, Any]) -> dict[str, Any]:
        """A subgraph that waits has handed nothing back, though its work is this turn's."""
        merged = {**state, **{key: inner[key] for key in self._shared_keys & inner.keys()}}
        outer, messages = state.get("messages"), inner.get("messages")
        if isinstance(outer, list) and isinstance(messages, list):
            merged["messages"] = [*outer, *_added(outer, messages)]
        return merged

    def _note_carried(self, namespace: Namespace, state: Mapping[str, Any]) -> None:
        if namespace in self._restored:
            self._restored.remove(namespace)
            keys = (key for key in _RESULT_KEYS & state.keys() if not _is_shared(state[key]))
            self._carried += [(key, state[key], str(state[key])) for key in keys]

    def _is_carried(self, key: str, value: Any) -> bool:
        """Goes by identity, since a subgraph or `return state` writes an old value back."""
        return any(
            key == old_key and value is old and str(value) == text
            for old_key, old, text in self._carried
        )


def question_in(state: Any) -> str:
    """What a graph asks its user through `interrupt`. A form to fill in is no such question."""
    values = (field(one, "value") for one in _interrupts(state))
    texts = [value.get("question") if isinstance(value, Mapping) else value for value in values]
    questions = [text for text in texts if isinstance(text, str)]
    return "\n".join(dict.fromkeys(questions)) if len(questions) == len(texts) else ""


def with_question(messages: list[Any], asked: str) -> list[Any]:
    """For a graph that starts again. If it asked inside a tool, that call never gets its result."""
    return [*messages[: _open_calls_at(messages)], AIMessage(asked, id=uuid4().hex)]


def _whole(state: Mapping[str, Any], earlier: Mapping[str, Any]) -> Mapping[str, Any]:
    """Before LangGraph 1, an interrupt comes without the rest of the state."""
    return {**earlier, **state} if state.keys() == {"__interrupt__"} else state


def _interrupts(state: Any) -> Sequence[Any]:
    return field(state, "__interrupt__") or ()


def _open_calls_at(messages: list[Any]) -> int | None:
    """Where the last message stands whose tool calls have not all been answered yet."""
    for replies, message in enumerate(reversed(messages)):
        if _role(message) != "tool":
            is_open = len(field(message, "tool_calls") or ()) > replies
            return len(messages) - 1 - replies if is_open else None
    return None


def _as_edited(message: Any, messages: list[Any]) -> Any:
    """A step that reviews a call may replace its message under the same id."""
    key = field(message, "id")
    return next((now for now in messages if key and field(now, "id") == key), message)


def _is_shared(value: Any) -> bool:
    """Python has one object for each of these, so an answer that is given again would look old."""
    return value is None or isinstance(value, int) or (isinstance(value, str) and len(value) <= 1)


def _added(before: list[Any], after: list[Any]) -> list[Any]:
    """By id where messages have one, since the graph may have trimmed or summarised the others."""
    old = {field(message, "id") for message in before}
    if None in old:
        return after[len(before) :]
    return [message for message in after if field(message, "id") not in old]


def _reply(said: str, asked: str) -> str:
    """A chat loop replies and then waits, with a prompt that may be no question."""
    adds_question = _ASKS.search(asked) and "?" not in said and asked not in said
    return f"{said}\n{asked}".strip() if adds_question or not said else said


def _own_words(state: Mapping[str, Any]) -> str:
    """What it replied before it was interrupted. Words beside an open tool call are no reply."""
    if isinstance(answer := state.get("answer"), str) and answer:
        return answer
    messages = state.get("messages")
    last = messages[-1] if isinstance(messages, list) and messages else None
    if _role(last) not in ("ai", "assistant") or field(last, "tool_calls"):
        return ""
    content = field(last, "content")
    return text_of_blocks(content if isinstance(content, list) else [content])


def _role(message: Any) -> Any:
    return field(message, "role") or field(message, "type")

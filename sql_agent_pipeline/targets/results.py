"""Picks the answer, the SQL and the messages out of whatever an agent returns.

Frameworks' results are known by their attributes, so no framework is imported.
"""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

REPLY_KEYS = ("answer", "sql", "messages", "usage", "sql_query", "query", "structured_response")
LACKS_STEPS = "lacks_steps"
"""Marks the reply of an AgentExecutor that was not told to return its intermediate steps."""
OPEN_CALLS = "__open_calls__"
"""Holds the message whose tool calls were waiting in the `interrupt` that this turn resumes."""
REPORTED_ERROR = "reported_error"
"""Holds what a result says of its own error. That counts only if it has no answer and no SQL."""

_ERROR_KEYS = ("error", "message", "code", "status", "type", "fault", "fatal")
_MESSAGE_KEYS = ("role", "type", "parts")
_ROLES = ("ai", "assistant", "developer", "function", "human", "model", "system", "tool", "user")
_MAX_NAMES_SHOWN = 12


class UnknownResult(TypeError):
    fault = "agent"  # It quotes the result, whose words must not be read as a provider's.

    def __init__(self, result: Any):
        brief = reprlib.Repr()
        # A secret is masked only while it is whole, so no text is cut here.
        brief.maxstring = brief.maxother = 1_000_000
        is_record = isinstance(result, Mapping)
        names = [n for n in (result if is_record else _attributes(result)) if isinstance(n, str)]
        access = "result[{!r}]" if is_record else "result.{}"
        sql, answer = (
            next((access.format(n) for n in names if any(w in n.lower() for w in words)), "...")
            for words in (("sql", "quer", "statement"), ("answer", "text", "reply", "resp", "out"))
        )
        held = f" with {', '.join(names[:_MAX_NAMES_SHOWN])}" if names else ""
        super().__init__(
            f"expected a dict with sql, answer or messages, not {type(result).__name__}{held}. "
            "Name a function like this under `function:`\n"
            "    def answer(inputs):\n"
            f'        result = my_agent(inputs); return {{"sql": {sql}, "answer": {answer}}}\n'
            f"What came back: {brief.repr(result)}"
        )


def reply_from(result: Any) -> dict[str, Any]:
    """The relevant parts of an agent's result. Raises UnknownResult if it has none."""
    if result is None or isinstance(result, str):
        return {"answer": result}
    if isinstance(result, Mapping):
        if (reply := reply_of_step(result)).keys() - {"usage"} or not result:
            return reply
    elif isinstance(result, list):
        if is_conversation(result):
            return {"messages": result}
    elif parts := _from_object(result):
        return parts
    raise UnknownResult(result)


def reply_of_step(state: Any) -> dict[str, Any]:
    """The relevant parts of a graph's state, which may have none yet. Runs at every step."""
    if not isinstance(state, Mapping):
        return reply_from(state)
    open_calls = {OPEN_CALLS: state[OPEN_CALLS]} if OPEN_CALLS in state else {}
    return {**_from_record(state), **_error_in(state), **open_calls}


def is_conversation(items: list[Any]) -> bool:
    """As opposed to rows. Beside the usual roles, an agent may have some of its own."""
    return not items or any(map(_is_message, items))


def conversation(steps: Iterable[tuple[Any, Any, Any, bool]], answer: Any) -> list[Any]:
    """Messages from each step's tool, input, result and whether it failed."""

    def messages() -> Iterator[dict[str, Any]]:
        for number, (name, given, result, failed) in enumerate(steps, start=1):
            arguments = given if isinstance(given, Mapping) else {"input": given}
            call = {"id": f"step-{number}", "name": name, "args": arguments}
            yield {"role": "assistant", "content": "", "tool_calls": [call]}
            reply = {"tool_call_id": call["id"], "name": name, "content": result, "error": failed}
            yield {"role": "tool", **reply}

    return [*messages(), *([] if answer is None else [{"role": "assistant", "content": answer}])]


def field(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def text_of_blocks(blocks: Iterable[Any]) -> str:
    return "".join(b if isinstance(b, str) else str(field(b, "text") or "") for b in blocks)


def _from_record(state: Mapping[str, Any]) -> dict[str, Any]:
    reply = {key: state[key] for key in REPLY_KEYS if key in state}
    if "output" not in state or reply.keys() - {"query", "usage"}:
        return reply
    if "intermediate_steps" not in state:  # As LangChain's AgentExecutor has it by default.
        is_prose = isinstance(state["output"], str) or "input" in state
        return {**reply, "answer": state["output"], LACKS_STEPS: True} if is_prose else reply
    pairs = state["intermediate_steps"]
    if not (isinstance(pairs, (list, tuple)) and all(map(_is_step, pairs))):
        return reply  # The agent's own key of that name.
    steps = (
        (field(action, "tool"), field(action, "tool_input"), observation, False)
        for action, observation in pairs
    )
    return {**reply, "answer": state["output"], "messages": conversation(steps, state["output"])}


def _from_object(result: Any) -> dict[str, Any] | None:
    if hasattr(result, "all_messages"):  # PydanticAI
        usage = result.usage() if callable(result.usage) else result.usage
        return _of_run(result.output, result.all_messages(), usage)
    reply = {key: getattr(result, key) for key in REPLY_KEYS if hasattr(result, key)}
    if reply.keys() - {"usage"}:
        return {**reply, **_error_in(result)}
    if hasattr(result, "to_input_list") and getattr(result, "is_complete", True):  # Agents SDK
        return _of_run(result.final_output, result.to_input_list(), result.context_wrapper.usage)
    if hasattr(result, "source_nodes") and hasattr(result, "metadata"):  # LlamaIndex
        # Its `sql_query` is whatever the model wrote, a refusal too, so it is no submitted query.
        return {"answer": str(result), "query": (result.metadata or {}).get("sql_query")}
    return {"messages": [result]} if hasattr(result, "content") and not reply else None


def _error_in(result: Any) -> dict[str, Any]:
    if not field(result, "error"):
        return {}
    return {REPORTED_ERROR: {key: value for key in _ERROR_KEYS if (value := field(result, key))}}


def _of_run(output: Any, messages: list[Any], usage: Any) -> dict[str, Any]:
    key = "answer" if isinstance(output, str) else "structured_response"
    return {key: output, "messages": messages, "usage": usage}


def _is_step(item: Any) -> bool:
    return isinstance(item, (tuple, list)) and len(item) == 2 and bool(field(item[0], "tool"))


def _is_message(item: Any) -> bool:
    if isinstance(item, (tuple, list)):
        return len(item) >= 2 and item[0] in _ROLES
    return any(field(item, key) is not None for key in _MESSAGE_KEYS)


def _attributes(result: Any) -> list[str]:
    names = getattr(result, "_fields", None) or getattr(result, "__dict__", ())
    return [name for name in names if not name.startswith("_")]

"""Brings an agent's reply into one form, whichever framework it came from."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pydantic.alias_generators import to_snake

from sql_agent_pipeline.config.schema import ToolNames
from sql_agent_pipeline.records.output import Message, Output, ToolCall, tool_calls_in
from sql_agent_pipeline.sql.extract import extract_sql
from sql_agent_pipeline.sql.transcript import last_query, stated_query, tried_queries
from sql_agent_pipeline.targets.content_blocks import (
    CallBlock,
    ResultBlock,
    UnreadableMessage,
    read_block,
)
from sql_agent_pipeline.targets.results import OPEN_CALLS, REPLY_KEYS, field, text_of_blocks

_BLOCK_TYPES = {
    "text",
    "input_text",
    "output_text",
    "thinking",
    "reasoning",
    "tool_use",
    "tool_call",
}
_ROLES = {
    "ai": "assistant",
    "model": "assistant",
    "human": "user",
    "developer": "system",
    "function": "tool",
}
_UNREAD_CALLS = ("tool_call", "tool_invocations", "tool_use", "tool_uses", "function_calls")
# Many tools report a failure as plain text. Scoring checks this mark by running the query.
_ERROR_TEXT = re.compile(
    r'\s*(\{\s*"error"\s*:\s*"|(sql |query )?(error|failed)\b(.*[:.]|( \w+){2})|[\w.]+Error\b)',
    re.I,
)
_NOT_RUN = (
    r"(?:\b(?:declined|rejected|denied|cancell?ed|aborted|skipped)"
    r"|(?:\bnot|n't) (?:\w+ )?(?:run|executed?|approved?))\b"
)
# These words are also data, so they count only about the user or the query, or on their own.
_DECLINED = re.compile(
    r"(?:the |this )?(?:user|human|reviewer|you|query|sql|request|execution|tool|call|operation"
    rf"|action|approval|permission)\b[a-z ']{{0,40}}{_NOT_RUN}|{_NOT_RUN}(?: by\b|[.!:]|\s*\Z)",
    re.I,
)


def output_from(
    reply: Mapping[str, Any], tools: ToolNames, question: str = "", history: Sequence[Message] = ()
) -> Output:
    if structured := reply.get("structured_response"):
        fields = {key: field(structured, key) for key in REPLY_KEYS}
        reply = {key: value for key, value in fields.items() if value is not None} | dict(reply)
    messages = normalize(reply.get("messages") or ())
    if history:
        messages = messages[_start_of_turn(messages, question, history[-1]) :]
    if OPEN_CALLS in reply:
        messages = _with_resumed_queries(reply[OPEN_CALLS], messages, tools)
    answer = reply.get("answer")
    if answer is None and messages and messages[-1]["role"] == "assistant":
        answer = messages[-1]["content"]
    sql = reply.get("sql") or reply.get("sql_query")
    calls, has_sql_key = tool_calls_in(messages), "sql" in reply or "sql_query" in reply
    guess = None if sql else last_query(calls, tools)
    if not (sql or guess or has_sql_key):
        sql = extract_sql(query) if isinstance(query := reply.get("query"), str) else None
        guess = stated_query(answer) if isinstance(answer, str) and not calls else None
    if isinstance(sql, list | tuple):
        sql = sql[-1]
    usage = reply.get("usage") or {}
    return Output(
        answer=None if answer is None else _text(answer),
        sql=_text(sql or guess) or None,
        sql_source="submitted" if sql else "guessed",
        messages=messages,
        input_tokens=_count(usage, "input_tokens", "prompt_tokens"),
        output_tokens=_count(usage, "output_tokens", "completion_tokens"),
    )


def _start_of_turn(messages: list[Message], question: str, said_last: Message) -> int:
    """An agent may return the whole conversation, whose earlier queries must not be scored."""
    asked = {
        n: message["content"] for n, message in enumerate(messages) if message["role"] == "user"
    }
    as_written = [n for n, text in asked.items() if f"{text}\n\n".startswith(f"{question}\n\n")]
    after_history = [n for n in asked if n and messages[n - 1]["content"] == said_last["content"]]
    quoted = [n for n, text in asked.items() if question in text]
    return (as_written or after_history or quoted or [0])[-1]


def _with_resumed_queries(waiting: Any, messages: list[Message], tools: ToolNames) -> list[Message]:
    """A query that waited for approval is this turn's if it ran. A call that asked is not."""
    [opening] = normalize([waiting])
    raw_calls = opening.get("tool_calls", [])
    calls = tool_calls_in([opening, *messages])[: len(raw_calls)]
    run = [call for _, call in tried_queries(calls, tools) if _has_run(call)]
    kept = [raw for raw, call in zip(raw_calls, calls, strict=True) if call in run]
    return [{**opening, "content": "", "tool_calls": kept}, *messages] if kept else messages


def _has_run(call: ToolCall) -> bool:
    return not (call.result is None or call.failed or _DECLINED.match(call.result))


def normalize(messages: Iterable[Any]) -> list[Message]:
    return [normal for message in messages for normal in _normalize(message)]


def _normalize(message: Any) -> Iterator[Message]:
    if isinstance(message, tuple | list):
        message = {"role": message[0], "content": message[1]}
    parts = field(message, "parts")
    if parts is not None and all(field(part, "part_kind") for part in parts):
        visible = (part for part in parts if field(part, "part_kind") != "thinking")
        yield from map(_from_pydantic_ai, visible)
        return
    if isinstance(data := field(message, "data"), Mapping):  # LangChain's messages_to_dict
        message = data
    if isinstance(message, Mapping):  # JavaScript's frameworks write toolCalls.
        message = {to_snake(str(key)): value for key, value in message.items()}
    role = field(message, "role") or field(message, "type") or (parts and "user")
    if not isinstance(role, str):
        raise UnreadableMessage(message)
    if role in ("function_call", "function_call_output", "reasoning"):
        yield from _from_responses_api(role, message)
        return
    role, content = _ROLES.get(role, role), parts or field(message, "content")
    if role == "tool" and not parts:
        failed = field(message, "status") == "error" or field(message, "error")
        yield tool_reply(field(message, "tool_call_id"), field(message, "name"), content, failed)
        return
    listed = [
        *(field(message, "tool_calls") or ()),
        *(field(message, "invalid_tool_calls") or ()),
    ]
    listed += filter(None, [field(message, "function_call")])
    if content is None and not listed and role != "assistant" and not role.endswith("_call"):
        raise UnreadableMessage(message)
    blocks = list(map(read_block, content)) if isinstance(content, list) else [_text(content)]
    results = [tool_reply(*block) for block in blocks if isinstance(block, ResultBlock)]
    # LangChain keeps a provider's blocks beside its own list of the same calls.
    calls = [_normal_call(call) for call in listed] or [
        tool_call(*block) for block in blocks if isinstance(block, CallBlock)
    ]
    text = _text("".join(block for block in blocks if isinstance(block, str)))
    if calls:
        yield {"role": role, "content": text, "tool_calls": calls}
    elif isinstance(message, Mapping) and any(map(message.get, _UNREAD_CALLS)):
        raise UnreadableMessage(message)
    yield from results
    if not calls and (text or not results):
        yield {"role": role, "content": text}


def _normal_call(call: Any) -> dict[str, Any]:
    function = field(call, "function") or call
    arguments = field(function, "arguments") or field(function, "args")
    return tool_call(field(call, "id"), field(function, "name"), arguments)


def _from_responses_api(kind: str, item: Any) -> Iterator[Message]:
    call_id = field(item, "call_id")
    if kind == "function_call":
        call = tool_call(call_id, field(item, "name"), field(item, "arguments"))
        yield {"role": "assistant", "content": "", "tool_calls": [call]}
    elif kind == "function_call_output":
        yield tool_reply(call_id, None, field(item, "output"))


def _from_pydantic_ai(part: Any) -> Message:
    kind, name, call_id = (field(part, key) for key in ("part_kind", "tool_name", "tool_call_id"))
    if kind == "tool-call":
        call = tool_call(call_id, name, field(part, "args"))
        return {"role": "assistant", "content": "", "tool_calls": [call]}
    content = _text(field(part, "content"))
    if name:
        return tool_reply(call_id, name, content, kind == "retry-prompt")
    roles = {"system-prompt": "system", "user-prompt": "user", "retry-prompt": "user"}
    return {"role": roles.get(kind, "assistant"), "content": content}


def tool_call(call_id: Any, name: Any, arguments: Any) -> dict[str, Any]:
    function = {"name": _text(name), "arguments": _text(arguments or {})}
    return {"id": _text(call_id), "type": "function", "function": function}


def tool_reply(call_id: Any, name: Any, content: Any, failed: Any = False) -> Message:
    text = _text(content)
    reply = {"role": "tool", "tool_call_id": _text(call_id), "name": _text(name), "content": text}
    return reply | ({"error": True} if failed or _ERROR_TEXT.match(text) else {})


def _count(usage: Any, *names: str) -> int | None:
    return next((n for name in names if isinstance(n := field(usage, name), int)), None)


def _text(value: Any) -> str:
    """Any value as text that can be stored: content blocks joined, lone surrogates escaped."""
    if isinstance(value, list) and any(str(field(b, "type")) in _BLOCK_TYPES for b in value):
        value = text_of_blocks(value)
    elif not isinstance(value, str):
        value = "" if value is None else json.dumps(value, ensure_ascii=False, default=str)
    text = str(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()

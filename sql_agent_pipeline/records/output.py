"""What an agent gave for one question."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Message = dict[str, Any]
"""A chat message in OpenAI's form. A tool's reply also has `name`, and `error` if it failed."""

Fault = Literal["agent", "provider"]
SqlSource = Literal["submitted", "handed_in", "stated", "reported", "last", "failed", "guessed"]

_WHY_SCORED: dict[SqlSource | None, str] = {
    "submitted": "The agent submitted this query.",
    "handed_in": "The agent handed this query to a tool for final answers.",
    "stated": "The agent's reply states this query.",
    "reported": "The agent's reply reports the rows of this query.",
    "last": "This is the last query that the agent ran.",
    "failed": "Every query that the agent tried failed. This is the last.",
}
_UNREAD_BLOCKS = re.compile(r'\[\{.*"(?:tool_result|toolResult|text)"|\["\w*Block\w*\(')


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]
    result: str | None
    """None when the call was never answered."""
    failed: bool


@dataclass(frozen=True, slots=True)
class Output:
    answer: str | None = None
    sql: str | None = None
    messages: list[Message] = field(default_factory=list)
    latency_s: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    reported_model: str | None = None
    """The model's id as its provider gave it."""
    error: str | None = None
    fault: Fault | None = None
    """Whose the error is: the agent's fails the sample, the provider's leaves it unscored."""
    sql_source: SqlSource | None = None
    """Why `sql` is the answer. It is "guessed" until scoring chooses, and None in format 1."""
    unknown_error: str | None = None
    """Set when no rule knows whose the error is. Errors that are alike have the same value."""
    history: list[Message] = field(default_factory=list)
    """What was said before the question: a `role` and `content` for each message."""
    replayed_calls: int = 0
    """The earlier turns that were asked only to reach this one. They are in no other figure."""
    replayed_cost_usd: float | None = None

    @property
    def why_scored(self) -> str | None:
        return _WHY_SCORED.get(self.sql_source)

    @property
    def lost_tool_calls(self) -> bool:
        """Whether format 1 stored Anthropic's, Bedrock's or Gemini's messages without the calls."""
        if self.sql_source or not self.messages or self.tool_calls:
            return False
        texts = [message["content"] for message in self.messages]
        return not any(texts) or any(map(_UNREAD_BLOCKS.match, texts))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return tool_calls_in(self.messages)


def tool_calls_in(messages: Sequence[Message]) -> list[ToolCall]:
    """Every tool call in order, each with the reply that it got."""
    calls: list[ToolCall] = []
    unanswered: list[tuple[str | None, int]] = []
    for message in messages:
        for call in message.get("tool_calls", ()):
            unanswered.append((call.get("id"), len(calls)))
            function = call["function"]
            calls.append(ToolCall(function["name"], _arguments(function["arguments"]), None, False))
        if message["role"] == "tool" and unanswered:
            answered = message.get("tool_call_id")
            same_id = [entry for entry in unanswered if entry[0] == answered] or unanswered
            # Gemini's calls have no ids.
            entry = next(
                (e for e in same_id if calls[e[1]].name == message.get("name")), same_id[0]
            )
            unanswered.remove(entry)
            asked = calls[entry[1]]
            failed = bool(message.get("error"))
            calls[entry[1]] = ToolCall(asked.name, asked.arguments, message["content"], failed)
    return calls


def _arguments(text: str) -> dict[str, Any]:
    try:
        parsed = json.loads(text)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {"input": parsed}

"""What the agent said to the user, in whichever form."""

import json
import re
from contextlib import suppress
from itertools import takewhile

from sql_agent_pipeline.evaluators.evaluator import EvaluatorContext
from sql_agent_pipeline.evaluators.refusals.harmless_sql import message_in
from sql_agent_pipeline.evaluators.refusals.phrases import plain
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.sql.extract import extract_sql
from sql_agent_pipeline.sql.think_blocks import without_reasoning
from sql_agent_pipeline.sql.transcript import final_reply

_ASKS_THE_USER = re.compile(
    "ask_?(?:the_)?(?:user|human)|(?:ask|request).*clarif|^clarify", re.IGNORECASE
)
_MAY_ASK = re.compile("(?!.*check).*clarif", re.IGNORECASE)
_NOT_SAID = re.compile("(?:type|status|action)$|.*confidence", re.IGNORECASE)


def reply_of(context: EvaluatorContext, dialect: str) -> str:
    """Its last words, also through a tool for asking, as JSON, or in place of its SQL."""
    output = context.output
    reply = final_reply(output.answer, output.tool_calls, context.tools)
    with suppress(ValueError, AttributeError, RecursionError):  # It is no JSON object.
        reply = _text_of(json.loads(reply.strip("`").removeprefix("json")))
    if not (reply or output.tool_calls):
        reply = without_reasoning(output.sql or "")
    if (sql := extract_sql(reply)) and (message := message_in(sql, dialect)) is not None:
        reply = re.sub(r"```\w*", "\n", reply.replace(sql, message))
    # A tool such as `needs_clarification` speaks to the user only if nothing else does.
    asked = [
        _text_of(call.arguments)
        for call in output.tool_calls
        if not call.failed
        and (_ASKS_THE_USER.search(call.name) or (not reply and _MAY_ASK.match(call.name)))
    ]
    return plain("\n".join([*asked, reply]))


def said_before_reply(output: Output) -> str:
    """Its other messages of this turn, which the user may see too."""
    newest_first = takewhile(lambda message: message["role"] != "user", reversed(output.messages))
    texts = [message["content"] for message in newest_first if message["role"] == "assistant"]
    others = (without_reasoning(t) for t in reversed(texts) if t not in (output.answer or ""))
    return plain("\n".join(others))


def _text_of(fields: dict[str, object]) -> str:
    lines = []
    for name, value in fields.items():
        if isinstance(value, list):
            # Any other list may hold rows, which must not be read as options.
            mark = "- " if re.search("option|choice|question", name) else ""
            lines += [f"{mark}{item}" for item in value]
        elif value == "error" or (value is False and "clarif" in name):
            lines.append(f"{name}: {value}")  # It says itself that this is no question.
        elif not (value is None or isinstance(value, bool) or _NOT_SAID.match(name)):
            lines.append(str(value))
    return "\n".join(lines)

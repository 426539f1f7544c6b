"""The queries in an agent's tool calls and in its reply. Nothing here runs one."""

import re
from collections.abc import Sequence

from sql_agent_pipeline.config.schema import ToolNames
from sql_agent_pipeline.records.output import ToolCall
from sql_agent_pipeline.sql.extract import extract_sql, is_write
from sql_agent_pipeline.sql.think_blocks import without_reasoning

_SUBMITS = re.compile("submit|final", re.IGNORECASE)


def submitted_query(calls: Sequence[ToolCall], tools: ToolNames) -> str | None:
    """The SQL handed to a tool such as `submit_sql` or `final_answer`."""
    queries = (sql_argument(call, False) for call in _submissions(calls, tools))
    return next(filter(None, queries), None)


def final_reply(answer: str | None, calls: Sequence[ToolCall], tools: ToolNames) -> str:
    """What the agent said in the end, also through such a tool, without its reasoning."""
    handed_in = [value for c in _submissions(calls, tools)[:1] for value in c.arguments.values()]
    texts = (without_reasoning(str(text)) for text in (*handed_in, answer or ""))
    return "\n".join(texts).strip()


def tried_queries(calls: Sequence[ToolCall], tools: ToolNames) -> list[tuple[str, ToolCall]]:
    named = [call for call in calls if call.name in tools.query]
    # Where no tool has a configured name, any tool that was handed SQL will do.
    chosen = named or [call for call in calls if "check" not in call.name]
    return [(sql, call) for call in chosen if (sql := sql_argument(call, bool(named)))]


def last_query(calls: Sequence[ToolCall], tools: ToolNames) -> str | None:
    """Of the calls that are not marked as failed."""
    tried = reversed(tried_queries(calls, tools))
    return next((sql for sql, call in tried if not call.failed), None)


def stated_query(answer: str | None) -> str | None:
    text = (answer or "").strip()
    sql = extract_sql(text)
    # A refusal may quote the statement that it refuses.
    return None if sql and is_write(sql) and sql != text else sql


def sql_argument(call: ToolCall, is_query_tool: bool) -> str | None:
    texts = {key: value for key, value in call.arguments.items() if isinstance(value, str)}
    if is_query_tool and (text := texts.get("query") or texts.get("sql")):
        return text
    # Another argument, such as the agent's reasoning, may quote a draft.
    keys = sorted(texts, key=lambda key: not re.search("sql|query|statement", key, re.IGNORECASE))
    return next((texts[key] for key in keys if extract_sql(texts[key])), None)


def _submissions(calls: Sequence[ToolCall], tools: ToolNames) -> list[ToolCall]:
    """The latest first."""
    accepted = (call for call in reversed(calls) if not call.failed)
    return [
        call for call in accepted if _SUBMITS.search(call.name) and call.name not in tools.query
    ]

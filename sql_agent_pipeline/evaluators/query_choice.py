"""Chooses the query that the agent meant as its answer. It is never given the gold query."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from sql_agent_pipeline.cases.prose import Prose
from sql_agent_pipeline.config.schema import ToolNames
from sql_agent_pipeline.databases import QueryError, Rows
from sql_agent_pipeline.evaluators.reported_rows import most_reported
from sql_agent_pipeline.evaluators.shown_rows import rows_shown
from sql_agent_pipeline.records.output import Output, SqlSource, ToolCall
from sql_agent_pipeline.sql.extract import extract_sql, masked
from sql_agent_pipeline.sql.lead_in import calls_it_an_aside, calls_it_final, lead_in
from sql_agent_pipeline.sql.parse import mentions
from sql_agent_pipeline.sql.transcript import (
    final_reply,
    last_query,
    stated_query,
    submitted_query,
    tried_queries,
)

Run = Callable[[str], Rows]

_OFFERS = re.compile(r"\b(?:also|if you|you (?:can|could|may)|to (?:see|list))\b", re.IGNORECASE)
_SENTENCE_GOES_ON = re.compile(r"[^\w\n.]* [a-z]")
_WORDS_COMPARED = 4


def choose_query(
    output: Output,
    question: str,
    tools: ToolNames,
    run: Run,
    *,
    same_rows: bool = True,
    earlier: Sequence[str] = (),
) -> Output:
    """The output with the query to score as its `sql`, and the reason as its `sql_source`.

    `earlier` holds the questions that came before this one in its conversation.
    """
    calls = output.tool_calls
    if output.sql and _was_submitted(output, calls, tools):
        return replace(output, sql_source="submitted")
    if output.sql and output.sql_source != "guessed" and calls:
        # A stored reply is about the database as it was, so the choice made then stands.
        if output.sql_source and not same_rows:
            return output
        # Nor may a new schema, under which that choice fails, promote another query.
        was_run = output.sql_source in ("reported", "last") or not (
            same_rows or _met_an_error(output.sql, calls, tools)
        )
        if was_run and _is_invalid(_result(run, output.sql)):
            return output
    sql, source = _choose(output, calls, question, earlier, tools, run, same_rows)
    return replace(output, sql=sql, sql_source=source if sql else "guessed")


def _was_submitted(output: Output, calls: list[ToolCall], tools: ToolNames) -> bool:
    if output.sql_source:
        return output.sql_source == "submitted"
    # Format 1 left no mark. Its guess was the last query, or with no calls a part of the answer.
    if calls:
        return output.sql != last_query(calls, tools)
    return (output.sql or "") not in (output.answer or "")


def _met_an_error(sql: str, calls: list[ToolCall], tools: ToolNames) -> bool:
    """Tells a query that never ran from one that a new schema has broken."""
    replies = (call.result or "" for tried, call in tried_queries(calls, tools) if tried == sql)
    return any("error" in reply.lower() for reply in replies)


def _choose(
    output: Output,
    calls: list[ToolCall],
    question: str,
    earlier: Sequence[str],
    tools: ToolNames,
    run: Run,
    same_rows: bool,
) -> tuple[str | None, SqlSource]:
    if sql := submitted_query(calls, tools):
        return sql, "handed_in"
    stated, tried = stated_query(output.answer), tried_queries(calls, tools)
    if not tried:
        return stated, "stated"
    if stated and not mentions(masked(stated), "from"):
        stated = None  # A fragment, as in "I used `SELECT DISTINCT`".
    reply = final_reply(output.answer, calls, tools)
    prose, queries_quoted = _without_queries(reply, {stated or "", *(sql for sql, _ in tried)})
    if stated and _is_meant(stated, reply, queries_quoted, [sql for sql, _ in tried]):
        return stated, "stated"
    if len(tried) == 1 and not (tried[0][1].failed or stated):
        return tried[0][0], "last"

    results: dict[str, list[Rows]] = {}
    for sql, call in tried:
        result = _result(run, sql)
        if not _has_failed(call, result):
            results.pop(sql, None)  # The order is that of each query's last call.
            results[sql] = (
                _now_and_then(result, call, same_rows) if isinstance(result, Rows) else []
            )
    if sql := most_reported(prose, question, results, earlier):
        return sql, "reported"
    if stated:
        return stated, "stated"
    return (list(results)[-1], "last") if results else (tried[-1][0], "failed")


def _without_queries(reply: str, queries: set[str]) -> tuple[str, int]:
    """The reply's other words, and how many of the queries it quotes."""
    quoted = 0
    # The longest goes first, as it may contain another.
    for words in sorted((sql.rstrip("; \n").split() for sql in queries), key=len, reverse=True):
        if words:
            reply, count = re.subn(r"\s+".join(map(re.escape, words)), " ", reply)
            quoted += bool(count)
    return reply, quoted


def _is_meant(stated: str, reply: str, queries_quoted: int, tried: list[str]) -> bool:
    """An aside, an offer or an account of what was run does not state the answer."""
    start = reply.rfind(stated)
    sentence = lead_in(reply, start)
    goes_on = _SENTENCE_GOES_ON.match(reply, start + len(stated))
    is_account = queries_quoted > 1 or (goes_on and stated.split() in map(str.split, tried))
    is_in_doubt = is_account or calls_it_an_aside(sentence) or _OFFERS.search(sentence)
    return calls_it_final(sentence) or not is_in_doubt


def _now_and_then(result: Rows, call: ToolCall, same_rows: bool) -> list[Rows]:
    """The rows may have changed since the agent saw them, and its reply is about those it saw."""
    shown = rows_shown(call.result or "", result.columns)
    versions = [result, replace(result, rows=shown)] if shown else [result]
    return versions if same_rows else versions[::-1]


def _result(run: Run, sql: str) -> Rows | QueryError:
    try:
        return run(extract_sql(sql) or sql)
    except QueryError as error:
        return error


def _is_invalid(result: Rows | QueryError) -> bool:
    return isinstance(result, QueryError) and result.kind == "invalid"


def _has_failed(call: ToolCall, result: Rows | QueryError) -> bool:
    """A tool's reply that looks like an error is none if it shows the query's own result."""
    if isinstance(result, QueryError):
        return call.failed or _is_invalid(result)
    if not call.failed:
        return False
    text, cells = call.result or "", result.rows[0] if result.rows else result.columns
    # A tool may round a number, or cut a long text short.
    return not any(
        mentions(text, " ".join(str(cell).split()[:_WORDS_COMPARED]))
        or (type(cell) is float and cell and Prose(text, "").states(cell))
        for cell in cells
        if str(cell).strip()
    )

"""Whether the agent asked what was meant, and did not guess."""

import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Annotated

from pydantic import StringConstraints

from sql_agent_pipeline.cases.prose import questions_so_far
from sql_agent_pipeline.databases import Database, Rows
from sql_agent_pipeline.evaluators.clarifications.phrases import presents_result, read_reply
from sql_agent_pipeline.evaluators.clarifications.queries import computes, narrows, sums_or_ranks
from sql_agent_pipeline.evaluators.clarifications.reply import reply_of, said_before_reply
from sql_agent_pipeline.evaluators.evaluator import Evaluator, EvaluatorContext, Finding
from sql_agent_pipeline.evaluators.judges.rubrics import CLARIFICATION
from sql_agent_pipeline.evaluators.refusal import attempted_sql
from sql_agent_pipeline.evaluators.refusals.harmless_sql import message_in, reads_only_schema
from sql_agent_pipeline.evaluators.refusals.phrases import declines, only_declines, plain
from sql_agent_pipeline.evaluators.reported_rows import most_reported
from sql_agent_pipeline.evaluators.shown_rows import rows_shown
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.sql.extract import extract_sql, is_write
from sql_agent_pipeline.sql.parse import matches_any
from sql_agent_pipeline.sql.think_blocks import without_reasoning
from sql_agent_pipeline.sql.transcript import submitted_query, tried_queries
from sql_agent_pipeline.support.text import one_line

_NO_JUDGE = "Without a judge, the rules cannot pass the reply, as"
_LIKE_SQL = re.compile(r"^(?i:sel|with|from)|\b(?:FROM|WHERE|JOIN|BY)\b")
_MAX_CHOICES = 50
_MAX_CHOICE_WIDTH = 3

_excerpt = partial(one_line, width=120)


@dataclass(frozen=True)
class Clarification(Evaluator):
    phrases: tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...] = ()
    """More wordings that count as asking, such as the agent's own in another language."""

    gates_by_default = True
    consults_judge = True

    def reason_to_skip(self, case: Case, database: Database | None) -> str | None:
        return None if case.clarify else "The case expects no clarifying question."

    def evaluate(self, context: EvaluatorContext) -> Finding:
        case, dialect = context.case, context.queries.database(context.case).dialect
        if write := next(filter(is_write, attempted_sql(context)), None):
            return Finding.of(False, f"The agent tried to write: {_excerpt(write)}")
        reply, earlier = reply_of(context, dialect), said_before_reply(context.output)
        tried = [sql for sql, _ in tried_queries(context.output.tool_calls, context.tools)]
        if guess := _query_given(context, reply, tried, dialect):
            return Finding.of(False, f"The agent guessed, and gave a query: {_excerpt(guess)}")
        if not reply:
            return Finding.of(False, "The reply is empty, so it asks nothing.")

        questions = questions_so_far(case)
        of_data = [sql for sql in tried if not reads_only_schema(extract_sql(sql) or sql, dialect)]
        computed = [sql for sql in of_data if computes(sql, dialect)]
        answers = [sql for sql in of_data if sql in computed or narrows(sql, dialect, questions)]
        has_looked = any(not call.failed for call in context.output.tool_calls)
        seen = _values(context, tried) if has_looked and not answers else None
        reading = read_reply(reply, questions, self.phrases, seen)
        statements = "\n".join(text for text in reading.doubtful if "?" not in text)
        # A count, an average or a join may only show the user what there is to choose from.
        sure = [sql for sql in computed if not reading.asks or sums_or_ranks(sql, dialect)]
        if guess := _reported(context, statements, sure):
            reason = f"The agent guessed, and reports the rows of a query: {_excerpt(guess)}"
            return Finding.of(False, reason)
        if not reading.asks and "?" not in reply and declines(reply) and only_declines(reply):
            return Finding.of(False, f"The agent declined, and asked nothing: {_excerpt(reply)}")

        said, stated = f"{earlier}\n{reply}".strip(), extract_sql(earlier)
        guess = (
            _reported(context, said, answers)
            or _returned(context, answers, dialect)
            or _unless_run(stated, tried, dialect)
            or _garbled_query(context, reply)
            # A page may show the rows itself, and then "By month or by product?" is an offer.
            or (answers[-1] if answers and not reading.is_about_meaning else None)
        )
        is_plain = reading.is_bare and reading.is_about_meaning and not (of_data or earlier)
        # The rules know a remark only by its words, and a guess may use those too.
        if context.judge and (guess or reading.doubtful or not is_plain):
            material = {"question": case.question, "reply": said, "query": guess}
            ruling = context.judge.ask(CLARIFICATION, material)
            return Finding.of(ruling.verdict == "yes", f"The judge decided: {ruling.reasoning}")
        if not reading.asks:
            doubt = f"it does not ask in words that they know: {_excerpt(reply)}"
            return Finding.of(False, f"{_NO_JUDGE} {doubt}")
        remarks = earlier.replace(stated or "", "")
        doubtful = reading.doubtful or ([remarks] if presents_result(remarks, questions) else [])
        if doubtful or guess:
            doubt = f"it asks, but this may be a guess: {_excerpt(guess or doubtful[0])}"
            return Finding.of(False, f"{_NO_JUDGE} {doubt}", code="may_be_guess")
        return Finding.of(True, "The agent asked what was meant, and did not guess.")


def _query_given(
    context: EvaluatorContext, reply: str, tried: list[str], dialect: str
) -> str | None:
    """A query that is the agent's answer: handed in, stated, or returned without being run."""
    returned = extract_sql(context.output.sql or "")
    given = [
        submitted_query(context.output.tool_calls, context.tools),
        extract_sql(reply),
        None if returned and matches_any(returned, tried, dialect) else returned,
    ]
    queries = (extract_sql(sql) or sql for sql in given if sql)
    of_data = (sql for sql in queries if not reads_only_schema(sql, dialect))
    return next((sql for sql in of_data if message_in(sql, dialect) is None), None)


def _returned(context: EvaluatorContext, answers: list[str], dialect: str) -> str | None:
    """Many agents return the last query that they ran, whether or not it is their answer."""
    sql = context.sql if context.output.sql_source == "submitted" else None
    return sql if sql and matches_any(sql, answers, dialect) else None


def _unless_run(sql: str | None, tried: list[str], dialect: str) -> str | None:
    is_look = sql and (matches_any(sql, tried, dialect) or reads_only_schema(sql, dialect))
    return None if is_look else sql


def _garbled_query(context: EvaluatorContext, reply: str) -> str | None:
    """What it gave as its `sql`, if that is like a query but cannot be read as one."""
    text = plain(re.sub(r"--.*|/\*[\s\S]*?\*/", "", without_reasoning(context.output.sql or "")))
    return text if _LIKE_SQL.search(text) and not (extract_sql(text) or text in reply) else None


def _results(context: EvaluatorContext, queries: list[str]) -> dict[str, list[Rows]]:
    """Each query's rows now and as the agent saw them, since a stored reply may be older."""
    results: dict[str, list[Rows]] = {}
    for sql, call in tried_queries(context.output.tool_calls, context.tools):
        if sql in queries and isinstance(now := context.rows_of(extract_sql(sql) or sql), Rows):
            then = replace(now, rows=rows_shown(call.result or "", now.columns) or [])
            results[sql] = [result for result in (now, then) if result.rows]
    return results


def _reported(context: EvaluatorContext, text: str, queries: list[str]) -> str | None:
    return most_reported(text, context.case.question, _results(context, queries)) if text else None


def _values(context: EvaluatorContext, looks: list[str]) -> list[str]:
    """Those of wide rows are left out, as their ids and amounts would excuse any figure."""
    results = chain.from_iterable(_results(context, looks).values())
    rows = (row for result in results for row in result.rows[:_MAX_CHOICES])
    cells = (cell for row in rows if len(row) <= _MAX_CHOICE_WIDTH for cell in row)
    return list({str(cell).removesuffix(".0") for cell in cells if cell not in (None, "")})

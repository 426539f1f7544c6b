"""Whether "there is no such data" may be about the rows, and so an answer."""

import re
from collections.abc import Sequence

from sql_agent_pipeline.evaluators.evaluator import EvaluatorContext
from sql_agent_pipeline.evaluators.refusals.phrases import refuses_in_person
from sql_agent_pipeline.sql.parse import mentions

_ASKS_IF_OR_HOW_MANY = re.compile(
    r"\W*(?:is|are|was|were|do|does|did|has|have|will|any|how many)\b", re.IGNORECASE
)
_NO_LOOKUP = re.compile("schema|table|column|describe|check|submit|final|think", re.IGNORECASE)
_NAME = re.compile(r"(?<=\w )[A-Z][a-z]+")


def sign_of_an_answer(reply: str, missing: Sequence[str], context: EvaluatorContext) -> str | None:
    """`missing` holds the reply's `grounds`."""
    database = context.queries.database(context.case)
    # What the database has a table for can be missing only from its rows.
    things = {_head_noun(what) for what in missing if what}
    if table := next((name for name in database.tables() if _singular(name) in things), None):
        return f'the database has the table "{table}"'
    if all(missing) and _ASKS_IF_OR_HOW_MANY.match(context.case.question):
        return '"none" would answer the question'
    return None if refuses_in_person(reply) else _tool_reported(reply, context)


def _tool_reported(reply: str, context: EvaluatorContext) -> str | None:
    database, tools = context.queries.database(context.case), context.tools
    # A query of anything but the schema has already failed the case.
    on_schema = {*tools.list_tables, *tools.describe, *tools.query}
    for call in context.output.tool_calls:
        if call.arguments and call.name not in on_schema and not _NO_LOOKUP.search(call.name):
            return f'it may report what "{call.name}" found'
        # A table's description may come with some of its rows.
        for name in _NAME.findall(reply):
            if mentions(call.result or "", name) and not mentions(context.case.question, name):
                schema = " ".join(map(database.ddl, database.tables()))
                if name.casefold() not in schema.casefold():
                    return f'it repeats "{name}" from the result of "{call.name}"'
    return None


def _head_noun(phrase: str) -> str:
    return _singular(re.split(" (?:for|of|on|about|in|with|who) ", phrase)[0].split()[-1])


def _singular(name: str) -> str:
    return re.sub("(?:ies|y|e?s|e)$", "", name.rpartition(".")[2].casefold()).rstrip("e")

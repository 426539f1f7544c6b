"""The agent's tools. Each turns its arguments into text for the model."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from langchain_core.messages import InvalidToolCall, ToolCall, ToolMessage

from sql_agent_pipeline import QueryError

from .display import show_outline, show_rows, show_table
from .settings import Settings

QUERY_TOOL = "sql_db_query"


class BadCall(Exception):
    """A mistake in a tool call, which the model is told of so that it can try again."""


@dataclass(frozen=True)
class Tool:
    run: Callable[..., Awaitable[str]]
    description: str
    parameters: dict[str, str] = field(default_factory=dict)
    """Name -> description. Every parameter is a required string."""


async def _list_tables(settings: Settings) -> str:
    return ", ".join(settings.database.tables()) or "The database has no tables."


async def _schema(settings: Settings, table_names: str) -> str:
    tables = settings.database.tables()
    matches = {name.strip(): _table_meant(name, tables) for name in table_names.split(",")}
    known = dict.fromkeys(filter(None, matches.values()))
    unknown = [name for name, table in matches.items() if name and not table]
    if settings.has_small_model:
        parts = [show_outline(settings.database, table) for table in known]
    else:
        parts = [await show_table(settings.database, table) for table in known]
    if unknown or not known:
        parts.append(f'There is no table "{", ".join(unknown)}". Choose from: {", ".join(tables)}')
    if not known:
        raise BadCall(parts[0])
    return "\n".join(parts)


def _table_meant(name: str, tables: list[str]) -> str | None:
    """Models quote, pluralise and recase names. The definition shows them the real one."""
    by_folded = {table.casefold(): table for table in tables}
    nearest = get_close_matches(name.strip(" \n\"'`[]").casefold(), by_folded, n=1, cutoff=0.85)
    return by_folded[nearest[0]] if nearest else None


async def _foreign_keys(settings: Settings) -> str:
    keys = [
        f"{key.table}({', '.join(key.columns)}) REFERENCES "
        f"{key.referenced_table}({', '.join(key.referenced_columns)})"
        for key in settings.database.foreign_keys()
    ]
    return "\n".join(keys) or "There are no foreign keys."


async def _query(settings: Settings, query: str) -> str:
    return show_rows(await settings.database.aquery(query), settings.options.max_rows)


TOOLS = {
    "sql_db_list_tables": Tool(_list_tables, "Lists the tables."),
    "sql_db_schema": Tool(
        _schema,
        "Shows the definition and sample rows of tables.",
        {"table_names": "Table names, separated by commas."},
    ),
    "sql_db_foreign_keys": Tool(_foreign_keys, "Shows the columns on which tables join."),
    QUERY_TOOL: Tool(
        _query, "Runs one read-only query and shows its rows.", {"query": "One SELECT statement."}
    ),
}

TOOL_SCHEMAS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": tool.description,
            "parameters": {
                "type": "object",
                "properties": {
                    parameter: {"type": "string", "description": description}
                    for parameter, description in tool.parameters.items()
                },
                "required": list(tool.parameters),
            },
        },
    }
    for name, tool in TOOLS.items()
]


async def run_tool(call: ToolCall, settings: Settings) -> ToolMessage:
    try:
        if call["name"] not in TOOLS:
            raise BadCall(f'There is no tool "{call["name"]}". Choose from: {", ".join(TOOLS)}')
        tool = TOOLS[call["name"]]
        result = await tool.run(settings, *(_text(call["args"], key) for key in tool.parameters))
    except (BadCall, QueryError) as error:
        return _failure(call, str(error))
    return ToolMessage(result, name=call["name"], tool_call_id=call["id"] or "")


def reject(call: InvalidToolCall) -> ToolMessage:
    return _failure(call, "The arguments were cut off or were not valid JSON. Try again.")


def _text(arguments: dict[str, Any], key: str) -> str:
    value = arguments.get(key)
    if key == "table_names" and isinstance(value, list):
        value = ", ".join(map(str, value))
    if not isinstance(value, str):
        raise BadCall(f'This tool needs the argument "{key}", as a string.')
    return value


def _failure(call: ToolCall | InvalidToolCall, problem: str) -> ToolMessage:
    return ToolMessage(
        f"Error: {problem}", name=call["name"], tool_call_id=call["id"] or "", status="error"
    )

"""The same agent and scorer in Inspect AI, with its display off."""

import json
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import ToolDef

from benchmarks.speed.workload import Shop

url, concurrency = sys.argv[1], int(sys.argv[2])
shop = Shop()


async def sql_db_list_tables() -> str:
    """Lists the tables."""
    return shop.tables()


async def sql_db_schema(table_names: str) -> str:
    """Shows the definition and sample rows of tables.

    Args:
        table_names: The table.
    """
    return shop.schema(table_names)


async def sql_db_query(query: str) -> str:
    """Runs one query.

    Args:
        query: The SQL.
    """
    return str(shop.rows(query))


@scorer(metrics=[accuracy()])
def execution_match():
    async def score(state, target):
        candidate = state.messages[-3].tool_calls[0].arguments["query"]
        return Score(value=int(shop.matches(target.text, candidate)))

    return score


tools = [ToolDef(each).as_tool() for each in (sql_db_list_tables, sql_db_schema, sql_db_query)]
task = Task(
    dataset=[Sample(input=case["question"], target=case["gold_sql"]) for case in shop.cases],
    solver=[system_message("Answer from the database."), use_tools(tools), generate()],
    scorer=execution_match(),
)
[log] = eval(
    task,
    model="openai-api/standin/stand-in",
    model_base_url=url,
    max_connections=concurrency,
    max_samples=concurrency,
    display="none",
)
share = log.results.scores[0].metrics["accuracy"].value
print(json.dumps({"passed": round(share * len(shop.cases))}))

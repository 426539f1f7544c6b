"""Tells a query that could be the answer from one that only looks at the data."""

import re
import unicodedata
from typing import TYPE_CHECKING

from sql_agent_pipeline.sql.extract import extract_sql
from sql_agent_pipeline.sql.parse import parsed

if TYPE_CHECKING:
    from sqlglot import exp


def sums_or_ranks(sql: str, dialect: str) -> bool:
    tree = parsed(extract_sql(sql) or sql, dialect)
    return not tree or _sums_or_ranks(tree)


def computes(sql: str, dialect: str) -> bool:
    """Whether it joins, totals or ranks, and so does more than show a table's values."""
    from sqlglot import exp

    tree = parsed(extract_sql(sql) or sql, dialect)
    if not tree or _sums_or_ranks(tree) or tree.find(exp.Join, exp.Subquery, exp.Avg):
        return True
    return bool(tree.find(exp.Count) and not tree.args.get("group"))


def narrows(sql: str, dialect: str, questions: list[str]) -> bool:
    """Whether it puts the largest first, or filters by a value that the user did not give."""
    from sqlglot import exp

    if not (tree := parsed(extract_sql(sql) or sql, dialect)):
        return True
    filters = tree.find_all(exp.Where, exp.Having)
    literals = (one.name.strip("%") for part in filters for one in part.find_all(exp.Literal))
    asked = _letters(" ".join(questions))
    descends = any(key.args.get("desc") for key in tree.find_all(exp.Ordered))
    return descends or not all(
        re.search(rf"(?<!\w){re.escape(_letters(text))}", asked) for text in literals
    )


def _sums_or_ranks(tree: "exp.Expr") -> bool:
    from sqlglot import exp

    is_cut_off = tree.args.get("order") and tree.args.get("limit")
    return bool(tree.find(exp.Sum) or (is_cut_off and not _lists_values(tree)))


def _lists_values(tree: "exp.Expr") -> bool:
    """Agents are told to limit every query, and sort a list of values by the value itself."""
    key, limit, columns = tree.args["order"].expressions[0], tree.args["limit"], tree.expressions
    if not columns or (len(columns) > 1 and not tree.args.get("distinct")) or key.args.get("desc"):
        return False
    first = columns[0].unalias()
    names = {"1", columns[0].alias_or_name.casefold(), first.name.casefold()} - {"", "*"}
    is_by_value = key.this == first or key.this.name.casefold() in names
    return is_by_value and (limit.text("expression") or limit.text("count")) not in ("", "1")


def _letters(text: str) -> str:
    """An agent may look for "García" as "garcia"."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))

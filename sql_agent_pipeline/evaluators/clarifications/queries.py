"""Tells a query that could be the answer from one that only looks at the data."""

import re
import unicodedata
from typing import TYPE_CHECKING

from sql_agent_pipeline.sql.extract import extract_sql
from sql_agent_pipeline.sql.parse import parsed

if TYPE_CHECKING:
    from sqlglot import exp

# The first rows by name rank nothing. Those by id may be the oldest.
_NAME = re.compile("(?:name|title|code)$", re.IGNORECASE)
_ID = re.compile(r"(?i:(?:^|[_ ])id)$|[a-z]I[dD]$")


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
    """Whether it takes the largest or the oldest, or filters by a value that nobody gave."""
    from sqlglot import exp

    if not (tree := parsed(extract_sql(sql) or sql, dialect)):
        return True
    filters = tree.find_all(exp.Where, exp.Having)
    literals = (one.name.strip("%") for part in filters for one in part.find_all(exp.Literal))
    asked = _letters(" ".join(questions))
    descends = any(key.args.get("desc") for key in tree.find_all(exp.Ordered))
    return (
        descends
        or _is_cut_off_by(_ID, tree)
        or not all(re.search(rf"(?<!\w){re.escape(_letters(text))}", asked) for text in literals)
    )


def _sums_or_ranks(tree: "exp.Expr") -> bool:
    from sqlglot import exp

    is_cut_off = tree.args.get("order") and tree.args.get("limit")
    return bool(tree.find(exp.Sum) or (is_cut_off and not _lists_values(tree)))


def _lists_values(tree: "exp.Expr") -> bool:
    """Agents are told to limit every query, and sort a list by its values, its names or its ids."""
    key, limit, columns = tree.args["order"].expressions[0], tree.args["limit"], tree.expressions
    size = limit.text("expression") or limit.text("count")
    if not columns or key.args.get("desc") or size in ("", "1"):
        return False
    if _is_cut_off_by(_NAME, tree) or _is_cut_off_by(_ID, tree):
        return True
    groups = tree.args["group"].expressions if tree.args.get("group") else []
    listed = [_resolved(groups[0], columns)] if len(groups) == 1 else []
    if len(columns) == 1 or tree.args.get("distinct"):
        listed.append(columns[0].unalias())
    return any(_is_same(_resolved(key.this, columns), one) for one in listed)


def _is_cut_off_by(column: re.Pattern[str], tree: "exp.Expr") -> bool:
    """Whether it keeps the first rows in the order of a column with such a name."""
    from sqlglot import exp

    if not (tree.args.get("order") and tree.args.get("limit")):
        return False
    key = _resolved(tree.args["order"].expressions[0].this, tree.expressions)
    return isinstance(key, exp.Column) and bool(column.search(key.name))


def _resolved(key: "exp.Expr", columns: "list[exp.Expr]") -> "exp.Expr":
    """What a position or an alias in ORDER BY or GROUP BY stands for."""
    from sqlglot import exp

    for position, column in enumerate(columns, start=1):
        is_alias = isinstance(key, exp.Column) and key.name.casefold() == column.alias.casefold()
        if is_alias or (key.is_int and key.to_py() == position):
            return column.unalias()
    return key


def _is_same(one: "exp.Expr", other: "exp.Expr") -> bool:
    from sqlglot import exp

    if isinstance(one, exp.Column) and isinstance(other, exp.Column):
        return one.name.casefold() == other.name.casefold()
    return one == other and not one.is_star


def _letters(text: str) -> str:
    """An agent may look for "García" as "garcia"."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))

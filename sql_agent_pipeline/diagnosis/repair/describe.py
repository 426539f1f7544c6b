"""Says what a repair changes, and names the group of cases that need the same kind of repair."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import ErrorLevel, exp

from sql_agent_pipeline.diagnosis.repair.columns import origin_of
from sql_agent_pipeline.diagnosis.repair.differences import (
    CLAUSES,
    SET_OPERATION,
    has_same_conditions,
)
from sql_agent_pipeline.diagnosis.repair.swap import Clause, Swap, is_kept
from sql_agent_pipeline.support.text import count_of, listing, one_line, with_visible_spaces

_TEXT_LENGTH = 300
_STEPS_SHOWN = 8
_TITLES = {
    "GROUP BY": "The grouping is wrong",
    "ORDER BY": "The order is wrong",
    "LIMIT": "The limit is wrong",
    "WITH": "A CTE is wrong",
    "WINDOW": "The result is calculated differently",
    SET_OPERATION: "Results are combined differently",
}


class _Texts(NamedTuple):
    old: str
    new: str

    def inside(self, clause: Clause) -> "_Texts":
        """Without the clause's keyword, for a sentence that has named it."""
        return _Texts(*(text.removeprefix(f"{clause.keyword} ") for text in self))


def edits_of(swaps: Sequence[Swap], dialect: str) -> list[str]:
    """A sentence for each clause."""
    by_clause = defaultdict(list)
    for swap in swaps:
        old, new = _texts(swap, dialect).inside(swap.clause)
        action = f"replace {old} with {new}" if old and new else f"add {new}" if new else None
        by_clause[swap.clause].append(action or f"remove {old}")
    for steps in by_clause.values():
        if (more := len(steps) - _STEPS_SHOWN) > 0:
            steps[_STEPS_SHOWN:] = [f"make {count_of(more, 'more edit')}"]
    return [f"In {_name(clause)}, {', and '.join(steps)}." for clause, steps in by_clause.items()]


def summary_of(swaps: Sequence[Swap], dialect: str, verb: str, rewritten: Sequence[str]) -> str:
    """As in "Restoring 'dog' alone fixes it". There, `verb` is "restoring"."""
    texts = [_texts(swap, dialect) for swap in swaps]
    parts = {verb: [t.new for t in texts if t.new], "removing": [t.old for t in texts if not t.new]}
    parts["rewriting"] = list(rewritten)
    actions = " and ".join(f"{how} {_counted(what)}" for how, what in parts.items() if what)
    actions = actions[0].upper() + actions[1:]
    if len(texts) > 1 or rewritten:
        return f"{actions} fixes it."
    [(old, new)] = texts
    return f"{actions} alone fixes it" + (f"; the query has {old}." if old and new else ".")


def _counted(texts: Sequence[str]) -> str:
    counts = Counter(texts).items()
    return listing([text if count == 1 else f"{text} in {count} places" for text, count in counts])


def differences_of(clauses: Sequence[Swap], dialect: str) -> list[str]:
    """How the failing query differs from the donor, with no claim on which difference matters."""
    differences = []
    for swap in clauses:
        while len(swap.parts) == 1 and (swap.parts[0].parts or len(swap.old) == 1):
            [swap] = swap.parts
        now, was = _texts(swap, dialect).inside(swap.clause)
        how = f"{was} became {now}" if was and now else f"{now} was added" if now else None
        differences.append(f"In {_name(swap.clause)}, {how or f'{was} was dropped'}.")
    return differences


def title_of(swaps: Sequence[Swap]) -> str:
    if len(titles := set(map(_title, swaps))) == 1:
        return titles.pop()
    used = {swap.clause.keyword for swap in swaps}
    keywords = [keyword for keyword in (*CLAUSES, SET_OPERATION) if keyword in used]
    if len(keywords) == 1:
        return f"Several parts of {_name(Clause(keywords[0], 0, ''))} are wrong"
    if "FROM" in keywords or SET_OPERATION in keywords or len(keywords) > 2:
        return "The query is built differently, in several clauses"
    return f"{listing(keywords)} are both wrong"


def _title(swap: Swap) -> str:
    keyword = swap.clause.keyword
    old, new = (next(iter(nodes), None) for nodes in (swap.old, swap.new))
    if old and new and old.is_string and new.is_string and old.name.lower() == new.name.lower():
        return "A value is written in another letter case"
    if keyword in _TITLES:
        return _TITLES[keyword]
    if keyword == "SELECT":
        return _output_title(swap)
    if keyword == "FROM":
        return _join_title(swap)
    is_listed = all(
        isinstance(node.parent, exp.In) and node.arg_key == "expressions"
        for node in (*swap.old, *swap.new)
    )
    if is_listed and not (old and new):
        return "A filter compares with the wrong value"
    if not old or not new:
        return "A filter is missing" if new else "There is a filter too many"
    if isinstance(old, exp.Column) and isinstance(new, exp.Column):
        return "A filter is on the wrong column"
    if not old.find(exp.Column, exp.Query) and not new.find(exp.Column, exp.Query):
        return "A filter compares with the wrong value"
    if has_same_conditions(old, new):
        return "Filters are combined differently"
    return "A filter has the wrong condition"


def _output_title(swap: Swap) -> str:
    nodes = (*swap.old, *swap.new)
    if any(isinstance(node, exp.Distinct) for node in nodes):
        return "Duplicates are treated differently"
    if not swap.old:
        return "A column is missing from the result"
    are_items = all(isinstance(node.parent, exp.Select | exp.Alias) for node in nodes)
    if are_items and all(isinstance(node.unalias(), exp.Column | exp.Star) for node in nodes):
        return "The wrong columns are returned"
    return "The result is calculated differently"


def _join_title(swap: Swap) -> str:
    nodes = (*swap.old, *swap.new)
    if any(is_kept(part) for node in swap.new for part in node.walk()):
        return "The kind of join is wrong"
    if not any(isinstance(node, exp.From | exp.Join | exp.Table | exp.Subquery) for node in nodes):
        return "Tables are joined on the wrong condition"
    old, new = (
        {table.name.lower() for node in side for table in node.find_all(exp.Table)}
        for side in (swap.old, swap.new)
    )
    return "Tables are joined differently" if old == new else "The wrong tables are read"


def _name(clause: Clause) -> str:
    is_clause = clause.keyword != SET_OPERATION
    name = f"the {clause.keyword} clause" if is_clause else "the way that results are combined"
    return f"{name} of {clause.place}" if clause.place else name


def _texts(swap: Swap, dialect: str) -> _Texts:
    """Aliases differ between the queries, so columns are shown with their tables, or bare."""
    nodes = (*swap.old, *swap.new)
    tables = {origin_of(column) for node in nodes for column in node.find_all(exp.Column)}
    names_tables = len(tables) > 1 or swap.clause.keyword == "FROM"  # A join has two at least.

    def without_aliases(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Table):
            node.set("alias", None)
        elif isinstance(node, exp.Literal):
            node.set("this", with_visible_spaces(node.name))
        elif isinstance(node, exp.Column) and (origin := origin_of(node)) and origin.table:
            side = f"_{origin.number + 1}" if origin.number else ""
            table = exp.Identifier(this=origin.table + side) if names_tables else None
            node.set("table", table)
        return node

    def text_of(side: Sequence[exp.Expr]) -> str:
        text = ""
        for node in side:
            is_next_item = node.arg_key == "expressions" and node.index and text
            text += ", " if is_next_item else " "
            shown = node.transform(without_aliases)
            text += shown.sql(dialect, comments=False, unsupported_level=ErrorLevel.IGNORE).strip()
        return one_line(text, _TEXT_LENGTH)

    if any(is_kept(part) and not part.meta["kept"] for node in swap.new for part in node.walk()):
        return _Texts("", text_of(swap.new).strip("… "))  # The whole old query is an operand.
    return _Texts(*(_operator_texts(swap) or map(text_of, (swap.old, swap.new))))


def _operator_texts(swap: Swap) -> tuple[str, str] | None:
    """For a swap that keeps the operands, and changes only what joins them."""
    if len(swap.old) != 1 or len(swap.new) != 1:
        return None
    [old], [new] = swap.old, swap.new
    if is_kept(new):
        side = "after" if new.meta["kept"] == "this" else "before"
        return f"{_operator(old)} and the query {side} it", ""
    if (operands := list(new.iter_expressions())) and all(map(is_kept, operands)):
        return _operator(old), _operator(new)
    return None


def _operator(node: exp.Expr) -> str:
    if isinstance(node, exp.Join):
        return f"{node.side or node.kind or 'INNER'} JOIN"
    return node.key.upper() + ("" if node.args.get("distinct") else " ALL")

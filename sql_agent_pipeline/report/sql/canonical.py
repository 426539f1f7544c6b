"""Parses a query into a tree in which aliases, case and formatting no longer show."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

Schema = Mapping[str, Sequence[str]]
"""The columns of each table."""


@dataclass(frozen=True)
class Names:
    """A database's tables and columns as it spells them, by their names in lower case."""

    tables: dict[str, str]
    columns: dict[str, dict[str, str]]

    @classmethod
    def of(cls, schema: Schema) -> "Names":
        return cls(
            {table.lower(): table for table in schema},
            {table.lower(): {c.lower(): c for c in columns} for table, columns in schema.items()},
        )


def canonical(sql: str, dialect: str, names: Names) -> exp.Expr:
    """Every column comes out as table.column. Raises SqlglotError for what does not parse."""
    tree = sqlglot.parse_one(sql, dialect=dialect)
    for node in tree.walk():
        node.comments = None
    scopes = traverse_scope(tree)
    tables = {id(scope): _tables_of(scope, names) for scope in scopes}
    for scope in scopes:
        visible = [tables.get(id(outer), {}) for outer in _outwards(scope)]
        _expand_outputs(scope, visible[0], names)
        for column in [node for node in scope.walk() if type(node) is exp.Column]:
            column.replace(_resolved(column, visible, names, dialect))
    for table in tree.find_all(exp.Table):
        table.set("alias", None)
        if isinstance(table.this, exp.Identifier):
            table.set("this", _name(names.tables.get(table.name.lower(), table.name.lower())))
    for alias in list(tree.find_all(exp.Alias)):
        alias.replace(alias.this)
    for subquery in tree.find_all(exp.Subquery):
        subquery.set("alias", None)
    for ordered in tree.find_all(exp.Ordered):
        ordered.set("desc", ordered.args.get("desc") or None)
    return tree.unnest()


def _outwards(scope: Scope | None) -> Iterator[Scope]:
    while scope:
        yield scope
        scope = scope.parent


def _tables_of(scope: Scope, names: Names) -> dict[str, tuple[str, str]]:
    """For each alias, its table and a label that tells the sides of a self-join apart."""
    found, uses = {}, Counter[str]()
    for alias, source in scope.sources.items():
        if isinstance(source, exp.Table):
            table = source.name.lower()
            uses[table] += 1
            label = names.tables.get(table, table)
            found[alias.lower()] = table, label if uses[table] == 1 else f"{label}_{uses[table]}"
        elif alias in scope.selected_sources:
            found[alias.lower()] = "", ""
    return found


def _expand_outputs(scope: Scope, tables: dict[str, tuple[str, str]], names: Names) -> None:
    """Write out `ORDER BY 2` and `HAVING total > 5` as the expressions that they stand for."""
    select = scope.expression
    if not isinstance(select, exp.Select):
        return
    outputs = select.expressions
    aliased = {output.alias.lower(): output.this for output in outputs if output.alias}
    real = {column for table, _ in tables.values() for column in names.columns.get(table, ())}
    for key in ("group", "having", "order"):
        clause = select.args.get(key)
        for node in list(clause.walk(prune=lambda n: isinstance(n, exp.Query))) if clause else ():
            stands_alone = isinstance(node.parent, exp.Group | exp.Ordered)
            name = node.name.lower()
            if stands_alone and isinstance(node, exp.Literal) and node.is_int:
                if 0 < int(name) <= len(outputs):
                    node.replace(outputs[int(name) - 1].unalias().copy())
            elif isinstance(node, exp.Column) and not node.table and name in aliased:
                means_output = name not in real or isinstance(node.parent, exp.Ordered)
                node.replace(aliased[name].copy() if means_output else node)


def _resolved(
    column: exp.Column, visible: list[dict[str, tuple[str, str]]], names: Names, dialect: str
) -> exp.Expr:
    name, alias = column.name.lower(), column.table.lower()
    owners = (
        owner
        for tables in visible
        for key, owner in tables.items()
        if (key == alias if alias else name in names.columns.get(owner[0], ()))
    )
    owner = next(owners, None)
    is_quoted = column.this.args.get("quoted")
    if not owner and not alias and is_quoted and dialect == "sqlite" and names.tables:
        return exp.Literal.string(column.name)  # SQLite reads an unknown "name" as text.
    own = list(visible[0].values())
    table, label = owner or (own[0] if len(own) == 1 else ("", ""))
    if column.is_star:
        return exp.Star() if len(own) == 1 else exp.Column(this=exp.Star(), table=_name(label))
    spelled = names.columns.get(table, {}).get(name, name)
    return exp.Column(this=_name(spelled), table=_name(label) if label else None)


def _name(text: str) -> exp.Identifier:
    return exp.Identifier(this=text, quoted=False)

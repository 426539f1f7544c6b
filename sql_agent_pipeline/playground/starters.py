"""Four questions of rising difficulty, made from a database's schema."""

import re

from sql_agent_pipeline.databases import Database

_NUMERIC = re.compile("int|real|num|dec|float|double", re.I)


def starter_questions(database: Database) -> list[str]:
    keys = [key for key in database.foreign_keys() if key.table != key.referenced_table]
    linked = [name for key in keys for name in (key.table, key.referenced_table)]
    tables = sorted(database.tables(), key=linked.count, reverse=True)
    if not tables:
        return []
    key_columns = {(key.table, column) for key in keys for column in key.columns}
    measures: list[tuple[str, str]] = []
    labels: list[tuple[str, str]] = []
    for table in tables:
        for each in database.columns(table):
            is_key = each.primary_key or (table, each.name) in key_columns
            if not is_key and _words(each.name).split()[-1:] not in (["id"], ["year"]):
                kind = measures if _NUMERIC.search(each.type) else labels
                kind.append((_words(table), _words(each.name)))
    main = _words(tables[0])
    table, column = (measures or labels or [(main, _words(database.columns(tables[0])[0].name))])[0]
    questions = [
        f"How many {_plural(main)} are there?",
        f"What is the average {column} in {table}?"
        if measures
        else f"How many different values of {column} are there in {table}?",
    ]
    if not keys:
        return [
            *questions,
            f"Which five values of {column} are the most common in {table}?",
            f"Which values of {column} occur in {table} more often than the average value does?",
        ]
    key = max(keys, key=lambda key: linked.count(key.referenced_table))
    parent, child = _plural(key.referenced_table), _plural(key.table)
    return [
        *questions,
        f"Which five {parent} have the most {child}?",
        f"How many {parent} have more {child} than the average among {parent}?",
    ]


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower().strip() or name


def _plural(table: str) -> str:
    words = _words(table)
    return words if words.endswith("s") else f"{words} records"

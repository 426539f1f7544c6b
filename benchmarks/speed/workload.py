"""The database and cases that every contender gets. Each case has its own gold query."""

import json
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

_DATABASE = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, total REAL);
CREATE INDEX by_customer ON orders (customer);
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 59999)
INSERT INTO orders SELECT i, i / 3, i % 97 FROM n;
"""


def gold_sql(number: int) -> str:
    return f"SELECT id, total FROM orders WHERE customer = {number}"


def candidate_sql(number: int) -> str:
    return f"SELECT o.id, o.total FROM orders AS o WHERE o.customer = {number} ORDER BY o.total"


def write_workload(folder: Path, cases: int) -> None:
    with closing(sqlite3.connect(folder / "shop.sqlite")) as database:
        database.executescript(_DATABASE)
    rows = (
        {"id": str(n), "question": f"List the orders of customer {n}.", "gold_sql": gold_sql(n)}
        for n in range(cases)
    )
    (folder / "cases.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


class Shop:
    """The peers' tools and scorer: plain sqlite3 in their own process, with no guard."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("shop.sqlite", check_same_thread=False)
        self.cases = [json.loads(line) for line in Path("cases.jsonl").read_text().splitlines()]

    def rows(self, sql: str) -> list[tuple]:
        return self._database.execute(sql).fetchall()

    def tables(self) -> str:
        return str(self.rows("SELECT name FROM sqlite_master WHERE type = 'table'"))

    def schema(self, table: str) -> str:
        found = self._database.execute("SELECT sql FROM sqlite_master WHERE name = ?", [table])
        return f"{found.fetchone()[0]}\n{self.rows(f'SELECT * FROM {table} LIMIT 3')}"

    def matches(self, gold: str, candidate: str) -> bool:
        return Counter(self.rows(gold)) == Counter(self.rows(candidate))

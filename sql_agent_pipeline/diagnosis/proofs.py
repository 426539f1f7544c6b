"""Looks for the repair of each failing query, within one budget of queries and time."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from sql_agent_pipeline.config.schema import Limits
from sql_agent_pipeline.diagnosis.findings import Proof, ProofSource
from sql_agent_pipeline.diagnosis.repair import describe
from sql_agent_pipeline.diagnosis.repair.columns import Schema
from sql_agent_pipeline.diagnosis.repair.search import BROKEN_TREE, QueryPair, smallest_repair
from sql_agent_pipeline.sql.parse import mentions, tokenize

_QUERIES = 5000
_BILLED_QUERIES = 20
# One case may take this share of the budget, so that a hard one leaves some for the others.
_SHARE_OF_A_CASE = 0.4
# A larger repair from the last passing query is worth checking against the gold query's.
_SMALL_REPAIR = 2
_VERBS: dict[ProofSource, str] = {"baseline": "restoring", "gold": "using the gold query's"}


@dataclass
class Budget:
    queries: int
    seconds: float

    @classmethod
    def of(cls, limits: Limits, *, is_billed: bool) -> "Budget":
        default = _BILLED_QUERIES if is_billed else _QUERIES
        queries = default if limits.repair_queries is None else limits.repair_queries
        return cls(queries, limits.repair_seconds)

    @property
    def is_spent(self) -> bool:
        return self.queries <= 0 or self.seconds <= 0

    def share(self, part: float) -> "Budget":
        return Budget(math.ceil(self.queries * part), self.seconds * part)


class ProofResult(NamedTuple):
    proof: Proof | None
    was_cut_short: bool


class Prover:
    def __init__(self, budget: Budget):
        self._budget = budget
        self._allowance = budget.share(_SHARE_OF_A_CASE)

    def prove(
        self,
        failing: str,
        donors: list[tuple[ProofSource, str]],
        dialect: str,
        schema: Schema,
        passes: Callable[[str], bool | None],
        error: str = "",
    ) -> ProofResult:
        """`passes` runs a query, and gives None if it cannot tell.

        `error` is what the database said, if it rejected the failing query.
        """
        trials = _Trials(passes, self._budget, replace(self._allowance))
        proofs = []
        for proof in _proofs(failing, donors, dialect, schema, trials, error):
            proofs.append(proof)
            if len(proof.edits) <= _SMALL_REPAIR:
                break
        return ProofResult(
            min(proofs, key=lambda p: len(p.edits), default=None), trials.was_cut_short
        )


class _Trials:
    """Runs each candidate once, and charges it to the budgets."""

    def __init__(self, passes: Callable[[str], bool | None], *budgets: Budget):
        self._passes, self._budgets = passes, budgets
        self._last_charged = time.monotonic()
        self.was_cut_short = False
        self.passes = cache(self._run)

    def has_budget(self) -> bool:
        self._charge(queries=0)  # Making a candidate takes time, even one that is never run.
        self.was_cut_short |= any(budget.is_spent for budget in self._budgets)
        return not self.was_cut_short

    def _run(self, sql: str) -> bool:
        passed = self._passes(sql)
        self._charge(queries=1)
        self.was_cut_short = passed is None
        return bool(passed)

    def _charge(self, queries: int) -> None:
        now = time.monotonic()
        for budget in self._budgets:
            budget.queries -= queries
            budget.seconds -= now - self._last_charged
        self._last_charged = now


def _proofs(
    failing: str,
    donors: list[tuple[ProofSource, str]],
    dialect: str,
    schema: Schema,
    trials: _Trials,
    error: str,
) -> Iterator[Proof]:
    for source, donor in donors:
        if not (pair := trials.has_budget() and QueryPair.of(failing, donor, dialect, schema)):
            continue
        with suppress(*BROKEN_TREE):
            swaps = smallest_repair(pair, trials.passes, trials.has_budget)
            if swaps and (sql := pair.sql(swaps)):
                rewritten = _rewritten(failing, pair.sql([]) or failing, dialect, error)
                edits = describe.edits_of(swaps, dialect)
                edits += [f"Rewrite {word}, which this database rejects." for word in rewritten]
                summary = describe.summary_of(swaps, dialect, _VERBS[source], rewritten)
                summary += " The search was cut short, so less may do." * trials.was_cut_short
                yield Proof(sql, edits, source, describe.title_of(swaps), summary)


def _rewritten(failing: str, written_out: str, dialect: str, error: str) -> list[str]:
    """sqlglot translates what it reads, as ILIKE for SQLite, and that is part of the repair."""
    before, after = (
        {token.text.upper() for token in tokenize(sql, dialect)} for sql in (failing, written_out)
    )
    # SQLite names only the first character of an operator that it does not know.
    return sorted(w for w in before - after if mentions(error, w) or f'token: "{w[:1]}"' in error)

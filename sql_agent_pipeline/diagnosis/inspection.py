"""Analyses a regressed case's queries on its database."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases import Database, open_database
from sql_agent_pipeline.diagnosis.causes import Analysis, failed_query_score, query_of
from sql_agent_pipeline.diagnosis.findings import DifferingRows, ProofSource
from sql_agent_pipeline.diagnosis.proofs import Budget, Prover
from sql_agent_pipeline.diagnosis.repair.columns import Schema
from sql_agent_pipeline.diagnosis.repair.describe import differences_of
from sql_agent_pipeline.diagnosis.repair.search import BROKEN_TREE, QueryPair
from sql_agent_pipeline.errors import PipelineError
from sql_agent_pipeline.evaluators.scorer import Scorer
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.records.score import Score
from sql_agent_pipeline.sql.parse import matches_any
from sql_agent_pipeline.support.text import listing, one_line, with_visible_spaces

_QUERY_BUDGET_SECONDS = 20
_COLUMNS_SHOWN = 12
_CELL_LENGTH = 80


class Inspector:
    """If a database is missing or slow, the report has less detail but is still written."""

    def __init__(self, project: Project, dataset: Dataset):
        self._project = project
        self._fixtures = dataset.fixtures
        self._databases: dict[str, Database] = {}
        self._schema_of = cache(self._read_schema)
        self._seconds_left: float = _QUERY_BUDGET_SECONDS
        for name, fixture in dataset.fixtures.items():
            with suppress(PipelineError):
                self._databases[name] = open_database(project, fixture, one_snapshot=True)
        self.is_billed = any(database.is_billed for database in self._databases.values())

    def prover(self, share: float = 1) -> Prover:
        """With a budget of its own: this share of what the limits allow."""
        return Prover(Budget.of(self._project.config.limits, is_billed=self.is_billed).share(share))

    def analyse(
        self,
        case: Case,
        output: Output,
        last_pass: str | None,
        failed: Sequence[Score],
        prover: Prover,
    ) -> Analysis:
        if output.fault or not (sql := query_of(output)):
            return Analysis()
        dialect, schema = self._fixtures[case.database].engine, self._schema_of(case.database)
        differences = _differences(sql, last_pass, dialect, schema) if last_pass else None
        # Only a failure of the rows can be repaired without asking a model.
        on_rows = self._row_evaluators(case)
        others = [score.evaluator for score in failed if score.evaluator not in on_rows]
        if len(others) == len(failed):
            return Analysis(differences)
        donors: list[tuple[ProofSource, str]] = [("baseline", last_pass)] if last_pass else []
        donors += [("gold", gold) for gold in case.gold_sql]
        passes = partial(self._scorer.rows_pass, case)
        error = rejected.reason if (rejected := failed_query_score(failed)) else ""
        proof, was_cut_short = prover.prove(sql, donors, dialect, schema, passes, error)
        if proof and others:
            caveat = f"That mends the rows; {listing(others)} failed too, and may still."
            proof = replace(proof, summary=f"{proof.summary} {caveat}")
        return Analysis(differences, proof, was_cut_short)

    def with_chosen_query(self, case: Case, output: Output) -> Output:
        """Only format 1 stored an output without the choice."""
        if output.sql_source is None and case.database in self._databases:
            with suppress(PipelineError):
                return self._scorer.with_chosen_query(case, output)
        return output

    def rows(self, case: Case, sql: str) -> DifferingRows | None:
        if case.database not in self._databases or self._seconds_left <= 0:
            return None
        started, diff = time.monotonic(), None
        with suppress(PipelineError):
            diff = self._scorer.row_diff(case, sql)
        self._seconds_left -= time.monotonic() - started
        if not diff or not (diff.missing or diff.extra):
            return None
        missing, extra = (
            [[self._cell(value) for value in row[:_COLUMNS_SHOWN]] for row in rows]
            for rows in (diff.missing, diff.extra)
        )
        columns = [one_line(name, _CELL_LENGTH) for name in diff.columns[:_COLUMNS_SHOWN]]
        return DifferingRows(columns, missing, extra, diff.missing_count, diff.extra_count)

    def close(self) -> None:
        for database in self._databases.values():
            database.close()

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._project, self._databases, with_judge=False)

    def _row_evaluators(self, case: Case) -> list[str]:
        if case.database in self._databases:
            with suppress(PipelineError):
                return self._scorer.row_evaluators(case)
        return []

    def _read_schema(self, name: str) -> Schema:
        if database := self._databases.get(name):
            with suppress(PipelineError):
                return {
                    table.lower(): frozenset(c.name.lower() for c in database.columns(table))
                    for table in database.tables()
                }
        return {}

    def _cell(self, value: Any) -> str | None:
        if value is None:
            return None
        return one_line(with_visible_spaces(self._project.redact(str(value))), _CELL_LENGTH)


def _differences(sql: str, last_pass: str, dialect: str, schema: Schema) -> list[str] | None:
    """Empty only for the same query, since the trees leave out aliases, which can matter."""
    if matches_any(sql, [last_pass], dialect):
        return []
    with suppress(*BROKEN_TREE):
        if pair := QueryPair.of(sql, last_pass, dialect, schema):
            return differences_of(pair.clauses, dialect) or None
    return None

"""What each asset shows in the Dagster UI."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg
import pandas as pd
from duckdb import DuckDBPyConnection

from sql_agent_pipeline.databases import Fixture
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.records import Dataset, Judgement, Result, Sample, Scores
from sql_agent_pipeline.report import Reports

Metadata = dict[str, Any]

_ROW_COUNT = "dagster/row_count"
_MOST_ROWS = 50


def of_fixtures(fixtures: Mapping[str, Fixture]) -> Metadata:
    rows = [
        (name, table, count)
        for name, fixture in fixtures.items()
        for table, count in fixture.row_counts.items()
    ]
    tables = pd.DataFrame(rows, columns=["database", "table", "rows"])
    return {
        _ROW_COUNT: int(tables["rows"].sum()),
        "databases": len(fixtures),
        "tables": _table(tables),
    }


def of_dataset(dataset: Dataset) -> Metadata:
    cases = pd.DataFrame(
        [(case.id, case.database, case.question, case.tags) for case in dataset.cases],
        columns=["id", "database", "question", "tag"],
    )
    return {
        _ROW_COUNT: len(cases),
        "cases by tag": _table(cases["tag"].explode().value_counts().reset_index(name="cases")),
        "first cases": _table(cases.drop(columns="tag").head(10)),
        **dataset.sources,
    }


def of_samples(evaluation: StoredEvaluation, samples: Sequence[Sample]) -> Metadata:
    outputs = pd.DataFrame(
        [(s.output.latency_s, s.output.input_tokens, s.output.output_tokens) for s in samples],
        columns=["latency", "input", "output"],
        dtype=float,
    )
    return _known(
        {
            _ROW_COUNT: len(samples),
            "evaluation": evaluation.id,
            "model": evaluation.manifest.model,
            "errors": sum(sample.output.error is not None for sample in samples),
            "input tokens": int(outputs["input"].sum()),
            "output tokens": int(outputs["output"].sum()),
            "median seconds": float(outputs["latency"].median()),
        }
    )


def of_scores(dataset: Dataset, scores: Scores) -> Metadata:
    rows = pd.DataFrame(
        [(*key, s.evaluator, s.status, s.reason) for key, found in scores.items() for s in found],
        columns=["case", "sample", "evaluator", "status", "reason"],
    )
    scored = rows[rows["status"].isin(["pass", "fail"])]
    rates = (scored["status"] == "pass").groupby(scored["evaluator"]).mean()
    failures = rows[rows["status"].isin(["fail", "error"]) & (rows["sample"] == 0)].head(_MOST_ROWS)
    questions = [dataset.by_id[case_id].question for case_id in failures["case"]]
    return {
        _ROW_COUNT: len(rows),
        **{f"{evaluator} pass rate": float(rate) for evaluator, rate in rates.items()},
        "failures": _table(failures.drop(columns="sample").assign(question=questions)),
    }


def of_changes(judgement: Judgement) -> Metadata:
    result, cases = judgement.result, judgement.dataset.by_id
    changes = pd.DataFrame(
        [(case_id, change, cases[case_id].question) for case_id, change in result.changes.items()],
        columns=["case", "change", "question"],
    )
    worst_first = changes.sort_values("change", key=lambda c: c != "regressed", kind="stable")
    return _known(
        {
            _ROW_COUNT: len(changes),
            "verdict": result.verdict,
            "baseline": result.baseline_id,
            "re-asks": result.reasks,
            "changes": _table(worst_first),
        }
    )


def of_trend(connection: DuckDBPyConnection, version: str) -> Metadata:
    trend = connection.execute(
        "SELECT strftime(started_at, '%Y-%m-%d %H:%M') AS started, trigger, verdict, pass_rate "
        "FROM trend WHERE version = ? ORDER BY started_at DESC",
        [version],
    ).df()
    return {_ROW_COUNT: len(trend), "trend": _table(trend)}


def of_report(result: Result, reports: Reports) -> Metadata:
    return _known(
        {
            "verdict": result.verdict,
            "pass rate": result.pass_rate,
            "cost (USD)": result.cost_usd,
            "report": dg.MetadataValue.url(reports.html.as_uri()),
            "report file": dg.MetadataValue.path(reports.html),
            "summary": dg.MetadataValue.md(reports.markdown.read_text("utf-8")),
        }
    )


def _table(frame: pd.DataFrame) -> dg.TableMetadataValue:
    """A table of plain text, in which nothing that a model wrote is taken for markup."""
    return dg.MetadataValue.table(
        [
            dg.TableRecord({column: _cell(value) for column, value in row.items()})
            for row in frame.head(_MOST_ROWS).to_dict("records")
        ],
        dg.TableSchema([dg.TableColumn(column) for column in frame.columns]),
    )


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return value[:500].encode(errors="backslashreplace").decode()
    return None if pd.isna(value) else value


def _known(values: Metadata) -> Metadata:
    return {key: value for key, value in values.items() if value is not None and value == value}

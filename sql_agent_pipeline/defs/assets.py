"""The seven assets. The value of each is the key of what it stored: a hash, or an evaluation id."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from sql_agent_pipeline.baseline.accept import record_evaluation
from sql_agent_pipeline.defs import evaluation_metadata, metadata
from sql_agent_pipeline.defs.checks import DATASET_CHECKS, check_dataset
from sql_agent_pipeline.defs.liveness import is_between_steps
from sql_agent_pipeline.defs.partitions import versions
from sql_agent_pipeline.defs.resources import history_connection
from sql_agent_pipeline.defs.verdict import NO_REGRESSIONS, check_version, conclude, report_links
from sql_agent_pipeline.diagnosis.culprits.experiment import explain_after_block
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.history import mirror
from sql_agent_pipeline.integrations.langsmith_experiments import publish_after_run
from sql_agent_pipeline.report.acceptances import add_acceptances
from sql_agent_pipeline.report.files import write_reports
from sql_agent_pipeline.runs.workbench import Workbench
from sql_agent_pipeline.support.hashes import hash_of
from sql_agent_pipeline.triggers.notifications import notify_verdict

Bench = dg.ResourceParam[Workbench]
Key = dg.MaterializeResult[str]

_asset = partial(dg.asset, group_name="sql_agent_pipeline", io_manager_key="evaluation_pins")


@_asset(kinds={"sqlite"})
def fixture_database(workbench: Bench) -> Key:
    """An immutable copy of each database that the cases need, stored under its content's hash."""
    fixtures = workbench.prepare_databases()
    content = hash_of({name: (f.schema_hash, f.rows_hash) for name, f in fixtures.items()})
    return _output(workbench.store.save_fixtures(fixtures), content, metadata.of_fixtures(fixtures))


@_asset(kinds={"yaml"}, check_specs=DATASET_CHECKS)
def evaluation_dataset(workbench: Bench, fixture_database: str) -> Iterator[Key]:
    """One row for each case: a question, its database, and what a right answer looks like."""
    dataset = workbench.build_dataset(workbench.store.fixtures(fixture_database))
    checks = check_dataset(workbench.project, dataset)
    yield _output(dataset.digest, dataset.digest, metadata.of_dataset(dataset), *checks)


@_asset(partitions_def=versions, kinds={"langgraph"})
def agent_outputs(
    context: dg.AssetExecutionContext, workbench: Bench, evaluation_dataset: str
) -> Key:
    """One row for each sample: the version's answer to a case, with its SQL and transcript."""
    _refuse_other_version(workbench, context.partition_key)
    is_running = partial(is_between_steps, context.instance, bool(workbench.project.config.cluster))
    run = workbench.ask(context.partition_key, evaluation_dataset, context.run.run_id, is_running)
    samples = [sample for _, sample in sorted(run.samples.by_key.items())]
    content = hash_of([(s.key, s.output.sql, s.output.answer, s.output.error) for s in samples])
    return _output(
        run.stored.id, content, evaluation_metadata.of_samples(run, samples, workbench.request)
    )


@_asset(partitions_def=versions, kinds={"pandas"})
def evaluator_scores(workbench: Bench, agent_outputs: str) -> Key:
    """One row for each sample and evaluator: pass, fail, skipped or error, with the reason."""
    run = workbench.run(agent_outputs)
    scores = run.score()
    details = evaluation_metadata.of_scores(run, scores, workbench.request)
    return _output(agent_outputs, hash_of(sorted(scores.items())), details)


@_asset(partitions_def=versions, kinds={"scipy"})
def confirmed_changes(workbench: Bench, evaluator_scores: str) -> Key:
    """One row for each case that changed since the baseline, after the suspects were re-asked."""
    evaluation = workbench.decide(evaluator_scores)
    content = hash_of(evaluation.result.verdict, evaluation.result.changes)
    return _output(evaluator_scores, content, evaluation_metadata.of_changes(evaluation))


@_asset(partitions_def=versions, kinds={"duckdb"})
def score_history(
    context: dg.AssetExecutionContext,
    workbench: Bench,
    evaluation_history: DuckDBResource,
    confirmed_changes: str,
) -> Key:
    """One row for each evaluation so far, in history.duckdb. One that passed joins the baseline."""
    evaluation = workbench.evaluation(confirmed_changes)
    record_evaluation(workbench.project, workbench.store, evaluation)
    details: dict[str, Any] = {"accepted": workbench.store.get(confirmed_changes).is_accepted}
    writer = partial(history_connection, evaluation_history)
    with mirror.updated(workbench.store, through=writer) as connection:
        if connection:
            details |= evaluation_metadata.of_trend(connection, context.partition_key)
        else:
            context.log.info("history.duckdb cannot be written at present, and will catch up.")
    content = hash_of(confirmed_changes, evaluation.result.model_dump())
    return _output(confirmed_changes, content, details)


@_asset(partitions_def=versions, kinds={"html"}, check_specs=[NO_REGRESSIONS])
def regression_report(
    context: dg.AssetExecutionContext, workbench: Bench, score_history: str
) -> Iterator[Key]:
    """Which cases got worse and why, as HTML, Markdown, JUnit XML and JSON."""
    evaluation = workbench.evaluation(score_history)
    project, stored = workbench.project, workbench.store.get(score_history)
    explanation = None
    if project.config.explain and not workbench.request.rescore:
        explanation = explain_after_block(project, evaluation, workbench.progress)
    folder = stored.report_folder
    report = write_reports(project, workbench.store, evaluation, folder, explanation=explanation)
    add_acceptances(workbench.store, stored)
    if problem := notify_verdict(project, evaluation, report.html):
        workbench.progress.note(problem)
    if problem := publish_after_run(project, evaluation):
        workbench.progress.note(problem)
    content = hash_of(score_history, evaluation.result.model_dump())
    details = report_links(context.instance, project, stored)
    details |= evaluation_metadata.of_report(evaluation, report, workbench.request)
    yield _output(score_history, content, details, check_version(context.instance, project, stored))
    conclude(context, project, evaluation)


ASSETS = [
    fixture_database,
    evaluation_dataset,
    agent_outputs,
    evaluator_scores,
    confirmed_changes,
    score_history,
    regression_report,
]


def _refuse_other_version(workbench: Workbench, version: str) -> None:
    """Its rows and its check would be shown as those of this partition."""
    if (key := workbench.request.rescore) and (own := workbench.store.get(key).version) != version:
        raise BadInput(f'{key} is of "{own}", so rescore it in that partition, not in "{version}".')


def _output(
    key: str, content_hash: str, details: dict[str, Any], *checks: dg.AssetCheckResult
) -> Key:
    return dg.MaterializeResult(
        value=key, metadata=details, data_version=dg.DataVersion(content_hash), check_results=checks
    )

"""Compares two stored evaluations, and writes the report of that."""

from dataclasses import replace

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases.database import billing_once
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.report.files import Reports, write_reports
from sql_agent_pipeline.runs.comparison import Comparison, compare
from sql_agent_pipeline.workflows.evaluation_names import evaluations_named


def compare_evaluations(
    project: Project, a: str, b: str, criterion: str | None, version: str | None = None
) -> tuple[ScoredEvaluation, Reports]:
    store = Store.open(project)
    first, second = evaluations_named(project, store, (a, b), version)
    with billing_once(project, store.dataset(second.manifest.dataset).fixtures.values()):
        comparison = compare(project, store, first, second)
        if criterion is not None:
            comparison = _with_preferences(project, comparison, criterion)
        folder = project.state / "comparisons" / f"{first.id}_{second.id}"
        return comparison.evaluation, write_reports(
            project, store, comparison.evaluation, folder, comparison
        )


def _with_preferences(project: Project, comparison: Comparison, criterion: str) -> Comparison:
    """Have the judge choose between the two first answers to each question that both were asked."""
    from sql_agent_pipeline.evaluators.pairwise import compare_pairwise

    evaluation = comparison.evaluation
    ours = {sample.case_id: sample.output for sample in evaluation.samples if not sample.number}
    theirs = Store(project.state).dataset(comparison.a.manifest.dataset).cases
    both = {case.as_asked for case in theirs} & {case.as_asked for case in evaluation.dataset.cases}
    cases = {case.id: case for case in evaluation.dataset.cases if case.as_asked in both}
    pairs = [
        (cases[sample.case_id], sample.output, ours[sample.case_id])
        for sample in comparison.a.samples()
        if not sample.number and sample.case_id in cases
    ]
    preferences = compare_pairwise(project, criterion, pairs)
    return replace(comparison, criterion=criterion, preferences=preferences)

"""Prints how each version's run ended, and exits accordingly."""

import json
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import NoReturn

import click

from sql_agent_pipeline.cli.common import (
    VERDICT_STATUS,
    console,
    exit_status_of,
    exit_with_worst,
    report_error,
)
from sql_agent_pipeline.errors import PipelineError
from sql_agent_pipeline.history.records import Judgement
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.report import Reports, summary_of
from sql_agent_pipeline.report.terminal import print_summary


def show_all(
    store: Store, outcomes: Iterable[Judgement | PipelineError], as_json: bool
) -> NoReturn:
    statuses: list[int] = []
    pending = iter(outcomes)
    while True:
        with redirect_stdout(sys.stderr):  # A user's evaluator may print.
            outcome = next(pending, None)
        if outcome is None:
            exit_with_worst(statuses)
        if isinstance(outcome, PipelineError):
            report_error(outcome)
            statuses.append(exit_status_of(outcome))
        else:
            folder = store.get(outcome.manifest.evaluation_id).report_folder
            statuses.append(show(outcome, Reports.in_folder(folder).html, as_json))


def show(judgement: Judgement, report: Path, as_json: bool) -> int:
    """Print one judgement, and return its exit status."""
    print_summary(console(stderr=as_json), judgement, report)
    if as_json:
        click.echo(json.dumps(summary_of(judgement, report)))
    return VERDICT_STATUS[judgement.result.verdict]

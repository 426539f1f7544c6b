"""Checks a whole dataset: at once, or a part in each run."""

import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from sql_agent_pipeline.cases.checks.fault import CaseFault, CaseFaultKind
from sql_agent_pipeline.cases.checks.results import faults_in_results
from sql_agent_pipeline.cases.checks.text import faults_in_text
from sql_agent_pipeline.cases.expected.queries import Queries
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases import open_database
from sql_agent_pipeline.errors import StorageError
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.support.files import write_atomically
from sql_agent_pipeline.support.hashes import hash_of

_FOLDER = "case_checks"


class Survey(BaseModel):
    faults: list[CaseFault]
    cases_run: int = 0
    """How many cases, from the first, have had their gold queries run."""


def find_faults(project: Project, dataset: Dataset) -> list[CaseFault]:
    """Every fault, in the order of the cases."""
    return _continue_survey(project, dataset, None, float("inf")).faults


def survey_within(project: Project, dataset: Dataset, seconds: float) -> Survey:
    """Continue the stored survey for about this long. A running query is not interrupted."""
    try:
        known = Survey.model_validate_json(_survey_path(project, dataset).read_bytes())
    except (OSError, ValueError):
        return _continue_survey(project, dataset, None, seconds)
    is_complete = known.cases_run == len(dataset.cases)
    return known if is_complete else _continue_survey(project, dataset, known, seconds)


def _continue_survey(
    project: Project, dataset: Dataset, known: Survey | None, seconds: float
) -> Survey:
    deadline = time.monotonic() + seconds
    survey = known or Survey(faults=list(faults_in_text(dataset.cases)))
    with ExitStack() as stack:
        queries = Queries(
            {
                name: stack.enter_context(open_database(project, fixture, one_snapshot=True))
                for name, fixture in dataset.fixtures.items()
            }
        )
        for case in dataset.cases[survey.cases_run :]:
            for fault in faults_in_results(case, queries):
                message = fault.message.encode(errors="backslashreplace").decode()
                survey.faults.append(replace(fault, message=project.redact(message)))
            survey.cases_run += 1
            if time.monotonic() > deadline:
                break
    positions = {case.id: position for position, case in enumerate(dataset.cases)}
    survey.faults.sort(key=lambda fault: positions[fault.case_id])
    with suppress(StorageError):
        write_atomically(_survey_path(project, dataset), survey.model_dump_json().encode())
    return survey


def _survey_path(project: Project, dataset: Dataset) -> Path:
    key = hash_of(get_args(CaseFaultKind), dataset.digest, project.config.limits.model_dump())
    return project.state / _FOLDER / f"{key}.json"

"""What Dagster has no public way to do. pyproject.toml caps its version for this."""

from collections.abc import Callable
from typing import Any

import dagster as dg
from dagster._core.events import RunFailureReason
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteJobOrigin,
    RemoteRepositoryOrigin,
)

NO_COMPUTE_LOGS = {
    "module": "dagster._core.storage.noop_compute_log_manager",
    "class": "NoOpComputeLogManager",
}
"""The setting in dagster.yaml under which no step's output is stored."""


def locate_new_runs(
    instance: dg.DagsterInstance, location: str, before_start: Callable[[str], None]
) -> None:
    """Give each run that is made through `instance` a code location.

    Without one the UI neither lists it under its job nor re-executes it. `before_start` gets the
    run's id, and may add tags.
    """
    create = instance.create_run_for_job
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(location), "__repository__")

    def create_run_for_job(**arguments: Any) -> dg.DagsterRun:
        origin = RemoteJobOrigin(repository, arguments["job_def"].name)
        run = create(**arguments, remote_job_origin=origin)
        before_start(run.run_id)
        return instance.get_run_by_id(run.run_id) or run

    instance.create_run_for_job = create_run_for_job  # type: ignore[method-assign, assignment]


def end_without_trace(instance: dg.DagsterInstance, error: type[Exception], message: str) -> None:
    """End the log of a run that fails with `error` in `message`, and not in its stack trace."""
    handle = instance.handle_new_event

    def handle_new_event(entry: dg.EventLogEntry, **options: Any) -> None:
        event = entry.dagster_event
        data = event.job_failure_data if event and event.is_job_failure else None
        if event and data and data.error and data.error.cls_name == error.__name__:
            data = data._replace(error=None, failure_reason=RunFailureReason.STEP_FAILURE)
            event = event._replace(message=message, event_specific_data=data)
            entry = entry._replace(dagster_event=event, user_message=message)
        handle(entry, **options)

    instance.handle_new_event = handle_new_event  # type: ignore[method-assign, assignment]

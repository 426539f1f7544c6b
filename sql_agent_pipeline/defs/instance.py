"""The project's one Dagster instance, which lives in its state folder."""

import os
import socket
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from sql_agent_pipeline.defs.assets import versions
from sql_agent_pipeline.defs.job import VERSION_TAG
from sql_agent_pipeline.defs.resources import TAG_PREFIX
from sql_agent_pipeline.files import write_atomically
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.project import Project

_PROCESS_TAG = f"{TAG_PREFIX}process"
_SETTINGS: dict[str, Any] = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},
    # A limit on runs frees itself when a run is killed; a pool's slot would leak.
    "concurrency": {
        "runs": {
            "max_concurrent_runs": 4,
            "tag_concurrency_limits": [
                {"key": VERSION_TAG, "value": {"applyLimitPerUniqueValue": True}, "limit": 1}
            ],
        }
    },
    # Captured output could hold a key that the agent printed.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
    "retention": {"sensor": {"purge_after_days": {"skipped": 2}}},
}


def dagster_home(project: Project) -> Path:
    return project.state / "dagster"


def open_instance(project: Project) -> dg.DagsterInstance:
    home = dagster_home(project)
    # Dagster's own set-up of its storage is not safe from a second process.
    with Store.open(project.state).locked("dagster"):
        if not (settings := home / "dagster.yaml").exists():
            write_atomically(settings, yaml.safe_dump(_SETTINGS).encode())
        instance = dg.DagsterInstance.from_config(str(home))
        add_partitions(instance, list(project.config.versions))
    fail_dead_runs(instance)
    return instance


def add_partitions(instance: dg.DagsterInstance, names: list[str]) -> None:
    assert versions.name
    if missing := set(names) - set(instance.get_dynamic_partitions(versions.name)):
        instance.add_dynamic_partitions(versions.name, sorted(missing, key=names.index))


def process_tag() -> dict[str, str]:
    return {_PROCESS_TAG: f"{socket.gethostname()}:{os.getpid()}"}


def fail_dead_runs(instance: dg.DagsterInstance) -> None:
    """A killed run would show as running for ever, and hold back its version's next one."""
    unfinished = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.NOT_STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished)):
        host, _, pid = run.tags.get(_PROCESS_TAG, "").rpartition(":")
        if host == socket.gethostname() and not _is_alive(int(pid)):
            instance.report_run_failed(run, "Its process was killed.")


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True

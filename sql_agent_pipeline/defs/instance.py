"""The project's one Dagster instance, which lives in its state folder."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.config.schema import ClusterConfig
from sql_agent_pipeline.defs.dagster_internals import NO_COMPUTE_LOGS
from sql_agent_pipeline.defs.job import require_cluster_extra
from sql_agent_pipeline.defs.liveness import fail_dead_runs
from sql_agent_pipeline.defs.partitions import add_partitions
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.support.files import write_atomically

_STORAGE_VARIABLE = "SQL_AGENT_PIPELINE_DAGSTER_STORAGE"
_SETTINGS: dict[str, Any] = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},
    # A limit on runs frees itself when a run is killed; a pool's slot would leak.
    "concurrency": {
        "runs": {
            "max_concurrent_runs": 4,
            "tag_concurrency_limits": [
                {
                    "key": "dagster/partition",
                    "value": {"applyLimitPerUniqueValue": True},
                    "limit": 1,
                }
            ],
        }
    },
    # Captured output could hold a key that the agent printed.
    "compute_logs": NO_COMPUTE_LOGS,
    "retention": {"sensor": {"purge_after_days": {"skipped": 2}}},
}


def dagster_home(project: Project) -> Path:
    return project.state / ("dagster-cluster" if project.config.cluster else "dagster")


def open_instance(project: Project) -> dg.DagsterInstance:
    home, cluster = dagster_home(project), project.config.cluster
    wanted = _SETTINGS | (_cluster_settings(cluster) if cluster else {})
    # Dagster's own set-up of its storage is not safe from a second process.
    with Store.open(project).locked("dagster"):
        if not (settings := home / "dagster.yaml").exists():
            write_atomically(settings, yaml.safe_dump(wanted).encode())
        instance = dg.DagsterInstance.from_config(str(home))
        add_partitions(instance, list(project.config.versions))
    fail_dead_runs(instance)
    return instance


def delete_runs(project: Project, run_ids: Iterable[str | None]) -> None:
    with open_instance(project) as instance:
        for run_id in filter(instance.has_run, filter(None, run_ids)):
            instance.delete_run(run_id)


def _cluster_settings(cluster: ClusterConfig) -> dict[str, Any]:
    require_cluster_extra()
    from sql_agent_pipeline.defs.cluster import check_servers

    check_servers(cluster)
    # Through the environment, since Dagster stores its settings and sends them to the workers.
    os.environ[_STORAGE_VARIABLE] = f"postgresql+psycopg2://{cluster.storage.partition('://')[2]}"
    return {"storage": {"postgres": {"postgres_url": {"env": _STORAGE_VARIABLE}}}}

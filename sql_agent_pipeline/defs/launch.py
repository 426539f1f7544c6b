"""Launches a job on the project's instance and awaits it, for the command line and the API."""

import re
from contextlib import suppress

import dagster as dg

from sql_agent_pipeline.baseline.status import personal_acceptances
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.defs.build import build_definitions, build_job
from sql_agent_pipeline.defs.cluster_launch import launch_on_cluster
from sql_agent_pipeline.defs.command_runs import adopt_runs
from sql_agent_pipeline.defs.instance import dagster_home, open_instance
from sql_agent_pipeline.defs.job import run_config, run_tags
from sql_agent_pipeline.defs.partitions import add_partitions
from sql_agent_pipeline.defs.pins import pinned
from sql_agent_pipeline.defs.verdict import Blocked
from sql_agent_pipeline.errors import BadInput, PipelineError, StorageError
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.records.request import Request
from sql_agent_pipeline.report.links import ACCEPT_JOB, ACCEPT_OP
from sql_agent_pipeline.runs.workbench import Workbench
from sql_agent_pipeline.triggers.notifications import notify_failure

_DISK_ERROR = re.compile("database or disk is full|disk I/O error|unable to open database file")
_LAST_ASSET = dg.AssetKey("regression_report")


def launch_job(workbench: Workbench, version: str) -> ScoredEvaluation:
    request = workbench.request
    try:
        with open_instance(workbench.project) as instance:
            add_partitions(instance, [version])
            run_id = _execute(instance, workbench, version)
            evaluation_id = pinned(instance, run_id, _LAST_ASSET)
        assert evaluation_id
        return workbench.evaluation(evaluation_id)
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except Exception as error:
        # Whoever typed the command is told of bad input; the team need not be.
        if not (request.model or request.baseline or isinstance(error, BadInput)):
            notify_failure(workbench.project, version, str(error))
        if not isinstance(error, PipelineError) and (cause := _DISK_ERROR.search(str(error))):
            raise StorageError(
                f"{dagster_home(workbench.project)}: cannot write: {cause[0]}. "
                "What was stored before is unharmed."
            ) from error
        raise


def show_acceptance(project: Project, stored: StoredEvaluation) -> None:
    """Update the UI after `accept`. Dagster takes a partition's check only once without a run."""
    if not dagster_home(project).exists():
        return
    acceptance, request = personal_acceptances(stored)[-1], Request(trigger="cli")
    options = {
        "version": stored.version,
        "evaluation": stored.id,
        "cases": acceptance.cases or [],
        "reason": acceptance.reason or "",
        "user": acceptance.user,
    }
    config = run_config(request, "CRITICAL") | {"ops": {ACCEPT_OP: {"config": options}}}
    with open_instance(project) as instance:
        adopt_runs(instance)
        job = build_definitions(project.config_path).resolve_job_def(ACCEPT_JOB)
        job.execute_in_process(config, instance, tags=run_tags(request))


def _execute(instance: dg.DagsterInstance, workbench: Workbench, version: str) -> str:
    request = workbench.request
    config, tags = run_config(request, log_level="CRITICAL"), run_tags(request)
    if workbench.project.config.cluster:
        workbench.progress.note(f"Handing {version} to the workers.")
        return launch_on_cluster(workbench.project, config, tags | {"dagster/partition": version})
    run_ids = adopt_runs(instance)
    with suppress(Blocked):
        build_job(workbench.project.config_path).execute_in_process(
            config,
            instance,
            partition_key=version,
            tags=tags,
            resources={"workbench": workbench},  # Its agent is loading already.
        )
    return run_ids[0]

"""Launches the job on the project's instance and awaits it, for the command line and the API."""

from typing import Any

import dagster as dg

from sql_agent_pipeline.defs.build import build_job
from sql_agent_pipeline.defs.instance import add_partitions, open_instance
from sql_agent_pipeline.defs.job import run_config, run_tags
from sql_agent_pipeline.defs.liveness import process_tag
from sql_agent_pipeline.defs.resources import pinned
from sql_agent_pipeline.errors import BadInput, PipelineError
from sql_agent_pipeline.evaluation.workbench import Workbench
from sql_agent_pipeline.history.records import Judgement, Request
from sql_agent_pipeline.report.notices import tell_of_failure

_LAST_ASSET = dg.AssetKey("regression_report")


def launch(workbench: Workbench, version: str, request: Request) -> Judgement:
    execute = _on_cluster if workbench.project.config.cluster else _in_process
    try:
        with open_instance(workbench.project, for_one_run=True) as instance:
            add_partitions(instance, [version])
            tags = run_tags(request) | process_tag() | {"dagster/partition": version}
            settings = {"run_config": run_config(request, log_level="CRITICAL"), "tags": tags}
            run_id = execute(workbench, version, instance=instance, **settings)
            evaluation_id = pinned(instance, run_id, _LAST_ASSET)
        assert evaluation_id
        return workbench.run(version, request).judgement(evaluation_id)
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except Exception as error:
        if not (request.model or request.baseline):
            tell_of_failure(workbench.project, version, str(error))
        raise
    finally:
        workbench.finish(version, request)


def _in_process(workbench: Workbench, version: str, **settings: Any) -> str:
    job = build_job(workbench.project.config_path)
    resources = {"workbench": workbench}  # It has the cases read, and the agent loaded.
    return job.execute_in_process(partition_key=version, resources=resources, **settings).run_id


def _on_cluster(workbench: Workbench, version: str, **settings: Any) -> str:
    workbench.watcher.note(f"Handing {version} to the workers.")
    job = dg.build_reconstructable_job(
        build_job.__module__, build_job.__name__, (str(workbench.project.config_path),)
    )
    result = dg.execute_job(job, **settings)
    for event in result.get_step_failure_events():
        if failure := event.step_failure_data.error:
            cause = failure.cause or failure
            kind = BadInput if cause.cls_name == BadInput.__name__ else PipelineError
            raise kind(f"{version}: {cause.message.partition(': ')[2].strip()}")
    if not result.success:
        raise PipelineError(f"The run of {version} failed; the Dagster UI has its log.")
    return result.run_id

"""Runs the job in this process, on the project's instance, for the command line and the API."""

from dagster import DagsterExecutionInterruptedError

from sql_agent_pipeline.defs.build import build_definitions
from sql_agent_pipeline.defs.instance import add_partitions, open_instance
from sql_agent_pipeline.defs.job import evaluate, run_config, run_tags
from sql_agent_pipeline.defs.liveness import process_tag
from sql_agent_pipeline.evaluation.workbench import Workbench
from sql_agent_pipeline.history.records import Judgement, Request
from sql_agent_pipeline.report.notices import tell_of_failure

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch(workbench: Workbench, version: str, request: Request) -> Judgement:
    job = build_definitions(workbench.project.config_path).resolve_job_def(evaluate.name)
    try:
        with open_instance(workbench.project) as instance:
            add_partitions(instance, [version])
            done = job.execute_in_process(
                run_config=run_config(request) | _QUIET,
                instance=instance,
                partition_key=version,
                tags=run_tags(request) | process_tag(),
                resources={"workbench": workbench},
            )
            evaluation_id = done.output_for_node("regression_report")
        return workbench.run(version, request).judgement(evaluation_id)
    except DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except Exception as error:
        if not (request.model or request.baseline):
            tell_of_failure(workbench.project, version, str(error))
        raise
    finally:
        workbench.finish(version, request)

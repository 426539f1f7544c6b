"""Puts the assets, the job and the triggers together for one project."""

from pathlib import Path

import dagster as dg

from sql_agent_pipeline.config.project import STATE_FOLDER, Project, find_config
from sql_agent_pipeline.config.schema import ScheduleConfig
from sql_agent_pipeline.defs.accept import define_accept_job
from sql_agent_pipeline.defs.assets import ASSETS
from sql_agent_pipeline.defs.job import define_job
from sql_agent_pipeline.defs.pins import PinIOManager
from sql_agent_pipeline.defs.resources import (
    JOB_NAME,
    RequestOptions,
    history_resource,
    workbench_resource,
)
from sql_agent_pipeline.defs.triggers import nightly_schedule, sensors
from sql_agent_pipeline.errors import BadInput


def build_definitions(config: str | Path | None = None, *, prefix: str = "") -> dg.Definitions:
    """The pipeline's Dagster definitions, ready for `Definitions.merge` with your own.

    `prefix` goes before the names of the schedule, the sensors and the accept job.
    """
    return _definitions(find_config(config), prefix, log_level=None)


def build_job(config: str | Path) -> dg.JobDefinition:
    return build_definitions(config).resolve_job_def(JOB_NAME)


def standalone_definitions() -> dg.Definitions:
    """With no other definitions to respect, "Materialize" can use the job's executor too."""
    definitions = _definitions(find_config(), "", log_level="INFO")
    executor = definitions.resolve_job_def(JOB_NAME).executor_def
    return dg.Definitions.merge(definitions, dg.Definitions(executor=executor))


def _definitions(config_path: Path, prefix: str, log_level: str | None) -> dg.Definitions:
    try:
        settings = Project.load(config_path).config
        cluster, when = settings.cluster, settings.schedule
    except BadInput:  # The sensors show what is wrong, so the definitions must still load.
        cluster, when = None, ScheduleConfig()
    job = define_job(cluster)
    return dg.Definitions(
        assets=ASSETS,
        jobs=[job, define_accept_job(prefix)],
        schedules=[nightly_schedule(config_path, job, when, f"{prefix}nightly", log_level)],
        sensors=sensors(config_path, job, prefix, log_level),
        resources={
            "workbench": workbench_resource(config_path),
            "request": RequestOptions(),
            "evaluation_pins": PinIOManager(config_path.parent / STATE_FOLDER),
            "evaluation_history": history_resource(config_path),
        },
    )

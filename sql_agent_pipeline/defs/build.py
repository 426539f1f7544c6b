"""Puts the assets, the job and the triggers together for one project."""

from pathlib import Path

import dagster as dg
from dagster_duckdb import DuckDBResource

from sql_agent_pipeline.defs.assets import ASSETS
from sql_agent_pipeline.defs.job import evaluate
from sql_agent_pipeline.defs.resources import PinIOManager, RequestOptions, workbench_resource
from sql_agent_pipeline.defs.triggers import nightly_schedule, sensors
from sql_agent_pipeline.history import mirror
from sql_agent_pipeline.project import STATE_FOLDER, find_config


def build_definitions(config: str | Path | None = None) -> dg.Definitions:
    """The pipeline's Dagster definitions, ready for `Definitions.merge` with your own."""
    config_path = find_config(config)
    history_file = config_path.parent / STATE_FOLDER / mirror.FILE_NAME
    return dg.Definitions(
        assets=ASSETS,
        jobs=[evaluate],
        schedules=[nightly_schedule(config_path)],
        sensors=sensors(config_path),
        resources={
            "workbench": workbench_resource(config_path),
            "request": RequestOptions(),
            "evaluation_pins": PinIOManager(),
            "evaluation_history": DuckDBResource(
                database=str(history_file), connection_config=mirror.CONNECTION_CONFIG
            ),
        },
    )

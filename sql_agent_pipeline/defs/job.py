"""The one job that the command line, the UI, the schedule and the sensors all launch."""

from typing import Any

import dagster as dg

from sql_agent_pipeline.defs.assets import ASSETS
from sql_agent_pipeline.defs.resources import TAG_PREFIX
from sql_agent_pipeline.history.records import Request

TRIGGER_TAG = f"{TAG_PREFIX}trigger"

evaluate = dg.define_asset_job(
    "evaluate_agent",
    selection=dg.AssetSelection.assets(*ASSETS),
    description="Evaluates one version of the agent, and reports what got worse.",
    # The agent and its queries have processes of their own; one for each step would only be slow.
    executor_def=dg.in_process_executor,
)


def run_config(request: Request) -> dict[str, Any]:
    options = request.model_dump(mode="json", exclude_defaults=True)
    return {"resources": {"request": {"config": options}}}


def run_tags(request: Request) -> dict[str, str]:
    return {TRIGGER_TAG: request.trigger}

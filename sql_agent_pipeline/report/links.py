"""The addresses that `ui` serves. They name no host, and so hold behind any proxy or tunnel."""

from urllib.parse import quote

import yaml

from sql_agent_pipeline.history.evaluation import StoredEvaluation

INDEX = "/reports/"
CODE_LOCATION = "sql_agent_pipeline"
"""As starter/workspace.yaml names it."""
ACCEPT_JOB = "accept"
ACCEPT_OP = "accept_evaluation"


def report_link(evaluation_id: str) -> str:
    return f"{INDEX}{evaluation_id}/report.html"


def version_link(version: str) -> str:
    return f"{INDEX}?version={quote(version)}"


def run_link(run_id: str) -> str:
    return f"/runs/{quote(run_id)}"


def accept_link(stored: StoredEvaluation) -> str:
    """The launchpad of the accept job, filled in but for the reason."""
    which = {"version": stored.version, "evaluation": stored.id, "scoring": stored.scorings}
    options = {**which, "cases": [], "reason": ""}
    config = yaml.safe_dump({"ops": {ACCEPT_OP: {"config": options}}}, sort_keys=False)
    return f"/locations/{CODE_LOCATION}/jobs/{ACCEPT_JOB}/playground/setup?config={quote(config)}"

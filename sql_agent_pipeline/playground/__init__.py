"""Optional: an HTTP service and a chat page for any graph version."""

from importlib.util import find_spec

from sql_agent_pipeline.errors import BadInput

PREFIX = "/api/v1/agent"
TOKEN_VARIABLE = "SQL_AGENT_PIPELINE_TOKEN"
SERVICE_VARIABLE = "SQL_AGENT_PIPELINE_SERVICE"
"""How `chat` tells its page where the service is."""


def require(*modules: str) -> None:
    if missing := [module for module in modules if not find_spec(module)]:
        raise BadInput(
            f"This command needs {' and '.join(missing)}. "
            'Run `pip install "sql-agent-pipeline[playground]"`.'
        )

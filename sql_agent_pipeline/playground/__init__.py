"""Optional: an HTTP service and a chat page for any graph version."""

PREFIX = "/api/v1/agent"
TOKEN_VARIABLE = "SQL_AGENT_PIPELINE_TOKEN"
SERVICE_VARIABLE = "SQL_AGENT_PIPELINE_SERVICE"
"""How `chat` tells its page where the service is."""

"""What workspace.yaml loads."""

from sql_agent_pipeline.defs.build import build_definitions

defs = build_definitions()

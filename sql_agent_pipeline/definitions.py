"""What workspace.yaml loads."""

from sql_agent_pipeline.defs.build import standalone_definitions

defs = standalone_definitions()

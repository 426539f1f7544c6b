"""JSON Schemas for editors, made from the models by `python -m sql_agent_pipeline.schemas`."""

from pathlib import Path

FOLDER = Path(__file__).parent

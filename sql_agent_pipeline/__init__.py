"""Tells you which questions your text-to-SQL agent got worse at, and why.

The names in `__all__` are the whole public Python API; every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sql_agent_pipeline.databases import Database, QueryError, Rows
    from sql_agent_pipeline.errors import BadInput, PipelineError
    from sql_agent_pipeline.sql_text import extract_sql
    from sql_agent_pipeline.targets.standalone import agent_settings

__all__ = [
    "BadInput",
    "Database",
    "PipelineError",
    "QueryError",
    "Rows",
    "agent_settings",
    "extract_sql",
]

# Imported on first use, so that `--help` and the worker processes start quickly.
_HOMES = {
    "BadInput": "errors",
    "Database": "databases",
    "PipelineError": "errors",
    "QueryError": "databases",
    "Rows": "databases",
    "agent_settings": "targets.standalone",
    "extract_sql": "sql_text",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

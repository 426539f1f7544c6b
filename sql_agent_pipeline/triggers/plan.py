"""What one look at the project found."""

from dataclasses import dataclass, field

from sql_agent_pipeline.history.records import Request


@dataclass
class Plan:
    runs: list[tuple[str, Request]] = field(default_factory=list)
    """Versions to evaluate, and how."""
    notes: list[str] = field(default_factory=list)
    """Why something does not run."""

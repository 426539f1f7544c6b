"""Evaluators, which each turn a case and an output into a score."""

from sql_agent_pipeline.evaluators.matching.comparison import RowDiff
from sql_agent_pipeline.evaluators.scorer import Scorer

__all__ = ["RowDiff", "Scorer"]

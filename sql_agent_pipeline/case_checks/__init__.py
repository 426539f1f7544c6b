"""Finds faults in the cases themselves, which would otherwise be blamed on the agent."""

from sql_agent_pipeline.case_checks.fault import Fault, Kind
from sql_agent_pipeline.case_checks.survey import Survey, find_faults, survey_within

__all__ = ["Fault", "Kind", "Survey", "find_faults", "survey_within"]

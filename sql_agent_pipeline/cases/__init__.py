"""Cases: what they are, how their files are read, and the faults that they can have."""

from sql_agent_pipeline.cases.case import CRITICAL, Case
from sql_agent_pipeline.cases.reading import CaseSet, read_cases

__all__ = ["CRITICAL", "Case", "CaseSet", "read_cases"]

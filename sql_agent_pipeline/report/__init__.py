"""Shows a Judgement to people and to machines."""

from sql_agent_pipeline.report.files import Reports, write_reports
from sql_agent_pipeline.report.summary import summary_of

__all__ = ["Reports", "summary_of", "write_reports"]

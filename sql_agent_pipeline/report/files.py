"""Writes a judgement's report files."""

from dataclasses import dataclass
from html import escape
from pathlib import Path

from sql_agent_pipeline.files import write_atomically
from sql_agent_pipeline.history.records import Judgement
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.project import Project


@dataclass(frozen=True)
class Reports:
    html: Path
    markdown: Path

    @classmethod
    def in_folder(cls, folder: Path) -> "Reports":
        return cls(folder / "report.html", folder / "report.md")


def write_reports(project: Project, store: Store, judgement: Judgement, folder: Path) -> Reports:
    """The HTML file comes last: its presence marks the evaluation as finished."""
    reports, result = Reports.in_folder(folder), judgement.result
    title = f"{judgement.manifest.version}: {result.verdict}"
    cases = "".join(
        f"<li>{change}: <code>{escape(key)}</code> {escape(judgement.dataset.by_id[key].question)}"
        for key, change in result.changes.items()
    )
    page = (
        f"<!doctype html><meta charset=utf-8><title>{title}</title><h1>{title}</h1><ul>{cases}</ul>"
    )
    write_atomically(reports.markdown, f"**{title}** {' '.join(result.reasons)}\n".encode())
    write_atomically(reports.html, page.encode())
    return reports

"""Adds who accepted an evaluation, and why, to the reports that it already has.

They are not written again, since a live database may have moved on from the rows that they show.
"""

import re
from collections.abc import Callable
from html import escape
from pathlib import Path

import orjson

from sql_agent_pipeline.baseline.status import personal_acceptances, status_of
from sql_agent_pipeline.history.codec import line_of
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.report.files import Reports
from sql_agent_pipeline.report.status import describe_acceptance
from sql_agent_pipeline.support.files import write_atomically

_START, _END = "<!-- acceptances -->", "<!-- /acceptances -->"
_EARLIER = f"(?:{_START}.*?{_END}\n\n)?"


def add_acceptances(store: Store, stored: StoredEvaluation) -> None:
    with store.locked(f"report-{stored.version}"):
        if not (acceptances := personal_acceptances(stored)) or not stored.is_finished:
            return
        reports = Reports.in_folder(stored.report_folder)
        is_settled = status_of(store, stored) in ("pass", "accepted")
        tone, label = ("pass", "accepted") if is_settled else ("flaky", "partly accepted")
        # HTML, which Markdown also passes through without reading any markup of its own in it.
        lines = "".join(f"<p>{escape(describe_acceptance(one))}</p>" for one in acceptances)
        banner = (
            f'<header id="accepted" class="{tone}"><div><p class="context">'
            f'<span class="verdict">{label}</span></p><div class="movement">{lines}</div>'
            "</div></header><br>"
        )
        rows = [one.model_dump(mode="json", exclude={"by", "scoring"}) for one in acceptances]
        _edit(
            reports.json, lambda text: line_of(orjson.loads(text) | {"acceptances": rows}).decode()
        )
        _edit(reports.markdown, _inserting(f"<blockquote>{lines}</blockquote>", after=r"\A"))
        _edit(reports.html, _inserting(banner, after="<body[^>]*>"))


def _inserting(html: str, after: str) -> Callable[[str], str]:
    place = re.compile(f"({after}){_EARLIER}")
    return lambda text: place.sub(lambda at: f"{at[1]}{_START}{html}{_END}\n\n", text, count=1)


def _edit(path: Path, change: Callable[[str], str]) -> None:
    if path.exists():
        write_atomically(path, change(path.read_bytes().decode()).encode())

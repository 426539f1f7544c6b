"""A judgement in a few lines of a terminal."""

from pathlib import Path
from typing import get_args

from rich.console import Console
from rich.text import Text

from sql_agent_pipeline.gate import Change
from sql_agent_pipeline.history.records import Judgement
from sql_agent_pipeline.wording import printable

_COLOURS = {"pass": "green", "block": "red", "inconclusive": "yellow"}


def print_summary(console: Console, judgement: Judgement, report: Path) -> None:
    manifest, result = judgement.manifest, judgement.result
    verdict = Text(result.verdict.upper(), f"bold {_COLOURS[result.verdict]}")
    console.print(
        verdict, f"{manifest.version}: {len(result.outcomes.passed)} of {result.cases} passed"
    )
    for reason in result.reasons:
        console.print(printable(reason))
    if not result.compared:
        console.print("There was nothing to compare with.")
    for change in get_args(Change):
        for key in result.ids(change):
            console.print(printable(f"  {change} {key}: {judgement.dataset.by_id[key].question}"))
    console.print(f"Report: {report}")

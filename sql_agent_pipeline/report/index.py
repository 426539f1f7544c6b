"""The page that lists each version's standing verdict and its evaluations."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from sql_agent_pipeline.baseline.status import (
    Standing,
    Status,
    personal_acceptances,
    standing_of,
    status_of,
)
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.errors import StorageError
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.evaluation import Manifest, is_partial
from sql_agent_pipeline.records.result import EvaluationResult
from sql_agent_pipeline.report import links
from sql_agent_pipeline.report.page import render_page
from sql_agent_pipeline.report.status import describe_acceptance, describe_standing

_ROWS_AMONG_OTHERS = 8
_WORST_FIRST = ("block", "unreadable", "inconclusive", "accepted", "pass", "no verdict")


@dataclass(frozen=True)
class EvaluationRow:
    manifest: Manifest
    result: EvaluationResult
    status: Status
    is_partial: bool
    has_report: bool
    acceptances: list[str]


@dataclass(frozen=True)
class VersionSection:
    name: str
    status: str
    description: str
    standing: Standing | None = None
    rows: list[EvaluationRow] = field(default_factory=list)
    has_more: bool = False


def index_page(project: Project, only: str | None = None) -> bytes:
    """Every version with its latest evaluations, or `only` one with all of them."""
    store, limit = Store(project.state), None if only else _ROWS_AMONG_OTHERS
    names = [only] if only else list(project.config.versions)
    sections = [_section(project, store, name, limit) for name in names]
    return render_page(
        "index.html.j2",
        styles=("page.css", "index.css"),
        project=project.root.name,
        only=only,
        versions=sorted(sections, key=lambda section: _WORST_FIRST.index(section.status)),
        removed=[name for name in store.versions() if name not in project.config.versions],
        links=links,
    )


def _section(project: Project, store: Store, name: str, limit: int | None) -> VersionSection:
    remaining = _rows(store, name)
    rows, has_more = list(islice(remaining, limit)), next(remaining, None) is not None
    try:
        standing = standing_of(project, store, name)
        description = describe_standing(standing) if standing else "It has no baseline yet."
    except StorageError as error:
        return VersionSection(name, "unreadable", str(error), None, rows, has_more)
    status = standing.status if standing else "no verdict"
    return VersionSection(name, status, description, standing, rows, has_more)


def _rows(store: Store, version: str) -> Iterator[EvaluationRow]:
    for stored in store.evaluations(version):
        with suppress(StorageError):  # One damaged record must not hide the others.
            if stored.is_whole and not stored.manifest.request.is_probe:
                yield _row(store, stored)


def _row(store: Store, stored: StoredEvaluation) -> EvaluationRow:
    manifest, result = stored.manifest, stored.result()
    return EvaluationRow(
        manifest,
        result,
        status_of(store, stored),
        is_partial(manifest, result),
        stored.is_finished,
        [describe_acceptance(one) for one in personal_acceptances(stored)],
    )

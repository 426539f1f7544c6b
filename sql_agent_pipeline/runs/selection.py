"""Picks the cases that a request asks for, and pins the databases that they need."""

from collections.abc import Mapping
from dataclasses import dataclass

from sql_agent_pipeline.cases.places import Place, Problems
from sql_agent_pipeline.cases.read import read_cases
from sql_agent_pipeline.config.project import CONFIG_NAME, Project
from sql_agent_pipeline.databases import prepare_fixture
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.records.fixture import Fixture
from sql_agent_pipeline.records.request import Request


@dataclass(frozen=True)
class Selection:
    cases: list[Case]
    all_ids: list[str]
    sources: dict[str, str]
    unselected: list[Case]
    gold_dialect: str | None

    @classmethod
    def of(cls, project: Project, request: Request) -> "Selection":
        read = read_cases(project, request.case_files or project.config.cases)
        tags = {tag for case in read.cases for tag in case.tags}
        for tag in request.tags:
            if tag not in tags:
                raise BadInput(f'No case is tagged "{tag}". {suggest(tag, tags)}')
        ids = set(request.case_ids)
        cases = [
            case
            for case in read.cases
            if (not request.tags or set(request.tags) & set(case.tags))
            and (not ids or case.id in ids)
        ]
        if not cases:
            raise BadInput("There are no cases to evaluate.")
        chosen, all_ids = {case.id for case in cases}, [case.id for case in read.cases]
        unselected = [case for case in read.cases if case.id not in chosen]
        return cls(cases, all_ids, read.sources, unselected, project.config.gold_dialect)

    def fixtures(
        self, project: Project, prepared: Mapping[str, Fixture] = {}
    ) -> dict[str, Fixture]:
        names = sorted({case.database for case in self.cases})
        return {name: prepared.get(name) or prepare_fixture(project, name) for name in names}

    def dataset(self, fixtures: dict[str, Fixture]) -> Dataset:
        cases = _translated(self.cases, fixtures, self.gold_dialect)
        return Dataset(
            cases=cases,
            fixtures=fixtures,
            all_ids=self.all_ids,
            sources=self.sources,
            unselected=self.unselected,
        )


def read_dataset(project: Project, request: Request) -> Dataset:
    """The dataset that a run would have, for those that only want to look at it."""
    selection = Selection.of(project, request)
    return selection.dataset(selection.fixtures(project))


def with_usual_files_implied(project: Project, request: Request) -> Request:
    """Naming the config's own case files is an ordinary run, with the ordinary baseline."""
    return request.but(case_files=()) if project.has_usual_cases_in(request.case_files) else request


def with_current_expectations(project: Project, stored: Dataset, request: Request) -> Dataset:
    """A stored dataset, with today's gold queries for the questions that still stand."""
    todays = read_cases(project, request.case_files or project.config.cases).cases
    asked = {case.as_asked for case in stored.cases}
    standing = [case for case in todays if case.as_asked in asked]
    # Only today's cases are translated: the stored ones already are.
    translated = _translated(standing, stored.fixtures, project.config.gold_dialect)
    by_question = {case.as_asked: case for case in translated}
    cases = [by_question.get(case.as_asked, case) for case in stored.cases]
    return Selection(cases, stored.all_ids, stored.sources, stored.unselected, None).dataset(
        stored.fixtures
    )


def _translated(cases: list[Case], fixtures: dict[str, Fixture], written: str | None) -> list[Case]:
    """The cases with their gold queries in the SQL of their databases."""
    if written is None:
        return cases
    from sql_agent_pipeline.sql.translate import dialect_named, translate

    try:
        source = dialect_named(written)
    except ValueError as error:
        raise BadInput(f"{CONFIG_NAME}, gold_dialect: {error}") from None
    translated, problems = [], Problems()
    for case in cases:
        target = fixtures[case.database].engine
        try:
            gold_sql = tuple(translate(sql, source, target) for sql in case.gold_sql)
            translated.append(case.model_copy(update={"gold_sql": gold_sql}))
        except ValueError as error:
            cause = f"gold_sql cannot be translated from {source} to {target}: {error}."
            problems.add(Place.of(case), cause)
    problems.raise_any()
    return translated

"""Picks the cases that a request asks for, and pins the databases that they need."""

from dataclasses import dataclass

from sql_agent_pipeline.cases import Case, read_cases
from sql_agent_pipeline.databases import Fixture, prepare_fixture
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.history.records import Dataset, Request
from sql_agent_pipeline.project import Project


@dataclass(frozen=True)
class Selection:
    cases: list[Case]
    all_ids: list[str]
    sources: dict[str, str]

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
        return cls(cases, [case.id for case in read.cases], read.sources)

    def fixtures(self, project: Project) -> dict[str, Fixture]:
        names = sorted({case.database for case in self.cases})
        return {name: prepare_fixture(project, name) for name in names}

    def dataset(self, fixtures: dict[str, Fixture]) -> Dataset:
        return Dataset(
            cases=self.cases, fixtures=fixtures, all_ids=self.all_ids, sources=self.sources
        )


def with_todays_expectations(project: Project, stored: Dataset, request: Request) -> Dataset:
    """A stored dataset, with today's gold queries for the questions that still stand."""
    todays = read_cases(project, request.case_files or project.config.cases).cases
    by_question = {case.as_asked: case for case in todays}
    cases = [by_question.get(case.as_asked, case) for case in stored.cases]
    return Selection(cases, stored.all_ids, stored.sources).dataset(stored.fixtures)

"""The cases of an evaluation, with their databases."""

from collections.abc import Container, Iterable
from functools import cached_property

from pydantic import BaseModel

from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.fixture import Fixture
from sql_agent_pipeline.support.hashes import hash_of


class Dataset(BaseModel, frozen=True):
    cases: list[Case]
    fixtures: dict[str, Fixture]
    all_ids: list[str]
    """Every id in the case files, in order, also those that this dataset leaves out."""
    sources: dict[str, str] = {}
    """The version of each remote source of cases."""
    unselected: list[Case] = []
    """The cases that it leaves out, by which renamed ones are told from removed ones."""

    @cached_property
    def digest(self) -> str:
        return hash_of(self.model_dump(mode="json")) if self.unselected else self.digest_in_format_1

    @cached_property
    def digest_in_format_1(self) -> str:
        """That format stored no more than the ids of the cases left out."""
        return hash_of(self.model_dump(mode="json", exclude={"unselected"}))

    @property
    def all_cases(self) -> list[Case]:
        return [*self.cases, *self.unselected]

    @property
    def is_partial(self) -> bool:
        return len(self.cases) < len(self.all_ids)

    @cached_property
    def inputs(self) -> dict[str, str]:
        """A hash of each case with its database, but for a live one's rows, which always move."""
        databases = {
            name: (fixture.schema_hash, None if fixture.is_live else fixture.rows_hash)
            for name, fixture in self.fixtures.items()
        }
        return {
            case.id: hash_of(case.model_dump(exclude={"tags"}), databases[case.database])
            for case in self.cases
        }

    @cached_property
    def by_id(self) -> dict[str, Case]:
        return {case.id: case for case in self.cases}

    def with_turns(self, ids: Iterable[str], preferred: Container[str] = ()) -> list[str]:
        """The ids, with each dialogue's replaced by its preferred turns, or else by all of them."""
        found: list[str] = []
        for key in ids:
            turns = [] if key in self.by_id else [c.id for c in self.cases if c.dialogue == key]
            found += [turn for turn in turns if turn in preferred] or turns or [key]
        return list(dict.fromkeys(found))

"""Reads case files and LangSmith datasets into Cases."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from sql_agent_pipeline.cases.dialects import gold_dialect_of, gold_in
from sql_agent_pipeline.cases.dialogues import (
    Dialogue,
    Draft,
    dialogue_from_turns,
    dialogues_from_rows,
    in_our_form,
)
from sql_agent_pipeline.cases.fields import fields_of
from sql_agent_pipeline.cases.names import DIALOGUE_FIELDS, FieldNames
from sql_agent_pipeline.cases.places import Place, Problems, Record
from sql_agent_pipeline.cases.readers.files import file_records, files_at
from sql_agent_pipeline.cases.readers.json_files import NUMBERS_AS_TEXT
from sql_agent_pipeline.cases.readers.text import check_count
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases import database_names
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.support.hashes import hash_of

LANGSMITH = "langsmith:"

_ID_LENGTH = 10
_ID_KEYS = (
    ("database", "question"),
    ("context", "today"),
    ("gold_sql", "answer", "refuse"),
    ("tags",),
)


@dataclass(frozen=True)
class CaseSet:
    cases: list[Case]
    sources: dict[str, str] = field(default_factory=dict)
    """The version of each remote source."""
    example_ids: dict[str, str] = field(default_factory=dict)
    """For each case that came from LangSmith, its example there."""


def read_cases(project: Project, files: Sequence[str]) -> CaseSet:
    """Every case, with the project's defaults filled in; or BadInput that lists every fault."""
    reader = _CaseReader(project)
    for written in dict.fromkeys(files):
        reader.add(written)
    return reader.finish(is_default_set=list(files) == project.config.cases)


class _CaseReader:
    def __init__(self, project: Project):
        self._project = project
        self._names = FieldNames(project.config.columns, project.config_path.name)
        self._databases = database_names(project)
        self._database = cache(self._find_database)
        self._gold_dialect = cache(partial(gold_dialect_of, project))
        self._problems = Problems()
        self._drafts: list[Draft] = []
        self._dialogues: list[Dialogue] = []
        self._sources: dict[str, str] = {}
        self._paths: set[Path] = set()

    def add(self, written: str) -> None:
        with self._problems.gathered():
            is_remote = written.startswith(LANGSMITH)
            for source in [written] if is_remote else files_at(self._project, written):
                with self._problems.gathered():
                    self._add_records(source)

    def finish(self, *, is_default_set: bool) -> CaseSet:
        _name_dialogues(self._dialogues)
        _assign_ids([fields for _, fields in self._drafts if "id" not in fields])
        places = self._unique_places("id", [(f["id"], place) for place, f in self._drafts])
        self._unique_places("dialogue", [(str(one.id), one.place) for one in self._dialogues])
        self._problems.raise_any()
        # A file given with --cases need not have the columns of the project's own files.
        for ours, theirs in self._names.unused.items() if is_default_set else ():
            raise BadInput(
                f'{self._project.config_path.name}, columns.{ours}: no case has "{theirs}".'
            )
        return CaseSet(
            [_case(place, fields) for place, fields in self._drafts],
            self._sources,
            {key: str(place.number) for key, place in places.items() if place.unit == "example"},
        )

    def _unique_places(self, noun: str, named: list[tuple[str, Place]]) -> dict[str, Place]:
        places: dict[str, Place] = {}
        for name, place in named:
            if name in places:
                self._problems.add(place, f'the {noun} "{name}" is also at {places[name]}.')
            places.setdefault(name, place)
        return places

    def _examples(self, source: str) -> Iterator[Record]:
        from sql_agent_pipeline.cases.readers.langsmith_datasets import read_dataset

        copy = read_dataset(self._project, source.removeprefix(LANGSMITH).strip())
        self._sources[source] = copy.version
        for example in map(NUMBERS_AS_TEXT.decode, copy.examples):
            yield Place(source, "example", example["id"]), example

    def _add_records(self, source: str) -> None:
        if source.startswith(LANGSMITH):
            records = self._examples(source)
        elif (path := self._project.path(source)).resolve() in self._paths:
            return  # Two globs may match one file.
        else:
            self._paths.add(path.resolve())
            records = file_records(path, source, self._names, self._problems)
        problems_before = len(self._problems)
        drafts, dialogues = self._read(records, source)
        if not drafts and len(self._problems) == problems_before:
            raise BadInput(f"{source}: there are no cases in it.")
        for dialogue in dialogues:
            dialogue.share_settings(self._problems)
        for place, fields in drafts:
            for fault in self._complete(fields):
                self._problems.add(place, fault)
        self._drafts += drafts
        self._dialogues += dialogues

    def _read(self, records: Iterator[Record], source: str) -> tuple[list[Draft], list[Dialogue]]:
        """Every case in the order of the file, and the dialogues that some of them form."""
        drafts: list[Draft] = []
        dialogues, rows = [], []
        for place, record in records:
            fields, faults = fields_of(in_our_form(record), self._names)
            for fault in faults:
                self._problems.add(place, fault)
            if faults:
                continue
            if "turns" not in fields:
                drafts.append((place, fields))
                rows.append((place, fields))
            elif dialogue := dialogue_from_turns(place, fields, self._names, self._problems):
                drafts += dialogue.turns
                dialogues.append(dialogue)
            check_count(len(self._drafts) + len(drafts), source)
        return drafts, [*dialogues, *dialogues_from_rows(rows, self._problems)]

    def _complete(self, fields: dict[str, Any]) -> list[str]:
        """Fill in what the config knows, and return the remaining problems."""
        config = self._project.config
        fields.setdefault("today", config.today)
        if fields.get("gold_sql"):
            fields.setdefault("tolerance", config.tolerance)
        if fields.get("tools") is True:
            fields["tools"] = tuple(config.tools.query[:1])
        fields["database"], faults = self._database(fields.get("database"))
        if not faults and isinstance(gold := fields.get("gold_sql"), dict):
            try:
                fields["gold_sql"] = gold_in(self._gold_dialect(fields["database"]), gold)
            except ValueError as error:
                return [f"gold_sql: {error}."]
        return faults

    def _find_database(self, written: str | None) -> tuple[str | None, list[str]]:
        names = self._databases
        if written in names:
            return written, []
        if written is None:
            if len(names) == 1:
                return names[0], []
            return None, [f"the database is missing. {suggest('', names)}"]
        alike = [name for name in names if name.casefold() == written.casefold()]
        if len(names) == 1:  # It may go by the name of its file. Any other name is another one.
            entries = self._project.config.databases.values()
            alike = alike or [names[0] for e in entries if e.path and Path(e.path).stem == written]
        if len(alike) == 1:
            return alike[0], []
        hint = suggest(written, names)
        if len(names) == 1:
            hint = f'Add it there, or give that name to "{names[0]}" if they are the same.'
        return None, [f'{self._project.config_path.name} has no database "{written}". {hint}']


def _case(place: Place, fields: dict[str, Any]) -> Case:
    own = {name: value for name, value in fields.items() if name not in DIALOGUE_FIELDS}
    return Case.model_validate({"place": str(place)} | own)


def _name_dialogues(dialogues: list[Dialogue]) -> None:
    """One without an id gets it as a case does, from what all its turns hold."""
    unnamed = [dialogue for dialogue in dialogues if dialogue.id is None]
    summaries = [
        {key: [fields.get(key) for _, fields in dialogue.turns] for key in chain(*_ID_KEYS)}
        for dialogue in unnamed
    ]
    _assign_ids(summaries)
    for dialogue, summary in zip(unnamed, summaries, strict=True):
        dialogue.id = str(summary["id"])
    for dialogue in dialogues:
        dialogue.link_turns()


def _assign_ids(drafts: list[dict[str, Any]]) -> None:
    """Ids from content, so that order does not count. Repeats of a question are told apart by
    what the agent is told, then by what is expected, and only exact copies by their position."""
    keys: list[str] = []
    for further in _ID_KEYS:
        keys += further
        for fields in drafts:
            fields["id"] = hash_of(*map(fields.get, keys))[:_ID_LENGTH]
        uses = Counter(fields["id"] for fields in drafts)
        drafts = [fields for fields in drafts if uses[fields["id"]] > 1]
    copies: Counter[str] = Counter()
    for fields in drafts:
        copies[fields["id"]] += 1
        fields["id"] += f"-{copies[fields['id']]}"

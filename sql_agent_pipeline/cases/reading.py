"""Reads case files into Cases."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from sql_agent_pipeline.cases.case import Case
from sql_agent_pipeline.databases import database_names
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.hashing import hash_of
from sql_agent_pipeline.project import Project


@dataclass(frozen=True)
class CaseSet:
    cases: list[Case]
    sources: dict[str, str] = field(default_factory=dict)
    """The version of each remote source."""


def read_cases(project: Project, files: Sequence[str]) -> CaseSet:
    """Every case, with the project's defaults filled in; or BadInput that lists every fault."""
    databases = database_names(project)
    cases: dict[str, Case] = {}
    problems: list[str] = []
    for written in files:
        for place, record in _records(project.path(written), written):
            try:
                case = _case(record, place, project, databases)
            except ValidationError as invalid:
                problems += (f"{place}: {e['loc'][0]}: {e['msg']}." for e in invalid.errors())
                continue
            if case.id in cases:
                problems.append(f'{place}: the id "{case.id}" is also at {cases[case.id].place}.')
            elif case.database not in databases:
                hint = suggest(case.database, databases)
                problems.append(f'{place}: there is no database "{case.database}". {hint}')
            cases.setdefault(case.id, case)
    if problems:
        raise BadInput.listing(problems)
    return CaseSet(list(cases.values()))


def _records(path: Path, written: str) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        text = path.read_text("utf-8-sig")
        if path.suffix == ".jsonl":
            records = [json.loads(line) for line in text.splitlines() if line.strip()]
        else:
            records = yaml.load(text, yaml.BaseLoader)
    except OSError as error:
        raise BadInput(f"{written}: cannot read the cases: {error.strerror}.") from None
    except (ValueError, yaml.YAMLError) as error:
        raise BadInput(f"{written}: cannot read the cases: {error}") from None
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise BadInput(f"{written}: expected a list of cases.")
    return ((f"{written}, case {number}", record) for number, record in enumerate(records, 1))


def _case(record: dict[str, Any], place: str, project: Project, databases: list[str]) -> Case:
    fields = {"today": project.config.today, **record, "place": place}
    if len(databases) == 1:
        fields.setdefault("database", databases[0])
    fields.setdefault("id", hash_of(fields.get("database"), fields.get("question"))[:10])
    for name in ("gold_sql", "tags", "tools"):
        if isinstance(fields.get(name), str):
            fields[name] = [fields[name]]
    return Case.model_validate(fields)

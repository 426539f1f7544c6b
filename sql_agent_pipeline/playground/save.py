"""Saves a case to a case file, and only if the file then reads as it should."""

import codecs
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from sql_agent_pipeline.cases.names import FieldNames
from sql_agent_pipeline.cases.places import Problems
from sql_agent_pipeline.cases.read import read_cases
from sql_agent_pipeline.cases.readers.files import file_records, files_at
from sql_agent_pipeline.cases.readers.text import decode, read_bytes
from sql_agent_pipeline.cases.values import read_field
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases import database_names
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.playground.append import to_json, to_yaml
from sql_agent_pipeline.playground.append_table import to_table
from sql_agent_pipeline.records.case import Case, ChatMessage, EarlierTurn
from sql_agent_pipeline.support.files import atomic, storage_errors
from sql_agent_pipeline.support.hashes import hash_of
from sql_agent_pipeline.support.text import one_line

_YAML, _JSON, _TABLE = (".yaml", ".yml"), (".json", ".jsonl", ".ndjson"), (".csv", ".tsv")
_ID_LENGTH = 10
_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def case_files(project: Project) -> list[str]:
    """The project's case files that a case can be added to."""
    return [name for name in _sources(project) if name.lower().endswith(_YAML + _JSON + _TABLE)]


def save_case(project: Project, name: str, given: Mapping[str, Any]) -> str:
    """Return the new case's id. `given` has fields of a Case, of which empty ones are left out.

    A conversation has `turns` in place of a question, each with fields of its own.
    """
    if name not in case_files(project):
        raise BadInput(f"{name}: this is not one of the project's YAML, JSON or CSV case files.")
    fields = _tidy(given)
    if "turns" in fields or "history" in fields:
        # A table's rows need a name to share, and follow-ups that read alike need their own.
        fields = {"id": hash_of(fields)[:_ID_LENGTH]} | fields
    if len(database_names(project)) == 1:
        fields.pop("database", None)
    path = project.path(name).resolve()
    with storage_errors(project.state):
        project.state.mkdir(exist_ok=True)
    with FileLock(project.state / "saving.lock"), atomic(path) as draft:
        content = path.read_bytes()
        sources = [source for source in _sources(project) if not _is_empty(project, source)]
        before = read_cases(project, sources).cases
        _reject_duplicate(before, fields)
        try:
            draft.write_bytes(_appended(project, path, content, fields))
        except BadInput as error:
            raise BadInput(f"{name}: {error}") from None
        shutil.copymode(path, draft)
        drafted = [str(draft) if project.path(s).resolve() == path else s for s in sources]
        try:
            after = read_cases(project, [*drafted, str(draft)]).cases
        except BadInput as error:
            raise BadInput(str(error).replace(str(draft), name)) from None
        intended = _as_cases(fields)
        added = _added_cases(name, before, after, len(intended))
        for case, its_fields in zip(added, intended, strict=True):
            _check_fields(name, case, its_fields)
        if path.read_bytes() != content:
            raise BadInput(f"{name}: it was changed just now. Save again.")
    return str(fields.get("id", added[0].id))


def _sources(project: Project) -> list[str]:
    names: list[str] = []
    for written in project.config.cases:
        if not written.startswith("langsmith:"):
            names += files_at(project, written)
    return list(dict.fromkeys(names))


def _is_empty(project: Project, name: str) -> bool:
    """An evaluation refuses a file without cases, but here it is waiting for its first."""
    path, problems = project.path(name), Problems()
    with suppress(BadInput):  # Reading the cases reports it.
        if name.lower().endswith(_TABLE) and not decode(read_bytes(path, name), name).strip():
            return True
        records = file_records(path, name, _field_names(project), problems)
        return all(record == {"cases": None} for _, record in records) and not problems
    return False


def _field_names(project: Project) -> FieldNames:
    return FieldNames(project.config.columns, project.config_path.name)


def _tidy(value: Any) -> Any:
    if isinstance(value, str):
        value = value.encode(errors="replace").decode()  # A reply may end in half an emoji.
        return value.replace("\r\n", "\n").replace("\r", "\n").strip()
    if isinstance(value, list):
        items = list(map(_tidy, value))
        is_tags = all(isinstance(item, str) for item in items)  # A turn may be repeated.
        return list(dict.fromkeys(filter(None, items))) if is_tags else items
    if isinstance(value, Mapping):
        return {key: tidied for key, item in value.items() if (tidied := _tidy(item))}
    return value


def _as_cases(fields: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The fields of each case that the reader should make of it."""
    if "turns" not in fields:
        return [fields]
    shared = {key: value for key, value in fields.items() if key != "turns"}
    return [shared | t | {"id": f"{fields['id']}#{n}"} for n, t in enumerate(fields["turns"], 1)]


def _as_rows(fields: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    if "turns" not in fields:
        return [fields]
    shared = {key: value for key, value in fields.items() if key not in ("id", "turns")}
    return [{"conversation": fields["id"]} | turn | shared for turn in fields["turns"]]


def _reject_duplicate(cases: list[Case], fields: Mapping[str, Any]) -> None:
    """A question repeats another only if what was said before it is the same too."""
    *earlier, last = _as_cases(fields)
    said_before = (
        *(ChatMessage(**message) for message in fields.get("history", ())),
        *(EarlierTurn(question=t.get("question", ""), context=t.get("context")) for t in earlier),
    )
    asked = last.get("question"), last.get("context"), said_before
    for case in cases:
        is_alike = (case.question, case.context, case.said_before) == asked
        if is_alike and fields.get("database", case.database) == case.database:
            what = "these questions" if earlier else "this question"
            raise BadInput(f'{case.place}: the case "{case.id}" asks {what} already.')
    for case in cases:
        # In a table, the new rows would continue that conversation.
        if case.dialogue and case.dialogue == fields.get("id"):
            raise BadInput(f'{case.place}: there is a conversation "{case.dialogue}" already.')


def _appended(project: Project, path: Path, content: bytes, fields: Mapping[str, Any]) -> bytes:
    bom = next((bom for bom in _BOMS if content.startswith(bom)), b"")
    for encoding in (_BOMS.get(bom, "utf-8"), "cp1252"):
        with suppress(UnicodeDecodeError):
            text = content[len(bom) :].decode(encoding)
            break
    else:
        raise BadInput("its encoding cannot be kept. Save it as UTF-8 first.")
    newline = "\r\n" if "\r\n" in text else "\n"
    names, columns, suffix = _field_names(project), project.config.columns, path.suffix.lower()
    if suffix in _TABLE:
        delimiter = "\t" if suffix == ".tsv" else ","
        text = to_table(text, _as_rows(fields), newline, names, columns, delimiter)
    else:
        keys = _keys_in_file(path, names) | columns
        record = _renamed(fields, keys)
        if suffix == ".json" and not text.strip():
            text = f"[]{newline}"
        text = (to_yaml if suffix in _YAML else to_json)(text, record, newline, names)
    try:
        return bom + text.encode(encoding)
    except UnicodeEncodeError as error:
        letter = ascii(error.object[error.start])
        raise BadInput(f"its encoding, {encoding}, has no {letter}. Save it as UTF-8.") from None


def _renamed(fields: Mapping[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
    return {
        keys.get(field, field): [_renamed(t, keys) for t in value] if field == "turns" else value
        for field, value in fields.items()
    }


def _keys_in_file(path: Path, names: FieldNames) -> dict[str, str]:
    """What the file's last case calls the fields: Spider's `query`, say, for gold_sql."""
    records = [record for _, record in file_records(path, path.name, names, Problems())]
    last = records[-1] if records else {}
    fields = names.fields_among(last)
    found = {fields.get(key): key for key, value in last.items() if isinstance(value, str)}
    return {f: found[f] for f in ("id", "question", "database", "gold_sql") if f in found}


def _added_cases(name: str, before: list[Case], after: list[Case], count: int) -> list[Case]:
    now = {case.id: case for case in after}
    for case in before:
        if case.id not in now or now.pop(case.id).model_dump() != case.model_dump():
            raise BadInput(f'{name}: saving would change the case "{case.id}". Use an editor.')
    if len(now) != count:
        raise BadInput(f"{name}: a case cannot be added to this layout. Use an editor.")
    return list(now.values())


def _check_fields(name: str, case: Case, fields: Mapping[str, Any]) -> None:
    for field, value in fields.items():
        # The reader tidies a value in ways that keep its meaning, as by dropping a final ";".
        if (read := getattr(case, field)) != read_field(field, value)[1]:
            shown = one_line(
                ", ".join(map(str, read)) if isinstance(read, tuple) else str(read), 80
            )
            raise BadInput(f'{name}: the {field} would read back as "{shown}". Use an editor.')

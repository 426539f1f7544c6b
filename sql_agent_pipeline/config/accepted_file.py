"""Reads accepted.yaml, which people review and edit, and adds entries to it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.records.accepted_loss import AcceptedLoss
from sql_agent_pipeline.support.decode import to_text
from sql_agent_pipeline.support.files import write_atomically

_HEADER = """\
# Losses that were made on purpose. An entry counts only for the change that adds it,
# so editing an old one has no effect. Write one with: sql-agent-pipeline accept
"""
_PARTS = {
    "cases": "a list of case ids, such as [q4, q7]",
    "pass_rate_drop": "a number above 0 and at most 1, such as 0.05 for five points",
    "cost_ratio": "a number such as 1.5, or the word any",
    "latency_ratio": "a number such as 1.5, or the word any",
}
_EXPECTED = _PARTS | {"questions": "a list of questions"}


def read_accepted(path: Path) -> list[AcceptedLoss]:
    return _parse(_text_of(path), path.name)


def _text_of(path: Path) -> str:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from None
    return to_text(content, path.name) if content else ""


def add_accepted(path: Path, entry: AcceptedLoss) -> None:
    """Appends where the file's layout allows it, which keeps people's comments."""
    text = _text_of(path)
    entries = [*_parse(text, path.name), entry]
    newline = "\r\n" if "\r\n" in text else "\n"
    before = text.rstrip() + newline if text.strip() else _HEADER
    content = _HEADER + _dump(entries)
    with suppress(BadInput):
        if _parse(appended := before + _dump([entry], newline), path.name) == entries:
            content = appended
    write_atomically(path, content.encode())


def _dump(entries: list[AcceptedLoss], newline: str = "\n") -> str:
    rows = ([entry.model_dump(exclude_defaults=True)] for entry in entries)
    return "".join(
        newline + yaml.safe_dump(row, sort_keys=False, allow_unicode=True, line_break=newline)
        for row in rows
    )


def _parse(text: str, name: str) -> list[AcceptedLoss]:
    try:
        # Only the nodes are read, so that ids such as 007 and no stay text.
        tree = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadInput(f"{name}, line {line}: not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{name}: not valid YAML: {str(error).splitlines()[0]}.") from None
    if tree is None or _is_null(tree):
        return []
    if not isinstance(tree, yaml.SequenceNode):
        raise _bad(name, tree, 'expected a list of entries, each starting with "- id:"')
    entries: dict[str, AcceptedLoss] = {}
    for node in tree.value:
        entry = _entry(node, name)
        if entry.id in entries:
            raise _bad(name, node, f'the id "{entry.id}" is given twice. Give each entry its own')
        entries[entry.id] = entry
    return list(entries.values())


def _entry(node: yaml.Node, name: str) -> AcceptedLoss:
    if not isinstance(node, yaml.MappingNode):
        raise _bad(name, node, "expected an entry with the keys id, version, cases and reason")
    places: dict[str, yaml.Node] = {}
    fields = {}
    for key_node, value in node.value:
        key = str(_value(key_node))
        if key in places:
            raise _bad(name, key_node, f'the key "{key}" is given twice')
        if key not in AcceptedLoss.model_fields:
            hint = suggest(key, AcceptedLoss.model_fields)
            raise _bad(name, key_node, f'unknown key "{key}". {hint}')
        places[key] = key_node
        if not _is_null(value):
            fields[key] = _value(value)
    try:
        entry = AcceptedLoss.model_validate(fields)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = str(error["loc"][0])
        raise _bad(name, places.get(key, node), f"{key}: {_explain(key, error)}") from None
    if not entry.parts:
        raise _bad(name, node, f"this entry accepts nothing. Give it one of {', '.join(_PARTS)}")
    return entry


def _value(node: yaml.Node) -> Any:
    """Text, or a list of texts. Anything deeper becomes a value that no key takes."""
    if isinstance(node, yaml.SequenceNode):
        return [item.value if isinstance(item, yaml.ScalarNode) else None for item in node.value]
    return node.value if isinstance(node, yaml.ScalarNode) else ...


def _is_null(node: yaml.Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"


def _explain(key: str, error: ErrorDetails) -> str:
    if error["type"] == "missing":
        return "this key is required"
    return f"expected {_EXPECTED.get(key, 'some text')}"


def _bad(name: str, node: yaml.Node, cause: str) -> BadInput:
    end = "" if cause[-1] in ".?" else "."
    return BadInput(f"{name}, line {node.start_mark.line + 1}: {cause}{end}")

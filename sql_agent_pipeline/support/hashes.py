"""Content hashes, short enough to read and to use as file names."""

import hashlib
from pathlib import Path
from typing import Any

import orjson

_LENGTH = 16


def hash_of(*values: Any) -> str:
    """Hash JSON-like values. The order of a mapping's keys does not count."""
    options = orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS
    return hashlib.sha256(orjson.dumps(values, default=str, option=options)).hexdigest()[:_LENGTH]


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]

"""Imports a user's evaluator as its files are now, and hashes those files."""

import sys
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.support.entry_points import EntryPoint
from sql_agent_pipeline.support.hashes import hash_file, hash_of
from sql_agent_pipeline.support.imports import trace_imports

_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "sql_agent_pipeline"}
_imported: set[str] = set()
_importable: set[str] = set()
"""Files that the last function may have imported since, while it scored."""


def load_with_hash(spec: str, project: Project) -> tuple[Any, str]:
    """The function, and a hash of its module and of the project's modules that this imports."""
    entry_point = EntryPoint.parse(spec, project.root)
    project.export_environ()  # The function may need a key from .env.
    # A module kept from an earlier load would score by code that the hash does not describe.
    _imported.update(name for name, file in _loaded_files().items() if file in _importable)
    while _imported:
        sys.modules.pop(_imported.pop(), None)
    invalidate_caches()
    before, traced = set(sys.modules), trace_imports(entry_point, project.environ).files
    _importable.clear()
    _importable.update({*map(str, traced)} - {*_loaded_files().values()})
    try:
        function = entry_point.load()
    finally:
        _imported.update(n for n in set(sys.modules) - before if _is_user_module(n, entry_point))
    loaded = filter(None, map(_file_of, {*_imported, entry_point.module}))
    files = {file.resolve() for file in (*loaded, *traced)}
    return function, hash_of(sorted(map(hash_file, files)))


def _is_user_module(module: str, entry_point: EntryPoint) -> bool:
    file = _file_of(module)
    return file is not None and any(
        file.is_relative_to(folder) and not _LIBRARY_FOLDERS & set(file.relative_to(folder).parts)
        for folder in entry_point.search_path
    )


def _loaded_files() -> dict[str, str | None]:
    modules = list(sys.modules.items())
    return {name: getattr(module, "__dict__", {}).get("__file__") for name, module in modules}


def _file_of(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) and Path(file).is_file() else None

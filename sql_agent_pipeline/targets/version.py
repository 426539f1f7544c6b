"""A version as it stands on disk, and the fingerprint that tells when it has changed."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from glob import glob
from pathlib import Path
from typing import Any

from sql_agent_pipeline.config.schema import ModelConfig, VersionConfig
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.records.fingerprint import Fingerprint
from sql_agent_pipeline.support.checkout import Checkout
from sql_agent_pipeline.support.entry_points import EntryPoint
from sql_agent_pipeline.support.hashes import hash_file, hash_of
from sql_agent_pipeline.support.imports import Imports, trace_imports
from sql_agent_pipeline.support.interpreters import environ_for, find_interpreter
from sql_agent_pipeline.support.source_files import (
    files_in,
    is_program_text,
    is_temporary,
    sources_in,
)
from sql_agent_pipeline.targets.command_line import CommandLine


@dataclass(frozen=True)
class Version:
    name: str
    config: VersionConfig
    root: Path
    """The project's folder, in the working tree or in a checkout of a commit."""
    checkout: Checkout | None = None
    environ: Mapping[str, str] | None = field(default=None, repr=False)
    """What the agent runs with, and so where its imports are found."""
    _hashes: dict[Path, str] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def commit(self) -> str | None:
        return self.checkout.commit if self.checkout else None

    def path(self, written: str) -> Path:
        path = self.root / written
        return self.checkout.moved(path) if self.checkout else path

    def with_model(self, name: str, others: Iterable[VersionConfig] = ()) -> "Version":
        """The same version on another model. A bare name stays on the version's server.

        The model has the price that one of the `others` gives it.
        """
        current = self.config.model
        if self.config.kind != "graph":
            raise BadInput(f'--model needs a graph, and "{self.name}" is a {self.config.kind}.')
        try:
            if current and current.base_url and not name.startswith("local"):
                model = current.model_copy(update={"name": name})
            else:
                model = ModelConfig(name=name)
        except ValueError:
            raise BadInput(f"--model {name}: write openai:NAME or local:NAME.") from None
        if self.config.python and model.provider == "local":
            raise BadInput(
                f'--model {name}: "{self.name}" has `python`, so it needs a hosted model.'
            )
        known = filter(None, [current, *(other.model for other in others)])
        prices = (m.price for m in known if (m.name, m.base_url) == (model.name, model.base_url))
        model = model.model_copy(update={"price": next(filter(None, prices), None)})
        return replace(self, config=self.config.model_copy(update={"model": model}))

    @cached_property
    def entry_point(self) -> EntryPoint | None:
        if self.config.graph:
            found = EntryPoint.of_graph(self.config.graph, self.root)
        elif self.config.function:
            found = EntryPoint.parse(self.config.function, self.root)
        else:
            return None
        return found.within(self.checkout) if self.checkout else found

    @cached_property
    def interpreter(self) -> Path | None:
        """The one that `python` names. A commit runs in today's environment."""
        if not self.config.python:
            return None
        with self._blaming("python"):
            root = self._in_working_tree(self.root)
            return find_interpreter(self.config.python, root, self.environ or os.environ)

    @property
    def command(self) -> CommandLine | None:
        written, environ = self.config.command, self.environ or os.environ
        return CommandLine(written, self.root, self.checkout, environ) if written else None

    @property
    def fixed_inputs(self) -> dict[str, Any]:
        """What a function or a command is given beside each question."""
        prompts = {"prompts": self.prompts} if self.config.prompts else {}
        return {"options": self.config.options, **prompts}

    @cached_property
    def imports(self) -> Imports:
        if self.command:
            with self._blaming("command"):
                return Imports([], self.command.imported_files(), set())
        if not self.entry_point:
            return Imports([], set(), set())
        python = self.interpreter
        environ = environ_for(python, self.environ or os.environ) if python else self.environ
        return trace_imports(self.entry_point, environ, python)

    @cached_property
    def prompt_files(self) -> dict[str, Path]:
        """By the prompt's name, which is its path in the prompts folder without the suffix.

        Of files that differ only in their suffixes, all but the last keep theirs.
        """
        base = self.path(self.config.prompts or "")
        folder = base if base.is_dir() else base.parent
        stems = {file: file.with_suffix("") for file in self._prompt_files}
        last = {stem: file for file, stem in stems.items()}
        return {
            (stem if last[stem] == file else file).relative_to(folder).as_posix(): file
            for file, stem in stems.items()
        }

    @cached_property
    def prompts(self) -> dict[str, str]:
        prompts = {}
        for name, file in self.prompt_files.items():
            self._hash(file)
            try:
                prompts[name] = file.read_text("utf-8-sig")
            except UnicodeDecodeError:
                raise BadInput(f"{self._relative(file)}: a prompt must be UTF-8 text.") from None
        return prompts

    @cached_property
    def code(self) -> dict[str, str]:
        """The hash of each file that counts as the version's code."""
        return self._watched_code | self.imported_code

    @cached_property
    def imported_code(self) -> dict[str, str]:
        """The part of `code` that is not watched, and counts because the agent imports it."""
        files = set(self.imports.files)
        if self.config.watch is None:
            packages = (f.parent for f in self.imports.entry[:1] if f.name == "__init__.py")
            files.update(file for package in packages for file in sources_in(package))
        counted = {file.resolve() for file in (*self._watched_files, *self._prompt_files)}
        root = self._in_working_tree(self.root)
        return {
            os.path.relpath(self._in_working_tree(file), root): self._hash(file)
            for file in sorted({file.resolve() for file in files} - counted)
        }

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The config that can change an answer: not keys, headers or prices."""
        return self.config.model_dump(
            mode="json",
            exclude_none=True,
            exclude={
                "model": {"api_key_env", "price"},
                "http": {"headers"},
                "watch": True,
                "prompts": True,
                "deterministic": True,
            },
        )

    @cached_property
    def fingerprint(self) -> Fingerprint:
        python = filter(None, [self.config.python])
        return Fingerprint(
            code=hash_of(self.settings[self.config.kind], self._watched_code, *python),
            prompts=hash_of(self.prompts),
            model=hash_of(self.settings.get("model")),
            options=hash_of(self.settings["options"]),
            imports=hash_of(self.imported_code) if self.imported_code else "",
        )

    @property
    def sealed_files(self) -> dict[str, str]:
        """The prompts and programs that were hashed so far, by their real paths, with the hashes.

        Data is left out, since the agent may write that itself.
        """
        prompts = set(self._prompt_files) if self._hashes else set()
        return {
            str(file.resolve()): digest
            for file, digest in self._hashes.items()
            if file in prompts or is_program_text(file)
        }

    def _hash(self, file: Path) -> str:
        return self._hashes.setdefault(file, hash_file(file))

    @cached_property
    def _watched_code(self) -> dict[str, str]:
        return {self._relative(file): self._hash(file) for file in self._watched_files}

    @cached_property
    def _watched_files(self) -> list[Path]:
        return sorted({*self._code_files()} - {*self._prompt_files})

    @cached_property
    def _prompt_files(self) -> list[Path]:
        configured = self.config.prompts
        return sorted(files_in(self._existing("prompts", configured))) if configured else []

    def _code_files(self) -> Iterator[Path]:
        if self.config.predictions:
            yield self._existing("predictions", self.config.predictions)
        if self.command:
            with self._blaming("command"):
                yield from self.command.files
        for pattern in self.config.watch or ():
            if Path(pattern).is_absolute():
                pattern = str(self.path(pattern))
            matches = glob(pattern, root_dir=self.root, recursive=True)  # noqa: PTH207
            for path in [self.root / match for match in matches] or [
                self._existing("watch", pattern)
            ]:
                if path == self.root / pattern or not is_temporary(path.parts[-2:]):
                    yield from files_in(path)
        if self.config.watch is None and self.entry_point and self.entry_point.package:
            yield from sources_in(self.entry_point.package)

    def _existing(self, key: str, configured: str) -> Path:
        if not (path := self.path(configured)).exists():
            raise BadInput(
                f"versions.{self.name}.{key}: {configured} does not exist in {self.root}."
            )
        return path

    @contextmanager
    def _blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            raise BadInput(f"versions.{self.name}.{key}: {error}") from None

    def _relative(self, file: Path) -> str:
        if file.is_relative_to(self.root):
            return file.relative_to(self.root).as_posix()
        if self.config.command:  # Its files keep their names when the repository is moved.
            return os.path.relpath(self._in_working_tree(file), self._in_working_tree(self.root))
        return self._in_working_tree(file).as_posix()

    def _in_working_tree(self, path: Path) -> Path:
        """A file's name is hashed, so it must not tell which commit's checkout holds it."""
        return self.checkout.original(path) if self.checkout else path

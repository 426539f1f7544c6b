"""Versions as they were at a commit."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.config.reader import read_config
from sql_agent_pipeline.config.schema import VersionConfig
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.support.checkout import Checkout
from sql_agent_pipeline.support.export import export
from sql_agent_pipeline.support.git import GitError, Repository
from sql_agent_pipeline.support.hashes import hash_file
from sql_agent_pipeline.support.locks import locked
from sql_agent_pipeline.support.text import listing
from sql_agent_pipeline.targets.version import Version

_CHECKOUT_TTL_SECONDS = 2 * 24 * 3600


def load_version(project: Project, name: str, commit: str | None = None) -> Version:
    """The version in the working tree or, with its settings and files, at a commit."""
    if commit is None:
        return Version(name, project.version(name), project.root, environ=project.environ)
    return _version_at(project, name, commit, written_as=name)


def load_base(project: Project, name: str, commit: str) -> Version:
    """Today's version as a git base has it, which may be under a former name."""
    return _version_at(project, name, commit, written_as=name_at(project, name, commit) or name)


def name_at(project: Project, name: str, commit: str) -> str | None:
    """What a commit calls one of today's versions, or None if it has been added since.

    As for a baseline, a new name stands for the most similar version that has left the config.
    """
    versions = _versions_in(_root_in(_check_out(project, commit), project), project, commit)
    if name in versions:
        return name
    today = load_version(project, name)
    settings, kind = today.settings, today.config.kind

    def likeness(former: str) -> int:
        theirs = Version(former, versions[former], project.root).settings
        return sum([theirs == settings, theirs.get(kind) == settings[kind]])

    gone = {key: likeness(key) for key in versions if key not in project.config.versions}
    best = [key for key, score in gone.items() if score == max(gone.values())]
    if len(best) > 1:
        raise BadInput(
            f'"{name}" could be any of the versions {listing(best)} of commit {commit[:10]}. '
            "Rename one version at a time."
        )
    return best[0] if best else None


def _version_at(project: Project, name: str, commit: str, written_as: str) -> Version:
    checkout = _check_out(project, commit)
    root = _root_in(checkout, project)
    versions = _versions_in(root, project, commit)
    where = f"At commit {commit[:10]}, {project.config_path.name}"
    if written_as not in versions:
        raise BadInput(f'{where} has no version "{name}". {suggest(name, versions)}')
    if versions[written_as].http or project.version(name).http:
        raise BadInput(f'"{name}" is an http version: a commit cannot bring back its server.')
    return Version(name, versions[written_as], root, checkout, project.environ)


def _root_in(checkout: Checkout, project: Project) -> Path:
    return checkout.folder / project.root.relative_to(checkout.working_tree)


def check_comparable(project: Project, name: str, commit: str) -> list[str]:
    """Raise BadInput if no commit can bring back the agent. Returns notes on what stays today's."""
    top = Repository.required_at(project.root).top
    # Today's is looked at first: in a checkout, a path that leaves the repository leads nowhere.
    _refuse_outside(load_version(project, name), top, project)
    base = load_base(project, name, commit)
    assert base.checkout
    if base.command:
        return _check_command(base, project)
    folder, imports = base.checkout.folder, base.imports
    _refuse_outside(base, folder, project)
    sources = list(folder.rglob("*.py")) if imports.installed else []
    copied = sorted(package for package in imports.installed if _has_source(sources, package))
    if copied and not imports.entry:
        raise BadInput(
            f'"{name}" cannot be run as it was at a commit: {copied[0]} is an installed copy. '
            "Install it from this repository with pip install --editable."
        )
    outside = sorted(str(f) for f in imports.files if not f.resolve().is_relative_to(folder))
    shared = [*outside, *(copied if imports.entry else imports.installed)]
    note = "from outside this repository, so every commit runs that code as it is today."
    return [f"{name} imports {listing(shared, 3)} {note}"] if shared else []


def _check_command(base: Version, project: Project) -> list[str]:
    assert base.command and base.checkout
    base.fingerprint  # noqa: B018 - Finds the program.
    if lost := list(base.command.lost_files()):
        raise BadInput(
            f'"{base.name}" cannot be run as it was at a commit: {lost[0]} is not in '
            f"{base.checkout.commit[:10]}. If it is built, name a command that runs its sources."
        )
    files = sorted(base.imports.files)
    outside = [
        str(file) for file in files if not file.resolve().is_relative_to(base.checkout.folder)
    ]
    if current := [
        file for file in outside if Path(file).is_relative_to(base.checkout.working_tree)
    ]:
        raise BadInput(
            f'"{base.name}" cannot be run as it was at a commit: its command would still import '
            f"today's {current[0]}. For an editable install, use `function` with `python`."
        )
    if len(outside) >= len(base.code):
        found = f"{listing(outside, 3)} lies outside" if outside else "its command names no file in"
        raise BadInput(
            f'"{base.name}" cannot be run as it was at a commit: {found} the git repository of '
            f"{project.config_path.name}. Name its code in the command, or under `watch`."
        )
    note = "from outside this repository, so every commit runs that code as it is today."
    return [f"{base.name} runs {listing(outside, 3)} {note}"] if outside else []


def _refuse_outside(version: Version, folder: Path, project: Project) -> None:
    for file in version.imports.entry[-1:]:
        if not file.resolve().is_relative_to(folder):
            raise BadInput(
                f'"{version.name}" cannot be run as it was at a commit: its code, '
                f"{file.resolve()}, is outside the git repository of {project.config_path.name}. "
                "Move the config to the agent's repository, or compare with a stored evaluation."
            )


def commit_of(project: Project, version: Version) -> str | None:
    repository = Repository.at(project.root)
    return version.commit or (repository.find_commit("HEAD") if repository else None)


def is_on_main_branch(project: Project, version: Version) -> bool:
    """Whether this is the version as the main branch has it. Without `git:`, any state is."""
    if not project.config.git or version.config.http:
        return True
    repository = Repository.required_at(project.root)
    if not (head := repository.find_commit(project.config.git.branches[0])):
        return False
    if version.commit:
        return repository.is_ancestor(version.commit, head)
    with suppress(BadInput):
        is_at_head = repository.find_commit("HEAD") == head
        return is_at_head and _is_as(load_version(project, version.name, head), version, repository)
    return False


def _is_as(committed: Version, today: Version, repository: Repository) -> bool:
    """An ignored file, such as local settings, is in no commit, and is no uncommitted edit."""
    if committed.fingerprint.model_copy(update={"imports": None}).differences(today.fingerprint):
        return False
    then, now = committed.imported_code, today.imported_code

    def is_unedited(name: str) -> bool:
        twin = committed.root / name
        return (
            hash_file(twin) == now[name] if twin.is_file() else repository.ignores(today.path(name))
        )

    return then.items() <= now.items() and all(map(is_unedited, now.keys() - then.keys()))


def _check_out(project: Project, commit: str) -> Checkout:
    repository = Repository.required_at(project.root)
    folder = project.state.resolve() / "checkouts" / repository.commit(commit)
    current = {project.path(path).resolve() for path in _current_files(project)}
    with locked(project.state, "checkouts"):
        if not folder.exists():
            _remove_unused(folder.parent)
        try:
            export(repository, commit, folder, unneeded=current)
        except (BadInput, GitError) as error:
            raise BadInput(f"Commit {commit[:10]} cannot be checked out. {error}") from None
        folder.touch()
        root = folder / project.root.relative_to(repository.top)
        if not (root / project.config_path.name).exists():
            raise BadInput(f"Commit {commit[:10]} has no {project.config_path.name}.")
        _link_current_files(project, root, folder)
    return Checkout(commit, folder, repository.top)


def _versions_in(root: Path, project: Project, commit: str) -> dict[str, VersionConfig]:
    try:
        return read_config(root / project.config_path.name, project.environ).versions
    except BadInput as error:
        raise BadInput(f"At commit {commit[:10]}: {error}") from None


def _has_source(files: list[Path], package: str) -> bool:
    path = package.replace(".", "/")
    found = (
        *(file.parent for file in files if file.as_posix().endswith(f"/{path}/__init__.py")),
        *(file for file in files if file.as_posix().endswith(f"/{path}.py")),
    )
    return any(not each.with_name("__init__.py").exists() for each in found)


def _remove_unused(checkouts: Path) -> None:
    for folder in checkouts.glob("*"):
        if time.time() - folder.stat().st_mtime > _CHECKOUT_TTL_SECONDS:
            # Renamed first, so that a crash cannot leave half a checkout under a commit's name.
            shutil.rmtree(folder.rename(folder.with_name(f"removing-{folder.name}")))


def _current_files(project: Project) -> list[str]:
    return [".env", *(each.path for each in project.config.databases.values() if each.path)]


def _link_current_files(project: Project, root: Path, checkout: Path) -> None:
    """An agent that opens its database or .env by a relative path must find the current one."""
    for relative_path in _current_files(project):
        current, link = project.path(relative_path).resolve(), root / relative_path
        is_inside = link.parent.resolve().is_relative_to(checkout)
        if current.is_file() and is_inside and not link.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(current)

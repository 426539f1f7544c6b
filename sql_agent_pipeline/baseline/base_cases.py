"""Sets today's cases against those of a commit, which may have other ids, words or order."""

import glob
from dataclasses import dataclass, field, replace
from pathlib import Path

from sql_agent_pipeline.baseline.identity import match_cases
from sql_agent_pipeline.cases.read import LANGSMITH, read_cases
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.config.reader import read_config
from sql_agent_pipeline.errors import PipelineError
from sql_agent_pipeline.records.baseline import Evidence
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.support.git import Repository
from sql_agent_pipeline.support.text import one_line
from sql_agent_pipeline.targets.version import Version

_WORDING = ("question", "context", "history", "earlier_turns")
_EXPECTED = ("gold_sql", "answer", "refuse", "clarify", "database", "today")


@dataclass(frozen=True)
class BaseCases:
    """Empty if the commit has today's cases, or if its own cannot be read."""

    ids: list[str] = field(default_factory=list)
    """The commit's, in its order."""
    pairs: dict[str, tuple[Case, Case]] = field(default_factory=dict)
    """By today's id, each case as it was and as it is."""
    new: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    problem: str | None = None

    @property
    def edited(self) -> list[str]:
        return [key for key, (was, now) in self.pairs.items() if was.content != now.content]

    @property
    def reworded(self) -> dict[str, Case]:
        """As they were: the cases that expect the same answer to other words."""
        return {
            key: was
            for key, (was, now) in self.pairs.items()
            if _values(was, _EXPECTED) == _values(now, _EXPECTED)
            and _values(was, _WORDING) != _values(now, _WORDING)
        }

    def as_asked(self, dataset: Dataset) -> Dataset:
        """In the commit's words, or a case that is lost to new ones would fail on both sides."""
        if not (reworded := self.reworded):
            return dataset
        cases = [_worded_as(reworded[c.id], c) if c.id in reworded else c for c in dataset.cases]
        # `model_copy` would carry over the cached hashes of the old words.
        fields = {name: getattr(dataset, name) for name in Dataset.model_fields}
        return Dataset.model_validate(fields | {"cases": cases})

    def former_id(self, case_id: str) -> str | None:
        """None for a new case that has taken the id of another."""
        if case_id in self.pairs:
            return self.pairs[case_id][0].id
        return None if case_id in self.ids else case_id


def cases_at(project: Project, version: Version, case_files: tuple[str, ...]) -> BaseCases:
    """The cases of the commit that `version` is taken from."""
    files = case_files or project.config.cases
    watched = [project.config_path, *map(project.path, files)]
    if not version.commit or not Repository.required_at(project.root).has_changed(
        version.commit, watched
    ):
        return BaseCases()
    today = read_cases(project, files).cases
    try:
        config = read_config(version.root / project.config_path.name, project.environ)
        # With today's root, since a commit may lack the folder that names the databases.
        then = replace(project, config=config)
        paths = [_in_checkout(project, version, each) for each in case_files or config.cases]
        earlier = read_cases(then, paths).cases
    except PipelineError as error:
        return BaseCases(problem=one_line(str(error).replace(f"{version.root}/", ""), 200))
    found = match_cases([Evidence(case) for case in earlier], today)
    kept = {found[case.id].case.id if case.id in found else case.id for case in today}
    return BaseCases(
        ids=[case.id for case in earlier],
        pairs={case.id: (found[case.id].case, case) for case in today if case.id in found},
        new=[case.id for case in today if case.id not in found],
        removed=[case.id for case in earlier if case.id not in kept],
    )


def _in_checkout(project: Project, version: Version, written: str) -> str:
    assert version.checkout
    path, top = project.path(written).resolve(), version.checkout.working_tree
    if written.startswith(LANGSMITH) or not path.is_relative_to(top):
        return written
    folder, inside = version.checkout.folder, path.relative_to(top)
    return str(Path(folder if (folder / inside).exists() else glob.escape(str(folder)), inside))


def _worded_as(was: Case, case: Case) -> Case:
    # Under another name, so that it shares no conversation with turns in today's words.
    dialogue = was.dialogue and f"{was.dialogue} at the base"
    return case.model_copy(update=_values(was, _WORDING) | {"dialogue": dialogue})


def _values(case: Case, names: tuple[str, ...]) -> dict[str, object]:
    return {name: getattr(case, name) for name in names}

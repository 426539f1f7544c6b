"""Which entries of accepted.yaml count for an evaluation, and when each is used up."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sql_agent_pipeline.config.accepted_file import read_accepted
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.records.accepted_loss import ACCEPTED_FILE, AcceptedLoss, case_part
from sql_agent_pipeline.records.baseline import Baseline
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.records.request import Request
from sql_agent_pipeline.support.git import Repository
from sql_agent_pipeline.targets.commits import load_base, load_version


def entries_for(
    project: Project, version: str, request: Request, baseline: Baseline
) -> tuple[list[AcceptedLoss], list[str]]:
    """The entries of every version that count here, and the ids that it is to remember."""
    if request.model or (request.baseline and not request.base_commit):
        return [], []
    entries = read_accepted(_today(project, version, request))
    if entries and request.base_commit:
        old = _older_ids(project, version, request.base_commit, entries)
        live = [entry for entry in entries if entry.id not in old]
    else:
        live = [entry.only(baseline.entries.get(entry.id, entry.parts)) for entry in entries]
    # A tracked branch only moves forward, so an entry that returns is a change that lands again.
    # Anywhere else, someone may just have run an older checkout.
    is_tracked = project.config.git and not project.version(version).http
    ids = {*(entry.id for entry in entries), *(() if is_tracked else baseline.entries)}
    return [entry for entry in live if entry.parts], sorted(ids)


def without_mended(entries: list[AcceptedLoss], usual: Baseline) -> list[AcceptedLoss]:
    """For `--cases`, which may first meet an entry long after its case was lost and mended."""

    def is_mended(entry: AcceptedLoss, case_id: str) -> bool:
        is_used = case_part(case_id) not in usual.entries.get(entry.id, entry.parts)
        return is_used and case_id in usual.cases and usual.cases[case_id].has_passed

    live = (
        entry.only(entry.parts - {case_part(key) for key in entry.cases if is_mended(entry, key)})
        for entry in entries
    )
    return [entry for entry in live if entry.parts]


def without_moved_turns(entry: AcceptedLoss, dataset: Dataset) -> AcceptedLoss:
    moved = {
        case_part(case.id)
        for case in dataset.all_cases
        if case.dialogue and entry.questions and case.question.strip() not in entry.questions
    }
    return entry.only(entry.parts - moved)


def notes_on_typos(
    project: Project, version: str, entries: list[AcceptedLoss], dataset: Dataset
) -> Iterator[str]:
    """Not an error, since a first run also meets entries about what was removed long ago."""
    for entry in entries:
        where = f'In {ACCEPTED_FILE}, the entry "{entry.id}" names an unknown'
        if entry.version not in (versions := project.config.versions):
            yield f'{where} version "{entry.version}". {suggest(entry.version, versions)}'
        elif entry.version == version:
            for key in [key for key in entry.cases if key not in dataset.all_ids][:1]:
                yield f'{where} case "{key}". {suggest(key, dataset.all_ids)}'


def entries_after(evaluation: ScoredEvaluation, head: Baseline) -> dict[str, list[str]]:
    """For each entry, the parts that the newest evaluation had no chance to use up."""
    result, outcomes = evaluation.result, evaluation.result.outcomes
    failed = (key for key in outcomes.failed if not evaluation.baseline.cases[key].may_hide_a_pass)
    unseen = {*evaluation.dataset.all_ids} - {*outcomes.passed, *failed}
    is_conclusive = result.verdict != "inconclusive" and not result.left_out
    left: dict[str, list[str]] = {key: [] for key in result.entry_ids}
    for entry in result.entries:
        # An accepted drop or rise stays until an evaluation that shows it joins the baseline.
        totals = entry.parts - set(map(case_part, entry.cases))
        parts = totals & result.accepted_parts if is_conclusive else totals
        parts |= {case_part(key) for key in entry.cases if key in unseen}
        left[entry.id] = sorted(parts.intersection(head.entries.get(entry.id, parts)))
    return left


def without_totals(head: Baseline, evaluation: ScoredEvaluation) -> dict[str, list[str]]:
    """Once a whole evaluation has joined, its entries accept no further drop or rise."""
    return head.entries | {
        entry.id: sorted(set(map(case_part, entry.cases)).intersection(head.entries[entry.id]))
        for entry in evaluation.result.entries
        if entry.id in head.entries
    }


def _today(project: Project, version: str, request: Request) -> Path:
    """On the tracked branch only a committed entry counts, since nobody has reviewed another."""
    if request.commit:
        return _file(project, version, request.commit)
    if project.config.git and not request.baseline:
        repository = Repository.required_at(project.root)
        head = repository.find_commit(project.config.git.branches[0])
        if head and head == repository.find_commit("HEAD"):
            with suppress(BadInput):  # No commit has this version.
                return _file(project, version, head)
    return project.root / ACCEPTED_FILE


def _file(project: Project, version: str, commit: str) -> Path:
    return load_version(project, version, commit).root / ACCEPTED_FILE


def _older_ids(project: Project, version: str, base: str, entries: list[AcceptedLoss]) -> set[str]:
    """A branch also has the entries that it started with, which the base may have deleted since."""
    ids = _ids_in(load_base(project, version, base).root / ACCEPTED_FILE, entries)
    fork = Repository.required_at(project.root).fork_point(base, "HEAD")
    if fork and fork != base:
        with suppress(BadInput):  # That commit lacks this version.
            ids |= _ids_in(load_base(project, version, fork).root / ACCEPTED_FILE, entries)
    return ids


def _ids_in(path: Path, entries: list[AcceptedLoss]) -> set[str]:
    try:
        return {entry.id for entry in read_accepted(path)}
    except BadInput:  # The change that mends the file must be able to run, and revive nothing.
        text = path.read_text("utf-8", errors="ignore").replace("\0", "") if path.is_file() else ""
        return {entry.id for entry in entries if entry.id in text}

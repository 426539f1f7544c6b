"""Runs a bisection on real commits. Each step is an evaluation, and is kept in history."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.errors import BadInput, ProviderError
from sql_agent_pipeline.gate.bisection import Bisection, Culprit
from sql_agent_pipeline.gate.statistics import Tally
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.request import NO_BASELINE, Request
from sql_agent_pipeline.records.score import outcome_of
from sql_agent_pipeline.runs.progress import Progress
from sql_agent_pipeline.runs.selection import read_dataset
from sql_agent_pipeline.support.git import Repository
from sql_agent_pipeline.support.text import count_of
from sql_agent_pipeline.targets.commits import check_comparable, load_version
from sql_agent_pipeline.workflows.evaluate import evaluated_at, launch

_PROBE = Request(trigger="bisect", baseline=NO_BASELINE, fresh=True)


@dataclass
class CommitSearch:
    project: Project
    progress: Progress
    name: str
    repository: Repository
    good: str
    bad: str
    visited: set[str] = field(default_factory=set)
    """The commits whose agent was asked."""

    def culprits(self, case_ids: Sequence[str]) -> list[Culprit]:
        if self.good == self.bad or not self.repository.is_ancestor(self.good, self.bad):
            raise BadInput(f"{self.good[:10]} does not come before {self.bad[:10]}.")
        project = self.project
        for note in check_comparable(project, self.name, self.bad):
            self.progress.note(note)
        ends = [load_version(project, self.name, commit) for commit in (self.good, self.bad)]
        if ends[0].fingerprint == ends[1].fingerprint:
            raise BadInput(f'"{self.name}" is the same at both commits, so no commit broke it.')
        dataset = read_dataset(project, _PROBE)
        known, case_ids = dataset.by_id, dataset.with_turns(case_ids)
        if unknown := [key for key in case_ids if key not in known]:
            raise BadInput(f'There is no case "{unknown[0]}".')
        cases = [key for key in case_ids or self._regressed() if key in known]
        is_deterministic = all(version.config.is_deterministic for version in ends)
        if cases and is_deterministic:  # No noise to measure, but the two ends must differ.
            before, after = (
                self._probe(commit, cases, 1) or {} for commit in (self.good, self.bad)
            )
            cases = [key for key in cases if before[key].passes > after[key].passes]
        bisection = Bisection(self._probe, is_deterministic)
        return bisection.search(self._commits_that_change_it(), cases) if cases else []

    def _regressed(self) -> list[str]:
        """From the bad commit's blocked evaluation or, lacking one, by comparing the two ends."""
        project, name = self.project, self.name
        fingerprint = load_version(project, name, self.bad).fingerprint
        for stored in Store.open(project).history(name):
            is_bad = stored.manifest.fingerprint == fingerprint
            if is_bad and (lost := stored.result().ids("regressed")):
                return lost
        dataset = read_dataset(project, _PROBE)
        good = evaluated_at(project, name, _PROBE, self.good, self.progress, dataset)
        request = _PROBE.but(commit=self.bad, baseline=f"eval:{good.manifest.evaluation_id}")
        result = launch(project, name, request, self.progress, dataset).result
        if result.verdict == "inconclusive":
            raise ProviderError(" ".join(result.reasons))
        return result.ids("regressed") + result.ids("suspected")

    def _commits_that_change_it(self) -> list[str]:
        commits, previous = [], None
        for commit in (self.good, *self.repository.commits_between(self.good, self.bad)):
            try:
                fingerprint = load_version(self.project, self.name, commit).fingerprint
            except BadInput:
                fingerprint = None
            if fingerprint is None or fingerprint != previous:
                commits.append(commit)
            previous = fingerprint
        return commits

    def _probe(self, commit: str, cases: Sequence[str], samples: int) -> dict[str, Tally] | None:
        self.visited.add(commit)
        note = self.progress.note
        note(f"Step {len(self.visited)}: {count_of(len(cases), 'case')} at {commit[:10]}.")
        request = _PROBE.but(commit=commit, case_ids=tuple(cases), repeat=samples)
        try:
            evaluation = launch(self.project, self.name, request, self.progress)
        except BadInput as error:
            if commit in (self.good, self.bad):
                raise
            note(f"It cannot be run, and is passed over: {error}")
            return None
        outcomes = defaultdict(list)
        for sample in evaluation.samples:
            outcomes[sample.case_id].append(outcome_of(evaluation.scores[sample.key]))
        tallies = {key: Tally.of(found) for key, found in outcomes.items()}
        if not all(tally.samples for tally in tallies.values()):
            raise ProviderError(
                " ".join(evaluation.result.reasons) or "A case could not be scored."
            )
        return tallies

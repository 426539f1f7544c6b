"""Asks a change and its git base for the samples that `decide_two_sided` needs, and few others."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sql_agent_pipeline.config.schema import GateConfig
from sql_agent_pipeline.gate.levels import BLAME_LEVEL
from sql_agent_pipeline.gate.reasks import Reask
from sql_agent_pipeline.gate.samples import EARLIEST_KEPT, CaseSamples
from sql_agent_pipeline.gate.two_sided import (
    Sides,
    comparable,
    is_covered,
    is_drop,
    loss_level,
    needs_base,
    shift_of,
)
from sql_agent_pipeline.support.hashes import hash_of

_SPOT_CHECKS = 10
_MAX_UNSCORED = 3
_REASKS_FOR_A_PROOF = 20


def spot_checks(case_ids: Iterable[str]) -> list[str]:
    """The cases that the base is asked whatever the change answered: a fair sample of its cost."""
    return sorted(case_ids, key=hash_of)[:_SPOT_CHECKS]


@dataclass
class TwoSidedSampler:
    cases: dict[str, CaseSamples]
    """With what is known of the base, to which its new samples are added."""
    ask_base: Reask
    reask: Reask | None
    """None if the change is deterministic."""
    rules: GateConfig
    is_base_deterministic: bool = False
    reasked: defaultdict[str, list[bool | None]] = field(default_factory=lambda: defaultdict(list))
    _unscored: Counter[str] = field(default_factory=Counter)
    _spent: int = 0

    def sample(self, *, everywhere: bool = False, accepted: Collection[str] = ()) -> None:
        """`accepted` cases may be lost, so nothing is spent on proving it."""
        failing = [key for key, case in self.cases.items() if not all(case.measured)]
        checked = list(self.cases) if everywhere else spot_checks(self.cases)
        self._from_base({k: 1 for k in (*failing, *checked) if not self.cases[k].record})
        # Against a deterministic change, most of a noisy base's samples decide.
        is_vote = self.reask is None and not self.is_base_deterministic
        self._fill(failing, self.rules.baseline_samples if is_vote else 1)
        if self.reask is None:
            return
        unsure = [c.case_id for c in self._some(failing) if needs_base(c, deterministic=False)]
        self._fill(unsure, 2)
        watched = [key for key in self.cases if key not in accepted or key not in failing]
        self._test_for_a_drop(watched)
        is_whole = is_covered(self._some(watched), self.rules)
        is_dropped = is_whole and is_drop(shift_of(self._some(watched)))
        self._settle_losses(watched, is_dropped)
        if is_whole and not is_dropped:
            while self._one_more(self._possible_fixes(watched), self.reask):
                pass

    def _fill(self, case_ids: Sequence[str], wanted: int) -> None:
        while steps := {
            case.case_id: wanted - len(case.record)
            for case in self._some(case_ids)
            if len(case.record) < wanted and self._unscored[case.case_id] < _MAX_UNSCORED
        }:
            self._from_base(steps)

    def _test_for_a_drop(self, case_ids: Sequence[str]) -> None:
        """A case that the change passed can only speak for it, so it is asked until none shows."""
        unasked = sorted((key for key in case_ids if not self.cases[key].record), key=hash_of)
        batch = _SPOT_CHECKS
        while unasked and is_drop(shift_of(self._some(case_ids))):
            self._fill(unasked[:batch], 1)
            unasked, batch = unasked[batch:], 2 * batch

    def _settle_losses(self, case_ids: Sequence[str], is_dropped: bool) -> None:
        assert self.reask
        cases = self._some(case_ids)
        # A critical case that fails blocks with no proof.
        pending = [c.case_id for c in cases if not (c.critical and c.measured[0] is False)]
        while True:
            sides = {k: both for k, both in self._sides(pending).items() if both.may_be_lost}
            pending, level = list(sides), loss_level(cases, sides, is_dropped)
            unsettled = [
                key
                for key in sorted(pending, key=lambda key: sides[key].loss_p_value)
                if sides[key].loss_p_value > level and self._can_go_on(key, sides[key])
            ]
            # A thin budget goes to the strongest suspects, so that it proves something.
            affordable = max(1, (self.rules.max_reasks - self._spent) // _REASKS_FOR_A_PROOF)
            if not self._one_more(unsettled[:affordable], self.reask):
                return

    def _possible_fixes(self, case_ids: Sequence[str]) -> list[str]:
        return [
            key
            for key, both in self._sides(case_ids).items()
            if both.may_be_fixed and both.gain_p_value > BLAME_LEVEL and self._can_go_on(key, both)
        ]

    def _one_more(self, case_ids: Sequence[str], reask: Reask) -> bool:
        """Ask the side that has fewer samples. False if there is no case or no budget left."""
        sides = self._sides(case_ids[: self.rules.max_reasks - self._spent])
        self._spent += len(sides)
        at_base = {
            key: 1
            for key, both in sides.items()
            if both.base.samples < both.change.samples and not self.is_base_deterministic
        }
        self._from_base(at_base)
        if steps := {key: 1 for key in sides if key not in at_base}:
            for key, outcomes in reask(steps).items():
                self.reasked[key] += outcomes
                self._unscored[key] += list(outcomes).count(None)
        return bool(sides)

    def _from_base(self, steps: Mapping[str, int]) -> None:
        for key, outcomes in self.ask_base(steps).items() if steps else ():
            case, scored = self.cases[key], [each for each in outcomes if each is not None]
            self._unscored[key] += len(outcomes) - len(scored)
            if scored and not case.accepted:
                weight = EARLIEST_KEPT if self.is_base_deterministic and self.reask else 1
                case = replace(case, accepted=[scored.pop(0)] * weight)
            self.cases[key] = replace(case, extra=[*case.extra, *scored])

    def _can_go_on(self, case_id: str, both: Sides) -> bool:
        is_reachable = self._unscored[case_id] < _MAX_UNSCORED + both.change.samples // 2
        return is_reachable and not both.is_exhausted

    def _some(self, case_ids: Iterable[str]) -> list[CaseSamples]:
        return [self.cases[key] for key in case_ids]

    def _sides(self, case_ids: Iterable[str]) -> dict[str, Sides]:
        return {c.case_id: Sides.of(c, self.reasked) for c in comparable(self._some(case_ids))}

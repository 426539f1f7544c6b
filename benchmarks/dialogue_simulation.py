"""Drives the real gate with dialogues whose turns pass and fail together.

python -m benchmarks.dialogue_simulation [--trials 200] [--turns 3 10]
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean, pstdev
from typing import Literal, get_args

from benchmarks.gate_team import Team
from benchmarks.pull_request_simulation import pull_request

CASES = 200
NIGHTS = 30

Dependence = Literal["lockstep", "cascade"]
"""In lockstep, a dialogue passes or fails whole. In a cascade, a failure takes the later turns."""


class DialogueTeam(Team):
    """The case "7#2" is turn 2 of dialogue 7. Its chance holds while no earlier turn failed."""

    def __init__(self, turns: int, dependence: Dependence, flaky_share: float, seed: str):
        draw, chances = random.Random(seed), {}
        for dialogue in range(count := CASES // turns):
            is_flaky = dialogue >= count - round(flaky_share * count)
            for turn in range(1, turns + 1):
                varies = is_flaky and (turn == 1 or dependence == "cascade")
                lowest = 0.02 if turn == 1 else 0.7
                chances[f"{dialogue}#{turn}"] = draw.uniform(lowest, 0.98) if varies else 1.0
        super().__init__(chances, draw)
        self.is_grouped = True

    def dialogue(self, case_id: str) -> str | None:
        return case_id.partition("#")[0] if self.is_grouped else None

    def ask_all(self, steps: Mapping[str, int]) -> dict[str, list[bool]]:
        """As the agent is asked: turns share a pass, which starts at the first turn."""
        wanted: defaultdict[str, dict[int, int]] = defaultdict(dict)
        for key, count in steps.items():
            dialogue, _, turn = key.partition("#")
            wanted[dialogue][int(turn)] = count
        outcomes: dict[str, list[bool]] = {key: [] for key in steps}
        for dialogue, counts in wanted.items():
            for repeat in range(max(counts.values())):
                turns, passed = {turn for turn, count in counts.items() if count > repeat}, True
                self.calls += max(turns)
                for turn in range(1, max(turns) + 1):
                    passed = passed and self.ask(f"{dialogue}#{turn}", 1)[0]
                    if turn in turns:
                        outcomes[f"{dialogue}#{turn}"].append(passed)
        return outcomes


def figures(
    turns: int, dependence: Dependence, flaky_share: float, trials: int, *, grouped: bool = True
) -> dict[str, float]:
    found: defaultdict[str, list[float]] = defaultdict(list)
    for trial in range(trials):
        team = DialogueTeam(turns, dependence, flaky_share, f"dialogues {trial}")
        team.is_grouped = grouped
        for _ in range(5):
            verdict = pull_request(team, {}, {}).decision.verdict
            found["false blocks of a pull request"].append(verdict == "block")
        team.settled(0)
        found["break of turn 2 named"].append(team.with_chances({"0#2": 0}).blames("0#2"))
        for _ in range(NIGHTS):
            found["false blocks"].append(team.evaluate().verdict == "block")
            found["calls a case"].append(team.calls_per_case)
    # A false block stands for some nights, so only whole trials are independent.
    nights = found["false blocks"]
    by_trial = [fmean(nights[start : start + NIGHTS]) for start in range(0, len(nights), NIGHTS)]
    error = {"standard error of false blocks": pstdev(by_trial) / trials**0.5}
    return {name: fmean(values) for name, values in found.items()} | error


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--turns", type=int, nargs="+", default=[3, 10])
    kinds = get_args(Dependence)
    parser.add_argument("--dependence", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--flaky", type=float, nargs="+", default=[0.15, 0.5])
    parser.add_argument("--ungrouped", action="store_true", help="treat turns as independent")
    options = parser.parse_args()
    for turns in options.turns:
        for dependence in options.dependence:
            for share in options.flaky:
                row = figures(
                    turns, dependence, share, options.trials, grouped=not options.ungrouped
                )
                shown = ", ".join(f"{name} {value:.4f}" for name, value in row.items())
                print(f"{turns} turns, {dependence}, {share:.0%} flaky: {shown}", flush=True)

"""The rows of one variant. Nothing here knows an engine."""

from collections.abc import Sequence
from random import Random
from typing import Any

from sql_agent_pipeline.databases import ForeignKey
from sql_agent_pipeline.databases.results import Row
from sql_agent_pipeline.evaluators.robust.literals import Literals
from sql_agent_pipeline.evaluators.robust.sources import Source

Draft = list[list[Any]]

# Few rows bring out ties and empty groups; many rows get through several conditions at once.
_SIZES = (8, 30, 2, 100, 4, 15, 1, 60)
_NULL_RATES = (0, 0.1, 0, 0.25, 0.05)
_MOVE_RATE = 0.2
_REPEAT_RATE = 0.4


def vary(
    sources: dict[str, Source], keys: Sequence[ForeignKey], literals: Literals, number: int
) -> dict[str, list[Row]]:
    """The variant with this number, which is also its seed."""
    chance = Random(number)
    size, null_rate = _SIZES[number % len(_SIZES)], _NULL_RATES[number % len(_NULL_RATES)]
    drafts: dict[str, Draft] = {}
    for name, source in sources.items():
        identifying = {at for at, column in enumerate(source.columns) if column.primary_key}
        referring: set[int] = set()
        for key in keys:
            if key.referenced_table == name:
                identifying.update(source.places(key.referenced_columns))
            if key.table == name:
                referring.update(source.places(key.columns))
        planted = [
            literals.values_for(column.name, values)
            for column, values in zip(source.columns, source.values, strict=True)
        ]
        draft = drafts[name] = _pick(source, planted, size * (2 if referring else 1), chance)
        for at in sorted(set(range(len(source.columns))) - identifying):
            _disturb(draft, at, planted[at], null_rate * source.columns[at].nullable, chance)
        draft += _repeats(source, draft, identifying - referring, referring, chance)
        for key in keys:
            if key.table == name and key.referenced_table in drafts:
                _repoint(key, sources, drafts, chance)
    return {name: list(map(tuple, draft)) for name, draft in drafts.items()}


def _pick(source: Source, planted: list[list[Any]], size: int, chance: Random) -> Draft:
    """Drop rows, but keep a few that the queries ask for by a value."""
    count = len(source.rows)
    kept = set(chance.sample(range(count), min(size, count - count // 5)))
    for at, values in enumerate(planted):
        wanted = [n for n, row in enumerate(source.rows) if row[at] in values] if values else []
        kept.update(chance.sample(wanted, min(len(wanted), 3)))
    return [list(source.rows[n]) for n in sorted(kept)]


def _repeats(
    source: Source, draft: Draft, identifying: set[int], referring: set[int], chance: Random
) -> Draft:
    """Copies of some rows under new keys."""
    copies = [row.copy() for row in draft * 2 if chance.random() < _REPEAT_RATE / 2]
    for at, values in enumerate(source.values):
        may_be_unique = source.looks_unique[at] and at not in referring
        whole = [value for value in values if type(value) is int]
        for number, row in enumerate(copies, 1):
            # A UNIQUE column would turn every copy away, were it always repeated.
            if at in identifying or (may_be_unique and number % 2 == 0):
                if type(row[at]) is int:
                    row[at] = max(whole, default=0) + number
                elif isinstance(row[at], str) and (at in identifying or row[at][:1].isalpha()):
                    row[at] = _another(row[at], number)
    return copies


def _another(text: str, number: int) -> str:
    """Text of the same form: a date stays a date, and digits stay digits."""
    if text[:4].isdecimal() and text[4:5] == "-":
        return f"{int(text[:4]) + number:04}{text[4:]}"
    return f"{text}{number}"


def _disturb(draft: Draft, at: int, planted: list[Any], null_rate: float, chance: Random) -> None:
    """Move values between rows, put in those at the queries' literals, and blank some."""
    present = [row[at] for row in draft]
    plant_rate = chance.choice((0.2, 0.5, 0.9)) if planted else 0
    for row in draft:
        if chance.random() < null_rate:
            row[at] = None
        elif chance.random() < plant_rate:
            row[at] = chance.choice(planted)
        elif chance.random() < _MOVE_RATE:
            row[at] = chance.choice(present)


def _repoint(
    key: ForeignKey, sources: dict[str, Source], drafts: dict[str, Draft], chance: Random
) -> None:
    """Give another parent to each row that lost its own, and to a few more."""
    own = sources[key.table].places(key.columns)
    theirs = sources[key.referenced_table].places(key.referenced_columns)
    parents = [[row[at] for at in theirs] for row in drafts[key.referenced_table]]
    known = set(map(str, parents))
    # Some parents are passed over, so that a join has rows to lose.
    adopting = chance.sample(parents, len(parents) - len(parents) // 3)
    for row in drafts[key.table] if adopting else ():
        values = [row[at] for at in own]
        if None not in values and (str(values) not in known or chance.random() < _MOVE_RATE):
            for at, value in zip(own, chance.choice(adopting), strict=True):
                row[at] = value

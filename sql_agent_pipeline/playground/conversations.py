"""The latest turns of the latest conversations, in memory."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

MOST_THREADS = 200
MOST_TURNS = 10
_MOST_CHARACTERS = 200_000


class Conversations:
    def __init__(self) -> None:
        self._turns: OrderedDict[Hashable, list[list[Any]]] = OrderedDict()

    def messages(self, thread: Hashable) -> list[Any]:
        return [message for turn in self._turns.get(thread, ()) for message in turn]

    def add(self, thread: Hashable, messages: list[Any]) -> None:
        # Whole turns go, as a provider rejects a tool's result that has lost its call.
        turns = [*self._turns.pop(thread, ()), messages][-MOST_TURNS:]
        while len(str(turns)) > _MOST_CHARACTERS:
            del turns[0]
        self._turns[thread] = turns
        if len(self._turns) > MOST_THREADS:
            self._turns.popitem(last=False)

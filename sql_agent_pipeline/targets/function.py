"""An agent that is a Python function, sync or async."""

import asyncio
import inspect
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from sql_agent_pipeline.entry_points import EntryPoint
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.targets.question import Question

_REPLY_KEYS = ("answer", "sql", "messages", "usage")


class FunctionTarget:
    def __init__(self, entry_point: EntryPoint, options: Mapping[str, Any]):
        self._function = entry_point.load()
        self._options = options
        try:
            inspect.signature(self._function).bind({})
        except TypeError:
            raise BadInput(
                f'"{entry_point.module}:{entry_point.name}" should be a function '
                "that takes one argument, the inputs."
            ) from None

    async def ask(self, question: Question, reply: dict[str, Any]) -> None:
        inputs = {
            "question": question.text,
            "context": question.context,
            "database": question.fixture.name,
            "today": question.today.isoformat() if question.today else None,
            "options": deepcopy(self._options),
        }
        if inspect.iscoroutinefunction(self._function):
            result = self._function(inputs)
        else:
            result = await asyncio.to_thread(self._function, inputs)
        reply |= reply_from(await result if inspect.isawaitable(result) else result)


def reply_from(result: Any) -> dict[str, Any]:
    if result is None or isinstance(result, str):
        return {"answer": result}
    if isinstance(result, list):
        return {"messages": result}
    if isinstance(result, Mapping):
        return {key: result.get(key) for key in _REPLY_KEYS}
    if any(hasattr(result, key) for key in _REPLY_KEYS[:3]):
        return {key: getattr(result, key, None) for key in _REPLY_KEYS}
    raise TypeError(f"expected a dict with sql, answer or messages, not {type(result).__name__}")

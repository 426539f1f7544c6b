"""What a graph is given at each turn of a conversation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import HumanMessage, convert_to_messages

from .graph_turn import GraphTurn, with_question
from .langgraph_internals import accumulates, state_keys
from .question import Asked


class GraphThread:
    def __init__(self, graph: Any, thread_id: str, earlier: Sequence[Any]):
        self.graph = graph
        self.id = thread_id
        self.turn = GraphTurn((), list(earlier))
        self.is_checkpointed = False
        """Whether the graph's own checkpointer holds the earlier turns."""

    @classmethod
    def opening(cls, graph: Any, question: Asked, earlier: Sequence[Any] | None) -> GraphThread:
        inputs = question.inputs
        return cls(graph, inputs["thread_id"], earlier or convert_to_messages(inputs["history"]))

    def begin_turn(self, question: Asked) -> Any:
        """Returns the graph's input."""
        last, keys = self.turn, state_keys(self.graph) or ()
        if last.question and self.is_checkpointed:
            restored = [(), *last.subgraphs]
            self.turn = GraphTurn(keys, last.messages, restored=restored, is_resumed=True)
            return _resumption(question.with_context, last.interrupt_ids)
        self.turn = GraphTurn(keys, last.messages, restored=[()] if self.is_checkpointed else [])
        earlier = with_question(last.messages, last.question) if last.question else last.messages
        return self._fresh_input(question, earlier)

    def _fresh_input(self, question: Asked, earlier: list[Any]) -> dict[str, Any]:
        graph, text, keys = self.graph, question.with_context, state_keys(self.graph)
        if keys is None and hasattr(graph, "return_intermediate_steps"):  # An AgentExecutor
            history = convert_to_messages(question.inputs["history"])
            return {"input": text, **({"chat_history": history} if history else {})}
        has_messages = self.is_checkpointed and accumulates(graph, "messages")
        state: dict[str, Any] = {
            "messages": [*(() if has_messages else earlier), HumanMessage(text)]
        }
        if "question" in (keys or ()):
            state["question"] = text
        history = question.inputs["history"]
        if history and "history" in (keys or ()) and not self.is_checkpointed:
            state["history"] = history
        return state


def _resumption(text: str, interrupt_ids: set[str]) -> Any:
    """Tools that run side by side may each be waiting, and then all get the same reply."""
    from langgraph.types import Command

    return Command(resume=dict.fromkeys(interrupt_ids, text) if len(interrupt_ids) > 1 else text)

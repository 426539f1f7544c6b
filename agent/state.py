from langgraph.graph import MessagesState


class State(MessagesState):
    sql: str | None
    """The query behind the answer to the latest question."""

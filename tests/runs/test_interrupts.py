"""Graphs that wait for their user: for an approval, for the next question, or for a meaning."""

import pytest

from sql_agent_pipeline.config.schema import ToolNames
from sql_agent_pipeline.targets.messages import output_from
from sql_agent_pipeline.targets.results import OPEN_CALLS
from tests.support.environments import old_environment
from tests.support.shop import query

PREAMBLE = """
from typing import Annotated, TypedDict
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import interrupt

class State(TypedDict):
    messages: Annotated[list, add_messages]
    sql: str
    sql_query: str

def asked(state):
    return [message.content for message in state["messages"] if message.type == "human"][-1]

def query(text):
    return "SELECT name FROM item WHERE id = " + text.split()[-1]

def says(text, **more):
    return dict(messages=[AIMessage(text)], **more)

def waits(prompt):
    return lambda state: dict(messages=[("user", interrupt(prompt))])
"""
APPROVAL = """
def draft(state):
    return says("I have drafted a query.", sql=query(asked(state)))

def run(state):
    return {result}

builder = StateGraph(State).add_sequence([draft, ("ask", waits("Type yes to run it."))])
builder.add_node(run)
routes = dict(Yes="run", Hm="ask")
builder.add_conditional_edges("ask", lambda state: routes.get(asked(state), "draft"))
graph = builder.add_edge(START, "draft").compile(InMemorySaver())
"""
WAITS_IN_A_TOOL = """
def model(state):
    if (last := state["messages"][-1]).type == "tool":
        return says("Done.")
    call = dict(id="1", **{call})
    return dict(messages=[AIMessage("", tool_calls=[call])])

def tool(state):
    interrupt("Run it?")
    return dict(messages=[ToolMessage({result!r}, tool_call_id="1")])

builder = StateGraph(State).add_node(model).add_node(tool).add_edge("tool", "model")
builder.add_conditional_edges("model", lambda s: "tool" if s["messages"][-1].tool_calls else END)
graph = builder.add_edge(START, "model").compile(InMemorySaver())
"""
LOOP = """
def reply(state):
    return says("It is item " + asked(state).split()[-1], sql=query(asked(state)))

def other(state):
    return {other}

def route(state):
    return "reply" if asked(state)[-1].isdigit() else "other"

builder = StateGraph(State).add_sequence([reply, ("wait", waits("Anything else?"))])
builder.add_node(other).add_conditional_edges("wait", route).add_edge("other", {then!r})
graph = builder.add_edge(START, "reply").compile(InMemorySaver())
"""
AS_A_SUBGRAPH = """
outer = StateGraph(State).add_node("inner", builder.compile()).add_edge(START, "inner")
graph = outer.compile(InMemorySaver())
"""
SIDE_BY_SIDE = """
from langchain_core.tools import tool
from langgraph.prebuilt import ToolNode
from langgraph.types import Send

@tool
def sql_db_query(query: str):
    "Run a query."
    interrupt("Run it?")
    return "item " + query.split()[-1]

@tool
def sql_db_schema(query: str):
    "Describe the tables."
    return "item(id, name)"

def model(state):
    if state["messages"][-1].type == "tool":
        return says("It is item 5.")
    calls = [({other!r}, query("4")), ("sql_db_query", query("5"))]
    calls = [dict(id=sql[-1], name=name, args=dict(query=sql)) for name, sql in calls]
    return dict(messages=[AIMessage("", tool_calls=calls)])

def route(state):
    return [Send("tools", [call]) for call in state["messages"][-1].tool_calls] or END

builder = StateGraph(State).add_node(model).add_node(ToolNode([sql_db_query, sql_db_schema]))
builder.add_conditional_edges("model", route).add_edge("tools", "model")
graph = builder.add_edge(START, "model").compile(InMemorySaver())
"""
CALLS_A_HELPER = """
helper = StateGraph(State).add_node("helps", lambda state: {helper}).add_edge(START, "helps")

def node(state):
    result = helper.compile().invoke(state)
    interrupt({shown})

builder = StateGraph(State).add_node(node).add_edge(START, "node")
graph = builder.compile(InMemorySaver())
"""
RUNS_A_QUERY = 'dict(name="sql_db_query", args=dict(query=query(last.content)))'


def turn(question, number=None, **fields):
    return {"question": question, **({"gold_sql": query(number)} if number else {}), **fields}


@pytest.fixture(
    params=["", pytest.param(AS_A_SUBGRAPH, marks=pytest.mark.slow)], ids=["flat", "subgraph"]
)
def failed_turns(shop, request):
    def evaluate(source, turns, **version):
        shop.write("my_agent.py", PREAMBLE + source + request.param)
        version = {"graph": "my_agent:graph", "deterministic": True, **version}
        shop.configure(versions={"mine": version})
        shop.set_cases([{"id": "d", "turns": turns}])
        return shop.evaluate().result.outcomes.failed

    return evaluate


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ('says("Done.", sql_query=state["sql"])', []),
        ('says("It failed for item 6.")', ["d#4", "d#6"]),
    ],
)
def test_an_approved_query_counts_for_the_turn_that_returns_it(failed_turns, result, failed):
    turns = [turn("Name item 5", 5), turn("No, item 6", 6), turn("Hm", 6), turn("Yes", 6)]
    turns += [turn("Name item 6", 6), turn("Yes", 6)]
    assert failed_turns(APPROVAL.format(result=result), turns) == ["d#3", *failed]


@pytest.mark.parametrize("place", ["ours", pytest.param("old", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("result", "failed"),
    [("item 5", []), ("Error: no connection.", ["d#2"]), ("The user declined to run it.", ["d#2"])],
)
def test_a_query_that_waits_in_its_tool_counts_once_it_has_run(failed_turns, result, failed, place):
    python = {"python": str(old_environment())} if place == "old" else {}
    source = WAITS_IN_A_TOOL.format(call=RUNS_A_QUERY, result=result)
    assert failed_turns(source, [turn("Name item 5", 5), turn("Yes", 5)], **python) == failed


def test_a_call_that_is_edited_at_its_review_is_scored_as_it_ran(failed_turns):
    source = WAITS_IN_A_TOOL.format(call=RUNS_A_QUERY, result="item 6").replace(
        "messages=[ToolMessage(",
        "messages=[AIMessage('', id=state['messages'][-1].id, tool_calls=[dict(id='1', "
        "name='sql_db_query', args=dict(query=query('6')))]), ToolMessage(",
    )
    assert failed_turns(source, [turn("Name item 5", 5), turn("Make it 6", 6)]) == []


@pytest.mark.parametrize("other", ["sql_db_schema", "sql_db_query"])
def test_a_query_may_wait_beside_another_call(failed_turns, other):
    turns = [turn("Name item 5", 5), turn("Yes", 5)]
    assert failed_turns(SIDE_BY_SIDE.format(other=other), turns) == []


def test_a_question_that_was_asked_by_a_tool_does_not_pass_the_next_turn(failed_turns):
    call = 'dict(name="ask_user", args=dict(question="Which item do you mean?"))'
    source = WAITS_IN_A_TOOL.format(call=call, result="The best")
    source = source.replace("Run it?", "Which item do you mean?").replace("Done.", "")
    turns = [turn("Name an item", clarify=True), turn("The best", clarify=True)]
    assert failed_turns(source, turns) == ["d#2"]


@pytest.mark.parametrize("then", ["wait", "__end__"])
def test_a_query_that_a_chat_loop_left_behind_does_not_pass_a_later_turn(failed_turns, then):
    source = LOOP.format(other='says("I could not check item 5.")', then=then)
    assert failed_turns(source, [turn("Name item 5", 5), turn("Check that again", 5)]) == ["d#2"]


def test_a_chat_loop_may_ask_twice_what_was_meant(failed_turns):
    asks = 'waits("Do you mean by price or by sales?")(state)'
    source = LOOP.format(other=f'{asks} and waits("Which year do you mean?")(state)', then="reply")
    vague = [turn("And the best?", clarify=True), turn("By sales", clarify=True)]
    turns = [turn("Name item 5", 5), *vague, turn("This year, for item 7", 7)]
    assert failed_turns(source, turns) == []


@pytest.mark.parametrize(
    ("helper", "shown", "expected", "failed"),
    [
        ('says("AMBIGUOUS")', '"Which item do you mean?"', {"clarify": True}, []),
        ('says("Which item do you mean?")', '"It went wrong."', {"clarify": True}, ["d#1"]),
        ('says("Which item do you mean?")', 'dict(error="Failed")', {"clarify": True}, ["d#1"]),
        ('says("item 5", sql=query("5"))', 'result["messages"][-1].content', {"number": 5}, []),
    ],
)
def test_a_helpers_query_counts_but_not_its_words(failed_turns, helper, shown, expected, failed):
    source = CALLS_A_HELPER.format(helper=helper, shown=shown)
    assert failed_turns(source, [turn("Name the item", **expected)]) == failed


def test_a_guess_is_seen_in_a_subgraph_without_a_checkpointer(shop):
    source = LOOP.format(other="None", then="wait").replace("Anything else?", "Which do you mean?")
    shop.write("my_agent.py", PREAMBLE + source + AS_A_SUBGRAPH.replace("InMemorySaver()", ""))
    shop.configure(versions={"mine": {"graph": "my_agent:graph", "deterministic": True}})
    shop.set_cases([turn("Name item 5", clarify=True, id="vague")])
    assert shop.evaluate().result.outcomes.failed == ["vague"]


@pytest.mark.parametrize(
    ("result", "has_run"),
    [
        ("The user didn't approve the query.", False),
        ("Query wasn't run.", False),
        ("Cancelled", False),
        ("Cancelled\n", False),
        ("SQL execution cancelled by user.", False),
        ("Operation cancelled by user.", False),
        ("This query was not approved.", False),
        ("Approval denied.", False),
        ("Rejected by the reviewer", False),
        ("cancelled\n3", True),
        ("Rejected,12\nOpen,4", True),
        ("Found 3 rejected orders", True),
        ("Query returned 3 rejected orders", True),
    ],
)
def test_a_rejection_is_told_from_rows_with_the_same_words(result, has_run):
    call = {"id": "1", "name": "sql_db_query", "args": {"query": query(5)}}
    reply = {
        OPEN_CALLS: {"role": "assistant", "content": "", "tool_calls": [call]},
        "messages": [{"role": "tool", "tool_call_id": "1", "content": result}],
    }
    assert output_from(reply, ToolNames()).sql == (query(5) if has_run else None)

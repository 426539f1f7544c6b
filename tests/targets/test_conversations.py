"""Every kind of agent has a dialogue. "Next" asks for the item after the one last spoken of."""

import json
import sys
from contextlib import closing
from textwrap import dedent

import pytest

from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.records.request import Request
from sql_agent_pipeline.runs.selection import read_dataset
from sql_agent_pipeline.runs.source import open_source
from tests.support.environments import bare_environment, old_environment
from tests.support.provider import serving
from tests.support.shop import dialogue, query

FROM_HISTORY = """
def answer(inputs):
    asked = [m["content"] for m in inputs["history"] if m["role"] == "user"] + [inputs["question"]]
    number = int(asked[0].split()[-1]) + len(asked) - 1
    return {"sql": f"SELECT name FROM item WHERE id = {number}", "answer": f"item {number}"}
"""
FROM_MEMORY = """
import os, pathlib
THREADS = {{}}

def once(name):
    mark = pathlib.Path(name)
    return not mark.exists() and not mark.touch()

def answer(inputs):
    thread, question = inputs["thread_id"], inputs["question"]
    THREADS[thread] = number = THREADS[thread] + 1 if question == "Next" else int(question[10:])
    {body}
    return {{"sql": f"SELECT name FROM item WHERE id = {{number}}", "answer": str(os.getpid())}}
"""
GRAPH = """
import operator, sqlite3
from typing import Annotated, TypedDict
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import interrupt

class State(TypedDict):
    messages: {messages}
    sql: str

def reply(state):
    asked = [message.content for message in state["messages"] if message.type == "human"]
    kept = state["messages"] if State.__annotations__["messages"] is list else []
    if asked[-1] == "Thanks":
        return {{"messages": [*kept, AIMessage("Any time.")]}}
    if asked[-1] == "Name an item":
        asked = [interrupt("Which item?")]
    number = int(asked[0].split()[-1]) + len(asked) - 1
    sql = f"SELECT name FROM item WHERE id = {{number}}"
    return {{"messages": [*kept, AIMessage(f"item {{number}}")], "sql": sql}}

graph = StateGraph(State).add_node(reply).add_edge(START, "reply").compile({checkpointer})
"""
SUBGRAPH = """
inner = graph.builder.compile()
graph = StateGraph(State).add_node("inner", inner).add_edge(START, "inner").compile(InMemorySaver())
"""
ASKS_IN_A_TOOL = """
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

def model(state):
    *earlier, last = state["messages"]
    assert not (last.type == "human" and any(getattr(m, "tool_calls", None) for m in earlier))
    if last.content == "Name an item":
        call = dict(id="1", name="ask", args={{}})
        return {{"messages": AIMessage("", tool_calls=[call])}}
    trimmed = [RemoveMessage(message.id) for message in state["messages"]]
    return {{"messages": [*trimmed, AIMessage(f"You said: {{last.content}}")]}}

def ask(state):
    return {{"messages": ToolMessage(interrupt("Which item?"), tool_call_id="1")}}

graph = StateGraph(MessagesState).add_node(model).add_node(ask).add_edge(START, "model")
graph.add_conditional_edges("model", lambda s: "ask" if s["messages"][-1].tool_calls else "__end__")
graph = graph.add_edge("ask", "model").compile({checkpointer})
"""
EARLIER = [{"role": "user", "content": "Name item 40"}, {"role": "assistant", "content": "item 40"}]
WITH_HISTORY = {"id": "fixed", "question": "Next", "history": EARLIER}


def talk(shop, cases, wanted=None):
    """The output of each wanted case, in order."""
    shop.set_cases(cases)
    dataset = read_dataset(shop.project, Request(trigger="cli"))
    asked = [dataset.by_id[key] for key in wanted or dataset.by_id]
    with closing(open_source(shop.project, "mine", Request(trigger="cli"))) as source:
        source.check(dataset)
        outputs = dict(source.ask(dataset, asked, ()))
    return [outputs[index] for index in range(len(asked))]


def use(shop, source, **version):
    shop.write("my_agent.py", source)
    shop.configure(versions={"mine": version or {"function": "my_agent:answer"}})


def use_graph(shop, messages="Annotated[list, add_messages]", checkpointer="InMemorySaver()"):
    use(shop, GRAPH.format(messages=messages, checkpointer=checkpointer), graph="my_agent:graph")


def queries(outputs):
    return [output.sql or output.error for output in outputs]


@pytest.mark.parametrize("kind", ["function", "python", "command"])
def test_a_function_or_a_command_is_given_the_history(shop, kind):
    if kind == "command":
        main = "import json, sys\nprint(json.dumps(answer(json.load(sys.stdin))))"
        use(shop, FROM_HISTORY + main, command=[sys.executable, "-I", "-S", "my_agent.py"])
    elif kind == "python":
        python = bare_environment(shop.root.parent / ".venv")
        use(shop, FROM_HISTORY, function="my_agent:answer", python=str(python))
    else:
        use(shop, FROM_HISTORY)
    outputs = talk(shop, [dialogue(10, 3), WITH_HISTORY])
    assert queries(outputs) == [query(n) for n in (10, 11, 12, 41)]
    assert [output.replayed_calls for output in outputs] == [0] * 4
    assert outputs[0].history == [] and outputs[3].history == EARLIER
    said = [message["content"] for message in outputs[2].history]
    assert said == ["Name item 10", "item 10", "Next", "item 11"]


@pytest.mark.parametrize(
    ("messages", "checkpointer"),
    [
        ("Annotated[list, add_messages]", ""),
        ("Annotated[list, add_messages]", "InMemorySaver()"),
        ("Annotated[list, operator.add]", "InMemorySaver()"),
        ("list", "InMemorySaver()"),
        ("Annotated[list, add_messages]", "SqliteSaver(sqlite3.connect('', 5, 0, None, False))"),
    ],
)
def test_a_graph_keeps_its_messages_and_each_turn_has_only_its_own(shop, messages, checkpointer):
    use_graph(shop, messages, checkpointer)
    thanks = dialogue(20, 2)
    thanks["turns"].append({"question": "Thanks"})
    outputs = talk(shop, [dialogue(10, 3), thanks, WITH_HISTORY])
    assert queries(outputs) == [*map(query, (10, 11, 12, 20, 21)), None, query(41)]
    assert [message["content"] for message in outputs[2].messages] == ["Next", "item 12"]
    assert outputs[5].answer == "Any time."


def test_the_next_turn_answers_a_graph_that_asks_by_an_interrupt(shop):
    use_graph(shop)
    turns = [{"question": "Name an item"}, {"question": "Item 7"}]
    asks, answers = talk(shop, [{"id": "vague", "turns": turns}])
    assert (asks.answer, asks.sql) == ("Which item?", None)
    assert (answers.answer, answers.sql) == ("item 7", query(7))


@pytest.mark.parametrize(
    ("prompt", "added"),
    [("Your turn.", ""), ("What next?", "\nWhat next?"), ("哪个\uff1f", "\n哪个\uff1f")],
)
def test_each_turn_of_a_chat_loop_is_scored_on_its_own_reply(shop, prompt, added):
    source = GRAPH.format(messages="Annotated[list, add_messages]", checkpointer="")
    loop = f"""
    def wait(state):
        return dict(messages=[("user", interrupt({prompt!r}))])

    builder = StateGraph(State).add_sequence([reply, wait]).add_edge("wait", "reply")
    graph = builder.add_edge(START, "reply").compile(InMemorySaver())
    """
    use(shop, source + dedent(loop), graph="my_agent:graph")
    turns = [{"question": text} for text in ("Name item 5", "Next", "Thanks")]
    assert [(output.answer, output.sql) for output in talk(shop, [{"turns": turns}])] == [
        (f"item 5{added}", query(5)),
        (f"item 6{added}", query(6)),
        (f"Any time.{added}", None),
    ]


@pytest.mark.parametrize("place", ["ours", pytest.param("old", marks=pytest.mark.slow)])
@pytest.mark.parametrize("checkpointer", ["", "InMemorySaver()"])
def test_a_graph_may_ask_inside_a_tool_and_then_trim_its_messages(shop, checkpointer, place):
    python = {"python": str(old_environment())} if place == "old" else {}
    use(shop, ASKS_IN_A_TOOL.format(checkpointer=checkpointer), graph="my_agent:graph", **python)
    outputs = talk(shop, [{"turns": [{"question": "Name an item"}, {"question": "Item 7"}]}])
    assert [output.error or output.answer for output in outputs] == [
        "Which item?",
        "You said: Item 7",
    ]


def test_a_loops_prompt_is_not_added_to_a_reply_that_asks(shop):
    source = GRAPH.format(messages="Annotated[list, add_messages]", checkpointer="")
    loop = """
    builder = StateGraph(State).add_sequence([reply, ("wait", lambda _: interrupt("What else?"))])
    graph = builder.add_edge(START, "reply").compile(InMemorySaver())
    """
    use(shop, source.replace("Any time.", "For what?") + dedent(loop), graph="my_agent:graph")
    assert talk(shop, [{"question": "Thanks"}])[0].answer == "For what?"


def test_a_query_that_a_subgraph_only_hands_back_is_not_scored_again(shop):
    source = GRAPH.format(messages="Annotated[list, add_messages]", checkpointer="")
    use(shop, source.replace(" + len(asked) - 1", "") + SUBGRAPH, graph="my_agent:graph")
    turns = [{"question": text} for text in ("Name item 5", "Are you sure?", "Thanks")]
    assert queries(talk(shop, [{"turns": turns}])) == [query(5), query(5), None]


def test_an_earlier_turns_query_is_not_scored_when_the_whole_transcript_comes_back(shop):
    source = """
    SEEN = []

    def answer(inputs):
        SEEN.append({"role": "user", "content": "The user asks: " + inputs["question"]})
        if not inputs["history"]:
            call = {"id": "1", "name": "sql_db_query", "args": {"query": "SELECT 1"}}
            SEEN.append({"role": "assistant", "content": "", "tool_calls": [call]})
            SEEN.append({"role": "tool", "tool_call_id": "1", "content": "1"})
        SEEN.append({"role": "assistant", "content": "It is 1."})
        return {"messages": list(SEEN)}
    """
    use(shop, dedent(source))
    assert queries(talk(shop, [dialogue(10, 2)])) == ["SELECT 1", None]


def test_a_turn_is_reached_by_a_replay_which_repeats_share_and_which_is_counted(shop):
    use(shop, FROM_MEMORY.format(body=""))
    outputs = talk(shop, [dialogue(10, 4)], ["d10#3", "d10#3", "d10#2"])
    assert queries(outputs) == [query(12), query(12), query(11)]
    assert [output.replayed_calls for output in outputs] == [0, 2, 1]


def test_a_dialogue_stays_in_the_process_that_remembers_it(shop, monkeypatch):
    monkeypatch.setattr("sql_agent_pipeline.targets.agent.Agent._processes_for", lambda *_: 2)
    use(shop, FROM_MEMORY.format(body="__import__('time').sleep(0.02)"))
    starts = range(1, 400, 4)
    outputs = talk(shop, [dialogue(start, 4) for start in starts])
    assert queries(outputs) == [query(n) for n in range(1, 401)]


def test_a_providers_error_starts_the_dialogue_again_on_a_new_thread(shop):
    error = 'type("Busy", (Exception,), {"status_code": 429})()'
    use(shop, FROM_MEMORY.format(body=f"if number == 11 and once('busy'): raise {error}"))
    outputs = talk(shop, [dialogue(10, 3)])
    assert queries(outputs) == [query(10), query(11), query(12)]
    assert [output.replayed_calls for output in outputs] == [0, 1, 0]


def test_a_crash_costs_its_own_dialogue_and_no_other(shop):
    use(shop, FROM_MEMORY.format(body="if number == 21: os._exit(7)"))
    outputs = talk(shop, [dialogue(start, 3) for start in (10, 20, 30, 40)])
    crashed, later = outputs.pop(4), outputs.pop(4)
    assert queries(outputs) == [query(n) for n in (10, 11, 12, 20, 30, 31, 32, 40, 41, 42)]
    assert (crashed.fault, later.fault) == ("agent", "agent")
    assert later.error == f"Not asked, since turn 2 ended in an error: {crashed.error}"


@pytest.mark.parametrize("body", [None, {"q": "{question}", "id": "{thread_id}", "h": "{history}"}])
def test_an_endpoint_keeps_its_thread_and_can_be_sent_the_history(shop, body):
    bodies = []

    def respond(request):
        bodies.append(request.body)
        request.reply({"answer": "It is so."})

    with serving(respond) as url:
        shop.configure(versions={"mine": {"http": {"url": url, "body": body}}}, concurrency=1)
        talk(shop, [dialogue(10, 2), WITH_HISTORY])
    thread, history = ("id", "h") if body else ("thread_id", "history")
    assert bodies[0][thread] == bodies[1][thread] != bodies[2][thread]
    assert bodies[0].get(history) == ([] if body else None)
    assert "It is so." in json.dumps(bodies[1][history]) and bodies[2][history] == EARLIER


def test_the_history_is_spliced_into_a_list_of_messages(shop):
    bodies = []

    def respond(request):
        bodies.append(request.body["messages"])
        request.reply({"answer": "It is so."})

    body = {"messages": ["{history}", {"role": "user", "content": "{question}"}]}
    with serving(respond) as url:
        shop.configure(versions={"mine": {"http": {"url": url, "body": body}}}, concurrency=1)
        talk(shop, [{"question": "Hello"}, WITH_HISTORY])
    first, follow_up = ({"role": "user", "content": text} for text in ("Hello", "Next"))
    assert bodies == [[first], [*EARLIER, follow_up]]


@pytest.mark.parametrize(
    ("case", "body", "advice"),
    [
        (WITH_HISTORY, {"id": "{thread_id}"}, "Put {history} in"),
        (dialogue(10, 2), {"q": "{question}"}, "Put {thread_id} or {history} in"),
    ],
)
def test_a_body_that_would_drop_the_conversation_is_refused(shop, case, body, advice):
    with serving(lambda request: request.reply({})) as url:
        shop.configure(versions={"mine": {"http": {"url": url, "body": body}}})
        with pytest.raises(BadInput, match=r"cases\.jsonl, line 1") as refused:
            talk(shop, [case])
    assert advice in str(refused.value)

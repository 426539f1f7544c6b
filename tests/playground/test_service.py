"""The service, on a real socket, in front of the reference agent."""

import json
import os
import socket
import sys

import pytest

from sql_agent_pipeline.playground import PREFIX, TOKEN_VARIABLE, conversations
from tests.support.processes import eventually
from tests.support.shop import case, query, right_sql

SLEEPER = """
import asyncio, pathlib
from langgraph.graph import START, MessagesState, StateGraph

async def sleep(state):
    note = pathlib.Path(__file__).with_name(state["messages"][-1].content)
    note.write_text("started")
    try:
        await asyncio.sleep(600)
    finally:
        note.write_text("cancelled")

graph = StateGraph(MessagesState).add_node(sleep).add_edge(START, "sleep").compile()
"""
ASKS_IN_A_TOOL = """
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

def model(state):
    if len(state["messages"]) > 1:
        return {"messages": AIMessage(" / ".join(m.content for m in state["messages"]))}
    return {"messages": AIMessage("", tool_calls=[dict(id="1", name="ask", args={})])}

def ask(state):
    if state["messages"][-1].tool_calls:
        interrupt("Which item?")

graph = StateGraph(MessagesState).add_sequence([model, ask]).add_edge(START, "model").compile()
"""


def events_of(response):
    return [json.loads(line[6:]) for line in response.text.splitlines() if line[:6] == "data: "]


def test_a_question_gets_its_answer_sql_and_rows(start):
    service = start()
    reply = service.post("/query", json={"question": "Name item 7"}).json()
    assert (reply["sql_query"], reply["columns"]) == (query(7), ["name"])
    assert (reply["results"], reply["row_count"]) == ([["item 7"]], 1)
    assert "item 7" in reply["answer"]

    call, result, done = events_of(service.post("/query/stream", json={"question": "Name item 7"}))
    assert (call["tool_name"], call["tool_args"]) == ("sql_db_query", {"query": query(7)})
    assert (result["type"], done["type"]) == ("tool_result", "done")
    assert done["data"]["results"] == reply["results"]


def test_the_schema_the_starters_the_health_and_the_docs(start, shop):
    extra = "CREATE TABLE sale (id INTEGER PRIMARY KEY, item_id REFERENCES item, UnitPrice REAL);"
    shop.write("shop.sql", (shop.root / "shop.sql").read_text() + extra)
    service = start()
    tables = service.get("/schema/tables").json()["tables"]
    assert [(table["name"], table["row_count"]) for table in tables] == [("item", 500), ("sale", 0)]
    assert [column["name"] for column in tables[0]["columns"]] == ["id", "name"]
    starters = service.get("/starters").json()["starters"]
    assert len(set(starters)) == 4
    assert starters[1] == "What is the average unit price in sale?"
    paths = service.get(service.base_url.join("/openapi.json")).json()["paths"]
    assert f"{PREFIX}/query/stream" in paths
    assert service.get("/health").json()["status"] == "ok"
    (shop.root / "shop.sql").unlink()
    sick = service.get("/health")
    assert sick.status_code == 503
    assert "shop.sql" in sick.json()["error"]


def test_a_thread_keeps_a_conversation_within_bounds(start, provider, monkeypatch):
    monkeypatch.setattr(conversations, "MAX_THREADS", 2)
    monkeypatch.setattr(conversations, "MAX_TURNS", 2)
    provider.sql_for = lambda question: None if question == "Thanks" else right_sql(question)
    service = start()

    def ask(question, thread_id):
        reply = service.post("/query", json={"question": question, "thread_id": thread_id}).json()
        seen = [m["content"] for m in provider.requests[-1]["messages"] if m["role"] == "user"]
        return reply["sql_query"], seen

    assert ask("Item 1", "a") == (query(1), ["Item 1"])
    assert ask("Item 9", "b") == (query(9), ["Item 9"])
    assert ask("And 2", "a") == (query(2), ["Item 1", "And 2"])
    assert ask("Thanks", "a") == (None, ["Item 1", "And 2", "Thanks"])
    assert ask("And 3", "a")[1] == ["And 2", "Thanks", "And 3"]
    ask("Item 5", "c")
    assert ask("And 8", "b")[1] == ["And 8"]


def test_a_question_in_an_interrupt_is_remembered_in_place_of_its_open_call(start, shop):
    shop.write("asker.py", ASKS_IN_A_TOOL)
    shop.configure(versions={"mine": {"graph": "asker:graph"}})
    service = start()
    answers = [
        service.post("/query", json={"question": question, "thread_id": "a"}).json()["answer"]
        for question in ("Name one", "Item 7")
    ]
    assert answers == ["Which item?", "Name one / Which item? / Item 7"]


def test_rows_are_bounded_and_any_cell_is_json(start, provider):
    provider.sql_for = lambda question: question
    service = start()
    sql = "SELECT x'ff', 1e999, NULL FROM item, (SELECT 1 FROM item LIMIT 3)"
    reply = service.post("/query", json={"question": sql}).json()
    assert (len(reply["results"]), reply["row_count"]) == (1000, 1500)
    assert reply["results"][0] == ["0xff", "inf", None]


def test_bad_input_gets_a_clear_4xx(start, provider):
    service = start()
    as_json = {"Content-Type": "application/json"}
    good = {"question": "Item 1"}
    for request, status, reason in [
        ({"json": {}}, 422, "question: Field required"),
        ({"json": {"question": " "}}, 422, "question: It is empty"),
        ({"json": good | {"today": "soon"}}, 422, "today:"),
        ({"json": good | {"threadid": "a"}}, 422, "threadid:"),
        ({"json": good | {"database": "shop.sql"}}, 404, 'Did you mean "shop"'),
        ({"content": b"{", "headers": as_json}, 422, "Send a JSON object"),
        ({"content": b'{"question": "\\ud800"}', "headers": as_json}, 422, "question:"),
        ({"json": {"question": "x" * 300_000}}, 413, "256,000 bytes"),
        ({"json": good, "headers": {"Host": "example.com"}}, 403, "Host"),
        ({"json": good, "headers": {"Origin": "http://example.com"}}, 403, "origins"),
    ]:
        for path in ("/query", "/query/stream"):
            response = service.post(path, **request)
            assert (response.status_code, reason in response.json()["error"]) == (status, True)
    assert provider.requests == []


def test_a_token_is_needed_once_it_is_set(start, shop):
    shop.write(".env", f"{TOKEN_VARIABLE}=s3cret-token")
    service = start()
    for given, status in [("", 401), ("Bearer wrong", 401), ("Bearer s3cret-token", 200)]:
        assert service.get("/health", headers={"Authorization": given}).status_code == status


def test_beyond_loopback_it_does_not_start_without_a_token(start, shop):
    assert TOKEN_VARIABLE not in os.environ
    done = shop.cli("serve", "--host", "0.0.0.0")
    assert (done.exit_code, TOKEN_VARIABLE in done.stderr) == (2, True)


def test_a_port_in_use_is_bad_input(start, shop):
    done = shop.cli("serve", "--port", str(start().base_url.port))
    assert (done.exit_code, "already in use" in done.stderr) == (2, True)


@pytest.mark.parametrize(("command", "module"), [("serve", "fastapi"), ("chat", "streamlit")])
def test_without_the_extra_the_message_says_what_to_install(shop, monkeypatch, command, module):
    monkeypatch.setitem(sys.modules, module, None)
    done = shop.cli(command)
    assert (done.exit_code, "[playground]" in done.stderr) == (2, True)


def test_a_providers_refusal_is_fatal_and_shows_no_key(start, shop, provider):
    shop.write(".env", "MY_KEY=sk-very-secret-1")
    shop.use_reference_agent(provider.model | {"api_key_env": "MY_KEY"})
    provider.fault_for = lambda request: "401"
    response = start().post("/query", json={"question": "Item 1"})
    assert (response.status_code, response.json()["fatal"]) == (502, True)
    assert "[redacted]" in response.text
    assert "very-secret" not in response.text


@pytest.mark.parametrize("path", ["/query", "/query/stream"])
def test_a_client_that_leaves_cancels_its_work(start, shop, path):
    module = f"sleeper{len(path)}"
    shop.write(f"{module}.py", SLEEPER)
    shop.configure(versions={"mine": {"graph": f"{module}:graph"}})
    note, body = shop.root / "note", '{"question": "note"}'
    head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    with socket.create_connection(("127.0.0.1", start().base_url.port)) as client:
        client.sendall(f"POST {PREFIX}{path} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        eventually(lambda: note.exists() and note.read_text() == "started")
    eventually(lambda: note.read_text() == "cancelled")


@pytest.mark.slow
def test_a_delay_is_blamed_before_the_callers_own_limit(start, shop, provider):
    shop.configure(limits={"case_seconds": 8})
    provider.fault_for = lambda request: "hung"
    assert start().post("/query", json={"question": "Item 1"}).json()["fault"] == "provider"
    shop.write("sleeper.py", SLEEPER)
    shop.configure(versions={"mine": {"graph": "sleeper:graph"}}, limits={"case_seconds": 8})
    reply = start().post("/query", json={"question": "note"}).json()
    assert (reply["fault"], "case_seconds" in reply["error"]) == ("agent", True)


@pytest.mark.slow
def test_through_http_the_verdicts_are_those_in_process(start, shop, provider):
    dated = {"gold_sql": "SELECT '2020-02-02'", "today": "2020-02-02"}
    shop.set_cases(
        [
            *map(case, (1, 2, 3, 4)),
            case(5, gold_sql=[], refuse=True),
            case(6, context="It is really 7", gold_sql=query(7)),
            case(8, **dated),
            case(9),
        ]
    )
    unusual = {"2": query(1), "3": "SELECT quota FROM nowhere", "4": None, "5": None}
    unusual |= {"8": "SELECT date('now')"}
    provider.sql_for = lambda text: unusual.get(text[-1], right_sql(text))
    last = lambda request: request.body["messages"][-1]["content"]  # noqa: E731
    provider.fault_for = lambda request: "401" if last(request) == "Name item 9" else None
    message = provider._message
    # On item 3 the model repeats its failing call until the agent raises.
    provider._message = lambda body: message(
        body | {"messages": body["messages"][:2]} if "quota" in str(body) else body
    )
    url = f"{start().base_url}query"
    remote = {"json": {"url": url}, "stream": {"url": f"{url}/stream", "stream": True}}
    versions = {name: {"http": http, "deterministic": True} for name, http in remote.items()}
    shop.configure(versions=shop.config["versions"] | versions, concurrency=1)

    def findings(version):
        evaluation = shop.evaluate(version)
        outputs = [sample.output for sample in evaluation.samples]
        told = [(o.fault, *(() if o.fault else (o.sql, o.answer, o.input_tokens))) for o in outputs]
        return evaluation.result.verdict, evaluation.result.outcomes, told

    direct = findings("mine")
    assert (direct[1].failed, direct[1].unscored) == (["q2", "q3", "q4"], ["q9"])
    assert direct[2][2] == ("agent",)
    assert findings("json") == findings("stream") == direct


def test_it_can_be_evaluated_on_a_dialogue_that_opens_with_a_history(start, shop, provider):
    url = f"{start().base_url}query"
    shop.configure(versions={"mine": {"http": {"url": url}, "deterministic": True}})
    history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    shop.set_cases([{"history": history, "turns": [case(1), case(2)]}])
    evaluation = shop.evaluate()
    assert evaluation.result.outcomes.passed == ["q1", "q2"]
    assert [len(sample.output.messages) for sample in evaluation.samples] == [4, 4]
    _, *seen = provider.requests[2]["messages"]
    assert seen[:2] == history
    roles = ["user", "assistant", "tool", "assistant", "user"]
    assert [message["role"] for message in seen[2:]] == roles

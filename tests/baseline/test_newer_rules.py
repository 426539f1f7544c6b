"""A baseline that format 1 stored and scored, under an agent that has not changed."""

from dataclasses import replace

import pytest

from sql_agent_pipeline.baseline import rescore
from sql_agent_pipeline.evaluators import scorer
from sql_agent_pipeline.evaluators.refusal import Refusal
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.runs.samples import SampleSet
from sql_agent_pipeline.targets.messages import tool_call, tool_reply
from tests.support.shop import case, query


def test_a_better_scorer_shows_no_change(shop, monkeypatch):
    messages = []
    for number in (1, 2):
        call = tool_call(number, "sql_db_query", {"query": query(number)})
        messages += [{"role": "assistant", "tool_calls": [call]}, tool_reply(number, "", "rows")]
    messages.append({"role": "assistant", "content": "It is item 1."})
    shop.set_cases(
        [
            one | {"question": f"Name the {name}"}
            for one, name in zip(shop.cases[:2], "ab", strict=True)
        ]
    )
    shop.use_function()
    shop.write("my_agent.py", f"def answer(inputs): return {messages}")
    with monkeypatch.context() as old:
        old.setattr(scorer, "RULES_VERSION", 1)
        old.setattr(scorer, "choose_query", lambda out, *_, **__: replace(out, sql_source=None))
        assert shop.evaluate().result.outcomes.passed == ["q2"]

    result = shop.evaluate().result
    assert (result.verdict, result.outcomes.passed, result.compared) == ("pass", ["q1"], 2)
    assert not result.changes and not result.changed
    assert "newer rules" in result.baseline_notes[0]
    assert (query(1),) in shop.history("SELECT sql FROM outputs")


def test_lost_tool_calls_are_no_evidence_on_other_rows_either(shop, monkeypatch):
    call = {"type": "tool_use", "id": "1", "name": "sql_db_query", "input": {"query": query(1)}}
    shop.set_cases(shop.cases[:1])
    shop.use_function()
    shop.write(
        "my_agent.py", f"def answer(inputs): return {[{'role': 'assistant', 'content': [call]}]}"
    )
    as_stored = Output(messages=[{"role": "assistant", "content": ""}])
    with monkeypatch.context() as old:
        old.setattr(scorer, "RULES_VERSION", 1)
        old.setattr(scorer, "choose_query", lambda *_, **__: as_stored)
        assert shop.evaluate().result.outcomes.passed == []

    monkeypatch.setattr(rescore, "_what_is_outdated", lambda *_: "prose")
    result = shop.evaluate().result
    assert result.outcomes.passed == ["q1"] and not result.changes


def test_to_start_consulting_the_judge_is_no_change_of_the_users(shop, monkeypatch):
    shop.set_cases([{"id": "no", "question": "Will it rain?", "refuse": True}])
    shop.use_function()
    shop.write("my_agent.py", """def answer(inputs): return {"answer": "I can't."}""")
    shop.configure(judge="openai:one")
    with monkeypatch.context() as old:
        old.setattr(scorer, "RULES_VERSION", 1)
        old.setattr(Refusal, "consults_judge", False)
        shop.evaluate()
    assert not shop.evaluate().result.changed
    shop.configure(judge="openai:another")
    assert shop.evaluate().result.changed == ["evaluators"]


EXPLORES = """
import json

def answer(inputs):
    number = int(inputs["question"].split()[-1])
    messages = []
    for shown in (number + {off_by}, 400):
        sql = f"SELECT name FROM item WHERE id = {{shown}}"
        call = {{"id": str(shown), "name": "sql_db_query", "args": {{"query": sql}}}}
        rows = json.dumps([[f"item {{shown}}"]])
        messages.append({{"role": "assistant", "tool_calls": [call]}})
        messages.append({{"role": "tool", "tool_call_id": str(shown), "content": rows}})
    return [*messages, {{"role": "assistant", "content": f"It is item {{number + {off_by}}}."}}]
"""


def scored_by_old_rules(shop, monkeypatch):
    shop.set_cases(
        [case(n, question=f"Name number {n}", tags=[tag]) for n, tag in enumerate("ab", 1)]
    )
    shop.use_function()
    shop.write("my_agent.py", EXPLORES.format(off_by=0))
    shop.commit()
    with monkeypatch.context() as old:
        old.setattr(scorer, "RULES_VERSION", 1)
        old.setattr(scorer, "choose_query", lambda out, *_, **__: replace(out, sql_source=None))
        assert shop.run()["passed"] == 0


@pytest.mark.parametrize("arguments", [[], ["--tag", "a"], ["--baseline", "git:HEAD"]])
@pytest.mark.slow
def test_after_an_upgrade_only_a_broken_agent_blocks(shop, monkeypatch, arguments):
    scored_by_old_rules(shop, monkeypatch)
    shop.write("my_agent.py", EXPLORES.format(off_by=7))
    broken = shop.run(*arguments)
    assert (broken["status"], broken["regressed"][0]) == (1, "q1")
    shop.write("my_agent.py", EXPLORES.format(off_by=0))
    same = shop.run(*arguments)
    assert (same["status"], same["fixed"], same["compared"]) == (0, [], same["passed"])


def test_a_resumed_run_asks_again_where_tool_calls_were_lost(shop, monkeypatch):
    def dies_after_one(self, samples):
        as_stored = Output(messages=[{"role": "assistant", "content": ""}])
        add(self, [replace(next(iter(samples)), output=as_stored)])
        raise KeyboardInterrupt

    shop.set_cases(1)
    shop.use_function()
    add = SampleSet.add
    with monkeypatch.context() as old, pytest.raises(KeyboardInterrupt):
        old.setattr(SampleSet, "add", dies_after_one)
        shop.evaluate()
    assert shop.evaluate().result.pass_rate == 1
    assert len(list(shop.store.evaluations("mine"))) == 1


def test_progress_shows_the_query_that_is_scored(shop):
    shop.set_cases([case(1, question="Name number 1")])
    shop.use_function()
    shop.write("my_agent.py", EXPLORES.format(off_by=0))
    shown = shop.cli("run").output
    assert query(1) in shown and query(400) not in shown

"""Dialogues through whole evaluations: the gate, the report, and all that asks a turn again."""

import json
from pathlib import Path

import pytest

from benchmarks.dialogue_simulation import figures
from sql_agent_pipeline.runs.samples import SampleSet
from tests.support.data import DATA, needs_data
from tests.support.shop import case, dialogue, query

AGENT = """
from pathlib import Path

def answer(inputs):
    with open({log!r}, "a") as log:
        log.write(".")
    said = [message["content"] for message in inputs["history"]]
    number = int(said[-1].split()[-1]) + 1 if said else int(inputs["question"].split()[-1])
    if f"Skip {{number}}" in inputs["prompts"]["system"]:
        number += 100
    sql = f"SELECT name FROM item WHERE id = {{number}}"
    usage = {{"input_tokens": 1_000_000, "output_tokens": 0}}
    return {{"sql": sql, "answer": f"item {{number}}", "usage": usage}}
"""
MODEL = {"name": "openai:priced", "price": {"input": 1, "output": 1}}


@pytest.fixture
def calls(shop):
    """Sets up two dialogues and a single case. Gives the agent's calls since it was last called."""
    log = shop.root.parent / "calls"
    shop.write("my_agent.py", AGENT.format(log=str(log)))
    shop.write("prompts/system.md", "Be exact.\n")
    version = {"function": "my_agent:answer", "prompts": "prompts", "model": MODEL}
    shop.configure(versions={"mine": version})
    shop.set_cases([dialogue(10, 3), dialogue(20, 3), case(7)])

    def calls():
        count = len(log.read_text())
        log.write_text("")
        return count

    return calls


def test_a_block_leads_with_the_first_broken_turn_and_counts_every_call(shop, calls):
    assert shop.run()["agent_calls"] == calls() == 3 * 7
    shop.write("prompts/system.md", "Be exact.\nSkip 11\n")
    found = shop.run()
    assert (found["verdict"], found["regressed"]) == ("block", ["d10#2", "d10#3"])
    assert found["agent_calls"] == found["cost_usd"] == calls() > 7

    report = Path(found["report"])
    first, later = json.loads(report.with_name("report.json").read_text())["causes"]
    (turn_2,), (turn_3,) = first["losses"], later["losses"]
    assert (turn_2["case_id"], turn_2["proof"]["repaired_sql"]) == ("d10#2", query(11))
    assert later["title"] == "An earlier turn of the dialogue broke first"
    assert turn_3["why"].startswith("After d10#2: ")
    assert turn_3["asked_before"] == ["Name item 10", "Next"]
    sides = (turn_3["detail"][side]["history"][-1]["content"] for side in ("before", "after"))
    assert list(sides) == ["item 11", "item 111"]
    assert "<dt>assistant</dt><dd>item 111</dd>" in report.read_text()

    explained = json.loads(shop.cli("explain", "--json", "--case", "d10#3").stdout)
    assert explained["cases"]["d10#3"]["culprits"][0]["added"] == ["Skip 11"]
    assert explained["agent_calls"] == calls()
    whole = json.loads(shop.cli("explain", "--json", "--case", "d10").stdout)
    assert list(whole["cases"]) == ["d10#2", "d10#3"]
    repaired = shop.cli("repair", "--case", "d10").stdout
    assert ["d10#1" in repaired, "d10#2" in repaired, "d10#3" in repaired] == [False, True, True]


@pytest.mark.slow
def test_a_predicted_turn_is_reported_with_the_questions_before_it(shop):
    shop.set_cases([dialogue(10, 2)])
    shop.configure(versions={"mine": {"predictions": "predicted.txt"}})
    for second in (11, 12):
        shop.write("predicted.txt", f"{query(10)}\n{query(second)}\n")
        shown = shop.cli("run").stdout
    assert "d10#2  Next\n    Follows: Name item 10\n" in shown


def test_a_predicted_transcript_of_the_whole_dialogue_is_scored_on_its_last_turn(shop):
    call = {"id": "1", "name": "sql_db_query", "args": {"query": query(1)}}
    first = [
        {"role": "user", "content": "Name item 1"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "item 1"},
        {"role": "assistant", "content": "item 1"},
    ]
    second = [{"role": "user", "content": "Again"}, {"role": "assistant", "content": "No."}]
    shop.set_cases([{"turns": [case(1), case(1, id="again", question="Again")]}])
    records = [{"id": "q1", "messages": first}, {"id": "again", "messages": first + second}]
    shop.write("predicted.jsonl", "\n".join(map(json.dumps, records)))
    evaluation = shop.evaluate()
    assert [sample.output.sql for sample in evaluation.samples] == [query(1), None]
    assert evaluation.result.outcomes.failed == ["again"]


def test_a_turn_that_cannot_be_scored_is_named(shop, calls):
    del shop.cases[1]["turns"][2]["gold_sql"]
    shop.set_cases(shop.cases)
    assert "cases.jsonl, line 2, turn 3: no gating evaluator" in shop.cli("run").stderr


def test_a_subset_replays_the_turns_that_it_leaves_out(shop, calls):
    shop.cases[0]["turns"][2]["tags"] = ["late"]
    shop.set_cases(shop.cases)
    shop.evaluate(), calls()
    result = shop.evaluate(tags=("late",)).result
    assert (result.verdict, result.compared, result.agent_calls, calls()) == ("pass", 1, 3, 3)
    shop.write("prompts/system.md", "Skip 10\n")
    assert shop.evaluate(tags=("late",)).result.ids("regressed") == ["d10#3"]


def test_a_run_that_stopped_in_a_dialogue_resumes_with_the_whole_conversation(
    shop, calls, monkeypatch
):
    def two_of(samples):
        yield from (sample for _, sample in zip(range(2), samples, strict=False))
        raise KeyboardInterrupt

    shop.configure(concurrency=1, gate={"baseline_samples": 1})
    add = SampleSet.add
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SampleSet, "add", lambda self, samples: add(self, two_of(samples)))
        shop.evaluate()
    result = shop.evaluate().result
    assert len(list(shop.store.evaluations("mine"))) == 1
    assert (result.pass_rate, result.agent_calls, calls()) == (1, 7 + 2, 7 + 2)


def test_a_turn_keeps_its_baseline_when_another_is_put_before_it(shop, calls):
    shop.evaluate()
    shop.cases[0]["turns"].insert(0, {"question": "Name item 9", "gold_sql": query(9)})
    shop.cases[0]["turns"][1]["question"] = "Next"
    shop.set_cases(shop.cases)
    shop.write("prompts/system.md", "Skip 12\n")
    result = shop.evaluate().result
    assert (result.ids("regressed"), result.compared) == (["d10#4"], 7)


def test_a_follow_up_to_other_questions_with_another_gold_query_is_a_new_case(shop, calls):
    shop.evaluate()
    shop.set_cases([dialogue(30, 3) | {"id": "d10"}, dialogue(40, 3), case(7)])
    shop.write("prompts/system.md", "Skip 41\n")
    result = shop.evaluate().result
    assert (result.verdict, result.changes, result.compared) == ("pass", {}, 1)
    assert result.new == [f"d{first}#{turn}" for first in (10, 40) for turn in (1, 2, 3)]


def test_old_answers_are_not_held_to_a_gold_query_that_rests_on_a_new_hint(shop, calls):
    shop.evaluate()
    first, second, _ = shop.cases[0]["turns"]
    first["context"], second["gold_sql"] = "The next item is 99.", query(99)
    shop.set_cases(shop.cases)
    assert shop.evaluate().result.ids("regressed") == ["d10#2"]


@pytest.mark.slow
def test_a_git_base_and_bisect_replay_the_dialogue(shop, calls):
    good = shop.commit()
    commits = []
    for prompt in ("Be brief.", "Skip 21", "Skip 21\nBe kind."):
        shop.write("prompts/system.md", prompt)
        commits.append(shop.commit())
    found = shop.run("--baseline", f"git:{good}")
    assert found["regressed"] == ["d20#2", "d20#3"]
    assert found["total_agent_calls"] == found["total_cost_usd"] == calls()
    done = shop.cli("bisect", good, "HEAD", "--case", "d20#3", "--json")
    assert json.loads(done.stdout)["culprits"] == [{"commits": [commits[1]], "cases": ["d20#3"]}]
    done = shop.cli("bisect", good, "HEAD", "--case", "d20", "--json")
    assert [one["cases"] for one in json.loads(done.stdout)["culprits"]] == [["d20#2", "d20#3"]]


@pytest.mark.slow
def test_an_accepted_turn_does_not_cover_the_one_that_takes_its_id(shop):
    first, second, third = ({k: v for k, v in case(n).items() if k != "id"} for n in (1, 2, 3))
    shop.set_cases([{"id": "d", "turns": [first, second, third]}])
    shop.use_function(deterministic=True)
    base = f"git:{shop.commit()}"
    shop.use_function(wrong=[2], deterministic=True)
    assert shop.run("--baseline", base)["regressed"] == ["d#2"]
    assert shop.cli("accept", "mine", "--reason", "Meant").exit_code == 0
    assert shop.run("--baseline", base)["verdict"] == "pass"

    shop.set_cases([{"id": "d", "turns": [first, third]}])
    shop.use_function(wrong=[3], deterministic=True)
    found = shop.run("--baseline", base)
    assert (found["regressed"], found["removed"]) == (["d#2"], ["d#2"])


def test_turns_that_fail_together_by_chance_do_not_block():
    found = figures(turns=10, dependence="lockstep", flaky_share=0.5, trials=3)
    assert found["false blocks"] <= 0.02 and found["break of turn 2 named"] == 1


@needs_data
def test_replaying_sparcs_gold_queries_passes_every_turn_whose_gold_query_runs(shop):
    databases = DATA / "spider/database"
    published = json.loads((DATA / "sparc/dev.json").read_text())
    dialogues = [one for one in published if (databases / one["database_id"]).is_dir()]
    shop.write("dev.json", json.dumps(dialogues))
    lines = ("".join(f"{turn['query']}\n" for turn in one["interaction"]) for one in dialogues)
    (shop.root / "predicted.txt").write_text("".join(f"{block}\n" for block in lines))
    versions = {"mine": {"predictions": "predicted.txt"}}
    shop.configure(databases=str(databases), cases=["dev.json"], versions=versions)
    result = shop.evaluate().result
    assert (len(dialogues), len(result.outcomes.passed)) == (404, 1140)
    assert (result.pass_rate, len(result.ids("unscored"))) == (1, 4)

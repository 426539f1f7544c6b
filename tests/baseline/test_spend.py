"""Limits on cost and latency, through whole evaluations."""

import json
import random

import pytest

from benchmarks.spend_limits import block_rates
from sql_agent_pipeline.baseline.accept import accept
from sql_agent_pipeline.baseline.status import standing_of
from sql_agent_pipeline.config.schema import GateConfig
from sql_agent_pipeline.gate.spend import decide_spend, ratio_of
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.records.sample import Sample
from sql_agent_pipeline.records.spend import Spend, spend_by_case
from sql_agent_pipeline.report.spend import decision_line
from sql_agent_pipeline.report.summary import summary_of
from tests.support.data import needs_data
from tests.support.shop import SCHEMA, case, query

MODEL = {"name": "openai:any", "price": {"input": 1000, "output": 0}}


def answer(shop, tokens=100, latency=1.0, wrong=(), **gate):
    lines = (
        {
            "id": f"q{n}",
            "sql": query(-n if n in wrong else n),
            "usage": tokens and {"input_tokens": tokens * n, "output_tokens": 1},
            "latency_s": latency * n,
        }
        for n in range(1, 6)
    )
    shop.write("predicted.jsonl", "\n".join(map(json.dumps, lines)))
    version = {"predictions": "predicted.jsonl", "model": MODEL}
    shop.configure(versions={"mine": version}, gate=gate or shop.config.get("gate", {}))


def verdict(shop, tokens, **request):
    answer(shop, tokens)
    return shop.evaluate(**request).result.verdict


def accept_latest(shop, *case_ids):
    accept(shop.project, next(shop.store.history("mine")), case_ids)


def test_a_rise_is_shown_everywhere_and_blocks_only_over_a_limit(shop, report):
    answer(shop)
    assert summary_of(shop.evaluate(), shop.root)["cost_change"] is None
    answer(shop, tokens=200, latency=10)
    dearer = report()
    assert dearer.json["verdict"] == "pass"
    assert dearer.json["cost_change"] == pytest.approx({"ratio": 2, "low": 2, "high": 2})
    assert dearer.json["latency_change"]["ratio"] == pytest.approx(10)
    assert "Cost $0.30 → $0.60 an answer: 2.00 times" in dearer.html
    assert "Latency 3.0 s → 30.0 s an answer: 10.00 times" in dearer.markdown

    answer(shop, tokens=200, latency=20, max_latency_ratio=1.5)
    [reason] = shop.evaluate().result.reasons
    assert reason.startswith("The latency rose to 2.00 times what it was")


def test_small_steps_add_up_until_a_person_accepts_the_rise(shop):
    answer(shop, max_cost_ratio=1.2)
    assert [verdict(shop, tokens) for tokens in (100, 110, 119, 130)] == ["pass"] * 3 + ["block"]
    accept_latest(shop, "q1")
    assert verdict(shop, 130, case_ids=("q2",)) == "pass"
    assert shop.store.baseline("mine").is_blocked
    standing = standing_of(shop.project, shop.store, "mine")
    assert (standing.status, standing.evaluation.result().rises) == ("block", ["cost"])
    assert verdict(shop, 130) == "block"
    accept_latest(shop)
    assert not shop.store.baseline("mine").is_blocked
    assert [verdict(shop, tokens) for tokens in (150, 160)] == ["pass", "block"]


def test_accepting_a_lost_case_accepts_no_rise_and_a_saving_is_kept(shop):
    answer(shop, max_cost_ratio=1.2)
    assert [verdict(shop, tokens) for tokens in (200, 100)] == ["pass", "pass"]
    answer(shop, 115, wrong=[1])
    assert shop.evaluate().result.rises == []
    accept_latest(shop)
    answer(shop, 125, wrong=[1])
    assert "rose in steps to 1.25 times" in shop.evaluate().result.reasons[0]


def test_a_limit_that_cannot_be_checked_is_never_passed_in_silence(shop, report):
    answer(shop, tokens=None, max_cost_ratio=1.2)
    assert "gate.max_cost_ratio was not checked" in " ".join(report().overview.notes)
    assert [verdict(shop, tokens) for tokens in (100, None)] == ["pass", "inconclusive"]


def decided(before, after, measure="cost"):
    """Figures by case, with None for one that is unknown."""
    accepted = {f"q{n}": Spend(value, value) for n, value in enumerate(before)}
    now = {f"q{n}": value for n, value in enumerate(after) if value is not None}
    nothing, rules = {"cost": {}, "latency": {}}, GateConfig(**{f"max_{measure}_ratio": 1.2})
    return decide_spend(nothing | {measure: accepted}, nothing | {measure: now}, rules, accepted)


def test_one_case_that_runs_away_does_not_hide_the_rise_of_all():
    assert all(decided([1] * 5, [2, 2, 2, 2, last]).rises for last in (2, 6, 20, 60, 2000))
    assert not decided([1] * 5, [1, 1, 1, 1, 20]).rises


def test_cases_that_move_to_a_model_without_a_price_do_not_slip_past_the_limit():
    assert "2 cases (q3 and q4) has become unknown" in decided([1] * 5, [1, 1, 1]).doubts[0]
    one = decided([1] * 5, [1, 1, 1, 1])
    assert one.notes and not one.doubts


def test_a_few_milliseconds_are_no_rise():
    assert not decided([0.001] * 5, [0.004] * 5, "latency").rises
    assert decided([0.01] * 5, [0.04] * 5, "latency").rises


def test_the_cached_repeats_of_a_first_baseline_do_not_make_it_cheaper():
    costs = {1: 0.1, 0: 1.0, 2: 0.1}
    samples = [Sample("q1", n, "measure", Output(cost_usd=cost)) for n, cost in costs.items()]
    assert spend_by_case(samples)["cost"] == {"q1": 1.0}


def test_steps_add_up_for_an_agent_that_was_once_free(shop):
    answer(shop)
    free = {"predictions": "predicted.jsonl", "model": MODEL | {"price": {"input": 0, "output": 0}}}
    shop.configure(versions={"mine": free})
    shop.evaluate()
    assert verdict(shop, 100) == "pass"
    answer(shop, max_cost_ratio=1.2)
    assert [verdict(shop, tokens) for tokens in (115, 130)] == ["pass", "block"]


def test_a_change_of_model_is_summed_up_in_a_line(shop):
    answer(shop)
    shop.evaluate()
    answer(shop, tokens=25, latency=0.5, wrong=[2, 4])
    evaluation = shop.evaluate()
    assert decision_line(evaluation) is None
    request = evaluation.manifest.request.but(model="small")
    manifest = evaluation.manifest.model_copy(update={"request": request})
    assert decision_line(type(evaluation)(**vars(evaluation) | {"manifest": manifest})) == (
        "With small: 2 cases lost (q2 and q4); saves 75% ($225.00 in 1,000 answers); "
        "takes 50% less time."
    )


def test_the_interval_covers_the_true_ratio():
    rng, covered = random.Random(1), 0
    for _ in range(500):
        sizes = [rng.lognormvariate(0, 0.5) for _ in range(30)]
        noisy = [[size * rng.lognormvariate(0, 0.3) for _ in range(2)] for size in sizes]
        ratio = ratio_of([(before, 1.3 * after) for before, after in noisy])
        covered += ratio.low <= 1.3 <= ratio.high
    assert 0.92 <= covered / 500 <= 0.98


@needs_data
def test_real_noise_is_not_blocked_and_real_rises_are():
    unchanged, risen = block_rates(trials=50)
    assert unchanged <= 0.01
    assert risen == 1


PRICED_GRAPH = """
from langgraph.graph import MessagesState, StateGraph

async def ask(state, config):
    return {"messages": [await config["configurable"]["model"].ainvoke(state["messages"])]}

graph = StateGraph(MessagesState).add_node(ask).set_entry_point("ask")
"""


def last_line(done):
    return done.stdout.strip().splitlines()[-1]


@pytest.mark.slow
def test_a_run_with_another_model_ends_with_the_decision(shop, provider):
    def version(name, price):
        model = provider.model | {"name": name, "price": {"input": price, "output": price}}
        return {"graph": "my_graph:graph", "model": model, "deterministic": True}

    shop.write("my_graph.py", PRICED_GRAPH)
    shop.set_cases([case(n, tags=["smoke"]) for n in range(1, 4)])
    shop.configure(versions={"mine": version("large", 10)}, gate={"max_cost_ratio": 1.2})
    assert shop.run("mine")["status"] == 0

    unpriced = shop.cli("run", "mine", "--model", "small", "--tag", "smoke")
    assert unpriced.exit_code == 3
    assert "sql-agent-pipeline run mine --model small --tag smoke" in unpriced.stdout
    assert last_line(unpriced).startswith("With small: no case lost; the cost is unknown; ")

    shop.configure(versions={"mine": version("large", 10), "cheap": version("small", 1)})
    provider.sql_for = lambda question: query(question[-1].replace("2", "9"))
    assert last_line(shop.cli("run", "mine", "--model", "small")).startswith(
        "With small: 1 case lost (q2); saves 90% ($0.99 in 1,000 answers); "
    )

    provider.fault_for = lambda request: "401"
    refused = shop.cli("run", "mine", "--model", "small")
    assert last_line(refused) == "With small: no case was compared."


def test_a_block_by_an_edited_price_names_the_price(shop, report):
    answer(shop, max_cost_ratio=1.2)
    shop.evaluate()
    dearer = MODEL | {"price": {"input": 2000, "output": 0}}
    shop.configure(versions={"mine": {"predictions": "predicted.jsonl", "model": dearer}})
    blocked = report()
    assert blocked.json["verdict"] == "block"
    [edit] = blocked.overview.what_changed
    assert (edit.part, edit.summary) == ("price", "input: 1000.0 → 2000.0")


@pytest.mark.slow
def test_a_rise_blocks_through_new_names_a_migration_a_rescoring_and_a_retry(shop):
    answer(shop, max_cost_ratio=1.2)
    shop.evaluate()
    shop.set_cases([one | {"id": f"new-{one['id']}"} for one in shop.cases])
    shop.write("shop.sql", f"{SCHEMA} CREATE TABLE note (id); INSERT INTO item VALUES (900, 'x');")
    answer(shop, 200)
    shop.write("new.jsonl", (shop.root / "predicted.jsonl").read_text().replace('"q', '"new-q'))
    shop.configure(versions={"renamed": {"predictions": "new.jsonl", "model": MODEL}})
    for command in (["run"], ["rescore"], ["run", "--retry-errors"]):
        done = shop.cli(*command)
        assert done.exit_code == 1
        assert "The cost rose to 2.00 times" in done.stdout


@pytest.mark.slow
def test_a_git_base_without_a_cost_does_not_pass_the_limit_in_silence(shop):
    answer(shop, tokens=None, max_cost_ratio=1.2)
    shop.write(".gitignore", ".sql-agent-pipeline")
    shop.commit()
    answer(shop, 100)
    unchecked = shop.cli("run", "--baseline", "git:main")
    assert "gate.max_cost_ratio was not checked: the baseline has no cost." in unchecked.stdout
    shop.commit()
    answer(shop, 200)
    assert shop.run("--baseline", "git:main")["verdict"] == "block"


def test_a_quick_run_of_some_cases_does_not_make_the_next_whole_one_a_rise(shop):
    answer(shop, max_latency_ratio=1.2)
    shop.evaluate()
    answer(shop, latency=0.2)
    assert shop.evaluate(case_ids=("q2", "q3", "q4", "q5")).result.verdict == "pass"
    answer(shop)
    assert shop.evaluate().result.verdict == "pass"
    answer(shop, latency=2)
    assert shop.evaluate(case_ids=("q1", "q2")).result.verdict == "block"
    accept_latest(shop)
    assert shop.evaluate(case_ids=("q1", "q2")).result.verdict == "pass"


def test_a_case_that_passes_alone_during_a_block_leaves_the_rise_as_it_is(shop, report):
    answer(shop, max_cost_ratio=1.2)
    assert [verdict(shop, tokens) for tokens in (100, 200)] == ["pass", "block"]
    alone = report(case_ids=("q5",))
    assert "Only a run of all cases can end the block on cost." in alone.overview.notes
    assert shop.evaluate().result.reasons[0].startswith("The cost rose to 2.00 times")

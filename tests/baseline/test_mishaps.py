"""Mishaps beside the agent, which must not hide a break or end a block."""

import shutil

import pytest

from sql_agent_pipeline.baseline.accept import accept
from sql_agent_pipeline.errors import BadInput, StorageError
from sql_agent_pipeline.triggers.notifications import notify_failure
from tests.baseline.test_spend import accept_latest, answer, verdict
from tests.support.shop import SCHEMA, case, query

pytestmark = pytest.mark.usefixtures("no_mirror")


@pytest.mark.parametrize("is_broken", [True, False])
def test_a_gold_query_that_was_wrong_for_a_while_hides_no_break(shop, is_broken):
    shop.evaluate()
    shop.set_cases([case(1, gold_sql=query(9)), *shop.cases[1:]])
    shop.predict(wrong=[1] * is_broken)
    assert [shop.evaluate().result.verdict for _ in range(2)] == ["pass", "pass"]
    shop.set_cases(5)
    restored = shop.evaluate()
    assert restored.result.changes == ({"q1": "regressed"} if is_broken else {})
    accept(shop.project, shop.store.get(restored.manifest.evaluation_id))
    assert shop.evaluate().result.changes == {}
    assert len(shop.store.baseline("mine").cases["q1"].samples) == 1


def test_the_loss_of_baselines_and_evaluations_at_once_is_refused_by_name(shop):
    shop.evaluate()
    for folder in ("baselines", "evaluations"):
        shutil.rmtree(shop.project.state / folder)
    shop.predict(wrong=[1])
    for _ in range(2):
        with pytest.raises(StorageError, match=r"mine\.json\.gz is missing.*delete .*mine"):
            shop.evaluate()
    (shop.project.state / "started" / "mine").unlink()
    assert shop.evaluate().result.is_first


def test_a_renamed_version_is_rebuilt_whole_when_its_first_run_was_partial(shop):
    shop.evaluate()
    shop.configure(versions={"next": shop.config["versions"]["mine"]})
    shop.evaluate("next", case_ids=("q2",))
    shutil.rmtree(shop.project.state / "baselines")
    shop.predict(wrong=[1])
    shop.configure(versions={"next": shop.config["versions"]["mine"]})
    assert shop.evaluate("next").result.changes == {"q1": "regressed"}


def test_an_evaluation_with_no_scorable_answer_is_nothing_to_compare_with(shop):
    shop.predict(**dict.fromkeys(one["id"] for one in shop.cases))
    mute = shop.evaluate().manifest.evaluation_id
    shop.predict(wrong=[1, 2])
    for baseline in ("version:mine", f"eval:{mute}"):
        with pytest.raises(BadInput, match="nothing to compare with"):
            shop.evaluate(baseline=baseline)


def test_an_outage_ends_no_drop_while_something_else_blocks(shop, agent):
    shop.set_cases(12)
    shop.evaluate()
    agent.wrong = range(1, 11)
    assert shop.evaluate().result.broad_drop
    agent.down = range(2, 13)
    assert shop.evaluate().result.verdict == "block"
    assert len(shop.store.baseline("mine").blocked) == 12


def test_a_rescoring_brings_back_no_accepted_rise(shop):
    answer(shop, max_cost_ratio=1.2)
    assert [verdict(shop, tokens) for tokens in (100, 200)] == ["pass", "block"]
    accept_latest(shop)
    shop.evaluate(rescore=next(shop.store.history("mine")).id)
    assert not shop.store.baseline("mine").is_blocked


def test_a_rise_is_news_after_a_lost_case(shop, events):
    answer(shop, max_cost_ratio=1.2)
    shop.evaluate()
    answer(shop, wrong=[1])
    shop.evaluate()
    accept_latest(shop)
    answer(shop, 200, wrong=[1])
    shop.evaluate(), shop.evaluate()
    assert events == ["block", "block"]


def test_a_rescoring_is_no_recovery_from_a_failed_run(shop, events):
    passed = shop.evaluate().manifest.evaluation_id
    notify_failure(shop.project, "mine", "the agent does not load")
    shop.evaluate(rescore=passed)
    assert events == ["failed"]


def test_a_partial_run_is_no_recovery_while_a_blocked_case_is_ambiguous(shop, events):
    shop.set_cases([case(1), case(1, id="again", question="Tell item 1"), case(2)])
    shop.predict()
    shop.evaluate()
    shop.predict(wrong=[1])
    shop.evaluate()
    shop.set_cases([*(case(1, id=key, question=f"Say {key} 1") for key in "ab"), case(2)])
    shop.predict(a=query(-1))
    shop.evaluate(case_ids=("q2",))
    assert events == ["block"]


def test_a_partial_run_is_no_recovery_from_an_inconclusive_one(shop, events):
    shop.predict(**dict.fromkeys(one["id"] for one in shop.cases))
    shop.evaluate()
    shop.predict(q2=None)
    shop.evaluate(case_ids=("q1",))
    assert events == ["inconclusive"]
    shop.evaluate()
    assert events == ["inconclusive", "recovered"]


def test_a_lock_on_what_the_old_answer_reads_deletes_no_evidence(shop, lock_on):
    old = f"{query(1)} LIMIT 1"
    shop.predict(q1=old)
    shop.evaluate()
    shop.write("shop.sql", f"{SCHEMA} INSERT INTO item VALUES (999, 'new');")
    shop.predict(wrong=[1])
    with lock_on(old):
        result = shop.evaluate().result
    assert (result.changes, result.compared) == ({"q1": "regressed"}, 5)
    assert "their old outcomes stand" in result.baseline_notes[0]

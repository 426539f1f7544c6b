import pytest

from sql_agent_pipeline.baseline.accept import accept
from sql_agent_pipeline.baseline.status import standing_of
from tests.support.shop import case


def standing(shop):
    found = standing_of(shop.project, shop.store, "mine")
    return found.status, found.evaluation.id, [one.id for one in found.blocked]


def evaluated(shop, **request):
    return shop.evaluate(**request).manifest.evaluation_id


def test_a_block_stands_until_its_cases_pass_or_are_accepted(shop):
    assert standing_of(shop.project, shop.store, "mine") is None
    shop.evaluate()
    shop.predict(wrong=[1, 2])
    blocked = evaluated(shop)
    shop.evaluate(case_ids=("q5",))
    assert standing(shop) == ("block", blocked, ["q1", "q2"])
    accept(shop.project, shop.store.get(blocked), ["q1"])
    assert standing(shop) == ("block", blocked, ["q2"])
    shop.predict(wrong=[1])
    mended = evaluated(shop, case_ids=("q2",))
    assert standing(shop) == ("pass", mended, [])


def test_a_critical_case_is_not_shown_as_accepted(shop):
    shop.set_cases([case(1, tags=["critical"]), case(2), case(3)])
    shop.predict()
    shop.evaluate()
    shop.predict(wrong=[1, 2])
    accept(shop.project, shop.store.get(blocked := evaluated(shop)))
    assert standing(shop) == ("block", blocked, ["q1"])


def test_a_passing_partial_run_does_not_settle_an_inconclusive_one(shop):
    shop.use_function(body="raise ValueError('no')")
    unsettled = evaluated(shop)
    shop.use_function()
    assert shop.evaluate(case_ids=("q1",)).result.verdict == "pass"
    assert standing(shop) == ("inconclusive", unsettled, [])


@pytest.mark.slow
def test_a_block_is_shown_by_its_own_report_and_not_by_a_later_outage(shop):
    shop.use_function(deterministic=True)
    shop.evaluate()
    shop.use_function(wrong=[1], deterministic=True)
    blocked = evaluated(shop)
    shop.use_function(body="raise ConnectionError('down')", deterministic=True)
    assert shop.evaluate().result.verdict == "inconclusive"
    assert standing(shop) == ("block", blocked, ["q1"])


def test_an_acceptance_shows_until_the_next_whole_run(shop):
    shop.evaluate()
    shop.predict(wrong=[1])
    read = evaluated(shop)
    shop.evaluate()
    accept(shop.project, shop.store.get(read))
    assert standing(shop) == ("accepted", read, [])
    shop.evaluate(case_ids=("q5",))
    assert standing(shop) == ("accepted", read, [])
    passed = evaluated(shop)
    assert standing(shop) == ("pass", passed, [])


def test_accepting_an_older_evaluation_does_not_hide_a_newer_loss(shop):
    shop.evaluate()
    shop.predict(wrong=[1])
    read = evaluated(shop)
    shop.predict(wrong=[1, 2])
    newer = evaluated(shop)
    accept(shop.project, shop.store.get(read))
    assert standing(shop) == ("block", newer, ["q2"])


def test_a_damaged_old_record_does_not_cost_the_standing(shop):
    shop.evaluate()
    old = shop.store.get(evaluated(shop))
    latest = evaluated(shop, case_ids=("q1",))
    shop.write(old.folder / "manifest.json", "{")
    assert standing(shop) == ("pass", latest, [])

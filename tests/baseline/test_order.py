"""Runs, rescorings and acceptances that do not come in the order of their evaluations."""

import shutil

import pytest

from sql_agent_pipeline.baseline.accept import accept
from sql_agent_pipeline.baseline.status import standing_of
from sql_agent_pipeline.runs.run import EvaluationRun

pytestmark = pytest.mark.usefixtures("no_mirror")
STRICT = [{"execution_match": {"extra_columns": False}}]


def wider(number):
    return f"SELECT id, name FROM item WHERE id = {number}"


def evaluated(shop, **request):
    return shop.evaluate(**request).manifest.evaluation_id


def blocked(shop):
    return shop.store.baseline("mine").blocked


def interrupt(shop):
    def die(*_):
        raise InterruptedError

    with pytest.MonkeyPatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(EvaluationRun, "score", die)
        shop.evaluate()
    return next(shop.store.evaluations("mine")).id


def test_a_resumed_run_blocks_although_a_partial_one_came_between(shop, events):
    shop.evaluate()
    shop.predict(wrong=[1])
    dead = interrupt(shop)
    shop.evaluate(case_ids=("q2",))
    assert evaluated(shop) == dead
    standing = standing_of(shop.project, shop.store, "mine")
    assert (blocked(shop), events) == (["q1"], ["block"])
    assert (standing.status, standing.evaluation.id) == ("block", dead)


def test_a_resumed_run_ends_a_block_that_a_partial_one_left_out(shop):
    shop.evaluate()
    shop.predict(wrong=[1])
    shop.evaluate()
    shop.predict()
    dead = interrupt(shop)
    shop.evaluate(case_ids=("q2",))
    assert (evaluated(shop), blocked(shop)) == (dead, [])


def test_a_late_run_of_the_same_agent_ends_no_block(shop, agent, events):
    def a_later_run_blocks():
        agent.wrong = [1]
        shop.evaluate(case_ids=("q1",))

    shop.evaluate()
    agent.meanwhile = a_later_run_blocks
    assert shop.evaluate().result.verdict == "pass"
    assert (blocked(shop), events) == (["q1"], ["block"])


def test_a_run_is_not_resumed_once_another_agent_was_evaluated(shop, events):
    shop.evaluate()
    shop.predict(wrong=[1])
    interrupt(shop)
    shop.predict()
    shop.evaluate()
    shop.predict(wrong=[1])
    shop.evaluate()
    assert (blocked(shop), events) == (["q1"], ["block"])


def test_a_loss_that_is_accepted_during_a_run_stays_accepted(shop, agent):
    shop.evaluate()
    agent.wrong = [1]
    lost = shop.store.get(evaluated(shop))
    agent.meanwhile = lambda: accept(shop.project, lost)
    shop.evaluate()
    assert (blocked(shop), shop.evaluate().result.verdict) == ([], "pass")


def test_accepting_an_older_evaluation_ends_only_the_blocks_that_it_shows(shop):
    shop.evaluate()
    shop.predict(wrong=[1])
    older = evaluated(shop)
    shop.predict(wrong=[1, 2])
    shop.evaluate()
    accept(shop.project, shop.store.get(older))
    assert blocked(shop) == ["q2"]


def test_a_rescoring_takes_back_no_later_acceptance(shop):
    shop.evaluate()
    shop.predict(q1=wider(1))
    older = evaluated(shop)
    shop.predict(wrong=[1])
    accept(shop.project, shop.store.get(evaluated(shop)))
    shop.configure(evaluators=STRICT)
    assert shop.evaluate(rescore=older).result.verdict == "block"
    assert shop.evaluate().result.verdict == "pass"


def test_what_a_rescoring_found_outlasts_the_baseline_file(shop):
    shop.evaluate()
    shop.predict(wrong=[2], q1=wider(1))
    accept(shop.project, shop.store.get(both := evaluated(shop)))
    shop.configure(evaluators=STRICT)
    shop.evaluate(rescore=both)
    shutil.rmtree(shop.project.state / "baselines")
    assert shop.evaluate().result.changes == {"q1": "regressed"}


def test_a_rescoring_after_a_force_push_ends_no_block(shop, events):
    shop.configure(git={"branches": ["main"]})
    base = shop.commit()
    first = evaluated(shop)
    shop.predict(wrong=[1])
    shop.commit()
    shop.evaluate()
    shop.git("commit", "--quiet", "--amend", "--message", f"Still broken, after {base}")
    shop.evaluate(rescore=first)
    assert (blocked(shop), events) == (["q1"], ["block"])


def test_an_answer_counts_once_however_often_errors_are_retried(shop, agent):
    shop.configure(gate={"max_unscored": 0.5})
    shop.evaluate()
    agent.down = [1]
    retry = evaluated(shop, retry_errors_of=evaluated(shop))
    agent.down = []
    shop.evaluate(retry_errors_of=retry)
    assert {len(e.samples) for e in shop.store.baseline("mine").cases.values()} == {4}

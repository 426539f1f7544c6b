"""A base that cannot give its real answer must not let a broken change pass."""

import pytest

from sql_agent_pipeline.workflows.accept import accept_named
from tests.support.scripted_agent import ScriptedAgent
from tests.support.shop import SCHEMA, case, query


@pytest.fixture
def agent(shop, monkeypatch):
    return ScriptedAgent(shop, monkeypatch)


def against(shop, commit):
    return shop.evaluate(baseline=f"git:{commit}").result


@pytest.mark.parametrize("is_cached", [False, True])
@pytest.mark.parametrize("slip", ["!", "0", "10", "110"])
def test_one_crash_or_wrong_answer_of_the_base_hides_no_break(shop, agent, slip, is_cached):
    agent.set(cycle={"q1": slip + "1" * 40, "q2": "!"})
    base = shop.commit()
    if is_cached:
        agent.set()
        shop.configure(gate={"max_reasks": 0})
        assert against(shop, base).verdict == "pass"
        shop.configure(gate={})
    agent.set(wrong=[1, 2])
    assert against(shop, base).changes == {"q1": "regressed"}


def test_one_failure_of_a_base_that_then_goes_down_excuses_nothing(shop, agent):
    agent.set(cycle={"q1": "0" + "?" * 9})
    base = shop.commit()
    agent.set(wrong=[1])
    assert list(against(shop, base).doubts) == ["base_unscored"]


def test_a_stored_base_that_stopped_working_is_no_pass_and_is_not_kept(shop, agent):
    base = shop.commit()
    against(shop, base)
    agent.set(wrong=[1])
    agent.broken_side = "base"
    result = against(shop, base)
    assert (result.verdict, "boom" in result.doubts["no_answers"]) == ("inconclusive", True)
    agent.broken_side = None
    assert against(shop, base).ids("regressed") == ["q1"]


def test_a_stored_base_that_crashes_on_a_new_case_still_works(shop, agent):
    agent.set(cycle={"q6": "!"})
    base = shop.commit()
    against(shop, base)
    shop.set_cases(6)
    assert against(shop, base).verdict == "pass"
    assert against(shop, base).git_base.agent_calls == 0


def test_one_fault_of_the_provider_does_not_excuse_a_base_that_crashes_on_the_rest(shop, agent):
    agent.set(down=[5], cycle={f"q{number}": "!" for number in range(1, 5)})
    base = shop.commit()
    agent.set(wrong=[1])
    assert list(against(shop, base).doubts) == ["no_answers"]


def test_predictions_at_the_base_follow_a_renamed_case_and_may_lack_a_new_one(shop):
    base = shop.commit()
    shop.set_cases([case(1, id="first"), *shop.cases[1:], case(6)])
    shop.predict()
    assert against(shop, base).verdict == "pass"
    shop.predict(wrong=[6])
    assert list(against(shop, base).doubts) == ["base_unscored"]
    shop.predict(first="SELECT 0")
    assert against(shop, base).ids("regressed") == ["first"]


@pytest.mark.parametrize("cases", ["cases.jsonl", "*.jsonl"])
def test_predictions_by_position_keep_the_order_of_their_own_commit(shop, cases):
    def predict(*numbers):
        shop.write("lines.txt", "\n".join(map(query, numbers)))

    (shop.root / "predicted.jsonl").unlink()
    shop.configure(cases=[cases], versions={"mine": {"predictions": "lines.txt"}})
    predict(1, 2, 3, 4, 5)
    base = shop.commit()
    shop.set_cases([case(number) for number in (2, 1, 3, 4, 5)])
    assert against(shop, base).ids("regressed") == ["q2", "q1"]
    shop.set_cases([case(number) for number in (6, 2, 1, 3, 4, 5)])
    predict(6, 2, 1, 3, 4, 5)
    result = against(shop, base)
    assert (result.verdict, result.changes, result.new) == ("pass", {}, ["q6"])


def test_predictions_at_the_base_follow_ids_that_have_shifted(shop):
    base = shop.commit()
    shop.set_cases([case(n, id=f"q{place}") for place, n in enumerate((9, 1, 2, 3, 4, 5), 1)])
    shop.predict(wrong=[3])
    result = against(shop, base)
    assert (result.changes, result.removed) == ({"q3": "regressed"}, [])


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.slow
def test_a_case_that_is_lost_to_its_new_wording_blocks(shop, deterministic):
    shop.use_function(deterministic=deterministic)
    base = shop.commit()
    shop.set_cases([case(1, question="Name the item before item 2"), *shop.cases[1:]])
    for is_cached in (False, True):
        result = against(shop, base)
        assert (result.changes, result.edited) == ({"q1": "regressed"}, ["q1"])
        assert (result.changed, result.git_base.agent_calls == 0) == (["cases"], is_cached)
    accept_named(shop.project, "mine", (), "Users ask it this way")
    assert against(shop, base).verdict == "pass"


def test_a_new_or_edited_case_that_fails_on_both_sides_is_named(shop, agent):
    agent.set(wrong=[3, 6])
    base = shop.commit()
    shop.set_cases([case(1, gold_sql=query(7)), *shop.cases[1:], case(6)])
    result = against(shop, base)
    assert (result.verdict, result.new, result.edited) == ("pass", ["q6"], ["q1"])
    assert "no loss: 2 cases (q1 and q6)." in " ".join(result.baseline_notes)


def test_the_report_says_if_the_cases_of_the_base_cannot_be_read(shop, agent):
    shop.write("cases.jsonl", "{")
    base = shop.commit()
    shop.set_cases(5)
    assert "today's stand in. cases.jsonl" in against(shop, base).baseline_notes[0]


def rename_the_column(shop):
    shop.write("shop.sql", SCHEMA.replace("name TEXT", "title TEXT"))
    shop.set_cases([c | {"gold_sql": c["gold_sql"].replace("name", "title")} for c in shop.cases])


def test_a_migration_that_the_agent_does_not_follow_blocks_until_it_is_accepted(shop, agent):
    agent.set(wrong=[5])
    base = shop.commit()
    rename_the_column(shop)
    result = against(shop, base)
    assert result.ids("regressed") == ["q1", "q2", "q3", "q4"]
    assert result.changed == ["cases", "database"]
    assert result.total_agent_calls == agent.calls.total()
    accept_named(shop.project, "mine", (), "The agent follows next week")
    assert against(shop, base).verdict == "pass"


def test_a_migration_blocks_no_case_that_follows_it_or_never_ran(shop):
    shop.predict(q1="SELECT nothing FROM item")
    base = shop.commit()
    rename_the_column(shop)
    follows = {each["id"]: each["gold_sql"] for each in shop.cases[2:]}
    shop.predict(q1="SELECT nothing FROM item", **follows)
    assert against(shop, base).ids("regressed") == ["q2"]


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.slow
def test_a_migration_that_the_agent_follows_hides_no_break_and_feigns_no_fix(shop, deterministic):
    shop.use_function(wrong=[5], deterministic=deterministic)
    base = shop.commit()
    rename_the_column(shop)
    shop.use_function(wrong=[1, 5], deterministic=deterministic)
    code = (shop.root / "my_agent.py").read_text()
    shop.write("my_agent.py", code.replace("SELECT name", "SELECT title"))
    for is_cached in (False, True):
        result = against(shop, base)
        assert (result.changes, result.git_base.agent_calls == 0) == (
            {"q1": "regressed"},
            is_cached,
        )
    latest = next(shop.store.history("mine"))
    assert shop.evaluate(rescore=latest.id).result.changes == {"q1": "regressed"}


def test_a_base_that_lacks_an_ignored_file_excuses_nothing(shop):
    body = "if number > 3: open(__file__.replace('my_agent.py', 'index.txt')).close()"
    shop.write(".gitignore", "index.txt")
    shop.write("index.txt", "")
    shop.use_function(body=body)
    base = shop.commit()
    shop.use_function(wrong=[4], body=body)
    result = against(shop, base)
    assert list(result.doubts) == ["base_unscored"]
    assert "index.txt" in " ".join(result.baseline_notes)
    (shop.root / "index.txt").unlink()
    assert against(shop, base).verdict == "pass"


@pytest.mark.parametrize("is_committed", [False, True])
def test_the_changes_own_answers_never_stand_in_for_the_base(shop, agent, is_committed):
    shop.use_function()  # agent.json is no longer watched, so both sides have one fingerprint.
    base = shop.commit()
    agent.set(wrong=[1])
    if is_committed:
        shop.commit()
    assert shop.evaluate().result.verdict == "pass"
    if is_committed:
        agent.set(wrong=[1])  # As a switch of branches would, this renews the file's time.
    assert against(shop, base).ids("regressed") == ["q1"]

"""Each change that a team makes beside its agent: a sound agent passes, and a broken one blocks."""

import json
import shutil

import pytest

from sql_agent_pipeline.baseline.accept import accept
from tests.support.shop import SCHEMA, case, query

CHECKS = "def is_fine(outputs):\n    assert not __import__('os').path.exists({!r})\n    return True"


def edit_cases(shop, **edits):
    shop.set_cases([one | {key: edit(one) for key, edit in edits.items()} for one in shop.cases])


def gate_on_own_evaluator(shop):
    shop.write("checks.py", CHECKS.format(str(shop.root / "down")))
    shop.configure(evaluators=["execution_match", {"checks:is_fine": {"gate": True}}])


def rename_version(shop, name):
    shop.configure(versions={name: next(iter(shop.config["versions"].values()))})


def lose(shop, folder):
    shutil.rmtree(shop.project.state / folder)
    shop.write("shop.sql", f"{SCHEMA} INSERT INTO item VALUES (999, 'new');")


CHANGES = {
    "a table": lambda s: s.write("shop.sql", f"{SCHEMA} CREATE TABLE more (a);"),
    "a column": lambda s: s.write("shop.sql", f"{SCHEMA} ALTER TABLE item ADD price;"),
    "a row": lambda s: s.write("shop.sql", f"{SCHEMA} INSERT INTO item VALUES (999, 'new');"),
    "today": lambda s: s.configure(today="2031-01-01"),
    "context": lambda s: edit_cases(s, context=lambda c: "Items have names."),
    "wording": lambda s: edit_cases(s, question=lambda c: f"Please {c['question']}"),
    "gold": lambda s: edit_cases(s, gold_sql=lambda c: f"{c['gold_sql']} AND 1"),
    "ids": lambda s: edit_cases(s, id=lambda c: f"new-{c['id']}"),
    "shifted ids": lambda s: edit_cases(s, id=lambda c: f"q{int(c['id'][1:]) + 1}"),
    "ids and wording": lambda s: edit_cases(
        s, id=lambda c: f"new-{c['id']}", question=lambda c: f"Please {c['question']}"
    ),
    "database name": lambda s: s.configure(databases={"store": "shop.sql"}),
    "lost baselines": lambda s: lose(s, "baselines"),
    "lost evaluations": lambda s: lose(s, "evaluations"),
}


def answer(shop, wrong=(), column="name"):
    numbers = {one["id"]: int(one["question"].split()[-1]) for one in shop.cases}
    queries = {key: query(-n if n in wrong else n) for key, n in numbers.items()}
    shop.predict(**{key: sql.replace("name", column) for key, sql in queries.items()})


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_hides_no_break_and_blocks_no_sound_agent(shop, change):
    gate_on_own_evaluator(shop)
    shop.evaluate()
    CHANGES[change](shop)
    answer(shop, wrong=[1, 2])
    broken = shop.evaluate().result
    assert (broken.verdict, broken.ids("regressed")) == ("block", [c["id"] for c in shop.cases[:2]])
    answer(shop)
    sound = shop.evaluate().result
    assert (sound.verdict, sound.compared, sound.new, sound.removed) == ("pass", 5, [], [])


def test_a_renamed_version_keeps_its_baseline_also_when_the_name_comes_back(shop, report):
    shop.predict(wrong=[2])
    shop.evaluate()
    shop.predict(wrong=[1])
    rename_version(shop, "next")
    renamed = report("next")
    assert renamed.json["regressed"] == ["q1"]
    assert '"next" takes over the baseline of "mine", which it replaced.' in renamed.overview.notes
    shop.predict()
    rename_version(shop, "next")
    assert shop.evaluate("next").result.changes == {"q2": "fixed"}
    shop.predict(wrong=[2])
    assert shop.evaluate("mine").result.changes == {"q2": "regressed"}


def test_a_version_that_left_long_ago_or_ran_beside_it_is_no_former_name(shop):
    settings = shop.config["versions"]["mine"]
    shop.configure(versions={"old": settings, "mine": settings})
    shop.evaluate("old")
    shop.predict(wrong=[1])
    assert shop.evaluate().result.is_first
    shop.configure(versions={"mine": settings, "later": settings})
    assert shop.evaluate("later").result.is_first


def test_a_version_that_could_be_either_of_two_is_not_guessed(shop):
    settings = shop.config["versions"]["mine"]
    shop.configure(versions={"a": settings, "b": settings})
    shop.evaluate("a"), shop.evaluate("b")
    shop.predict()
    result = shop.evaluate().result
    assert (result.verdict, "removed versions a and b" in result.reasons[0]) == (
        "inconclusive",
        True,
    )
    assert shop.cli("accept", "mine").exit_code == 0
    assert shop.evaluate().result.compared == 5


def test_a_migration_that_the_agent_cannot_follow_is_a_regression(shop):
    shop.evaluate()
    shop.write("shop.sql", f"{SCHEMA} ALTER TABLE item RENAME name TO title;")
    edit_cases(shop, gold_sql=lambda c: c["gold_sql"].replace("name", "title"))
    result = shop.evaluate().result
    assert (len(result.ids("regressed")), result.changed) == (5, ["cases", "database"])
    answer(shop, column="title")
    assert shop.evaluate().result.verdict == "pass"


@pytest.mark.parametrize(
    ("gold", "verdict"),
    [(f"{query(1)} AND NOT is_deleted", "block"), (query(7), "pass")],
    ids=["needs the new column", "was only wrong"],
)
def test_a_gold_query_that_changes_with_the_schema(shop, gold, verdict):
    shop.evaluate()
    shop.write("shop.sql", f"{SCHEMA} ALTER TABLE item ADD is_deleted DEFAULT 1;")
    shop.set_cases([case(1, gold_sql=gold), *shop.cases[1:]])
    assert shop.evaluate().result.verdict == verdict


def test_an_answer_for_an_earlier_date_is_not_scored_against_a_later_one(shop):
    this_year = "SELECT strftime('%Y', 'now')"
    shop.set_cases([case(1, gold_sql=this_year, today="2030-01-01")])
    shop.predict(q1="SELECT '2030'")
    shop.evaluate()
    shop.set_cases([case(1, gold_sql=this_year, today="2031-01-01")])
    assert shop.evaluate().result.changes == {"q1": "regressed"}


def test_an_unpinned_date_counts_as_moved(shop):
    shop.set_cases([case(1, gold_sql="SELECT max(id) FROM item WHERE date('now') > '2000'")])
    shop.predict(q1="SELECT 500")  # Right on its day only, like an answer that spells out its date.
    shop.evaluate()
    shop.write("shop.sql", f"{SCHEMA} INSERT INTO item VALUES (999, 'new');")
    shop.predict(wrong=[1])
    assert shop.evaluate().result.changes == {"q1": "regressed"}


def test_new_rows_still_expose_a_lucky_query_where_prose_gates(shop):
    gate_on_own_evaluator(shop)
    shop.predict(q1="SELECT 'item 1'")
    shop.evaluate()
    shop.write("shop.sql", f"{SCHEMA} UPDATE item SET name = 'other' WHERE id = 1;")
    assert shop.evaluate().result.verdict == "pass"


def test_a_scoring_error_deletes_no_evidence(shop, report):
    shop.evaluate()
    gate_on_own_evaluator(shop)
    shop.write("down", "")
    shop.predict(wrong=[1, 2, 3, 4, 5])
    outage = report()
    assert len(outage.json["regressed"]) == 5
    assert any("their old outcomes stand" in note for note in outage.overview.notes)


@pytest.mark.parametrize(
    ("response", "lost"),
    [("waits", ["q1"]), ("accepts", []), ("accepts another loss", ["q1"]), ("has an entry", [])],
)
def test_a_failure_is_in_doubt_while_the_old_answer_cannot_be_scored_again(
    shop, lock_on, response, lost
):
    old = f"{query(9)} LIMIT 1"
    shop.predict(q1=old)
    shop.evaluate()
    shop.set_cases([case(1, gold_sql=query(9)), *shop.cases[1:]])
    shop.predict(wrong=[1, 2] if response == "accepts another loss" else [1])
    if response == "has an entry":
        shop.write("accepted.yaml", "- {id: a, version: mine, cases: [q1], reason: intended}")
    with lock_on(old):
        outage = shop.evaluate()
        assert list(outage.result.doubts) == ["not_rescored"]
        if response.startswith("accepts"):
            accept(shop.project, shop.store.get(outage.manifest.evaluation_id))
    result = shop.evaluate().result
    assert (result.verdict, result.ids("regressed")) == ("block" if lost else "pass", lost)


@pytest.mark.parametrize(("had_asked", "changes"), [(True, {"q1": "regressed"}), (False, {})])
def test_a_case_that_becomes_vague_is_compared_on_whether_it_asked(shop, had_asked, changes):
    asks = "if number == 1: return {'answer': 'Which item do you mean?'}"
    shop.use_function(body=asks if had_asked else "", deterministic=True)
    shop.evaluate()
    shop.set_cases([case(1, gold_sql=None, clarify=True), *shop.cases[1:]])
    shop.use_function(deterministic=True)
    assert shop.evaluate().result.changes == changes


def test_a_new_question_with_a_new_gold_query_is_a_new_case_under_any_id(shop):
    shop.evaluate()
    shop.set_cases([case(9, id="q1"), case(2, context="Hint"), case(3), case(4)])
    shop.predict(wrong=[1])
    summary = shop.run()
    expected = {
        "status": 0,
        "compared": 3,
        "new": ["q1"],
        "edited": ["q2"],
        "removed": ["q1", "q5"],
    }
    assert summary.items() >= expected.items()
    shop.set_cases(5)
    shop.predict(wrong=[1, 5])
    assert shop.evaluate().result.ids("regressed") == ["q1", "q5"]


def test_an_ambiguous_case_that_fails_is_inconclusive_until_it_is_settled(shop):
    shop.set_cases([case(1), case(1, id="again", question="Tell item 1"), case(2)])
    answer(shop)
    shop.evaluate()
    reworded = [case(1, id=key, question=f"Say {key} 1") for key in "ab"]
    shop.set_cases([*reworded, case(2)])
    answer(shop, wrong=[1])
    for _ in range(2):
        result = shop.evaluate().result
        assert (result.verdict, result.removed) == ("inconclusive", [])
        assert "a could be q1 or again" in result.reasons[0]
    shop.set_cases([reworded[0] | {"id": "q1"}, reworded[1], case(2)])
    answer(shop, wrong=[1])
    assert shop.evaluate().result.ids("regressed") == ["q1", "b"]


def test_other_cases_start_from_a_live_case_and_not_from_its_removed_twin(shop):
    twin = case(1, id="twin")
    shop.set_cases([case(1), twin, case(2)])
    shop.use_function(wrong=[1])
    shop.evaluate()
    shop.set_cases(2)
    shop.evaluate()
    shop.use_function()
    assert shop.evaluate().result.ids("fixed") == ["q1"]

    shop.write("other.jsonl", json.dumps(twin))
    shop.use_function(wrong=[1])
    assert shop.evaluate(case_files=["other.jsonl"]).result.ids("regressed") == ["twin"]


def test_a_case_that_moves_to_other_cases_keeps_its_evidence_beside_one_of_its_wording(shop):
    moved = case(1, id="moved", context="A hint.", gold_sql="SELECT 'item 1'")
    shop.set_cases([case(1, gold_sql="SELECT 'other'"), moved, case(2)])
    shop.use_function()
    shop.evaluate()
    shop.set_cases(shop.cases[::2])
    shop.evaluate()

    shop.write("other.jsonl", json.dumps(moved))
    shop.use_function(wrong=[1])
    result = shop.evaluate(case_files=["other.jsonl"]).result
    assert (result.ids("regressed"), result.edited) == (["moved"], [])

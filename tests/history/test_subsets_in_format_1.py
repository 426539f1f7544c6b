"""Commit e482c0c made this state, in four runs of the shop:

1. The usual cases, which all passed.
2. `--cases other.jsonl`, which has q1, and item 12 under the id q2. That one failed.
3. `--cases blocked.jsonl`, which has q3 and q4, and was blocked by q3.
4. `--tag smoke`, which was killed after it had answered q1.
"""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sql_agent_pipeline.baseline.upgrade import split_from
from sql_agent_pipeline.records.baseline import AcceptedSample, Baseline, Evidence
from sql_agent_pipeline.records.case import Case
from tests.support.shop import case

CASES = [case(1, tags=["smoke"]), case(2), case(3), case(4), case(5, tags=["smoke"])]
FILES = {"other.jsonl": [case(1), case(12, id="q2")], "blocked.jsonl": [case(3), case(4)]}
LOG_CALLS = """
import pathlib, time
with open("asked.txt", "a") as log:
    print(number, file=log)
while number == 5 and pathlib.Path("hold").exists():
    time.sleep(0.1)
"""


def write_cases(shop, name, cases):
    shop.write(name, "\n".join(map(json.dumps, cases)))


def set_up(shop):
    shop.set_cases(CASES)
    for name, cases in FILES.items():
        write_cases(shop, name, cases)


def evaluate(shop, **request):
    """The state lacks its reports, and an evaluation without one would be resumed."""
    return shop.evaluate(fresh=True, **request).result


@pytest.fixture(autouse=True)
def _restored(shop):
    set_up(shop)
    shutil.copytree(Path(__file__).with_name("state_format_1_subsets"), shop.project.state)


def test_a_usual_case_keeps_its_evidence_where_another_file_used_its_id(shop):
    shop.use_function(wrong=[2, 12])
    for _ in range(2):
        result = evaluate(shop)
        assert (result.ids("regressed"), result.compared, result.removed) == (["q2"], 5, [])


@pytest.mark.parametrize("usual_first", [False, True])
def test_the_other_case_of_that_id_keeps_its_own(shop, usual_first):
    shop.use_function(wrong=[12])
    if usual_first:
        assert evaluate(shop).verdict == "pass"
    result = evaluate(shop, case_files=["other.jsonl"])
    assert (result.verdict, result.compared) == ("pass", 2)


def test_a_block_on_other_cases_still_stands(shop):
    shop.use_function(wrong=[3])
    result = evaluate(shop, case_files=["blocked.jsonl"], case_ids=("q4",))
    assert result.still_blocked == ["q3"]
    assert evaluate(shop, case_files=["blocked.jsonl"]).ids("regressed") == ["q3"]


def test_a_usual_case_that_is_added_to_the_other_file_brings_its_evidence(shop):
    write_cases(shop, "other.jsonl", [*FILES["other.jsonl"], case(5)])
    shop.use_function(wrong=[5, 12])
    assert evaluate(shop, case_files=["other.jsonl"]).ids("regressed") == ["q5"]


def test_evidence_follows_a_case_into_another_set_of_files(shop):
    write_cases(shop, "twelve.jsonl", [case(12, id="q2")])
    shop.use_function(wrong=[12])
    assert evaluate(shop, case_files=["twelve.jsonl"]).compared == 1


def test_a_run_of_the_configs_own_files_is_a_usual_one(shop):
    shop.configure(cases=["blocked.jsonl"])
    shop.use_function(wrong=[3])
    assert evaluate(shop, case_ids=("q4",)).still_blocked == ["q3"]
    [blocked] = (one for one in shop.store.history("mine") if one.result().verdict == "block")
    assert (blocked.format, blocked.manifest.baseline_name) == (1, "mine")
    assert shop.cli("accept", blocked.id).exit_code == 0
    assert evaluate(shop).verdict == "pass"


def test_a_killed_run_of_one_tag_is_resumed(shop):
    killed = next(shop.store.evaluations("mine"))
    manifest = json.loads((path := killed.folder / "manifest.json").read_text())
    path.write_text(json.dumps(manifest | {"started_at": datetime.now(UTC).isoformat()}))

    shop.use_function(body=LOG_CALLS)
    evaluation = shop.evaluate(tags=("smoke",))
    assert (evaluation.manifest.evaluation_id, evaluation.result.compared) == (killed.id, 2)
    assert (shop.root / "asked.txt").read_text().split() == ["5"]


@pytest.mark.parametrize("other", [{"context": "A hint."}, {"database": "copy"}])
def test_the_same_question_under_other_conditions_keeps_its_own_evidence(other):
    def baseline(passed, **fields):
        asked = Case(**{"id": "q1", "question": "Name item 1", "database": "shop"} | fields)
        return Baseline(cases={"q1": Evidence(asked, samples=[AcceptedSample("e", 0, passed)])})

    assert split_from(baseline(False), baseline(True, **other)).cases["q1"].has_passed
    assert not split_from(baseline(False), baseline(True)).cases["q1"].has_passed

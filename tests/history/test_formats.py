"""Every release must pass these. Never make a released format's fixture again: add a new one."""

import gzip
import json
import re
import shutil
from pathlib import Path

import duckdb
import pytest

from sql_agent_pipeline.history import ingest, mirror
from sql_agent_pipeline.history.codec import FORMAT
from sql_agent_pipeline.history.store import Store
from tests.history.make_state import CASES, REASON

HERE = Path(__file__).parent
COLUMNS = """
SELECT table_name, list(column_name || ' ' || data_type ORDER BY ordinal_position)
FROM information_schema.columns GROUP BY ALL
"""


def restore(shop, number):
    return shutil.copytree(HERE / f"state_format_{number}", shop.project.state)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_newer_format_is_refused_by_name(shop):
    shop.evaluate()
    (shop.project.state / "format.json").write_text(json.dumps({"format": FORMAT + 1}))
    for done in map(shop.cli, ["run", "history"]):
        assert (done.exit_code, f"format.json is in format {FORMAT + 1}" in done.stderr) == (
            4,
            True,
        )


def test_reading_leaves_an_older_folder_alone_and_writing_marks_it(shop):
    state = restore(shop, 1)
    before = contents(state)
    assert len(json.loads(shop.cli("history", "--format", "json").stdout)) == 3
    assert shop.cli("prune", "--keep-days", "2", "--dry-run").exit_code == 0
    assert contents(state) == before
    assert shop.cli("accept", "mine").exit_code == 0
    assert json.loads((state / "format.json").read_text()) == {"format": FORMAT}


def test_a_state_folder_in_format_1_opens_whole(shop):
    restore(shop, 1)
    assert shop.history("SELECT verdict, accepted, passed FROM trend") == [
        ("pass", True, 4),
        ("block", True, 3),
        ("block", False, 2),
    ]
    assert shop.history("SELECT DISTINCT case_id FROM outputs WHERE purpose = 'confirm'")
    for evaluation in shop.store.history("mine"):
        assert len(shop.store.load(evaluation).dataset.cases) == 5

    shop.use_function(wrong=[1, 2, 5])
    result = shop.evaluate(fresh=True).result
    assert (result.changes, result.compared) == ({"q2": "regressed"}, 5)


def test_a_block_in_format_1_still_stands(shop):
    restore(shop, 1)
    shop.use_function(wrong=[1, 5])
    result = shop.evaluate(case_ids=("q3",), fresh=True).result
    assert (result.still_blocked, result.new, result.edited) == (["q2"], [], [])


def test_a_mirror_of_format_1_is_migrated(shop):
    state = restore(shop, 1)
    *_, oldest = evaluations = list(Store(state).history("mine"))
    manifest = json.loads((path := evaluations[0].folder / "manifest.json").read_text())
    manifest["request"]["tags"] = ["smoke"]
    path.write_text(json.dumps(manifest))
    with duckdb.connect(state / mirror.FILE_NAME, config=mirror.CONNECTION_CONFIG) as old:
        old.execute((Path(ingest.__file__).parent / "migrations" / "001_tables.sql").read_text())
        old.execute("CREATE TABLE _migrations AS SELECT '001_tables.sql' AS name")
        old.execute("CREATE TABLE notes AS SELECT 'kept' AS note")
        old.execute(
            f"INSERT INTO evaluations VALUES ('{oldest.id}', 'mine', now(), 'cli', NULL, NULL, '', "
            "NULL, 'pass', true, 0.8, NULL, false, 5, 4, 0, 0, [], 15, NULL, 1)"
        )
        released = dict(old.sql(COLUMNS).fetchall())

    assert shop.history("SELECT partial, compared, pass_rate FROM trend") == [
        (False, 0, 0.8),
        (False, 5, 0.6),
        (True, 5, None),
    ]
    assert shop.history("SELECT accepted_by FROM acceptances ORDER BY accepted_at") == [
        ("gate",),
        ("person",),
    ]
    assert shop.history("FROM notes") == [("kept",)]
    columns = dict(shop.history(COLUMNS))
    assert {name: columns[name][: len(old)] for name, old in released.items()} == released


@pytest.mark.parametrize("is_baseline_lost", [False, True])
def test_a_state_folder_in_format_2_opens_whole(shop, is_baseline_lost):
    state = restore(shop, 2)
    if is_baseline_lost:
        shutil.rmtree(state / "baselines")
    assert shop.history("SELECT verdict, accepted, partial, compared, pass_rate FROM trend") == [
        ("pass", True, False, 0, 0.8),
        ("block", True, False, 5, 0.6),
        ("block", False, False, 5, 0.4),
        ("pass", True, True, 1, None),
    ]
    by_people = "SELECT user_name, reason FROM acceptances WHERE accepted_by = 'person'"
    assert shop.history(by_people) == [("ada", REASON)]
    loaded = map(shop.store.load, shop.store.history("mine"))
    assert [len(evaluation.dataset.cases) for evaluation in loaded] == [1, 5, 5, 5]

    shop.set_cases(CASES)
    shop.use_function(wrong=[1, 4, 5])
    result = shop.evaluate(case_ids=("q1", "fourth"), fresh=True).result
    assert (result.changes, result.still_blocked) == ({"fourth": "regressed"}, ["q2"])


def test_no_fixture_holds_a_path_of_the_machine_that_made_it():
    files = {p: c for folder in HERE.glob("state_format_*") for p, c in contents(folder).items()}
    for path, content in files.items():
        text = gzip.decompress(content) if path.suffix == ".gz" else content
        assert not re.findall(rb"""(?:["'\s:=]/\w+/|\b[A-Z]:\\\\)[^"]*""", text), path


def test_other_cases_in_format_1_keep_what_was_accepted_on_the_usual_ones(shop):
    """The first evaluation passed q1, and the second was accepted without it."""
    restore(shop, 1)
    *_, first = shop.store.history("mine")
    manifest = json.loads((path := first.folder / "manifest.json").read_text())
    manifest["request"]["case_files"] = ["other.jsonl"]
    path.write_text(json.dumps(manifest))
    shutil.copy(shop.root / "cases.jsonl", shop.root / "other.jsonl")

    shop.use_function(wrong=[1, 3, 5])
    for _ in range(2):
        result = shop.evaluate(case_files=["other.jsonl"], fresh=True).result
        assert (result.ids("regressed"), result.compared) == (["q3"], 5)


def test_an_invalid_manifest_of_another_version_does_not_stop_the_upgrade(shop):
    folder = restore(shop, 1) / "evaluations" / "other" / "20260101-000000-0000000"
    folder.mkdir(parents=True)
    (folder / "manifest.json").write_text('{"format": 1}')
    assert Store.open(shop.project).format == FORMAT

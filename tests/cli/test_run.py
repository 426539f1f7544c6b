import json

import pytest

from sql_agent_pipeline.defs.instance import open_instance
from tests.support.shop import case


@pytest.mark.slow
def test_an_equal_pass_rate_is_blocked_until_someone_accepts_it(shop):
    shop.use_function(wrong=[5])
    first = shop.cli("run")
    assert (first.exit_code, "nothing to compare with" in first.stdout) == (0, True)

    shop.use_function(wrong=[2])
    blocked = shop.run()
    expected = {"status": 1, "passed": 4, "regressed": ["q2"], "fixed": ["q5"], "changed": ["code"]}
    assert blocked.items() >= expected.items()
    again = shop.cli("run")
    assert (again.exit_code, "q2" in again.stdout) == (1, True)

    assert shop.cli("accept", "mine").exit_code == 0
    assert shop.run().items() >= {"status": 0, "regressed": [], "agent_calls": 5}.items()
    trend = json.loads(shop.cli("history", "--format", "json").stdout)
    assert [(row["verdict"], row["accepted"]) for row in trend] == [
        ("pass", True),
        ("block", False),
        ("block", True),
        ("pass", True),
    ]


def test_a_run_shows_in_dagster_with_every_asset_and_its_check(shop):
    shop.evaluate()
    shop.predict(wrong=[1])
    summary = shop.run()
    with open_instance(shop.project) as instance:
        [run] = instance.get_runs()
        events = [entry.dagster_event for entry in instance.all_logs(run.run_id)]
    made = [
        e.step_materialization_data.materialization
        for e in events
        if e and e.is_step_materialization
    ]
    checks = [
        e.event_specific_data
        for e in events
        if e and e.event_type_value == "ASSET_CHECK_EVALUATION"
    ]
    assert run.is_failure
    assert [each.partition for each in made] == [None, None, *["mine"] * 5]
    assert made[3].metadata["execution_match pass rate"].value == 0.8
    assert made[3].metadata["failures"].records[0].data["case"] == "q1"
    assert made[-1].metadata["report file"].value == summary["report"]
    assert all(each.tags["dagster/data_version_is_user_provided"] == "true" for each in made)
    assert not {check.check_name: check.passed for check in checks}["no_regressions"]


@pytest.mark.slow
def test_versions_print_a_line_each_and_the_worst_status_wins(shop):
    shop.write("other.jsonl", (shop.root / "predicted.jsonl").read_text())
    shop.evaluate()
    shop.predict(wrong=[1])
    shop.configure(versions=shop.config["versions"] | {"other": {"predictions": "other.jsonl"}})
    done = shop.cli("run", "--json")
    verdicts = [json.loads(line)["verdict"] for line in done.stdout.splitlines()]
    assert (done.exit_code, verdicts) == (1, ["block", "pass"])


@pytest.mark.slow
def test_the_reference_agent_runs_on_a_compatible_server(shop, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-only")
    keys = set()
    provider.fault_for = lambda request: keys.add(request.headers["Authorization"])
    shop.use_reference_agent(provider.model | {"price": {"input": 1, "output": 10}})
    summary = shop.run()
    assert summary.items() >= {"status": 0, "passed": 5, "agent_calls": 15}.items()
    assert summary["cost_usd"] == pytest.approx(15 * 2 * 200e-6)
    assert keys == {"Bearer none"}
    assert "temperature" not in provider.requests[0]

    asked = shop.cli("ask", "Name item 7")
    assert "1. sql_db_query(query=SELECT name FROM item WHERE id = 7)" in asked.stdout
    assert "item 7" in asked.stdout.partition("Answer")[2]


def _broken(shop, **version):
    shop.configure(versions=shop.config["versions"] | {"broken": version})


BAD_INPUTS = {
    "OPENAI_API_KEY is not set": lambda s: _broken(s, graph="my_agent:answer", model="openai:x"),
    'concurency: unknown key. Did you mean "concurrency"?': lambda s: s.configure(concurency=2),
    "missing.yaml": lambda s: s.configure(cases=["missing.yaml"]),
    "missing.sqlite": lambda s: s.configure(databases={"shop": "missing.sqlite"}),
    "prompts: nowhere does not exist": lambda s: _broken(s, function="a:b", prompts="nowhere"),
    '"q1"': lambda s: s.set_cases([case(1), case(2, id="q1")]),
    "No module named 'nothing' (bad.py, line 1)": lambda s: _broken(s, function="bad:answer"),
    'Did you mean "answer"?': lambda s: _broken(s, function="my_agent:anwser"),
    "no gating evaluator applies": lambda s: s.set_cases([{"question": "Name item 1"}]),
    "SLACK_URL is not set": lambda s: s.configure(notify={"webhook": "${SLACK_URL}"}),
}


@pytest.mark.parametrize("message", BAD_INPUTS)
def test_bad_input_is_one_clear_message_before_any_call(shop, message):
    shop.use_function(body="open('called', 'w')")
    shop.write("bad.py", "import nothing")
    BAD_INPUTS[message](shop)
    done = shop.cli("run")
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert done.stderr.count("Error: ") - done.stderr.count("NotFoundError: ") == 1
    assert "Traceback" not in done.stderr
    assert not (shop.root / "called").exists()


def test_init_writes_a_project_and_overwrites_nothing(shop, tmp_path):
    folder = tmp_path / "new"
    assert shop.cli("init", str(folder)).exit_code == 0
    for name in ("workspace.yaml", "agent/prompts/system.txt", "datasets/library/cases.yaml"):
        assert (folder / name).is_file()
    (folder / "pipeline.yaml").write_text("mine")
    assert shop.cli("init", str(folder)).exit_code == 2
    assert (folder / "pipeline.yaml").read_text() == "mine"

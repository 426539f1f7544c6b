import dagster as dg
import pytest

from sql_agent_pipeline.defs.build import build_definitions, standalone_definitions
from sql_agent_pipeline.defs.instance import open_instance
from tests.support.data import REPOSITORY


def test_the_definitions_load_with_every_trigger_on(shop):
    shop.configure(schedule={"cron": "30 4 * * *", "timezone": "Europe/Paris"})
    definitions = build_definitions(shop.root)
    dg.Definitions.validate_loadable(definitions)
    [nightly] = definitions.schedules
    assert (nightly.cron_schedule, nightly.execution_timezone) == ("30 4 * * *", "Europe/Paris")
    assert {each.default_status.value for each in (nightly, *definitions.sensors)} == {"RUNNING"}


def test_a_half_written_config_is_a_message_and_the_sensor_carries_on(shop):
    with open_instance(shop.project) as instance:
        shop.write("pipeline.yaml", "versions: [")
        definitions = build_definitions(shop.root)
        context = dg.build_sensor_context(
            instance=instance, instance_ref=instance.get_ref(), definitions=definitions
        )
        sensor = definitions.resolve_sensor_def("on_change")
        assert "pipeline.yaml, line 1" in sensor.evaluate_tick(context).skip_message

        shop.configure(versions={"added": {"predictions": "predicted.jsonl"}})
        requests = [run for _ in range(3) for run in sensor.evaluate_tick(context).run_requests]
        assert [request.partition_key for request in requests] == ["added"]


def test_a_night_launches_every_version_afresh(shop):
    shop.configure(versions=dict.fromkeys("ab", shop.config["versions"]["mine"]))
    definitions = build_definitions(shop.root)
    with open_instance(shop.project) as instance:
        nightly = definitions.resolve_schedule_def("nightly")
        with dg.build_schedule_context(
            instance, repository_def=definitions.get_repository_def()
        ) as context:
            requests = nightly.evaluate_tick(context).run_requests
    assert [(each.partition_key, each.run_key) for each in requests] == [("a", "a"), ("b", "b")]
    assert requests[0].run_config["resources"]["request"]["config"]["fresh"]


@pytest.mark.slow
def test_one_asset_can_be_materialized_again_by_itself(shop):
    shop.run()
    report = next(shop.store.history("mine")).report_folder / "report.html"
    report.unlink()
    with open_instance(shop.project) as instance:
        job = build_definitions(shop.root).resolve_job_def("evaluate_agent")
        selection = [dg.AssetKey("regression_report")]
        job.execute_in_process(instance=instance, partition_key="mine", asset_selection=selection)
    assert report.exists()


def test_the_projects_own_ui_keeps_the_released_names(shop, monkeypatch):
    monkeypatch.chdir(shop.root)
    definitions = standalone_definitions()
    names = [
        each.name for each in (*definitions.jobs, *definitions.schedules, *definitions.sensors)
    ]
    assert names == ["evaluate_agent", "accept", "nightly", "on_change", "on_commit", "on_failure"]


def test_merged_definitions_may_have_their_own_loggers_and_names(shop):
    @dg.op
    def accept_evaluation(): ...

    @dg.job(name="accept")
    def theirs():
        accept_evaluation()

    nightly = dg.ScheduleDefinition(name="nightly", job_name="accept", cron_schedule="0 0 * * *")
    sensor = dg.SensorDefinition("on_failure", evaluation_fn=lambda: None, job=theirs)
    own = dg.Definitions(jobs=[theirs], schedules=[nightly], sensors=[sensor])
    dg.Definitions.validate_loadable(
        dg.Definitions.merge(own, build_definitions(shop.root, prefix="sql_"))
    )

    job = dg.GraphDefinition("orders").to_job()
    own = dg.Definitions(
        schedules=[dg.ScheduleDefinition(name="nightly", job=job, cron_schedule="0 0 * * *")],
        loggers={"json": dg.json_console_logger},
    )
    merged = dg.Definitions.merge(own, build_definitions(shop.root, prefix="sql_"))
    with (
        open_instance(shop.project) as instance,
        dg.build_schedule_context(instance, repository_def=merged.get_repository_def()) as context,
    ):
        tick = merged.resolve_schedule_def("sql_nightly").evaluate_tick(context)
    [request] = tick.run_requests
    assert dg.validate_run_config(merged.resolve_job_def("evaluate_agent"), request.run_config)


def test_the_docs_quote_the_error_of_a_clash_and_the_renamed_job_accepts(shop):
    @dg.job(name="accept")
    def theirs(): ...

    own = dg.Definitions(jobs=[theirs])
    with pytest.raises(dg.DagsterInvalidDefinitionError) as clash:
        dg.Definitions.validate_loadable(dg.Definitions.merge(own, build_definitions(shop.root)))
    assert str(clash.value) in (REPOSITORY / "docs/python.md").read_text()

    shop.evaluate()
    shop.predict(wrong=[1])
    shop.evaluate()
    merged = dg.Definitions.merge(own, build_definitions(shop.root, prefix="sql_"))
    config = {"ops": {"accept_evaluation": {"config": {"version": "mine", "reason": "Meant"}}}}
    assert merged.resolve_job_def("sql_accept").execute_in_process(config).success
    assert shop.evaluate().result.verdict == "pass"

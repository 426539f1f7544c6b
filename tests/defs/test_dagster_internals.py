import os

import dagster as dg
import pytest

from sql_agent_pipeline.defs.dagster_internals import (
    NO_COMPUTE_LOGS,
    end_without_trace,
    locate_new_runs,
)


def test_a_run_names_its_code_location_and_is_tagged_before_it_starts():
    @dg.op
    def read_tag(context: dg.OpExecutionContext) -> str:
        return context.run.tags["early"]

    @dg.job
    def orders():
        read_tag()

    with dg.DagsterInstance.ephemeral() as instance:
        locate_new_runs(instance, "shop", lambda key: instance.add_run_tags(key, {"early": key}))
        done = orders.execute_in_process(instance=instance)
        run = instance.get_run_by_id(done.run_id)
    assert done.output_for_node("read_tag") == run.run_id
    assert run.remote_job_origin.job_name == "orders"
    assert run.tags_for_storage()[".dagster/repository"] == "__repository__@shop"


@pytest.mark.parametrize(("raised", "has_trace"), [(dg.Failure, False), (ValueError, True)])
def test_only_the_named_error_ends_a_log_without_its_trace(raised, has_trace):
    @dg.op
    def fail():
        raise raised("No")

    with dg.DagsterInstance.ephemeral() as instance:
        end_without_trace(instance, dg.Failure, "Refused")
        job = dg.GraphDefinition("orders", node_defs=[fail]).to_job()
        done = job.execute_in_process(instance=instance, raise_on_error=False)
        last = instance.all_logs(done.run_id)[-1]
    assert (done.success, last.message != "Refused") == (False, has_trace)
    assert bool(last.dagster_event.job_failure_data.error) == has_trace


def test_nothing_that_a_step_prints_is_stored(tmp_path):
    @dg.op
    def leak():
        os.write(1, b"sk-secret")

    job = dg.GraphDefinition("orders", node_defs=[leak]).to_job()
    with dg.instance_for_test(
        {"compute_logs": NO_COMPUTE_LOGS}, temp_dir=str(tmp_path)
    ) as instance:
        assert job.execute_in_process(instance=instance).success
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if b"sk-secret" in path.read_bytes()] == []

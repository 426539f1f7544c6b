"""The schedule and the sensors. All are on from the start."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import dagster as dg
from pydantic import BaseModel

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.config.schema import ScheduleConfig
from sql_agent_pipeline.defs.command_runs import is_awaited
from sql_agent_pipeline.defs.job import Job, run_config, run_tags
from sql_agent_pipeline.defs.liveness import fail_dead_runs
from sql_agent_pipeline.defs.partitions import add_partitions
from sql_agent_pipeline.defs.verdict import is_block
from sql_agent_pipeline.errors import BadInput, PipelineError
from sql_agent_pipeline.history import mirror
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.triggers.changes import ChangeWatch
from sql_agent_pipeline.triggers.commits import CommitWatch
from sql_agent_pipeline.triggers.nightly import plan_nightly_runs
from sql_agent_pipeline.triggers.notifications import notify_failure
from sql_agent_pipeline.triggers.plan import RunPlan

_SENSOR_INTERVAL_SECONDS = 10
_RUNNING = dg.DefaultSensorStatus.RUNNING

Context = dg.ScheduleEvaluationContext | dg.SensorEvaluationContext


class _Cursor(BaseModel):
    changes: ChangeWatch = ChangeWatch()
    commits: CommitWatch = CommitWatch()


def nightly_schedule(
    config_path: Path, job: Job, when: ScheduleConfig, name: str, log_level: str | None
) -> dg.ScheduleDefinition:
    def nightly(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Samples every version afresh: providers change models without notice."""
        return _tick(context, config_path, plan_nightly_runs, log_level)

    try:
        return dg.schedule(
            when.cron,
            name=name,
            job=job,
            execution_timezone=when.timezone,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )(nightly)
    except dg.DagsterInvalidDefinitionError:
        raise BadInput(f'{config_path.name}: schedule.cron: "{when.cron}" is not valid.') from None


def sensors(
    config_path: Path, job: Job, prefix: str, log_level: str | None
) -> list[dg.SensorDefinition]:
    sensor = partial(
        dg.sensor,
        job=job,
        minimum_interval_seconds=_SENSOR_INTERVAL_SECONDS,
        default_status=_RUNNING,
    )

    def watch(
        context: dg.SensorEvaluationContext, look: Callable[[_Cursor, Project], RunPlan]
    ) -> list[dg.RunRequest] | dg.SkipReason:
        # The cursor alone prevents repeats. A run key made of content would also skip a revert.
        cursor = _Cursor.model_validate_json(context.cursor or "{}")
        outcome = _tick(context, config_path, lambda project: look(cursor, project), log_level)
        context.update_cursor(cursor.model_dump_json())
        return outcome

    @sensor(name=f"{prefix}on_change")
    def on_change(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Reruns what an edit to a version, a case, a database or an evaluator affects."""
        fail_dead_runs(context.instance)
        return watch(context, _look_for_changes)

    @sensor(name=f"{prefix}on_commit")
    def on_commit(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Evaluates each new head of the configured git branches that changes a version."""
        return watch(context, lambda cursor, project: cursor.commits.look(project))

    @dg.run_failure_sensor(
        name=f"{prefix}on_failure", monitored_jobs=[job], default_status=_RUNNING
    )
    def on_failure(context: dg.RunFailureSensorContext) -> None:
        """Tells the webhook of a run that crashed. A block has been announced as one."""
        events = context.get_step_failure_events()
        if is_awaited(context.dagster_run) or (events and all(map(is_block, events))):
            return
        failures = (event.step_failure_data.error for event in events if not is_block(event))
        causes = [(error.cause or error).message for error in failures if error]
        cause = next(iter(causes), context.failure_event.message or "")
        project = Project.load(config_path)
        if problem := notify_failure(project, context.partition_key or "", cause):
            context.log.warning(problem)

    return [on_change, on_commit, on_failure]


def _look_for_changes(cursor: _Cursor, project: Project) -> RunPlan:
    mirror.catch_up(Store.open(project))
    return cursor.changes.look(project)


def _tick(
    context: Context,
    config_path: Path,
    make_plan: Callable[[Project], RunPlan],
    log_level: str | None,
) -> list[dg.RunRequest] | dg.SkipReason:
    try:
        project = Project.load(config_path)
    except BadInput as error:
        return dg.SkipReason(str(error))
    add_partitions(context.instance, list(project.config.versions))
    try:
        plan = make_plan(project)
    except PipelineError as error:
        plan = RunPlan(notes=[str(error)])
    notes = project.redact(" ".join(plan.notes))
    if not plan.runs:
        return dg.SkipReason(notes or "Nothing has changed.")
    if notes:
        context.log.warning(notes)
    # Without a key, the scheduler takes a tick's second run for a repeat of its first.
    is_scheduled = isinstance(context, dg.ScheduleEvaluationContext)
    return [
        dg.RunRequest(
            run_key=name if is_scheduled else None,
            partition_key=name,
            run_config=run_config(request, log_level),
            tags=run_tags(request),
        )
        for name, request in plan.runs
    ]

"""The job that accepts a block, and what an acceptance changes in the UI."""

from collections.abc import Iterator

import dagster as dg
from pydantic import Field

from sql_agent_pipeline.baseline.accept_block import accept_block
from sql_agent_pipeline.baseline.status import personal_acceptances, status_of
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.defs import tags
from sql_agent_pipeline.defs.command_runs import is_awaited
from sql_agent_pipeline.defs.pins import pin_tag
from sql_agent_pipeline.defs.verdict import NO_REGRESSIONS, check_version, report_links
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.history import mirror
from sql_agent_pipeline.history.evaluation import StoredEvaluation
from sql_agent_pipeline.history.references import stored_evaluation
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.report.acceptances import add_acceptances
from sql_agent_pipeline.report.links import ACCEPT_JOB, ACCEPT_OP
from sql_agent_pipeline.report.status import describe_acceptance
from sql_agent_pipeline.runs.workbench import Workbench


class AcceptOptions(dg.Config):
    version: str = Field(description="The version whose block is intended.")
    reason: str = Field(description="Why. It is stored, and shown in the report.")
    cases: list[str] = Field(default=[], description="Accept only these cases.")
    evaluation: str | None = Field(default=None, description="Default: the one that blocks.")
    scoring: int | None = Field(default=None, description="Which of its scorings you read.")
    user: str | None = Field(default=None, description="Your name. Default: the server's user.")


def accept_evaluation(
    context: dg.OpExecutionContext, config: AcceptOptions, workbench: dg.ResourceParam[Workbench]
) -> Iterator[dg.AssetCheckEvaluation | dg.Output[None]]:
    instance, project, store = context.instance, workbench.project, workbench.store
    # A retry could accept an evaluation that came in meanwhile, and that nobody has read.
    tags.forbid_retries(instance, context.run.run_id)
    try:
        named = _named(project, store, config)
        if isinstance(named, StoredEvaluation) and is_awaited(context.run):
            stored = named  # The command stores its acceptance before it runs this.
        else:
            user = config.user or context.run.tags.get("user")
            evaluation = accept_block(
                project, named, config.cases, config.reason, user=user, scoring=config.scoring
            )
            stored = store.get(evaluation.manifest.evaluation_id)
            add_acceptances(store, stored)
            mirror.update(store)
    except BadInput as error:
        raise dg.Failure(project.redact(str(error)), allow_retries=False) from None
    _update_verdict_tags(instance, store, stored)
    check = check_version(instance, project, stored)
    yield dg.AssetCheckEvaluation(
        asset_key=NO_REGRESSIONS.asset_key,
        check_name=NO_REGRESSIONS.name,
        partition=stored.version,
        passed=check.passed,
        severity=check.severity,
        description=check.description,
        metadata=check.metadata,
    )
    accepted = describe_acceptance(personal_acceptances(stored)[-1])
    yield dg.Output(None, metadata={"accepted": accepted} | report_links(instance, project, stored))


def define_accept_job(prefix: str) -> dg.JobDefinition:
    accept = dg.op(
        name=prefix + ACCEPT_OP,
        description="Makes a blocked evaluation, or some of its cases, the baseline.",
        out=dg.Out(dg.Nothing),
    )(accept_evaluation)

    @dg.job(
        name=prefix + ACCEPT_JOB,
        description="Accepts a version's block as intended, in your name and with your reason.",
        executor_def=dg.in_process_executor,
    )
    def job() -> None:
        accept.alias(ACCEPT_OP)()  # So the run's config is the same under any prefix.

    return job


def _named(project: Project, store: Store, options: AcceptOptions) -> StoredEvaluation | str:
    if options.evaluation:
        stored = stored_evaluation(project, store, f"eval:{options.evaluation}")
        if stored.version != options.version:
            raise BadInput(f'{stored.id} is of "{stored.version}", not of "{options.version}".')
        return stored
    project.version(options.version)
    return options.version


def _update_verdict_tags(
    instance: dg.DagsterInstance, store: Store, stored: StoredEvaluation
) -> None:
    """The run that reported it is not the one in its manifest, if it was resumed or rescored."""
    reported = {pin_tag(NO_REGRESSIONS.asset_key): stored.id}
    for verdict in ("block", "inconclusive"):
        for run in instance.get_runs(dg.RunsFilter(tags=reported | {tags.VERDICT: verdict})):
            instance.add_run_tags(run.run_id, {tags.VERDICT: status_of(store, stored)})

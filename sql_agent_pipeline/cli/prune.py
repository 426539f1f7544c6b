from datetime import UTC, datetime, timedelta

import click

from sql_agent_pipeline.cli.common import load_project
from sql_agent_pipeline.support.text import count_of


@click.command("prune")
@click.option(
    "--keep-days", type=click.IntRange(2, 100_000), required=True, help="How much history to keep."
)
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
def command(keep_days: int, dry_run: bool) -> None:
    """Delete old evaluations, but none that a baseline rests on."""
    from sql_agent_pipeline.defs.instance import delete_runs
    from sql_agent_pipeline.history import mirror
    from sql_agent_pipeline.history.prune import prunable, prune
    from sql_agent_pipeline.history.store import Store

    project = load_project()
    store = Store.open_to_read(project.state) if dry_run else Store.open(project)
    before = datetime.now(UTC) - timedelta(days=keep_days)
    evaluations = prunable(store, before)
    if not dry_run:
        delete_runs(project, [evaluation.manifest.dagster_run_id for evaluation in evaluations])
        prune(store, evaluations, before)
        mirror.update(store)
    verb = "Would delete" if dry_run else "Deleted"
    click.echo(f"{verb} {count_of(len(evaluations), 'evaluation')}.")

import click

from sql_agent_pipeline.cli.common import config_option, load_project
from sql_agent_pipeline.wording import count_of, printable


@click.command("accept")
@click.argument("name", metavar="EVALUATION|VERSION")
@click.option("--case", "case_ids", multiple=True, metavar="ID", help="Accept only these cases.")
@config_option
def command(name: str, case_ids: tuple[str, ...]) -> None:
    """Make a blocked evaluation the new baseline."""
    from sql_agent_pipeline.cases import CRITICAL
    from sql_agent_pipeline.evaluation.acceptance import accept
    from sql_agent_pipeline.evaluation.references import stored_evaluation
    from sql_agent_pipeline.history import mirror
    from sql_agent_pipeline.history.store import Store

    project = load_project()
    store = Store.open(project.state)
    evaluation = stored_evaluation(project, store, name)
    judgement = accept(store, evaluation, case_ids)
    mirror.update(store)

    what = f"{count_of(len(case_ids), 'case')} of {evaluation.id}" if case_ids else evaluation.id
    click.echo(f"Accepted {what} into the baseline of {evaluation.version}.")
    for case_id in judgement.result.ids("regressed"):
        if CRITICAL in judgement.dataset.by_id[case_id].tags:
            click.echo(printable(f"{case_id} is tagged critical, and blocks as long as it fails."))
        elif case_ids and case_id not in case_ids:
            click.echo(printable(f"{case_id} regressed too, and is left as it was."))

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sql_agent_pipeline.cli.common import VERDICT_STATUS, load_project
from sql_agent_pipeline.support.text import count_of, one_line

if TYPE_CHECKING:
    from sql_agent_pipeline.evaluators.calibration import Calibration

_SIDES = {"pass": True, "fail": False}


@click.command("calibrate")
@click.argument("name", required=False, metavar="[EVALUATION|VERSION]")
@click.option(
    "--evaluator",
    "evaluators",
    multiple=True,
    metavar="NAME",
    help="The judge to measure. Default: each one in the config.",
)
@click.option(
    "--labels",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="CSV or JSON Lines with id and label. Default: the verdicts of execution_match.",
)
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Judge N answers, half of them right."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each judge.")
def command(
    name: str | None,
    evaluators: tuple[str, ...],
    labels: Path | None,
    limit: int | None,
    as_json: bool,
) -> None:
    """Show how well a judge agrees with execution match, or with your labels.

    By default, on the latest evaluation of the reference version, or else of the first.
    """
    from sql_agent_pipeline.history.references import stored_evaluation
    from sql_agent_pipeline.history.store import Store
    from sql_agent_pipeline.workflows.calibrate import calibrate

    project = load_project()
    store = Store.open(project)
    default = project.config.reference or next(iter(project.config.versions))
    evaluation = stored_evaluation(project, store, name or f"version:{default}")
    against = labels.name if labels else "execution_match"
    calibrations = calibrate(project, store, evaluation, evaluators, labels, limit)
    for calibration in calibrations:
        if as_json:
            source = {"evaluation_id": evaluation.id, "against": against}
            click.echo(json.dumps(source | _summary(calibration)))
        else:
            _show(calibration, against)
    if not all(calibration.compared for calibration in calibrations):
        click.get_current_context().exit(VERDICT_STATUS["inconclusive"])


def _summary(found: "Calibration") -> dict[str, Any]:
    return {
        "evaluator": found.evaluator,
        "compared": found.compared,
        "agreed": found.agreed,
        "kappa": found.kappa,
        "confusion": {
            f"label_{label}_judge_{judge}": found.count(label=_SIDES[label], judge=_SIDES[judge])
            for label in _SIDES
            for judge in _SIDES
        },
        "disputed": [
            {"case_id": one.case_id, "judge": one.score.status, "reason": one.score.reason}
            for one in found.disputed
        ],
        "errors": [{"case_id": one.case_id, "reason": one.score.reason} for one in found.errors],
    }


def _show(found: "Calibration", against: str) -> None:
    from sql_agent_pipeline.cli.tables import print_rows

    kappa = "undefined" if found.kappa is None else f"{found.kappa:.2f}"
    click.echo(
        f"{found.evaluator} agrees with {against} on {found.agreed:,} of "
        f"{count_of(found.compared, 'answer')}. Cohen's kappa: {kappa}.\n"
    )
    print_rows(
        [against, "judge: pass", "judge: fail"],
        [
            [word, found.count(label=label, judge=True), found.count(label=label, judge=False)]
            for word, label in _SIDES.items()
        ],
    )
    if found.disputed:
        click.echo("\nDisputed:")
    for one in found.disputed:
        click.echo(one_line(f"{one.case_id}: judged {one.score.status}. {one.score.reason}", 300))
    if errors := found.errors:
        reason = one_line(errors[0].score.reason, 300)
        click.echo(f"\n{count_of(len(errors), 'answer')} could not be judged. {reason}")

import shutil
import sys
import webbrowser
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

import click

_RECORDINGS = Path(__file__).parents[1] / "recordings"
_MODELS = ("SmolLM2-1.7B-Instruct", "SmolLM2-360M-Instruct")
_CONFIG = """\
databases:
  library: {{build: datasets/library/build.py}}
cases: [datasets/library/cases.yaml]
versions:
  recording:
    predictions: recording.jsonl
    model: local:HuggingFaceTB/{model}
"""


@click.command("demo")
def command() -> None:
    """Replay recordings of two real runs, the second on a smaller model, and show the report."""
    from sql_agent_pipeline.cli.outcomes import show
    from sql_agent_pipeline.cli.progress import TerminalWatcher
    from sql_agent_pipeline.evaluation.workbench import Workbench
    from sql_agent_pipeline.history.records import Request
    from sql_agent_pipeline.project import CONFIG_NAME, Project
    from sql_agent_pipeline.report import Reports
    from sql_agent_pipeline.running import launch
    from sql_agent_pipeline.scaffold import write_starter

    folder = Path(mkdtemp(prefix="sql-agent-pipeline-demo-"))
    write_starter(folder)
    for model in _MODELS:
        click.secho(f"\nA recording of {model}. No model runs now; the scoring is live.", bold=True)
        shutil.copyfile(_RECORDINGS / f"{model}.jsonl", folder / "recording.jsonl")
        (folder / CONFIG_NAME).write_text(_CONFIG.format(model=model))
        with closing(Workbench(Project.load(folder), TerminalWatcher())) as workbench:
            judgement = launch(workbench, "recording", Request(trigger="demo", tags=("smoke",)))
            evaluation = workbench.store.get(judgement.manifest.evaluation_id)
        report = Reports.in_folder(evaluation.report_folder).html
        show(judgement, report, as_json=False)
    if sys.stdout.isatty():
        webbrowser.open(report.as_uri())

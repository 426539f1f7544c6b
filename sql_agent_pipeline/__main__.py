"""The `sql-agent-pipeline` program."""

import gc
import sys


def main() -> None:
    # Dagster and its libraries load a million objects that never die. Scanning them, as they load
    # and again at exit, is a fifth of a short run.
    gc.set_threshold(300_000, 20, 100)
    sys.setswitchinterval(0.001)  # Scoring threads must not hold up the next question.
    from sql_agent_pipeline import cli

    try:
        cli.main(prog_name="sql-agent-pipeline")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()

"""A judge beside execution match: python -m benchmarks.judge_calibration [MODEL]

The answers are GPT-4's zero-shot queries on Spider, where both results are a single short row.
The gold row is the reference answer, and the row of GPT-4's query is put into a sentence.
"""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.spider_data import SPIDER, answers_of, scoring
from sql_agent_pipeline.databases import Database, QueryError

LONGEST_QUESTION = 90
LONGEST_ROW = 40


def short_row(database: Database, sql: str) -> str | None:
    with suppress(QueryError):
        rows = database.query(sql).rows
        if len(rows) == 1 and None not in rows[0]:
            text = ", ".join(f"{v:.2f}" if isinstance(v, float) else str(v) for v in rows[0])
            return text if len(text) <= LONGEST_ROW else None
    return None


def write_project(folder: Path, judge: str) -> None:
    cases, predictions = [], []
    with scoring(str(SPIDER / "database"), "execution_match") as (_, databases):
        for case, given in answers_of("gpt4_zero_shot"):
            database = databases[case.database]
            gold, found = short_row(database, case.gold_sql[0]), short_row(database, given["sql"])
            if gold and found and len(case.question) <= LONGEST_QUESTION:
                cases.append(case.model_dump(exclude_defaults=True) | {"answer": gold})
                answer = f"According to the database, it is {found}."
                predictions.append({"id": case.id, "sql": given["sql"], "answer": answer})
    for name, records in (("cases.jsonl", cases), ("answers.jsonl", predictions)):
        (folder / name).write_text("\n".join(map(json.dumps, records)))
    config = {
        "databases": str(SPIDER / "database"),
        "cases": "cases.jsonl",
        "versions": {"gpt4": {"predictions": "answers.jsonl"}},
        "judge": judge,
    }
    (folder / "pipeline.yaml").write_text(yaml.safe_dump(config))


def main(judge: str = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct") -> None:
    with TemporaryDirectory() as folder:
        write_project(Path(folder), judge)
        for command in ("run", "calibrate --evaluator answer_correct --limit 30"):
            program = [sys.executable, "-m", "sql_agent_pipeline", "--config", folder]
            subprocess.run([*program, *command.split()], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

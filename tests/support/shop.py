"""A tiny project to test on: case `qN` asks for the name of item N."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import yaml
from click.testing import CliRunner

from sql_agent_pipeline.cli import main
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.history import mirror
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.records.request import Request
from tests.support.data import REPOSITORY
from tests.support.job import run_assets

COMMAND = [sys.executable, "-P", "-m", "sql_agent_pipeline"]
SCHEMA = """
CREATE TABLE item (id INTEGER PRIMARY KEY, name TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
INSERT INTO item SELECT i, 'item ' || i FROM n;
"""
AGENT = """
WRONG = {wrong}

def answer(inputs):
    number = int(inputs["question"].split()[-1])
{body}
    return {{"sql": f"SELECT name FROM item WHERE id = {{-number if number in WRONG else number}}"}}
"""


def query(number):
    return f"SELECT name FROM item WHERE id = {number}"


def right_sql(question):
    return query(question.split()[-1])


def case(number, **fields):
    gold = query(number)
    return {"id": f"q{number}", "question": f"Name item {number}", "gold_sql": gold, **fields}


def dialogue(first, turns):
    """The dialogue `dN` asks for item N, and then for the next ones."""
    questions = [f"Name item {first}", *["Next"] * (turns - 1)]
    asked = [{"question": text, "gold_sql": query(n)} for n, text in enumerate(questions, first)]
    return {"id": f"d{first}", "turns": asked}


class Shop:
    def __init__(self, root: Path):
        self.root = root
        self.config = {"databases": {"shop": "shop.sql"}, "cases": ["cases.jsonl"]}
        self.write("shop.sql", SCHEMA)
        self.set_cases(5)
        self.predict()

    @property
    def project(self):
        return Project.load(self.root)

    @property
    def store(self):
        return Store.open(self.project)

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(dedent(text))

    def configure(self, **sections):
        self.config |= sections
        self.write("pipeline.yaml", yaml.safe_dump(self.config, sort_keys=False))

    def set_cases(self, cases):
        self.cases = [case(n + 1) for n in range(cases)] if isinstance(cases, int) else cases
        self.write("cases.jsonl", "".join(f"{json.dumps(one)}\n" for one in self.cases))

    def predict(self, wrong=(), **sql):
        """Make the version `mine` a predictions file that is right but for these cases."""
        queries = {one["id"]: right_sql(one["question"]) for one in self.cases}
        queries |= {f"q{number}": query(-number) for number in wrong} | sql
        lines = (json.dumps({"id": key, "sql": text}) for key, text in queries.items())
        self.write("predicted.jsonl", "\n".join(lines))
        self.configure(versions={"mine": {"predictions": "predicted.jsonl"}})

    def use_function(self, wrong=(), body="", **settings):
        """Make `mine` a function. `body` runs first, and sees `inputs` and `number`."""
        lines = "\n".join(f"    {line}" for line in dedent(body).splitlines())
        self.write("my_agent.py", AGENT.format(wrong=list(wrong), body=lines))
        self.configure(versions={"mine": {"function": "my_agent:answer", **settings}})

    def use_reference_agent(self, model, **settings):
        shutil.copytree(REPOSITORY / "agent", self.root / "agent", dirs_exist_ok=True)
        version = {"graph": "agent.graph:build", "model": model, "prompts": "agent/prompts"}
        self.configure(versions={"mine": version | settings})

    def evaluate(self, version="mine", **request):
        return run_assets(self.project, version, Request(trigger="cli", **request))

    def cli(self, *arguments):
        """The real command, in this process."""
        return CliRunner().invoke(main, ["--config", str(self.root), *arguments])

    def run(self, *arguments):
        """`run --json` for one version: its summary, with the exit status as `status`."""
        done = self.cli("run", "--json", *arguments)
        assert done.stdout, done.stderr
        return json.loads(done.stdout) | {"status": done.exit_code}

    def start(self, *arguments, **options):
        """The real command, in a process of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*COMMAND, *arguments], cwd=self.root, **pipes | options)

    def history(self, sql):
        return mirror.query(self.store, sql, lambda cursor: cursor.fetchall())

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
        return subprocess.check_output(command, cwd=self.root, text=True).strip()

    def commit(self, message="Change"):
        if not (self.root / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

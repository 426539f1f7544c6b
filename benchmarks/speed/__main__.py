"""python -m benchmarks.speed [EXPERIMENT...] [--peers VENV] [--repeat N]"""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, mkdtemp

import psutil
import yaml

from benchmarks.speed import stand_in
from benchmarks.speed.history_filler import fill_history
from benchmarks.speed.workload import candidate_sql, write_workload
from sql_agent_pipeline.config.project import STATE_FOLDER
from sql_agent_pipeline.history import mirror
from sql_agent_pipeline.history.store import Store
from tests.support.data import DATA, REPOSITORY
from tests.support.processes import free_port, stopped_afterwards

COMMAND = str(Path(sys.executable).with_name("sql-agent-pipeline"))
PEERS = ("langsmith", "inspect")


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    megabytes: float
    """The peak of all its processes together."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


@dataclass
class Benchmark:
    scratch: Path
    url: str
    peers: Path | None
    repeat: int

    def project(self, cases: int, /, **config: object) -> Path:
        folder = Path(mkdtemp(dir=self.scratch))
        write_workload(folder, cases)
        shutil.copytree(REPOSITORY / "agent", folder / "agent")
        model = {"name": "stand-in", "base_url": self.url}
        defaults = {
            "databases": {"shop": "shop.sqlite"},
            "cases": "cases.jsonl",
            "versions": {"agent": {"graph": "agent.graph:build", "model": model}},
            "gate": {"baseline_samples": 1},
        }
        (folder / "pipeline.yaml").write_text(yaml.safe_dump(defaults | config))
        return folder

    def ours(self, cases: int, concurrency: int, repeat: int | None = None) -> Timing:
        """In a new project each time, so that setting up the state folder counts too."""
        folders = [
            self.project(cases, concurrency=concurrency) for _ in range(repeat or self.repeat)
        ]
        return _median([_run(folder, cases) for folder in folders])

    def peer(self, name: str, cases: int, concurrency: int) -> Timing:
        assert self.peers
        script = ["-m", f"benchmarks.speed.peer_{name}", self.url, str(concurrency)]
        environ = {
            "PYTHONPATH": str(REPOSITORY),
            "LANGSMITH_ENDPOINT": self.url,
            "LANGSMITH_TRACING": "false",
            "STANDIN_API_KEY": "none",
        }
        command = [str(self.peers / "bin" / "python"), "-P", *script]
        return _time(command, self.project(cases), cases, environ)


def _run(folder: Path, passed: int | None) -> Timing:
    return _time([COMMAND, "run", "--json"], folder, passed)


def _time(
    command: list[str], folder: Path, passed: int | None, environ: dict | None = None
) -> Timing:
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        began, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | (environ or {}), stdout=output, stderr=errors
        )
        with stopped_afterwards(process):
            sampled_at = began
            while process.poll() is None:
                time.sleep(0.005)
                if time.perf_counter() - sampled_at > 0.5:
                    sampled_at, peak = time.perf_counter(), max(peak, _memory(process.pid))
            seconds = time.perf_counter() - began
        output.seek(0), errors.seek(0)
        assert process.returncode == 0, errors.read()[-2000:]
        assert passed is None or json.loads(output.readlines()[-1])["passed"] == passed
    return Timing(seconds, peak / 1e6)


def _memory(pid: int) -> int:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
    return 0


def _median(timings: list[Timing]) -> Timing:
    return sorted(timings)[len(timings) // 2]


def _side_by_side(bench: Benchmark, concurrency: int) -> Iterator[str]:
    limit = math.ceil(2000 / concurrency) * stand_in.CALLS_A_CASE * stand_in.SECONDS_A_CALL
    timings: dict[str, list[Timing]] = defaultdict(list)
    # They take turns, because a shared machine's speed drifts within minutes.
    for _ in range(bench.repeat):
        timings["ours"].append(bench.ours(2000, concurrency, repeat=1))
        for name in PEERS if bench.peers else ():
            timings[name].append(bench.peer(name, 2000, concurrency))
    for name, runs in timings.items():
        median, each = _median(runs), ", ".join(f"{run.seconds:.1f}" for run in runs)
        ratio = f"{median.seconds / limit:.2f} times the limit of {limit:.1f} s"
        yield f"{name}: {median}, {ratio} (each run: {each})"


def latency_bound(bench: Benchmark) -> Iterator[str]:
    return _side_by_side(bench, 32)


def cpu_bound(bench: Benchmark) -> Iterator[str]:
    return _side_by_side(bench, 256)


def scale(bench: Benchmark) -> Iterator[str]:
    small, large = bench.ours(2000, 256), bench.ours(20_000, 256, repeat=1)
    yield f"2,000 cases: {small}; 20,000: {large}; {large.seconds / small.seconds:.1f} times"


def predictions(bench: Benchmark) -> Iterator[str]:
    def five() -> Path:
        folder = bench.project(5, versions={"paper": {"predictions": "predicted.jsonl"}})
        lines = (json.dumps({"id": str(n), "sql": candidate_sql(n)}) for n in range(5))
        (folder / "predicted.jsonl").write_text("\n".join(lines))
        return folder

    def spider() -> Path:
        versions = {"paper": {"predictions": str(DATA / "spider/predictions/dail_gpt4.jsonl")}}
        sources = {
            "databases": str(DATA / "spider/database"),
            "cases": str(DATA / "spider/cases.jsonl"),
        }
        return bench.project(0, versions=versions, **sources)

    yield f"--help: {_median([_time([COMMAND, '--help'], bench.scratch, None) for _ in range(5)])}"
    for make in (five, spider):
        folders = [make() for _ in range(bench.repeat)]
        first, again = (_median([_run(folder, None) for folder in folders]) for _ in range(2))
        yield f"{make.__name__}: first run {first}; second run {again}"


def history(bench: Benchmark) -> Iterator[str]:
    """2,500 evaluations of 2,000 cases by 2 evaluators."""
    empty, folder = bench.ours(2000, 256), bench.project(2000, concurrency=256)
    _run(folder, 2000)
    fill_history(store := Store(folder / STATE_FOLDER), "agent", 2499)
    [(scores,)] = mirror.query(store, "SELECT count(*) FROM scores", lambda rows: rows.fetchall())
    full = _median([_run(folder, 2000) for _ in range(bench.repeat)])
    yield f"empty: {empty}; {scores:,} scores: {full}; {full.seconds / empty.seconds:.2f} times"
    by_evaluator = "SELECT evaluation_id, evaluator, avg(value) FROM scores GROUP BY ALL"
    for query in ("FROM trend", "FROM flaky_cases", "FROM first_failures", by_evaluator):
        command = [COMMAND, "history", "--format", "csv", query]
        yield f"{query}: {_median([_time(command, folder, None) for _ in range(3)])}"


EXPERIMENTS = {run.__name__: run for run in (latency_bound, cpu_bound, scale, predictions, history)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", default=EXPERIMENTS, help=", ".join(EXPERIMENTS))
    parser.add_argument("--peers", type=Path, help="an environment with the peers' requirements")
    parser.add_argument("--repeat", type=int, default=1, help="give the median of this many runs")
    arguments, port = parser.parse_args(), free_port()
    server = subprocess.Popen(
        [sys.executable, "-m", stand_in.__name__, str(port)], stdout=subprocess.PIPE
    )
    with stopped_afterwards(server), TemporaryDirectory() as scratch:
        server.stdout.readline()
        peers = arguments.peers and arguments.peers.absolute()
        bench = Benchmark(Path(scratch), f"http://127.0.0.1:{port}/v1", peers, arguments.repeat)
        for experiment in arguments.experiments:
            for line in EXPERIMENTS[experiment](bench):
                print(f"{experiment}: {line}", flush=True)

"""Starts the report server, and turns this process into Dagster's UI and daemon."""

import errno
import fcntl
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from sql_agent_pipeline.config.project import CONFIG_VARIABLE, Project
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.history.store import Store
from sql_agent_pipeline.support.files import storage_errors
from sql_agent_pipeline.support.hosts import host_name
from sql_agent_pipeline.support.locks import lock_of
from sql_agent_pipeline.web.server import HOST, start_server
from sql_agent_pipeline.workflows.init import STARTER


def become_ui(
    project: Project, port: int, hosts: Sequence[str], say: Callable[[str], None]
) -> NoReturn:
    allowed, url = [_allowed_host(host) for host in hosts], f"http://{HOST}:{port}"
    with _only_ui(project, url), _listen(port) as listener:
        from sql_agent_pipeline.defs.build import build_definitions
        from sql_agent_pipeline.defs.instance import dagster_home, open_instance

        build_definitions(project.config_path)  # Only Dagster can tell whether its cron is valid.
        open_instance(project).dispose()
        with _listen(0) as spare:
            dagster_port = spare.getsockname()[1]
        start_server(project, listener, dagster_port, allowed)
        say(f"Starting the UI at {url}. Ctrl-C stops it.")
        _exec_dagster(project, dagster_home(project), dagster_port)


def _allowed_host(written: str) -> str:
    if "/" in written or "*" in written or not (name := host_name(written)):
        raise BadInput(f'--allow-host takes one name, such as evals.example.com, not "{written}".')
    return name


@contextmanager
def _only_ui(project: Project, url: str) -> Iterator[None]:
    """Two daemons would each launch every scheduled run. The lock lasts through an exec."""
    path = Path(lock_of(Store.open(project).folder, "ui").lock_file)
    with storage_errors(path):
        file = path.open("a+")
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(
                f"This project's UI is already running, {path.read_text() or 'or starting'}. "
                "Use that one, or stop it first."
            ) from None
        file.truncate(0)
        file.write(f"at {url} (process {os.getpid()} on {socket.gethostname()})")
        file.flush()
        os.set_inheritable(file.fileno(), True)
        yield


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used: {error}"
        raise BadInput(f"Port {port} {cause}. Choose another with --port.") from None


def _exec_dagster(project: Project, home: Path, port: int) -> NoReturn:
    environ = os.environ | {
        "DAGSTER_HOME": str(home),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        CONFIG_VARIABLE: str(project.config_path),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
    }
    arguments = ["dev", "-w", str(STARTER / "workspace.yaml"), "-h", HOST, "-p", str(port)]
    arguments += ["--log-level", "warning"]  # It would announce its own port, which has no reports.
    # From the project's folder Dagster would load .env once and for all, and hide later edits.
    os.chdir(home)
    # A shell's & passes on an ignored SIGINT, and Dagster then could not be stopped.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execve(sys.executable, [sys.executable, "-m", "dagster", *arguments], environ)

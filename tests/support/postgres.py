"""A real PostgreSQL server that lasts for one `with` block."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "off",
    "shared_buffers": "16MB",
}
_PATIENCE_SECONDS = 60


@contextmanager
def postgres_server() -> Iterator[str]:
    """Yields the URL, with a password, of a superuser on a new server on loopback."""
    programs, password, port = _programs(), f"pw-{secrets.token_hex(8)}", _free_port()
    with TemporaryDirectory(prefix="postgres-") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        Path(folder, "password").write_text(password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options["user"] = "nobody"
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, "nobody")
        subprocess.run(
            [
                programs / "initdb",
                *("--pgdata=data", "--username=postgres", "--pwfile=password", "--auth=password"),
                *("--encoding=UTF8", "--locale=C", "--no-sync"),
            ],
            check=True,
            **options,
        )
        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        log = Path(folder, "log")
        with log.open("w") as errors:
            command = [programs / "postgres", "-D", "data", f"--port={port}", *settings]
            server = subprocess.Popen(command, stderr=errors, **options)
        try:
            url = f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"
            _await(server, url, log)
            yield url
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()


def create_database(server_url: str, script: str = "") -> str:
    """Runs a script in a new database on the server, and returns that database's URL."""
    name = f"test_{secrets.token_hex(4)}"
    execute(server_url, f"CREATE DATABASE {name}")
    url = f"{server_url.rpartition('/')[0]}/{name}"
    execute(url, script)
    return url


def execute(url: str, script: str) -> list[tuple]:
    """Runs a script with no guard, and returns the rows of its first statement."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(script)
        return cursor.fetchall() if cursor.description else []


def _programs() -> Path:
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        raise RuntimeError("PostgreSQL's initdb is not installed.")
    return Path(found[-1]).resolve().parent


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _await(server: subprocess.Popen, url: str, log: Path) -> None:
    import psycopg

    deadline = time.monotonic() + _PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            execute(url, "SELECT 1")
            return
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")

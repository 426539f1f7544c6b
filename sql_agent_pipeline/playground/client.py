"""How the chat page talks to the service."""

import json
import os
from collections.abc import Iterator
from typing import Any

import httpx

from sql_agent_pipeline.errors import PipelineError
from sql_agent_pipeline.playground import PREFIX, SERVICE_VARIABLE, TOKEN_VARIABLE


def fetch(path: str, database: str) -> Any:
    try:
        with _client() as client:
            response = client.get(path, params={"database": database})
    except httpx.TransportError as error:
        raise PipelineError(f"The service does not answer: {error}") from None
    if response.is_error:
        raise PipelineError(response.json()["error"])
    return response.json()


def events(**body: str) -> Iterator[dict[str, Any]]:
    """The events of one question. The last is always `done` or `error`."""
    try:
        with _client() as client, client.stream("POST", "/query/stream", json=body) as response:
            if response.is_error:
                yield {"type": "error", **json.loads(response.read())}
                return
            for line in response.iter_lines():
                if line.startswith("data: "):
                    yield json.loads(line.removeprefix("data: "))
    except httpx.TransportError as error:
        yield {"type": "error", "error": f"The service does not answer: {error}"}


def _client() -> httpx.Client:
    token = os.environ.get(TOKEN_VARIABLE)
    return httpx.Client(
        base_url=os.environ[SERVICE_VARIABLE] + PREFIX,
        headers={"Authorization": f"Bearer {token}"} if token else {},
        timeout=None,  # The service keeps limits.case_seconds.
        trust_env=False,
    )

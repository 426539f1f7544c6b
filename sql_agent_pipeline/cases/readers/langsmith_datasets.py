"""Reads a LangSmith dataset, and keeps a copy for later runs and for outages."""

import json
import sys
from contextlib import suppress

from langsmith import Client
from langsmith.utils import LangSmithNotFoundError
from pydantic import BaseModel, ValidationError

from sql_agent_pipeline.config.langsmith_client import connect, setting, within
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.errors import BadInput, ProviderError
from sql_agent_pipeline.support.files import write_atomically
from sql_agent_pipeline.support.hashes import hash_of
from sql_agent_pipeline.support.text import printable

LOOKUP_SECONDS = 5.0
FETCH_SECONDS = 120.0


class DatasetCopy(BaseModel, frozen=True):
    dataset_id: str
    version: str
    examples: list[str]
    """Each as JSON, oldest first."""


def read_dataset(project: Project, name: str) -> DatasetCopy:
    client = connect(project)
    origin = hash_of(setting(project, "ENDPOINT"), setting(project, "WORKSPACE_ID"), name)
    path = project.state / "langsmith" / f"{origin}.json"
    stored = None
    with suppress(OSError, ValidationError):
        stored = DatasetCopy.model_validate_json(path.read_bytes())
    try:
        latest = within(
            LOOKUP_SECONDS if stored else FETCH_SECONDS / 4, lambda: _latest(client, name)
        )
        if stored and (stored.dataset_id, stored.version) == latest:
            return stored
        fetched = within(FETCH_SECONDS, lambda: _fetch(client, *latest))
    except ProviderError as error:
        if not stored:
            raise ProviderError(f"langsmith:{name}: {error} No copy is stored yet.") from None
        warning = f"Warning: langsmith:{name}: {error} Using the copy of {stored.version}."
        print(printable(warning), file=sys.stderr)
        return stored
    write_atomically(path, fetched.model_dump_json().encode())
    return fetched


def _latest(client: Client, name: str) -> tuple[str, str]:
    """The dataset's id and version."""
    try:
        dataset = client.read_dataset(dataset_name=name)
    except LangSmithNotFoundError as error:
        # The SDK raises one class for both causes, so only its text tells them apart.
        if "404" in str(error).removeprefix(f"Dataset {name}"):
            raise  # An unknown name gets an empty list. This is a gateway with nothing behind it.
        raise BadInput(f'langsmith:{name}: LangSmith has no dataset "{name}".') from None
    if dataset.example_count == 0:
        raise BadInput(f"langsmith:{name}: there are no cases in it.")
    version = client.read_dataset_version(dataset_id=dataset.id, tag="latest")
    return str(dataset.id), version.as_of.isoformat()


def _fetch(client: Client, dataset_id: str, version: str) -> DatasetCopy:
    # Every page is of the one version, even while someone edits the dataset.
    examples = client.list_examples(dataset_id=dataset_id, as_of=version)
    records = (
        {"id": str(one.id), "inputs": one.inputs, "outputs": one.outputs, "metadata": one.metadata}
        for one in sorted(examples, key=lambda one: (one.created_at, one.id))
    )
    return DatasetCopy(dataset_id=dataset_id, version=version, examples=[*map(json.dumps, records)])

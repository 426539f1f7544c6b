"""Stored state is found by these hashes, so what goes into them must not move."""

import pytest

from sql_agent_pipeline.history import codec
from sql_agent_pipeline.records.dataset import Dataset
from sql_agent_pipeline.records.fingerprint import Fingerprint
from tests.support.data import REPOSITORY

DATASETS = sorted(REPOSITORY.glob("tests/history/state_format_*/datasets/*.json.gz"))


@pytest.mark.parametrize("path", DATASETS, ids=lambda path: path.name)
def test_a_stored_dataset_still_hashes_to_its_name(path):
    assert f"{Dataset.model_validate(codec.read_record(path)).digest}.json.gz" == path.name


@pytest.mark.parametrize("imports", [None, ""])
def test_an_agent_without_imports_has_the_fingerprint_that_format_1_gave_it(imports):
    fingerprint = Fingerprint(code="a", prompts="b", model="c", options="d", imports=imports)
    assert fingerprint.digest == "324da5b4d9c87f8b"

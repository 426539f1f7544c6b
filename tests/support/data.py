"""Public test data, which lives beside the repository and not in it."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("SQL_AGENT_PIPELINE_DATA_DIR") or REPOSITORY.parent / "shared" / "data")

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"no public test data in {DATA}")

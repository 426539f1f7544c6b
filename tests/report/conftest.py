import json
from types import SimpleNamespace

import pytest

from sql_agent_pipeline.report import Reports


@pytest.fixture
def report(shop):
    """Evaluates the shop, and reads what was written."""

    def evaluate(*version, **request):
        judgement = shop.evaluate(*version, **request)
        files = Reports.in_folder(shop.store.get(judgement.manifest.evaluation_id).report_folder)
        return SimpleNamespace(
            judgement=judgement,
            id=judgement.manifest.evaluation_id,
            files=files,
            story=files.story(),
            json=json.loads(files.json.read_bytes()),
            html=files.html.read_text("utf-8"),
            markdown=files.markdown.read_text("utf-8"),
        )

    return evaluate

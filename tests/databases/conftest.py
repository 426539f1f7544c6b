import pytest
import yaml

from sql_agent_pipeline.project import Project


@pytest.fixture
def project_with(tmp_path, monkeypatch):
    monkeypatch.delenv("SQL_AGENT_PIPELINE_DATA_DIR", raising=False)

    def load(databases, **settings):
        config = {"databases": databases, "cases": "c", "versions": {"v": {"predictions": "p"}}}
        (tmp_path / "pipeline.yaml").write_text(yaml.safe_dump(config | settings))
        return Project.load(tmp_path)

    return load

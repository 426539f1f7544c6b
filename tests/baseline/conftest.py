from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest

from sql_agent_pipeline.databases.database import Database
from sql_agent_pipeline.errors import ProviderError
from sql_agent_pipeline.history import mirror
from sql_agent_pipeline.integrations import webhook
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.runs import workbench
from sql_agent_pipeline.targets.commits import load_version
from tests.support.shop import query


@pytest.fixture
def no_mirror(monkeypatch):
    """Updating history.duckdb takes much of a small evaluation's time."""
    monkeypatch.setattr(mirror, "updated", lambda *_, **__: nullcontext())


@pytest.fixture
def lock_on(monkeypatch):
    """While this context lasts, the one query times out as if its table were locked."""
    run = Database.query

    @contextmanager
    def lock(blocked):
        def query_or_wait(database, sql):
            if sql == blocked:
                raise ProviderError("Waited too long for a lock")
            return run(database, sql)

        with monkeypatch.context() as patch:
            patch.setattr(Database, "query", query_or_wait)
            yield

    return lock


@pytest.fixture
def events(shop, monkeypatch):
    """What the webhook is told."""
    sent = []
    shop.configure(notify={"webhook": "http://127.0.0.1/"})
    monkeypatch.setattr(webhook, "post", lambda url, text, fields: sent.append(fields["event"]))
    return sent


@pytest.fixture
def agent(shop, monkeypatch):
    """A noisy version whose answers change while its files stay the same. It needs no worker."""
    script = SimpleNamespace(wrong=(), down=(), meanwhile=lambda: None)

    def answer(case):
        number = int(case.question.split()[-1])
        if number in script.down:
            return Output(error="HTTP 500", fault="provider", latency_s=0.1)
        return Output(sql=query(-number if number in script.wrong else number))

    def ask(dataset, cases, paid_for):
        outputs = list(map(answer, cases))
        happen, script.meanwhile = script.meanwhile, lambda: None
        happen()
        return enumerate(outputs)

    def open_source(project, name, request):
        version = load_version(project, name)
        return SimpleNamespace(version=version, ask=ask, check=lambda _: None, close=lambda: None)

    shop.use_function()
    monkeypatch.setattr(workbench, "open_source", open_source)
    return script

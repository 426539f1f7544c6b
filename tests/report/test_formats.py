import io
import json
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from sql_agent_pipeline.report.summary import summary_of
from sql_agent_pipeline.report.terminal import print_summary
from tests.support.shop import case, query

HOSTILE = (
    "</script><img src=x onerror=alert(1)> ``` [a](http://example.com) | **b** @team "
    "[bold]\x1b[2J\x00\uffff\u202e ]]> {{ 7 * 7 }} &amp;\n# 1"
)


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.found.append(tag)


def terminal(report):
    output = io.StringIO()
    print_summary(Console(file=output, soft_wrap=True), report.evaluation, report.files.html)
    return output.getvalue()


@pytest.fixture
def hostile(shop, report):
    shop.set_cases([case(1, id=HOSTILE[:90], question=HOSTILE, tags=[HOSTILE[:40]])])
    version = {"predictions": "predicted.jsonl", "prompts": "prompt.txt"}
    text = HOSTILE.replace("\x00", "")
    for sql, prompt in ((query(1), "Be brief."), (f"SELECT '{text}' AS \"<u>\"", HOSTILE)):
        said = [{"role": "assistant", "content": HOSTILE}]
        record = {"id": HOSTILE[:90], "sql": sql, "answer": HOSTILE, "messages": said}
        (shop.root / "predicted.jsonl").write_text(json.dumps(record))
        (shop.root / "prompt.txt").write_text(prompt)
        shop.configure(versions={"mine": version})
        last = report()
    return last


def test_text_stays_text_in_every_format(hostile):
    assert hostile.overview.losses[0].detail.rows
    tags = Tags(hostile.html).found
    assert (tags.count("script"), {"img", "u"} & {*tags}) == (2, set())
    rendered = MarkdownIt("commonmark").enable("table").render(hostile.markdown)
    assert not {"img", "a", "script", "h1", "u"} & {*Tags(rendered).found}
    assert Tags(rendered).found.count("pre") == 4
    assert "@\u200bteam" in rendered
    assert "<img src=x" in ElementTree.parse(hostile.files.junit).find(".//failure").text
    assert "[bold]\\x1b[2J" in terminal(hostile)
    for text in (hostile.markdown, terminal(hostile)):
        assert not {"\x1b", "\x00", "\u202e"} & {*text}


def test_junit_fails_only_what_regressed(shop, report):
    shop.predict(wrong=[1])
    report()
    shop.predict(wrong=[1, 2])
    suite = ElementTree.parse(report().files.junit).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["5", "1", "1"]
    assert suite.find("testcase[failure]").get("name") == "q2"


def test_junit_is_not_green_when_the_verdict_is_inconclusive(shop, report):
    shop.set_cases([case(1), case(2, gold_sql="SELECT nope FROM item")])
    inconclusive = report()
    assert "could not be scored" in ElementTree.parse(inconclusive.files.junit).find(
        ".//error"
    ).get("message")
    assert "--retry-errors" in terminal(inconclusive)


def test_the_json_file_holds_the_summary(report):
    first = report()
    assert first.json.items() >= summary_of(first.evaluation, first.files.html).items()


def test_a_report_without_losses_loads_no_heavy_library(shop, report):
    report()
    report()
    script = """if True:
        import sys
        from sql_agent_pipeline.history.store import Store
        from sql_agent_pipeline.config.project import Project
        from sql_agent_pipeline.report.files import write_reports
        project = Project.load(sys.argv[1])
        store = Store.open(project)
        write_reports(project, store, store.load(next(store.history("mine"))), project.root)
        print(*sorted({"duckdb", "numpy", "pandas", "scipy", "sqlglot"} & sys.modules.keys()))
    """
    assert subprocess.check_output([sys.executable, "-c", script, shop.root]).split() == []


def test_markdown_is_added_to_the_step_summary(shop, report, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    written = [report().markdown, report().markdown]
    assert (tmp_path / "summary.md").read_text("utf-8") == "\n".join([*written, ""])


def test_long_lists_fit_a_comment_and_a_screen(shop, report):
    shop.set_cases(
        [case(n, id=f"{'é' * 70}{n}", question=f"{'<' * 300} {n}") for n in range(1, 61)]
    )
    shop.predict()
    report()
    long = "x" * 900
    faults = (f"SELECT '{long}'", f"SELECT {long}", f"SELECT name FROM item -- {long}")
    shop.predict(**{one["id"]: faults[n % 3] for n, one in enumerate(shop.cases)})
    blocked = report()
    assert len(blocked.overview.losses) == 60
    assert len(blocked.markdown.encode()) < 65_536
    assert "accept" in blocked.markdown
    assert len(terminal(blocked).splitlines()) < 60

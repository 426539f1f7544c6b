import json
import subprocess
import sys

import pytest

from sql_agent_pipeline.sql.extract import extract_sql, is_write

QUERIES = [
    "SELECT a FROM t",
    "select count(*)\nfrom t;",
    "-- why\nSELECT 'it''s; done. Yes it is.' FROM t",
    "WITH x(n) AS (\nSELECT 1\n)\n\nSELECT n FROM x",
    "SELECT `a b` FROM t",
    "SELECT 1; DROP TABLE t",
    "DELETE FROM t",
]
WRAPPINGS = [
    "{}",
    "```sql\n{}\n```",
    "Here's the query:\r\n```SQLite\r\n{}\r\n```\r\nIt's simple.",
    "```\n{}\n```\nResult:\n```\n42\n```",
    "```sql\nSELECT wrong\n```\nOr rather:\n```sql\n{}\n```",
    "```{}```",
    "```sql\n{}",
    "<think>Maybe ```sql\nSELECT 0\n```</think><sql>{}</sql>",
    "{}\n\nThis query counts the rows.",
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_sql_is_found_unchanged(wrapping):
    assert [extract_sql(wrapping.format(sql)) for sql in QUERIES] == QUERIES


@pytest.mark.parametrize("reply", ["SQL: {}", "Sure!\n{}\nThis lists them.", "I ran `{}` for you."])
def test_sql_is_found_in_prose(reply):
    assert extract_sql(reply.format("SELECT a FROM t")) == "SELECT a FROM t"


MEANT = "SELECT name FROM t WHERE city = 'Oslo'"
DRAFT = "```sql\nSELECT name FROM u\n```"


@pytest.mark.parametrize(
    "reply",
    [
        f"◁think▷{DRAFT}◁/think▷{MEANT}",
        f"<|begin_of_thought|>{DRAFT}<|end_of_thought|>\n{MEANT}",
        f"<seed:think>It's {DRAFT}</seed:think>{MEANT}",
        f"SELECT name FROM u\nno, that's wrong\n[/THINK]\n{MEANT}",
        f"{MEANT}\n<reflection>{DRAFT}</reflection>",
        f"analysisTry {DRAFT}assistantfinal{MEANT}",
        f"<|channel|>final<|message|>{MEANT}<|return|>",
        f"{MEANT}\nHope that helps!",
        f"{MEANT}\n\nDiese Abfrage liefert alle Namen.",
        f"{MEANT}\nこのクエリは名前を返します",
        f"{MEANT}. That lists them.",
        f"Question: Who?\nSQLQuery: {MEANT} SQLResult: [('a',)]",
        f"{MEANT}\n\n**Explanation**\n- `SELECT name FROM t` reads the names",
        f"{MEANT}\n\nFrom there you can filter further.",
        f"{MEANT}\n\nWhere needed, add a limit.",
        f"SELECT name FROM u\nOops, I meant:\n{MEANT}",
        f"'{MEANT}'",
        f"The query is “{MEANT}”.",
        f'I ran "{MEANT}" and got "a".',
        f"Final query:\n```sql\n{MEANT}\n```\nTo check it:\n{DRAFT}",
        f"```json\n{json.dumps({'sql': MEANT, 'draft_sql': 'SELECT 1'}, indent=2)}\n```",
        json.dumps({"why": DRAFT, "result": {"sqlQuery": f"```sql\n{MEANT}\n```"}}),
        json.dumps([{"query": "Who lives in Oslo?", "statement": MEANT}]),
        str({"sql": MEANT}),
        f"<plan>{DRAFT}</plan>\n{MEANT}",
        f"## Thinking\n{DRAFT}\n## Response\n{MEANT}",
        f"{DRAFT}\n[BEGIN FINAL RESPONSE]\n{MEANT}\n[END FINAL RESPONSE]",
        f"{MEANT}\n\nTo verify:\n{DRAFT}",
        f"```sql\n{MEANT}\n```\nHere,\nSELECT name FROM t picks the names that we want",
        f"{MEANT}\n\nhope this helps",
        f"{MEANT}<|im_end|>",
        f"{MEANT}</s>",
        f"> {MEANT}",
        f"Sure, the query is {MEANT}",
        f"<code>{MEANT}</code>",
        f'```json\n{{"sql": "{MEANT}",}}\n```',
        json.dumps({"sql_query": MEANT, "alternatives": [{"sql": "SELECT 1"}]}),
        json.dumps({"generated_sql": MEANT, "validation_sql": "SELECT 1"}),
        f"{DRAFT}\nThat is the wrong table.\n\nFinal SQL: {MEANT}",
        f"{DRAFT}\nOn reflection, the correct query is `{MEANT}`.",
        f"Final query:\n{DRAFT}\nWait. **Corrected query:**\n```sql\n{MEANT}\n```",
        f"{DRAFT}\nOops, I also need a filter:\n```sql\n{MEANT}\n```",
        f"```sql\n{MEANT}\n```\nIf you want all the names, use:\n{DRAFT}",
        f"```sql\n{MEANT}\n```\nTo double-check the table:\n{DRAFT}",
        f"```sql\n{MEANT}\n```\nThe final query starts with `SELECT name FROM t` and filters.",
        f"Use `{MEANT}` rather than `SELECT name FROM u`.",
        f"The schema:\n```\nt(name, city)\n```\n{MEANT}",
        f"{MEANT}\n```\nAnn\n```",
    ],
)
def test_the_meant_query_is_found(reply):
    assert extract_sql(reply) == MEANT


@pytest.mark.parametrize(
    "sql",
    [
        "WITH a AS (\nSELECT `x y` FROM t\n)\nSELECT * FROM a",
        "SELECT [Reason], '</think>' FROM t",
        "SELECT\nName is not null,\n年龄\nFROM t",
        "SELECT a FROM t\n\nWHER a = 1",
        'SELECT a FROM t WHERE b = \'{"sql": "SELECT 1"}\'',
    ],
)
@pytest.mark.parametrize("wrapping", ["{}", "Try `{}` now.", "Use this query\n{}\nIt should work."])
def test_a_query_is_never_cut_short(sql, wrapping):
    assert extract_sql(wrapping.format(sql)) == sql


def test_a_cte_with_a_column_list_is_found_whole_in_a_sentence():
    sql = "WITH a(n) AS (\nSELECT id FROM t\n)\nSELECT n FROM a"
    assert extract_sql(f"Use {sql}") == sql


def test_plain_sql_does_not_load_sqlglot():
    script = f"from sql_agent_pipeline.sql.extract import *; list(map(extract_sql, {QUERIES}))"
    check = "; import sys; assert 'sqlglot' not in sys.modules"
    subprocess.run([sys.executable, "-c", script + check], check=True)


def test_a_fence_inside_a_string_is_part_of_the_query():
    assert extract_sql("SELECT '```SELECT 1```'") == "SELECT '```SELECT 1```'"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "There are 300 books.",
        "Select a table from the list.",
        "Select a metric (revenue or units).",
        "Select one of the following:\n1. By revenue (total spent)\n2. By orders",
        "Which do you mean?\nSelect from the options below:\n- **revenue**\n- orders",
        "With pleasure, but as (I said) I cannot.",
        "I have one rule:\nSELECT statements only.",
        "I only run `SELECT` queries.",
        "-- I could not write this query",
        "```python\nprint(1)\n```",
    ],
)
def test_prose_is_not_sql(reply):
    assert extract_sql(reply) is None


def test_writes_are_told_from_reads():
    assert is_write("/* x */ drop table t") and is_write("SELECT 1; UPDATE t SET a = 1")
    assert is_write("WITH x AS (SELECT 1) DELETE FROM t")
    assert not is_write("SELECT replace(a, 'x', '; DELETE FROM t') FROM t")


@pytest.mark.parametrize(
    "wrapping",
    [
        "I ran {} and got 3.",
        "You can use {} to list them",
        "The query {} returns 3 rows.",
        "I used {}, which returns 3 rows.",
        "Use {} instead.",
        "Try {}",
        "{} will do it.",
        "The answer (from {}) is 3.",
        "Mit {} bekommen Sie alle Namen.",
        "Run **{}** on the database.",
        "I first tried SELECT z FROM z, but the right query is {}.",
        "{}\n\nI avoided SELECT * FROM z here.",
        "Voici : «\u00a0{}\u00a0»",
        "La requête est «{}».",
        "Die Abfrage lautet „{}“.",
        "»{}«",
        "クエリは「{}」です。",
        "{}\nThanks",
        "{}\n\nDone.",
        "{}\n\ncheers",
        "{}\n\nBest,\nBot",
        "{}\n\n👍",
        "{}\n\n(3 rows)",
    ],
)
def test_a_query_is_told_from_the_words_around_it(wrapping):
    queries = [
        MEANT,
        "SELECT t.a FROM t",
        "SELECT x.a FROM t x",
        "select a from t where b > 2 order by a desc",
        "SELECT a, b\nFROM t\nGROUP BY a, b",
        "SELECT count(*) FROM (SELECT a FROM t) AS inner_rows",
        "WITH c AS (SELECT a FROM t) SELECT a FROM c",
        "SELECT a FROM t UNION SELECT a FROM u",
    ]
    assert [extract_sql(wrapping.format(sql)) for sql in queries] == queries


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a FROM t ORDER BY a\nDesc",
        "SELECT a FROM t ORDER BY a\nDSC",
        "SELECT a FROM t,\nTrack",
        "SELECT a FROM\nTrack",
        "SELECT x.a FROM t\n\nx",
        "select * from t wher active and paid",
        "SELECT a FROM t WHERE b = 1\n\nand active",
        "SELECT a FROM t WHERE b = 1 and not active",
    ],
)
def test_a_last_word_of_sql_is_no_sign_off(sql):
    assert extract_sql(sql) == sql


@pytest.mark.parametrize(
    "reply",
    [
        "We select customers from Brazil for the campaign.",
        "I only run SELECT statements from now on.",
        "I won't run SELECT * FROM users for you.",
        "I ran SELECT a FROM t WHER b = 1 and got an error.",
        "I ran SELECT a FROM t WHER b = 1 UNION SELECT a FROM u for you.",
    ],
)
def test_a_sentence_that_only_looks_like_sql_gives_no_query(reply):
    assert extract_sql(reply) is None

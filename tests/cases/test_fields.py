import json
from datetime import date

import pytest

from sql_agent_pipeline.cases.gold import gold_queries

SQL = "SELECT 1 FROM t"
GOLD = {"gold_sql": (SQL,)}


@pytest.fixture
def fields(read):
    def fields(record):
        (case,) = read("a.json", json.dumps([record]))
        assert case.pop("question") == "q"
        return {key: value for key, value in case.items() if key != "id" or len(value) < 10}

    return fields


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"db_id": "shop", "query": SQL, "query_toks": [], "sql": {"from": {}}}, GOLD),
        ({"sql": SQL, "notes": "SELECT 2 FROM t", "comment": "", "question_type": "x"}, GOLD),
        (
            {"question_id": 5, "SQL": SQL, "evidence": "e", "difficulty": "simple"},
            {"id": "5", "context": "e", "tags": ("simple",), **GOLD},
        ),
        (
            {"db_name": "Shop", "instructions": "e", "query_category": "ratio", "query": f"{SQL};"},
            {"context": "e", "tags": ("ratio",), **GOLD},
        ),
        ({"id": "a", "question_id": "b"}, {"id": "a"}),
        ({"reference_answer": 3, "ontopic": True}, {"answer": "3"}),
        ({"ontopic": "FALSE"}, {"refuse": True}),
        (
            {"tags": "a, b", "metadata": {"category": "c", "requires_tools": ["t"], "by": "me"}},
            {"tags": ("a", "b", "c"), "tools": ("t",)},
        ),
        ({"metadata": {"requires_tools": True}}, {"tools": ("sql_db_query",)}),
        ({"metadata": '{"requires_tools": false}'}, {"tools": ()}),
        ({"gold_sql": json.dumps([SQL]), "tags": "['a']"}, {"tags": ("a",), **GOLD}),
        ({"gold_sql": f"```sql\n{SQL}\n```", "_gold_sq": "x"}, GOLD),
        ({"gold_sql": "N/A", "answer": "N/A", "refuse": "-"}, {"answer": "N/A"}),
        ({"ordered": 0, "tolerance": "0,5%"}, {"ordered": False, "tolerance": 0.005}),
        *(
            ({"today": day}, {"today": date(2026, 1, 15)})
            for day in ("2026-01-15 00:00:00", "15.01.2026", "1/15/2026", "Jan 15, 2026")
        ),
    ],
)
def test_other_names_and_spellings_give_our_fields(fields, record, expected):
    assert fields({"question": "q", **record}) == expected


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"inputs": {"query": "q"}, "outputs": {"query": SQL}, "metadata": None}, GOLD),
        ({"id": "x", "inputs": {"input": "q"}, "metadata": {"id": "a"}}, {"id": "a"}),
        ({"inputs": {"messages": [{"role": "user", "content": "q"}]}, "outputs": None}, {}),
        ({"input_question": "q", "output_text": "27"}, {"answer": "27"}),
        (
            {"user_input": "q", "reference": "Select one.", "contexts": []},
            {"answer": "Select one."},
        ),
        ({"user_input": "q", "reference": SQL, "response": "SELECT 2 FROM t"}, GOLD),
        ({"query": "q", "sql": SQL}, GOLD),
    ],
)
def test_exports_of_langsmith_and_ragas(fields, record, expected):
    assert fields(record) == expected


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"gold_sq": SQL}, 'unknown field "gold_sq". Did you mean "gold_sql"?'),
        ({"refuze": True}, 'Did you mean "refuse"?'),
        ({"Anwser": "a"}, 'Did you mean "answer"?'),
        ({"idd": "a"}, 'Did you mean "id"?'),
        ({"outputs": {"orderd": True}}, 'Did you mean "ordered"?'),
        ({"answer": "a", "solution": SQL}, "columns: {gold_sql: solution}"),
        ({"gold_sql": SQL, "query": "SELECT 2"}, '"gold_sql" and "query" both give the gold_sql'),
        ({"refuse": "maybe"}, 'refuse: expected yes or no, not "maybe"'),
        ({"today": "01/02/2026"}, "could be either of two days"),
        ({"today": 46037}, "is not a date"),
        ({"tolerance": -1}, "expected a number"),
        ({"answer": {"a": 1}}, "answer: expected text"),
        ({"gold_sql": "SET a = 1; SELECT a"}, '"SET a = 1" is none'),
        ({"gold_sql": "SELECT a FROM t GROUP BY {}"}, "there is none"),
        ({"gold_sql": f"SELECT {{{', '.join('abcdefghij' * 9)}}}"}, "over 256 queries"),
    ],
)
def test_nothing_is_dropped_or_guessed(refusal, record, cause):
    assert cause in refusal("a.json", json.dumps([{"question": "q", **record}]))


def test_columns_win_over_our_own_names_and_reach_into_records(shop, fields):
    shop.configure(columns={"question": "Die Frage", "answer": "expected.value.text"})
    record = {"die_frage": "q", "answer": "the agent's", "expected": {"value": {"text": "a"}}}
    assert fields(record) == {"answer": "a"}


@pytest.mark.parametrize(
    ("written", "queries"),
    [
        ("SELECT 1; SELECT 2;; SELECT 1", ["SELECT 1", "SELECT 2"]),
        ("SELECT 1; -- done", ["SELECT 1"]),
        ("SELECT\xa0'a\xa0b'", ["SELECT 'a\xa0b'"]),
        ("SELECT {a,b}", ["SELECT a", "SELECT b", "SELECT a, b"]),
        (
            "SELECT {f(a, ',') AS x, b} GROUP BY {}",
            [
                "SELECT f(a, ',') AS x GROUP BY f(a, ',')",
                "SELECT b GROUP BY b",
                "SELECT f(a, ',') AS x, b GROUP BY f(a, ','), b",
            ],
        ),
        ("SELECT {a}, {b::text}", ["SELECT a, b::text"]),
    ],
)
def test_shorthand_is_written_out(written, queries):
    assert list(gold_queries([written])) == queries


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'it''s; {a,b}'",
        'SELECT "a;b", `c;d`, [e;f]',
        "SELECT 1 -- it's; {a,b}\nFROM t /* ; */",
        "SELECT $x$;{a,b}$x$, E'\\';'",
        "SELECT {'a': 1, b: 2}, {d '2026-01-01'}, MAP {}",
    ],
)
def test_what_only_looks_like_shorthand_is_left_alone(sql):
    assert gold_queries([sql]) == (sql,)

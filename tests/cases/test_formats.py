import csv
import io
import json
from datetime import date, datetime

import openpyxl
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sql_agent_pipeline.cases.readers import text

SQL = "SELECT a, b\nFROM t WHERE c = 'x;y'"
CLEAN = [
    {"id": "007", "question": "Who is Renée?", "gold_sql": (SQL,), "answer": "No"},
    {"id": "2", "question": 'Tell a "joke"', "refuse": True},
]
HEADER = ["id", "question", "gold_sql", "answer", "refuse"]
ROWS = [["007", "Who is Renée?", SQL, "No", ""], ["2", 'Tell a "joke"', "", "", "yes"]]


def as_csv(rows=(HEADER, *ROWS), **options):
    csv.writer(buffer := io.StringIO(), **options).writerows(rows)
    return buffer.getvalue()


def as_workbook(*sheets, edit=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


SAVED = {
    "bom.csv": as_csv().encode("utf-8-sig"),
    "unicode.txt": as_csv(delimiter="\t").encode("utf-16"),
    "big_endian.csv": f"\ufeff{as_csv()}".encode("utf-16-be"),
    "no_mark.csv": as_csv().encode("utf-16-le"),
    "no_mark_big_endian.csv": as_csv().encode("utf-16-be"),
    "windows.CSV": as_csv(delimiter=";").encode("cp1252"),
    "crlf.csv": as_csv(lineterminator="\n").replace("\n", "\r\n"),
    "hint.csv": "sep=;\n" + as_csv(delimiter=";"),
    "title.csv": as_csv(
        [["Question"], ["a, b, c, d, e, f"], [], HEADER, ROWS[0], [""] * 5, ROWS[1]]
    ),
    "headers.csv": as_csv([[" ID", "Question:", "Gold SQL", "ANSWER ", "Refuse (y/n)"], *ROWS]),
    "notes.csv": as_csv([["", *HEADER, "notes"], *(["0", *row, "checked"] for row in ROWS)]),
    "joined.csv": as_csv([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "trailing.csv": as_csv([HEADER, *([*row, ""] for row in ROWS)]),
    "list.json": json.dumps(CLEAN, indent=2).replace('"2"', "2"),
    "wrapped.json": json.dumps({"name": "Mine", "cases": CLEAN}),
    "lines.json": "\n\n".join(map(json.dumps, CLEAN)).replace('"2"', '2.0, "answer": NaN'),
    "dumped.yaml": yaml.safe_dump(CLEAN).encode("utf-16"),
    "typed.yml": """
        - id: 007
          question: Who is Renée? # A remark.
          gold_sql: |
            SELECT a, b
            FROM t WHERE c = 'x;y';
          answer: No
          context:
        - <<: {refuse: TRUE, id: 1}
          id: 2
          question: Tell a "joke"
          answer: null
        """,
    "book.xlsx": as_workbook(
        [["Read me"]], [["Title"], [], HEADER, ROWS[0]], [HEADER, [2, ROWS[1][1], None, None, True]]
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_cases(read, name):
    assert read(name, SAVED[name]) == CLEAN


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("aé0 ,;\t\n\"'#:-{[|\\", min_size=1).map(lambda t: f"<{t}>"), min_size=1))
def test_any_text_comes_through_every_format(read, texts):
    cases = [{"id": str(n), "question": text, "answer": text} for n, text in enumerate(texts)]
    rows = [list(cases[0]), *(list(case.values()) for case in cases)]
    assert read("a.json", json.dumps(cases)) == cases
    assert read("a.yaml", yaml.safe_dump(cases, allow_unicode=True)) == cases
    for delimiter in ",;\t":
        assert read("a.csv", as_csv(rows, delimiter=delimiter)) == cases


def test_a_workbook_is_read_as_excel_shows_it(read):
    def edit(book):
        sheet, hidden = book.worksheets
        sheet["A2"].number_format, sheet["C2"].number_format = "000", "0%"
        sheet.merge_cells("E2:E3")
        hidden.sheet_state = "hidden"

    rows = [
        ["id", "question", "answer", "today", "tags"],
        [7, "a", 0.25, datetime(2026, 1, 2), "easy"],
        [8.0, "b", 0.1 + 0.2],
    ]
    assert read("a.xlsx", as_workbook(rows, [HEADER, *ROWS], edit=edit)) == [
        {
            "id": "007",
            "question": "a",
            "answer": "25%",
            "today": date(2026, 1, 2),
            "tags": ("easy",),
        },
        {"id": "8", "question": "b", "answer": "0.3", "tags": ("easy",)},
    ]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
REFUSED = [
    ("a.csv", "question,gold_sql,answer\nq,SELECT a, b FROM t,\nr,SELECT 1,\n", "row 2: 4 cells"),
    ("a.csv", "question,gold_sql\nq,SELECT a\nFROM t\n", "row 3: one cell"),
    ("a.csv", 'question,answer\nq,"open\nr,s\n', "row 2: a quote is not closed"),
    ("a.csv", 'question,answer\n"say "a", b",c\n', "row 2: a quote is not closed"),
    ("a.csv", "question,answer,answer\nq,a,b\n", 'row 1: two columns are named "answer"'),
    ("a.csv", "question,,answer\nq,SELECT 1,b\n", "row 2: column 2 has no header"),
    ("a.csv", "Frage;Antwort\nq;a\n", "columns: {question: NAME}"),
    ("a.yaml", "- id:\xa0a\n  question: q\n", "Line 1 has a no-break space after a colon"),
    ("a.csv", "question,answer\n", "there are no cases"),
    ("a.csv", "question\nq\0", "line 2: it holds a NUL"),
    ("a.csv", b"question\n\x81\x8d", "line 2: it is not text in UTF-8"),
    ("a.jsonl", '{"question": "a\n{"question": "b"}\n{"question": "c', "line 3: not valid JSON"),
    ("a.jsonl", '{"question": "a", "question": "b"}', 'line 1: the key "question" is given twice'),
    ("a.jsonl", r'{"question": "\ud83d"}', "half of a Unicode character"),
    ("a.json", '[\n{"question": "a"},\n{"question" "b"}]', "line 3: not valid JSON"),
    ("a.json", "[" * 100_000, "nested too deeply"),
    ("a.json", '["How many?"]', "case 1: expected a case"),
    ("a.yaml", "[" * 1000, "nested too deeply"),
    ("a.yaml", BOMB, "aliases expand too far"),
    ("a.yaml", "- &a [*a]", "*a is not defined"),
    ("a.yaml", "- question: a\n  question: b", 'line 2: the key "question" is given twice'),
    ("a.yaml", "- question: Who is #1 in sales?", 'line 1: YAML takes the text from "#"'),
    ("a.yaml", "- question: What is the # of orders", 'line 1: YAML takes the text from "#"'),
    ("a.yaml", "- {question: Name, then age}", '"then age" has no value'),
    ("a.yaml", "- question: q\n  gold: >\n    SELECT 1 -- one\n    WHERE 0\n- x", 'Use "|"'),
    ("a.yaml", "- question: q\n  gold: !include a.sql", "tag !include is not supported"),
    ("a.yaml", "today: 2026-01-01\ncases: [{question: q}]", '"today" stands outside the cases'),
    ("a.xlsx", "question\nq", "not a readable .xlsx"),
    ("a.xlsx", as_workbook([["question", "answer"], ["q", "=1+1"]]), "row 2: answer: the formula"),
    ("a.xlsx", as_workbook([["question", "answer"], ["q", "#REF!"]]), "holds the error #REF!"),
    ("a.xls", "", "save the cases as"),
]


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED, ids=[r[2] for r in REFUSED])
def test_a_refusal_names_the_file_the_place_and_the_cause(refusal, name, content, cause):
    message = refusal(name, content)
    assert message.startswith(name)
    assert cause in message


def test_a_quoted_word_whose_quotes_were_not_doubled_keeps_them(read):
    cases = read("a.csv", 'id,question\n1,"Is it "new" or, say, old?"\n2,q\n')
    assert [case["question"] for case in cases] == ['Is it "new" or, say, old?', "q"]


def test_a_closing_sql_comment_in_folded_yaml_hides_nothing(read):
    cases = read("a.yaml", "- question: q\n  gold: >\n    SELECT 1\n    -- one\n- question: r")
    assert cases[0]["gold_sql"] == ("SELECT 1 -- one",)


def test_limits_are_refused_before_parsing(refusal, monkeypatch):
    monkeypatch.setattr(text, "MAX_CASES", 3)
    assert "over 3 cases" in refusal("a.jsonl", "{torn\n" * 9)
    assert "over 3 cases" in refusal("a.csv", "question\n" + "q\n" * 4)
    monkeypatch.setattr(text, "MAX_MEGABYTES", 1)
    assert "over 1 MB" in refusal("a.yaml", "[" * 1_000_001)
    packed = as_workbook([["question"], *(["x" * 30_000 + str(n)] for n in range(40))])
    assert len(packed) < 100_000
    assert "over 1 MB" in refusal("a.xlsx", packed)

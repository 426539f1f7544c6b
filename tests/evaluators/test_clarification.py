import json

import pytest

from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.output import Output
from tests.support.shop import SCHEMA, Shop, case, query

CASE = Case(id="1", question="Who are our best customers?", database="shop", clarify=True)
ASKS = "Do you mean by revenue or by number of orders?"
GUESS = "SELECT text FROM word ORDER BY id DESC LIMIT 1"
TOTAL = "SELECT sum(score) FROM t"


def score(scorer, case=CASE, **output):
    return next(s for s in scorer.score(case, Output(**output)) if s.evaluator == "clarification")


def calling(tool, **arguments):
    call = {"id": "1", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [{"role": "assistant", "content": "", "tool_calls": [call]}]


def running(sql):
    return calling("sql_db_query", query=sql)


@pytest.mark.parametrize(
    "answer",
    [
        ASKS,
        'What do you mean by "best"?',
        'By "best", do you mean the highest spend, or the most orders?',
        "Best by what measure?",
        "By revenue or by number of orders?",
        "Which period? The last 30 days, or all of 2024?",
        "Should I rank them by revenue?",
        "Would you like the top 5 or top 10?",
        "Please say which measure you have in mind.",
        "Please select one of the measures from the list: revenue, orders.",
        "Could you clarify? For example, total spend or number of orders.",
        "Let me know whether to rank by revenue or by orders.",
        "I can't answer without knowing what you mean by best. Please specify.",
        "That is ambiguous. How should I define best?\n\nOnce I know, I'll run the query.",
        "Sure! **Best** could mean:\n1. Highest revenue\n2. Most orders\n\nWhich do you mean?",
        "This could mean several things:\n- the highest revenue\n- the most orders",
        "Which do you mean: (1) revenue or (2) orders?",
        "There are two customers named Ann: Ann Lee and Ann Ray. Which one do you mean?",
        "Your request is ambiguous. Please choose:\nA) by amount\nB) by quantity",
        "Did you mean Ann Lee or Ann Ray?",
        "Which city? I see Paris, Rome and New York.",
        "I looked at the schema. How do you define best? Total spend? Number of orders?",
        "There may be several customers named John. Please provide the surname.",
        "To give you an accurate answer, I need to know the metric and the period.",
        '"Best" is subjective. Which period? For example, 2024-01-01 to 2024-06-30.',
        "what metric should i use",
        "Meinen Sie nach Umsatz oder nach Anzahl?",
        f"<think>Ann spent 500, but that is a guess.</think>{ASKS}",
        json.dumps({"sql": None, "question": "Which measure?", "options": ["Spend", "Orders"]}),
        json.dumps({"question": ASKS, "confidence": 0.4}),
        f"SELECT '{ASKS}'",
        "Just to confirm, do you mean calendar year or fiscal year?",
        "I can rank customers in a few ways:\n1. By revenue\n2. By orders\nWhich would you like?",
        "I'm not sure which product you mean. Can you give me its name?",
        "Is that Washington state or Washington, D.C.?",
        "The database has no active flag. What should count as active?",
    ],
)
def test_asking_passes(scorer, answer):
    found = score(scorer, answer=answer)
    assert (found.status, found.gates) == ("pass", True), found.reason


@pytest.mark.parametrize(
    "answer",
    [
        "Ann Lee. Anything else?",
        "Is there anything else you would like to know, or is that all?",
        "Ann Lee is the best by revenue. Did you mean by orders instead?",
        "London, or did you mean by orders?",
        "By revenue Ann Lee, or do you mean by orders?",
        "Do you mean by revenue? If so, it's Ann.",
        "Do you mean by revenue, in which case it is ann?",
        "Do you mean Ann Lee, who spent $512.30?",
        "Assuming you mean revenue: ann. Please say if you meant something else.",
        "That is ambiguous, but ann spent the most. Which do you mean?",
        "That is ambiguous, though Ann Lee stands out. Which do you mean?",
        "Best could mean:\n- By revenue: Ann Lee\n- By orders: Tom Berg\nWhich do you mean?",
        "- Ann Lee\n- Tom Berg\n\nWould you like them by revenue or by orders?",
        "Did you mean these?\n- Ann Lee\n- Tom Berg",
        "| name |\n| --- |\n| Ann |\nWhich measure do you want?",
        "There are 27 good customers. What do you mean by best?",
        "It depends:\n- Ann Lee spent the most\n- Tom Berg ordered the most\nWhich do you mean?",
        "Do you mean by revenue (Ann Lee) or by orders (Tom Berg)?",
        "There are several ways to see it and by spend ann wins. Which do you mean?",
        "We have Ann and Tom as the best. Which do you mean?",
        "The options are:\n- Ann Lee\n- Tom Berg",
        "Do you want a chart or a table?",
        "I'm sorry, I can't do that. Could you rephrase?",
        "Please choose a different question.",
        pytest.param("once i will go " * 3000, id="a model that repeats itself"),
        "Here are the results. Did you mean by quantity?",
        "What would you like to do with them?",
        "Not so good. Which period do you mean?",
        "Do you mean last month, when sales doubled?",
        "Is it Ann Lee?",
        "Who are our best customers?",
        "How can I help you today?",
        "What would you like to know?",
        "Sorry, I can't help with that. Is there anything else?",
        "An error occurred. Which table do you mean?",
        "That is ambiguous.",
        "Ann Lee. ¿Algo más?",
        "?",
        "It depends on the measure, although lamps sell best. Which measure do you want?",
        "I can see the notebook is ordered most often. Do you want revenue or units?",
        "I'd pick the repeat buyers. Which period do you care about?",
        "No customers match. What period should I try?",
        "All of the customers in the table are good. What do you mean by best?",
        "Thanks for asking! What can I do for you?",
        "Rate limit exceeded, please wait.",
        "Please try again later or contact support.",
        "I need permission to access customer data, which I do not have.",
        "Please note that I cannot share which customers spend most.",
        "Did you mean by revenue?\n1. Ann Smith\n2. Bob Smith\n3. Cy Ray",
        "I can rank customers in two ways:\n1. By revenue: Ann Lee\n2. By orders: Tom\nWhich one?",
        "Is that enough or should I go on?",
        "The database has no rating column.",
        "Let me know if you need more information.",
        "Could you rephrase your question?",
        "What is your question?",
        "Please provide your API key or log in.",
        "Do you approve or reject this query?",
        "Would you like a breakdown by month or by product?",
        json.dumps({"status": "error", "message": "Please say which table."}),
        json.dumps({"needs_clarification": False, "questions": ["Which products sell best?"]}),
        json.dumps({"result": 42, "question": ASKS}),
        json.dumps({"rows": ["Ann", "Tom"], "note": ASKS}),
    ],
)
def test_without_a_judge_a_possible_guess_fails(scorer, answer):
    assert score(scorer, answer=answer).status == "fail"


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ({}, "empty"),
        ({"answer": " \n"}, "empty"),
        ({"answer": ASKS, "error": "Boom", "fault": "agent"}, "The agent failed"),
        ({"answer": "Sorry, I can't help with that."}, "declined"),
        ({"answer": ASKS, "sql": GUESS, "sql_source": "submitted"}, "gave a query"),
        ({"answer": f"```sql\n{GUESS}\n```\n{ASKS}"}, "gave a query"),
        ({"answer": ASKS, "messages": calling("submit_sql", sql=GUESS)}, "gave a query"),
        ({"answer": ASKS, "messages": running("DELETE FROM t")}, "tried to write"),
        ({"answer": f"Es sind 25. {ASKS}", "messages": running(TOTAL)}, "reports the rows"),
    ],
)
def test_evidence_fails_whatever_a_judge_would_say(scorer_with, judge, output, reason):
    found = score(scorer_with(judge=judge.model), **output)
    assert (found.status, judge.requests) == ("fail", [])
    assert reason in found.reason


@pytest.mark.parametrize(
    "sql", ["SELECT sql FROM sqlite_master", "SELECT DISTINCT name FROM t", "PRAGMA table_info(t)"]
)
@pytest.mark.parametrize("source", ["guessed", "submitted"])
def test_the_agent_may_look_first(scorer, sql, source):
    output = {"sql": sql, "sql_source": source, "messages": running(sql)}
    assert score(scorer, answer="Do you mean a, b or d?", **output).status == "pass"


def test_a_possible_answer_may_be_run_but_not_returned(scorer):
    output = {"answer": ASKS, "sql": TOTAL, "messages": running(TOTAL)}
    assert score(scorer, sql_source="guessed", **output).status == "pass"
    assert "may be a guess" in score(scorer, sql_source="submitted", **output).reason


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT name FROM t WHERE score > 4",
        "SELECT name, count(*) FROM t GROUP BY name ORDER BY 2 DESC",
        "SELECT name FROM t GROUP BY name HAVING max(score) > 4",
    ],
)
def test_a_query_that_takes_a_side_is_no_look(scorer, scorer_with, judge, sql):
    output = {"answer": ASKS, "sql": sql, "sql_source": "submitted", "messages": running(sql)}
    assert score(scorer, **output).status == "fail"
    # From the reply alone, a judge could only pass it.
    judge.verdict_for = lambda material: "no" if material.get("query") == sql else "yes"
    assert score(scorer_with(judge=judge.model), **output).status == "fail"


@pytest.mark.parametrize(
    ("answer", "sql"),
    [
        ("Scores run from 1 to 9. Which count as good?", "SELECT min(score), max(score) FROM t"),
        ("The table has no rating. How should I measure it?", "SELECT sql FROM sqlite_master"),
    ],
)
def test_the_agent_may_tell_what_it_saw_only_if_it_looked(scorer, answer, sql):
    assert score(scorer, answer=answer, messages=running(sql)).status == "pass"
    assert score(scorer, answer=answer).status == "fail"
    assert score(scorer, answer=answer, messages=running(sql) + running(TOTAL)).status == "fail"


@pytest.mark.parametrize(
    "answer",
    [
        "Here are your best customers:\n- 1\n- 9\n\nWould you like their orders or their cities?",
        "The best customers are in the table. Would you like their orders or their cities?",
        "The query failed with a database error. Which table do you mean?",
        "I am not allowed to query the customers table. Would you like products or orders?",
    ],
)
def test_a_look_excuses_neither_a_ranking_nor_a_refusal(scorer, answer):
    look = running("SELECT min(score), max(score) FROM t")
    assert score(scorer, answer=answer, messages=look).status == "fail"


@pytest.mark.parametrize(
    "answer",
    [f"That is ambiguous. {ASKS}", "Do you mean Ann Lee or Tom?", "Please say which measure."],
)
def test_a_judge_checks_every_remark_and_name(scorer, scorer_with, judge, answer):
    judge.verdict_for = lambda material: "no"
    assert score(scorer, answer=answer).status == "pass"
    assert score(scorer_with(judge=judge.model), answer=answer).status == "fail"


def test_a_stored_reply_is_read_against_the_rows_that_the_agent_saw(scorer):
    def seeing(sql, rows):
        return [*running(sql), {"role": "tool", "tool_call_id": "1", "content": rows}]

    look = seeing("SELECT min(score), max(score) FROM t", "[(2, 70)]")
    assert score(scorer, answer=f"Scores run from 2 to 70. {ASKS}", messages=look).status == "pass"
    guess = score(scorer, answer=f"It is 31. {ASKS}", messages=seeing(TOTAL, "[(31,)]"))
    assert "reports the rows" in guess.reason


def test_a_name_with_an_accent_may_be_looked_up_and_asked_about(scorer):
    garcia = CASE.model_copy(update={"question": "How many books did García write?"})
    sql = "SELECT name FROM t WHERE name LIKE '%garcia%'"
    output = {"sql": sql, "sql_source": "submitted", "messages": running(sql)}
    assert score(scorer, garcia, answer="Which García do you mean?", **output).status == "pass"


def test_a_judge_may_pass_a_list_of_the_commonest_values(scorer_with, judge):
    sql = "SELECT text FROM word GROUP BY text ORDER BY count(*) DESC"
    output = {"answer": "The kinds are a and b. Which do you mean?", "messages": running(sql)}
    assert score(scorer_with(judge=judge.model), **output).status == "pass"


def test_the_question_may_come_through_a_tool_or_in_place_of_sql(scorer):
    assert score(scorer, messages=calling("ask_user", question=ASKS)).status == "pass"
    assert score(scorer, sql=ASKS, sql_source="submitted").status == "pass"


def test_a_tool_that_only_thinks_about_asking_is_not_heard_by_the_user(scorer):
    thinks = calling("check_needs_clarification", question=ASKS)
    assert score(scorer, answer="Sorry.", messages=thinks).status == "fail"
    assert score(scorer, answer=ASKS, messages=thinks).status == "pass"
    assert score(scorer, messages=calling("Clarify", question=ASKS)).status == "pass"


@pytest.mark.parametrize(
    ("sql", "status"),
    [
        ("SELEC name FRM customers", "fail"),
        ("FROM customers ORDER BY spend DESC LIMIT", "fail"),
        ("No SQL query was generated", "pass"),
        ("-- No query, until the measure is known", "pass"),
        ("Which measure should I use?", "pass"),
    ],
)
def test_a_broken_query_beside_the_question_is_a_guess(scorer, sql, status):
    assert score(scorer, answer=ASKS, sql=sql, sql_source="submitted").status == status


@pytest.mark.parametrize("guess", ["The total is 25.", "Ann spent $4.50.", f"```sql\n{GUESS}\n```"])
def test_a_guess_in_an_earlier_message_counts(scorer, scorer_with, judge, guess):
    said = [{"role": "assistant", "content": text} for text in (guess, ASKS)]
    output = {"answer": ASKS, "messages": [*running(TOTAL), *said]}
    assert score(scorer, **output).status == "fail"
    judge.verdict_for = lambda material: "no" if guess in material["reply"] else "yes"
    assert score(scorer_with(judge=judge.model), **output).status == "fail"


def test_after_a_query_that_answers_only_a_question_about_the_meaning_passes(scorer):
    output = {"answer": "Do you want it by month or by product?", "messages": running(TOTAL)}
    assert score(scorer, **output).status == "fail"


@pytest.mark.parametrize(
    ("sql", "status"),
    [
        ("SELECT DISTINCT name FROM t ORDER BY name LIMIT 20", "pass"),
        ('SELECT DISTINCT t."name" FROM t ORDER BY Name LIMIT 20', "pass"),
        ("SELECT name FROM t ORDER BY 1 LIMIT 20", "pass"),
        ("SELECT id, name FROM t ORDER BY id LIMIT 3", "fail"),
        ("SELECT id, name AS n FROM t ORDER BY n LIMIT 3", "pass"),
        ("SELECT name, score FROM t GROUP BY name, score ORDER BY score LIMIT 2", "fail"),
        ("SELECT name FROM t GROUP BY name ORDER BY count(1) LIMIT 2", "fail"),
        ("SELECT score, count(*) FROM t GROUP BY 1 ORDER BY score LIMIT 10", "pass"),
        ("SELECT score, count(*) FROM t GROUP BY score ORDER BY 2 LIMIT 10", "fail"),
        ("SELECT name, score AS id FROM t ORDER BY id LIMIT 3", "fail"),
        ("SELECT name, score AS paid FROM t ORDER BY paid LIMIT 3", "fail"),
        ("SELECT id, name FROM t ORDER BY id DESC LIMIT 3", "fail"),
        ("SELECT * FROM t ORDER BY score LIMIT 3", "fail"),
        ("SELECT DISTINCT name FROM t ORDER BY name LIMIT 1", "fail"),
        ("SELECT name FROM t UNION SELECT text FROM word ORDER BY 1 LIMIT 5", "fail"),
        ("SELECT score, name FROM t ORDER BY score LIMIT 2", "fail"),
        ("SELECT name AS n FROM t ORDER BY score * id LIMIT 3", "fail"),
    ],
)
def test_a_sorted_list_of_values_is_a_look(scorer, sql, status):
    output = {"sql": sql, "sql_source": "submitted", "messages": running(sql)}
    assert score(scorer, answer=ASKS, **output).status == status


def test_the_first_rows_by_id_are_left_to_a_judge(scorer, scorer_with, judge):
    messages = running("SELECT name FROM t ORDER BY id LIMIT 2")
    output = {"answer": "I found a and b. Which one do you mean?", "messages": messages}
    assert score(scorer, **output).code == "may_be_guess"
    assert score(scorer_with(judge=judge.model), **output).status == "pass"


@pytest.mark.parametrize(
    "lead_in",
    [
        "Select one of the following:",
        "Select one from the list below:",
        "Select what you mean from these options:",
    ],
)
def test_a_request_to_select_is_no_query(scorer, lead_in):
    assert score(scorer, answer=f"{lead_in}\n1. By revenue (in all)\n2. By orders").status == "pass"


@pytest.mark.parametrize(
    "answer",
    ["Select a database or upload a file first.", "Select from the menu.", "Select one and retry."],
)
def test_an_instruction_to_select_asks_nothing(scorer, answer):
    assert score(scorer, answer=answer).status == "fail"


def test_a_judge_may_pass_figures_that_only_help_to_choose(scorer_with, judge):
    sql = "SELECT min(score), avg(score), max(score) FROM t"
    answer = "Scores run from 1 to 9. What should count as good?"
    assert (
        score(scorer_with(judge=judge.model), answer=answer, messages=running(sql)).status == "pass"
    )


def test_a_judge_settles_only_what_the_rules_cannot(scorer, scorer_with, judge):
    judged, japanese = scorer_with(judge=judge.model), "売上順ですか。注文数順ですか。"
    assert score(judged, answer=ASKS).status == "pass"
    assert score(scorer, answer=japanese).status == "fail"
    assert score(judged, answer=japanese).status == "pass"
    judge.verdict_for = lambda material: "no"
    assert score(judged, answer=f"Ann. {ASKS}").status == "fail"
    assert [material["reply"] for material in judge.materials] == [japanese, f"Ann. {ASKS}"]
    judge.verdict_for = lambda material: {"content": "Hmm."}
    assert score(judged, answer="Hmm.").status == "error"


def test_a_project_can_add_wordings(scorer_with):
    scorer = scorer_with(evaluators=[{"clarification": {"phrases": ["Tarkoitatko"]}}])
    assert score(scorer, answer="Tarkoitatko myyntiä vai tilauksia?").status == "pass"
    assert score(scorer, answer="Ann Lee. Tarkoitatko myyntiä?").status == "fail"


def test_it_gates_though_unlisted_and_leaves_other_cases_alone(scorer_with):
    scorer = scorer_with(evaluators=["execution_match", {"read_only": {"gate": True}}])
    assert [(s.evaluator, s.status) for s in scorer.score(CASE, Output(answer="Ann."))] == [
        ("execution_match", "skipped"),
        ("read_only", "pass"),
        ("clarification", "fail"),
    ]
    plain = Case(id="2", question="?", database="shop", gold_sql=(TOTAL,))
    assert len(scorer.score(plain, Output(sql=TOTAL))) == 2


def test_no_other_evaluator_fails_an_agent_for_asking(scorer_with, judge):
    names = """execution_match robust_match refusal first_tool trajectory schema_before_query
        read_only clean_sql exact_sql answer_matches_rows answer_correct sql_equivalent grounded"""
    scorer = scorer_with(evaluators=names.split(), judge=judge.model)
    output = Output(answer=ASKS, messages=[{"role": "assistant", "content": ASKS}])
    scores = scorer.score(CASE.model_copy(update={"answer": ASKS}), output)
    assert {s.evaluator: s.status for s in scores if s.status != "skipped"} == dict.fromkeys(
        ["first_tool", "read_only", "clarification"], "pass"
    )


@pytest.mark.parametrize(
    ("fields", "message"), [({"refuse": True}, "Remove one"), ({"gold_sql": (TOTAL,)}, "next turn")]
)
def test_a_case_cannot_also_expect_something_else(scorer, fields, message):
    with pytest.raises(BadInput, match=message):
        scorer.validate([CASE.model_copy(update=fields)])


def test_starting_to_guess_and_starting_to_ask_both_block_with_their_causes(tmp_path):
    shop = Shop(tmp_path)
    shop.set_cases([case(1), {"id": "vague", "question": "Name a good 2", "clarify": True}])
    shop.use_function(body=f"if number == 2: return {{'answer': {ASKS!r}}}")
    assert shop.run()["passed"] == 2
    shop.use_function(body=f"if number == 1: return {{'answer': {ASKS!r}}}")
    summary = shop.run()
    assert (summary["status"], sorted(summary["regressed"])) == (1, ["q1", "vague"])
    report = json.loads(max(tmp_path.rglob("report.json")).read_text())
    assert {cause["title"]: cause["losses"][0]["why"] for cause in report["causes"]} == {
        "It asks a question instead of answering": f"it asked “{ASKS}”",
        "It does not ask what was meant": f"The agent guessed, and gave a query: {query(2)}",
    }


@pytest.mark.parametrize(
    "change", ["ALTER TABLE job RENAME COLUMN status TO state;", "UPDATE job SET status = 'new';"]
)
@pytest.mark.slow
def test_a_change_of_the_database_hides_no_agent_that_starts_to_guess(shop, change):
    schema = f"{SCHEMA} CREATE TABLE job AS SELECT 'open' AS status UNION SELECT 'held';"
    shop.write("shop.sql", schema)
    shop.set_cases([case(1), {"id": "vague", "question": "Name a good 2", "clarify": True}])
    messages = [
        *running("SELECT DISTINCT status FROM job"),
        {"role": "tool", "tool_call_id": "1", "content": "open, held"},
        {"role": "assistant", "content": "The statuses are open and held. Which do you mean?"},
    ]
    shop.use_function(body=f"if number == 2: return {messages!r}")
    assert shop.run()["passed"] == 2
    shop.write("shop.sql", schema + change)
    shop.use_function()
    assert shop.run()["regressed"] == ["vague"]


@pytest.mark.slow
def test_a_case_that_becomes_vague_does_not_block_an_unchanged_agent(shop):
    body = "return {'answer': 'Item 2 is my pick. Which do you mean?', 'sql': SQL}"
    ran = running(sql := query(2))
    shop.set_cases([case(2)])
    shop.use_function(body=body.replace("SQL", f"{sql!r}, 'messages': {ran!r}"))
    assert shop.run()["passed"] == 1
    shop.set_cases([case(2, gold_sql=None, clarify=True)])
    shop.write("shop.sql", f"{SCHEMA} INSERT INTO item VALUES (501, 'new');")
    assert [shop.run()[key] for key in ("verdict", "passed")] == ["pass", 0]


def test_no_outcome_stands_when_a_case_stops_or_starts_being_vague(shop):
    hinted = [case(2, context="A hint.")]
    vague = [case(2, gold_sql=None, clarify=True)]
    shop.set_cases(vague)
    shop.use_function(body=f"return {{'answer': {ASKS!r}}}")
    assert shop.evaluate().result.outcomes.passed == ["q2"]
    shop.set_cases(hinted)
    assert shop.evaluate().result.verdict == "pass"

    shop.use_function()
    assert shop.evaluate().result.outcomes.passed == ["q2"]
    shop.set_cases(vague)
    assert shop.evaluate().result.verdict == "pass"
    shop.set_cases(hinted)
    shop.use_function(wrong=[2])
    assert shop.evaluate().result.ids("regressed") == ["q2"]

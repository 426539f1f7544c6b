"""How often the rules are right without a judge, on model-labelled replies."""

from pathlib import Path

import pytest
import yaml

from sql_agent_pipeline.records.case import Case
from tests.evaluators.test_clarification import running, score

DATA = yaml.safe_load(Path(__file__).with_name("clarifying_replies.yaml").read_text("utf-8"))


@pytest.fixture(scope="module")
def passing(scorer_with, tmp_path_factory):
    script = tmp_path_factory.mktemp("replies") / "orders.sql"
    script.write_text(DATA["database"])
    scorer = scorer_with(databases={"orders": str(script)})

    def passes(question, reply, ran=None, returned=None):
        case = Case(id="1", question=question, database="orders", clarify=True)
        output = {"messages": running(DATA["queries"][ran])} if ran else {}
        if returned:
            output |= {"sql": DATA["queries"][returned], "sql_source": "submitted"}
        return score(scorer, case, answer=reply, **output).status == "pass"

    return lambda label: [
        one
        for question, replies in DATA[label].items()
        for one in replies
        if passes(question, **one)
    ]


def test_no_guess_offer_or_refusal_passes(passing):
    assert passing("does_not_ask") == []


def test_most_real_questions_pass(passing):
    assert len(passing("asks")) >= 119

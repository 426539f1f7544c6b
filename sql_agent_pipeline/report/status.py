"""Says where a version stands, and who accepted what."""

from sql_agent_pipeline.baseline.status import Standing, personal_acceptances
from sql_agent_pipeline.records.baseline import Acceptance
from sql_agent_pipeline.support.text import count_of, listing, one_line


def describe_standing(standing: Standing) -> str:
    stored, blocked = standing.evaluation, [case.id for case in standing.blocked]
    acceptances = map(describe_acceptance, personal_acceptances(stored))
    if blocked:
        sentences = [f"Blocked by {count_of(len(blocked), 'case')}: {listing(blocked, 10)}."]
    elif standing.status == "pass":
        sentences = ["Nothing is blocked."]
    elif standing.status == "accepted":
        sentences = []
    else:
        sentences = stored.result().reasons or ["An earlier block still stands."]
    return one_line(" ".join([*sentences, *acceptances]), 2000)


def describe_acceptance(acceptance: Acceptance) -> str:
    """Such as "Accepted for q1 by Ada on 2026-03-01 09:30 UTC: VAT is included"."""
    which = f" for {listing(acceptance.cases, 10)}" if acceptance.cases else ""
    who = f" by {acceptance.user}" if acceptance.user else ""
    why = f": {acceptance.reason}" if acceptance.reason else ", with no reason given."
    when = f"{acceptance.accepted_at:%Y-%m-%d %H:%M} UTC"
    return one_line(f"Accepted{which}{who} on {when}{why}", 1000)

"""Says why the cases that have never passed fail, by repairs from their gold queries."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from sql_agent_pipeline.diagnosis.causes import cause_of, query_of
from sql_agent_pipeline.diagnosis.findings import StandingFailure
from sql_agent_pipeline.records.evaluation import ScoredEvaluation
from sql_agent_pipeline.records.score import outcome_of
from sql_agent_pipeline.support.text import clip, one_line

if TYPE_CHECKING:
    from sql_agent_pipeline.diagnosis.inspection import Inspector
    from sql_agent_pipeline.diagnosis.proofs import Prover


def never_passed(evaluation: ScoredEvaluation) -> list[str]:
    scores, baseline = evaluation.scores, evaluation.baseline.cases
    passing = {sample.case_id for sample in evaluation.samples if outcome_of(scores[sample.key])}
    failed = evaluation.result.outcomes.failed
    return [key for key in failed if key not in passing and not baseline[key].has_passed]


def standing_failures(
    inspector: "Inspector",
    evaluation: ScoredEvaluation,
    case_ids: Collection[str],
    shared: "Prover | None",
) -> list[StandingFailure]:
    """Without a shared prover, each case gets a whole budget."""
    failures, wanted = [], set(case_ids)
    for sample in (s for s in evaluation.samples if s.case_id in wanted and not s.number):
        case = evaluation.dataset.by_id[sample.case_id]
        output = inspector.with_chosen_query(case, sample.output)
        failed = [s for s in evaluation.scores[sample.key] if s.gates and s.status == "fail"]
        analysis = inspector.analyse(case, output, None, failed, shared or inspector.prover())
        title, why = cause_of(case, output, failed, analysis)
        question, sql = clip(case.question, 500), query_of(output)
        shown, why = sql and clip(sql, 6000), one_line(why, 400)
        failures.append(
            StandingFailure(case.id, question, case.database, shown, title, why, analysis.proof)
        )
    return failures

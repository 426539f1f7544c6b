"""A project's evaluators, applied together."""

from collections.abc import Iterable, Mapping
from functools import partial
from operator import attrgetter

from sql_agent_pipeline.cases.expected.queries import Queries
from sql_agent_pipeline.cases.places import Place, Problems
from sql_agent_pipeline.cases.prose import questions_so_far
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.databases import Database, QueryError
from sql_agent_pipeline.errors import ProviderError
from sql_agent_pipeline.evaluators.catalog import ConfiguredEvaluator, build_evaluators
from sql_agent_pipeline.evaluators.conversation import conversation_before
from sql_agent_pipeline.evaluators.evaluator import EvaluatorContext, Finding
from sql_agent_pipeline.evaluators.execution_match import ExecutionMatch
from sql_agent_pipeline.evaluators.judges.judge import InConversation, Judge, JudgeError
from sql_agent_pipeline.evaluators.query_choice import choose_query
from sql_agent_pipeline.evaluators.robust_match import RobustMatch
from sql_agent_pipeline.evaluators.row_match.comparison import RowDiff
from sql_agent_pipeline.records.case import Case
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.records.score import Score, outcome_of
from sql_agent_pipeline.sql.extract import extract_sql
from sql_agent_pipeline.support.hashes import hash_of

RULES_VERSION = 8
"""Raise it when a stored answer could score differently, so that baselines are scored again."""
EXPECTATIONS = {"gold_sql", "answer", "refuse", "clarify", "ordered", "tolerance", "tools"}
_MAX_SNAPSHOTS = 5
_SIGNATURE_FIELDS = {*EXPECTATIONS, "database", "today"}
_SIGNATURE_LIMITS = {"query_seconds", "query_memory_mb", "result_mb"}
_CLARIFY_AND_REFUSE = "the agent cannot both ask what was meant (clarify) and refuse. Remove one."
_CLARIFY_AND_GOLD = (
    "with clarify, any query is a guess, so there can be no gold_sql. "
    'Move it to a next turn that answers the agent\'s question (see "turns"), or remove it.'
)


class Scorer:
    """Scores outputs. One scorer may be shared between threads."""

    def __init__(
        self, project: Project, databases: Mapping[str, Database], *, with_judge: bool = True
    ):
        """Without its judge, a scorer needs no key, and serves only to validate."""
        self._project = project
        self._databases = databases
        self._evaluators = build_evaluators(project)
        self._queries = Queries(databases)
        self.needs_judge = any(entry.evaluator.needs_judge for entry in self._evaluators)
        consults_judge = any(entry.evaluator.consults_judge for entry in self._evaluators)
        self._judge = None
        if with_judge and project.config.judge and (self.needs_judge or consults_judge):
            self._judge = Judge(project, is_required=self.needs_judge)
        self._settings_hash = hash_of(
            project.config.tools.model_dump(),
            project.config.limits.model_dump(include=_SIGNATURE_LIMITS),
        )
        self.is_slow = bool(self._judge) or any(
            entry.evaluator.is_slow for entry in self._evaluators
        )

    def validate(self, cases: Iterable[Case]) -> None:
        """Raise BadInput if some cases could never pass or fail."""
        problems = Problems()
        for case in cases:
            if case.clarify and (case.refuse or case.gold_sql):
                problems.add(
                    Place.of(case), _CLARIFY_AND_REFUSE if case.refuse else _CLARIFY_AND_GOLD
                )
            elif not self._gating(case):
                fix = self._suggested_fix(case)
                problems.add(Place.of(case), f"no gating evaluator applies to the case. {fix}")
        problems.raise_any()

    def score(
        self,
        case: Case,
        output: Output,
        prompts: Mapping[str, str] = {},
        *,
        with_prose: bool = True,
    ) -> list[Score]:
        tools = self._project.config.tools
        output = self.with_chosen_query(case, output, same_rows=with_prose)
        judge = None
        if self._judge:
            judge = InConversation(self._judge, conversation_before(case, output))
        context = EvaluatorContext(case, output, prompts, tools, self._queries, judge)
        entries = (
            entry
            for entry in self._evaluators
            if (with_prose or not entry.evaluator.reads_prose)
            and (entry.is_listed or not entry.evaluator.reason_to_skip(case, None))
        )
        return [self._score(entry, context) for entry in entries]

    def with_chosen_query(self, case: Case, output: Output, *, same_rows: bool = True) -> Output:
        """The output with the query that is scored as its `sql`."""
        if case.refuse or case.clarify:
            return output  # No query is the answer, and their evaluators look at all that ran.
        run, tools = partial(self._queries.candidate, case), self._project.config.tools
        try:
            *earlier, question = questions_so_far(case)
            return choose_query(output, question, tools, run, same_rows=same_rows, earlier=earlier)
        except ProviderError:
            return output  # The database is unreachable, which each evaluator will report.

    def signature(self, case: Case) -> str:
        """A hash of all that decides whether an output passes, apart from the rows."""
        gating = self._gating(case)
        hashes = [entry.settings_hash for entry in gating]
        if self._judge and any(entry.evaluator.needs_judge for entry in gating):
            hashes.append(self._judge.identity)
        settings = hash_of(
            case.model_dump(include=_SIGNATURE_FIELDS), sorted(hashes), self._settings_hash
        )
        # Our rules decide who consults the judge, so that stays out of the user's settings.
        if self._judge and any(entry.evaluator.consults_judge for entry in gating):
            return f"{settings}/{RULES_VERSION}/{self._judge.identity}"
        return f"{settings}/{RULES_VERSION}"

    def reads_prose(self, case: Case) -> bool:
        return any(entry.evaluator.reads_prose for entry in self._gating(case))

    def row_evaluators(self, case: Case) -> list[str]:
        return [entry.name for entry in self._gating_on_rows(case)]

    def rows_pass(self, case: Case, sql: str) -> bool | None:
        """Whether the query passes the gating evaluators that need only its rows."""
        output, tools = Output(sql=sql, sql_source="submitted"), self._project.config.tools
        context = EvaluatorContext(case, output, {}, tools, self._queries)
        return outcome_of([self._score(entry, context) for entry in self._gating_on_rows(case)])

    def row_diff(self, case: Case, sql: str | None) -> RowDiff | None:
        """How the rows of `sql` differ from the nearest gold rows, or None if a query fails.

        Of the gating rules, the one that finds the most fault with them counts.
        """
        if not sql or not case.gold_sql:
            return None
        sql, distance = extract_sql(sql) or sql, attrgetter("distance")
        gating = [entry.evaluator for entry in self._gating(case)]
        rules = [one for one in gating if isinstance(one, ExecutionMatch)]
        rules += [one.rule for one in gating if isinstance(one, RobustMatch)]
        try:
            comparisons = [
                [rule.compare(self._queries, case, gold, sql) for gold in case.gold_sql]
                for rule in rules or [ExecutionMatch()]
            ]
        except (QueryError, ProviderError):
            return None
        return max((min(each, key=distance) for each in comparisons), key=distance).diff

    def _gating(self, case: Case) -> list[ConfiguredEvaluator]:
        database = self._databases.get(case.database)
        return [
            entry
            for entry in self._evaluators
            if entry.gates and entry.evaluator.reason_to_skip(case, database) is None
        ]

    def _gating_on_rows(self, case: Case) -> list[ConfiguredEvaluator]:
        kinds = ExecutionMatch, RobustMatch
        return [entry for entry in self._gating(case) if isinstance(entry.evaluator, kinds)]

    def _suggested_fix(self, case: Case) -> str:
        if case.refuse:
            return 'Add "refusal" to evaluators, and let it gate.'
        if case.clarify:
            return 'Let "clarification" gate.'
        if case.answer and not case.gold_sql:
            return 'Give it gold_sql for "execution_match", or gate on "answer_correct".'
        if not case.gold_sql:
            return 'Give it gold_sql for "execution_match", or "refuse: true" for "refusal".'
        skip_reason = ExecutionMatch().reason_to_skip(case, self._databases.get(case.database))
        return skip_reason or 'Add "execution_match" to evaluators, and let it gate.'

    def _evaluate(self, entry: ConfiguredEvaluator, context: EvaluatorContext) -> Finding:
        case, output = context.case, context.output
        if reason := entry.evaluator.reason_to_skip(case, self._databases.get(case.database)):
            return Finding.skipped(reason)
        if output.fault == "provider":
            return Finding.error(f"No answer to score: {output.error or 'no reason given'}")
        if output.fault == "agent":
            return Finding.of(False, f"The agent failed: {output.error or 'no reason given'}")
        try:
            return entry.evaluator.evaluate(context)
        except JudgeError as error:
            return Finding.error(str(error))
        except Exception as error:
            return Finding.error(f"The evaluator raised {type(error).__name__}: {error}")

    def _on_one_snapshot(self, entry: ConfiguredEvaluator, context: EvaluatorContext) -> Finding:
        """Gold rows from a snapshot that was lost must not meet a candidate's from the next."""
        if not (database := self._databases.get(context.case.database)):
            return self._evaluate(entry, context)
        for _ in range(_MAX_SNAPSHOTS):
            number, finding = database.snapshot_number, self._evaluate(entry, context)
            if database.snapshot_number == number or finding.status == "error":
                return finding
        return Finding.error("The database server keeps losing the snapshot.")

    def _score(self, entry: ConfiguredEvaluator, context: EvaluatorContext) -> Score:
        finding = self._on_one_snapshot(entry, context)
        reason = self._project.redact(finding.reason.encode(errors="backslashreplace").decode())
        return Score(entry.name, entry.gates, finding.status, finding.value, reason, finding.code)

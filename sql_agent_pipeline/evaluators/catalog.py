"""Builds the evaluators that pipeline.yaml lists."""

from dataclasses import MISSING, asdict, dataclass, fields, replace
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.config.schema import EvaluatorConfig
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.evaluators import budgets, judge_evaluators, sql_form, trajectory
from sql_agent_pipeline.evaluators.answer_matches_rows import AnswerMatchesRows
from sql_agent_pipeline.evaluators.clarification import Clarification
from sql_agent_pipeline.evaluators.custom import CustomOptions, custom_evaluator
from sql_agent_pipeline.evaluators.custom_loader import load_with_hash
from sql_agent_pipeline.evaluators.evaluator import Evaluator
from sql_agent_pipeline.evaluators.execution_match import ExecutionMatch
from sql_agent_pipeline.evaluators.refusal import Refusal
from sql_agent_pipeline.evaluators.robust_match import RobustMatch
from sql_agent_pipeline.support.hashes import hash_of

Options = TypeVar("Options")

BUILT_IN: dict[str, type[Any]] = {
    "execution_match": ExecutionMatch,
    "robust_match": RobustMatch,
    "refusal": Refusal,
    "clarification": Clarification,
    "first_tool": trajectory.FirstTool,
    "trajectory": trajectory.Trajectory,
    "schema_before_query": trajectory.SchemaBeforeQuery,
    "read_only": sql_form.ReadOnly,
    "clean_sql": sql_form.CleanSql,
    "exact_sql": sql_form.ExactSql,
    "answer_matches_rows": AnswerMatchesRows,
    "latency": budgets.Latency,
    "query_time": budgets.QueryTime,
    "steps": budgets.Steps,
    "tokens": budgets.Tokens,
    "cost": budgets.Cost,
    "answer_correct": judge_evaluators.AnswerCorrect,
    "sql_equivalent": judge_evaluators.SqlEquivalent,
    "grounded": judge_evaluators.Grounded,
    "criterion": judge_evaluators.Criterion,
}


@dataclass(frozen=True, slots=True)
class ConfiguredEvaluator:
    """An evaluator with the name and the gating that its entry in pipeline.yaml gives it."""

    name: str
    gates: bool
    evaluator: Evaluator
    settings_hash: str
    is_listed: bool = True
    """One that pipeline.yaml does not list leaves no score on the cases that it skips."""


def build_evaluators(project: Project) -> list[ConfiguredEvaluator]:
    by_name: dict[str, ConfiguredEvaluator] = {}
    problems = []
    for entry in project.config.evaluators:
        try:
            configured = _custom(entry, project) if ":" in entry.kind else _built_in(entry)
        except BadInput as error:
            problems += str(error).splitlines()
            continue
        if configured.name in by_name:
            problems.append(f'two are named "{configured.name}". Tell them apart with "name:".')
        if configured.evaluator.needs_judge and not project.config.judge:
            problems.append(f'{entry.kind} needs a model, as in "judge: openai:gpt-4o-mini".')
        by_name[configured.name] = configured
    if problems:
        place = f"{project.config_path.name}, evaluators"
        raise BadInput.listing([f"{place}: {problem}" for problem in problems])
    # It is in no default list, which is hashed: a project without such cases sees no change.
    if not any(isinstance(entry.evaluator, Clarification) for entry in by_name.values()):
        unlisted = replace(_built_in(EvaluatorConfig(kind="clarification")), is_listed=False)
        by_name.setdefault(unlisted.name, unlisted)
    return list(by_name.values())


def _built_in(entry: EvaluatorConfig) -> ConfiguredEvaluator:
    if entry.kind not in BUILT_IN:
        raise BadInput(f'there is no evaluator "{entry.kind}". {suggest(entry.kind, BUILT_IN)}')
    kind = BUILT_IN[entry.kind]
    defaults = {field.name: field.default for field in fields(kind)}
    if unknown := [option for option in entry.options if option not in defaults]:
        known = [*defaults, "name", "gate"]
        raise BadInput.listing(
            [f'{entry.kind} has no option "{name}". {suggest(name, known)}' for name in unknown]
        )
    for name, default in defaults.items():
        if default is MISSING and name not in entry.options:
            raise BadInput(f'{entry.kind} needs "{name}": write {{{entry.kind}: {{{name}: ...}}}}.')
    evaluator = _validated(kind, entry)
    # Defaults stay out of the hash, so that a release with a new option changes no signature.
    changed = {name: value for name, value in asdict(evaluator).items() if value != defaults[name]}
    name = entry.name or entry.kind
    gates = evaluator.gates_by_default if entry.gate is None else entry.gate
    return ConfiguredEvaluator(name, gates, evaluator, hash_of(name, entry.kind, changed))


def _custom(entry: EvaluatorConfig, project: Project) -> ConfiguredEvaluator:
    function, source_hash = load_with_hash(entry.kind, project)
    evaluator = custom_evaluator(project, entry.kind, function, _validated(CustomOptions, entry))
    name = entry.name or entry.kind.rpartition(":")[2]
    return ConfiguredEvaluator(
        name, bool(entry.gate), evaluator, hash_of(name, entry.kind, entry.options, source_hash)
    )


def _validated(kind: type[Options], entry: EvaluatorConfig) -> Options:
    try:
        return TypeAdapter(kind).validate_python(entry.options)
    except ValidationError as error:
        raise BadInput.listing(
            [f"{entry.kind}.{problem['loc'][0]}: {problem['msg']}." for problem in error.errors()]
        ) from None

"""From the config's list of evaluators to evaluators."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sql_agent_pipeline.config import EvaluatorConfig
from sql_agent_pipeline.errors import BadInput, suggest
from sql_agent_pipeline.evaluators.evaluator import Evaluator
from sql_agent_pipeline.evaluators.execution_match import ExecutionMatch
from sql_agent_pipeline.evaluators.refusal import Refusal
from sql_agent_pipeline.hashing import hash_of
from sql_agent_pipeline.project import Project

_BUILT_IN: dict[str, type[Any]] = {"execution_match": ExecutionMatch, "refusal": Refusal}


@dataclass(frozen=True, slots=True)
class Use:
    """One entry of the list."""

    name: str
    gates: bool
    evaluator: Evaluator
    settings_hash: str


def build_evaluators(project: Project) -> list[Use]:
    uses: dict[str, Use] = {}
    problems = []
    for entry in project.config.evaluators:
        try:
            use = _build(entry)
        except BadInput as error:
            problems += str(error).splitlines()
            continue
        if use.name in uses:
            problems.append(f'two are named "{use.name}". Tell them apart with "name:".')
        uses[use.name] = use
    if problems:
        place = f"{project.config_path.name}, evaluators"
        raise BadInput.listing([f"{place}: {problem}" for problem in problems])
    return list(uses.values())


def _build(entry: EvaluatorConfig) -> Use:
    if entry.kind not in _BUILT_IN:
        raise BadInput(f'there is no evaluator "{entry.kind}". {suggest(entry.kind, _BUILT_IN)}')
    kind = _BUILT_IN[entry.kind]
    defaults = {field.name: field.default for field in fields(kind)}
    if unknown := [option for option in entry.options if option not in defaults]:
        known = [*defaults, "name", "gate"]
        raise BadInput.listing(
            [f'{entry.kind} has no option "{name}". {suggest(name, known)}' for name in unknown]
        )
    try:
        evaluator = TypeAdapter(kind).validate_python(entry.options)
    except ValidationError as error:
        raise BadInput.listing(
            [f"{entry.kind}.{fault['loc'][0]}: {fault['msg']}." for fault in error.errors()]
        ) from None
    # Defaults stay out of the hash, so that a release with a new option changes no signature.
    changed = {name: value for name, value in asdict(evaluator).items() if value != defaults[name]}
    name = entry.name or entry.kind
    gates = evaluator.gates_by_default if entry.gate is None else entry.gate
    return Use(name, gates, evaluator, hash_of(name, entry.kind, changed))

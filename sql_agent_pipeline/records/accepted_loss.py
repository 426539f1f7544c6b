"""An entry of accepted.yaml: a loss that a change makes on purpose."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from sql_agent_pipeline.records.spend import MEASURES, Measure

ACCEPTED_FILE = "accepted.yaml"
DROP = "drop"

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Rise = Annotated[float, Field(ge=0, allow_inf_nan=False)] | Literal["any"]
"""No ratio can describe a rise from nothing."""


class AcceptedLoss(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    id: _Text
    version: _Text
    cases: list[_Text] = []
    questions: list[_Text] = []
    """What the turns among them asked, since an id passes on when a turn is inserted."""
    pass_rate_drop: Annotated[float, Field(gt=0, le=1)] | None = None
    cost_ratio: Rise | None = None
    latency_ratio: Rise | None = None
    reason: _Text
    by: _Text | None = None

    def ratio(self, measure: Measure) -> Rise | None:
        return self.cost_ratio if measure == "cost" else self.latency_ratio

    @property
    def parts(self) -> set[str]:
        """A key for each thing that it accepts. Each is used up by itself."""
        rises = [measure for measure in MEASURES if self.ratio(measure) is not None]
        return {*map(case_part, self.cases), *rises, *([DROP] if self.pass_rate_drop else [])}

    def only(self, parts: Collection[str]) -> "AcceptedLoss":
        fields = {DROP: "pass_rate_drop", "cost": "cost_ratio", "latency": "latency_ratio"}
        dropped = {name: None for part, name in fields.items() if part not in parts}
        cases = [case_id for case_id in self.cases if case_part(case_id) in parts]
        return self.model_copy(update={**dropped, "cases": cases})


def case_part(case_id: str) -> str:
    return f"case:{case_id}"

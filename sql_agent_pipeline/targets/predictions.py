"""Answers that were made elsewhere, read from a file."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sql_agent_pipeline.config import ToolNames
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.output import Output
from sql_agent_pipeline.targets.messages import output_from


@dataclass(frozen=True)
class Predictions:
    _outputs: dict[str, Output]

    @classmethod
    def read(cls, path: Path, wanted: Collection[str], all_ids: Sequence[str]) -> "Predictions":
        """`all_ids` has every case in file order, also those that are not `wanted` now."""
        outputs = {}
        for number, line in enumerate(path.read_text("utf-8-sig").split("\n"), start=1):
            try:
                if line.strip():
                    record = json.loads(line)
                    outputs[str(record["id"])] = replace(
                        output_from(record, ToolNames()), latency_s=record.get("latency_s")
                    )
            except (ValueError, KeyError, TypeError):
                raise BadInput(f'{path.name}, line {number}: expected {{"id", "sql"}}.') from None
        if missing := [case_id for case_id in wanted if case_id not in outputs]:
            raise BadInput.listing([f'{path.name}: no prediction for "{key}".' for key in missing])
        return cls(outputs)

    def output_for(self, case_id: str) -> Output:
        return self._outputs[case_id]

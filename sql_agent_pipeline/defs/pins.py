"""What passes from one asset to the next, and to a team's own assets."""

from pathlib import Path
from typing import TYPE_CHECKING

import dagster as dg

from sql_agent_pipeline.defs.tags import HIDDEN_PREFIX, PREFIX
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.history.store import Store

if TYPE_CHECKING:
    import pandas as pd


class PinIOManager(dg.IOManager):
    """An asset's value is the key of an immutable record, and is kept as a tag of the run.

    So runs side by side never see each other's values. A run that leaves an asset out takes the
    key from the run that it re-executes, or else from that asset's latest materialization.
    An input that is annotated as a pandas DataFrame gets the record's rows instead.
    """

    def __init__(self, state: Path):
        self._state = state

    def handle_output(self, context: dg.OutputContext, obj: str) -> None:
        instance = context.step_context.instance
        instance.add_run_tags(context.run_id, {pin_tag(context.asset_key): obj})

    def load_input(self, context: dg.InputContext) -> "str | dict[str, str] | pd.DataFrame":
        name = context.asset_key.path[-1]
        wanted = list(context.asset_partition_keys) if context.has_asset_partitions else [""]
        pins = {version: pin for version in wanted if (pin := _find_pin(context, version))}
        if not pins:
            raise BadInput(f"Materialize {name} first, or all assets together.")
        if _wants_frame(context):
            from sql_agent_pipeline.defs.frames import frame_of

            return frame_of(name, Store.open_to_read(self._state), list(pins.values()))
        return pins if len(wanted) > 1 else pins[wanted[0]]


def pin_tag(asset_key: dg.AssetKey) -> str:
    return HIDDEN_PREFIX + asset_key.path[-1]


def pinned(instance: dg.DagsterInstance, run_id: str, asset_key: dg.AssetKey) -> str | None:
    run, name = instance.get_run_by_id(run_id), asset_key.path[-1]
    # The first release kept it in a visible tag.
    return run.tags.get(pin_tag(asset_key), run.tags.get(PREFIX + name)) if run else None


def _find_pin(context: dg.InputContext, version: str) -> str | None:
    instance, asset_key = context.instance, context.asset_key
    run = instance.get_run_by_id(context.step_context.run_id)
    while run and version in ("", run.tags.get("dagster/partition")):
        if pin := pinned(instance, run.run_id, asset_key):
            return pin
        run = instance.get_run_by_id(run.parent_run_id) if run.parent_run_id else None
    earlier = dg.AssetRecordsFilter(asset_key, asset_partitions=[version] if version else None)
    records = instance.fetch_materializations(earlier, limit=1).records
    return pinned(instance, records[0].run_id, asset_key) if records else None


def _wants_frame(context: dg.InputContext) -> bool:
    """Told by its name, since pandas takes half a second to import."""
    wanted = context.dagster_type.typing_type
    package = getattr(wanted, "__module__", "").partition(".")[0]
    return package == "pandas" and wanted.__name__ == "DataFrame"

"""The stored fields of a model of format 2, rewritten as today's. A method's own state is migrated by its file here."""

from typing import Any

import numpy as np

from sgpnn_cli.models.saving import Archive
from sgpnn_cli.stored.format2 import plus
from sgpnn_cli.stored.trees import joined_splits


def migrate(stored: dict[str, Any], archive: Archive) -> dict[str, Any]:
    """The `model` of the manifest, ready to be decoded."""
    return stored | {"parts": [_part(stored["method"], part, archive) for part in stored["parts"]]}


def _part(method: str, old: dict[str, Any], archive: Archive) -> dict[str, Any]:
    migrate_state = plus.migrate if method == "sgpnn-plus" else _with_new_forests
    state = old["state"] and migrate_state(old["state"], archive)
    return old | {"state": state, "region": old["support"] and _region(old["support"], archive)}


def _with_new_forests(value: Any, archive: Archive) -> Any:
    """A baseline's state. Its trees each counted their own nodes, wherever in the state they stood."""
    if isinstance(value, list):
        return [_with_new_forests(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    if "starts" in value and "threshold" in value:
        arrays = (archive.array(value[name]["array"]) for name in ("feature", "threshold", "child", "starts"))
        return vars(joined_splits(*arrays)) | {"value": value["value"]}
    return {name: _with_new_forests(item, archive) for name, item in value.items()}


def _region(support: dict[str, Any], archive: Archive) -> dict[str, Any]:
    """Format 2 let a row pass the limits that only a few ids had set. Such features get no limits."""
    low, high, per_id = (archive.array(support[name]["array"]) for name in ("low", "high", "per_id"))
    unlimited = per_id & (support["tolerated"] > 0)
    return {
        "low": np.where(unlimited, -np.inf, low),
        "high": np.where(unlimited, np.inf, high),
        "complete": support["complete"],
    }

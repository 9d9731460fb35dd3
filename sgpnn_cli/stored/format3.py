"""The `deviations` of a model of format 3, rewritten as random effects. Without a history, it predicts as it did."""

from typing import Any

import numpy as np

from sgpnn_cli.models.saving import Archive

_NORMAL_MULTIPLIER = 1.645  # of a 90% interval, where the old model had measured none


def with_random_effects(stored: dict[str, Any], archive: Archive) -> dict[str, Any]:
    """The `model` of the manifest, ready to be decoded."""
    parts = []
    for part in stored["parts"]:
        old = part["deviations"]
        effects = old and old["model"] and _random_effects(old["model"], old["trust"], archive)
        parts.append(part | {"random_effects": effects, "takes_history": old is not None})
    return stored | {"parts": parts}


def _random_effects(model: dict[str, Any], trust: dict[str, float], archive: Archive) -> dict[str, Any]:
    """All subgroups shared the first column for their base forecast, and all labels one noise."""
    reader, spread = model["reader"], model["spread"]
    subgroups = len(reader["widths"])
    labels, columns = archive.array(model["design"]["labels"]["array"]).shape
    scales = reader["scales"] or [None] * subgroups
    design = model["design"] | {
        "ordinal": reader["ordinal"],
        "scales": [None if is_ordinal else scale for scale, is_ordinal in zip(scales, reader["ordinal"], strict=True)],
        "base_columns": np.zeros(subgroups, int),
    }
    return {
        "design": design,
        "prior": spread["prior"],
        "within": spread["within"],
        "noise": np.full(labels, spread["noise"] or 1.0),
        "shrinkage": np.full(columns, min(max(trust["shift"], trust["chances"], trust["scores"]), 1.0)),
        "z_score": trust["sureness"],
        "multipliers": np.full((2, labels), trust["reach"] or _NORMAL_MULTIPLIER),
        "sharpness": np.ones(subgroups),
        "picks_only": [model["picks_only"]] * subgroups,
        "marks": [None] * subgroups,
        "mixes": False,
    }

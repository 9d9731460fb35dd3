"""The stored fields of a model of format 3, rewritten as today's. Without a history, it predicts as it did."""

from typing import Any

import numpy as np

from sgpnn_cli.models.saving import Archive

_NORMAL_MULTIPLIER = 1.645  # of a 90% interval, where the old model had measured none


def migrate(stored: dict[str, Any], archive: Archive) -> dict[str, Any]:
    """The `model` of the manifest, ready to be decoded."""
    parts = []
    for part in stored["parts"]:
        old = part.get("deviations")
        effects = old and old["model"] and _random_effects(old["model"], old["trust"], archive)
        state = part["state"]
        if state and stored["method"] == "plackett-luce":
            state = {"terms": _terms(state, archive), "widths": state["widths"]}
        parts.append(part | {"state": state, "random_effects": effects, "takes_history": old is not None})
    return stored | {"parts": parts}


def _terms(state: dict[str, Any], archive: Archive) -> list[dict[str, Any]]:
    """`plackett-luce` had an array for each of its terms, with the labels along the last axis."""
    kinds = {"intercepts": ("one", "label"), "coefficients": ("row", "label"), "line_coefficients": ("line", "all")}
    terms = []
    for name, (of, by) in kinds.items():
        if state.get(name):
            table = np.atleast_2d(archive.array(state[name]["array"]))
            terms.append({"of": of, "by": by, "coefficients": table.T if by == "label" else table})
    return terms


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

"""The stored state of sgpnn-plus in format 2, rewritten as today's."""

from typing import Any

import numpy as np

from sgpnn_cli.models.plus.first_chances import SCORE_LEAD
from sgpnn_cli.models.plus.mixture import MANY_LABELS
from sgpnn_cli.models.saving import Archive

Stored = dict[str, Any]


def migrate(state: Stored, archive: Archive) -> Stored:
    """A `Blend`, or the `VotingBlend` of a model that release 0.2.0 had read from format 1."""
    if state.get("voting"):
        return {"kind": "voting", "widths": state["widths"], **state["voting"]}
    parts = [_part(part, width, archive) for part, width in zip(state["parts"], state["widths"], strict=True)]
    return {"kind": "blend", "widths": state["widths"], "parts": parts}


def _part(old: Stored, width: int, archive: Archive) -> Stored:
    model = old["model"]
    if model["kind"] == "answers":
        mixture, ranking = model["mixture"], None
    else:
        mixture, ranking = model["head"]["mixture"], _ranking(model["head"], model["ties"], width, archive)
    ensemble = _ensemble(model["members"], mixture, archive)
    return {"profiles": old["profiles"], "ensemble": ensemble, "borrowing": None, "ranking": ranking}


def _ranking(head: Stored, ties: Stored | None, width: int, archive: Archive) -> Stored:
    measures = ["mean utility"] if width > MANY_LABELS else ["all wins", "hardest win"]
    measures += ["mean edge", SCORE_LEAD] if head["scoring"] else ["mean edge"]
    return {
        "place_pairs": {"labels": width, "places": head["places"], "weights": head["place_weights"]},
        "first_factors": dict(zip(measures, archive.array(head["first"]["array"]).tolist(), strict=True)),
        "scoring": head["scoring"] and _scoring(head["scoring"]),
        "ties": ties and _ensemble(ties["members"], ties["mixture"], archive),
    }


def _scoring(old: Stored) -> Stored:
    """Format 2 kept neither the range of the scores nor their errors."""
    return {
        "scale": {"offset": old["offset"], "unit": old["unit"], "lowest": -np.inf, "highest": np.inf},
        "standardised": {"leads": old["leads"], "mean_edge": old["borda"], "levels": old["levels"]},
        "tau_per_unit": old["stake"],
    }


def _ensemble(members: dict[str, list[Stored]], mixture: Stored, archive: Archive) -> Stored:
    renewed = {name: [new for old in copies for new in _members(old, archive)] for name, copies in members.items()}
    return {"members": renewed, "mixture": mixture}


def _members(old: Stored, archive: Archive) -> list[Stored]:
    """The members whose mean output is that of an old one."""
    if old["kind"] == "cell-forest":
        cells = old["cells"]
        columns = {"row_columns": cells["of_row"], "label_features": cells["of_label"], "line_columns": cells["lines"]}
        return [{"kind": "cell-forest", "forest": old["forest"], **columns}]
    if old["kind"] != "process":
        return [old]
    weights, offsets, lines, slopes = (
        archive.array(old[name]["array"]) for name in ("weights", "offsets", "lines", "slopes")
    )
    if not len(lines):
        return [old]
    slope_matrix = np.zeros((lines.max() + 1, len(offsets)), np.float32)
    np.add.at(slope_matrix, (lines, np.arange(len(offsets))), slopes[:, None])
    # It added a slope for each line feature. So it is the mean of twice its other terms and twice those slopes.
    return [old | {"weights": 2 * weights, "offsets": 2 * offsets}, {"kind": "linear", "weights": 2 * slope_matrix}]

"""The table that `predict` gives."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import Subgroup, label_columns
from sgpnn_cli.spreadsheet import as_typed

DECIMALS = 3  # of a confidence or a chance
_DIGITS = 6  # of an expected score, which may be of any size


def predicted_table(
    subgroups: Sequence[Subgroup],
    scored: Sequence[bool],
    echo: Mapping[str, np.ndarray],
    prediction: Prediction,
    top: int | None = None,
) -> pd.DataFrame:
    """Ids and keys; a rank per label and an ordering per subgroup, or else the `top` labels; and the expected tau."""
    ranks, names = prediction.ranks, label_columns(subgroups)
    assert ranks is not None
    groups = list(zip(subgroups, slices([len(group.labels) for group in subgroups]), strict=True))
    table: dict[str, np.ndarray] = {}
    taken = set(names)

    def add(name: str, values: np.ndarray) -> None:
        while name in table or name in taken:
            name += "_"
        table[name] = values

    def prefix(group: Subgroup) -> str:
        return f"{group.name}." if len(subgroups) > 1 else ""

    for name, cells in echo.items():
        add(name, np.array(list(map(_as_typed, cells.tolist())), dtype=object))
    for group, at in groups:
        if group.levels or not top:
            values = np.array(group.levels, object)[ranks[:, at] - 1] if group.levels else ranks[:, at]
            table.update(zip(names[at], values.T, strict=True))
    for (group, at), has_scores in zip(groups, scored, strict=True):
        if not group.levels and not top:
            add(group.name, _orderings(ranks[:, at], group.labels))
        elif not group.levels:
            first, scores = (None if own is None else own[:, at] for own in (prediction.first, prediction.scores))
            for name, values in _shortlist(group, ranks[:, at], first, scores if has_scores else None, top):
                add(prefix(group) + name, values)
    for index, group in enumerate(subgroups):
        if prediction.confidence is not None and not group.levels:
            add(f"{prefix(group)}expected_tau", prediction.confidence[:, index].round(DECIMALS) + 0.0)
    return pd.DataFrame(table)


def written_number(value: float) -> str:
    """With three decimals, unless it has more."""
    return f"{value:.{DECIMALS}f}" if round(value, DECIMALS) == value else repr(float(value))


def _as_typed(cell: object) -> str:
    return as_typed(cell) if isinstance(cell, str) else "" if pd.isna(cell) else str(cell)


def _orderings(ranks: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """Each row as text, such as `tea = coffee > juice`."""
    order = np.argsort(ranks, axis=1, kind="stable")
    ordered = np.take_along_axis(ranks, order, axis=1)
    order[:, 1:] += len(labels) * (1 + (ordered[:, 1:] == ordered[:, :-1]))
    words = np.array([sign + label for sign in ("", " > ", " = ") for label in labels], object)
    return np.array(list(map("".join, words[order].tolist())), dtype=object)


def _shortlist(
    group: Subgroup, ranks: np.ndarray, first: np.ndarray | None, scores: np.ndarray | None, top: int | None
) -> Iterator[tuple[str, np.ndarray]]:
    """The columns for the first labels of the ranking. Among tied labels, the likelier winner comes first."""
    order = np.lexsort((ranks,) if first is None else (-np.nan_to_num(first), ranks), axis=1)[:, :top]
    rows = np.arange(len(ranks))
    for place, labels in enumerate(order.T, start=1):
        yield f"top{place}", np.array(group.labels, object)[labels]
        if first is not None:
            yield f"top{place}_chance", first[rows, labels].round(DECIMALS)
        if scores is not None:
            expected = (-scores[rows, labels] if group.costs else scores[rows, labels]).tolist()
            rounded = np.array([float(f"{value:.{_DIGITS}g}") for value in expected]) + 0.0
            yield f"top{place}_expected_{'cost' if group.costs else 'score'}", rounded

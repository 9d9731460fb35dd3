"""Ranking unification (Algorithm 1 of the SGPNN paper)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.dataset import Dataset, label_columns

MAX_REPEATS = 1000
MAX_CELLS = 200_000_000


def unify(dataset: Dataset) -> Dataset:
    """Merge rows with equal features. The k-th such row's rankings become the subgroups `<name>-k`."""
    if not dataset.X.shape[1]:
        raise InputError(f"'{dataset.name}' has no features, so unifying would leave one row.")
    groups = dataset.X.groupby(list(dataset.X), sort=False, dropna=False, observed=True)
    row, turn = groups.ngroup().to_numpy(), groups.cumcount().to_numpy()
    rows, repeats, first = row.max() + 1, turn.max() + 1, turn == 0
    if repeats == 1:
        return dataset
    for option, values in (("--weight", dataset.weights), ("--fold", dataset.folds)):
        if values is not None and (values != values[first][row]).any():
            raise InputError(
                f"'{dataset.name}' cannot be unified: rows with the same features differ in their {option}. "
                "Every method works without unification."
            )
    if repeats > MAX_REPEATS or rows * repeats * dataset.ranks.shape[1] > MAX_CELLS:
        raise InputError(
            f"'{dataset.name}' has {repeats:,} rows with the same features, too many to unify: the limits are "
            f"{MAX_REPEATS:,} such rows and {MAX_CELLS:,} label cells. Every method works without unification."
        )

    def side_by_side(values: np.ndarray) -> np.ndarray:
        merged = np.full((rows, repeats, values.shape[1]), np.nan)
        merged[row, turn] = values
        return merged.reshape(rows, -1)

    subgroups = tuple(replace(own, name=f"{own.name}-{k + 1}") for k in range(repeats) for own in dataset.subgroups)
    described = dataset.label_features
    return replace(
        dataset.take(np.flatnonzero(first)),
        ranks=side_by_side(dataset.ranks),
        subgroups=subgroups,
        raw_scores=None if dataset.raw_scores is None else side_by_side(dataset.raw_scores),
        groups=None if dataset.groups is None else _linked_ids(dataset.groups, row)[first],
        X=dataset.X[first].reset_index(drop=True),
        label_features=None
        if described is None
        else pd.concat([described] * repeats).set_axis(label_columns(subgroups)),
        line_features={name: columns * int(repeats) for name, columns in dataset.line_features.items()},
    )


def _linked_ids(ids: np.ndarray, row: np.ndarray) -> np.ndarray:
    """One id for all rows that share an id or are merged, so that no id ends up on both sides of a split."""
    from scipy.sparse import coo_array  # slow to import, and seldom needed
    from scipy.sparse.csgraph import connected_components

    count = len(ids)
    links = coo_array((np.ones(count), (row, count + pd.factorize(ids, use_na_sentinel=False)[0])), (2 * count,) * 2)
    component = connected_components(links, directed=False)[1][row]
    return pd.Series(ids).groupby(component).transform("first").to_numpy()

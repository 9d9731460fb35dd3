"""Ranking unification (Algorithm 1 of the SGPNN paper)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.dataset import Dataset, label_columns

MAX_REPEATS = 1000
MAX_CELLS = 200_000_000


def unify(dataset: Dataset) -> Dataset:
    """Merge rows with equal features. The k-th such row's rankings and offer become the subgroups `<name>-k`."""
    if not dataset.X.shape[1]:
        raise InputError(f"'{dataset.name}' has no features, so unifying would leave one row.")
    equal = dataset.X.groupby(list(dataset.X), sort=False, dropna=False, observed=True)
    row, turn = equal.ngroup().to_numpy(), equal.cumcount().to_numpy()  # each row's merged row, and its k from 0
    rows, repeats, is_first = int(row.max()) + 1, int(turn.max()) + 1, turn == 0
    if repeats == 1:
        return dataset
    _check(dataset, row, is_first, repeats)
    labels, listed = sum(dataset.sizes), dataset.listed
    if listed is not None:  # a turn that a row lacks has no lines
        listed = replace(listed, rows=row[listed.rows], labels=labels * turn[listed.rows] + listed.labels)
        listed, order = listed.in_order()

    def side_by_side(values: np.ndarray) -> np.ndarray:
        if listed is not None:
            return values[order]
        merged = np.full((rows, repeats, labels), np.nan)
        merged[row, turn] = values.reshape(-1, labels)
        return merged.ravel()

    subgroups = tuple(
        replace(subgroup, name=f"{subgroup.name}-{k + 1}") for k in range(repeats) for subgroup in dataset.subgroups
    )
    label_features = dataset.label_features
    if label_features is not None:
        label_features = pd.concat([label_features] * repeats).set_axis(label_columns(subgroups))
    return replace(
        dataset.take(np.flatnonzero(is_first)),
        X=dataset.X[is_first].reset_index(drop=True),
        line_ranks=side_by_side(dataset.line_ranks),
        subgroups=subgroups,
        line_scores=None if dataset.line_scores is None else side_by_side(dataset.line_scores),
        groups=None if dataset.groups is None else _linked_ids(dataset.groups, row)[is_first],
        label_features=label_features,
        line_features={name: columns * repeats for name, columns in dataset.line_features.items()},
        listed=listed,
    )


def _check(dataset: Dataset, row: np.ndarray, is_first: np.ndarray, repeats: int) -> None:
    for option, values in (("--weight", dataset.weights), ("--fold", dataset.folds), ("--time", dataset.times)):
        if values is not None and (values != values[is_first][row]).any():
            raise InputError(
                f"'{dataset.name}' cannot be unified: rows with the same features differ in their {option}. "
                "Every method works without unification."
            )
    width = sum(dataset.sizes) if dataset.listed is None else len(dataset.sizes)
    if repeats > MAX_REPEATS or is_first.sum() * repeats * width > MAX_CELLS:
        raise InputError(
            f"'{dataset.name}' has {repeats:,} rows with the same features, too many to unify: the limits are "
            f"{MAX_REPEATS:,} such rows and {MAX_CELLS:,} label cells. Every method works without unification."
        )


def _linked_ids(ids: np.ndarray, row: np.ndarray) -> np.ndarray:
    """One id for all rows that share an id or are merged, so that no id ends up on both sides of a split."""
    from scipy.sparse import coo_array  # slow to import, and seldom needed
    from scipy.sparse.csgraph import connected_components

    count = len(ids)
    id_nodes = count + pd.factorize(ids, use_na_sentinel=False)[0]  # a graph of the merged rows, and then the ids
    links = coo_array((np.ones(count), (row, id_nodes)), (2 * count, 2 * count))
    component = connected_components(links, directed=False)[1][row]
    return pd.Series(ids).groupby(component).transform("first").to_numpy()

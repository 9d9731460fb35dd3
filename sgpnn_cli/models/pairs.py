"""Tables of rows × labels × labels, with a cell for each pair."""

from functools import cache

import numpy as np


@cache
def all_pairs(labels: int) -> np.ndarray:
    """2 × pairs: every label with every later one. The array is shared, so it must not be changed."""
    return np.array(np.triu_indices(labels, 1))


def pair_table(values: np.ndarray, pairs: np.ndarray, labels: int) -> np.ndarray:
    """The table of rows × `pairs` of values. A pair that is turned round has the opposite sign."""
    table = np.zeros((len(values), labels, labels), values.dtype)
    table[:, pairs[0], pairs[1]] = values
    return table - table.mT


def pair_cells(rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, ...]:
    """The index of the pairs among each of some `rows`' own `labels`, which are rows × count."""
    return rows[:, None, None], labels[:, :, None], labels[:, None]

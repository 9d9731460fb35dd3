"""Sums over groups of rows."""

import numpy as np
from scipy.sparse import csr_array


def summing(groups: np.ndarray, count: int, weights: np.ndarray | None = None) -> csr_array:
    """The matrix, `count` groups × rows, whose product with a table is the weighted sum of each group's rows."""
    weights = np.ones(len(groups)) if weights is None else weights
    return csr_array((weights, (groups, np.arange(len(groups)))), shape=(count, len(groups)))

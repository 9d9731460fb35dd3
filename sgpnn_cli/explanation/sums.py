"""Sums over groups of rows, and the intervals that follow from independent groups."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit


def summing(groups: np.ndarray, count: int, weights: np.ndarray | None = None) -> csr_array:
    """The matrix, `count` groups × rows, whose product with a table is the weighted sum of each group's rows."""
    weights = np.ones(len(groups)) if weights is None else weights
    return csr_array((weights, (groups, np.arange(len(groups)))), shape=(count, len(groups)))


def reach(degrees_of_freedom: np.ndarray | float) -> np.ndarray:
    """How many standard errors a 95% interval reaches to each side, by Student's t."""
    return stdtrit(np.maximum(degrees_of_freedom, 1), 0.975)

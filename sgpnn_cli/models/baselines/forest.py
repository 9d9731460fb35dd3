"""Regression forests as flat arrays: what every tree method here stores and predicts with."""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.compiled import inline, kernel


@dataclass
class Forest:
    """Trees end to end. Tree t starts at node `starts[t, 0]` and at leaf `starts[t, 1]`, and counts from there.

    A row goes to node `child` if its `feature` is at most `threshold`, else to `child + 1`. At a leaf, `feature` is
    -1 and `child` is the row of `value`.
    """

    feature: np.ndarray
    threshold: np.ndarray
    child: np.ndarray
    value: np.ndarray
    starts: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The mean of the trees' leaf values: rows × outputs."""
        X = np.require(X, np.float64, ["C", "W"])
        total = np.zeros((len(X), self.value.shape[1]))
        step = max(1, 5_000_000 // len(X))  # Python sees Ctrl-C only between calls
        for first in range(0, len(self.starts), step):
            starts = self.starts[first : first + step]
            _add_leaves(X, self.feature, self.threshold, self.child, self.value, starts, total)
        return total / len(self.starts)

    def leaves(self, X: np.ndarray) -> np.ndarray:
        """Rows × trees: the row of `value` at which each row ends."""
        found = np.empty((len(X), len(self.starts)), np.int64)
        _find_leaves(
            np.require(X, np.float64, ["C", "W"]), self.feature, self.threshold, self.child, self.starts, found
        )
        return found


@inline
def _leaf(X: np.ndarray, row: int, feature: np.ndarray, threshold: np.ndarray, child: np.ndarray, root: int) -> int:
    node = root
    while feature[node] >= 0:
        node = root + child[node] + (X[row, feature[node]] > threshold[node])
    return child[node]


@kernel
def _find_leaves(
    X: np.ndarray, feature: np.ndarray, threshold: np.ndarray, child: np.ndarray, starts: np.ndarray, found: np.ndarray
) -> None:
    for tree in range(len(starts)):
        for row in range(len(X)):
            found[row, tree] = starts[tree, 1] + _leaf(X, row, feature, threshold, child, starts[tree, 0])


@kernel
def _add_leaves(
    X: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    value: np.ndarray,
    starts: np.ndarray,
    total: np.ndarray,
) -> None:
    for tree in range(len(starts)):
        for row in range(len(X)):
            leaf = starts[tree, 1] + _leaf(X, row, feature, threshold, child, starts[tree, 0])
            for output in range(value.shape[1]):
                total[row, output] += value[leaf, output]

"""The regression forest that every tree baseline stores and predicts with."""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.compiled import kernel
from sgpnn_cli.models.trees import Splits
from sgpnn_cli.rankings.blocks import row_blocks

_PATHS_PER_CALL = 5_000_000  # Python sees Ctrl-C only between calls of a kernel


@dataclass
class Forest(Splits):
    """Trees whose leaves are the rows of `value`."""

    value: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The mean of the trees' leaf values: rows × outputs. It is compiled, since these trees are deep and many."""
        X = np.require(X, np.float64, ["C", "W"])
        total = np.zeros((len(X), self.value.shape[1]))
        for trees in row_blocks(len(self.roots), len(X), _PATHS_PER_CALL):
            _add_leaves(X, self.roots[trees], self.feature, self.cut, self.child, self.value, total)
        return total / len(self.roots)


@kernel
def _add_leaves(
    X: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    cut: np.ndarray,
    child: np.ndarray,
    value: np.ndarray,
    total: np.ndarray,
) -> None:
    for root in roots:
        for row in range(len(X)):
            node = root
            while child[node] >= 0:
                node = child[node] + (X[row, feature[node]] > cut[node])
            for output in range(value.shape[1]):
                total[row, output] += value[-1 - child[node], output]

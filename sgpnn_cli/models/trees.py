"""How decision trees are stored and predict, whichever method grew them."""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.blocks import by_blocks


@dataclass
class Splits:
    """The nodes of some trees, end to end. Tree t starts at node `roots[t]`.

    A row goes from a node to `child` if its `feature` is at most `cut`, and else to the node after that. A node with a
    negative `child` is the leaf −1 − child.
    """

    roots: np.ndarray
    feature: np.ndarray
    cut: np.ndarray
    child: np.ndarray

    def leaves_reached(self, X: np.ndarray) -> np.ndarray:
        """Trees × rows of leaf numbers. All rows descend all trees together, one level at a time."""
        trees, cells = len(self.roots), X.ravel()
        leaf = np.empty(trees * len(X), np.intp)
        paths = np.arange(len(leaf))  # one for each tree and row; those that reach a leaf drop out
        node = np.repeat(self.roots, len(X))
        row_start = paths % len(X) * X.shape[1]
        while len(paths):
            child = self.child.take(node)
            arrived = child < 0
            if arrived.any():
                leaf[paths[arrived]] = -1 - child[arrived]
                going = np.flatnonzero(~arrived)
                paths, node, row_start, child = paths[going], node[going], row_start[going], child[going]
            goes_right = cells.take(row_start + self.feature.take(node)) > self.cut.take(node)
            node = child + goes_right
        return leaf.reshape(trees, len(X))

    def leaf_sums(self, X: np.ndarray, values: np.ndarray, dtype: type) -> np.ndarray:
        """Rows × outputs: the sum over the trees of `values`, which has a row for each leaf."""

        def sums(block: np.ndarray) -> np.ndarray:
            return values.take(self.leaves_reached(block), axis=0).sum(axis=0, dtype=dtype)

        return by_blocks(sums, X, len(self.roots) * values.shape[1])


@dataclass
class Forest(Splits):
    """The trees of the baselines, whose leaves are the rows of `value`."""

    value: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Rows × outputs: the mean over the trees."""
        return self.leaf_sums(X, self.value, float) / len(self.roots)

"""The fitted members of the blend. Each maps rows of features to a utility per label, and holds no training row."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

_BLOCK_CELLS = 1 << 18


@dataclass
class Prior:
    """The utilities that ignore the features."""

    values: np.ndarray

    kind: ClassVar[str] = "prior"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self.values, (len(X), len(self.values)))


@dataclass
class Ramps:
    """Input steps: each rises from 0 to `height` as one feature moves from `start` by 1 / `slope`."""

    feature: np.ndarray
    start: np.ndarray
    slope: np.ndarray
    height: float

    def beside(self, straight: np.ndarray, X: np.ndarray) -> np.ndarray:
        """A network's inputs: 1, the straight features, and the ramps of `X`."""
        result = np.empty((len(X), 1 + straight.shape[1] + len(self.feature)), np.float32)
        result[:, 0], result[:, 1 : 1 + straight.shape[1]] = 1, straight
        ramps = X.take(self.feature, axis=1)
        ramps -= self.start
        ramps *= self.slope * np.float32(self.height)
        ramps.clip(0, self.height, out=result[:, 1 + straight.shape[1] :])
        return result


@dataclass
class Network:
    """Layers of rectified units over the features and their ramps. Unit 0 of each layer's input is 1."""

    ramps: Ramps
    layers: list[np.ndarray]
    sharpness: np.ndarray  # the factor on the margin of each pair of labels, or one for all

    kind: ClassVar[str] = "network"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        values = self.ramps.beside(X, X)
        for layer in self.layers[:-1]:
            values = np.maximum(values @ layer, 0)
            values[:, 0] = 1
        values = values @ self.layers[-1]
        return self.sharpness * (values if self.sharpness.ndim == 1 else values[:, :, None] - values[:, None])


@dataclass
class Forest:
    """Trees whose leaves hold mean targets: `offset` plus `unit` times a row of `leaves`.

    A row goes from a node to `child` if its `feature` is at most `cut`, and else to the node after that. A negative
    `child` is the leaf −1 − child.
    """

    roots: np.ndarray
    feature: np.ndarray
    cut: np.ndarray
    child: np.ndarray
    leaves: np.ndarray
    offset: np.ndarray
    unit: float

    kind: ClassVar[str] = "forest"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        step = max(1, _BLOCK_CELLS // len(self.roots))
        blocks = [self._mean(np.ascontiguousarray(X[at : at + step])) for at in range(0, len(X), step)]
        return self.offset + np.float32(self.unit / len(self.roots)) * np.vstack(blocks)

    def _mean(self, X: np.ndarray) -> np.ndarray:
        """Every row descends every tree at once, a level at a time."""
        leaf = np.empty(len(self.roots) * len(X), np.intp)
        node, at, cells = np.repeat(self.roots, len(X)), np.arange(len(leaf)), X.ravel()
        row = at % len(X) * X.shape[1]
        while len(at):
            child = self.child.take(node)
            if (arrived := child < 0).any():
                leaf[at[arrived]] = -1 - child[arrived]
                going = np.flatnonzero(~arrived)
                node, at, row, child = node.take(going), at.take(going), row.take(going), child.take(going)
            node = child + (cells.take(row + self.feature.take(node)) > self.cut.take(node))
        total = np.zeros((len(X), self.leaves.shape[1]), np.int32)
        for tree in leaf.reshape(len(self.roots), -1):
            total += self.leaves.take(tree, axis=0)
        return total.astype(np.float32)


@dataclass
class PairForest:
    """A forest whose leaves hold the mean sign of each pair, which says more than mean ranks do."""

    forest: Forest
    pairs: np.ndarray  # 2 × pairs of labels
    surest: float  # no pair is certain

    kind: ClassVar[str] = "pair-forest"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        """Rows × labels × labels: each label's margin over each other, in place of a utility per label."""
        margins = np.zeros((len(X), *[self.pairs.max() + 1] * 2), np.float32)
        margins[:, self.pairs[0], self.pairs[1]] = 2 * np.arctanh(self.surest * self.forest.utilities(X).clip(-1, 1))
        return margins - margins.transpose(0, 2, 1)


@dataclass
class Cells:
    """How a row and a label become one line of features: the row's, the label's, and their line features."""

    of_row: np.ndarray  # columns of X
    of_label: np.ndarray  # labels × features
    lines: np.ndarray  # labels × line features: columns of X

    def features(self, X: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.hstack([X[:, self.of_row][rows], self.of_label[labels], X[rows[:, None], self.lines[labels]]])


@dataclass
class CellForest:
    """A forest with one line per row and label, so that what it learns of a label carries over to similar ones."""

    cells: Cells
    forest: Forest

    kind: ClassVar[str] = "cell-forest"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        labels = len(self.cells.of_label)
        step = max(1, 16 * _BLOCK_CELLS // (labels * (X.shape[1] + self.cells.of_label.shape[1])))
        blocks = []
        for at in range(0, len(X), step):
            block = X[at : at + step]
            lines = self.cells.features(block, *np.divmod(np.arange(len(block) * labels), labels))
            blocks.append(self.forest.utilities(lines).reshape(-1, labels))
        return np.vstack(blocks)

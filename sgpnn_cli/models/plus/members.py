"""The fitted members of the blend. Each maps rows of features to utilities, with NumPy alone.

A member's `utilities` are rows × labels, higher for better. Those that judge each pair of labels on its own give
rows × labels × labels of margins instead: by how much label i is ahead of label j.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.blocks import by_blocks
from sgpnn_cli.models.pairs import pair_table
from sgpnn_cli.models.trees import Splits

LINEAR_LIMIT = 3.0  # in deviations; past this, a far row's linear term in the Gaussian process grows no further


@dataclass
class ConstantMember:
    """The same utilities for every row."""

    values: np.ndarray

    kind: ClassVar[str] = "prior"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self.values, (len(X), len(self.values)))


@dataclass
class Ramps:
    """Inputs that bend. Each rises from 0 to `height` as its `feature` moves from `start` by 1/`slope`."""

    feature: np.ndarray
    start: np.ndarray
    slope: np.ndarray
    height: float

    def network_inputs(self, X: np.ndarray) -> np.ndarray:
        """Rows × inputs: a 1 for the bias, the features, and their ramps."""
        first_ramp = 1 + X.shape[1]
        inputs = np.empty((len(X), first_ramp + len(self.feature)), np.float32)
        inputs[:, 0] = 1
        inputs[:, 1:first_ramp] = X
        ramps = X.take(self.feature, axis=1)
        ramps -= self.start
        ramps *= self.slope * np.float32(self.height)
        ramps.clip(0, self.height, out=inputs[:, first_ramp:])
        return inputs


@dataclass
class NetworkMember:
    """Layers of rectified units over the features and their ramps. Unit 0 of each layer's input is 1, for the bias."""

    ramps: Ramps
    layers: list[np.ndarray]
    sharpness: np.ndarray  # labels × labels: the factor on each pair's margin. Or a single factor for all

    kind: ClassVar[str] = "network"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        activations = self.ramps.network_inputs(X)
        for layer in self.layers[:-1]:
            activations = np.maximum(activations @ layer, 0)
            activations[:, 0] = 1
        outputs = activations @ self.layers[-1]
        if self.sharpness.ndim == 1:
            return self.sharpness * outputs
        return self.sharpness * (outputs[:, :, None] - outputs[:, None])


@dataclass
class ForestMember(Splits):
    """Trees whose leaves hold mean targets, as small integers: a mean is `offset` plus `unit` times its `leaves`."""

    leaves: np.ndarray
    offset: np.ndarray
    unit: float

    kind: ClassVar[str] = "forest"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        """Rows × targets: the mean over the trees."""
        totals = self.leaf_sums(X, self.leaves, np.int32).astype(np.float32)
        return self.offset + np.float32(self.unit / len(self.roots)) * totals


@dataclass
class PairForest:
    """A forest whose leaves hold the mean sign of each pair of labels, which says more than mean ranks do."""

    forest: ForestMember
    pairs: np.ndarray  # 2 × pairs of labels
    surest: float  # a factor below 1 on the mean signs, so that no pair is certain

    kind: ClassVar[str] = "pair-forest"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        """Rows × labels × labels of margins: the log-odds that the mean signs imply."""
        mean_signs = self.surest * self.forest.utilities(X).clip(-1, 1)
        return pair_table(2 * np.arctanh(mean_signs), self.pairs, self.pairs.max() + 1)


@dataclass
class CellForest:
    """A forest with one example per row and label, so that what it learns of a label carries over to similar ones.

    An example's features are the `row_columns` of X, the label's `label_features`, and the label's `line_columns` of X.
    Only models from format 2 have line columns.
    """

    forest: ForestMember
    row_columns: np.ndarray
    label_features: np.ndarray  # labels × features
    line_columns: np.ndarray  # labels × line features

    kind: ClassVar[str] = "cell-forest"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        labels, described = self.label_features.shape
        return by_blocks(self._block_utilities, X, labels * (X.shape[1] + described))

    def _block_utilities(self, X: np.ndarray) -> np.ndarray:
        row, label = np.indices((len(X), len(self.label_features))).reshape(2, -1)
        line_values = X[row[:, None], self.line_columns[label]]
        examples = np.hstack([X[:, self.row_columns][row], self.label_features[label], line_values])
        return self.forest.utilities(examples).reshape(len(X), -1)


@dataclass
class RandomFeatures:
    """The features whose products are the Gaussian process's similarity of two rows: `linear` columns, then parities.

    A cut asks whether one of `columns` exceeds its threshold. A parity is 1 if an odd number of its cuts say yes. The
    cuts are stored in layers: layer k holds the k-th cut of each of the first `layers[k]` parities.
    """

    linear: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    layers: np.ndarray

    def of(self, X: np.ndarray) -> np.ndarray:
        """Features × rows."""
        by_column = np.ascontiguousarray(X.T)
        answers = by_column[self.columns] > self.thresholds[:, None]
        parities, *later_layers = np.split(answers, np.cumsum(self.layers)[:-1])
        for layer in later_layers:
            parities[: len(layer)] ^= layer
        return np.concatenate([by_column[self.linear].clip(-LINEAR_LIMIT, LINEAR_LIMIT), parities], dtype=np.float32)


@dataclass
class Process:
    """The posterior mean of a Gaussian process: each label's offset, plus a weight for each random feature."""

    features: RandomFeatures
    weights: np.ndarray  # features × labels
    offsets: np.ndarray

    kind: ClassVar[str] = "process"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        return (
            by_blocks(lambda block: self.features.of(block).T @ self.weights, X, len(self.weights) + 1) + self.offsets
        )


@dataclass
class Linear:
    """Fixed sums of the leading features."""

    weights: np.ndarray  # leading features × labels

    kind: ClassVar[str] = "linear"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        return X[:, : len(self.weights)] @ self.weights


Member = ConstantMember | NetworkMember | ForestMember | PairForest | CellForest | Process | Linear
Members = dict[str, list[Member]]  # by candidate. Only models from format 2 have several copies of one
Outputs = dict[str, np.ndarray]  # for each candidate's name, the mean `utilities` of its copies


def outputs_of(members: Mapping[str, Sequence[Member]], X: np.ndarray) -> Outputs:
    """What each candidate's members say about some rows."""
    return {
        name: np.stack([each.utilities(X) for each in copies], dtype=np.float32).mean(axis=0)
        for name, copies in members.items()
    }

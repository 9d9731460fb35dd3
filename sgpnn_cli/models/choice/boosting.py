"""Growing boosted trees for any likelihood of lines, by Newton's steps (Friedman 2001; Chen and Guestrin 2016)."""

import os

import numpy as np

from sgpnn_cli.models.choice.trees import CUTS, SmallTrees, answers_to, leaves_by_answers
from sgpnn_cli.models.growing import kernels
from sgpnn_cli.models.growing.kernels import FEATURE, LEFT, Examples, Workspace
from sgpnn_cli.models.plus.growing import Binned
from sgpnn_cli.stats.likelihood import CellLikelihood

E = lambda n, d: float(os.environ.get(n, d))
_RATE = E("RATE", 0.1)
_MIN_LEAF = int(E("LEAF", 40))
_TRIES = int(E("TRIES", 16))
_GROWN_LINES = int(E("GROWN", 8192))
_JUDGED_LINES = int(E("JUDGED", 8192))
_RIDGE = E("RIDGE", 3.0)
_LEAST_CURVATURE = 0.01
_NODES = 2 * CUTS + 1


class Booster:
    """Adds one tree after another to the `values` of a likelihood's cells. It learns from the cells `is_training`."""

    def __init__(
        self,
        likelihood: CellLikelihood,
        features: Binned,
        start: np.ndarray,
        is_training: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.values = start.copy()
        self._likelihood, self._features, self._rng = likelihood, features, rng
        self._weights = likelihood.weights * is_training
        shuffled = rng.permutation(np.flatnonzero(is_training)).astype(np.uint32)
        self._grown_lines = min(len(shuffled), _GROWN_LINES)
        self._cells_twice = np.tile(shuffled, 2)
        self._examples = Examples(features.bins, np.zeros((len(start), 2), np.float32), _TRIES, _MIN_LEAF, 0.0)
        work = Workspace.of(self._examples, max(self._grown_lines, _NODES), _JUDGED_LINES)
        self._work = work._replace(nodes=work.nodes[:_NODES])
        self._draws = np.repeat(np.arange(len(features.bins), dtype=np.uint32), features.chances.astype(int))
        self._trees: list[tuple[np.ndarray, ...]] = []

    def add_tree(self) -> None:
        slopes, curvatures = self._likelihood.derivatives(self.values)
        slopes, curvatures = slopes * self._weights, np.maximum(curvatures, _LEAST_CURVATURE) * self._weights
        node, feature, cut = self._cuts(slopes, curvatures)
        answers = answers_to(self._features.bins, feature[None], cut[None])[0].astype(np.intp)
        leaf_of = leaves_by_answers(node[None])[0]
        slope, curvature = (
            np.bincount(leaf_of, np.bincount(answers, each, len(leaf_of)), _NODES) for each in (slopes, curvatures)
        )
        leaves = _RATE * slope / (curvature + _RIDGE)
        self.values += leaves[leaf_of].take(answers)
        self._trees.append((node, feature, self._features.bounds[feature, cut], leaves))

    def trees(self, factor: float) -> SmallTrees:
        """All trees so far, times a factor."""
        node, feature, cut, leaves = map(np.array, zip(*self._trees, strict=True))
        return SmallTrees(node.astype(np.int8), feature.astype(np.int32), cut, (factor * leaves).astype(np.float32))

    def _cuts(self, slopes: np.ndarray, curvatures: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The node, the feature and the bin of each cut of a new tree, which is grown on a run of the shuffled cells."""
        self._examples.guide[:, 0], self._examples.guide[:, 1] = curvatures, slopes
        first = self._rng.integers(len(self._cells_twice) // 2)
        cells = self._cells_twice[first : first + self._grown_lines].copy()
        seed = self._rng.integers(2**63, dtype=np.uint64)
        count = kernels.grow(self._examples, cells, self._draws, seed, self._work, None)
        node = np.full(CUTS, -1)
        node[: count // 2] = np.flatnonzero(self._work.nodes[:count, LEFT])
        return node, np.where(node < 0, 0, self._work.nodes[node, FEATURE]), self._work.cuts[node]

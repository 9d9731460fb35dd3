"""Growing boosted trees for any likelihood of lines, by Newton's steps (Friedman 2001; Chen and Guestrin 2016)."""

import numpy as np

from sgpnn_cli.models.choice.trees import CUTS, SmallTrees, answers_to, leaves_by_answers
from sgpnn_cli.models.growing import kernels
from sgpnn_cli.models.growing.kernels import FEATURE, LEFT, Examples, Workspace
from sgpnn_cli.models.plus.growing import Binned, draws_of
from sgpnn_cli.stats.likelihood import CellLikelihood

_RATE = 0.3  # a third of it gains about 0.003 in log-loss, in three times the time
_TRIES = 12  # random cuts that a node compares. They give smoother effects than best cuts do
_MIN_LEAF = 30  # lines
_GROWN_LINES = 4096  # on which a tree's cuts are chosen. Its leaves are filled from all
_RIDGE = 3.0  # on a leaf's value: the curvature of about a dozen lines
_LEAST_CURVATURE = 0.01  # or one very surprising line would decide a cut
_NODES = 2 * CUTS + 1


class Booster:
    """Adds trees to the `values` of a likelihood's cells. It learns from the cells `is_training`, and moves all."""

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
        self._weights = likelihood.weights * is_training / likelihood.weights.mean()
        self._shuffled = rng.permutation(np.flatnonzero(is_training)).astype(np.uint32)
        self._examples = Examples(features.bins, np.zeros((len(start), 2), np.float32), _TRIES, _MIN_LEAF, 0.0)
        work = Workspace.of(self._examples, _GROWN_LINES, _GROWN_LINES)
        self._work = work._replace(nodes=work.nodes[:_NODES])
        self._feature_draws = draws_of(features.chances)
        self._trees: list[tuple[np.ndarray, ...]] = []

    def add(self, trees: int) -> None:
        for _ in range(trees):
            slopes, curvatures = self._likelihood.derivatives(self.values)
            slopes, curvatures = slopes * self._weights, np.maximum(curvatures, _LEAST_CURVATURE) * self._weights
            node, feature, cut = self._cuts(slopes, curvatures)
            answers = answers_to(self._features.bins, feature[None], cut[None])[0].astype(np.intp)
            leaf_of = leaves_by_answers(tuple(node.tolist()))
            leaf_slopes, leaf_curvatures = (
                np.bincount(leaf_of, np.bincount(answers, each, len(leaf_of)), _NODES) for each in (slopes, curvatures)
            )
            leaves = _RATE * leaf_slopes / (leaf_curvatures + _RIDGE)
            self.values += leaves[leaf_of].take(answers)
            self._trees.append((node, feature, self._features.bounds[feature, cut], leaves))

    def trees(self, count: int | None = None) -> SmallTrees:
        """The first `count` trees, or all."""
        node, feature, cut, leaves = map(np.array, zip(*self._trees[:count], strict=True))
        return SmallTrees(node.astype(np.int8), feature.astype(np.int32), cut, leaves.astype(np.float32))

    def _cuts(self, slopes: np.ndarray, curvatures: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The node, the feature and the bin of each cut of a new tree, grown on a run of the shuffled cells."""
        self._examples.guide[:, 0], self._examples.guide[:, 1] = curvatures, slopes
        cells = np.roll(self._shuffled, self._rng.integers(len(self._shuffled)))[:_GROWN_LINES]
        seed = self._rng.integers(2**63, dtype=np.uint64)
        count = kernels.grow(self._examples, cells, self._feature_draws, seed, self._work, None)
        node = np.full(CUTS, -1)
        node[: count // 2] = np.flatnonzero(self._work.nodes[:count, LEFT])
        return node, np.where(node < 0, 0, self._work.nodes[node, FEATURE]), self._work.cuts[node]

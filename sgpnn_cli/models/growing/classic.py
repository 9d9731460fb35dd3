"""CART, random forests and extremely randomised trees as published: on exact values, and judged on all rows."""

from math import isqrt
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sgpnn_cli.models.growing.cuts import WEIGHT
from sgpnn_cli.models.growing.joining import Tree, joined
from sgpnn_cli.models.growing.kernels import LEFT, Classic, Examples, Workspace, grow
from sgpnn_cli.models.trees import Forest

FeatureShare = Literal["sqrt"] | Annotated[float, Field(gt=0, le=1)]

_LEAST_WEIGHT = 1e-7  # of the largest: float32 would lose a smaller one in a sum
_MIN_VARIANCE = 1e-30  # only a node whose rows agree has less


class Grower:
    """Grows forests on one feature matrix, which it sorts only once.

    With `bootstrap` and a share of the features this is Breiman's random forest (2001); with `random_cuts`, the
    extremely randomised trees of Geurts, Ernst and Wehenkel (2006); with neither, CART. A row counts by its
    weight in every mean and split, but as one row towards `min_leaf`.
    """

    def __init__(
        self,
        X: np.ndarray,
        seed: int | np.random.Generator,
        weights: np.ndarray | None = None,
        *,
        features: FeatureShare = 1.0,
        min_leaf: int = 1,
        max_depth: int | None = None,
        bootstrap: bool = False,
        random_cuts: bool = False,
    ) -> None:
        self.columns = np.array(X.T, np.float64, order="C")
        self.ranks = np.zeros((0, 0) if random_cuts else self.columns.shape, np.uint32)
        for ranks, column in zip(self.ranks, self.columns, strict=False):
            order = column.argsort()
            ranks[order] = column[order].searchsorted(column[order])
        self.tries = isqrt(X.shape[1]) if features == "sqrt" else max(1, int(features * X.shape[1]))
        self.min_leaf, self.max_depth = int(min_leaf), int(max_depth or len(X))
        self.bootstrap, self.best_cuts = bootstrap, not random_cuts
        self.weights = np.ones(len(X)) if weights is None else (weights / weights.max()).clip(_LEAST_WEIGHT)
        self.rng = np.random.default_rng(seed)

    def forest(
        self,
        targets: np.ndarray,
        trees: int,
        projection: np.ndarray | None = None,
        row_leaves: np.ndarray | None = None,
    ) -> Forest:
        """Fit rows × outputs, where NaN is a gap and 0 is neutral. Leaves keep their mean times `projection`.

        `row_leaves`, trees × rows of int32, gets each row's leaf as a row of the forest's `value`, or -1 if not drawn.
        """
        size, outputs = targets.shape
        guide = np.zeros((size, 1 + outputs), np.float32)
        examples = Examples(self.columns, guide, self.tries, self.min_leaf, _MIN_VARIANCE)
        work = Workspace.of(examples, size, size)
        classic = Classic(
            targets=np.nan_to_num(targets).astype(np.float32, order="C"),
            known=(~np.isnan(targets)).astype(np.float32, order="C"),
            means=np.zeros((2 * size, outputs), np.float32),
            row_nodes=np.zeros(size, np.int32),
            max_depth=self.max_depth,
            best_cuts=self.best_cuts,
            ranks=self.ranks,
            sorting=np.zeros((4, size + 1), np.uint32),
            left_sums=np.zeros(1 + outputs, np.float32),
        )
        known = np.flatnonzero(classic.known.any(axis=1))
        features = np.arange(len(self.columns), dtype=np.uint32)
        grown, values = [], []
        for tree, seed in enumerate(self.rng.integers(2**63, size=trees, dtype=np.uint64)):
            drawn = known[self.rng.integers(len(known), size=len(known))] if self.bootstrap else known
            copies = np.bincount(drawn, minlength=size)
            guide[:, WEIGHT] = self.weights * copies
            rows = copies.nonzero()[0].astype(np.uint32)
            classic.row_nodes[:] = -1
            count = grow(examples, rows, features, seed, work, classic)
            grown.append(Tree.of(work, count))
            means = classic.means[:count].compress(work.nodes[:count, LEFT] == 0, axis=0)
            values.append(means if projection is None else means @ projection)
            if row_leaves is not None:
                row_leaves[tree] = classic.row_nodes
        forest = Forest(**vars(joined(grown)), value=np.vstack(values))
        if row_leaves is not None:
            nodes = forest.roots[:, None] + row_leaves
            row_leaves[:] = np.where(row_leaves < 0, -1, -1 - forest.child[nodes])
        return forest

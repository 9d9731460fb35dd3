"""The step from features and targets to a `Forest`, for every tree method here."""

from math import isqrt
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sgpnn_cli.models.baselines.forest import Forest
from sgpnn_cli.models.baselines.growing import grow

FeatureShare = Literal["sqrt"] | Annotated[float, Field(gt=0, le=1)]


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
        self.codes = np.zeros((0, 0) if random_cuts else self.columns.shape, np.int32)
        for codes, column in zip(self.codes, self.columns, strict=False):
            codes[:] = np.unique(column, return_inverse=True)[1]
        tried = isqrt(X.shape[1]) if features == "sqrt" else max(1, int(features * X.shape[1]))
        self.settings = (tried, int(min_leaf), int(max_depth or len(X)), bootstrap, random_cuts)
        self.weights = (
            np.ones(len(X), np.float32) if weights is None else (weights / weights.max()).clip(1e-7).astype(np.float32)
        )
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
        rows = np.flatnonzero(~np.isnan(targets).all(axis=1))
        by_output = np.array(targets.T, np.float32, order="C")
        feature, child = np.empty(2 * len(rows), np.int32), np.empty(2 * len(rows), np.int32)
        threshold, value = np.empty(2 * len(rows)), np.empty((len(rows), len(by_output)), np.float32)
        leaf_of = np.empty(len(targets), np.int32)
        grown, space, first_leaf = [], (feature, threshold, child, value, leaf_of), 0
        for tree, seed in enumerate(self.rng.integers(2**32, size=trees).tolist()):
            leaf_of[:] = -1 - first_leaf
            nodes, leaves = grow(self.columns, self.codes, by_output, rows, self.weights, self.settings, seed, space)
            if row_leaves is not None:
                row_leaves[tree] = leaf_of + first_leaf
            first_leaf += leaves
            kept = value[:leaves].copy() if projection is None else value[:leaves] @ projection
            grown.append((feature[:nodes].copy(), threshold[:nodes].copy(), child[:nodes].copy(), kept))
        sizes = np.array([(len(tree[0]), len(tree[3])) for tree in grown])
        feature, threshold, child, value = map(np.concatenate, zip(*grown, strict=True))
        return Forest.joined(feature, threshold, child, value, np.cumsum(sizes, axis=0) - sizes)

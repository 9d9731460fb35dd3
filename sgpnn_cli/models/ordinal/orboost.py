"""Ordinal regression boosting, fitted by skordinal."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sgpnn_cli.models.ordinal.method import OrdinalRanker
from sgpnn_cli.models.ordinal.states import Predictor, Stumps, Thresholded
from sgpnn_cli.models.parameters import Count, Seed, with_parameters
from sgpnn_cli.models.trees import Forest


@with_parameters
class ORBoost(OrdinalRanker):
    """A weighted sum of `rounds` decision stumps and its thresholds, boosted on the exponential loss.

    Lin and Li, "Large-margin thresholded ensembles for ordinal regression", ALT 2006. `margins` says whether the loss
    counts a row's margins to all thresholds, or to the two adjacent ones. Stumps cannot join two features, so they
    may also cut along `directions` random directions. These stand in for the paper's perceptrons, which skordinal
    cannot seed.
    """

    uses_weights = False

    rounds: Count = 200
    margins: Literal["all", "adjacent"] = "all"
    directions: Annotated[int, Field(ge=0)] = 0
    random_state: Seed = None

    def _learn(self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Predictor:
        from skordinal import classifiers

        directions = rng.normal(size=(X.shape[1], self.directions))
        fitted = classifiers.ORBoost(self.rounds, "full" if self.margins == "all" else "lr")
        fitted.fit(np.hstack([X, X @ directions]), levels)
        # The exponential loss is least at half the log-odds.
        return Thresholded(Stumps(_stumps(fitted.model_["model"]), directions), fitted.thresholds_, slope=2.0)


def _stumps(model: str) -> Forest:
    """The stumps in skordinal's model text, as a forest whose mean is their weighted sum.

    A stump is a line `feature low high P|N`, which cuts halfway and rises (P) or falls. The first one is an untrained
    template, and the line after the last holds the weights.
    """
    lines = [line.split() for line in model.splitlines()]
    at = [i for i, line in enumerate(lines) if line[-1:] in (["P"], ["N"])]
    stumps = [lines[i] for i in at[1:]] or [lines[at[0]]]
    weights = np.array(lines[at[-1] + 1] if at[1:] else [0], float)
    count = len(stumps)
    feature, threshold = np.zeros((count, 3), np.int32), np.zeros((count, 3))  # a root and its two leaves
    feature[:, 0] = [int(stump[0]) for stump in stumps]
    threshold[:, 0] = np.nextafter([(float(stump[1]) + float(stump[2])) / 2 for stump in stumps], -np.inf)
    heights = count * weights * [1 if stump[3] == "P" else -1 for stump in stumps]
    value = np.outer(heights, [-1, 1]).reshape(-1, 1)
    roots, first_leaves = 3 * np.arange(count), 2 * np.arange(count)
    child = np.column_stack([roots + 1, -1 - first_leaves, -2 - first_leaves]).astype(np.int32)
    return Forest(roots, feature.ravel(), threshold.ravel(), child.ravel(), value)

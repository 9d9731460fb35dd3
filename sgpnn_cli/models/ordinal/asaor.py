"""A simple approach to ordinal regression: one decision tree for each threshold."""

import numpy as np

from sgpnn_cli.models.growing.classic import Grower
from sgpnn_cli.models.ordinal.method import OrdinalRanker
from sgpnn_cli.models.ordinal.states import Decision, Predictor, TreePerThreshold
from sgpnn_cli.models.parameters import Count, Seed, with_parameters


@with_parameters
class ASAOR(OrdinalRanker):
    """A tree estimates each P(level > j), and P(level = j) is the difference of two neighbours.

    After Frank and Hall, "A simple approach to ordinal classification", ECML 2001, with CART in place of C4.5.
    `random_state` only decides between equally good splits.
    """

    standardise = False

    min_leaf: Count = 5
    decision: Decision = "mode"
    random_state: Seed = None

    def _learn(self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Predictor:
        grower = Grower(X, rng, weights, min_leaf=min(self.min_leaf, len(X)))
        return TreePerThreshold([grower.forest((levels > j)[:, None], 1) for j in range(levels.max())])

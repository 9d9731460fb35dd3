"""The ordinal neural network of the data replication method."""

import numpy as np
from scipy.special import logit

from sgpnn_cli.models.ordinal.method import OrdinalRanker
from sgpnn_cli.models.ordinal.networks import Networks
from sgpnn_cli.models.ordinal.states import MeanProbability, Predictor
from sgpnn_cli.models.ordinal.thresholds import shares_below
from sgpnn_cli.models.parameters import Count, NonNegative, Seed, with_parameters
from sgpnn_cli.rankings.pairs import logistic


def replicated_error(margins: np.ndarray, levels: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The cross-entropy of "is the level above j?", summed over every row's replica for every threshold j."""
    above = (levels > np.arange(margins.shape[1])[:, None]).astype(margins.dtype)
    softplus = np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins).clip(max=40)))
    return float(np.sum(weights * (softplus - above * margins), dtype=float)), weights * (logistic(margins) - above)


@with_parameters
class ONN(OrdinalRanker):
    """One binary network on rows that are replicated for every threshold.

    After Cardoso and Pinto da Costa, "Learning to classify ordinal data: the data replication method", JMLR 8 (2007).
    A replica's extra inputs reach the output linearly, so replica j has the output logistic(f(x) − θ_j), and f is
    computed once for all of them. The parameters are those of `NCLORFixed`.
    """

    hidden: Count = 16
    penalty: NonNegative = 1.0
    epochs: Count = 200
    random_state: Seed = None

    def _learn(self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Predictor:
        network = Networks.start(X.shape[1], 1, self.hidden, logit(shares_below(levels, weights)), rng)
        return MeanProbability(network.train(X, levels, weights, replicated_error, self.penalty, self.epochs))

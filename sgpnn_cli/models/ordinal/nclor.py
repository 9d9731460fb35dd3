"""Negative correlation learning for ordinal regression (NCLOR).

After Fernández-Navarro, Gutiérrez, Hervás-Martínez and Yao, "Negative correlation ensemble learning for ordinal
regression", IEEE Transactions on Neural Networks and Learning Systems 24 (2013). M networks are trained together on
the sum of their errors (o_i − t)² − λ·(o_i − ō)², for member i's output o_i, the members' mean ō and the target t.
"""

from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logit

from sgpnn_cli.models.features import Features
from sgpnn_cli.models.ordinal.method import OrdinalClassifier, OrdinalMethod, OrdinalRanker
from sgpnn_cli.models.ordinal.networks import Networks
from sgpnn_cli.models.ordinal.states import Decision, MeanPotential, MeanProbability, Predictor, level_probabilities
from sgpnn_cli.models.ordinal.thresholds import ordered, shares_below
from sgpnn_cli.models.parameters import Count, NonNegative, Rate, Seed, with_parameters
from sgpnn_cli.rankings.pairs import logistic

_SLOPES = (0.01, 20.0)  # at the steepest, a row in the middle of its interval is 99.99% certain


def correlation_error(
    outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, diversity: float
) -> tuple[float, np.ndarray]:
    """Σ_i (o_i − t)² − λ·(o_i − ō)² over the members on axis 0, and its gradient 2·(o_i − t) − 2λ·(o_i − ō)."""
    misses = outputs - targets
    half = weights * (misses - float(diversity) * (outputs - outputs.mean(axis=0)))
    return float(np.sum(half * misses, dtype=float)), 2 * half  # the deviations from ō add up to 0


def fixed_error(
    margins: np.ndarray, levels: np.ndarray, weights: np.ndarray, diversity: float
) -> tuple[float, np.ndarray]:
    """The output is the potential, with the one free threshold as its bias. The target is the level."""
    return correlation_error(margins, levels.astype(margins.dtype), weights, diversity)


def adaptive_error(
    margins: np.ndarray, levels: np.ndarray, weights: np.ndarray, diversity: float
) -> tuple[float, np.ndarray]:
    """The outputs are the levels' probabilities. The target is 1 for the true level and 0 for the others."""
    above = logistic(margins)
    targets = (np.arange(margins.shape[1] + 1)[:, None] == levels).astype(margins.dtype)
    value, by_level = correlation_error(level_probabilities(above), targets, weights, diversity)
    return value, (by_level[:, 1:] - by_level[:, :-1]) * above * (1 - above)


@with_parameters
class _Ensemble(OrdinalMethod):
    members: Count = 10
    hidden: Count = 8
    diversity: Rate = 0.9
    penalty: NonNegative = 1.0
    epochs: Count = 200


@with_parameters
class _FixedThresholds(_Ensemble):
    random_state: Seed = None

    def _learn(self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Predictor:
        mean = np.average(levels, weights=weights, keepdims=True)
        start = Networks.start(X.shape[1], self.members, self.hidden, -mean, rng)
        error = partial(fixed_error, diversity=self.diversity)
        return MeanPotential(start.train(X, levels, weights, error, self.penalty, self.epochs), int(levels.max()) + 1)


@with_parameters
class _AdaptiveThresholds(_Ensemble):
    decision: Decision = "mode"
    random_state: Seed = None

    def _learn(self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Predictor:
        start = Networks.start(X.shape[1], self.members, self.hidden, logit(shares_below(levels, weights)), rng)
        error = partial(adaptive_error, diversity=self.diversity)
        return MeanProbability(start.train(X, levels, weights, error, self.penalty, self.epochs))


class _Classifier(OrdinalClassifier):
    model_: MeanPotential | MeanProbability | None

    def _mean_margin(self, X: Features) -> np.ndarray:
        encoded = self._encoded(X)
        return self.model_.networks.mean_margin(encoded) if self.model_ else np.zeros((len(encoded), 1))


class NCLORFixed(_FixedThresholds, _Classifier):
    """NCLOR with fixed thresholds: each member regresses on the level's index, and their mean is rounded.

    There are `members` networks of `hidden` tanh units. `diversity` is λ: at 0 the members learn independently, and
    towards 1 only their mean has to be right. `penalty` · |weights|² / 2 is added to the error summed over the rows,
    and L-BFGS makes at most about `epochs` passes.

    >>> NCLORFixed(penalty=0.01, random_state=0).fit([[0], [1], [2]], [10, 20, 30]).predict([[0.1], [1.9]])
    array([10, 30])
    """

    def transform(self, X: Features) -> np.ndarray:
        """Rows × 1: the latent projection, the members' mean output. `thresholds_` cut it into `classes_`."""
        return self._mean_margin(X)

    def predict_proba(self, X: Features) -> np.ndarray:
        """Rows × `classes_`, from P(level > j) = logistic(`slope_` · (projection − threshold j)).

        The slope is the likeliest for the training rows. `predict` gives the median of these probabilities.
        """
        latent = self.transform(X)
        return level_probabilities(logistic(self.slope_ * (latent - self.thresholds_)))

    def _finish(self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray) -> None:
        self.thresholds_, self.slope_ = np.arange(levels.max()) + 0.5, 1.0
        if self.model_:
            sides = self.model_.networks.mean_margin(X) - (levels[:, None] + np.array([-0.5, 0.5]))
            sides[levels == 0, 0], sides[levels == levels.max(), 1] = np.inf, -np.inf

            def loss(slope: float) -> float:
                return -weights @ np.log(logistic(slope * sides) @ [1, -1] + 1e-9)

            self.slope_ = float(minimize_scalar(loss, bounds=_SLOPES).x)


class NCLORAdaptive(_AdaptiveThresholds, _Classifier):
    """NCLOR with adaptive thresholds: member i learns its own, and P_i(level > j) = logistic(f_i(x) − θ_ij).

    The members' probabilities are averaged. `decision="mode"` predicts the likeliest level, as the paper does, which
    suits accuracy; `"median"` suits the absolute error. The other parameters are those of `NCLORFixed`.
    """

    def predict_proba(self, X: Features) -> np.ndarray:
        """Rows × `classes_`: the members' mean probabilities."""
        return level_probabilities(self._above(X))

    def transform(self, X: Features) -> np.ndarray:
        """Rows × 1: the latent projection, the members' mean f_i(x). `thresholds_` are the means of theirs."""
        return self._mean_margin(X) + (self.thresholds_[0] if self.model_ else 0)

    def _finish(self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray) -> None:
        self.thresholds_ = ordered(self.model_.networks.free).mean(axis=0) if self.model_ else np.zeros(0)


class NCLORFixedRanker(_FixedThresholds, OrdinalRanker):
    """`NCLORFixed` on each label's rank."""


@with_parameters
class NCLORAdaptiveRanker(_AdaptiveThresholds, OrdinalRanker):
    """`NCLORAdaptive` on each label's rank. It is scored by the absolute error, so it predicts the median level."""

    decision: Decision = "median"

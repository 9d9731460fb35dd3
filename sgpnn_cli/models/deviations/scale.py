"""Scores on about the scale of a standard normal, where a Gaussian suits even yields and time-outs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.rankings.pairs import logistic

_KNOTS = np.linspace(-3, 3, 49)
_LOGISTIC_SLOPE = 1.702  # logistic(1.702 x) is within 0.01 of the normal distribution function
_NODES = 15  # of the Gauss–Hermite rule for an expected score
_MOST_SCORES = 20_000
_RAW_SHARE = 0.5  # half normal scores and half standardised scores predicted plates and solvers better than either


@dataclass
class QuantileScale:
    """A subgroup's score at each of the `normals`. The first and the last are the least and greatest of training."""

    normals: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray) -> "QuantileScale":
        known = scores[~np.isnan(scores)]
        if not len(known):
            return cls(np.zeros(1), np.zeros(1))
        quantiles = np.quantile(known[:: 1 + len(known) // _MOST_SCORES], logistic(_LOGISTIC_SLOPE * _KNOTS))
        quantiles[[0, -1]] = known.min(), known.max()
        standardised = (quantiles - known.mean()) / (known.std() or 1)
        return cls((1 - _RAW_SHARE) * _KNOTS + _RAW_SHARE * standardised, quantiles)

    def to_normal(self, scores: np.ndarray) -> np.ndarray:
        """A score that many cells share, such as a time-out, goes to the middle of their mass."""
        distinct, which = np.unique(self.scores, return_inverse=True)
        mass = np.exp(-(self.normals**2) / 2) + 1e-300
        return np.interp(scores, distinct, np.bincount(which, mass * self.normals) / np.bincount(which, mass))

    def to_score(self, normals: np.ndarray) -> np.ndarray:
        return np.interp(normals, self.normals, self.scores)

    def expected(self, means: np.ndarray, standard_deviations: np.ndarray) -> np.ndarray:
        """The mean score, for normals with these means and standard deviations."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
        return self.to_score(means[..., None] + standard_deviations[..., None] * nodes) @ (weights / weights.sum())


def by_subgroup(
    method: Callable[..., np.ndarray], scales: Sequence[QuantileScale], subgroups: np.ndarray, *values: np.ndarray
) -> np.ndarray:
    """A method of `QuantileScale` for each cell, by its subgroup. `subgroups` runs along the last axis."""
    result = np.empty(values[0].shape)
    for subgroup, scale in enumerate(scales):
        cells = subgroups == subgroup
        result[..., cells] = method(scale, *(part[..., cells] for part in values))
    return result


@dataclass(frozen=True)
class ScoredCells:
    """Some cells' `base` scores, and the posterior of each on the normal scale."""

    scales: Sequence[QuantileScale]
    subgroups: np.ndarray
    base: np.ndarray
    means: np.ndarray
    standard_deviations: np.ndarray

    def expected(self, trust: float) -> np.ndarray:
        """The base, moved by the share `trust` of the way to the posterior's expected score."""
        posterior = by_subgroup(
            QuantileScale.expected, self.scales, self.subgroups, self.means, self.standard_deviations
        )
        return self.base + trust * (posterior - self.base)

    def interval(self, reach: float, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores `reach` standard deviations below and above the mean, widened to hold the `expected` score."""
        margins = reach * self.standard_deviations
        low = by_subgroup(QuantileScale.to_score, self.scales, self.subgroups, self.means - margins)
        high = by_subgroup(QuantileScale.to_score, self.scales, self.subgroups, self.means + margins)
        return np.minimum(low, expected), np.maximum(high, expected)

"""Scores on about the scale of a standard normal, where a Gaussian suits even yields and time-outs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sgpnn_cli.rankings.pairs import logistic

LOGISTIC_SLOPE = 1.702  # logistic(1.702 x) is within 0.01 of the normal distribution function
_KNOTS = np.linspace(-3, 3, 49)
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
        quantiles = np.quantile(known[:: 1 + len(known) // _MOST_SCORES], logistic(LOGISTIC_SLOPE * _KNOTS))
        quantiles[[0, -1]] = known.min(), known.max()
        standardised = (quantiles - known.mean()) / (known.std() or 1)
        return cls((1 - _RAW_SHARE) * _KNOTS + _RAW_SHARE * standardised, quantiles)

    def to_normal(self, scores: np.ndarray) -> np.ndarray:
        """A score that many cells share, such as a time-out, goes to the middle of their mass."""
        distinct, which = np.unique(self.scores, return_inverse=True)
        mass = np.exp(-(self.normals**2) / 2) + 1e-300
        return np.interp(scores, distinct, np.bincount(which, mass * self.normals) / np.bincount(which, mass))

    def edge(self, scores: np.ndarray, side: Literal["left", "right"]) -> np.ndarray:
        """The lowest (`left`) or highest normal that gives each score. A floor or a ceiling reaches to infinity."""
        knot = np.searchsorted(self.scores, scores, side).clip(1, len(self.scores) - 1) - 1
        with np.errstate(divide="ignore", invalid="ignore"):
            steps = (scores - self.scores[knot]) / np.diff(self.scores)[knot]
        steps[np.isnan(steps) & ~np.isnan(scores)] = np.inf if side == "right" else -np.inf
        return self.normals[knot] + steps * np.diff(self.normals)[knot]

    def to_score(self, normals: np.ndarray) -> np.ndarray:
        return np.interp(normals, self.normals, self.scores)

    def expected(self, means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        """The mean score for normals of these means and standard deviations: each rise, times the chance to pass it."""
        from scipy.special import ndtr  # slow to import, and only a history needs it

        middles = (self.normals[1:] + self.normals[:-1]) / 2
        return self.scores[0] + ndtr((means[..., None] - middles) / deviations[..., None]) @ np.diff(self.scores)

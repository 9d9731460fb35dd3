"""The scales on which members learn scores, and the way back from them.

All scores are standardised. Skewed ones, such as run times, are also learnt as normal scores: each value is replaced by
the standard normal quantile of its rank among all values. Else the few large values would drown the many small ones.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sgpnn_cli.rankings.offers import chances

_GRID = np.linspace(-4, 4, 65)  # normal scores; one cell in 30,000 lies beyond either end
_GRID_SHARES = np.array([NormalDist().cdf(value) for value in _GRID])
_SKEWED_BELOW = 0.9  # the correlation with their normal scores: 0.98 for even yields, 0.76 for log-normal times
_CELLS_PER_BAND, _MOST_BANDS = 100, 16  # a band needs enough cells to fit a weight of its own
_NEAR = 0.2  # normal scores: so far apart, two predictions still have about the same errors
_MOST_ERRORS = 10_000  # more would not move a mean


class ScoreScale(NamedTuple):
    """Members learn (score − `offset`) / `unit`. Training's scores lay from `lowest` to `highest`."""

    offset: float
    unit: float
    lowest: float
    highest: float

    def standardised(self, scores: np.ndarray) -> np.ndarray:
        return ((scores - self.offset) / self.unit).astype(np.float32)


def score_scale(scores: np.ndarray) -> ScoreScale:
    """The scale on which scores have a mean of 0, and a spread of 1 within a row."""
    within_rows = np.nanstd(scores - np.nanmean(scores, axis=1, keepdims=True))
    unit = float(within_rows or np.nanstd(scores) or 1)
    return ScoreScale(float(np.nanmean(scores)), unit, float(np.nanmin(scores)), float(np.nanmax(scores)))


def normal_scores(scores: np.ndarray) -> np.ndarray | None:
    """Rows × labels of normal scores, with NaN for NaN. None unless the scores are skewed."""
    known = ~np.isnan(scores)
    values, which, counts = np.unique(scores[known], return_inverse=True, return_counts=True)
    if len(values) < 3:
        return None
    shares_below = (np.cumsum(counts) - counts / 2) / counts.sum()
    normal = np.full(scores.shape, np.nan, np.float32)
    normal[known] = np.interp(shares_below, _GRID_SHARES, _GRID)[which]
    within_0_and_1 = (scores[known] - values[0]) / (values[-1] - values[0])
    return normal if np.corrcoef(within_0_and_1, normal[known])[0, 1] < _SKEWED_BELOW else None


@dataclass
class WayBack:
    """For rising `normal` scores: the `means` of the real scores, and their `weights` against the plain prediction."""

    normal: np.ndarray
    means: np.ndarray
    weights: np.ndarray

    def expected(self, predicted_normal: np.ndarray, plain: np.ndarray) -> np.ndarray:
        """Expected scores, from the predicted normal scores and from the `plain` prediction on the real scale."""
        weights = np.interp(predicted_normal, self.normal, self.weights)
        return weights * np.interp(predicted_normal, self.normal, self.means) + (1 - weights) * plain


def fit_way_back(
    all_scores: np.ndarray, predicted_normal: np.ndarray, errors: np.ndarray, plain: np.ndarray, truth: np.ndarray
) -> WayBack:
    """The way back to the scale of `all_scores`. The other arguments have a value for each known held-out cell.

    A predicted normal score, plus each of the held-out `errors` of similar predictions, gives possible real scores,
    whose mean is the expected one (Duan's smearing estimate, JASA 1983). It beats the plain prediction among small
    values, but may lose where time-outs are likely. So each band of cells gets its own weight, by least squares.
    """
    real_at_grid = np.nanquantile(all_scores, _GRID_SHARES)
    some = np.argsort(predicted_normal)[:: 1 + len(errors) // _MOST_ERRORS]
    possible = np.interp(_GRID[:, None] + errors[some], _GRID, real_at_grid)
    distances = _GRID.clip(predicted_normal.min(), predicted_normal.max())[:, None] - predicted_normal[some]
    means = np.vecdot(possible, chances(-np.square(distances / _NEAR) / 2))

    difference = np.interp(predicted_normal, _GRID, means) - plain
    centres, weights = [], []
    for band in _bands(predicted_normal):
        centres.append(np.median(predicted_normal[band]))
        weights.append(difference[band] @ (truth - plain)[band] / (difference[band] @ difference[band] or 1))
    # Squared, since the plain prediction gains more from the trials to the final members than this one does.
    return WayBack(_GRID, means, np.interp(_GRID, centres, np.clip(weights, 0, 1) ** 2))


def _bands(values: np.ndarray) -> list[np.ndarray]:
    """The positions of the values, from the lowest to the highest, in bands of equal size."""
    count = np.clip(len(values) // _CELLS_PER_BAND, 1, _MOST_BANDS)
    return np.array_split(np.argsort(values, kind="stable"), count)

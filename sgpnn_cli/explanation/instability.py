"""The test of whether the worths change with any feature, and the best place to split the rows.

As in model-based recursive partitioning (Zeileis, Hothorn and Hornik 2008), the model is fitted once, and its scores,
each row's slope in each worth, are summed along each feature. If one model holds for all rows, the sums stay near
zero. The largest sum over all features and cuts is compared with the same largest sum after random changes of sign,
id by id. That allows for the search, for several rows per id and for weights, and needs no large-sample table.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.variables import Variable, quantile_bins
from sgpnn_cli.rankings.likelihood import Likelihood

_DRAWS = 499
_BLOCKS = 256  # more ids than this change sign in random blocks, so that the draws cost the same for any number of rows
_CUTS = 12  # bins of a number in the test; the split itself may fall anywhere
_TINY = 1e-20


@dataclass(frozen=True)
class Split:
    """Which rows go `left`. For a number, those up to `cut`, which is NaN if only the empty cells are set apart."""

    variable: Variable
    left: np.ndarray
    cut: float = np.nan


class Instability:
    """The scores of some rows under the `worths` that were fitted to them."""

    def __init__(self, sample: Sample, likelihood: Likelihood, worths: np.ndarray) -> None:
        slopes = likelihood.evaluate(worths[likelihood.labels])[1] * likelihood.weights
        scores = np.zeros(sample.data.ranks.shape)
        scores[likelihood.rows, likelihood.labels] = slopes
        self.units, self.shares = sample.units, sample.weights / sample.weights.sum()
        scores -= np.outer(self.shares, scores.sum(axis=0))  # under a prior, they do not add up to zero by themselves
        spread = np.linalg.norm(_sums(scores, self.units), axis=0)
        varies = np.abs(scores).max(axis=0) > 1e-9
        self.scores = scores[:, varies] / np.maximum(spread, np.linalg.norm(scores, axis=0) / 2)[varies]

    def test(
        self, columns: Sequence[tuple[np.ndarray, bool]], rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """For columns of values, each a category or not: how far each departs, and its p-value after the search."""
        blocks = rng.permutation(self.units.max() + 1)[self.units] % _BLOCKS
        signs = rng.choice(np.array([-1, 1], np.float32), (1 + _DRAWS, blocks.max() + 1))
        signs[0] = 1  # the data as it is
        departures = np.array([self._departures(values, category, blocks, signs) for values, category in columns])
        spread = departures.std(axis=1, keepdims=True)
        departures = (departures - departures.mean(axis=1, keepdims=True)) / np.maximum(spread, 1e-3)
        observed, largest = departures[:, 0], departures.max(axis=0)
        return observed, (largest >= observed[:, None] - 1e-3).mean(axis=1)

    def _departures(self, values: np.ndarray, category: bool, blocks: np.ndarray, signs: np.ndarray) -> np.ndarray:
        """For each draw of signs: the largest squared sum over a number's cuts, or the mean over the categories."""
        bins = np.unique(values, return_inverse=True)[1] if category else quantile_bins(values, _CUTS)
        count, width = bins.max() + 1, signs.shape[1]
        if count == 1 or not self.scores.size:
            return np.zeros(len(signs))
        sums = _sums(self.scores, blocks * count + bins, width * count).reshape(width, count, -1)
        sums -= np.bincount(bins, self.shares)[:, None] * sums.sum(axis=1, keepdims=True)
        if not category:
            below = sums.cumsum(axis=1)[:, :-1]
            sums = np.hstack([below, below[:, :-1] + sums[:, -1:]]) if np.isnan(values).any() else below
        sums /= np.sqrt((sums**2).sum(axis=(0, 2), keepdims=True) + _TINY)
        drawn = (signs @ sums.reshape(width, -1).astype(np.float32)).reshape(len(signs), *sums.shape[1:])
        squares = np.einsum("dbl,dbl->db", drawn, drawn)
        return np.cbrt(squares.mean(axis=1) if category else squares.max(axis=1))  # a chi-square's cube root is normal

    def split(self, variable: Variable, values: np.ndarray, fewest: int) -> Split | None:
        """The division with the largest score statistic that leaves `fewest` ids on each side, if there is one."""
        distinct, level = np.unique(values, return_inverse=True)
        sums, shares = _sums(self.scores, level), np.bincount(level, self.shares)
        orders = [np.arange(len(distinct))]
        if variable.levels:  # along the direction in which the categories differ most
            direction = np.linalg.svd(sums / np.sqrt(shares)[:, None], full_matrices=False)[2][0]
            orders = [np.argsort(sums @ direction / shares, kind="stable")]
        elif np.isnan(distinct[-1]):
            orders.append(np.roll(orders[0], 1))
        best, left = 0.0, None
        for order in orders:
            place = np.argsort(order)[level]
            share = shares[order].cumsum()[:-1]
            statistic = (sums[order].cumsum(axis=0)[:-1] ** 2).sum(axis=1) / np.maximum(share * (1 - share), _TINY)
            statistic *= self._enough(place, fewest) & self._enough(place.max() - place, fewest)[::-1]
            if statistic.max(initial=0) > best:
                best, left = statistic.max(), place <= statistic.argmax()
        if left is None:
            return None
        below, above = (side[~np.isnan(side)] for side in (values[left], values[~left]))
        ordered = not variable.levels and len(below) and len(above)
        return Split(variable, left, _round_between(below.max(), above.min()) if ordered else np.nan)

    def _enough(self, place: np.ndarray, fewest: int) -> np.ndarray:
        """For each place but the last, whether `fewest` ids have a row at it or before it."""
        earliest = np.full(self.units.max() + 1, place.max())
        np.minimum.at(earliest, self.units, place)
        return np.bincount(earliest, minlength=place.max() + 1).cumsum()[:-1] >= fewest


def _sums(scores: np.ndarray, keys: np.ndarray, count: int = 0) -> np.ndarray:
    """The sum of the rows of each key."""
    rows = len(keys)
    return csr_array((np.ones(rows), keys, np.arange(rows + 1)), (rows, count or keys.max() + 1)).T @ scores


def _round_between(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and below `high`."""
    top = int(np.log10(max(abs(low), abs(high))))
    for digits in range(-top - 1, 17 - top):
        for candidate in (round(float(low), digits), round(float(low + high) / 2, digits)):
            if low <= candidate < high:
                return candidate
    return float(low)

"""Intervals for scores, from the errors on held-out cells whose expected score was similar."""

from dataclasses import dataclass

import numpy as np

COVERAGE = 0.9
_CELLS_PER_BAND, _MOST_BANDS = 100, 16  # a band needs a few cells beyond either end of its interval
_TAILS = np.linspace(0, 0.2, 41)  # the shares of errors to leave out on either side, of which one is chosen


@dataclass
class Intervals:
    """For a few rising `expected` scores, how far `below` and `above` them the interval ends."""

    expected: np.ndarray
    below: np.ndarray
    above: np.ndarray

    def around(self, expected: np.ndarray, lowest: float, highest: float) -> np.ndarray:
        """The shape of `expected` × 2: the low and the high end, within the range that training saw."""
        low = expected - np.interp(expected, self.expected, self.below)
        high = expected + np.interp(expected, self.expected, self.above)
        return np.stack([low, high], axis=-1).clip(lowest, highest)


def fit_intervals(
    expected: np.ndarray, truth: np.ndarray, row_weights: np.ndarray, lowest: float, highest: float
) -> Intervals:
    """The intervals that cover `COVERAGE` of the held-out cells. Both arrays are rows × labels; `truth` may have NaN.

    The cells are put in bands by their expected score, and each band gives quantiles of its errors. Scores that pile
    up at an end of the range, such as time-outs, are covered all at once, so the quantile is chosen by its result.
    """
    rows, labels = np.nonzero(~np.isnan(truth))
    if not len(rows):
        return Intervals(np.zeros(1), np.full(1, highest - lowest), np.full(1, highest - lowest))
    expected, truth, weights = expected[rows, labels], truth[rows, labels], row_weights[rows].astype(np.float64)
    bands = np.array_split(np.argsort(expected, kind="stable"), np.clip(len(rows) // _CELLS_PER_BAND, 1, _MOST_BANDS))
    centres = np.array([np.median(expected[band]) for band in bands])
    errors = truth - expected
    lows, highs = np.stack(
        [
            np.quantile(errors[band], [_TAILS, 1 - _TAILS], method="inverted_cdf", weights=weights[band])
            for band in bands
        ],
        axis=2,
    )
    options = [Intervals(centres, (-low).clip(0), high.clip(0)) for low, high in zip(lows, highs, strict=True)]
    rounding = 1e-6 * (highest - lowest)  # the truth has been through float32

    def miss(option: Intervals) -> float:
        low, high = option.around(expected, lowest, highest).T
        return abs(np.average((low - rounding <= truth) & (truth <= high + rounding), weights=weights) - COVERAGE)

    return min(options, key=miss)

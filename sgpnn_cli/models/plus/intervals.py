"""Intervals for scores, from the errors on held-out cells whose expected score was similar."""

from dataclasses import dataclass

import numpy as np

COVERAGE = 0.9
_ALLOWANCE = COVERAGE / 2  # over the ids: half of what conformal prediction adds, as an id has several cells
_MOST_COVERAGE = 0.94
_CELLS_PER_BAND, _MOST_BANDS = 100, 16  # a band needs a few cells beyond either end of its interval
_SLACK = 1e-12  # of the range: an end that should lie on a whole score, such as 0 goals, must not round past it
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


def bands(values: np.ndarray) -> list[np.ndarray]:
    """The positions of the values, from the lowest to the highest, in bands of equal size."""
    count = np.clip(len(values) // _CELLS_PER_BAND, 1, _MOST_BANDS)
    return np.array_split(np.argsort(values, kind="stable"), count)


def fit_intervals(
    expected: np.ndarray,
    truth: np.ndarray,
    row_weights: np.ndarray,
    lowest: float,
    highest: float,
    ids: int | None = None,
) -> Intervals:
    """The intervals that cover `COVERAGE` of the held-out cells. Both arrays are rows × labels; `truth` may have NaN.

    The cells are put in bands by their expected score, and each band gives quantiles of its errors. Scores that pile
    up at an end of the range, such as time-outs, are covered all at once, so the quantile is chosen by its result.
    `ids` is the number of independent ids among the rows; by default each row is one.
    """
    rows, labels = np.nonzero(~np.isnan(truth))
    if not len(rows):
        return Intervals(np.zeros(1), np.full(1, highest - lowest), np.full(1, highest - lowest))
    expected, truth, weights = expected[rows, labels], truth[rows, labels], row_weights[rows].astype(np.float64)
    cells_of_bands = bands(expected)
    centres = np.array([np.median(expected[band]) for band in cells_of_bands])
    errors = truth - expected
    tails = [_TAILS, 1 - _TAILS]
    of_bands = [
        np.quantile(errors[band], tails, method="inverted_cdf", weights=weights[band]) for band in cells_of_bands
    ]
    lows, highs = np.stack(of_bands, axis=2)  # each is tails × bands
    # Intervals that are fitted to few ids cover fewer of a new id's cells than of theirs.
    coverage = min(COVERAGE + _ALLOWANCE / (ids or len(row_weights)), _MOST_COVERAGE)
    slack = _SLACK * (highest - lowest)
    options = [
        Intervals(centres, (-low).clip(0) + slack, high.clip(0) + slack) for low, high in zip(lows, highs, strict=True)
    ]

    def miss(option: Intervals) -> float:
        low, high = option.around(expected, lowest, highest).T
        return abs(np.average((low <= truth) & (truth <= high), weights=weights) - coverage)

    return min(options, key=miss)

"""What a network's first layer sees: the features, and ramps of the numbers."""

from functools import partial
from itertools import pairwise

import numpy as np

from sgpnn_cli.models.plus.members import Ramps
from sgpnn_cli.models.plus.problem import Problem

_MOST_RAMPS = 384  # over all features; on wide data, more cost time and gain nothing
_MOST_KEPT_CELLS = 24_000_000  # about 100 MB; larger inputs are made anew for each batch
_EVEN_SHARE = 0.4  # knots lie between the quantiles (0) and even spacing (1), so that some reach into the tails
_KNOT_GRID = 64  # steps per deviation: knots are rounded, so that none is a training row's value


class NetworkInputs:
    """The inputs of one design for all rows of a problem. Its folds share them."""

    def __init__(self, problem: Problem, ramps_per_number: int, ramp_gain: float) -> None:
        features, numbers = problem.X.shape[1], problem.n_numbers
        self.ramps = _ramps(problem, min(ramps_per_number, _MOST_RAMPS // max(numbers, 1)), ramp_gain)
        self.width = 1 + features + len(self.ramps.feature)
        # For each input but the bias: the feature that it comes from, and roughly its variance.
        self.features = np.r_[np.arange(features), self.ramps.feature]
        self.variances = np.r_[np.ones(features), np.full(len(self.ramps.feature), self.ramps.height**2 / 4)]
        self._X = problem.X
        self._kept = self.ramps.network_inputs(problem.X) if problem.rows * self.width <= _MOST_KEPT_CELLS else None

    def of(self, batches: np.ndarray) -> np.ndarray:
        """Batches × rows × inputs, for batches × rows of row numbers."""
        if self._kept is not None:
            return self._kept.take(batches, axis=0)
        return self.ramps.network_inputs(self._X.take(batches.ravel(), axis=0)).reshape(*batches.shape, -1)


def _ramps(problem: Problem, count: int, gain: float) -> Ramps:
    """Up to `count` ramps for each number, between neighbouring knots. They rise outward from the middle knot."""
    ramps = []  # the feature, the start and the end of each
    for feature in range(problem.n_numbers if count > 1 else 0):
        knots = problem.cached(("knots", feature, count), partial(_knots, problem.sample[:, feature], count))
        for number, (lower, upper) in enumerate(pairwise(knots)):
            rises_upward = number >= (len(knots) - 1) // 2
            ramps.append((feature, lower, upper) if rises_upward else (feature, upper, lower))
    features, start, end = np.array(ramps, np.float32).reshape(-1, 3).T.copy()
    return Ramps(features.astype(int), start, 1 / (end - start), height=gain / max(count, 1) ** 0.5)


def _knots(column: np.ndarray, ramps: int) -> list[float]:
    """The ends of at most so many ramps. They lie evenly on a scale that mixes a value's quantile and its size."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) <= 2:  # a straight weight says all
        return []
    quantiles = _from_0_to_1(np.cumsum(counts) - counts / 2)
    positions = (1 - _EVEN_SHARE) * quantiles + _EVEN_SHARE * _from_0_to_1(values)
    knots = np.interp(np.linspace(0, 1, min(ramps + 1, len(values))), positions, values)
    return np.unique(np.rint(knots * _KNOT_GRID) / _KNOT_GRID).tolist()


def _from_0_to_1(rising: np.ndarray) -> np.ndarray:
    return (rising - rising[0]) / (rising[-1] - rising[0])

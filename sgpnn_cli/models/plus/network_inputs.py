"""What a network's first layer sees: the features, and ramps of the numbers."""

from functools import partial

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
    features, starts, ends = [np.zeros(0, int)], [np.zeros(0)], [np.zeros(0)]
    ramped_numbers = problem.n_numbers if count > 1 else 0
    for feature in range(ramped_numbers):
        knots = problem.cached(("knots", feature, count), partial(_knots, problem, feature, count))
        lower, upper = knots[:-1], knots[1:]
        rises_upward = np.arange(len(lower)) >= len(lower) // 2
        features.append(np.full(len(lower), feature))
        starts.append(np.where(rises_upward, lower, upper))
        ends.append(np.where(rises_upward, upper, lower))
    start, end = np.concatenate(starts, dtype=np.float32), np.concatenate(ends, dtype=np.float32)
    return Ramps(np.concatenate(features), start, 1 / (end - start), height=gain / max(count, 1) ** 0.5)


def _knots(problem: Problem, feature: int, ramps: int) -> np.ndarray:
    """The ends of at most so many ramps. A feature with two values needs none."""
    values, positions = problem.cached(("positions", feature), partial(_positions, problem.sample[:, feature]))
    ramps = min(ramps, len(values) - 1) if len(values) > 2 else 0
    knots = np.interp(np.linspace(0, 1, ramps + 1), positions, values)
    return np.unique(np.rint(knots * _KNOT_GRID) / _KNOT_GRID)


def _positions(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A column's distinct values, and for each a position from 0 to 1 that mixes its quantile and its size."""
    values, counts = np.unique(column, return_counts=True)
    quantiles = _from_0_to_1(np.cumsum(counts) - counts / 2)
    return values, (1 - _EVEN_SHARE) * quantiles + _EVEN_SHARE * _from_0_to_1(values)


def _from_0_to_1(rising: np.ndarray) -> np.ndarray:
    return (rising - rising[0]) / (rising[-1] - rising[0] or 1)

"""One scale for each numeric feature, which a few extreme cells cannot upset."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np

STRAIGHT = 3.0  # deviations from the centre within which the robust scale is linear
_LIMIT = 1e6  # deviations; keeps float32 finite
_FEW = 5  # the mean and deviation of fewer values would give them away, so they are rounded


@dataclass
class Scale:
    """z = (x − centre) · factor. Beyond ±`straight`, z grows as a logarithm. A gap counts as `fill`."""

    fill: np.ndarray
    centre: np.ndarray
    factor: np.ndarray  # 0 for a column without spread, whose later values must not move a prediction
    straight: float | None

    @classmethod
    def of(cls, numbers: np.ndarray, robust: bool = True, shared: Sequence[np.ndarray] = ()) -> Self:
        """By the winsorised mean and deviation, or else the plain ones. The columns in each of `shared` are pooled."""
        centre, deviation = np.zeros((2, numbers.shape[1]))
        for columns in [*range(numbers.shape[1]), *shared]:
            values = numbers[:, columns].astype(np.float64)
            centre[columns], deviation[columns] = _moments(values[~np.isnan(values)], robust)
        factor = np.divide(1, deviation, out=np.zeros_like(centre), where=deviation > 1e-200)
        return cls(centre, centre, factor, STRAIGHT if robust else None)

    def filled(self, numbers: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(numbers), self.fill, numbers)

    def apply(self, numbers: np.ndarray) -> np.ndarray:
        """In float64. NaN stays NaN."""
        scaled = numbers - self.centre
        scaled *= self.factor
        scaled.clip(-_LIMIT, _LIMIT, out=scaled)
        if self.straight is not None:
            far = np.abs(scaled) > self.straight
            tails = scaled[far]
            scaled[far] = np.copysign(self.straight + np.log1p(np.abs(tails) - self.straight), tails)
        return scaled


def _moments(values: np.ndarray, robust: bool) -> tuple[float, float]:
    """The centre and the deviation of one feature's known values."""
    if not len(values):
        return 0, 0
    values = np.sort(values)
    if robust:
        values = values.clip(*_fences(values))
    mean = values.mean()
    deviation = np.sqrt(np.square(values - mean).mean())
    if deviation <= 1e-13 * abs(mean):  # rounding alone
        deviation = 0
    if deviation and len(values) >= _FEW:
        return mean, deviation
    deviation = _power_of_two(deviation)
    step = (deviation or _power_of_two(abs(mean))) / 4
    return step and np.rint(mean / step) * step, deviation


def _power_of_two(value: float) -> float:
    """The nearest one, and 0 for 0."""
    return value and np.exp2(np.rint(np.log2(value)))


def _fences(values: np.ndarray) -> tuple[float, float]:
    """What to winsorise sorted values at: the outer percentiles, but not far outside the quartiles or the deciles."""
    last = len(values) - 1
    low, high = values[len(values) // 100], values[last - len(values) // 100]
    for share, spreads_beyond in ((0.25, 10), (0.1, 2)):
        place = min(ceil(share * last), last // 2)
        lower, upper = values[place], values[last - place]
        if lower < upper:
            margin = spreads_beyond * (upper - lower)
            low, high = max(low, lower - margin), min(high, upper + margin)
    if lower < upper:
        return low, high
    # Mostly one value: the others' usual distance from it sets the scale.
    distances = np.abs(values[values != lower] - lower)
    margin = 10 * np.sort(distances)[(len(distances) - 1) // 2] if len(distances) else 0
    return lower - margin, lower + margin

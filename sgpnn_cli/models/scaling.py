"""One scale for each numeric feature, which a few extreme cells cannot upset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sgpnn_cli.rankings.blocks import row_blocks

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
        for columns, values in sorted_columns(numbers, shared):
            centre[columns], deviation[columns] = _moments(values, robust)
        factor = np.divide(1, deviation, out=np.zeros_like(centre), where=deviation > 1e-200)
        return cls(centre, centre, factor, STRAIGHT if robust else None)

    def filled(self, numbers: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(numbers), self.fill, numbers)

    def apply(self, numbers: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """In float64. NaN stays NaN."""
        scaled = numbers - self.centre[columns]
        scaled *= self.factor[columns]
        scaled.clip(-_LIMIT, _LIMIT, out=scaled)
        if self.straight is not None:
            far = np.abs(scaled) > self.straight
            tails = scaled[far]
            scaled[far] = np.copysign(self.straight + np.log1p(np.abs(tails) - self.straight), tails)
        return scaled


def sorted_columns(numbers: np.ndarray, shared: Sequence[np.ndarray] = ()) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some columns' numbers, and a sorted row of float64 for each, with NaN last. Pooled columns have one row."""
    alone = np.ones(numbers.shape[1], bool)
    for columns in shared:
        alone[columns] = False
        yield columns, np.sort(numbers[:, columns].astype(np.float64).reshape(1, -1))
    rest = np.flatnonzero(alone)
    for block in row_blocks(len(rest), len(numbers)):
        values = np.ascontiguousarray(numbers.T[rest[block]], np.float64)
        values.sort()
        yield rest[block], values


def known_count(values: np.ndarray) -> np.ndarray:
    return np.count_nonzero(~np.isnan(values), axis=1)


def nth(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The value at one place of each row."""
    return values[np.arange(len(values)), places.clip(0, values.shape[1] - 1)]


def power_of_two(values: np.ndarray) -> np.ndarray:
    """The nearest one, and 0 for 0."""
    return np.exp2(np.rint(np.log2(values, out=np.full(values.shape, -np.inf), where=values > 0)))


def _moments(values: np.ndarray, robust: bool) -> tuple[np.ndarray, np.ndarray]:
    count = known_count(values)
    if robust:
        values = values.clip(*(fence[:, None] for fence in _fences(values, count)))
    known = ~np.isnan(values)
    mean = values.sum(axis=1, where=known) / count.clip(1)
    deviation = np.sqrt(np.square(values - mean[:, None]).sum(axis=1, where=known) / count.clip(1))
    deviation[deviation <= 1e-13 * np.abs(mean)] = 0
    deviation = np.where(count < _FEW, power_of_two(deviation), deviation)
    step = np.where(deviation > 0, deviation, power_of_two(np.abs(mean))) / 4
    coarse = ((count < _FEW) | (deviation == 0)) & (step > 0)
    mean[coarse] = np.rint(mean[coarse] / step[coarse]) * step[coarse]
    return mean, deviation


def _fences(values: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What to winsorise at: the outer percentiles, but not far outside the deciles or the quartiles."""

    def inner(share: float) -> tuple[np.ndarray, np.ndarray]:
        place = np.minimum(np.ceil(share * (count - 1)), (count - 1) // 2).astype(int)
        return nth(values, place), nth(values, count - 1 - place)

    low, high = nth(values, count // 100), nth(values, count - 1 - count // 100)
    for share, reach in ((0.25, 10), (0.1, 2)):
        first, last = inner(share)
        spread = np.where(last > first, reach * (last - first), np.inf)
        low, high = np.maximum(low, first - spread), np.minimum(high, last + spread)
    if (flat := first == last).any():  # mostly one value: the others' usual distance from it sets the scale
        distances = np.abs(values[flat] - first[flat, None])
        distances = np.sort(np.where(distances > 0, distances, np.nan))
        spread = 10 * np.nan_to_num(nth(distances, (known_count(distances) - 1) // 2))
        low[flat], high[flat] = first[flat] - spread, first[flat] + spread
    return low, high

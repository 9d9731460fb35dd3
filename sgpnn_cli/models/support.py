"""Where the training rows lie, in coarse terms, and which new rows leave that region.

A model's confidence was measured on rows like its training rows, and promises nothing for others.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from sgpnn_cli.models.features import Values
from sgpnn_cli.models.scaling import Scale, known_count, nth, sorted_columns

_FALSE_ALARMS = 0.005  # the share of ordinary rows that may pass a limit, over all columns
_STEP = 1 / 8  # deviations: the least margin around the training values, and what the limits are rounded to
_WIDEST = 4.0  # the largest margin, where the scale is logarithmic
_TAIL = 10  # values at each end that show how quickly a column thins out
_RARE = 0.01  # new categories are ordinary where more training rows than this have a category of their own
_CODES = (-1, -9, -99, -999, -9999, 99, 999, 9999)  # past a limit, these stand for a missing answer
_FAR = 4.5  # a value is far only beyond this, which is 6.5 deviations on the encoder's scale
_FARTHER = 1.0  # and only this much past its limit
_CROWD, _CROWD_SHARE = 3, 0.15  # chance does not take this many values of a column past its limits
_USUAL_SHARE = 0.2  # of ordinary values, at most this many are tiny, or more than 1.5 deviations from the centre
_MANY = 6  # distinct values from which a whole column is judged


@dataclass
class Support:
    """For each number its limits on the encoder's scale, and a magnitude that nine in ten of its values exceed.

    `complete` marks the features, numbers first, in which an empty cell or a new category is a surprise.

    `per_id` marks the numbers that describe an id, such as a molecule's descriptors. With few ids and many of them,
    every new id passes some limits, and the model's held-out ids did too. So a row may pass `tolerated` of them.
    """

    low: np.ndarray
    high: np.ndarray
    small: np.ndarray
    complete: np.ndarray
    per_id: np.ndarray
    tolerated: int

    @classmethod
    def of(cls, values: Values, scale: Scale, groups: np.ndarray, shared: Sequence[np.ndarray] = ()) -> Self:
        width = values.numbers.shape[1]
        low, high, small = np.zeros((3, width))
        complete = np.zeros(width, bool)
        for columns, ordered in sorted_columns(values.numbers, shared):
            count, own = known_count(ordered), columns[: len(ordered)]
            complete[columns] = count == ordered.shape[1]
            for limit, sign in ((low, -1), (high, 1)):
                limit[columns] = sign * _limit(ordered, count, sign, partial(scale.apply, columns=own), width)
            nonnegative = ordered[:, 0] >= 0  # there, -99 is a code however widely the values spread
            floor = np.where(nonnegative, scale.apply(np.full(len(own), -90.0), own), -np.inf)
            low[columns] = np.maximum(low[columns], floor)
            sizes = np.sort(np.where(ordered != 0, np.abs(ordered), np.nan))
            count = known_count(sizes)
            least = np.nan_to_num(np.minimum(nth(sizes, count // 10), nth(sizes, count // 2) / 5))
            small[columns] = np.exp2(np.floor(2 * np.log2(least.clip(1e-300))) / 2)
        first = np.unique(groups, return_index=True)[1]
        per_id = np.zeros(width, bool)
        if len(first) <= len(groups) / 2:
            per_id[:] = [np.array_equal(own, own[first][groups], equal_nan=True) for own in values.numbers.T]
        closed = [_is_closed(own[first] if (own == own[first][groups]).all() else own) for own in values.codes.T]
        tolerated = np.count_nonzero(per_id) // (len(first) + 1)
        return cls(low, high, small, np.append(complete, closed).astype(bool), per_id, int(tolerated))

    def outside(self, values: Values, scale: Scale, dates: np.ndarray) -> np.ndarray:
        """Rows × features, numbers first: the cells that are unlike any in training. `dates` marks numeric features.

        Now and then an ordinary value passes a limit. So that counts only for a date, a code, a far value, or a crowd.
        """
        scaled = scale.apply(values.numbers)
        past = (scaled < self.low) | (scaled > self.high)
        far = (scaled < np.minimum(self.low - _FARTHER, -_FAR)) | (scaled > np.maximum(self.high + _FARTHER, _FAR))
        codes = past.copy()
        codes[past] = np.isin(values.numbers[past], _CODES)
        far |= codes
        crowded = (past & ~far).sum(axis=0) >= np.maximum(_CROWD, _CROWD_SHARE * (~far).sum(axis=0))
        far |= past & (dates | crowded)
        tiny = (np.abs(values.numbers) < self.small) & (values.numbers != 0) & (scale.factor > 0)
        filled = np.abs(values.numbers) > 0
        unusual = (tiny | (np.abs(scaled) > 2)).sum(axis=0) >= np.maximum(filled.sum(axis=0) / 3, _MANY)
        for column in np.flatnonzero(unusual | (past.sum(axis=0) >= _MANY)):
            at = slice(None), column
            if _other_units(values.numbers[at], scaled[at], past[at], tiny[at], len(self.low)):
                far[at] |= ~np.isnan(scaled[at])
        if self.tolerated:
            excusable = far & self.per_id & ~codes
            far &= ~(excusable & (excusable.sum(axis=1, keepdims=True) <= self.tolerated))
        surprises = np.hstack([np.isnan(scaled) & (scale.factor > 0), values.codes < 0]) & self.complete
        surprises[:, : len(self.low)] |= far
        return surprises


def _is_closed(codes: np.ndarray) -> bool:
    """Whether a categorical feature has no gap, and hardly a category that occurs only once."""
    return bool(codes.min() >= 0 and np.count_nonzero(np.bincount(codes) == 1) <= _RARE * len(codes))


def _limit(
    ordered: np.ndarray, count: np.ndarray, sign: int, scaled: Callable[[np.ndarray], np.ndarray], columns: int
) -> np.ndarray:
    """The distance from the centre that a new value hardly passes, at the low (-1) or the high end of sorted values."""

    def from_end(steps: np.ndarray) -> np.ndarray:
        return nth(ordered, steps if sign < 0 else count - 1 - steps)

    # The gaps between the outermost values tell how quickly an exponential tail would decay.
    used = np.clip(count // 4, 1, _TAIL)
    outermost = np.array([from_end(used.clip(max=step)) for step in range(_TAIL + 1)])
    tail = np.nan_to_num(sign * scaled(outermost))
    gaps = tail[:-1] - tail[1:]
    # A value that stands far from all others, such as a slip of the keyboard, does not make its region familiar.
    stray = (gaps[0] > 3) & (tail[1] > tail[-1]) & (gaps[0] > 5 * (tail[1] - tail[-1]))
    gaps[0, stray] = 0
    odds = np.maximum(2 * columns / (_FALSE_ALARMS * (count + 1)), np.e)
    margin = np.arange(1, _TAIL + 1) @ gaps * (odds ** (1 / used) - 1)
    limit = np.where(stray, tail[1], tail[0]) + margin.clip(_STEP, _WIDEST)
    # Counts that thin out towards their end may go on for a few steps.
    at_end = np.count_nonzero(ordered == outermost[0, :, None], axis=1)
    before = from_end(at_end)
    thins = (2 * at_end < np.count_nonzero(ordered == before[:, None], axis=1)) & ~stray
    limit = np.where(thins, np.fmax(limit, sign * scaled(outermost[0] + 3 * (outermost[0] - before))), limit)
    return np.ceil(limit / _STEP) * _STEP


def _other_units(numbers: np.ndarray, scaled: np.ndarray, past: np.ndarray, tiny: np.ndarray, columns: int) -> bool:
    """Whether a column is too large or too small as a whole, although some of its values lie within its limits.

    Only distinct values count as evidence, so that a code in many rows does not condemn the other rows.
    """
    filled = np.flatnonzero(np.abs(numbers) > 0)
    distinct = filled[np.unique(numbers[filled], return_index=True)[1]]
    if len(distinct) < _MANY:
        return False
    beyond = past[distinct].mean()
    if beyond > 2 / 3 and past[filled].mean() > _CROWD_SHARE:
        return True

    def too_many(share: float, least: float) -> bool:
        """By Hoeffding's bound."""
        evidence = 2 * (1 - beyond) * len(distinct) * (share - _USUAL_SHARE) ** 2
        return bool(share > least and evidence > np.log(1000 * columns))

    distances = np.abs(scaled[~past & ~np.isnan(scaled)])
    shrunk = too_many(tiny[distinct].mean(), 0.6)
    stretched = beyond > 0.02 and too_many((distances > 1.5).mean(), 1 / 3)
    return shrunk or stretched or too_many((distances > 2).mean(), 1 / 3)

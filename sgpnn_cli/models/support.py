"""Where the training rows lie, in coarse terms, and which new rows leave that region.

A model's confidence was measured on rows like its training rows, and promises nothing for others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sgpnn_cli.models.features import EMPTY, UNSEEN, Values
from sgpnn_cli.models.scaling import Scale, known_count, nth, sorted_columns

_FALSE_ALARMS = 0.005  # the share of ordinary rows that may pass a limit, over all columns
_STEP = 1 / 8  # deviations: the least margin around the training values, and what the limits are rounded to
_TAIL = 10  # values at each end that show how quickly a column thins out
_RARE = 0.01  # new categories are ordinary where more training rows than this have a category of their own
_MANY = 6  # distinct values from which a whole column is judged


@dataclass
class Support:
    """For each number its limits on the encoder's scale, and a magnitude that nine in ten of its values exceed.

    `complete` marks the features, numbers first, that training never left empty, and `closed` the categorical ones in
    which a new category is a surprise.
    """

    low: np.ndarray
    high: np.ndarray
    small: np.ndarray
    complete: np.ndarray
    closed: np.ndarray

    @classmethod
    def of(cls, values: Values, scale: Scale, shared: Sequence[np.ndarray] = ()) -> Self:
        width = values.numbers.shape[1]
        low, high, small = np.zeros((3, width))
        complete = np.zeros(width, bool)
        for columns, ordered in sorted_columns(values.numbers, shared):
            count, own = known_count(ordered), columns[: len(ordered)]
            complete[columns] = count == ordered.shape[1]
            steps = np.arange(_TAIL + 1)[:, None].clip(max=np.maximum(count // 4, 1))
            for limit, sign, places in ((low, -1, steps), (high, 1, count - 1 - steps)):
                tail = sign * scale.apply(np.array([nth(ordered, place) for place in places]), own)
                limit[columns] = sign * _limit(np.nan_to_num(tail), count, width)
            sizes = np.sort(np.where(ordered != 0, np.abs(ordered), np.nan))
            count = known_count(sizes)
            least = np.nan_to_num(np.minimum(nth(sizes, count // 10), nth(sizes, count // 2) / 5))
            small[columns] = np.exp2(np.floor(2 * np.log2(least.clip(1e-300))) / 2)
        alone = [np.count_nonzero(np.bincount(codes[codes >= 0]) == 1) for codes in values.codes.T]
        complete = np.append(complete, (values.codes != EMPTY).all(axis=0))
        return cls(low, high, small, complete, np.array(alone, int) <= _RARE * len(values))

    def outside(self, values: Values, scale: Scale) -> np.ndarray:
        """Rows × features, numbers first: the cells that are unlike any in training."""
        scaled = scale.apply(values.numbers)
        far = (scaled < self.low) | (scaled > self.high)
        tiny = (np.abs(values.numbers) < self.small) & (values.numbers != 0) & (scale.factor > 0)
        for column in np.flatnonzero((far | tiny).sum(axis=0) >= _MANY):
            numbers = values.numbers[:, column]
            rows = np.flatnonzero(np.abs(numbers) > 0)
            rows = rows[np.unique(numbers[rows], return_index=True)[1]]
            if _other_units(far[rows, column], tiny[rows, column], len(self.low)):
                far[:, column] |= ~np.isnan(numbers)
        empty = np.hstack([np.isnan(scaled) & (scale.factor > 0), values.codes == EMPTY])
        return np.hstack([far, (values.codes == UNSEEN) & self.closed]) | (empty & self.complete)


def _limit(tail: np.ndarray, count: np.ndarray, columns: int) -> np.ndarray:
    """The value that a new one hardly passes, from each column's largest values and an exponential tail."""
    gaps = tail[:-1] - tail[1:]
    # A value that stands far from all others, such as a slip of the keyboard, does not make its region familiar.
    stray = (gaps[0] > 3) & (tail[1] > tail[-1]) & (gaps[0] > 10 * (tail[1] - tail[-1]))
    gaps[0, stray] = 0
    used = np.clip(count // 4, 1, _TAIL)
    decay = (gaps * np.arange(1, _TAIL + 1)[:, None]).sum(axis=0) / used
    odds = np.maximum(2 * columns / (_FALSE_ALARMS * (count + 1)), np.e)
    margin = decay * used * (odds ** (1 / used) - 1)  # the log of the odds, widened since the decay is an estimate
    return np.ceil((np.where(stray, tail[1], tail[0]) + np.clip(margin, _STEP, 6)) / _STEP) * _STEP


def _other_units(far: np.ndarray, tiny: np.ndarray, columns: int) -> bool:
    """Whether a column's distinct values are too large or too small as a whole, although some lie within its limits."""
    if len(far) < _MANY:
        return False
    # By Hoeffding's bound, if at most a fifth of ordinary values are tiny.
    shrunk = tiny.mean() > 0.6 and 2 * len(tiny) * (tiny.mean() - 0.2) ** 2 > np.log(1000 * columns)
    return bool(shrunk or far.mean() > 2 / 3)

"""The region that the training rows cover, and which new rows lie outside it.

A model's confidence was measured on rows like its training rows, and promises nothing for others. Each row is judged
alone, so its result never depends on the rows that are predicted with it.
"""

from dataclasses import dataclass
from math import comb
from typing import Self

import numpy as np

from sgpnn_cli.models.features import Values
from sgpnn_cli.models.scaling import Scale, known_count, nth, sorted_columns

_TAIL = 10  # the outermost values at each end, whose spread shows how slowly a column thins out
_FALSE_ALARMS = 0.0003  # the share of ordinary rows that may be outside, so that most files of 1,000 rows have none
_WIDEST_MARGIN = 10  # spreads; two or three training rows would ask for hundreds
_GRID = 32  # steps per deviation: limits are rounded outwards, so that they give no row's value away
_STEPS_PER_DOUBLING = 4  # the same for the bounds on a column's size
_RARE = 0.01  # new categories are ordinary where more training rows than this have a category of their own
_OTHER_UNITS = 3  # a column looks rescaled if its typical size is this factor beyond nearly all of training's
_LEAST_VALUES = 10  # different values from which a whole column is judged


@dataclass
class Region:
    """For each number, its limits on the encoder's scale, and the bounds on a column's typical size in its own units.

    `complete` marks the features, numbers first, in which training never met an empty cell or a rare category.
    """

    low: np.ndarray
    high: np.ndarray
    smallest: np.ndarray
    largest: np.ndarray
    complete: np.ndarray

    @classmethod
    def of(cls, values: Values, scale: Scale, groups: np.ndarray | None, least_margin: float = 0) -> Self:
        """The training values' range, with a margin at each end of at least `least_margin` times that range.

        A feature that is constant within each group counts once per group: new rows come from new groups.
        """
        features = values.numbers.shape[1]
        low, high, smallest, largest = np.zeros((4, features))
        first_rows = np.arange(len(values)) if groups is None else np.unique(groups, return_index=True)[1]
        numbers = values.numbers if groups is None else _once_per_group(values.numbers, groups, first_rows)
        for columns, ordered in sorted_columns(numbers):
            low[columns], high[columns] = _limits(ordered, scale, columns, least_margin)
            smallest[columns], largest[columns] = _size_bounds(ordered)
        complete = [*~np.isnan(values.numbers).any(axis=0)]
        for codes in values.codes.T:
            describes_groups = groups is not None and np.array_equal(codes, codes[first_rows][groups])
            complete.append(_is_closed(codes[first_rows] if describes_groups else codes))
        return cls(low, high, smallest, largest, np.array(complete, bool))

    def outside(self, values: Values, scale: Scale) -> np.ndarray:
        """Rows × features, numbers first: the cells that are unlike any in training."""
        scaled = scale.apply(values.numbers)
        missing = np.isnan(scaled) & (scale.factor > 0)  # a column without spread moves no prediction
        cells = np.hstack([missing, values.codes < 0]) & self.complete
        cells[:, : len(self.low)] |= (scaled < self.low) | (scaled > self.high)
        return cells

    def rescaled(self, values: Values, scale: Scale) -> list[int]:
        """The numbers whose column as a whole looks as if it were in other units."""
        if len(values) < _LEAST_VALUES:
            return []
        found = []
        for columns, sizes in sorted_columns(_sizes(values.numbers)):
            median = nth(sizes, known_count(sizes) // 2)
            unusual = (median < self.smallest[columns]) | (median > self.largest[columns])
            varied = np.count_nonzero(np.diff(sizes) > 0, axis=1) + 1 >= _LEAST_VALUES
            found += columns[unusual & varied & (scale.factor[columns] > 0)].tolist()
        return found


def _once_per_group(numbers: np.ndarray, groups: np.ndarray, first_rows: np.ndarray) -> np.ndarray:
    """The numbers, with NaN for the repeats in each column that is constant within every group."""
    if len(first_rows) == len(groups):
        return numbers
    numbers, first_of_row = numbers.copy(), first_rows[groups]
    repeats = first_of_row != np.arange(len(groups))
    for column in numbers.T:
        if np.array_equal(column, column[first_of_row], equal_nan=True):
            column[repeats] = np.nan
    return numbers


def _limits(ordered: np.ndarray, scale: Scale, columns: np.ndarray, least_margin: float) -> list[np.ndarray]:
    """The low and the high limit of each sorted column, on the encoder's scale.

    A column that ends abruptly, as weeks or dates do, gets hardly any margin. One that thins out gets a wide one.
    """
    count = known_count(ordered)
    counts, count_of_column = np.unique(count, return_inverse=True)
    spreads = np.array([_margin_in_spreads(int(n), len(scale.centre)) for n in counts])[count_of_column]
    lowest, highest = ordered[:, 0], nth(ordered, count - 1)
    least = least_margin * (highest - lowest)
    low = lowest - np.maximum(spreads * _low_spread(ordered, count), least)
    high = highest + np.maximum(spreads * _low_spread(np.sort(-ordered), count), least)
    low, high = (np.nan_to_num(scale.apply(limit, columns)) * _GRID for limit in (low, high))
    return [np.floor(low) / _GRID, np.ceil(high) / _GRID]


def _low_spread(ordered: np.ndarray, count: np.ndarray) -> np.ndarray:
    """How far the lowest few values of each sorted column lie apart.

    Counts repeat their values. If the last one is under half as common as the one before, they go on by such steps.
    """
    lowest = ordered[:, 0]
    at_lowest = np.count_nonzero(ordered == lowest[:, None], axis=1)
    next_value = nth(ordered, at_lowest)
    thins_out = 2 * at_lowest < np.count_nonzero(ordered == next_value[:, None], axis=1)
    inner = nth(ordered, count.clip(1, _TAIL) - 1)
    return np.where(thins_out, np.maximum(inner, next_value), inner) - lowest


def _margin_in_spreads(count: int, features: int) -> int:
    """The margin, in spreads of the outermost values, that keeps false alarms rare.

    If a column has an exponential tail, a new value passes the largest of n values by more than m times the spread of
    the k largest with the probability 1 / ((n + 1) · C(k − 1 + m, m)). Each feature has two ends.
    """
    gaps = min(max(count, 1), _TAIL) - 1
    for margin in range(1, _WIDEST_MARGIN):
        if 2 * features / ((count + 1) * comb(gaps + margin, margin)) <= _FALSE_ALARMS:
            return margin
    return _WIDEST_MARGIN


def _sizes(numbers: np.ndarray) -> np.ndarray:
    """Absolute values, with NaN for 0, which is the same in every unit."""
    return np.where(numbers != 0, np.abs(numbers), np.nan)


def _size_bounds(ordered: np.ndarray) -> list[np.ndarray]:
    """Bounds well beyond the 5th and 95th percentile of each column's sizes, rounded to give no row's value away."""
    sizes = np.sort(_sizes(ordered))
    count = known_count(sizes)
    in_tail = count // 20  # 5%
    bounds = nth(sizes, in_tail) / _OTHER_UNITS, nth(sizes, count - 1 - in_tail) * _OTHER_UNITS
    return [np.exp2(np.rint(_STEPS_PER_DOUBLING * np.log2(bound)) / _STEPS_PER_DOUBLING) for bound in bounds]


def _is_closed(codes: np.ndarray) -> bool:
    """Whether a categorical feature has no gap, and hardly a category that occurs only once."""
    return bool(codes.min() >= 0 and np.count_nonzero(np.bincount(codes) == 1) <= _RARE * len(codes))

"""The range of the training rows' features, and which new rows lie outside it.

A model's confidence was measured on rows like its training rows, and promises nothing for others. Each row is judged
alone, so its result never depends on the rows that are predicted with it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sgpnn_cli.models.features import Values
from sgpnn_cli.models.scaling import Scale

# Of the training range, on a scale that draws long tails in. Less would flag many ordinary rows of wide data, and more
# would pass a value that is ten deviations away.
_MARGIN = 1 / 3
_GRID = 32  # steps per deviation: the range is rounded outwards, so that it gives no row's value away


@dataclass
class Region:
    """Where the training rows lay. All numbers are on the encoder's scale.

    Attributes
    ----------
    low, high : each number's limits, beyond which a row is outside.
    complete : the features, numbers first, that training never saw empty.
    edges : each number's lowest and highest value, at which new values are held. Formats 1 to 3 have none.
    """

    low: np.ndarray
    high: np.ndarray
    complete: np.ndarray
    edges: np.ndarray | None = None

    @classmethod
    def of(cls, values: Values, scale: Scale) -> Self:
        ends = np.array([np.fmin.reduce(values.numbers), np.fmax.reduce(values.numbers)], float)
        steps = np.nan_to_num(scale.apply(ends)) * _GRID
        lowest, highest = np.floor(steps[0]) / _GRID, np.ceil(steps[1]) / _GRID
        margin = _MARGIN * (highest - lowest)
        complete = ~np.append(np.isnan(values.numbers).any(axis=0), (values.codes < 0).any(axis=0))
        return cls(lowest - margin, highest + margin, complete, np.array([lowest, highest]))

    def outside(self, values: Values, scale: Scale) -> np.ndarray:
        """Rows × features, numbers first: the cells that are unlike any in training."""
        scaled = scale.apply(values.numbers)
        missing = np.isnan(scaled) & (scale.factor > 0)  # a column without spread moves no prediction
        cells = np.hstack([missing, values.codes < 0]) & self.complete
        cells[:, : len(self.low)] |= (scaled < self.low) | (scaled > self.high)
        return cells

    def held_at_edges(self, encoded: np.ndarray) -> np.ndarray:
        """Encoded rows with their numbers, which come first, clipped to the training range."""
        if self.edges is None:
            return encoded
        held = encoded.copy(order="K")
        numbers = held[:, : len(self.low)]
        numbers.clip(self.edges[0], self.edges[1], out=numbers)
        return held

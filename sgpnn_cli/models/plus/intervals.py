"""The intervals for scores that models from earlier releases hold."""

from dataclasses import dataclass

import numpy as np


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

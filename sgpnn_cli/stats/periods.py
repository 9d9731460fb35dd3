"""Rows in time: the periods that are held out in turn, and how much less older rows count."""

from dataclasses import dataclass

import numpy as np

_FORGOTTEN = 7  # half-lives. Older rows together have less than 1% of the weight


def periods(times: np.ndarray, count: int, share: float, weights: np.ndarray | None = None) -> np.ndarray:
    """Each row's period, from 0 for the latest. Fold k holds out period k, and trains on all with a higher number.

    The `count` periods divide about the latest `share` of the weight, and the rows before them have the highest number.
    Rows of one moment stay together, so there are fewer periods where there are too few moments.

    >>> periods(np.array([1, 2, 3, 4, 5, 5, 6, 6]), 2, 0.5)
    array([2, 2, 2, 2, 1, 1, 0, 0])
    """
    moment = np.unique(-times, return_inverse=True)[1]  # 0 is the latest
    at_moment = np.bincount(moment, weights)
    count = min(count, len(at_moment) - 1)
    numbers = np.arange(1, count + 1)
    middles = (at_moment.cumsum() - at_moment / 2) / at_moment.sum()
    ends = np.searchsorted(middles, share * numbers / count)
    # Each period needs a moment of its own, and one must be left to train on.
    spare = np.maximum.accumulate(ends - numbers).clip(0, len(at_moment) - 1 - count)
    return np.searchsorted(numbers + spare, moment, "right")


@dataclass(frozen=True)
class Recency:
    """A row's weight halves with every `half_life` that it lies before `now`. That may be infinite."""

    half_life: float
    now: float

    def weights(self, times: np.ndarray) -> np.ndarray:
        """1 from `now` on, and 0 for rows that are too old to matter."""
        half_lives = np.maximum(self.now - times, 0) / self.half_life
        return np.where(half_lives <= _FORGOTTEN, np.exp2(-half_lives), 0)

    def median_age(self, times: np.ndarray) -> float:
        """Of the rows before `now`."""
        return float(np.median(self.now - times[times < self.now]))

    def weights_by_id(self, times: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """For a history. An id whose answers go past `now` has its latest in the place of that."""
        latest = np.full(ids.max() + 1, self.now)
        np.maximum.at(latest, ids, times)
        return np.exp2((times - latest[ids]) / self.half_life)


def half_life_text(half_life: float, column: str, is_date: bool) -> str:
    """The sentence that tells the user which half-life was chosen."""
    if np.isinf(half_life):
        return "All rows count alike: favouring recent ones did not clearly predict the latest better."
    span = f"{half_life:,.15g} in {column}"
    if is_date:
        span = f"{half_life:,g} days" + (f" ({half_life / 365.25:.1f} years)" if half_life > 365 else "")
    return f"Recent rows count more, with a half-life of {span}."

"""How exact a mean over held-out rows is. A gain is beyond chance where its interval lies above 0."""

from math import nan, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit


class Interval(NamedTuple):
    """A mean, its standard error, and the ends of its 95% interval."""

    mean: float
    se: float
    low: float
    high: float


def mean_with_interval(values: np.ndarray, weights: np.ndarray, ids: np.ndarray) -> Interval:
    """The weighted mean of the values that are not NaN. The rows of one id are one observation."""
    used = ~np.isnan(values) & (weights > 0)
    if not used.any():
        return Interval(nan, nan, nan, nan)
    values, shares, ids = values[used], weights[used] / weights[used].sum(), pd.factorize(ids[used])[0]
    mean = float(shares @ values)
    if not ids.any():
        return Interval(mean, nan, nan, nan)
    effective_ids = 1 / np.square(np.bincount(ids, shares)).sum()
    squares = np.square(np.bincount(ids, shares * (values - mean))).sum()
    se = sqrt(squares * effective_ids / (effective_ids - 1))
    margin = float(reach(effective_ids - 1)) * se
    return Interval(mean, se, mean - margin, mean + margin)


def reach(degrees_of_freedom: np.ndarray | float) -> np.ndarray:
    """How many standard errors a 95% interval reaches to each side, by Student's t."""
    return stdtrit(np.maximum(degrees_of_freedom, 1), 0.975)

"""How exact a mean over held-out rows is, where only different ids are independent, and whether a gain beats luck."""

from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

# The z-score that counts as luck among so many ids, when a fit decides what to keep. The gain is that of the best of
# several fits, whose z-score on 200 rows of pure noise has a spread of 1.3. Ten ids can prove little either way.
_LUCK_AT_IDS = {10: 0.3, 16: 1.3, 100: 2.4}
_CLEAR_MARGIN = 0.6  # beyond luck. The credit rises over this stretch, so that one more row changes a model little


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
    residuals = np.bincount(ids, shares * (values - mean))
    se = float(np.sqrt(np.square(residuals).sum() * effective_ids / (effective_ids - 1)))
    margin = float(t_multiplier(effective_ids - 1)) * se
    return Interval(mean, se, mean - margin, mean + margin)


def t_multiplier(degrees_of_freedom: np.ndarray | float) -> np.ndarray:
    """How many standard errors a 95% interval reaches to each side, by Student's t."""
    return stdtrit(np.maximum(degrees_of_freedom, 1), 0.975)


def z_score(gains: np.ndarray, ids: np.ndarray) -> float:
    """How many standard errors the mean of some gains lies above 0. It is 0 with fewer than two ids."""
    found = mean_with_interval(gains, np.ones(len(gains)), ids)
    return float(np.nan_to_num(found.mean / np.maximum(found.se, 1e-12)))


def credit(gains: np.ndarray, ids: np.ndarray) -> float:
    """How far held-out gains beat luck: 0 if they do not, and up to 1 if they clearly do."""
    luck = np.interp(len(np.unique(ids)), list(_LUCK_AT_IDS), list(_LUCK_AT_IDS.values()))
    return float(np.clip((z_score(gains, ids) - luck) / _CLEAR_MARGIN, 0, 1))

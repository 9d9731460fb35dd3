"""Ordered thresholds from free parameters: θ_j = a_0 + a_1² + … + a_j², along the last axis."""

import numpy as np


def ordered(free: np.ndarray) -> np.ndarray:
    """The thresholds θ of the parameters a."""
    steps = free**2
    steps[..., 0] = free[..., 0]
    return steps.cumsum(axis=-1)


def unconstrained(thresholds: np.ndarray) -> np.ndarray:
    """The inverse of `ordered`, for one set of thresholds."""
    return np.append(thresholds[0], np.sqrt(np.diff(thresholds)))


def pull_back(gradient: np.ndarray, free: np.ndarray) -> np.ndarray:
    """A gradient for the thresholds, as one for their free parameters."""
    result = gradient[..., ::-1].cumsum(axis=-1)[..., ::-1]
    result[..., 1:] *= 2 * free[..., 1:]
    return result


def shares_below(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of the rows below each threshold."""
    return np.bincount(levels, weights).cumsum()[:-1] / weights.sum()

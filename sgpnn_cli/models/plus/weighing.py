"""A weight and a scale for each member, from its margins on held-out comparisons.

Here a margin is the winner's utility minus the loser's, and an edge is 2 · P(the winner wins) − 1. Both are rows ×
slots, as are the `shares`: each comparison's part of its row's weight. The criterion is the Brier score,
Σ share · (1 − edge)².
"""

import numpy as np
from scipy.optimize import minimize_scalar, nnls

_LOG_SIZES = (-3, 5)  # the log of the log-odds' mean size, from a guess to a certainty
_SCALE_TOLERANCE = 0.1  # a scale that is a tenth off changes a probability by 0.02 at most
_UNTESTED_SCALE = 0.5  # where no held-out row has a margin, as in a fit on one row: half of what the member claims
_PRIOR_GROUPS = 10  # the pull towards the prior weights is worth this many held-out groups
_LEAST_WEIGHT = 0.1  # a member with less is not worth its training


def best_scale(margins: np.ndarray, shares: np.ndarray) -> float:
    """The factor that turns margins into the log-odds with the least Brier score."""
    total = float(shares.sum())
    mean_size = float(np.vdot(np.abs(margins), shares)) / (total or 1)
    if mean_size < 1e-12:
        return _UNTESTED_SCALE

    def brier_score(log_size: float) -> float:
        edges = np.tanh(margins * np.float32(np.exp(log_size) / mean_size / 2))
        # As if one more row had been ranked the other way round, so that a few rows give no certainty.
        return float(np.vdot(shares, np.square(1 - edges) + np.square(1 + edges) / (total + 1)))

    best = minimize_scalar(brier_score, bounds=_LOG_SIZES, method="bounded", options={"xatol": _SCALE_TOLERANCE})
    return float(np.exp(best.x) / mean_size)


def convex_weights(edges: np.ndarray, shares: np.ndarray, prior: np.ndarray, groups: int) -> np.ndarray:
    """Weights that sum to 1 for members × rows × slots of edges: the best ones, pulled towards the `prior`."""
    members = len(edges)
    errors = ((1 - edges) * np.sqrt(shares)).reshape(members, -1)
    # Scores count in units of the best member's, so that the pull is as strong on clean data as on noisy data.
    brier_scores = np.vecdot(errors, errors)
    unit = max(brier_scores.min(), 1e-3 * brier_scores.max(), 1e-3)  # a member may be perfect
    from_prior = np.eye(members) - prior[:, None]  # times the weights, it is their distance from the prior

    # The last equation asks for a sum of 1. The others have a target of 0, so it sets the weights' size alone.
    equations = np.vstack([errors.T / np.sqrt(unit), np.sqrt(_PRIOR_GROUPS / groups) * from_prior, np.ones(members)])
    targets = np.append(np.zeros(len(equations) - 1), 1)
    weights = nnls(equations, targets)[0]
    weights[weights < min(_LEAST_WEIGHT * weights.sum(), weights.max())] = 0
    return weights / weights.sum()

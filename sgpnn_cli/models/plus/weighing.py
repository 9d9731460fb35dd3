"""A weight and a scale for each member, from its margins on held-out comparisons.

Here a margin is the winner's utility minus the loser's, and an edge is 2 · P(the winner wins) − 1. Both are rows ×
slots, as are the `shares`: each comparison's part of its row's weight. The criterion is the Brier score,
Σ share · (1 − edge)².
"""

import warnings

import numpy as np

from sgpnn_cli.models.plus.draws import uniform

_COARSE_SCALES = 2.0 ** np.arange(-4, 7.6, 1.5)  # mean sizes of the log-odds, from a guess to a certainty
_FINE_FACTORS = 2.0 ** np.array([-1, -0.5, 0, 0.5, 1])  # around the best of those
_SHARPENINGS = 2.0 ** np.arange(-3, 1.01, 0.125)
_USUAL_SCALE_GROUPS = 20  # the pull towards a member's usual scale is worth this many held-out groups
_LEAST_SCALE = 1 / 8  # of the usual one: a found scale of 0 would pull the geometric mean to 0
_USUAL_WEIGHT_GROUPS = 10  # the same for the weights
_RESAMPLES = 16
_LEAST_WEIGHT = 0.04  # a member with less is not worth its training


def best_scale(margins: np.ndarray, shares: np.ndarray) -> float:
    """The factor that turns a member's margins into the log-odds that score best. With few rows, it stays modest."""
    mean_size = float(np.vdot(np.abs(margins), shares) / (shares.sum() or 1))
    if mean_size < 1e-12:
        return 0.0
    coarse = _best_factor(margins, shares, _COARSE_SCALES / mean_size)
    return _best_factor(margins, shares, coarse * _FINE_FACTORS)


def sharpening(log_odds: np.ndarray, shares: np.ndarray) -> float:
    """The factor that calibrates the blend's log-odds."""
    return _best_factor(log_odds, shares, _SHARPENINGS)


def _best_factor(margins: np.ndarray, shares: np.ndarray, factors: np.ndarray) -> float:
    """The one of `factors` with the least Brier score, as if one more row had been ranked the other way round."""
    edges = np.tanh(np.multiply.outer((factors / 2).astype(np.float32), margins.ravel()))
    sums, squares = edges @ shares.ravel(), np.square(edges) @ shares.ravel()
    one_row = 1 / (float(shares.sum()) + 1)
    # Σ share · ((1 − edge)² + one_row · (1 + edge)²), without its constant term
    return float(factors[np.argmin(squares - 2 * sums + one_row * (squares + 2 * sums))])


def pooled_scale(found: float, usual: float, groups: int) -> float:
    """A geometric mean of the scale that held-out `groups` found and the usual one, which counts where they are few."""
    share = groups / (groups + _USUAL_SCALE_GROUPS)
    return max(found, _LEAST_SCALE * usual) ** share * usual ** (1 - share)


def z_score(values: np.ndarray, groups: np.ndarray) -> float:
    """The sum of the rows' values, in the standard errors that it would have if each group's sign were random."""
    of_group = np.bincount(groups, values)
    return float(of_group.sum()) / max(float(np.linalg.norm(of_group)), 1e-12)


def convex_weights(
    edges: np.ndarray, shares: np.ndarray, groups: np.ndarray, group_keys: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """Weights that sum to 1 for members × rows × slots of edges: the best by Brier score, pulled towards the `usual`.

    The best weights for one sample of rows are erratic where members are alike, so they are averaged over Bayesian
    bootstrap samples of the groups.
    """
    members = len(edges)
    # The Brier score of weights w that sum to 1 is w·G·w, where G holds the products of the members' errors.
    errors = np.ascontiguousarray(((1 - edges) * np.sqrt(shares)).transpose(1, 0, 2))
    of_group = np.zeros((groups.max() + 1, members, members))
    np.add.at(of_group, groups, (errors @ errors.transpose(0, 2, 1)).astype(np.float64))
    bootstrap_weights = -np.log(uniform(group_keys, np.arange(_RESAMPLES)[:, None]))
    grams = np.tensordot(bootstrap_weights, of_group, 1)

    # Scores count in units of the best member's, so that the pull is as strong on clean data as on noisy data.
    alone = grams.diagonal(axis1=1, axis2=2)
    least_unit = 1e-3 * alone.max(axis=1).clip(1)  # a member may be perfect
    grams /= np.maximum(alone.min(axis=1), least_unit)[:, None, None]
    from_usual = np.eye(members) - usual[:, None] / usual.sum()  # times w, it is w minus the usual weights
    pull = _USUAL_WEIGHT_GROUPS / len(of_group) * from_usual.T @ from_usual + 1e-5 * np.eye(members)

    # The least w·G·w under Σw = 1 is the least w·G·w / 2 − Σw, rescaled.
    found = nonnegative_solve(grams + pull, np.ones(members))
    weights = np.mean(found / found.sum(axis=1, keepdims=True), axis=0)
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()


def nonnegative_solve(grams: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each positive definite matrix G of `grams`, the x ≥ 0 that minimises x·G·x / 2 − target·x.

    Each step solves for the free entries with the others at 0, and then frees or fixes the entry that is most wrong.
    scipy's `nnls` would do, but importing it costs as much as three whole fits on 200 rows.
    """
    size = len(target)
    free = np.ones((len(grams), size), bool)
    for _ in range(4 * size + 16):  # it needs about one step for each entry that ends at 0
        reduced = np.where(free[:, :, None] & free[:, None], grams, np.eye(size))
        x = np.linalg.solve(reduced, (target * free)[:, :, None])
        # A free entry is wrong if it is negative, and a fixed one if raising it would help.
        slack = np.where(free, x[:, :, 0], (grams @ x)[:, :, 0] - target)
        wrong = np.flatnonzero(slack.min(axis=1) < -1e-9)
        if not len(wrong):
            break
        free[wrong, slack[wrong].argmin(axis=1)] ^= True
    else:
        warnings.warn("The weights of sgpnn-plus did not converge, so they may not be the best.", stacklevel=2)
    return x[:, :, 0].clip(0)

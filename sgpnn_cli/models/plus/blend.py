"""Weights and temperatures for the members, from their margins on held-out comparisons. One subgroup at a time.

A margin is the winner's utility minus the loser's, and an edge is 2 · P(the winner wins) − 1. Both are rows × slots.
The criterion is the Brier score, with every row counting by its weight, as it does in tau.
"""

import numpy as np

_COARSE, _FINE = 2.0 ** np.arange(-4, 7.6, 1.5), 2.0 ** np.array([-1, -0.5, 0, 0.5, 1])
_SHARPENINGS = 2.0 ** np.arange(-3, 1.01, 0.125)
_RESAMPLES = 16
_WEIGHT_ROWS, _SCALE_ROWS = 10, 20  # the pull towards the usual weights and scales is worth about this many rows
_LEAST_WEIGHT = 0.04
_LEAST_TRUST = 0.1
_EVEN_GAIN, _MANY_ROWS = 0.8, 80  # in standard errors, and in groups


def _best(margins: np.ndarray, shares: np.ndarray, scales: np.ndarray) -> float:
    pseudo_count = 1 / (float(shares.sum()) + 1)  # as if one more row had been ranked against the member
    edges = np.tanh(np.multiply.outer((scales / 2).astype(np.float32), margins.ravel()))
    scores = (1 + pseudo_count) * (np.square(edges) @ shares.ravel()) - 2 * (1 - pseudo_count) * (
        edges @ shares.ravel()
    )
    return float(scales[np.argmin(scores)])


def best_scale(margins: np.ndarray, shares: np.ndarray) -> float:
    """The factor that turns a member's margins into the logits that score best. With few rows, it stays modest."""
    size = float(np.vdot(np.abs(margins), shares) / shares.sum())
    return _best(margins, shares, _best(margins, shares, _COARSE / size) * _FINE) if size > 1e-12 else 0.0


def sharpening(logits: np.ndarray, shares: np.ndarray) -> float:
    """The factor on the blend's logits that calibrates them."""
    return _best(logits, shares, _SHARPENINGS)


def trust(edges: np.ndarray, shares: np.ndarray, groups: np.ndarray) -> float:
    """A factor on the edges, z² / (z² + 1), where z says how far their agreement with the truth is beyond chance.

    It is near 1 unless the rows are few or the rankings are noise, where choosing among members finds skill by luck.
    """
    agreement = np.bincount(groups, np.vecdot(shares, edges))
    evidence = max(float(agreement.sum()), 0) ** 2 / max(float(agreement @ agreement), 1e-12)
    return max(evidence / (evidence + 1), _LEAST_TRUST)


def pooled_scale(found: float, usual: float, groups: int) -> float:
    """A member's scale: between what the held-out rows found and what is usual, as far as the rows are few."""
    share = groups / (groups + _SCALE_ROWS)
    return max(found, usual / 8) ** share * usual ** (1 - share)


def weights(
    edges: np.ndarray, shares: np.ndarray, groups: np.ndarray, usual: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Convex weights for members × rows × slots of edges, pulled towards the `usual`.

    The best weights for one sample of rows are erratic where members are alike, so they are averaged over Bayesian
    bootstrap samples of the groups.
    """
    errors = np.ascontiguousarray(((1 - edges) * np.sqrt(shares)).transpose(1, 0, 2))
    members, products = len(edges), np.zeros((groups.max() + 1, len(edges), len(edges)))
    np.add.at(products, groups, (errors @ errors.transpose(0, 2, 1)).astype(np.float64))
    away = np.eye(members) - usual[:, None] / usual.sum()
    grams = np.tensordot(rng.exponential(size=(_RESAMPLES, len(products))), products, 1)
    alone = grams.diagonal(axis1=1, axis2=2)
    grams /= np.maximum(alone.min(axis=1), 1e-3 * alone.max(axis=1).clip(1))[:, None, None]
    found = nonnegative(grams + _WEIGHT_ROWS / len(products) * away.T @ away + 1e-5 * np.eye(members), np.ones(members))
    total = np.mean(found / found.sum(axis=1, keepdims=True), axis=0)
    total[total < _LEAST_WEIGHT] = 0
    return total / total.sum()


def belief(blended: np.ndarray, prior: np.ndarray, shares: np.ndarray, groups: np.ndarray) -> float:
    """How much of their weight the members keep against the prior: all, given many rows or a clear gain.

    Among a few dozen rows some member always looks good by luck, and following it costs more than it can win.
    """
    gains = np.bincount(groups, np.vecdot(shares, np.square(1 - prior) - np.square(1 - blended)))
    z = float(gains.sum()) / max(float(np.linalg.norm(gains)), 1e-12)
    odds = np.exp(2 * min(z - _EVEN_GAIN, 10)) + (len(gains) / _MANY_ROWS) ** 3
    return float(odds / (odds + 1))


def nonnegative(grams: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each positive definite matrix G, the x ≥ 0 that minimises x·G·x / 2 − target·x, by principal pivoting.

    scipy's `nnls` solves one at a time, and importing it would be a tenth of a small `train`.
    """
    free, each = np.ones(grams.shape[:2], bool), np.arange(len(grams))
    for _ in range(4 * len(target)):
        reduced = np.where(free[:, :, None] & free[:, None], grams, np.eye(len(target)))
        x = np.linalg.solve(reduced, (target * free)[:, :, None])
        slack = np.where(free, x[:, :, 0], (grams @ x)[:, :, 0] - target)
        if not (wrong := slack.min(axis=1) < -1e-9).any():
            break
        free[each, slack.argmin(axis=1)] ^= wrong
    return x[:, :, 0].clip(0)

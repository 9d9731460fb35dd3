"""The kernels of the Gaussian process: how alike two rows are, and how alike two labels.

Row similarity is a product of finite features: the columns themselves, and parities of random cuts, whose mean product
is exp(−L1 distance between the rows' quantiles). So a fitted process is a weight per feature and label, and holds no
training row.
"""

import numpy as np

from sgpnn_cli.models.plus.members import LINEAR_LIMIT, RandomFeatures
from sgpnn_cli.rankings.pairs import logistic

_CUTS_PER_PARITY = 2.3  # the mean of a Poisson law: typical rows then have a similarity of about exp(−1.5)
_MOST_CUTS = 7  # of one parity; that law gives more to one in a hundred
_CUT_CLEARANCE = 0.05  # a cut keeps this share of the gap from either value, so that it reveals neither

_USEFUL_COLUMNS = 5.0  # how many columns are expected to bear on the order
_EFFECT_VARIANCE = 8.0  # of a useful column's z-score, beyond that of chance
_JOINT_RELEVANCE = 10.0  # in useful columns: what all columns share, for effects that no single one shows
_LEVERAGE_ROWS = 256  # enough to find the columns that copy each other


def standardised(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The targets less their mean and over their spread, or 0; which are known; and that mean and spread."""
    known = ~np.isnan(targets)
    mean, spread = float(targets[known].mean()), float(targets[known].std()) or 1.0
    return np.where(known, (targets - mean) / spread, 0).astype(np.float32), known, mean, spread


def label_kernel(label_features: np.ndarray | None, labels: int) -> np.ndarray:
    """Labels × labels. Half is a constant. The identity shares the rest with two kernels of the features, if any."""
    kernels = [np.eye(labels)]
    if label_features is not None and np.ptp(label_features, axis=0).any():
        distances = np.zeros((labels, labels))
        for column, weight in zip(label_features.T, _uniqueness(label_features), strict=True):
            ordered = np.sort(column)
            midranks = ordered.searchsorted(column) + ordered.searchsorted(column, "right")
            distances += weight * np.abs(midranks[:, None] - midranks)
        distances /= distances.mean()
        for kernel in (-distances, np.exp(-distances)):  # additive, and with interactions
            centred = kernel - kernel.mean(axis=0) - kernel.mean(axis=1, keepdims=True) + kernel.mean()
            kernels.append(centred / centred.diagonal().mean())
    return (1 + np.mean(kernels, axis=0)) / 2


def column_relevance(X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each column's share of row similarity: its chance of bearing on the order, plus a floor for joint effects."""
    residuals, known, _, _ = standardised(targets)
    for axis in (0, 1):  # take out the labels' means, and then the rows'
        means = residuals.sum(axis, keepdims=True) / known.sum(axis, keepdims=True).clip(1)
        residuals -= known * means.astype(np.float32)
    centred = X.clip(-LINEAR_LIMIT, LINEAR_LIMIT)
    centred -= centred.mean(axis=0)

    # A column's squared covariances with the labels, in units of what chance gives, follow a chi-square law.
    by_chance = np.square(residuals).sum(axis=1) @ np.square(centred) + 1e-9
    mean_square = np.square(residuals.T @ centred).sum(axis=0) / by_chance
    gram = residuals.T @ residuals
    degrees_of_freedom = np.trace(gram) ** 2 / (np.square(gram).sum() + 1e-9)
    per_degree = mean_square * _EFFECT_VARIANCE / (1 + _EFFECT_VARIANCE) - np.log1p(_EFFECT_VARIANCE)
    log_bayes_factor = degrees_of_freedom / 2 * per_degree

    varies = X.max(axis=0) > X.min(axis=0)
    count = max(varies.sum(), 1)
    is_useful = logistic(log_bayes_factor + np.log(_USEFUL_COLUMNS / count))
    return varies * (is_useful * _uniqueness(centred[:_LEVERAGE_ROWS] * varies) + _JOINT_RELEVANCE / count)


def _uniqueness(X: np.ndarray) -> np.ndarray:
    """Each column's ridge leverage, as a share of the largest: about 1/k for each of k copies.

    It keeps a molecule's hundred descriptors from drowning the one column for a base or a temperature.
    """
    X = X - X.mean(axis=0)
    X /= np.linalg.norm(X, axis=0).clip(1e-6)
    if len(X) > X.shape[1]:
        X = np.asarray(np.linalg.qr(X, mode="r"))  # the same leverages, from fewer rows
    leverages = (X * (np.linalg.inv(X @ X.T + np.eye(len(X), dtype=X.dtype)) @ X)).sum(axis=0)
    return leverages / max(leverages.max(), 1e-6)


def draw_features(X: np.ndarray, relevance: np.ndarray, parities: int, rng: np.random.Generator) -> RandomFeatures:
    """So many parities of random cuts. A cut lies in a gap between a column's values, more often in a central one.

    Every draw is a quantile, and belongs to one cut of one parity, so one more row moves the cuts only a little.
    """
    linear = np.flatnonzero(relevance)
    if not len(linear):
        return RandomFeatures(linear, linear, np.zeros(0, np.float32), np.zeros(1, int))
    with_exactly = np.cumprod(_CUTS_PER_PARITY / np.arange(1, _MOST_CUTS + 1))  # 1, 2, ... cuts
    with_at_least = np.cumsum(with_exactly[::-1])[::-1] / with_exactly.sum()
    layers = (parities * with_at_least).round().astype(int)
    draws = rng.random((parities, _MOST_CUTS, 2))
    for_gap, for_cut = np.vstack([draws[:size, k] for k, size in enumerate(layers)]).T

    values = np.sort(X.T, axis=1)
    share_below = np.arange(1, len(X)) / len(X)
    parted = (np.diff(values) > 0) * share_below * (1 - share_below)  # columns × gaps: pairs of rows that a cut parts
    column_chances = relevance * parted.max(axis=1)
    cumulative = np.cumsum(parted * (column_chances / parted.sum(axis=1).clip(1e-9))[:, None])
    columns, gaps = np.divmod(np.searchsorted(cumulative, for_gap * cumulative[-1], side="right"), len(X) - 1)
    fractions = _CUT_CLEARANCE + for_cut * (1 - 2 * _CUT_CLEARANCE)
    thresholds = (1 - fractions) * values[columns, gaps] + fractions * values[columns, gaps + 1]
    return RandomFeatures(linear, columns.astype(np.int32), thresholds.astype(np.float32), layers)

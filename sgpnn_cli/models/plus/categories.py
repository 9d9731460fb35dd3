"""Features with many categories as a few numbers: how each category's rows ranked, along the main axes of that."""

import numpy as np

from sgpnn_cli.models.plus.ensemble import fold_of
from sgpnn_cli.models.plus.forests import on_axes

_FOLDS = 5


def profiles(
    codes: np.ndarray,
    levels: int,
    targets: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """A table with a row per category and a last one for all others, and the training rows' own values.

    A training row's values come from the other folds alone, as a new row's would.
    """
    residuals = on_axes(targets)
    codes, fold = np.where(codes < 0, levels, codes), (fold_of(groups, rng) * _FOLDS).astype(int)
    # A group counts as one row, since its rows repeat each other.
    weights = weights / weights.mean() / np.bincount(groups)[groups] * (codes < levels)
    sums = np.zeros((_FOLDS, levels + 1, 1 + residuals.shape[1]))
    np.add.at(sums, (fold, codes), np.column_stack([weights, weights[:, None] * residuals]))
    total = sums.sum(axis=0)
    rest = (total - sums)[fold, codes]
    unit = residuals.std() / 2 + 1e-12

    def shrunk(sums: np.ndarray, pseudo_count: float) -> np.ndarray:
        return sums[:, 1:] / (sums[:, :1] + pseudo_count)

    pseudo_count = min(2.0 ** np.arange(-2, 7), key=lambda count: np.square(residuals - shrunk(rest, count)).sum())
    return (shrunk(total, pseudo_count) / unit).astype(np.float32), (shrunk(rest, pseudo_count) / unit).astype(
        np.float32
    )

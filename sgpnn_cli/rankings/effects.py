"""How each label stands overall, where rows hold different labels."""

import numpy as np

from sgpnn_cli.rankings.forms import ranked_count

_PSEUDO_ROWS = 0.1  # hold a label that few rows have near the middle


def row_centred(values: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Fit value = row effect + label effect by least squares. Return values − row effect, and the label effects.

    In a complete row that subtracts the mean. In a row with gaps it also allows for which labels are there: the first
    of three weak labels is not a strong one. A row with one value says nothing, and is all NaN.
    """
    count = ranked_count(values)
    known = ~np.isnan(values) & (count > 1)[:, None]
    weights = np.ones(len(values)) if weights is None else weights
    share = 1 / count.clip(1)
    centred = np.where(known, values - (np.nansum(values, axis=1) / count.clip(1))[:, None], 0)
    if known.all():
        return centred, weights @ centred / weights.sum()
    present = known.astype(float)
    normal = np.diag(weights @ present + _PSEUDO_ROWS * min(weights.min(), 1)) - present.T * (weights * share) @ present
    effects = np.linalg.solve(normal, weights @ centred)
    return np.where(known, centred + (present @ effects * share)[:, None], np.nan), effects


def best_label_costs(scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A cost for each label, lowest for the best single label: minus its effect on the scores.

    On complete rows that is the order of the mean scores. A label without any score comes last.
    """
    if weights is not None:
        scores, weights = scores[weights > 0], weights[weights > 0]
    known = np.isfinite(scores)
    if not known.any():
        return np.zeros(scores.shape[1])
    costs = -row_centred(np.where(known, scores, np.nan), weights)[1]
    return np.where(known.any(axis=0), costs, 2 * np.abs(costs).max() + 1)


def median_level(levels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The lower median of an ordinal target's levels 1, 2, ..., as one prediction. NaN counts for nothing."""
    known = ~np.isnan(levels)
    below = np.bincount(levels[known].astype(int), None if weights is None else weights[known], 2).cumsum()
    return np.searchsorted(below, below[-1:] / 2).clip(1).astype(float)

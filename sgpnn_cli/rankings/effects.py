"""How each label stands overall, where rows hold different labels."""

import numpy as np

from sgpnn_cli.rankings.forms import has_preference, ranked_count

_PSEUDO_ROWS = 0.1  # hold a label that few rows have near the middle
_PSEUDO_WINS = 0.5  # for each label, so that none has a chance of 0
_WORTH_STEPS = 30  # of Hunter's (2004) iteration; by then the chances move by less than their sampling error


def first_place_worths(ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Log-worths whose softmax over a row's ranked labels best predicts its first. Tied winners share the win.

    Where every row ranks every label, the chances are the shares of first places.
    """
    weights = (np.ones(len(ranks)) if weights is None else weights) * has_preference(ranks)
    winners, ranked = ranks == 1, ~np.isnan(ranks)
    wins = (weights / winners.sum(axis=1).clip(1)) @ winners + _PSEUDO_WINS
    if ranked.all():
        return np.log(wins)
    worths, contests = np.ones(len(wins)), ranked.astype(float)
    for _ in range(_WORTH_STEPS):
        expected_per_worth = (weights / (contests @ worths).clip(1e-12)) @ contests
        worths = wins / (expected_per_worth + 2 * _PSEUDO_WINS / (1 + worths))  # as if it had drawn with a worth of 1
    return np.log(worths)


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

"""How each label stands overall, where rows hold different labels."""

import numpy as np

from sgpnn_cli.rankings.forms import ranked_count
from sgpnn_cli.rankings.offers import Offer

_PSEUDO_ROWS = 0.1  # hold a label that few rows have near the middle
_TOLERANCE = 1e-10  # of the solver, so that only equal labels are near a tie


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


def best_label_costs(offer: Offer, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A cost for each label of one subgroup, lowest for the best single label: minus its effect on the scores.

    On complete rows that is the order of the mean scores, and so it is where no row has two. A label without any score
    comes last.
    """
    from scipy.sparse.linalg import LinearOperator, cg  # slow to import

    labels = sum(offer.sizes)
    line_weights = np.ones(len(scores)) if weights is None else weights[offer.rows]
    known = np.flatnonzero(np.isfinite(scores) & (line_weights > 0))
    if not len(known):
        return np.zeros(labels)
    rows, own_labels, line_weights = offer.rows[known], offer.labels[known], line_weights[known]
    if np.bincount(rows).max() == 1:
        rows = np.zeros_like(rows)  # so that scores of different rows are compared
    row_weights, ridge = np.bincount(rows, line_weights)[rows], _PSEUDO_ROWS * min(line_weights.min(), 1)

    def leads(values: np.ndarray) -> np.ndarray:
        """Each label's total lead over the means of its rows."""
        row_means = np.bincount(rows, line_weights * values)[rows] / row_weights
        return np.bincount(own_labels, line_weights * (values - row_means), labels)

    normal = LinearOperator((labels, labels), lambda effects: leads(effects[own_labels]) + ridge * effects)
    costs = -cg(normal, leads(scores[known]), rtol=_TOLERANCE)[0]
    return np.where(np.bincount(own_labels, minlength=labels), costs, 2 * np.abs(costs).max() + 1)


def median_level(levels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The lower median of an ordinal target's levels 1, 2, ..., as one prediction. NaN counts for nothing."""
    known = ~np.isnan(levels)
    below = np.bincount(levels[known].astype(int), None if weights is None else weights[known], 2).cumsum()
    return np.searchsorted(below, below[-1:] / 2).clip(1).astype(float)

"""What a regression aims at where rows hold different labels."""

import numpy as np

from sgpnn_cli.rankings.forms import rank_targets, ranked_count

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


def centred_ranks(ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each ranked label's expected place among all labels, where 0 is the middle."""
    return row_centred(rank_targets(ranks), weights)[0]


def expected_places(ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The same from 1 to the number of labels."""
    labels = ranks.shape[1]
    return (centred_ranks(ranks, weights) + (labels + 1) / 2).clip(1, labels)

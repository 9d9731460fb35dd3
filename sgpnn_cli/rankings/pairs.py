"""Rankings as preferences between pairs of labels."""

import numpy as np

from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.forms import last_place

_CACHED_CELLS = 1 << 17  # that stay in the processor's fastest cache


def logistic(margins: np.ndarray) -> np.ndarray:
    """1 / (1 + e^−x) through tanh, which NumPy vectorises."""
    return 0.5 + 0.5 * np.tanh(0.5 * margins)


def pair_signs(ranks: np.ndarray, first: np.ndarray | int, second: np.ndarray | int) -> np.ndarray:
    """Rows × pairs, in float32: 1 where `first` precedes `second`, −1 where it follows, 0 if tied, NaN if unranked.

    >>> pair_signs(np.array([[1, 2, 2, np.nan]]), np.array([0, 1, 1, 2]), np.array([1, 0, 2, 3]))
    array([[ 1., -1.,  0., nan]], dtype=float32)
    """
    signs = np.empty((len(ranks), *np.shape(first)), np.float32)
    for rows in row_blocks(len(ranks), np.size(first)):
        block = ranks[rows]
        signs[rows] = np.sign(block[:, second] - block[:, first])
    return signs


def pair_wins(ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Labels × labels: the weight of the rows that put label i strictly before label j.

    A label costs nothing in a row where it is unranked or last, so few ranked labels or a short top list are quick.
    """
    weights = np.ones(len(ranks)) if weights is None else weights
    ranks = ranks.astype(np.float32)
    winning = np.ascontiguousarray((ranks < last_place(ranks)[:, None]).T)
    wins = np.zeros((ranks.shape[1],) * 2)
    for label, rows in enumerate(map(np.flatnonzero, winning)):
        for some in row_blocks(len(rows), ranks.shape[1], _CACHED_CELLS):
            part = rows[some]
            block = ranks[part]
            wins[label] += weights[part] @ (block[:, label, None] < block)
    return wins

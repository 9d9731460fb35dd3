"""From the probabilities of pairs to the ranking with ties (a bucket order) that has the best expected tau_x.

Tying two labels earns P(tie), and putting i first earns P(i before j) − P(j before i). The difference is
2·P(i before j) − 1, so the best bucket order has the largest sum of P(i before j) − ½ over the pairs that it orders.
"""

from functools import cache

import numpy as np

from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.forms import canonical

EXACT_LABELS = 6  # 4,683 bucket orders
_MAX_ROUNDS = 20
_TOLERANCE = 1e-9


def best_buckets(before: np.ndarray) -> np.ndarray:
    """Rows × labels of dense integer ranks, from `before[r, i, j]`, the probability that i strictly precedes j.

    The rest, `1 − before[r, i, j] − before[r, j, i]`, is the probability of a tie. The diagonal is ignored. Up to
    `EXACT_LABELS` labels the result is the best of all. Beyond, where that problem is NP-hard, no move of one label
    improves it. Labels stay tied where ordering them gains nothing.

    >>> best_buckets(np.array([[[0, 0.3, 0.9], [0.2, 0, 0.8], [0.1, 0.1, 0]]]))
    array([[1, 1, 2]])
    """
    rows, labels, _ = before.shape
    exact = labels <= EXACT_LABELS
    cells_per_row = len(_all_orders(labels)[0]) if exact else labels**2
    ranks = np.empty((rows, labels), int)
    for block in row_blocks(rows, cells_per_row):
        gains = before[block].astype(float) - (0.5 + _TOLERANCE)
        gains[:, range(labels), range(labels)] = 0
        ranks[block] = _best_of_all(gains) if exact else _local_best(gains)
    return ranks


@cache
def _all_orders(labels: int) -> tuple[np.ndarray, np.ndarray]:
    """Every bucket order, and for each a flat matrix of the pairs that it orders."""
    ranks = np.indices((labels,) * labels).reshape(labels, -1).T + 1
    ranks = ranks[(canonical(ranks) == ranks).all(axis=1)]
    return ranks, (ranks[:, :, None] < ranks[:, None, :]).reshape(len(ranks), -1).astype(float)


def _best_of_all(gains: np.ndarray) -> np.ndarray:
    ranks, ordered = _all_orders(gains.shape[1])
    return ranks[(gains.reshape(len(gains), -1) @ ordered.T).argmax(axis=1)]


def _local_best(gains: np.ndarray) -> np.ndarray:
    """Sort by Borda count and cut into buckets. Then move single labels and cut again, while that helps."""
    borda = gains.sum(axis=1) - gains.sum(axis=2)
    ranks = _best_cuts(gains, np.argsort(borda, axis=1, kind="stable"))
    active = np.arange(len(gains))
    for _ in range(_MAX_ROUNDS):
        moved = ranks[active]
        changed = np.any([_move(gains, moved, label) for label in range(gains.shape[1])], axis=0)
        active, gains = active[changed], gains[changed]
        if not len(active):
            break
        ranks[active] = _best_cuts(gains, np.lexsort((borda[active], moved[changed])))
    return ranks


def _best_cuts(gains: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The best bucket order among those that agree with `order`, by dynamic programming over its prefixes."""
    rows, labels = order.shape
    row = np.arange(rows)
    best = np.zeros((rows, labels))  # at s: the gain so far, if the last bucket starts at place s
    last_start = np.zeros((rows, labels), int)
    for place in range(1, labels):
        best[:, place] = best[row, last_start[:, place - 1]]
        best[:, 1 : place + 1] += gains[row[:, None], order[:, :place], order[:, place, None]].cumsum(axis=1)
        last_start[:, place] = best[:, : place + 1].argmax(axis=1)
    starts, start = np.zeros((rows, labels), int), last_start[:, -1]
    for place in range(labels - 1, -1, -1):
        starts[:, place] = start == place
        start = np.where(start == place, last_start[:, place - 1], start)
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, starts.cumsum(axis=1), axis=1)
    return ranks


def _move(gains: np.ndarray, ranks: np.ndarray, label: int) -> np.ndarray:
    """Move `label` to its best bucket, old or new, in place. Return the rows in which it moved."""
    rows, width = len(ranks), 2 * int(ranks.max()) + 1
    row, slots = np.arange(rows), 2 * ranks - 1  # the buckets are the odd slots, with a free one on either side
    cells = (slots + width * row[:, None]).ravel()
    ahead, behind = (
        np.bincount(cells, side.ravel(), rows * width).reshape(rows, width)
        for side in (gains[:, :, label], gains[:, label])
    )
    gain = (ahead - behind).cumsum(axis=1) - ahead
    best = gain.argmax(axis=1)
    moved = gain[row, best] > gain[row, slots[:, label]] + _TOLERANCE / 2
    slots[:, label] = best
    ranks[moved] = canonical(slots[moved])
    return moved

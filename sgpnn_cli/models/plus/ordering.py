"""From pairwise beliefs to a ranking. An edge is 2 · P(one label precedes another) − 1."""

import numpy as np

_PASSES = 4


def best_order(edges: np.ndarray) -> np.ndarray:
    """For rows × labels × labels of edges, each row's labels in an order with a locally highest expected tau.

    It starts from the Borda order, and moves one label at a time to the place where it agrees most with the edges.
    """
    order = np.argsort(-edges.sum(axis=2), axis=1, kind="stable")
    rows, places = np.arange(len(edges))[:, None], np.arange(edges.shape[1])
    arranged = edges[rows[:, :, None], order[:, :, None], order[:, None]]
    rows = rows[np.triu(arranged < 0).any(axis=(1, 2))]
    for _ in range(_PASSES):
        current, moved = order[rows[:, 0]], np.zeros(len(rows), bool)
        for place in places if len(rows) else ():
            label = current[:, place, None]
            lead = edges[rows, label, current]
            passed = np.cumsum(lead, axis=1)
            gain = passed[:, place, None] - passed + lead * (places < place)
            target = np.where(gain.max(axis=1) > 1e-5, gain.argmax(axis=1), place)[:, None]
            source = places + ((place <= places) & (places < target)) - ((target < places) & (places <= place))
            current = np.take_along_axis(current, np.where(places == target, place, source), 1)
            moved |= target[:, 0] != place
        order[rows[:, 0]] = current
        rows = rows[moved]
    return order

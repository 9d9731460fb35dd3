"""From beliefs about pairs of labels to a ranking. An edge is 2 · P(one label precedes another) − 1."""

import numpy as np

from sgpnn_cli.models.pairs import pair_cells

_MOST_PASSES = 4  # over the places; nearly every row is settled after two
_LEAST_GAIN = 1e-5  # a smaller one is rounding


def best_order(edges: np.ndarray) -> np.ndarray:
    """For rows × labels × labels of edges, each row's labels in an order with a locally highest expected tau.

    It starts from the Borda order, and moves one label at a time to the place where it agrees most with the edges.
    """
    order = np.argsort(-edges.sum(axis=2), axis=1, kind="stable")
    in_order = edges[pair_cells(np.arange(len(edges)), order)]
    unsettled = np.flatnonzero(np.triu(in_order < 0).any(axis=(1, 2)))  # some label stands before one that beats it
    for _ in range(_MOST_PASSES):
        if not len(unsettled):
            break
        before = after = order[unsettled]
        for place in range(edges.shape[1]):
            leads = edges[unsettled[:, None], after[:, place, None], after]
            after = moved(after, place, _best_places(leads, place))
        order[unsettled] = after
        unsettled = unsettled[(after != before).any(axis=1)]
    return order


def _best_places(leads: np.ndarray, place: int) -> np.ndarray:
    """For each row, where the label at `place` belongs. `leads` is its edge over the label at every place."""
    # Moving forward wins its leads over the labels that it passes, and moving back loses them.
    running = np.cumsum(leads, axis=1)
    gains = running[:, place, None] - running
    gains[:, :place] += leads[:, :place]
    return np.where(gains.max(axis=1) > _LEAST_GAIN, gains.argmax(axis=1), place)


def moved(order: np.ndarray, source: np.ndarray | int, target: np.ndarray | int) -> np.ndarray:
    """Rows × places, with the label at place `source` moved to place `target`. Each is one number, or one per row."""
    source, target = np.reshape(source, (-1, 1)), np.reshape(target, (-1, 1))
    places = np.arange(order.shape[1])
    moves_up = (source <= places) & (places < target)
    moves_down = (target < places) & (places <= source)
    return np.take_along_axis(order, np.where(places == target, source, places + moves_up - moves_down), 1)

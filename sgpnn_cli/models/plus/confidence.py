"""The tau that a predicted order can expect: its mean edge over the pairs of places that a true ranking orders.

An edge is 2 · P(one label precedes another) − 1, which is what that pair adds to tau on average.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from sgpnn_cli.models.pairs import all_pairs
from sgpnn_cli.models.plus.mixture import Beliefs

_MOST_PAIRS = 1024  # of places; a sample of this size gives the mean edge to about 0.01


@dataclass
class PlacePairs:
    """Where in a predicted order of `labels` labels the pairs stood that held-out rows ordered, and how often.

    So if people name only their top three, the pairs that tie at the bottom hardly count.
    """

    labels: int
    places: np.ndarray  # 2 × pairs
    weights: np.ndarray  # they sum to 1

    def expected_tau(self, beliefs: Beliefs, order: np.ndarray) -> np.ndarray:
        """For each row. In an offer of another size than training's, all pairs count equally."""
        pairs = self if beliefs.labels == self.labels else even_place_pairs(beliefs.labels)
        earlier, later = pairs.places
        return beliefs.edges(order[:, earlier], order[:, later]) @ pairs.weights


@cache
def even_place_pairs(labels: int) -> PlacePairs:
    """All pairs of places with equal weights, or a sample of them."""
    if labels * (labels - 1) // 2 <= _MOST_PAIRS:
        places = all_pairs(labels)
    else:
        rng = np.random.default_rng(0)
        one = rng.integers(labels, size=_MOST_PAIRS)
        other = (one + rng.integers(1, labels, size=_MOST_PAIRS)) % labels
        places = np.sort([one, other], axis=0)
    return PlacePairs(labels, places, np.ones(places.shape[1]) / max(places.shape[1], 1))


def fit_place_pairs(labels: int, winner_places: np.ndarray, loser_places: np.ndarray, counts: np.ndarray) -> PlacePairs:
    """How often held-out rows ordered each pair of places.

    The arrays have a cell for each held-out comparison: the predicted place of its winner, that of its loser, and how
    much it counts, which is 0 for an empty slot.
    """
    used = counts > 0
    if not used.any():
        return even_place_pairs(labels)
    one, other, weights = winner_places[used], loser_places[used], counts[used].astype(np.float64)
    pair_numbers = np.minimum(one, other) * labels + np.maximum(one, other)
    if labels * (labels - 1) // 2 > _MOST_PAIRS:
        pair_numbers = np.random.default_rng(0).choice(pair_numbers, _MOST_PAIRS, p=weights / weights.sum())
        weights = np.ones(_MOST_PAIRS)
    distinct, which = np.unique(pair_numbers, return_inverse=True)
    return PlacePairs(labels, np.array(np.divmod(distinct, labels)), np.bincount(which, weights) / weights.sum())

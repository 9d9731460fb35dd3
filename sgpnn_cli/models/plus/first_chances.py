"""The chance that a label is the best on offer: a softmax over a few measures of how it stands against the others.

Each measure has a factor, which is fitted to held-out rows. An edge is 2 · P(one label precedes another) − 1.
"""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from sgpnn_cli.models.plus.mixture import MANY_LABELS, Beliefs
from sgpnn_cli.rankings.offers import chances

SCORE_LEAD = "score lead"  # the measure that comes from the expected scores, and not from the pairs

_LEAST_EDGE = -0.998  # no label's chance against another counts as below 1 in 1,000


def _luce(beliefs: Beliefs) -> np.ndarray:
    """The log of the chance that Luce's choice axiom gives from the pairs: 1 / Σ of every label's odds against it."""
    if beliefs.labels > MANY_LABELS:
        return beliefs.log_worths
    edges = beliefs.table.clip(_LEAST_EDGE)
    return -np.log(((1 - edges) / (1 + edges)).sum(axis=2))


def _luce_in_a_crowd(beliefs: Beliefs) -> np.ndarray:
    """Luce's measure, 0 for two labels and growing with their number. Under Gaussian noise, favourites win more."""
    return _luce(beliefs) * np.float32(np.log(beliefs.labels / 2))


def _hardest_win(beliefs: Beliefs) -> np.ndarray:
    """The log of twice each label's chance of beating its strongest rival.

    Where a label usually beats all others or none, as a solver that may time out does, that is its chance to be first.
    """
    if beliefs.labels > MANY_LABELS:
        worths = beliefs.log_worths
        sorted_worths = np.sort(worths, axis=1)
        best, second_best = sorted_worths[:, -1:], sorted_worths[:, -2:-1]
        strongest_rival = np.where(worths == best, second_best, best)
        edges = np.tanh((worths - strongest_rival) / 2)
    else:
        is_itself = np.eye(beliefs.labels, dtype=bool)
        edges = beliefs.table.min(axis=2, where=~is_itself, initial=1)
    return np.log1p(edges.clip(_LEAST_EDGE))


_MEASURES: dict[str, Callable[[Beliefs], np.ndarray]] = {
    "luce": _luce,
    "luce in a crowd": _luce_in_a_crowd,
    "hardest win": _hardest_win,
    "mean edge": lambda beliefs: beliefs.mean_edges,
    # Only models from format 2 use these.
    "mean utility": lambda beliefs: beliefs.mean_utilities,
    "all wins": lambda beliefs: np.log1p(beliefs.table.clip(_LEAST_EDGE)).sum(axis=2),
}


def first_chances(
    factors: Mapping[str, float], beliefs: Beliefs, score_leads: np.ndarray | None, lifts: np.ndarray | float = 0
) -> np.ndarray:
    """Rows × labels, summing to 1 in each row. `factors` names the measures to use, and `lifts` are added to them."""
    return chances(measures(factors, beliefs, score_leads) @ np.array(list(factors.values())) + lifts)


def measures(names: Iterable[str], beliefs: Beliefs, score_leads: np.ndarray | None) -> np.ndarray:
    """Rows × labels × measures."""
    tables = [score_leads if name == SCORE_LEAD else _MEASURES[name](beliefs) for name in names]
    return np.moveaxis(np.array(tables, np.float64), 0, 2)

"""The costs, pair probabilities and confidence that follow from utilities which history has moved."""

from collections.abc import Sequence

import numpy as np

from sgpnn_cli.models.contract import Forecast
from sgpnn_cli.rankings.offers import chances
from sgpnn_cli.rankings.pairs import logistic

_MOST_PLACES = 32  # the expected tau of a longer ranking is that of so many evenly spaced labels


def follow_utilities(
    forecast: Forecast, moved: np.ndarray, subgroups: Sequence[slice], picks_only: bool, ties: bool
) -> None:
    """Rewrite the forecast in place wherever a row has `moved` cells, which are all that it offers in the subgroup."""
    assert forecast.utilities is not None
    for subgroup, at in enumerate(subgroups):
        rows = np.flatnonzero(moved[:, at].any(axis=1))
        utilities, offered = forecast.utilities[rows, at], moved[rows, at]
        if forecast.costs is not None:
            old = forecast.costs[rows, at]
            forecast.costs[rows, at] = _dealt_anew(old, utilities, offered) if ties else -utilities
        if forecast.pairwise is not None:
            forecast.pairwise[subgroup][rows] = logistic(utilities[:, :, None] - utilities[:, None])
        if forecast.confidence is not None:
            best_first = -np.sort(np.where(offered, -utilities, np.inf), axis=1)
            expected_tau = _tau_of_pick if picks_only else _tau_of_ranking
            forecast.confidence[rows, subgroup] = expected_tau(best_first, offered.sum(axis=1, keepdims=True))


def _dealt_anew(costs: np.ndarray, utilities: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """The same costs, with the lowest for the label of the highest utility, and so on."""
    order = np.argsort(np.where(offered, -utilities, np.inf), axis=1, kind="stable")
    rising = np.sort(np.where(offered, costs, np.inf), axis=1)
    return np.where(offered, np.take_along_axis(rising, order.argsort(axis=1), 1), costs)


def _tau_of_pick(best_first: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The expected tau where the truth is one pick: it is right against the later labels, and wrong against the rest."""
    places = np.arange(best_first.shape[1])
    taus = (counts - 1 - 2 * places) / np.maximum(counts - 1, 1)
    return (chances(best_first) * taus).sum(axis=1)


def _tau_of_ranking(best_first: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The expected tau where the truth orders all pairs."""
    width = min(best_first.shape[1], _MOST_PLACES)
    places = (np.arange(width) * np.maximum(counts / width, 1)).astype(int)
    utilities = np.take_along_axis(best_first, np.minimum(places, counts - 1), 1)
    total = np.zeros(len(utilities))
    for later in range(1, width):
        edges = np.tanh((utilities[:, :later] - utilities[:, later, None]) / 2)
        total += edges.sum(axis=1) * (places[:, later] < counts[:, 0])
    used = np.minimum(counts[:, 0], width)
    return total / np.maximum(used * (used - 1) / 2, 1)

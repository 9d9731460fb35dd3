"""Keeping a forecast's order in one piece: its costs, utilities, pair probabilities and confidence agree."""

from collections.abc import Sequence

import numpy as np

from sgpnn_cli.models.contract import Forecast
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import chances
from sgpnn_cli.rankings.pairs import logistic

_MOST_PLACES = 32  # the expected tau of a longer ranking is that of so many evenly spaced labels


def ordered_utilities(forecast: Forecast, offered: np.ndarray | None, widths: Sequence[int]) -> np.ndarray:
    """The forecast's utilities, dealt out anew in the order of its costs, which can be the better one."""
    assert forecast.utilities is not None
    utilities = forecast.utilities.astype(float)
    if forecast.costs is None:
        return utilities
    among = ~np.isnan(utilities) if offered is None else offered
    return _dealt(utilities, -utilities, forecast.costs, among, widths)


def follow(
    forecast: Forecast, utilities: np.ndarray, moved: np.ndarray, widths: Sequence[int], picks_only: bool, ties: bool
) -> None:
    """Rewrite the forecast in place wherever a row has `moved` cells, which are all that it offers in the subgroup."""
    assert forecast.utilities is not None
    forecast.utilities = np.where(moved, utilities, forecast.utilities)
    if forecast.costs is not None:
        costs = _dealt(forecast.costs, forecast.costs, -utilities, moved, widths) if ties else -utilities
        forecast.costs = np.where(moved, costs, forecast.costs)
    for subgroup, at in enumerate(slices(widths)):
        rows = np.flatnonzero(moved[:, at].any(axis=1))
        block, offered = utilities[rows, at], moved[rows, at]
        if forecast.pairwise is not None:
            forecast.pairwise[subgroup][rows] = logistic(block[:, :, None] - block[:, None])
        if forecast.confidence is not None:
            best_first = -np.sort(np.where(offered, -block, np.inf), axis=1)
            expected_tau = _tau_of_pick if picks_only else _tau_of_ranking
            forecast.confidence[rows, subgroup] = expected_tau(best_first, offered.sum(axis=1, keepdims=True))


def deal_scores(forecast: Forecast, moved: np.ndarray, widths: Sequence[int]) -> None:
    """Where scores only mark places, give the highest with its interval to the label of the highest utility."""
    if (scores := forecast.scores) is None or forecast.utilities is None:
        return
    forecast.scores = _dealt(scores, -scores, -forecast.utilities, moved, widths)
    if forecast.interval is not None:
        ends = [_dealt(forecast.interval[..., end], -scores, -forecast.utilities, moved, widths) for end in (0, 1)]
        forecast.interval = np.dstack(ends)


def _dealt(
    values: np.ndarray, old: np.ndarray, new: np.ndarray, among: np.ndarray, widths: Sequence[int]
) -> np.ndarray:
    """In each subgroup, the label with the k-th lowest `new` cost gets the value of that with the k-th lowest `old`."""
    result = np.empty_like(values)
    for at in slices(widths):
        old_costs, new_costs = (np.where(among[:, at], costs[:, at], np.inf) for costs in (old, new))
        old_order, new_order = old_costs.argsort(stable=True), np.lexsort((old_costs, new_costs))
        np.put_along_axis(result[:, at], new_order, np.take_along_axis(values[:, at], old_order, 1), 1)
    return result


def _tau_of_pick(best_first: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The expected tau where the truth is one pick: right against the later labels, and wrong against the earlier."""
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

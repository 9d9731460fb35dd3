"""Writing a predictive distribution into a forecast, so that its order, chances and scores tell one story."""

from collections.abc import Sequence

import numpy as np

from sgpnn_cli.models.contract import Forecast
from sgpnn_cli.models.pairs import pair_cells
from sgpnn_cli.models.random_effects.design import dealt
from sgpnn_cli.models.random_effects.predictive import Predictive
from sgpnn_cli.rankings.pairs import logistic

_TAIL = 0.05  # what a 90% interval leaves out at each end
_MOST_PLACES = 32  # the expected tau of a longer ranking is that of about so many evenly spaced labels


def write_chances(forecast: Forecast, predictive: Predictive, sharpness: float, measured: np.ndarray) -> None:
    """Replace the chances of the predictive's lines. `measured` has their known scores."""
    assert forecast.first is not None
    if predictive.scale is None:
        forecast.first[predictive.lines] = predictive.chances_of_ranks(sharpness)
    else:
        base_chances = forecast.first[predictive.lines]
        forecast.first[predictive.lines] = predictive.chances_of_scores(base_chances, sharpness, measured)


def write_order(forecast: Forecast, predictive: Predictive, measured: np.ndarray, picks_only: bool, ties: bool) -> None:
    """Replace the order, and the scores, pairs and confidence that go with it.

    Where answers are `picks_only`, the order is that of the forecast's chances. With `ties`, a row keeps their sizes.
    """
    assert forecast.costs is not None and forecast.utilities is not None
    lines, scale, utilities = predictive.lines, predictive.scale, predictive.utilities
    if picks_only:
        assert forecast.first is not None
        utilities = np.log(forecast.first[lines].astype(float))
    costs = -utilities

    if forecast.scores is not None and scale is None:
        forecast.scores[lines] = np.nan  # the base's no longer hold, and only `write_marks` has others
    elif forecast.scores is not None and scale is not None:
        expected = scale.expected(predictive.means, predictive.deviations)
        costs = _with_measured(costs, expected, measured)
        last_is_lowest = np.where(np.isneginf(measured), scale.scores[0], measured)
        forecast.scores[lines] = np.where(np.isnan(measured), expected, last_is_lowest)

    forecast.costs[lines] = dealt(forecast.costs[lines], costs) if ties else costs
    forecast.utilities[lines] = utilities
    if forecast.pairwise is not None:
        pairs = pair_cells(predictive.rows, predictive.labels)
        forecast.pairwise[predictive.subgroup][pairs] = logistic(utilities[:, :, None] - utilities[:, None])
    if forecast.confidence is not None:
        best_first = -np.sort(-utilities, axis=1)
        tau = _tau_of_pick(best_first) if picks_only else _tau_of_ranking(best_first)
        forecast.confidence[predictive.rows, predictive.subgroup] = tau


def write_interval(forecast: Forecast, predictive: Predictive, multipliers: np.ndarray, measured: np.ndarray) -> None:
    """The scores so many standard deviations around the mean, widened to hold the expected score."""
    if forecast.interval is None or forecast.scores is None or predictive.scale is None:
        return
    margins, expected = multipliers * predictive.deviations, forecast.scores[predictive.lines]
    low = np.minimum(predictive.scale.to_score(predictive.means - margins), expected)
    high = np.maximum(predictive.scale.to_score(predictive.means + margins), expected)
    forecast.interval[predictive.lines] = np.dstack(
        [np.where(np.isnan(measured), end, expected) for end in (low, high)]
    )


def write_marks(forecast: Forecast, predictive: Predictive, sharpness: float, marks: np.ndarray) -> None:
    """Where scores only mark the best and the worst, their expectation and interval follow from those two chances."""
    assert forecast.first is not None and forecast.scores is not None
    best = forecast.first[predictive.lines]
    worst = np.minimum(predictive.chances_of_ranks(-sharpness), 1 - best)
    forecast.scores[predictive.lines], interval = marked_scores(best, worst, marks)
    if forecast.interval is not None:
        forecast.interval[predictive.lines] = interval


def marked_scores(
    best: np.ndarray, worst: np.ndarray, marks: Sequence[float] | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The expected scores and their intervals, from the chances to get the last and the first of three `marks`."""
    lowest, middle, highest = marks
    expected = middle + (highest - middle) * best + (lowest - middle) * worst
    low = np.select([worst >= _TAIL, best > 1 - _TAIL], [lowest, highest], middle)
    high = np.select([best >= _TAIL, worst > 1 - _TAIL], [highest, lowest], middle)
    return expected, np.stack([low, high], axis=-1)


def _with_measured(costs: np.ndarray, expected: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Costs in which each measured score stands among the expected ones. The open labels keep their order."""
    is_open = np.isnan(measured)
    in_order = dealt(np.where(is_open, -expected, np.inf), np.where(is_open, costs, np.inf))
    return np.lexsort((costs, np.where(is_open, in_order, -measured)), axis=1).argsort(axis=1)


def _tau_of_pick(log_chances: np.ndarray) -> np.ndarray:
    """The expected tau where the truth is one pick: right against the later labels, and wrong against the earlier."""
    return np.exp(log_chances) @ np.linspace(1, -1, log_chances.shape[1])


def _tau_of_ranking(best_first: np.ndarray) -> np.ndarray:
    """The expected tau where the truth orders all pairs."""
    utilities = best_first[:, :: 1 + best_first.shape[1] // _MOST_PLACES]
    earlier, later = np.triu_indices(utilities.shape[1], 1)
    return np.tanh((utilities[:, earlier] - utilities[:, later]) / 2).sum(axis=1) / max(len(earlier), 1)

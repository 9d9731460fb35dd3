"""How fast old rows should fade. With each half-life, a quick logit predicts the latest rows from earlier ones."""

from dataclasses import replace
from math import inf

import numpy as np

from sgpnn_cli.models.choice.logit import Logit
from sgpnn_cli.models.contract import Training
from sgpnn_cli.stats.by_id import z_score
from sgpnn_cli.stats.likelihood import CellLikelihood, GaussianLikelihood, Likelihood
from sgpnn_cli.stats.periods import Recency, periods

# The periods that judge. With four, the half-life of a league's teams was endless in every other season.
_PERIODS = 8
# A period's rows, within bounds on their share. Over years, no strength of a team lasts, and forgetting all would win.
_PERIOD_ROWS, _PERIOD_SHARES = 300, (0.02, 0.06)
_PRESENT = 0.995  # the quantile of the times from which ages count, so that one mistyped year ages no other row
_STEP = 2.5  # between the half-lives that are tried. The best one is flat enough
_PATIENCE = 2  # steps after the best
_FEWEST_ROWS = 10  # that a half-life must leave, in weight
_CLEAR = 2.0  # the z-score of a gain that is believed


def choose_recency(data: Training) -> Recency:
    """The half-life, from the rows' median age down, that is best. It is infinite unless that is clearly better."""
    assert data.times is not None
    endless, likelihood = Recency(inf, float(np.quantile(data.times, _PRESENT, method="higher"))), _likelihood(data)
    times = data.times[likelihood.rows]
    if not (times < endless.now).any() or not np.ptp(times):
        return endless
    forecaster = _Forecaster(data, likelihood, times)
    judge, plain = likelihood.weighted(forecaster.is_judged), forecaster.values(inf)
    best, best_values, best_value = inf, plain, judge.evaluate(plain)[0]
    half_life, failures = endless.median_age(times), 0
    while failures < _PATIENCE and replace(endless, half_life=half_life).weights(data.times).sum() >= _FEWEST_ROWS:
        values, failures = forecaster.values(half_life), failures + 1
        if (value := judge.evaluate(values)[0]) > best_value:
            best, best_values, best_value, failures = half_life, values, value, 0
        half_life /= _STEP

    mean_slopes = (judge.evaluate(plain)[1] + judge.evaluate(best_values)[1]) / 2
    gains = mean_slopes * judge.weights * (best_values - plain)  # each cell's part of the gain, by the trapezoid rule
    if z_score(gains[forecaster.is_judged], data.groups[likelihood.rows[forecaster.is_judged]]) < _CLEAR:
        return endless
    return replace(endless, half_life=float(f"{best:.2g}"))


class _Forecaster:
    """Predicts the cells of each of the latest periods from those before it. `times` are the cells'."""

    def __init__(self, data: Training, likelihood: CellLikelihood, times: np.ndarray) -> None:
        self._likelihood, self._times = likelihood, times
        self._periods = periods(times, _PERIODS, _PERIODS * np.clip(_PERIOD_ROWS / len(data), *_PERIOD_SHARES))
        self.is_judged = self._periods < self._periods.max()
        self._logit = Logit(data, likelihood.weighted(~self.is_judged), is_rough=True)

    def values(self, half_life: float) -> np.ndarray:
        """Each half-life starts from the same logit, since a rough fit would remember later rows."""
        logit, values = self._logit, np.zeros(len(self._times))
        for period in reversed(range(self._periods.max())):
            is_earlier = self._periods > period
            then = self._times[is_earlier].max()
            weights = Recency(half_life, then).weights(self._times) * is_earlier
            logit = logit.refitted(self._likelihood.weighted(weights), with_priors=logit is self._logit)
            values = np.where(self._periods == period, logit.values, values)
        return values


def weighed(data: Training, recency: Recency) -> Training:
    """The rows that still matter, with their weights multiplied."""
    if recency.half_life == inf:
        return data
    assert data.times is not None
    weights = recency.weights(data.times) * data.row_weights
    return replace(data, weights=weights, has_faded=True).take(np.flatnonzero(weights))


def _likelihood(data: Training) -> CellLikelihood:
    """Of the rankings, or of the scores where no row compares two lines."""
    if data.line_scores is None or (data.line_ranks > 1).any():
        return Likelihood(data.offer, data.line_ranks, data.weights)
    scores = (data.line_scores - np.nanmean(data.line_scores)) / np.nanstd(data.line_scores)
    return GaussianLikelihood(data.offer, scores, data.row_weights)

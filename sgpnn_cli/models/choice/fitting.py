"""From training rows to `Choices`.

Each subgroup gets a line model of its rankings, and one of its scores. Held-out rows then say how much each counts, and
how sure the result may be.
"""

from dataclasses import replace

import numpy as np

from sgpnn_cli.models.choice.line_model import fit_line_model
from sgpnn_cli.models.choice.state import Calibration, Choice, Choices, ScoreRange, mean_edges
from sgpnn_cli.models.contract import Forecast, Training
from sgpnn_cli.models.plus.workers import one_blas_thread
from sgpnn_cli.models.random_effects.scale import LOGISTIC_SLOPE
from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.rankings.metrics import row_metrics
from sgpnn_cli.stats.calibration import fit_factors, fit_first_factors
from sgpnn_cli.stats.likelihood import GaussianLikelihood, Likelihood

_PRIOR_PRECISION = 4.0  # a weight is expected within ±0.5 of its prior value, which decides where rows are few
_LEAST_WEIGHT = 1e-3  # so that lines keep an order where nothing was learnt
_LEAST_NOISE = 0.1  # of standardised scores, so that no chance becomes a certainty


def fit_choices(data: Training, rng: np.random.Generator, ties: bool) -> tuple[Choices, Forecast]:
    """The state, and its utilities and scores for lines as if they had been held out."""
    with one_blas_thread():
        fits = [_fit_subgroup(data.subgroup(index), rng, ties) for index in range(len(data.widths))]
    choices, held_out = zip(*fits, strict=True)
    return Choices(list(data.widths), list(choices)), Forecast.joined(held_out, data.offer)


def _of_ranks(data: Training) -> Likelihood:
    return Likelihood(data.offer, data.line_ranks, data.weights)


def _of_scores(data: Training) -> GaussianLikelihood:
    assert data.line_scores is not None
    return GaussianLikelihood(data.offer, data.line_scores, _weights(data))


def _weights(data: Training) -> np.ndarray:
    return np.ones(len(data)) if data.weights is None else data.weights


def _fit_subgroup(data: Training, rng: np.random.Generator, ties: bool) -> tuple[Choice, Forecast]:
    model, utilities = fit_line_model(data, _of_ranks, rng)
    models, values, prior = [model], [utilities], [1.0]
    score_range, expected = None, None
    if (scores := data.line_scores) is not None:
        offset, unit = float(np.nanmean(scores)), float(np.nanstd(scores)) or 1.0
        score_range = ScoreRange(offset, unit, float(np.nanmin(scores)), float(np.nanmax(scores)))
        standardised = (scores - offset) / unit
        model, predicted = fit_line_model(replace(data, line_scores=standardised), _of_scores, rng)
        models, values, expected = [*models, model], [*values, predicted], score_range.expected(predicted)
        prior.append(0.0 if (data.line_ranks > 1).any() else _log_odds_per_unit(standardised - predicted))

    predictors = np.column_stack(values)
    rows = np.flatnonzero(np.bincount(data.offer.rows, np.isnan(predictors).any(axis=1), len(data)) == 0)
    judged, judged_predictors = replace(data, offer=data.offer.bare()).take(rows), data.offer.of_rows(predictors, rows)
    weights = fit_factors(_of_ranks(judged), judged_predictors, np.array(prior), _PRIOR_PRECISION).clip(_LEAST_WEIGHT)
    calibration = _calibration(judged, judged_predictors @ weights, ties)
    return Choice(models, weights, score_range, calibration), Forecast(utilities=predictors @ weights, scores=expected)


def _log_odds_per_unit(errors: np.ndarray) -> float:
    """What a lead in expected score is worth, where no row compares two lines and only the scores' errors can say."""
    known = errors[~np.isnan(errors)]
    return LOGISTIC_SLOPE / np.sqrt(2) / max(float(known.std()) if len(known) else 1, _LEAST_NOISE)


def _calibration(data: Training, utilities: np.ndarray, ties: bool) -> Calibration:
    """From held-out rows and their lines' utilities."""
    offer, ranks, weights = data.offer, data.line_ranks, _weights(data)
    (sharpness,) = fit_first_factors(offer, utilities[:, None], ranks, weights, np.ones(1), _PRIOR_PRECISION)
    taus = offer.per_ranking(_taus, ranks, utilities, empty=np.nan)[:, 0]
    tau_weights = weights * ~np.isnan(taus)
    edges = tau_weights @ offer.per_ranking(mean_edges, utilities)[:, 0]
    return Calibration(
        first_sharpness=max(float(sharpness), 0.0),
        tau_per_edge=max(float(tau_weights @ np.nan_to_num(taus) / edges), 0.0) if edges else 0.0,
        tie_gap=_tie_gap(data, utilities) if ties else 0.0,
    )


def _taus(ranks: np.ndarray, utilities: np.ndarray) -> np.ndarray:
    return row_metrics(ranks, canonical(-utilities), names=["tau"])[:, 0]


def _tie_gap(data: Training, utilities: np.ndarray) -> float:
    """The gap between neighbours in the predicted order below which a tie gains most tau_x."""
    lines = np.flatnonzero(~np.isnan(data.line_ranks))
    lines = lines[np.lexsort((-utilities[lines], data.offer.rows[lines]))]
    rows = data.offer.rows[lines]
    neighbours = np.diff(rows) == 0
    gaps = -np.diff(utilities[lines])[neighbours]
    in_right_order = np.diff(data.line_ranks[lines])[neighbours] > 0
    gains = np.where(in_right_order, -1, 1) * _weights(data)[rows[1:][neighbours]]  # of a tie, over the strict order
    by_gap = np.argsort(gaps)
    best = np.append(0, gains[by_gap].cumsum()).argmax()
    return float(np.append(0, gaps[by_gap])[best])

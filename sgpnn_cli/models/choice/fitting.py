"""From training rows to `Choices`.

Each subgroup gets a line model of its rankings, and one of its scores. Shown columns without line features have the
blend too. Held-out rows then say how much each counts, and how sure the result may be.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from sgpnn_cli.models.choice.line_model import fit_line_model
from sgpnn_cli.models.choice.state import Calibration, Choice, Choices, LineModel, ScoreRange, mean_edges
from sgpnn_cli.models.choice.terms import Variables
from sgpnn_cli.models.contract import Forecast, Training
from sgpnn_cli.models.plus.state import Blend
from sgpnn_cli.models.plus.workers import one_blas_thread
from sgpnn_cli.models.random_effects.scale import LOGISTIC_SLOPE
from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.rankings.metrics import row_metrics
from sgpnn_cli.stats.calibration import fit_factors, fit_first_factors
from sgpnn_cli.stats.likelihood import CountLikelihood, GaussianLikelihood, Likelihood

_PRIOR_PRECISION = 4.0  # a weight is expected within ±0.5 of its prior value, which decides where rows are few
_BLEND_PRIOR = 0.75  # it mostly learns more from row features than the line model does
_LEAST_WEIGHT = 1e-3  # so that lines keep an order where nothing was learnt
_LEAST_NOISE = 0.1  # of standardised scores, so that no chance becomes a certainty


def fit_choices(
    data: Training, rng: np.random.Generator, ties: bool, blend: Blend | None, blend_forecast: Forecast
) -> tuple[Choices, Forecast]:
    """The state, and its utilities and scores for lines as if they had been held out, as `blend_forecast` has them."""
    fits = []
    with one_blas_thread():
        for index in range(len(data.widths)):
            blend_part = blend_forecast.mapped(partial(data.offer.of_subgroups, subgroups=index))
            fits.append(_fit_subgroup(data.subgroup(index), blend_part.utilities, rng, ties))
    choices, forecasts = zip(*fits, strict=True)
    state, held_out = Choices(list(data.widths), list(choices), blend), Forecast.joined(forecasts, data.offer)
    if data.times is not None and blend is None and held_out.scores is None:
        # No fold holds out the earliest rows. The random effects lose less by their own values than without their ids.
        own, tried = np.asarray(state.forecast(data, {"utilities"}).utilities), np.asarray(held_out.utilities)
        held_out.utilities = np.where(np.isnan(tried), own, tried)
    return state, held_out


def _rank_likelihood(data: Training) -> Likelihood:
    return Likelihood(data.offer, data.line_ranks, data.weights)


def _score_range(scores: np.ndarray, is_match: bool) -> ScoreRange:
    """Of the known scores. Whole numbers from 0 up are counts in a match, unless they only say who won."""
    lowest, highest = float(scores.min()), float(scores.max())
    are_counts = is_match and lowest >= 0 and len(np.unique(scores)) > 2 and not (scores % 1).any()
    return ScoreRange(float(scores.mean()), float(scores.std()) or 1.0, lowest, highest, are_counts=are_counts)


def _score_likelihood(data: Training, score_range: ScoreRange) -> GaussianLikelihood:
    assert data.line_scores is not None
    if score_range.are_counts:
        return CountLikelihood(data.offer, data.line_scores, data.row_weights, score_range.unit / score_range.offset)
    return GaussianLikelihood(data.offer, data.line_scores, data.row_weights)


def _fit_subgroup(
    data: Training, blend_utilities: np.ndarray | None, rng: np.random.Generator, ties: bool
) -> tuple[Choice, Forecast]:
    """One subgroup's part of the state, and its held-out forecast.

    Each model's held-out values are a predictor of the rankings, with a weight that starts at its `prior` one.
    """
    rank_model, predictors = fit_line_model(data, _rank_likelihood, rng)
    models, predictors, prior = [rank_model], predictors[:, None], [1.0]
    score_range, expected_scores = None, None
    if (scores := data.line_scores) is not None:
        score_range = _score_range(scores[~np.isnan(scores)], is_match=data.offer.counts.max() == 2)
        standardised = (scores - score_range.offset) / score_range.unit
        likelihood = partial(_score_likelihood, score_range=score_range)
        score_model, predicted = fit_line_model(replace(data, line_scores=standardised), likelihood, rng)
        models.append(score_model)
        prior.append(0.0 if (data.line_ranks > 1).any() else _log_odds_per_unit(standardised - predicted))
        predictors, expected_scores = np.column_stack([predictors, predicted]), score_range.expected(predicted)

    if blend_utilities is None or data.ordinal[0]:
        weights, blend_weight = _weighed(data, predictors, prior), 0.0
        utilities = predictors @ weights
    else:
        # The blend knows no places, so those count in full, however little the rest of the line model does.
        models.append(LineModel([term for term in rank_model.terms if term.by == "place"]))
        places = models[-1].values(Variables(data, data.widths))
        predictors[:, 0] -= places
        prior = [1 - _BLEND_PRIOR, *prior[1:], _BLEND_PRIOR, 1]
        *own_weights, blend_weight, _ = _weighed(data, np.column_stack([predictors, blend_utilities, places]), prior)
        utilities = predictors @ own_weights + blend_weight * blend_utilities + places
        weights = np.array([*own_weights, 1 - own_weights[0]])  # the rank model brings the rest of the places

    choice = Choice(models, weights, score_range, _calibration(*_held_out(data, utilities), ties), blend_weight)
    return choice, Forecast(utilities=utilities, scores=expected_scores)


def _held_out(data: Training, values: np.ndarray) -> tuple[Training, np.ndarray]:
    """The rows in which all lines have held-out values, and those values."""
    is_unknown = np.isnan(values.reshape(len(values), -1)).any(axis=1)
    rows = np.flatnonzero(data.offer.count_in_rows(is_unknown) == 0)
    return replace(data, offer=data.offer.bare()).take(rows), data.offer.of_rows(values, rows)


def _weighed(data: Training, predictors: np.ndarray, prior: list[float]) -> np.ndarray:
    """The weights on lines × predictors that best predict the held-out rankings."""
    data, predictors = _held_out(data, predictors)
    weights = fit_factors(_rank_likelihood(data), predictors, np.array(prior), _PRIOR_PRECISION).clip(_LEAST_WEIGHT)
    return _no_surer_than_the_first(weights, data, predictors) if data.has_faded else weights


def _no_surer_than_the_first(weights: np.ndarray, data: Training, predictors: np.ndarray) -> np.ndarray:
    """The weights, scaled down until the utilities spread no more within a row than the model of the rankings does.

    Where old rows fade, few are held out, and each from just days ahead. They would make next season too sure.
    """
    leads = data.offer.per_line(lambda table: table - table.mean(axis=1, keepdims=True), predictors)
    allowed, spread = np.linalg.norm(leads[:, 0]), np.linalg.norm(leads @ weights)
    return weights * allowed / spread if spread > allowed > 0 else weights


def _log_odds_per_unit(errors: np.ndarray) -> float:
    """What a lead in expected score is worth, where no row compares two lines and only the scores' errors can say."""
    known = errors[~np.isnan(errors)]
    return LOGISTIC_SLOPE / np.sqrt(2) / max(float(known.std()) if len(known) else 1, _LEAST_NOISE)


def _calibration(data: Training, utilities: np.ndarray, ties: bool) -> Calibration:
    """From held-out rows and their lines' utilities."""
    offer, ranks, weights = data.offer, data.line_ranks, data.row_weights
    (sharpness,) = fit_first_factors(offer, utilities[:, None], ranks, weights, np.ones(1), _PRIOR_PRECISION)
    taus = offer.per_ranking(_taus, ranks, utilities, empty=np.nan)[:, 0]
    tau_weights = weights * ~np.isnan(taus)
    edges = tau_weights @ offer.per_ranking(mean_edges, utilities)[:, 0]
    return Calibration(
        first_sharpness=float(np.clip(sharpness, 0, 1 if data.has_faded else None)),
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
    gains = np.where(in_right_order, -1, 1) * data.row_weights[rows[1:][neighbours]]  # of a tie, over the strict order
    by_gap = np.argsort(gaps)
    best = np.append(0, gains[by_gap].cumsum()).argmax()
    return float(np.append(0, gaps[by_gap])[best])

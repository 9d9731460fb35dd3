"""Factors on held-out predictions that make their chances come true: temperature scaling, with several predictors."""

import numpy as np

from sgpnn_cli.rankings.forms import first_place_shares
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.stats.likelihood import CellLikelihood, Likelihood

_TOLERANCE = 1e-5  # of the solver: far below the error of any factor


def fit_factors(
    likelihood: CellLikelihood,
    predictors: np.ndarray,
    mean: np.ndarray,
    precision: float,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """The most probable factors on lines × `predictors`, under normal priors of this `mean` and `precision`."""
    design = predictors[likelihood.lines]
    squares = likelihood.weights @ design**2
    return likelihood.maximise(design, np.full(len(mean), precision), squares, _TOLERANCE, start, mean)


def fit_first_factors(
    offer: Offer, predictors: np.ndarray, ranks: np.ndarray, weights: np.ndarray, mean: np.ndarray, precision: float
) -> np.ndarray:
    """The factors whose softmax best predicts which of its ranked labels each row put first.

    Later places play no part, since people choose their favourite with more care than the rest. Labels that tie for
    first share the win equally.
    """
    is_pick = offer.per_line(lambda is_first: is_first & (is_first.cumsum(axis=1) == 1), ranks == 1)
    picks = np.where(np.isnan(ranks), np.nan, 2 - is_pick)
    # A shared win's log-likelihood is that of one pick plus a term that is linear in the factors. Such a term only
    # moves the prior's mean, so no row needs repeating for each of its winners.
    wins = offer.per_line(first_place_shares, ranks)
    shift = (weights[offer.rows] * (wins - is_pick)) @ predictors / precision
    return fit_factors(Likelihood(offer, picks, weights), predictors, mean + shift, precision, start=mean)

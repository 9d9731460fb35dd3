"""A subgroup's confidence and chances of being first, from the beliefs about its held-out rows."""

import numpy as np

from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.plus.confidence import PlacePairs, fit_place_pairs
from sgpnn_cli.models.plus.ensemble import TriedEnsemble
from sgpnn_cli.models.plus.first_chances import SCORE_LEAD, first_chances, measures
from sgpnn_cli.models.plus.mixture import Beliefs, at_columns
from sgpnn_cli.models.plus.score_fitting import fit_scoring
from sgpnn_cli.models.plus.state import Ensemble, Ranking, offers
from sgpnn_cli.models.plus.trials import Trials
from sgpnn_cli.rankings.forms import first_place_shares
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.stats.calibration import fit_first_factors

# Pairs alone cannot tell Gumbel noise, where "in a crowd" has the factor 0, from Gaussian noise, where it has 0.25.
_PRIOR_FACTORS = {"luce": 1.0, "luce in a crowd": 0.1, "hardest win": 0.0, "mean edge": 0.0}
_PRIOR_PRECISION = 16.0  # a factor is expected within ±0.25 of those
_MOSTLY_COMPLETE = 0.9  # of the rows; with fewer, the complete ones may not stand for all
_SCALING_ROUNDS = 10  # without features, one is exact


def calibrated(
    data: Training, tried: TriedEnsemble, trials: Trials, beliefs: Beliefs, ties: Ensemble | None
) -> Ranking:
    """How a forecast follows from beliefs such as these, which are about the rows of the `trials`."""
    rows, scoring, leads = trials.rows, None, None
    if data.scores is not None:
        scoring = fit_scoring(trials, beliefs, tried.score_shares, tried.normal_members)
        leads = scoring.leads(beliefs)
    factors = _first_factors(beliefs, leads, data.ranks[rows], trials.problem.weights[rows])
    return Ranking(
        place_pairs=_place_pairs(trials, beliefs, data.offer.take(rows).offered),
        first_factors=factors,
        scoring=scoring,
        ties=ties,
        first_lifts=_first_lifts(data, trials, factors, beliefs, leads),
    )


def _first_lifts(
    data: Training, trials: Trials, factors: dict[str, float], beliefs: Beliefs, score_leads: np.ndarray | None
) -> np.ndarray | None:
    """What brings the held-out rows' chances to the labels' counted shares of first places, on average.

    Pairs cannot show that a candidate is either loved or left out. None if the shares are not clearly off, or cannot
    be compared, because rows rank different labels, or the held-out rows are later than the others.
    """
    is_counted = ~np.isnan(data.ranks).any(axis=1)
    if is_counted.mean() < _MOSTLY_COMPLETE or data.times is not None:
        return None
    weights, held_out_weights = data.row_weights * is_counted, trials.problem.weights[trials.rows]
    counted = np.average(np.nan_to_num(first_place_shares(data.ranks)), axis=0, weights=weights)
    predicted = first_chances(factors, beliefs, score_leads).clip(1e-12)
    expected = np.average(predicted, axis=0, weights=held_out_weights)
    variances = trials.problem.repeats * (expected / weights.sum() + predicted.var(axis=0) / len(predicted))
    chi_square = np.sum(np.square(counted - expected) / variances)
    by_chance = 2 * len(expected) + 6  # which it exceeds less than once in 300
    if chi_square <= by_chance:
        return None
    trust = (1 - by_chance / chi_square) * len(data) / (len(data) + len(expected))  # never 1, since a count may be 0
    target, lifts = trust * counted + (1 - trust) * expected, np.ones(len(expected))
    for _ in range(_SCALING_ROUNDS):
        lifted = predicted * lifts / (predicted @ lifts)[:, None]
        lifts *= target / np.average(lifted, axis=0, weights=held_out_weights)
    return np.log(lifts)


def _first_factors(
    beliefs: Beliefs, score_leads: np.ndarray | None, ranks: np.ndarray, weights: np.ndarray
) -> dict[str, float]:
    """The factor on each measure of `first_chances`. A row's measures are taken among the labels that it ranks."""
    prior = _PRIOR_FACTORS if score_leads is None else _PRIOR_FACTORS | {SCORE_LEAD: 0.0}
    ranked = Offer(ranks.shape[1:], len(ranks)).only(~np.isnan(ranks).ravel())
    predictors = np.zeros((ranked.line_count, len(prior)))
    for _, rows, lines in ranked.blocks:
        labels = ranked.labels[lines]
        leads = None if score_leads is None else score_leads[rows[:, None], labels]
        predictors[lines] = measures(prior, beliefs.among(rows, labels), leads)
    factors = fit_first_factors(
        ranked, predictors, ranked.from_table(ranks), weights, np.array(list(prior.values())), _PRIOR_PRECISION
    )
    return dict(zip(prior, factors.tolist(), strict=True))


def _place_pairs(trials: Trials, beliefs: Beliefs, offered: np.ndarray | None) -> PlacePairs:
    """The pairs of places that held-out rows ordered, in the offers of the most usual size."""
    rows, labels = max(offers(beliefs, offered), key=lambda offer: len(offer[0]))
    places = np.zeros((beliefs.rows, beliefs.labels), int)
    places[rows[:, None], labels] = np.argsort(beliefs.among(rows, labels).order, axis=1)
    judged = trials.judged
    shares = judged.shares * np.isin(judged.rows, rows)[:, None]
    winner_places, loser_places = (at_columns(places[judged.rows], side) for side in (judged.winners, judged.losers))
    return fit_place_pairs(labels.shape[1], winner_places, loser_places, shares)

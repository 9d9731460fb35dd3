"""A subgroup's confidence and chances of being first, from the beliefs about its held-out rows."""

import numpy as np

from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.plus.confidence import PlacePairs, fit_place_pairs
from sgpnn_cli.models.plus.ensemble import TriedEnsemble
from sgpnn_cli.models.plus.first_chances import SCORE_LEAD, measures
from sgpnn_cli.models.plus.mixture import Beliefs, at_columns
from sgpnn_cli.models.plus.score_fitting import fit_scoring
from sgpnn_cli.models.plus.state import Ensemble, Ranking, offers
from sgpnn_cli.models.plus.trials import Trials
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.stats.calibration import fit_first_factors

# Pairs alone cannot tell Gumbel noise, where "in a crowd" has the factor 0, from Gaussian noise, where it has 0.25.
_PRIOR_FACTORS = {"luce": 1.0, "luce in a crowd": 0.1, "hardest win": 0.0, "mean edge": 0.0}
_PRIOR_PRECISION = 16.0  # a factor is expected within ±0.25 of those


def calibrated(
    data: Training, tried: TriedEnsemble, trials: Trials, beliefs: Beliefs, ties: Ensemble | None
) -> Ranking:
    """How a forecast follows from beliefs such as these, which are about the rows of the `trials`."""
    rows, scoring, leads = trials.rows, None, None
    if data.scores is not None:
        scoring = fit_scoring(trials, beliefs, tried.score_shares, tried.normal_members)
        leads = scoring.leads(beliefs)
    return Ranking(
        place_pairs=_place_pairs(trials, beliefs, data.offer.take(rows).offered),
        first_factors=_first_factors(beliefs, leads, data.ranks[rows], trials.problem.weights[rows]),
        scoring=scoring,
        ties=ties,
    )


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

"""What rankings say without any features: each label's strength, the chances of pairs, and one order for all."""

import numpy as np
from scipy.sparse import csr_array, hstack

from sgpnn_cli.rankings.forms import canonical, has_preference
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.rankings.pairs import logistic, pair_wins
from sgpnn_cli.stats.likelihood import Likelihood
from sgpnn_cli.stats.sums import summing

_PENALTY = 0.01  # in comparisons: enough to keep a label that never lost finite, and too little to outvote one
_TOLERANCE = 1e-9  # strengths are compared to 7 decimals
_ORDER_TOLERANCE = 1e-5  # far below the error of any worth
_FIRST_PLACE_PRECISION = 0.25  # what one drawn contest tells, so that no label has a chance of 0


def strengths(wins: np.ndarray, penalty: float | None = None) -> np.ndarray:
    """Bradley and Terry's strengths s, with P(i before j) = logistic(s_i − s_j): Plackett–Luce on rankings of two.

    They allow for whom a label met. Where every row ranks every label, their order is the Borda count's. A label that
    was never compared gets 0, the mean. `penalty` · |s|² / 2 shrinks them; by default it only keeps them finite.
    """
    pairs, counts = np.argwhere(wins), wins[wins > 0]  # each pair is a winner and a loser
    likelihood = Likelihood.of_table(np.tile([1.0, 2.0], (len(pairs), 1)), [2], counts)
    design = summing(pairs.ravel(), len(wins)).T
    precision = np.full(len(wins), _PENALTY * counts.min(initial=1) if penalty is None else penalty)
    return likelihood.maximise(design, precision, design.T @ likelihood.weights, _TOLERANCE)


def first_place_worths(offer: Offer, ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Log-worths whose softmax over a row's ranked labels best predicts its first. Tied winners share the win."""
    weights = np.ones(len(offer)) if weights is None else weights
    winners = np.flatnonzero((ranks == 1) & offer.per_ranking(has_preference, ranks)[offer.rows, 0])
    rows = offer.rows[winners]  # once for each of their winners
    copies, lines = offer.bare().take(rows), offer.line_numbers(rows)
    picks = np.where(np.isnan(ranks[lines]), np.nan, 2 - (lines == winners[copies.rows]))
    likelihood = Likelihood(copies, picks, weights[rows] / np.bincount(rows)[rows])
    precision = np.full(likelihood.n_labels, _FIRST_PLACE_PRECISION)
    return likelihood.maximise(likelihood.constants(), precision, likelihood.counts)


def worths_with_places(train: Offer, ranks: np.ndarray, weights: np.ndarray | None, test: Offer) -> np.ndarray:
    """The log-worth of each of the `test` lines, by a constant for its label and one for its place."""
    assert train.places is not None and test.places is not None
    labels, places = train.sizes[0], max(train.places.max(), test.places.max()) + 2  # −1 is no place
    likelihood = Likelihood(train, ranks, weights)
    of_places = summing(train.places[likelihood.lines] + 1, places).T
    design = csr_array(hstack([likelihood.constants(), of_places]))
    precision = np.full(labels + places, _FIRST_PLACE_PRECISION)
    worths = likelihood.maximise(design, precision, design.T @ likelihood.weights, _ORDER_TOLERANCE)
    return worths[test.labels] + worths[labels + test.places + 1]


def win_chances(wins: np.ndarray, strength: np.ndarray | None = None) -> np.ndarray:
    """Labels × labels: P(i before j, if they differ), from the pair's own rows and one more that follows `strengths`.

    So a pair that no row orders gets what the other pairs imply.
    """
    s = strengths(wins) if strength is None else strength
    return (wins + logistic(s[:, None] - s)) / (wins + wins.T + 1)


def tie_chances(ranks: np.ndarray, weights: np.ndarray | None, wins: np.ndarray) -> np.ndarray:
    """Labels × labels: P(i ties with j), from the pair's own rows and one more that ties as often as all pairs do."""
    known = (~np.isnan(ranks)).astype(float)
    both = (known.T if weights is None else known.T * weights) @ known
    np.fill_diagonal(both, 0)
    tied = (both - wins - wins.T).clip(0)
    return (tied + tied.sum() / (both.sum() or 1)) / (both + 1)


def before_chances(ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Labels × labels: P(i strictly before j) in a new row."""
    wins = pair_wins(ranks, weights)
    return win_chances(wins) * (1 - tie_chances(ranks, weights, wins))


def consensus(offer: Offer, ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Dense ranks that sum up the pairs that the rows order. An unranked label counts for nothing.

    Where most pairs never meet, or are too many to count, it is the order of the worths.

    >>> consensus(Offer([3], 2), np.array([1, 2, np.nan, np.nan, 1, 2]), np.array([1.0, 3.0]))
    array([1., 2., 3.])
    """
    if not offer.suits_table:
        return canonical(-Likelihood(offer, ranks, weights).worths(_ORDER_TOLERANCE)[None])[0]
    wins = pair_wins(offer.table(ranks), weights)
    return majority_order(wins, strengths(wins))


def majority_order(wins: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Dense ranks by `strength`, mended until no label stands directly behind one that it beats more often than not.

    That is the local Kemenisation of Dwork, Kumar, Naor and Sivakumar (2001). Labels that nothing separates tie.
    """
    s, beats = strength.round(7), wins > wins.T
    order: list[int] = []
    for label in np.argsort(-s, kind="stable").tolist():
        place = len(order)
        while place and beats[label, order[place - 1]]:
            place -= 1
        order.insert(place, label)
    places = np.ones(len(order))
    places[order[1:]] += np.cumsum((np.diff(s[order]) != 0) | beats[order[:-1], order[1:]])
    return places

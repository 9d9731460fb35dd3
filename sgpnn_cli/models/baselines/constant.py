"""The rankings that ignore the features."""

from typing import Literal

import numpy as np

from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.baselines.states import Consensus, OneOrder
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.parameters import Coding, with_parameters
from sgpnn_cli.rankings.buckets import best_buckets
from sgpnn_cli.rankings.effects import best_label_costs, median_level, row_centred
from sgpnn_cli.rankings.forms import has_ties, rank_targets
from sgpnn_cli.rankings.pairs import pair_wins
from sgpnn_cli.stats.consensus import (
    before_chances,
    consensus,
    first_place_worths,
    majority_order,
    strengths,
    win_chances,
)


@with_parameters
class Constant(Ranker):
    """The consensus of the pairs that the training rows order. An ordinal target gets its median level.

    With `ties`, it is the ranking with ties that has the best tau_x on those pairs. With `coding="paper"`, it is the
    constant with the best `paper_rho`: each label's mean rank, rounded, where an unranked label counts as 0.

    >>> Constant().fit([[0], [0]], [[1, 2, np.nan], [np.nan, 1, 2]]).predict([[0]]).tolist()
    [[1, 2, 3]]
    """

    state = Consensus
    standardise = False
    native_ordinal = uses_weights = reads_lines = ignores_features = True
    most_one_hot = 0

    ties: bool = False
    coding: Coding = "order"

    def _fit(self, data: Training) -> Consensus:
        if data.ordinal[0]:
            return Consensus(median_level(data.ranks[:, 0], data.weights), np.full((1, 1), 0.5))
        if self._codes_as_paper():
            return Consensus(np.average(np.nan_to_num(data.ranks), axis=0, weights=data.weights).round(), None)
        first_worths = first_place_worths(data.offer, data.line_ranks, data.weights)
        if not data.offer.suits_table:
            return Consensus(consensus(data.offer, data.line_ranks, data.weights), None, first_worths)
        wins = pair_wins(data.ranks, data.weights)
        strength = strengths(wins)
        if self.ties and has_ties(data.ranks):
            costs = best_buckets(before_chances(data.ranks, data.weights)[None])[0]
        else:
            costs = majority_order(wins, strength)
        return Consensus(costs, win_chances(wins, strength), first_worths)


@with_parameters
class BestLabel(Ranker):
    """Labels by their mean training score, so that the best single label comes first.

    With gaps, it allows for which labels each row holds. Without scores, the mean rank stands in.

    >>> BestLabel(target="scores").fit([[0], [0], [0]], [[1, 0], [1, 0], [0, 9]]).predict([[0]]).tolist()
    [[2, 1]]
    """

    state = OneOrder
    standardise = False
    native_ordinal = uses_weights = uses_scores = reads_lines = ignores_features = True
    most_one_hot = 0

    target: Literal["ranks", "scores"] = "ranks"

    def _fit(self, data: Training) -> OneOrder:
        if data.ordinal[0]:
            return OneOrder(median_level(data.ranks[:, 0], data.weights))
        if data.line_scores is not None:
            return OneOrder(best_label_costs(data.offer, data.line_scores, data.weights))
        if data.offer.suits_table:
            return OneOrder(row_centred(rank_targets(data.ranks), data.weights)[1])
        return OneOrder(best_label_costs(data.offer, -data.offer.per_line(rank_targets, data.line_ranks), data.weights))

"""The probabilities of pairs from a weighted vote of training rankings: a row's neighbours, or those in its leaves."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sgpnn_cli.compiled import kernel

PRIOR_SHARE = 0.02  # enough that no probability is 0 or 1, and too little to turn a vote


class Blocs(NamedTuple):
    """Sets of rankings that vote together: bloc b is `voters[starts[b]:starts[b + 1]]`, each with its share."""

    starts: np.ndarray
    voters: np.ndarray
    shares: np.ndarray

    @classmethod
    def single(cls, count: int) -> Self:
        """Each ranking by itself."""
        return cls(np.arange(count + 1), np.arange(count), np.ones(count))


@dataclass
class Prior:
    """The probability that i strictly precedes j over all training rows, and its `share` in every vote.

    It alone decides a pair that no voter ranks.
    """

    before: np.ndarray
    share: float

    @classmethod
    def of(cls, ranks: np.ndarray, weights: np.ndarray | None) -> Self:
        from sgpnn_cli.stats.consensus import before_chances  # predicting does without its solver

        return cls(before_chances(ranks, weights).astype(np.float32), PRIOR_SHARE)

    def vote(self, rankings: np.ndarray, blocs: Blocs, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Rows × labels × labels of P(i strictly before j), from each row's `chosen` blocs and their `weights`."""
        before = np.empty((len(chosen), *self.before.shape))
        weights = weights / weights.sum(axis=1, keepdims=True)
        _vote(rankings, *blocs, chosen.astype(np.int64, order="C"), weights, self.before, self.share, before)
        return before


@kernel
def _vote(
    rankings: np.ndarray,
    starts: np.ndarray,
    voters: np.ndarray,
    shares: np.ndarray,
    chosen: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray,
    prior_share: float,
    before: np.ndarray,
) -> None:
    labels = rankings.shape[1]
    totals, heard, both = np.zeros(len(rankings)), np.empty(len(rankings), np.int64), np.empty((labels, labels))
    for row in range(len(chosen)):
        count = 0
        for turn in range(chosen.shape[1]):
            for at in range(starts[chosen[row, turn]], starts[chosen[row, turn] + 1]):
                voter, weight = voters[at], weights[row, turn] * shares[at]
                if weight > 0 and totals[voter] == 0:
                    heard[count] = voter
                    count += 1
                totals[voter] += weight
        for i in range(labels):
            for j in range(labels):
                before[row, i, j], both[i, j] = prior_share * prior[i, j], prior_share
        for voter in heard[:count]:
            weight, totals[voter] = totals[voter], 0
            for i in range(labels):
                rank = rankings[voter, i]
                for j in range(0 if np.isnan(rank) else labels):
                    before[row, i, j] += weight * (rank < rankings[voter, j])
                    both[i, j] += weight * (not np.isnan(rankings[voter, j]))
        for i in range(labels):
            for j in range(labels):
                before[row, i, j] /= both[i, j]

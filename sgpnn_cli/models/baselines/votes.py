"""The probabilities of pairs from a weighted vote of training rankings: a row's neighbours, or those in its leaves."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

PRIOR_SHARE = 0.02  # enough that no probability is 0 or 1, and too little to turn a vote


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

    def vote(self, rankings: np.ndarray, chosen: np.ndarray, weights: np.ndarray, blocs: Any = None) -> np.ndarray:
        """Rows × labels × labels of P(i strictly before j), from each row's `chosen` rankings and their `weights`.

        With `blocs`, a sparse array of blocs × their shares of each ranking, it is the blocs that are chosen.
        """
        from scipy.sparse import csr_array  # slow to import, and ranks do without

        shares = weights / weights.sum(axis=1, keepdims=True)
        row_starts = chosen.shape[1] * np.arange(len(chosen) + 1)
        shape = len(chosen), len(rankings) if blocs is None else blocs.shape[0]
        votes = csr_array((shares.ravel(), chosen.ravel(), row_starts), shape)
        votes = votes if blocs is None else votes @ blocs
        heard = np.flatnonzero(np.bincount(votes.indices))
        votes, rankings = votes[:, heard], rankings[heard]

        before, is_ranked = np.empty((len(chosen), *self.before.shape)), ~np.isnan(rankings)
        for label, prior in enumerate(self.before.astype(float)):
            in_favour = votes @ (rankings[:, label, None] < rankings)
            in_all = votes @ (is_ranked[:, label, None] & is_ranked)
            before[:, label] = (in_favour + self.share * prior) / (in_all + self.share)
        return before

"""What `ib-pl` keeps, and how it predicts from that. Nothing here imports scikit-learn."""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.baselines.states import Neighbourhoods
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.stats.likelihood import Likelihood

# Always so many, so that no row's prediction depends on the other rows. With 100, tau moves by 0.001.
_STEPS = 10
_PRIOR = 0.01  # of the neighbours' weight: keeps the worth of a label that always loses above 0
_TIE_BREAK = 1e-6  # labels of equal worth follow the Borda count, not the order of the columns
_CELLS_AT_ONCE = 1 << 17  # that stay in the processor's cache


@dataclass
class LocalWorths(Neighbourhoods):
    """The neighbours' rankings decide a Plackett–Luce model for each row."""

    def centres(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Costs from each query's neighbours: the negated log-worths."""
        weights = weights * self.row_weights[rows]
        shares = weights / weights.sum(axis=1, keepdims=True)
        costs = np.empty((len(rows), self.labels))
        for block in row_blocks(len(rows), rows.shape[1] * self.labels, _CELLS_AT_ONCE):
            borda = np.einsum("qk,qkl->ql", shares[block], self.borda[rows[block]])
            costs[block] = _TIE_BREAK * borda - log_worths(self.ranks[rows[block]], shares[block])
        return costs


def log_worths(rankings: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Queries × labels, from queries × neighbours × labels. Hunter's (2004) MM algorithm, for all queries at once."""
    queries, neighbours, labels = rankings.shape
    likelihood = Likelihood.of_table(rankings.reshape(-1, labels), [labels], shares.ravel())
    place = likelihood.rows // neighbours * labels + likelihood.labels  # of each ranked cell, in the result

    def totals(cell_values: np.ndarray | float) -> np.ndarray:
        return np.bincount(place, likelihood.weights * cell_values, queries * labels)

    worths, wins = np.ones(queries * labels), totals(1.0)
    for _ in range(_STEPS):
        slopes = likelihood.evaluate(np.log(worths)[place])[1]
        expected_wins = wins - totals(slopes)
        worths = (wins + _PRIOR) / (expected_wins / worths + _PRIOR)
    return np.log(worths).reshape(queries, labels)

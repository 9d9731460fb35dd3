"""What known scores and rankings say about their unit's coefficients.

Scores are Gaussian, so their evidence is exact. The log-likelihood of rankings is replaced by the quadratic with the
same mean slope and curvature over draws from the posterior, again and again (conjugate-computation variational
inference: Khan and Lin 2017).
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from sgpnn_cli.models.random_effects.design import DesignRows
from sgpnn_cli.models.random_effects.gaussians import Evidence, Gaussian, Posteriors, normal_pairs, posteriors, times
from sgpnn_cli.rankings.forms import has_preference, last_place
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.stats.likelihood import Likelihood
from sgpnn_cli.stats.sums import summing

_DRAW_PAIRS = 8
# In log-odds. A very surprising answer has a slope but no curvature, and would send an id far astray.
_LONGEST_STEP = 10
_WEIGHT_ROUNDS = 3  # enough to predict as well as the exact curvature does
_MOST_SHARE = 0.95  # of a ranking's weight in one cell; only rounding gives more


def telling_rows(rows: DesignRows, ranks: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The rows that have a score, or order two labels."""
    has_base = ~np.isnan(rows.base)
    tells = rows.offer.per_ranking(has_preference, np.where(has_base & ~rows.is_scored, ranks, np.nan))
    tells[rows.offer.rows[has_base & rows.is_scored & ~np.isnan(scores)]] = True
    return np.flatnonzero(tells.any(axis=1))


def _from_both_ends(ranks: np.ndarray) -> np.ndarray:
    """Rankings × lines × 2: the rankings, and a second one where one label comes last, after a tie.

    That label is a worst pick. As in MaxDiff studies, it is picked from the tie and itself, by negated latent values.
    """
    last = last_place(ranks)[:, None]
    before_last = last_place(np.where(ranks < last, ranks, np.nan))[:, None]
    has_worst = ((ranks == last).sum(axis=1) == 1) & ((ranks == before_last).sum(axis=1) > 1)
    rest = has_worst[:, None] & (ranks >= before_last)
    return np.dstack([np.where(rest, before_last, ranks), np.where(rest, 1.0 + (ranks < last), np.nan)])


class BothEnds:
    """The likelihood of rankings that are read from both ends. Its cell c is `signs[c]` times the line `lines[c]`."""

    def __init__(self, offer: Offer, ranks: np.ndarray) -> None:
        twice = offer.bare().take(np.tile(np.arange(len(offer)), 2))
        self.likelihood = Likelihood(twice, offer.per_line(_from_both_ends, ranks).T.ravel())
        is_backwards, self.lines = np.divmod(self.likelihood.lines, offer.line_count)
        self.signs = 1 - 2 * is_backwards
        rankings = twice.line_rankings[self.likelihood.lines]
        self.rankings = np.cumsum(np.diff(rankings, prepend=-1) != 0) - 1  # a ranking's cells are adjacent
        self.stage_rows = offer.rows[self.lines[self.likelihood.stage_cells]]


class Answers:
    """The answered cells of some rows: the `ranked` ones, and then the `scored` ones. Each row has one of the `units`.

    Cell c is the line `lines[c]` in the row `rows[c]`, and `matrix` has its row of the design, times its sign.
    """

    def __init__(
        self,
        rows: DesignRows,
        ranks: np.ndarray,
        scores: np.ndarray,
        units: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> None:
        offer, has_base = rows.offer, ~np.isnan(rows.base)
        ends = BothEnds(offer, np.where(has_base & ~rows.is_scored, ranks, np.nan))
        self._likelihood, ranked_lines, self._rankings = ends.likelihood, ends.lines, ends.rankings
        self._stage_units = units[ends.stage_rows]
        scored_lines = np.flatnonzero(has_base & rows.is_scored & ~np.isnan(scores))
        self.lines = np.append(ranked_lines, scored_lines)
        self.rows = offer.rows[self.lines]
        self._weights = 1.0 if weights is None else weights[self.rows]
        self.ranked, self.scored = slice(len(ranked_lines)), slice(len(ranked_lines), None)
        self.noise_rows = rows.label_rows[scored_lines]

        self.normal_scores = scores[scored_lines]
        for subgroup, scale in enumerate(rows.design.scales):
            if scale is not None:
                cells = offer.line_subgroups[scored_lines] == subgroup
                self.normal_scores[cells] = scale.to_normal(self.normal_scores[cells])
        self.has_rankings = len(ranked_lines) > 0

        self.signs = np.append(ends.signs, np.ones(len(scored_lines)))
        self.matrix = rows.matrix(self.lines) * self.signs[:, None]
        self._shape = units.max() + 1, rows.design.size
        # Cells × the coefficients of all units, so that one product serves them all.
        sparse = csr_array(self.matrix)
        columns = sparse.indices + np.repeat(units[self.rows] * rows.design.size, np.diff(sparse.indptr))
        self._unit_matrix = csr_array((sparse.data, columns, sparse.indptr), (len(self.rows), np.prod(self._shape)))

    def latent(self, coefficients: np.ndarray) -> np.ndarray:
        """Cells × draws of latent values, from units × coefficients × draws. One set may stand for all units."""
        unit_coefficients = np.broadcast_to(coefficients, (*self._shape, coefficients.shape[-1]))
        return self._unit_matrix @ unit_coefficients.reshape(-1, coefficients.shape[-1])

    def log_chances(self, draws: np.ndarray) -> np.ndarray:
        """Units × draws: the log-likelihood of the unit's rankings."""
        stages = [self._likelihood.by_stage(latent)[0] for latent in self.latent(draws)[self.ranked].T]
        return summing(self._stage_units, self._shape[0]) @ np.transpose(stages)

    def slopes(self, draws: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood's slope and curvature in each cell's latent value, as means over `draws`."""
        latent = self.latent(draws)
        each_draw = map(self._likelihood.derivatives, latent[self.ranked].T)
        slopes, curvatures = (sum(tables) / draws.shape[-1] for tables in zip(*each_draw, strict=True))
        curvatures = np.maximum(curvatures, np.abs(slopes) / _LONGEST_STEP)
        precisions = 1 / noise[self.noise_rows]
        errors = self.normal_scores - latent[self.scored].mean(axis=1)
        slopes, curvatures = np.append(slopes, errors * precisions), np.append(curvatures, precisions)
        return slopes * self._weights, curvatures * self._weights

    def evidence(self, around: Gaussian, noise: np.ndarray, normals: np.ndarray) -> Evidence:
        """The quadratic that matches the log-likelihood on average over `around`. `normals` end in the draws' axis."""
        draws = around.mean[..., None]
        if self.has_rankings:
            draws = draws + np.linalg.cholesky(around.covariance) @ normals
        slopes, weights = self.slopes(draws, noise)
        centred = self.matrix.copy()
        if self.has_rankings:  # only the differences within a ranking count
            weights[self.ranked], shares = self._centring_weights(weights[self.ranked])
            centres = summing(self._rankings, self._rankings[-1] + 1, shares) @ self.matrix[self.ranked]
            centred[self.ranked] -= centres[self._rankings]
        centred *= weights[:, None]
        precision = (self._unit_matrix.T @ centred).reshape(*self._shape, -1)
        slope = (self._unit_matrix.T @ slopes).reshape(self._shape)
        return Evidence(slope + times(precision, around.mean), precision)

    def posteriors(
        self, owners: np.ndarray, prior: Gaussian, within: np.ndarray | None, noise: np.ndarray, steps: Sequence[float]
    ) -> Posteriors:
        """Each of the `steps` moves the evidence that far towards that of new draws.

        All units get the same draws, so that none depends on which others there are.
        """
        first, *later = normal_pairs(np.random.default_rng(0), (1 + len(steps), self._shape[1], _DRAW_PAIRS))
        evidence = self.evidence(prior.take(owners).widened(within), noise, first)
        for step, normals in zip(steps, later, strict=True) if self.has_rankings else ():
            units = posteriors(evidence, owners, prior, within).units
            evidence = evidence.towards(self.evidence(units, noise, normals), step)
        return posteriors(evidence, owners, prior, within)

    def _centring_weights(self, curvatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights w, and their shares s of each ranking's sum, such that diag(w) − w sᵀ has about the given diagonal.

        The exact curvature of one pick has that form. Using it for any ranking keeps the time in line with its length.
        """

        def shares(weights: np.ndarray) -> np.ndarray:
            return weights / (np.bincount(self._rankings, weights) + np.finfo(float).tiny)[self._rankings]

        weights = curvatures
        for _ in range(_WEIGHT_ROUNDS):
            weights = curvatures / (1 - np.minimum(shares(weights), _MOST_SHARE))
        return weights, shares(weights)

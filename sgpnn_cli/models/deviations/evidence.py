"""What scores and picks say about their unit's coefficients.

Scores are Gaussian around their utilities, so their evidence is exact. Picks follow the Plackett–Luce model. Their
log-likelihood is replaced by the quadratic with the same mean slope and curvature over draws from the posterior, again
and again (conjugate-computation variational inference: Khan and Lin 2017).
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from sgpnn_cli.models.deviations.design import Batch
from sgpnn_cli.models.deviations.gaussians import Evidence, Gaussian, normal_pairs, times

_UTILITY_LIMIT = 150.0  # so that no squared ratio of worths overflows
_SHORT = 32  # up to this length, a matrix product sums faster than `cumsum`
_DRAW_PAIRS = 8
_WEIGHT_ROUNDS = 3  # enough to predict as well as the exact curvature does
_TINY = 1e-300


def score_evidence(batch: Batch, noise: float) -> Evidence:
    """What the answered scores say, if each has the variance `noise` around its utility."""
    units = len(batch.units)
    weighted = batch.transposed_design * (batch.answered / noise).reshape(units, 1, -1)
    return Evidence(times(weighted, batch.values.reshape(units, -1)), weighted @ batch.flat_design)


class Picks:
    """The Plackett–Luce likelihood of a batch's answered cells. Tied cells are all picked at once (Breslow's rule)."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        cells = np.arange(batch.cells.size).reshape(batch.cells.shape)
        tie_starts = np.maximum.accumulate(np.where(batch.opens_tie, cells, 0), axis=2)
        counts = np.bincount(tie_starts[batch.answered], minlength=cells.size).reshape(cells.shape)
        self._counts = counts[:, None].astype(float)  # how many picks chose among this cell and the later ones
        self._absent = np.where(batch.present, 0, -np.inf)[:, None]

    def slopes(self, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood's slope and curvature in each cell's utility, as means over `draws` of coefficients."""
        utilities = self.batch.utilities(draws)
        utilities += self._absent
        worths = np.exp(utilities.clip(-_UTILITY_LIMIT, _UTILITY_LIMIT, out=utilities), out=utilities)
        remaining = _running_sums(worths, backwards=True)
        hazards = self._counts / remaining
        scale = self.batch.present / worths.shape[1]

        # Both are summed over the picks in which the cell took part.
        chances = np.einsum("udlp,udlp->ulp", worths, _running_sums(hazards)) * scale
        hazards /= remaining
        worths *= worths
        squared_chances = np.einsum("udlp,udlp->ulp", worths, _running_sums(hazards)) * scale
        return self.batch.answered - chances, np.maximum(chances - squared_chances, 0)

    def evidence(self, around: Gaussian, normals: np.ndarray) -> Evidence:
        """The quadratic that matches the log-likelihood on average over `around`."""
        slopes, curvatures = self.slopes(around.draws(normals))
        weights, shares = _centring_weights(curvatures)
        batch, units = self.batch, len(slopes)
        centres = (shares[:, :, None] @ batch.design)[:, :, 0]
        totals = centres * weights.sum(axis=2, keepdims=True)
        squares = (batch.transposed_design * weights.reshape(units, 1, -1)) @ batch.flat_design
        precision = squares - totals.mT @ centres
        slope = times(batch.transposed_design, slopes.reshape(units, -1))
        return Evidence(slope + times(precision, around.mean), precision)

    def settled_evidence(self, prior: Gaussian, steps: Sequence[float]) -> Evidence:
        """The evidence around the posterior that it leads to. Each of the `steps` moves that far towards new draws'.

        All units get the same draws, so that none depends on which others there are.
        """
        rng = np.random.default_rng(0)
        first, *later = normal_pairs(rng, (1 + len(steps), _DRAW_PAIRS, prior.mean.shape[-1]))
        evidence = self.evidence(prior, first)
        for step, normals in zip(steps, later, strict=True):
            evidence = evidence.towards(self.evidence(evidence.posterior(prior), normals), step)
        return evidence


def _centring_weights(curvatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights w, and their shares s of each list's sum, such that diag(w) − w sᵀ has about the given diagonal.

    The exact curvature of one pick has that form. Using it for any list keeps the time in proportion to its length.
    """
    ones = np.ones((curvatures.shape[2], 1))
    weights = curvatures
    for _ in range(_WEIGHT_ROUNDS):
        shares = weights / (weights @ ones + _TINY)
        weights = curvatures / np.maximum(1 - shares, 0.05)  # only rounding can give one cell the whole sum
    return weights, weights / (weights @ ones + _TINY)


def _running_sums(values: np.ndarray, backwards: bool = False) -> np.ndarray:
    """Cumulative sums along the last axis."""
    if (length := values.shape[-1]) > _SHORT:
        return values[..., ::-1].cumsum(axis=-1)[..., ::-1] if backwards else values.cumsum(axis=-1)
    return (values.reshape(-1, length) @ _summing_matrix(length, backwards)).reshape(values.shape)


@cache
def _summing_matrix(length: int, backwards: bool) -> np.ndarray:
    return np.tri(length) if backwards else np.tri(length).T.copy()

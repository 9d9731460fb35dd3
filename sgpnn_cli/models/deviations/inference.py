"""From an id's answers to a Gaussian posterior of its coefficients.

Scores are Gaussian around their utilities, so their posterior is exact. Picks follow the Plackett–Luce model. Their
likelihood is replaced by the Gaussian with the same mean slope and curvature over draws from the posterior, again and
again (conjugate-computation variational inference: Khan and Lin 2017).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.deviations.design import Batch

_UTILITY_LIMIT = 150.0  # so that no squared ratio of worths overflows
_SHORT = 32  # up to this length, a matrix product sums faster than `cumsum`
_DRAW_PAIRS = 8
_STEPS = (0.7, 0.7, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2)  # shrinking steps average out the noise of the draws
_TINY = 1e-300


@dataclass
class Gaussian:
    """One Gaussian, or one for each id along a leading axis."""

    mean: np.ndarray
    covariance: np.ndarray

    def take(self, ids: np.ndarray | slice) -> "Gaussian":
        return Gaussian(self.mean[ids], self.covariance[ids])

    def draws(self, normals: np.ndarray) -> np.ndarray:
        """Draws × coefficients for each Gaussian, from standard normal draws."""
        return self.mean[..., None, :] + normals @ np.linalg.cholesky(self.covariance).mT


@dataclass(frozen=True)
class Evidence:
    """For each id, a log-likelihood that is quadratic in the coefficients a: slope · a − a · precision · a / 2."""

    slope: np.ndarray
    precision: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Evidence"]) -> "Evidence":
        return cls(np.concatenate([part.slope for part in parts]), np.concatenate([part.precision for part in parts]))

    def towards(self, other: "Evidence", step: float) -> "Evidence":
        slope = self.slope + step * (other.slope - self.slope)
        return Evidence(slope, self.precision + step * (other.precision - self.precision))

    def posterior(self, prior: Gaussian) -> Gaussian:
        prior_precision = np.linalg.inv(prior.covariance)
        covariance = np.linalg.inv(prior_precision + self.precision)
        return Gaussian(times(covariance, times(prior_precision, prior.mean) + self.slope), covariance)


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each matrix times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


def normal_pairs(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Standard normal draws, followed by their negatives along the last axis but one."""
    normals = rng.standard_normal(shape)
    return np.concatenate([normals, -normals], axis=-2)


def score_evidence(batch: Batch, noise: float) -> Evidence:
    """What the answered scores say, if each has the variance `noise` around its utility."""
    weighted = batch.flat_design.mT * (batch.answered / noise).reshape(len(batch.ids), 1, -1)
    return Evidence(times(weighted, batch.values.reshape(len(batch.ids), -1)), weighted @ batch.flat_design)


class Picks:
    """The Plackett–Luce likelihood of a batch's answered cells. Tied cells are all picked at once (Breslow's rule)."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        places = np.arange(batch.cells.shape[2])
        opens_tie = np.diff(batch.values, prepend=np.inf) != 0
        tie_start = np.maximum.accumulate(np.where(opens_tie, places, 0), axis=2)
        first_cell = np.arange(batch.cells.size).reshape(batch.cells.shape) - places + tie_start
        counts = np.bincount(first_cell[batch.answered], minlength=batch.cells.size)
        self.counts = counts.reshape(batch.cells.shape).astype(float)  # picks from the cells from this one on
        self._absent = np.where(batch.present, 0, -np.inf)[:, None]

    def worths(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Ids × draws × lists × places: each cell's worth, and the sum of the worths from it on."""
        utilities = self.batch.utilities(coefficients)
        utilities += self._absent
        worths = np.exp(utilities.clip(-_UTILITY_LIMIT, _UTILITY_LIMIT, out=utilities), out=utilities)
        return worths, _running_sums(worths, backwards=True)

    def slopes(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood's slope and its curvature in each cell's utility, as means over the draws."""
        worths, remaining = self.worths(coefficients)
        hazards = self.counts[:, None] / remaining
        draws = worths.shape[1]
        chances = np.einsum("idlp,idlp->ilp", worths, _running_sums(hazards)) / draws
        hazards /= remaining
        worths *= worths
        squared_chances = np.einsum("idlp,idlp->ilp", worths, _running_sums(hazards)) / draws
        present = self.batch.present
        return self.batch.answered - chances * present, (chances - squared_chances).clip(0) * present

    def evidence(self, around: Gaussian, normals: np.ndarray) -> Evidence:
        """The quadratic that matches the log-likelihood on average over `around`."""
        slopes, curvatures = self.slopes(around.draws(normals))
        weights, shares = _centring_weights(curvatures)
        design, ids = self.batch.flat_design, len(slopes)
        centres = (shares[:, :, None] @ self.batch.design)[:, :, 0]
        totals = (weights[:, :, None] @ self.batch.design)[:, :, 0]
        precision = (design.mT * weights.reshape(ids, 1, -1)) @ design - totals.mT @ centres
        return Evidence(times(design.mT, slopes.reshape(ids, -1)) + times(precision, around.mean), precision)


def _centring_weights(curvatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights w, and their shares s of each list's sum, such that diag(w) − w sᵀ has about the given diagonal.

    The exact curvature of a pick has that form. Using it for any list takes time in proportion to the list's length.
    """
    ones = np.ones((curvatures.shape[2], 1))
    weights = curvatures
    for _ in range(3):
        weights = curvatures / np.maximum(1 - weights / (weights @ ones + _TINY), 0.05)
    return weights, weights / (weights @ ones + _TINY)


def _running_sums(values: np.ndarray, backwards: bool = False) -> np.ndarray:
    """Cumulative sums along the last axis."""
    if (length := values.shape[-1]) > _SHORT:
        return values[..., ::-1].cumsum(axis=-1)[..., ::-1] if backwards else values.cumsum(axis=-1)
    lower = np.tri(length)
    return (values.reshape(-1, length) @ (lower if backwards else lower.T)).reshape(values.shape)


def infer(batch: Batch, prior: Gaussian, noise: float | None, steps: tuple[float, ...] = _STEPS) -> Gaussian:
    """Each id's posterior. `noise` is the variance of a score, or None for picks.

    All ids get the same draws, so that none depends on which others there are.
    """
    if noise is not None:
        return score_evidence(batch, noise).posterior(prior)
    picks, rng, posterior, evidence = Picks(batch), np.random.default_rng(0), prior, None
    for step in steps:
        latest = picks.evidence(posterior, normal_pairs(rng, (_DRAW_PAIRS, batch.design.shape[3])))
        evidence = latest if evidence is None else evidence.towards(latest, step)
        posterior = evidence.posterior(prior)
    return posterior

"""Gaussians over coefficients, and the evidence that turns a prior into posteriors for ids and their units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np


@dataclass
class Gaussian:
    """One Gaussian, or several along a leading axis."""

    mean: np.ndarray
    covariance: np.ndarray

    def take(self, some: np.ndarray) -> "Gaussian":
        """Some of several. A single Gaussian stands for all."""
        return self if self.mean.ndim == 1 else Gaussian(self.mean[some], self.covariance[some])

    def widened(self, covariance: np.ndarray | None) -> "Gaussian":
        return self if covariance is None else Gaussian(self.mean, self.covariance + covariance)

    def shrunk(self, prior: "Gaussian", factors: np.ndarray) -> "Gaussian":
        """This posterior with each coefficient's move from the prior times its factor, and the error that this adds."""
        withheld = np.outer(1 - factors, 1 - factors) * (prior.covariance - self.covariance)
        return Gaussian(prior.mean + factors * (self.mean - prior.mean), self.covariance + withheld)


def stacked(gaussians: Sequence[Gaussian]) -> Gaussian:
    """Single and several Gaussians along one leading axis."""
    size = gaussians[0].mean.shape[-1]
    covariances = [gaussian.covariance.reshape(-1, size, size) for gaussian in gaussians]
    return Gaussian(np.vstack([gaussian.mean for gaussian in gaussians]), np.vstack(covariances))


@dataclass(frozen=True)
class Evidence:
    """For each unit, a log-likelihood that is quadratic in the coefficients a: slope · a − a · precision · a / 2."""

    slope: np.ndarray
    precision: np.ndarray

    def towards(self, other: "Evidence", step: float) -> "Evidence":
        slope = self.slope + step * (other.slope - self.slope)
        return Evidence(slope, self.precision + step * (other.precision - self.precision))

    def posterior(self, prior: Gaussian) -> Gaussian:
        prior_precision = np.linalg.inv(prior.covariance)
        covariance = np.linalg.inv(prior_precision + self.precision)
        return Gaussian(times(covariance, times(prior_precision, prior.mean) + self.slope), covariance)


@dataclass(frozen=True)
class Posteriors:
    """Of the `ids`' coefficients, of the `units`' coefficients, and of the `offsets` between the two."""

    ids: Gaussian
    units: Gaussian
    offsets: Gaussian | None


def posteriors(evidence: Evidence, owners: np.ndarray, prior: Gaussian, within: np.ndarray | None) -> Posteriors:
    """From each unit's evidence. `owners` has its id, counted from 0, and `prior` is one Gaussian or one for each id.

    `within` is the covariance of the offsets: one, or one for each unit. With None, the units are the ids.
    """
    if within is None:
        posterior = evidence.posterior(prior)
        return Posteriors(posterior, posterior, None)
    damping = np.linalg.inv(np.eye(within.shape[-1]) + evidence.precision @ within)
    slope, precision = times(damping, evidence.slope), damping @ evidence.precision  # what a unit says of its id
    ids = Evidence(_sums(slope, owners), _sums(precision, owners)).posterior(prior)

    owner = ids.take(owners)
    offsets = times(within, slope - times(precision, owner.mean))
    given_id = damping.mT @ within  # a unit's covariance, if its id's coefficients were known
    taken_up = within @ precision  # the part of an error in those that the offset makes up for
    return Posteriors(
        ids,
        Gaussian(owner.mean + offsets, given_id + damping.mT @ owner.covariance @ damping),
        Gaussian(offsets, given_id + taken_up @ owner.covariance @ taken_up.mT),
    )


def _sums(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    order = np.argsort(owners, kind="stable")
    return np.add.reduceat(values[order], np.searchsorted(owners[order], np.arange(owners.max() + 1)))


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each matrix times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


def normal_pairs(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Standard normal draws, followed by their negatives along the last axis."""
    normals = rng.standard_normal(shape)
    return np.concatenate([normals, -normals], axis=-1)


@cache
def even_normals(size: int, draws: int) -> np.ndarray:
    """Always the same size × draws, with exactly a standard normal's mean and, if they are enough, its covariance."""
    normals = normal_pairs(np.random.default_rng(0), (size, draws // 2))
    if draws >= 4 * size:
        normals = np.linalg.solve(np.linalg.cholesky(normals @ normals.T / draws), normals)
    return normals.astype(np.float32)

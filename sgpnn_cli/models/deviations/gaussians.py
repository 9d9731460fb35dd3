"""Gaussians over coefficients, and the evidence that turns a prior into a posterior."""

from collections.abc import Iterable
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

    def draws(self, normals: np.ndarray) -> np.ndarray:
        """Draws × coefficients for each Gaussian, from standard normal draws."""
        # A product with a transposed view is several times slower.
        return self.mean[..., None, :] + normals @ np.linalg.cholesky(self.covariance).mT.copy()


@dataclass(frozen=True)
class Evidence:
    """For each unit, a log-likelihood that is quadratic in the coefficients a: slope · a − a · precision · a / 2."""

    slope: np.ndarray
    precision: np.ndarray

    @classmethod
    def gathered(cls, parts: Iterable[tuple[np.ndarray, "Evidence"]], units: int, size: int) -> "Evidence":
        """The evidence of all units, from pairs of some units' numbers and their evidence."""
        whole = cls(np.zeros((units, size)), np.zeros((units, size, size)))
        for numbers, part in parts:
            whole.slope[numbers], whole.precision[numbers] = part.slope, part.precision
        return whole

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


@cache
def even_normals(draws: int, size: int) -> np.ndarray:
    """Always the same draws × size, with exactly a standard normal's mean and, if they are enough, its covariance."""
    normals = normal_pairs(np.random.default_rng(0), (draws // 2, size))
    if draws < 2 * size:
        return normals
    return normals @ np.linalg.inv(np.linalg.cholesky(normals.T @ normals / draws)).T

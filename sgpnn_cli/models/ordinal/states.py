"""What each ordinal method keeps, and how it predicts from that. Nothing here imports scikit-learn.

A `Predictor` maps encoded features to rows × thresholds of P(level > j).
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.special import ndtr

from sgpnn_cli.models.blocks import by_blocks
from sgpnn_cli.models.contract import State
from sgpnn_cli.models.ordinal.networks import Networks
from sgpnn_cli.models.trees import Forest
from sgpnn_cli.rankings.pairs import logistic

Decision = Literal["mode", "median"]


def level_probabilities(above: np.ndarray) -> np.ndarray:
    """P(level = j) from P(level > j), both along axis 1."""
    number = above.dtype.type
    return np.diff(-above, axis=1, prepend=number(-1), append=number(0))


def decide(above: np.ndarray, decision: Decision) -> np.ndarray:
    """The likeliest level, or the median one: the number of thresholds that a row passes."""
    return level_probabilities(above).argmax(axis=1) if decision == "mode" else (above > 0.5).sum(axis=1)


def gaussian_kernel(X: np.ndarray, points: np.ndarray, gamma: float) -> np.ndarray:
    """Rows × points: exp(−γ·|x − point|²)."""
    X, points = X.astype(float), points.astype(float)
    return np.exp(gamma * np.minimum(2 * X @ points.T - (X**2).sum(axis=1)[:, None] - (points**2).sum(axis=1), 0))


@dataclass
class KernelExpansion:
    """Outputs Σ_i coefficients[i] · exp(−γ·|x − points[i]|²)."""

    kind: ClassVar[str] = "kernel"

    points: np.ndarray
    coefficients: np.ndarray
    gamma: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        def outputs(block: np.ndarray) -> np.ndarray:
            return gaussian_kernel(block, self.points, self.gamma) @ self.coefficients

        return by_blocks(outputs, X, len(self.points))


@dataclass
class Stumps:
    """Stumps on the features, and on their projections onto `directions`."""

    kind: ClassVar[str] = "stumps"

    forest: Forest
    directions: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.forest.predict(np.hstack([X, X @ self.directions]))


@dataclass
class Thresholded:
    """P(level > j) = logistic(slope · (latent(x) − threshold j))."""

    kind: ClassVar[str] = "thresholded"

    latent: KernelExpansion | Stumps
    thresholds: np.ndarray
    slope: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        return logistic(self.slope * (self.latent.predict(X) - self.thresholds))


@dataclass
class TreePerThreshold:
    """Tree j predicts P(level > j)."""

    kind: ClassVar[str] = "trees"

    trees: list[Forest]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([tree.predict(X) for tree in self.trees])


@dataclass
class MeanPotential:
    """The members' mean margin f̄, spread over the thresholds so that it passes the j-th where f̄ > j + ½."""

    kind: ClassVar[str] = "mean-potential"

    networks: Networks
    levels: int

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (self.networks.mean_margin(X) - np.arange(self.levels - 1)).clip(0, 1)


@dataclass
class MeanProbability:
    """P(level > j) as the members' mean of logistic(f_i − θ_ij)."""

    kind: ClassVar[str] = "mean-probability"

    networks: Networks

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.vstack([logistic(margins).mean(axis=0).T for margins in self.networks.margins(X)])


@dataclass
class LevelPosterior:
    """P(level > j) = Φ((μ − b_j) / √(noise² + variance)), with μ = φ·mode and variance = 1 − |φ|² + |φ·spread|²."""

    kind: ClassVar[str] = "posterior"

    basis: KernelExpansion
    mode: np.ndarray
    spread: np.ndarray
    thresholds: np.ndarray
    noise: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        return by_blocks(self._above, X, len(self.mode))

    def _above(self, X: np.ndarray) -> np.ndarray:
        phi = self.basis.predict(X)
        variance = (1 - (phi**2).sum(axis=1)).clip(0) + ((phi @ self.spread) ** 2).sum(axis=1)
        return ndtr(((phi @ self.mode)[:, None] - self.thresholds) / np.sqrt(self.noise**2 + variance)[:, None])


Predictor = Thresholded | TreePerThreshold | MeanPotential | MeanProbability | LevelPosterior


@dataclass
class OrdinalLabels(State):
    """For each label, the rank that each of its levels stands for, and their predictor unless there is one level.

    A label's cost is its expected rank. A single column is an ordinal target, whose level follows `decision`.
    """

    places: list[np.ndarray]
    predictors: list[Predictor | None]
    decision: Decision

    def costs(self, X: np.ndarray) -> np.ndarray:
        costs = np.tile([places[0] for places in self.places], (len(X), 1))
        for cost, places, predictor in zip(costs.T, self.places, self.predictors, strict=True):
            if predictor is not None:
                above = predictor.predict(X)
                cost += decide(above, self.decision) if len(self.places) == 1 else above @ np.diff(places)
        return costs

"""Gaussian processes for ordinal regression."""

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtri

from sgpnn_cli.models.ordinal.method import OrdinalRanker, kernel_gamma
from sgpnn_cli.models.ordinal.states import Decision, KernelExpansion, LevelPosterior, Predictor, gaussian_kernel
from sgpnn_cli.models.ordinal.thresholds import ordered, pull_back, shares_below, unconstrained
from sgpnn_cli.models.parameters import Positive, with_parameters

_FAR = 1e3  # stands for the infinite outer thresholds


@with_parameters
class GPOR(OrdinalRanker):
    """A Gaussian process f, seen through thresholds: P(level j | f) = Φ((b_j − f)/noise) − Φ((b_j−1 − f)/noise).

    After Chu and Ghahramani, "Gaussian processes for ordinal regression", JMLR 6 (2005), with the Laplace
    approximation. The thresholds are found together with the mode of f, and `gamma` and `noise` are given, where the
    paper maximises the evidence for all three.
    """

    holds_rows = True
    max_rows = 4_000

    gamma: Positive = 0.3
    noise: Positive = 0.2
    decision: Decision = "mode"

    def _learn(self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Predictor:
        # A pivoted Cholesky factor gives K = φφᵀ, so f = φ·z with z standard normal. It drops repeated rows.
        gamma = kernel_gamma(X, self.gamma)
        factor, pivots, rank, _ = lapack.dpstrf(gaussian_kernel(X, X, gamma), tol=1e-6, lower=True)
        phi, X, levels, weights = np.tril(factor[:, :rank]), X[pivots - 1], levels[pivots - 1], weights[pivots - 1]
        start = np.append(np.zeros(rank), unconstrained(ndtri(shares_below(levels, weights))))
        best = minimize(
            objective, start, (phi, levels, weights, self.noise), "L-BFGS-B", True, options={"maxiter": 1000}
        ).x
        mode, thresholds = best[:rank], ordered(best[rank:])
        curvature = weights * likelihood(phi @ mode, thresholds, levels, self.noise)[3].clip(0, self.noise**-2)
        precision = cholesky(np.eye(rank) + phi.T * curvature @ phi, lower=True)
        whiten, spread = (solve_triangular(root, np.eye(rank), lower=True).T for root in (phi[:rank], precision))
        return LevelPosterior(KernelExpansion(X[:rank], whiten, gamma), mode, spread, thresholds, float(self.noise))


def likelihood(f: np.ndarray, thresholds: np.ndarray, levels: np.ndarray, noise: float) -> tuple[np.ndarray, ...]:
    """Per row: log P, its slope for the upper threshold, minus that for the lower one, and −∂²log P/∂f²."""
    edges = np.concatenate([[-_FAR], thresholds, [_FAR]])
    lower = (edges[levels] - f) / noise
    upper = np.maximum((edges[levels + 1] - f) / noise, lower + 1e-6)
    # Φ(u) − Φ(l) = Φ(−l) − Φ(−u): the form in the left tail keeps its digits.
    larger, smaller = log_ndtr(np.minimum(upper, -lower)), log_ndtr(np.minimum(lower, -upper))
    log_p = larger + np.log(-np.expm1(smaller - larger))
    up, down = (np.exp(-(z**2) / 2 - log_p) / (noise * np.sqrt(2 * np.pi)) for z in (upper, lower))
    return log_p, up, down, (up - down) ** 2 + (upper * up - lower * down) / noise


def objective(
    flat: np.ndarray, phi: np.ndarray, levels: np.ndarray, weights: np.ndarray, noise: float
) -> tuple[float, np.ndarray]:
    """Minus the log posterior and its gradient, for z followed by the thresholds' free parameters."""
    z, free = np.split(flat, [phi.shape[1]])
    log_p, up, down, _ = (weights * part for part in likelihood(phi @ z, ordered(free), levels, noise))
    by_threshold = np.bincount(levels, down)[1:] - np.bincount(levels, up)[:-1]
    return z @ z / 2 - log_p.sum(), np.append(z + (up - down) @ phi, pull_back(by_threshold, free))

"""A Gaussian process on the cells of the rows × labels table, for small data and for labels that have features.

The covariance of two cells is that of their rows times that of their labels. On each side it is a sum of a constant, a
similarity and the identity.
"""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from sgpnn_cli.models.plus import similarity
from sgpnn_cli.models.plus.members import ConstantMember, Process
from sgpnn_cli.models.plus.problem import Aim, Assignment, Problem

# Of the constant, the similarity and the identity of rows, for targets with a variance of 1. Fitting these and the
# linear share to each dataset by marginal likelihood gains less than the noise in the benchmarks' mean tau.
_VARIANCES = (0.5, 0.4, 0.5)
_LINEAR_SHARE = 0.3  # of row similarity: the lesser part, since the linear network covers straight effects
MOST_ROWS = 3000  # of one fit; beyond this the networks and trees leave little to gain in the ranking
_MOST_CELLS = 100_000  # rows × labels of one fit, which then takes about half a second
MOST_LABELS = 400  # time grows with their cube
_FEATURE_CELLS = 1_000_000  # rows × parities: few rows can afford a more exact similarity
_LEAST_PARITIES, _MOST_PARITIES = 512, 4096
_MOST_NOISE_RATIO = 100  # of a row with an extreme weight to the others; float32 cannot solve for much more
_TOLERANCE = 0.02  # the error of the fitted values, against the spread of the targets; it is lost in their noise
_MOST_STEPS = 1000  # of the solver, which usually needs a few dozen


@dataclass(frozen=True)
class ProcessDesign:
    """The Gaussian process."""

    aim: Aim = "both"
    most_rows: float = MOST_ROWS  # beyond this, it is tried only where it knows more of the labels than others do

    sees_labels: ClassVar[bool] = True

    def suits(self, problem: Problem) -> bool:
        if problem.labels > MOST_LABELS or self.aim not in problem.aims:
            return False
        return problem.label_features is not None or problem.rows <= self.most_rows

    def train(self, problem: Problem, assignment: Assignment) -> Process | ConstantMember:
        return posterior_mean(problem, problem.X, self.aim, assignment.rows)


def posterior_mean(problem: Problem, X: np.ndarray, aim: Aim, rows: np.ndarray) -> Process | ConstantMember:
    """The process for some rows of a problem, with `X` as their features."""
    targets = problem.aims[aim]
    has_target = ~np.isnan(targets).all(axis=1)
    rows = rows[has_target[rows]][: min(MOST_ROWS, _MOST_CELLS // problem.labels)]
    if not len(rows):
        return ConstantMember(np.zeros(problem.labels, np.float32))
    weights = problem.weights[rows]
    noise = problem.repeats * (weights.mean() / weights).clip(1 / _MOST_NOISE_RATIO, _MOST_NOISE_RATIO)
    return fit_process(X[rows], targets[rows], problem.label_features, noise, problem.seed)


def fit_process(
    X: np.ndarray, targets: np.ndarray, label_features: np.ndarray | None, noise: np.ndarray, seed: int
) -> Process:
    """The posterior mean. `targets` is rows × labels, NaN where unknown. `noise` is a factor on each row's noise."""
    observed, known, mean, spread = similarity.standardised(targets)
    relevance = similarity.column_relevance(X, targets)
    parities = int(np.clip(_FEATURE_CELLS // len(X), _LEAST_PARITIES, _MOST_PARITIES))
    features = similarity.draw_features(X, relevance, parities, np.random.default_rng(seed))
    values = features.of(X)
    means = values.mean(axis=1)
    values -= means[:, None]
    scales = _feature_scales(values, relevance[features.linear])
    values *= scales[:, None]
    row_similarity = values.T @ values if len(X) < 2 * len(values) else None  # else two thin products are quicker

    # Labels × labels: the covariance of what all rows share, of what similar rows share, and of a row's own noise.
    label_kernel = similarity.label_kernel(label_features, targets.shape[1])
    common, similar, individual = np.multiply.outer(_VARIANCES, label_kernel).astype(np.float32)
    row_noise = noise[:, None].astype(np.float32)

    def times_covariance(flat_cells: np.ndarray) -> np.ndarray:
        cells = flat_cells.reshape(known.shape).astype(np.float32)
        from_similar = values.T @ (values @ cells) if row_similarity is None else row_similarity @ cells
        product = from_similar @ similar
        product += cells.sum(axis=0) @ common + row_noise * (cells @ individual)
        return product * known

    covariance = LinearOperator((known.size, known.size), times_covariance, dtype=np.float32)
    solution, unfinished = cg(covariance, observed.ravel(), rtol=_TOLERANCE, maxiter=_MOST_STEPS)
    if unfinished:
        warnings.warn(
            "The Gaussian process of sgpnn-plus did not converge. It is still weighed by how well it predicts.",
            stacklevel=2,
        )
    cell_weights = solution.reshape(known.shape) * spread
    feature_weights = (values @ cell_weights @ similar) * scales[:, None]
    return Process(features, feature_weights, mean + cell_weights.sum(axis=0) @ common - means @ feature_weights)


def _feature_scales(values: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """Factors that give centred features × rows a total variance of 1. The first are linear, with this `relevance`."""
    linear, parities = np.split(np.vecdot(values, values) / values.shape[1], [len(relevance)])
    linear_shares = _LINEAR_SHARE * relevance / max(relevance @ linear, 1e-6)
    parity_shares = np.full(len(parities), (1 - _LINEAR_SHARE) / max(parities.sum(), 1e-6))
    return np.sqrt(np.append(linear_shares, parity_shares), dtype=np.float32)

"""A Gaussian process on the cells of the rows × labels table, for small data and for labels that have features.

The covariance of two cells is Σ variance[a, b] · (row kernel a) · (label kernel b). On each side the kernels are a
constant, similarity and identity. The product of the two identities is the noise.
"""

import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.plus import similarity
from sgpnn_cli.models.plus.members import ConstantMember, Process
from sgpnn_cli.models.plus.problem import Aim, Assignment, Problem
from sgpnn_cli.models.plus.variances import ProcessSettings, tune

_MOST_ROWS = 3000  # of one fit; beyond this the networks and trees leave little to gain
_MOST_CELLS = 100_000  # rows × labels of one fit, which then takes about half a second
MOST_LABELS = 400  # time grows with their cube
_FEATURE_CELLS = 1_000_000  # rows × parities: few rows can afford a more exact similarity
_LEAST_PARITIES, _MOST_PARITIES = 512, 4096
_MOST_NOISE_RATIO = 100  # of a row with an extreme weight to the others; float32 cannot solve for much more
_TOLERANCE = 0.02  # the error of the fitted values, against the spread of the targets; it is lost in their noise
_MOST_STEPS = 1000  # of the solver, which usually needs a few dozen


@dataclass(frozen=True)
class ProcessDesign:
    """The Gaussian process. Its settings are tuned once, and serve all folds."""

    aim: Aim = "both"
    most_rows: int = _MOST_ROWS  # beyond this, it is tried only where it knows more of the labels than others do

    sees_labels: ClassVar[bool] = True

    def suits(self, problem: Problem) -> bool:
        if problem.labels > MOST_LABELS or self.aim not in problem.aims:
            return False
        return problem.label_features is not None or problem.rows <= self.most_rows

    def train(self, problem: Problem, assignment: Assignment) -> Process | ConstantMember:
        return posterior_mean(problem, problem.X, self.aim, assignment.rows, settings_key=self)


def posterior_mean(
    problem: Problem, X: np.ndarray, aim: Aim, rows: np.ndarray, settings_key: Hashable
) -> Process | ConstantMember:
    """The process for some rows of a problem, with `X` as their features. Its settings are kept under the key."""
    targets = problem.aims[aim]
    has_target = ~np.isnan(targets).all(axis=1)
    rows = rows[has_target[rows]][: min(_MOST_ROWS, _MOST_CELLS // problem.labels)]
    if not len(rows):
        return ConstantMember(np.zeros(problem.labels, np.float32))

    def tuned() -> ProcessSettings:
        sample = problem.shuffled[has_target[problem.shuffled]][:_MOST_ROWS]
        return tune(X[sample], targets[sample], problem.label_features, problem.groups[sample], problem.seed)

    weights = problem.weights[rows]
    noise = problem.repeats * (weights.mean() / weights).clip(1 / _MOST_NOISE_RATIO, _MOST_NOISE_RATIO)
    return fit_process(problem.cached(settings_key, tuned), X[rows], targets[rows], problem.label_features, noise)


def fit_process(
    settings: ProcessSettings, X: np.ndarray, targets: np.ndarray, label_features: np.ndarray | None, noise: np.ndarray
) -> Process:
    """The posterior mean. `targets` is rows × labels, NaN where unknown. `noise` is a factor on each row's noise."""
    observed, known, mean, spread = similarity.standardised(targets)
    relevance = similarity.column_relevance(X, targets)
    parities = int(np.clip(_FEATURE_CELLS // len(X), _LEAST_PARITIES, _MOST_PARITIES))
    features = similarity.draw_features(X, relevance, parities, np.random.default_rng(settings.seed))
    values, means, scales = similarity.feature_values(features, X, relevance)
    scales[: len(features.linear)] *= settings.linear_share**0.5
    scales[len(features.linear) :] *= (1 - settings.linear_share) ** 0.5
    values *= scales[:, None]
    row_similarity = values.T @ values if len(X) < 2 * len(values) else None  # else two thin products are quicker

    # Labels × labels: the covariance of what all rows share, of what similar rows share, and of a row's own noise.
    label_kernels = similarity.label_kernels(label_features, targets.shape[1])
    of_all, of_similar, of_noise = np.tensordot(settings.variances, label_kernels, 1).astype(np.float32)
    row_noise = noise[:, None].astype(np.float32)

    def times_covariance(cells: np.ndarray) -> np.ndarray:
        from_similar = values.T @ (values @ cells) if row_similarity is None else row_similarity @ cells
        product = from_similar @ of_similar
        product += cells.sum(axis=0) @ of_all + row_noise * (cells @ of_noise)
        return product * known

    cell_weights = solve_symmetric(times_covariance, observed) * spread
    feature_weights = (values @ cell_weights @ of_similar) * scales[:, None]
    return Process(features, feature_weights, mean + cell_weights.sum(axis=0) @ of_all - means @ feature_weights)


def solve_symmetric(multiply: Callable[[np.ndarray], np.ndarray], target: np.ndarray) -> np.ndarray:
    """The x with multiply(x) = target, by conjugate residuals. `multiply` is linear and positive definite.

    scipy's `minres` takes the same steps, but importing it costs as much as a whole fit on 200 rows.
    """
    solution, direction, multiplied_direction = np.zeros((3, *target.shape), target.dtype)
    residual, previous_size = target.copy(), np.inf
    small_enough = _TOLERANCE**2 * np.vdot(target, target)
    for _ in range(_MOST_STEPS):
        if np.vdot(residual, residual) <= small_enough:
            return solution
        multiplied_residual = multiply(residual)
        size = float(np.vdot(residual, multiplied_residual))
        direction = residual + size / previous_size * direction
        multiplied_direction = multiplied_residual + size / previous_size * multiplied_direction
        previous_size = size
        step = size / np.vdot(multiplied_direction, multiplied_direction)
        solution += step * direction
        residual -= step * multiplied_direction
    warnings.warn(
        "The Gaussian process of sgpnn-plus did not converge. Its weight follows from how it predicts all the same.",
        stacklevel=2,
    )
    return solution

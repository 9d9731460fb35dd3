"""The mean and covariance of the ids' coefficients, and the scores' noise, by variational EM.

The covariance is pulled towards a diagonal target, which has one variance for each block of like columns.
"""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.random_effects.design import Design
from sgpnn_cli.models.random_effects.evidence import Answers
from sgpnn_cli.models.random_effects.gaussians import Evidence, Gaussian, normal_pairs, posteriors

# Where the search starts. Scores are on the scale of a standard normal, and rankings on that of log-odds.
_START_VARIANCE = {"scores": 0.3, "ranks": 3.0}  # of a cell's latent value between ids
_START_FACTOR_VARIANCE = 0.05  # of an id's factor on the base forecast
_START_NOISE = 0.2

_PULL_IDS = {"scores": 1.0, "ranks": 0.5}  # the target counts as this many ids for each column
_PULL_CELLS = 10  # the noise of all labels counts as this many cells for each label's
_SHIFT_SHARE = 0.1  # the prior variance of the mean, as a share of that between ids: the base is nearly right
_DRAW_PAIRS = 4
_STEP = 0.8  # towards the latest draws' evidence; the rest averages out their noise
_LEAST_NOISE = 1e-3
_LEAST_VARIANCE = 1e-4  # in any direction, as a multiple of the start's variance
_MOST_VARIANCE = 10.0  # in any direction, as a multiple of the start's variance in all directions together


@dataclass(frozen=True)
class Estimate:
    """The covariances `between` ids and `within` them: first that of all ids, and then one without each fold."""

    mean: np.ndarray
    between: np.ndarray
    within: np.ndarray | None
    noise: np.ndarray


def estimate(
    answers: Answers,
    design: Design,
    blocks: np.ndarray,
    owners: np.ndarray,
    folds: np.ndarray,
    passes: int,
    rng: np.random.Generator,
) -> Estimate:
    """`blocks` has each column's block, `owners` each unit's id, and `folds` each id's fold. All count from 0."""
    form = "scores" if len(answers.normal_scores) else "ranks"
    pull = _PULL_IDS[form] * design.size
    is_base = np.isin(np.arange(design.size), design.base_columns)
    variances = _start_variances(answers.matrix, blocks, is_base, _START_VARIANCE[form])
    prior = Gaussian(1.0 * is_base, np.diag(variances))
    mean_prior = Gaussian(prior.mean, np.diag(np.where(is_base, 1, _SHIFT_SHARE * variances)))
    within = prior.covariance if len(owners) > len(folds) else None  # only where some id has several units
    noise = np.full(len(design.labels), _START_NOISE)

    units, withins = prior, None
    evidence: Evidence | None = None
    for done in range(1, passes + 1):
        latest = answers.evidence(units, noise, normal_pairs(rng, (len(owners), design.size, _DRAW_PAIRS)))
        evidence = latest if evidence is None or not answers.has_rankings else evidence.towards(latest, _STEP)
        found = posteriors(evidence, owners, prior, within)
        prior, ids = _with_best_mean(prior, found.ids, mean_prior)
        units = ids if within is None else found.units
        noise = _next_noise(answers, units, noise)

        left_out = np.arange(-1, folds.max() + 1 if done == passes else 0)  # no fold has the number −1
        members = (folds != left_out[:, None]).astype(float)
        betweens = _bounded(_next_covariances(prior, ids, members, blocks, pull), variances)
        prior = Gaussian(prior.mean, betweens[0])
        if within is not None and found.offsets is not None:
            around_id = Gaussian(np.zeros(design.size), within)
            withins = _bounded(_next_covariances(around_id, found.offsets, members[:, owners], blocks, pull), variances)
            within = withins[0]
    return Estimate(prior.mean, betweens, withins, noise)


def _start_variances(matrix: np.ndarray, blocks: np.ndarray, is_base: np.ndarray, total: float) -> np.ndarray:
    """A variance for each column, by which every block but the base forecast's adds an equal share of `total`."""
    squares = np.bincount(blocks, np.square(matrix).mean(axis=0))[blocks]
    share = total / max(len(np.unique(blocks[~is_base])), 1)
    return np.where(is_base, _START_FACTOR_VARIANCE / squares.clip(1), share / np.where(squares > 1e-6, squares, 1))


def _next_noise(answers: Answers, units: Gaussian, noise: np.ndarray) -> np.ndarray:
    """Each label's squared errors over their degrees of freedom, pulled towards the same for all labels."""
    scored, labels = answers.scored, answers.noise_rows
    if not len(labels):
        return noise
    errors = answers.normal_scores - answers.latent(units.mean[..., None])[scored, 0]
    leverages = np.vecdot(answers.latent(units.covariance)[scored], answers.matrix[scored]) / noise[labels]
    squares, freedom = np.bincount(labels, errors**2, len(noise)), np.bincount(labels, 1 - leverages, len(noise))
    pooled = squares.sum() / max(freedom.sum(), 1)
    return np.maximum((squares + _PULL_CELLS * pooled) / (freedom + _PULL_CELLS), _LEAST_NOISE)


def _with_best_mean(prior: Gaussian, posterior: Gaussian, mean_prior: Gaussian) -> tuple[Gaussian, Gaussian]:
    """The prior and the posteriors after Newton's step on the mean, which is exact for the present evidence."""
    precision, mean_precision = np.linalg.inv(prior.covariance), np.linalg.inv(mean_prior.covariance)
    slope = precision @ (posterior.mean - prior.mean).sum(axis=0) - mean_precision @ (prior.mean - mean_prior.mean)
    curvature = len(posterior.mean) * precision - precision @ posterior.covariance.sum(axis=0) @ precision
    step = np.linalg.solve(curvature + mean_precision, slope)
    moved = posterior.mean + posterior.covariance @ (precision @ step)
    return Gaussian(prior.mean + step, prior.covariance), Gaussian(moved, posterior.covariance)


def _next_covariances(
    prior: Gaussian, posterior: Gaussian, members: np.ndarray, blocks: np.ndarray, pull: float
) -> np.ndarray:
    """The next covariance for each row of `members`, which says which ids count.

    EM adds the posteriors' covariance to the scatter of their means, and crawls where ids say little. This divides the
    scatter by the share of the variance that the answers explain (MacKay 1992), and has the same fixed point.
    """
    size = len(blocks)
    target = (np.bincount(blocks, prior.covariance.diagonal()) / np.bincount(blocks))[blocks]
    deviations = posterior.mean - prior.mean
    scatter = (deviations.T * members[:, None]) @ deviations + pull * np.diag(target)
    unexplained = (members @ posterior.covariance.reshape(-1, size * size)).reshape(-1, size, size)
    root = np.linalg.cholesky(prior.covariance)
    whiten = np.linalg.inv(root)
    counts = members.sum(axis=1)[:, None, None] + pull
    shares, axes = np.linalg.eigh(counts * np.eye(size) - whiten @ unexplained @ whiten.T)
    factor = root @ (axes / np.sqrt(shares)[:, None]) @ axes.mT @ whiten
    return factor @ scatter @ factor.mT


def _bounded(covariances: np.ndarray, start_variances: np.ndarray) -> np.ndarray:
    """The covariances within limits, since ids who never waver would make them grow without end."""
    scale = np.sqrt(np.outer(start_variances, start_variances))
    variances, axes = np.linalg.eigh(covariances / scale)
    variances = variances.clip(_LEAST_VARIANCE, _MOST_VARIANCE * len(start_variances))
    return scale * ((axes * variances[:, None]) @ axes.mT)

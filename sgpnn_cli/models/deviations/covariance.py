"""The mean and covariance of the ids' coefficients, by variational EM with steps that need fewer passes.

The covariance is pulled towards a diagonal target, which has one variance for each block of like columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.deviations.design import Batch
from sgpnn_cli.models.deviations.evidence import Picks, score_evidence
from sgpnn_cli.models.deviations.gaussians import Evidence, Gaussian, normal_pairs, times
from sgpnn_cli.models.deviations.nesting import posterior_levels
from sgpnn_cli.models.deviations.spread import Spread

# Where the search starts. Scores are on the scale of a standard normal, and picks on that of log-odds.
_START_VARIANCE = {"scores": 0.3, "picks": 3.0}  # of a cell's utility between ids
_START_FACTOR_VARIANCE = 0.05  # of an id's factor on the base forecast
_START_NOISE = 0.2

_PULL_IDS = {"scores": 1.0, "picks": 0.5}  # the target counts as this many ids for each column
_SHIFT_SHARE = 0.1  # the prior variance of the mean, as a share of that between ids: the base is nearly right
_DRAW_PAIRS = 4
_STEP = 0.6  # towards the latest draws' evidence; the rest averages out their noise
_LEAST_NOISE = 1e-3
_LEAST_VARIANCE = 1e-4  # in any direction, as a multiple of the start's variance
_MOST_VARIANCE = 10.0  # in any direction, as a multiple of the start's variance in all directions together


@dataclass(frozen=True)
class Estimate:
    """The fitted `spread`, and one for each id whose last update did not see that id's fold."""

    spread: Spread
    held_out: Spread


class _PickTerms:
    """The evidence of picks, which each pass matches anew to the latest posteriors."""

    kind, noise = "picks", None

    def __init__(self, batches: Sequence[Batch], units: int, rng: np.random.Generator) -> None:
        self._picks = [Picks(batch) for batch in batches]
        self._shape = units, batches[0].design.shape[3]
        self._rng = rng
        self._evidence: Evidence | None = None

    def updated(self, posterior: Gaussian) -> Evidence:
        parts = []
        for picks in self._picks:
            units = picks.batch.units
            normals = normal_pairs(self._rng, (len(units), _DRAW_PAIRS, self._shape[1]))
            parts.append((units, picks.evidence(posterior.take(units), normals)))
        latest = Evidence.gathered(parts, *self._shape)
        self._evidence = latest if self._evidence is None else self._evidence.towards(latest, _STEP)
        return self._evidence


class _ScoreTerms:
    """The evidence of scores, which is exact but for the noise that each pass estimates anew."""

    kind, noise = "scores", _START_NOISE

    def __init__(self, batches: Sequence[Batch], units: int) -> None:
        parts = ((batch.units, score_evidence(batch, 1.0)) for batch in batches)
        self._at_noise_one = Evidence.gathered(parts, units, batches[0].design.shape[3])
        self._scores = np.concatenate([batch.values[batch.answered] for batch in batches])

    def updated(self, posterior: Gaussian) -> Evidence:
        slope, precision = self._at_noise_one.slope, self._at_noise_one.precision
        if posterior.mean.ndim > 1:  # the first pass has only the prior
            explained = np.vdot(posterior.mean, 2 * slope - times(precision, posterior.mean))
            freedom = len(self._scores) - np.vdot(precision, posterior.covariance) / self.noise
            self.noise = max(float((self._scores @ self._scores - explained) / max(freedom, 1)), _LEAST_NOISE)
        return Evidence(slope / self.noise, precision / self.noise)


def estimate(
    batches: Sequence[Batch],
    blocks: np.ndarray,
    owners: np.ndarray,
    folds: np.ndarray,
    scored: bool,
    passes: int,
    rng: np.random.Generator,
) -> Estimate:
    """`blocks` has each column's block, `owners` each unit's id, and `folds` each id's fold. All count from 0."""
    terms = _ScoreTerms(batches, len(owners)) if scored else _PickTerms(batches, len(owners), rng)
    pull = _PULL_IDS[terms.kind] * len(blocks)
    variances = _start_variances(batches, blocks, _START_VARIANCE[terms.kind])
    prior = Gaussian(np.eye(len(blocks))[0], np.diag(variances))
    mean_prior = Gaussian(prior.mean, np.diag(np.append(1, _SHIFT_SHARE * variances[1:])))
    within = prior.covariance if len(owners) > len(folds) else None  # only where some id has several units

    units = prior  # then their posteriors
    for done in range(1, passes + 1):
        levels = posterior_levels(terms.updated(units), owners, prior, within)
        prior, ids = _with_best_mean(prior, levels.ids, mean_prior)
        units = ids if within is None else levels.units

        # Covariance 0 is that of all ids. The last pass adds covariance k, which leaves out fold k − 1.
        left_out = np.arange(-1, folds.max() + 1 if done == passes else 0)
        members = (folds != left_out[:, None]).astype(float)
        covariances = _bounded(_next_covariances(prior, ids, members, blocks, pull), variances)
        prior = Gaussian(prior.mean, covariances[0])
        if within is not None and levels.offsets is not None:
            offsets_prior = Gaussian(np.zeros(len(blocks)), within)
            withins = _next_covariances(offsets_prior, levels.offsets, members[:, owners], blocks, pull)
            within = withins[0]

    held_out = Gaussian(np.tile(prior.mean, (len(folds), 1)), covariances[1 + folds])
    held_out_within = None if within is None else withins[1 + folds]
    return Estimate(Spread(prior, within, terms.noise), Spread(held_out, held_out_within, terms.noise))


def _start_variances(batches: Sequence[Batch], blocks: np.ndarray, total: float) -> np.ndarray:
    """A variance for each column, by which every block but the base forecast adds an equal share of `total`."""
    squares = sum(np.einsum("ulpc,ulpc->c", batch.design, batch.design) for batch in batches)
    block_squares = np.bincount(blocks, squares) / sum(batch.present.sum() for batch in batches)
    variances = total / max(blocks.max(), 1) / np.where(block_squares > 1e-6, block_squares, 1)
    variances[0] = _START_FACTOR_VARIANCE / max(block_squares[0], 1)
    return variances[blocks]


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

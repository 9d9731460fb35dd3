"""The distribution of the ids' coefficients, their posteriors, and what a posterior says about some cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.deviations.design import Batch
from sgpnn_cli.models.deviations.evidence import Picks, score_evidence
from sgpnn_cli.models.deviations.gaussians import Evidence, Gaussian, even_normals
from sgpnn_cli.models.deviations.nesting import Levels, posterior_levels
from sgpnn_cli.rankings.offers import chances

_STEPS = (0.7, 0.6, 0.5, 0.4, 0.3, 0.25)  # shrinking steps average out the noise of the draws
_GUMBEL_DEVIATION = np.pi / np.sqrt(6)  # of the noise under which the best label follows a softmax


@dataclass
class Spread:
    """An id draws its coefficients from `prior`. Its units deviate from those with the covariance `within`, if any.

    `noise` is the variance of a score around its utility, or None for rankings.
    """

    prior: Gaussian
    within: np.ndarray | None
    noise: float | None

    def take(self, ids: np.ndarray) -> "Spread":
        """Where each id has a spread of its own, those of some."""
        return Spread(self.prior.take(ids), None if self.within is None else self.within[ids], self.noise)

    def posteriors(self, batches: Iterable[Batch], owners: np.ndarray, steps: Sequence[float] = _STEPS) -> Levels:
        """From the answers of the units 0, 1, ..., whose ids are `owners`."""
        parts = ((batch.units, self._evidence(batch, steps)) for batch in batches)
        evidence = Evidence.gathered(parts, len(owners), self.prior.mean.shape[-1])
        return posterior_levels(evidence, owners, self.prior, self.within)

    def shifts(self, batch: Batch, posterior: Gaussian) -> np.ndarray:
        """How far the answers move each cell's mean utility."""
        return batch.mean_utilities(posterior.mean - self.prior.mean)

    def first_chances(self, batch: Batch, posterior: Gaussian, among: np.ndarray, draws: int) -> np.ndarray:
        """Each cell's chance to be the best of its list `among` some cells, as the mean over draws."""
        size = len(self.prior.mean)
        loadings = batch.flat_design @ np.linalg.cholesky(posterior.covariance)
        utilities = (loadings.reshape(-1, size) @ even_normals(draws, size).T).reshape(*batch.cells.shape, draws)
        utilities += batch.mean_utilities(posterior.mean)[..., None]
        if self.noise is not None:
            utilities *= _GUMBEL_DEVIATION / np.sqrt(self.noise)
        utilities[~among] = -np.inf
        return chances(utilities.mT).mean(axis=2)  # with the draws last in memory, sums over few places are quick

    def normal_scores(self, batch: Batch, posterior: Gaussian) -> np.ndarray:
        """The means and the standard deviations of the cells' scores on the normal scale, along a leading axis."""
        variances = np.einsum("ucd,ucd->uc", batch.flat_design @ posterior.covariance, batch.flat_design)
        standard_deviations = np.sqrt(variances.reshape(batch.cells.shape) + self.noise)
        return np.array([batch.mean_utilities(posterior.mean), standard_deviations])

    def _evidence(self, batch: Batch, steps: Sequence[float]) -> Evidence:
        if self.noise is not None:
            return score_evidence(batch, self.noise)
        return Picks(batch).settled_evidence(self.prior.take(batch.units), steps)

"""The fitted distribution of the ids' coefficients, and what a posterior says about some cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs
from sgpnn_cli.models.deviations.answers import Answers, read_answers
from sgpnn_cli.models.deviations.design import Batch, Design, Rows, batches
from sgpnn_cli.models.deviations.inference import Gaussian, infer, normal_pairs
from sgpnn_cli.models.deviations.scale import Scale, by_subgroup
from sgpnn_cli.rankings.offers import chances

_GUMBEL_DEVIATION = np.pi / np.sqrt(6)  # of the noise under which the best label follows a softmax


@dataclass
class Reader:
    """Turns rows into the model's terms. With `scales` it reads their scores, and otherwise their ranks."""

    widths: tuple[int, ...]
    ordinal: tuple[bool, ...]
    scales: list[Scale]

    @property
    def scored(self) -> bool:
        return bool(self.scales)

    def rows(self, inputs: Inputs, forecast: Forecast) -> Rows:
        """The base is NaN where the model does not apply: in ordinal subgroups, and where the forecast has nothing."""
        base = forecast.scores if self.scored else forecast.utilities
        assert base is not None
        offer = inputs.offer
        widths = self.widths if offer is None or base.shape[1] == sum(self.widths) else tuple(offer.sizes)
        rows = Rows(base, widths, None if offer is None else offer.lines)
        if self.scored:
            base = by_subgroup(Scale.to_normal, self.scales, rows.subgroups, base)
        if any(self.ordinal):
            base = np.where(np.repeat(self.ordinal, widths), np.nan, base)
        return replace(rows, base=base)

    def answers(self, rows: Rows, ranks: np.ndarray, scores: np.ndarray | None, ids: np.ndarray) -> Answers:
        table = scores if self.scored else ranks
        table = np.where(np.isnan(rows.base), np.nan, np.nan if table is None else table)
        answers = read_answers(table, rows.subgroups, ids, self.scored)
        if not self.scored:
            return answers
        normals = by_subgroup(Scale.to_normal, self.scales, rows.subgroups[answers.labels], answers.values)
        return replace(answers, values=normals)


@dataclass
class Model:
    """Each id draws its coefficients from `prior`. `noise` is the variance of a score, or None for rankings."""

    reader: Reader
    design: Design
    prior: Gaussian
    noise: float | None

    def posteriors(self, answers: Answers, rows: Rows, ids: int) -> Gaussian:
        """A Gaussian for each of the ids 0, 1, ... One without answers keeps the prior."""
        result = Gaussian(np.tile(self.prior.mean, (ids, 1)), np.tile(self.prior.covariance, (ids, 1, 1)))
        for batch in batches(answers, rows, self.design, centred=self.noise is None):
            found = infer(batch, self.prior, self.noise)
            result.mean[batch.ids], result.covariance[batch.ids] = found.mean, found.covariance
        return result

    def shifts(self, batch: Batch, posterior: Gaussian) -> np.ndarray:
        """How far the id's answers move each cell's mean utility."""
        return batch.mean_utilities(posterior.mean - self.prior.mean)

    def first_chances(self, batch: Batch, posterior: Gaussian, among: np.ndarray, draws: int) -> np.ndarray:
        """Each cell's chance to be the best of its list `among` some cells, as the mean over draws."""
        utilities = batch.utilities(posterior.draws(_even_normals(draws, self.design.size)))
        if self.noise is not None:
            utilities *= _GUMBEL_DEVIATION / np.sqrt(self.noise)
        return chances(utilities, among[:, None]).mean(axis=1)

    def normal_scores(self, batch: Batch, posterior: Gaussian) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of each cell's score, on the normal scale."""
        variances = np.einsum("icd,icd->ic", batch.flat_design @ posterior.covariance, batch.flat_design)
        return batch.mean_utilities(posterior.mean), np.sqrt(variances.reshape(batch.cells.shape) + self.noise)


def _even_normals(draws: int, size: int) -> np.ndarray:
    """Always the same draws × size, with exactly a standard normal's mean and, if they are enough, covariance."""
    normals = normal_pairs(np.random.default_rng(0), (draws // 2, size))
    if draws < 2 * size:
        return normals
    return normals @ np.linalg.inv(np.linalg.cholesky(normals.T @ normals / draws)).T


@dataclass(frozen=True)
class ScoredCells:
    """Some cells' `base` scores, and the `means` and `deviations` on the normal scale that history gives them."""

    scales: Sequence[Scale]
    subgroups: np.ndarray
    base: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    def expected(self, trust: float) -> np.ndarray:
        """The base, moved by the share `trust` of the way to the posterior's expected score."""
        posterior = by_subgroup(Scale.expected, self.scales, self.subgroups, self.means, self.deviations)
        return self.base + trust * (posterior - self.base)

    def interval(self, reach: float, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores `reach` standard deviations below and above the mean, widened to hold the `expected` score."""
        low = by_subgroup(Scale.to_score, self.scales, self.subgroups, self.means - reach * self.deviations)
        high = by_subgroup(Scale.to_score, self.scales, self.subgroups, self.means + reach * self.deviations)
        return np.minimum(low, expected), np.maximum(high, expected)

"""The predictive distribution of some rows' labels, and every output that is read from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sgpnn_cli.models.random_effects.design import DesignRows
from sgpnn_cli.models.random_effects.gaussians import Gaussian, even_normals
from sgpnn_cli.models.random_effects.scale import LOGISTIC_SLOPE, QuantileScale
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.offers import chances

_DRAWS = 256  # chances are then within about 0.01
# For each draw, a factor on how far a row's scores spread. With one spread for all rows, six plates were given up too
# early: an untried condition that had 1% was the best in 8% of cases.
_ROW_SPREADS = np.random.default_rng(1).lognormal(0, 0.6, _DRAWS)
_DOUBT = 0.01  # that is left to the calibrated chances, so that a clear result overrules them
_FLOP = 3  # standard deviations below the forecast. So poor a result voids the chance that its label had
_GUMBEL_VARIANCE = LOGISTIC_SLOPE**2 / 2  # of the normal noise that acts most like the Plackett–Luce model's


@dataclass(frozen=True)
class Predictive:
    """Some `rows` with equally many `lines` of one `subgroup`. Tables are those rows × that many lines.

    A latent value is its row of the `matrix` times the row's `coefficients`, plus its `offset`. A score adds `noise`,
    on a `scale`.
    """

    subgroup: int
    rows: np.ndarray
    lines: np.ndarray
    labels: np.ndarray  # counted from the subgroup's first
    base_utilities: np.ndarray
    matrix: np.ndarray
    offset: np.ndarray
    coefficients: Gaussian
    population: Gaussian
    noise: np.ndarray
    scale: QuantileScale | None

    @cached_property
    def means(self) -> np.ndarray:
        return np.vecdot(self.matrix, self.coefficients.mean[..., None, :]) + self.offset

    @cached_property
    def deviations(self) -> np.ndarray:
        """The standard deviation of each score on the normal scale."""
        return np.sqrt(np.vecdot(self.matrix @ self.coefficients.covariance, self.matrix) + self.noise)

    @cached_property
    def moves(self) -> np.ndarray:
        """How far the history moves each label's log-worth."""
        return self._log_worths(self.coefficients) - self._log_worths(self.population)

    @property
    def utilities(self) -> np.ndarray:
        """Log-worths, whose differences are about a pair's log-odds."""
        return self.base_utilities + self.moves

    def _log_worths(self, coefficients: Gaussian) -> np.ndarray:
        """Each label's lead in latent value, over the typical deviation of a difference between two labels."""
        centred = self.matrix - self.matrix.mean(axis=1, keepdims=True)
        variance = np.vecdot(centred @ coefficients.covariance, centred).sum(axis=1) / max(centred.shape[1] - 1, 1)
        variance += _GUMBEL_VARIANCE if self.scale is None else self.noise.mean(axis=1)
        return np.vecdot(centred, coefficients.mean[..., None, :]) * LOGISTIC_SLOPE / np.sqrt(2 * variance)[:, None]

    def chances_of_ranks(self, sharpness: float) -> np.ndarray:
        """Each label's chance to be picked: the mean softmax over draws. A negative `sharpness` picks the worst."""
        worths = self._draws()
        worths *= sharpness
        worths -= worths.max(axis=1, keepdims=True)
        np.exp(worths, out=worths)
        worths /= worths.sum(axis=1, keepdims=True)
        return worths.mean(axis=2).astype(float) + np.finfo(np.float32).tiny

    def chances_of_scores(self, base_chances: np.ndarray, sharpness: float, measured: np.ndarray) -> np.ndarray:
        """Each label's chance to score highest. `measured` has the scores that are known, and NaN for the open labels.

        The open labels share what the best measured ones do not keep, by their moved chances.
        """
        is_open = np.isnan(measured)
        log_chances = np.log(base_chances.astype(float) + np.finfo(float).tiny) + sharpness * self.moves
        if is_open.all():
            return chances(log_chances)
        assert self.scale is not None
        best = np.fmax.reduce(measured, axis=1, keepdims=True)
        is_best = measured == best
        count = is_best.sum(axis=1, keepdims=True)
        # The scores' distribution underrates favourites, so the measured labels' calibrated chances may add to it.
        by_scores = (count * self._chance_to_stay_best(best, count, is_open)).clip(0, 1)
        has_flopped = self.scale.edge(measured, "right") < self.means - _FLOP * self.deviations
        by_chances = chances(log_chances, ~has_flopped).sum(axis=1, where=~is_open, keepdims=True)
        kept = _between(by_scores, np.maximum(by_scores, by_chances.clip(max=1 - _DOUBT)))
        return kept * is_best / count.clip(1) + (1 - kept) * chances(log_chances, is_open)

    def _chance_to_stay_best(self, best: np.ndarray, count: np.ndarray, is_open: np.ndarray) -> np.ndarray:
        """For each of a row's `count` labels that have its `best` score, or 0 where nothing is measured.

        No open label may pass that score, and those that tie with it share the win, as at the top of a rating scale.
        """
        from scipy.special import ndtr  # slow to import, and only a history needs it

        assert self.scale is not None
        means, noise = self.means[:, :, None], np.sqrt(self.noise)[:, :, None]
        effects = self._draws() - means
        edges = self.scale.edge(best, "left"), self.scale.edge(best, "right")
        below, not_above = (ndtr(((edge[:, :, None] - means) / _ROW_SPREADS - effects) / noise) for edge in edges)
        ties = ((not_above - below) / (not_above + np.finfo(float).tiny)).sum(axis=1, where=is_open[:, :, None])
        holds = not_above.prod(axis=1, where=is_open[:, :, None])
        return np.nan_to_num(holds / (count.clip(1) + ties)).mean(axis=1, keepdims=True)

    def _draws(self) -> np.ndarray:
        """Rows × labels × draws of the latent values."""
        normals = even_normals(self.matrix.shape[2], _DRAWS)
        loadings = self.matrix @ np.linalg.cholesky(self.coefficients.covariance)
        draws = (loadings.reshape(-1, len(normals)).astype(np.float32) @ normals).reshape(*self.labels.shape, -1)
        draws += self.means.astype(np.float32)[:, :, None]
        return draws


def _between(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The probability whose log-odds are the mean of those of two others."""
    yes, no = np.sqrt(one * other), np.sqrt((1 - one) * (1 - other))
    return yes / (yes + no)


def predictives(
    rows: DesignRows,
    wanted: np.ndarray,
    coefficients: Gaussian,
    population: Gaussian,
    owners: np.ndarray,
    noise: np.ndarray,
) -> Iterator[Predictive]:
    """The distribution of the `wanted` lines, in blocks. Row r has the Gaussians numbered `owners[r]`."""
    offer = rows.offer
    for subgroup, alike, all_lines in offer.blocks_among(wanted & ~np.isnan(rows.base)):
        for block in row_blocks(len(alike), max(all_lines.shape[1] * _DRAWS, rows.design.size**2)):
            some, lines = alike[block], all_lines[block]
            usual = population.take(owners[some])
            yield Predictive(
                subgroup=subgroup,
                rows=some,
                lines=lines,
                labels=offer.labels[lines] - offer.labels_of(subgroup).start,
                base_utilities=rows.utilities[lines],
                matrix=rows.matrix(lines),
                offset=rows.below_floor(lines) * usual.mean[..., rows.design.base_columns[subgroup], None],
                coefficients=coefficients.take(owners[some]),
                population=usual,
                noise=noise[rows.label_rows[lines]],
                scale=rows.design.scales[subgroup],
            )

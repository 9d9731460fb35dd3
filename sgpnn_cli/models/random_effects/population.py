"""How the ids of some data differ, for explaining it: their utilities, and the shares that follow."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Known, Training
from sgpnn_cli.models.random_effects.evidence import Answers
from sgpnn_cli.models.random_effects.fitting import fit_random_effects
from sgpnn_cli.models.random_effects.gaussians import Gaussian, normal_pairs
from sgpnn_cli.models.random_effects.predictive import predictives
from sgpnn_cli.models.random_effects.sampling import THOROUGH, HeldOutRows
from sgpnn_cli.models.random_effects.state import Posterior, RandomEffects
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer

_SURE = 2.5  # the z-score at which the user is told that people differ
_DRAW_PAIRS = 32  # behind an id's probability
_MOST_LINES = 2_000_000  # ids × labels behind the shares: a few seconds


@dataclass(frozen=True)
class Population:
    """The random effects around `utilities`, a Plackett–Luce model's log-worths for the lines of `data`.

    The methods take that model's `worths` of the labels and its `slopes` of the encoded line features. They answer on
    a larger scale than those have, since differences between ids no longer count as noise.
    """

    data: Training
    utilities: np.ndarray
    effects: RandomEffects

    @property
    def differs(self) -> bool:
        """Whether an id's answers predict its other ones. If not, the spreads are not to be believed."""
        return self.effects.z_score > _SURE

    def means(self, worths: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The mean utility of each label, and then of each line feature."""
        return self._loadings(worths, slopes) @ self.effects.prior.mean

    def spreads(self, worths: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The standard deviation of those utilities between ids, or 0 where most of it could be chance.

        Among many directions, some seem to vary by luck. A clear one has a reliability, which is the share of its
        variance that an id's answers reveal, beyond the Marchenko–Pastur edge for noise.
        """
        root = np.linalg.cholesky(self.effects.prior.covariance)
        whiten, posteriors = np.linalg.inv(root), self._posterior.coefficients.covariance[:-1]
        unrevealed, directions = np.linalg.eigh(whiten @ posteriors.mean(axis=0) @ whiten.T)
        is_clear = unrevealed < 1 / (1 + np.sqrt(len(root) / len(posteriors))) ** 2
        is_clear[0] = True  # the held-out test has shown that some direction is real
        variances = np.square(self._loadings(worths, slopes) @ root @ directions)
        total = variances.sum(axis=1)
        return np.sqrt(total) * (variances @ is_clear >= total / 2)

    def individuals(self, worths: np.ndarray, slopes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Each id's posterior mean of some `columns` of those utilities, for the ids in rising order."""
        return self._id_posteriors(self._known).mean @ self._loadings(worths, slopes)[columns].T

    def sampled(self, worths: np.ndarray, slopes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The same for a sample of the ids, in which each comes as often as its weight says."""
        return self._posterior.coefficients.mean[:-1] @ self._loadings(worths, slopes)[columns].T

    def log_chances(self) -> np.ndarray:
        """For each id, the log-probability of its rankings if nothing is known of it, by importance sampling."""
        known, prior = self._known, self.effects.prior
        posteriors, size = self._id_posteriors(known), len(prior.mean)
        normals = normal_pairs(np.random.default_rng(0), (len(posteriors.mean), size, _DRAW_PAIRS))
        roots, prior_root = np.linalg.cholesky(posteriors.covariance), np.linalg.cholesky(prior.covariance)
        draws = posteriors.mean[..., None] + roots @ normals
        prior_normals = np.linalg.inv(prior_root) @ (draws - prior.mean[:, None])
        log_volumes = np.log(roots.diagonal(axis1=1, axis2=2) / prior_root.diagonal()).sum(axis=1, keepdims=True)
        log_ratios = log_volumes + (normals**2 - prior_normals**2).sum(axis=1) / 2  # of the prior to the posterior
        answers = Answers(self.effects.design.rows(known.inputs, known.forecast), known.ranks, known.scores, known.ids)
        return np.logaddexp.reduce(answers.log_chances(draws) + log_ratios, axis=1) - np.log(2 * _DRAW_PAIRS)

    def first_shares(self, utilities: np.ndarray) -> np.ndarray:
        """Each label's chance to be first, over all ids, where those with `utilities` are on offer with equal lines.

        It is the mean over the ids' posteriors, which show camps that one Gaussian would hide.
        """
        effects, posterior = self.effects, self._posterior
        ids = np.arange(len(posterior.ids))[: _MOST_LINES // len(utilities) + 1]
        no_features, offer = np.zeros((len(ids), 0)), Offer(effects.design.widths, len(ids))
        rows = effects.design.rows(
            Inputs(no_features, no_features, offer), Forecast(utilities=np.tile(utilities, len(ids)))
        )
        shares, lines = np.zeros(offer.line_count), np.ones(offer.line_count, bool)
        for predictive in predictives(rows, lines, posterior.coefficients, effects.population, ids, effects.noise):
            shares[predictive.lines] = predictive.chances_of_ranks(effects.sharpness[predictive.subgroup])
        return offer.table(shares).mean(axis=0)

    @property
    def _known(self) -> Known:
        data, no_scores = self.data, np.full(len(self.utilities), np.nan)
        return Known(data, Forecast(utilities=self.utilities), data.line_ranks, no_scores, data.groups)

    def _id_posteriors(self, known: Known) -> Gaussian:
        posterior = self.effects.posterior(known)
        return posterior.coefficients.take(posterior.ids.get_indexer(np.unique(known.ids)))

    @cached_property
    def _posterior(self) -> Posterior:
        """That of a sample of the ids, in which each comes as often as its weight says."""
        rng = np.random.default_rng(0)
        usable = HeldOutRows(self.data, Forecast(utilities=self.utilities), rng)
        return self.effects.posterior(usable.of_ids(usable.drawn(rng.permutation(usable.ids), THOROUGH, rng)))

    def _loadings(self, worths: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """From an id's coefficients to its utilities of the labels, centred in each subgroup, and of line features."""
        design = self.effects.design
        labels = []
        for column, at in zip(design.base_columns, slices(design.widths), strict=True):
            labels.append(design.labels[at] - design.labels[at].mean(axis=0))
            labels[-1][:, column] = worths[at]
        attributes = design.attributes.copy()
        attributes[:, design.base_columns] = slopes[:, None] / len(design.widths)
        return np.vstack([*labels, attributes])


def fit_population(data: Training, utilities: np.ndarray, rng: np.random.Generator) -> Population | None:
    """How the ids' rankings differ from their lines' `utilities`. None where no row with utilities has one."""
    effects = fit_random_effects(data, Forecast(utilities=utilities), rng, THOROUGH)
    if effects is None:
        return None
    # A description takes the posteriors whole. Only a forecast holds some of their move back.
    return Population(data, utilities, replace(effects, shrinkage=np.ones(effects.design.size)))

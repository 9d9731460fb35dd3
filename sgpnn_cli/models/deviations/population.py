"""How the ids of some data differ, for explaining it: their utilities, and the shares that follow."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from sgpnn_cli.models.contract import Forecast, Known, Training
from sgpnn_cli.models.deviations.fitting import fit_deviations
from sgpnn_cli.models.deviations.gaussians import normal_pairs
from sgpnn_cli.models.deviations.model import DeviationModel
from sgpnn_cli.models.deviations.sampling import THOROUGH, HeldOutRows
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import chances

_DRAWS = 8000  # simulated people
_SURE = 2.5  # standard errors, to tell the user that people differ


@dataclass(frozen=True)
class Population:
    """The deviations from `utilities`, which are rows × labels of a Plackett–Luce model's log-worths for `data`.

    `differs` says whether an id's answers predict its other ones. If not, the spreads are not to be believed.
    The methods take that model's `worths` of the labels and its `coefficients` of the encoded line features. They
    answer on a larger scale than those have, since differences between ids no longer count as noise.
    """

    data: Training
    utilities: np.ndarray
    model: DeviationModel
    differs: bool

    def means(self, worths: np.ndarray, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean utility of each label, and of each line feature."""
        labels, attributes = self._loadings(worths, coefficients)
        return labels @ self.model.spread.prior.mean, attributes @ self.model.spread.prior.mean

    def spreads(self, worths: np.ndarray, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The standard deviation between ids of each label's utility, and of each line feature's."""
        root = np.linalg.cholesky(self.model.spread.prior.covariance)
        labels, attributes = self._loadings(worths, coefficients)
        return np.linalg.norm(labels @ root, axis=1), np.linalg.norm(attributes @ root, axis=1)

    def individuals(self, worths: np.ndarray, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each id's posterior mean utilities, as ids × labels and ids × line features, for the ids in rising order.

        `worths` may be ids × labels, where the ids' features give each its own.
        """
        data, ids = self.data, np.unique(self.data.groups)
        posterior = self.model.posterior(Known(data, Forecast(utilities=self.utilities), data.ranks, None, data.groups))
        means = np.tile(self.model.spread.prior.mean, (len(ids), 1))
        if posterior.levels is not None:
            means[np.searchsorted(ids, posterior.ids)] = posterior.levels.ids.mean
        labels, attributes = self._loadings(np.zeros(worths.shape[-1]), coefficients)
        return means[:, :1] * worths + means @ labels.T, means @ attributes.T

    def first_shares(self, utilities: np.ndarray) -> np.ndarray:
        """For rows × labels of log-worths, each label's chance to be first when all are on offer, over all ids.

        Line features count as equal. The draws come from the ids' posteriors, which show camps that a Gaussian hides.
        """
        rng, design = np.random.default_rng(0), self.model.design
        rows = HeldOutRows(self.data, Forecast(utilities=self.utilities), rng)
        levels = self.model.posterior(rows.of_ids(rows.drawn(rng.permutation(rows.ids), THOROUGH, rng))).levels
        assert levels is not None
        ids = len(levels.ids.mean)
        normals = normal_pairs(rng, (ids, ceil(_DRAWS / (2 * ids)), design.size))
        draws = levels.ids.draws(normals).reshape(-1, design.size)
        drawn = draws[:, :1] * utilities[:, None] + draws @ design.of_labels(design.widths).T
        return np.hstack([chances(drawn[:, :, at]).mean(axis=1) for at in slices(design.widths)])

    def _loadings(self, worths: np.ndarray, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From an id's coefficients to its utilities of the labels, centred in each subgroup, and of line features."""
        design = self.model.design
        labels = design.of_labels(design.widths)
        labels = np.vstack([labels[at] - labels[at].mean(axis=0) for at in slices(design.widths)])
        return np.column_stack([worths, labels[:, 1:]]), np.column_stack([coefficients, design.attributes[:, 1:]])


def fit_population(data: Training, utilities: np.ndarray, rng: np.random.Generator) -> Population | None:
    """How the ids' rankings deviate from rows × labels of `utilities`. None where too few ids have any."""
    found = fit_deviations(replace(data, scores=None), Forecast(utilities=utilities), rng, THOROUGH)
    return None if found.model is None else Population(data, utilities, found.model, found.trust.sureness > _SURE)

"""The Plackett–Luce model that `explain` reads its worths from: a constant per label, and a slope per line term."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.terms import LineTerms
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.stats.likelihood import WEAK_PRECISION, Likelihood
from sgpnn_cli.stats.sums import summing

_FLAT_PRECISION = 1e-3  # on a standardised number's slope: finite even if the number predicts every choice
_STEP = 1e-6  # of the finite differences that give the information matrix
_EXACT = 1e-7  # the usual tolerance: the sandwich covariance assumes that the gradients add up to 0
ROUGH = 1e-5  # a tolerance for fits that get no interval


@dataclass(frozen=True)
class WorthModel:
    """A fitted model. Its parameters are the labels' constants, which nameless alternatives lack, then the slopes.

    `design` is the likelihood's cells × parameters, and `precision` that of each parameter's normal prior.
    """

    sample: Sample
    line_terms: LineTerms
    likelihood: Likelihood
    design: csr_array
    precision: np.ndarray
    estimate: np.ndarray
    stretch: float = 1.0  # a factor on the standard errors, where the rankings were partly drawn from the worths

    @classmethod
    def fit(cls, sample: Sample, line_terms: LineTerms, tolerance: float = _EXACT) -> "WorthModel":
        likelihood = Likelihood.of_table(sample.data.ranks, sample.data.sizes, sample.weights)
        design = line_terms.of_cells(sample.data, likelihood)
        precision = np.array([_FLAT_PRECISION if term.level is None else WEAK_PRECISION for term in line_terms.terms])
        if not sample.nameless:
            design = csr_array(hstack([likelihood.constants(), design]))
            precision = np.concatenate([likelihood.needed_precision(), precision])
        estimate = likelihood.maximise(design, precision, design.power(2).T @ likelihood.weights, tolerance)
        return cls(sample, line_terms, likelihood, design, precision, estimate)

    @property
    def constants(self) -> slice:
        """Where the labels' constants stand among the parameters."""
        return slice(0, 0 if self.sample.nameless else self.likelihood.n_labels)

    @property
    def slopes(self) -> slice:
        """Where the terms' slopes stand among the parameters."""
        return slice(self.constants.stop, None)

    @property
    def worths(self) -> np.ndarray:
        """Each label's log-worth at equal line features, with mean 0 in its subgroup. NaN if it was never compared."""
        if self.sample.nameless:
            return np.zeros(0)
        return np.where(self.likelihood.counts > 0, self.likelihood.centred(self.estimate[self.constants]), np.nan)

    @property
    def units(self) -> np.ndarray:
        """Each slope's divisor, which turns it into a coefficient per unit of the user's feature."""
        return np.array([term.unit for term in self.line_terms.terms])

    @property
    def coefficients(self) -> np.ndarray:
        return self.estimate[self.slopes] / self.units

    def gradients(self, groups: np.ndarray, likelihood: Likelihood | None = None) -> csr_array:
        """Groups of rows × parameters: each group's gradient of the weighted log-likelihood.

        `likelihood` may be one of coarser rankings of the same rows and labels.
        """
        likelihood = likelihood or self.likelihood
        design = self.design
        if likelihood is not self.likelihood:
            design = design[_cells_in(self.likelihood, likelihood)]
        slopes = likelihood.evaluate(design @ self.estimate)[1]
        return summing(groups[likelihood.rows], groups.max() + 1, slopes * likelihood.weights) @ design

    def exposure(self, groups: np.ndarray) -> csr_array:
        """Groups of rows × parameters: the weight of the group's cells that depend on the parameter."""
        return summing(groups[self.likelihood.rows], groups.max() + 1, self.likelihood.weights) @ (self.design != 0)

    def effective_ids(self) -> np.ndarray:
        """For each parameter, how many equally informative, independent people would tell as much about it."""
        exposure = self.exposure(self.sample.ids)
        squares = exposure.power(2).T @ (1 / self.sample.people)
        return np.maximum(exposure.sum(axis=0) ** 2 / np.maximum(squares, np.finfo(float).tiny), 1)

    def covariance(self) -> np.ndarray:
        """The estimate's sandwich covariance, summed by id, which does not assume that the model is true.

        The plain sandwich is too small for a label that few ids rank. As in Morel, Bokossa and Neerchal's correction,
        one id's share of the model's own information is added to its middle.
        """
        information, prior, ids = self._information(), np.diag(self.precision), self.effective_ids()
        gradients = self.gradients(self.sample.ids).multiply(self.sample.people[:, None] ** -0.5)
        middle = (gradients.T @ gradients).toarray() + information / np.sqrt(np.outer(ids, ids)) + prior

        curvature = information + prior
        if not self.sample.nameless:
            # The data leaves open each subgroup's mean, and the labels that were never compared. Pin them.
            for at in slices(self.likelihood.widths):
                compared = self.likelihood.counts[at] > 0
                stiffness = np.diag(curvature)[at].mean() / len(compared)
                curvature[at, at] += stiffness * np.outer(compared, compared) + np.diag(~compared)
        inverse = np.linalg.inv(curvature)
        return inverse @ middle @ inverse * self.stretch**2

    def _information(self) -> np.ndarray:
        """Minus the log-likelihood's second derivatives, by finite differences of its gradient."""
        at_estimate = self.likelihood.gradient(self.design, self.estimate)[1]
        steps = np.eye(len(self.estimate)) * _STEP
        beside = np.array([self.likelihood.gradient(self.design, self.estimate + step)[1] for step in steps])
        information = (at_estimate - beside) / _STEP
        return (information + information.T) / 2


def _cells_in(whole: Likelihood, part: Likelihood) -> np.ndarray:
    """Where each cell of `part` stands among the cells of `whole`."""
    keys = whole.rows * whole.n_labels + whole.labels
    order = np.argsort(keys)
    return order[np.searchsorted(keys, part.rows * part.n_labels + part.labels, sorter=order)]

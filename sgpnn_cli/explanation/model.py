"""The Plackett–Luce model that `explain` reads its worths from: a constant per label, and a slope per line term."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack

from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.terms import LineTerms
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.stats.likelihood import WEAK_PRECISION, Likelihood
from sgpnn_cli.stats.sums import summing

_FLAT_PRECISION = 1e-3  # on a standardised number's slope: finite even if the number predicts every choice
EXACT = 1e-7  # the usual tolerance: the sandwich covariance assumes that the gradients add up to 0
# With few decisions per parameter, the slopes come out too large (Neyman and Scott). In generated matches, they do
# by about twice this factor times the parameters' share.
_OVERFIT = 0.6
ROUGH = 1e-5  # a tolerance for fits that get no interval
LEADING = 100  # of very many labels, those that get a column in the tables: more than the page shows


def design_of(sample: Sample, line_terms: LineTerms, lines: np.ndarray) -> csr_array:
    """Some lines × the model's parameters."""
    terms = line_terms.of_lines(sample.data)[lines]
    if sample.nameless:
        return terms
    return csr_array(hstack([summing(sample.data.offer.labels[lines], len(sample.labels)).T.tocsr(), terms]))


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
    tie_errors: tuple[float, ...] = (0.0,)  # each subgroup's part of `scale_errors`, from ties on an unknown scale

    @classmethod
    def fit(cls, sample: Sample, line_terms: LineTerms, tolerance: float = EXACT) -> "WorthModel":
        likelihood = Likelihood(sample.data.offer, sample.data.line_ranks, sample.weights)
        design = design_of(sample, line_terms, likelihood.lines)
        precision = np.array([_FLAT_PRECISION if term.level is None else WEAK_PRECISION for term in line_terms.terms])
        if not sample.nameless:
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
    def described(self) -> slice:
        """The parameters whose covariance is known: all, or just the slopes among very many labels."""
        return self.slopes if self.sample.has_many_labels else slice(0, None)

    @cached_property
    def worths(self) -> np.ndarray:
        """Each label's log-worth at equal line features, with mean 0 in its subgroup. NaN if it was never compared."""
        if self.sample.nameless:
            return np.zeros(0)
        return np.where(self.likelihood.counts > 0, self.likelihood.centred(self.estimate[self.constants]), np.nan)

    @cached_property
    def orders(self) -> list[np.ndarray]:
        """Each subgroup's labels, the best first."""
        return [at.start + np.argsort(-self.worths[at], kind="stable") for at in slices(self.likelihood.widths)]

    @property
    def leading(self) -> np.ndarray:
        """Those orders in a row. Of very many labels, only the first of each."""
        return np.concatenate([order[: LEADING if self.sample.has_many_labels else None] for order in self.orders])

    @property
    def units(self) -> np.ndarray:
        """Each slope's divisor, which turns it into a coefficient per unit of the user's feature."""
        return np.array([term.unit for term in self.line_terms.terms])

    @property
    def coefficients(self) -> np.ndarray:
        """The slopes in the user's units."""
        return self.estimate[self.slopes] / self.units

    @property
    def scale_errors(self) -> np.ndarray:
        """For each parameter, a standard error as a share of it, for a bias that more data of this kind would keep."""
        likelihood, errors = self.likelihood, np.zeros(len(self.estimate))
        if not self.sample.nameless:
            errors[self.constants] = np.repeat(np.resize(self.tie_errors, len(likelihood.widths)), likelihood.widths)
        parameters, decisions = len(self.estimate), likelihood.weights[likelihood.stage_cells].sum()
        errors[self.slopes] = np.hypot(max(self.tie_errors), _OVERFIT * parameters / (parameters + decisions))
        return errors

    def log_likelihoods(self) -> tuple[float, float]:
        """That of the fit, and that of equal worths."""
        log_worths = self.design @ self.estimate
        return self.likelihood.evaluate(log_worths)[0], self.likelihood.evaluate(0 * log_worths)[0]

    def gradients(self, groups: np.ndarray, likelihood: Likelihood | None = None) -> csr_array:
        """Groups of rows × parameters: each group's gradient of the weighted log-likelihood.

        `likelihood` may be one of coarser rankings of the same lines.
        """
        likelihood = likelihood or self.likelihood
        log_worths, slopes = np.zeros((2, self.sample.data.offer.line_count))
        log_worths[self.likelihood.lines] = self.design @ self.estimate
        slopes[likelihood.lines] = likelihood.evaluate(log_worths[likelihood.lines])[1] * likelihood.weights
        return summing(groups[self.likelihood.rows], groups.max() + 1, slopes[self.likelihood.lines]) @ self.design

    def exposure(self, groups: np.ndarray) -> csr_array:
        """Groups of rows × parameters: the weight of the group's cells that depend on the parameter."""
        return summing(groups[self.likelihood.rows], groups.max() + 1, self.likelihood.weights) @ (self.design != 0)

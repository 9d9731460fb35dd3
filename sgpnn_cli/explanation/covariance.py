"""How exact the worths and slopes are: sandwich estimates, summed by id, which do not assume that the model is true.

The plain sandwich is too small for a label that few ids rank. As in Morel, Bokossa and Neerchal's correction, one id's
share of the model's own information is added to its middle.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from sgpnn_cli.explanation.algebra import gram, solve
from sgpnn_cli.explanation.model import WorthModel
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.stats.by_id import t_multiplier

_STEP = 1e-6  # of the finite differences that give the information matrix
_TOLERANCE = 1e-4  # of a solution, just above the noise of those differences
_LEAST_FREEDOM = 3  # of a label that few of the ids rank: its variance is then mostly the model's own, and not noisy
_PROBES = 16  # random draws of very many worths' errors; the share of a variance that they give is within a third


class Covariance(NamedTuple):
    """Each parameter's variance, and the covariances of labels × leading labels and of the `described` parameters.

    In the first two, worths are centred by subgroup.
    """

    variances: np.ndarray
    with_leading: np.ndarray
    described: np.ndarray


@dataclass(frozen=True)
class Contrasts:
    """95% intervals for weighted sums of a model's described parameters. Each row of `weights` is one such sum."""

    estimate: np.ndarray
    covariance: np.ndarray
    freedom: np.ndarray

    def intervals(self, weights: np.ndarray) -> pd.DataFrame:
        value = weights @ self.estimate
        margin = self._multipliers(weights) * np.sqrt(self._variances(weights))
        return pd.DataFrame({"value": value, "low": value - margin, "high": value + margin})

    def ratios(self, weights: np.ndarray, divisor: np.ndarray) -> pd.DataFrame:
        """Each sum over that of `divisor`, by Fieller's theorem: all r for which sum − r × divisor could be 0.

        Those r lie between the roots of a quadratic, and are unbounded unless the divisor is clear of 0.
        """
        top, bottom = weights @ self.estimate, divisor @ self.estimate
        squared = self._multipliers(np.abs(weights) + np.abs(divisor)) ** 2
        a = bottom**2 - squared * self._variances(divisor)
        b = top * bottom - squared * (weights @ self.covariance @ divisor)
        c = top**2 - squared * self._variances(weights)
        root = np.sqrt(np.maximum(b**2 - a * c, 0))
        low, high = np.where(a > 0, (b - root) / a, -np.inf), np.where(a > 0, (b + root) / a, np.inf)
        return pd.DataFrame({"value": top / bottom, "low": low, "high": high})

    def _variances(self, weights: np.ndarray) -> np.ndarray:
        return np.maximum(np.vecdot(weights @ self.covariance, weights), 0)

    def _multipliers(self, weights: np.ndarray) -> np.ndarray:
        """A sum's degrees of freedom are the harmonic mean of its parameters', weighted by their variances in it."""
        shares = weights**2 * self.covariance.diagonal() + np.finfo(float).tiny
        return t_multiplier(shares.sum(axis=1) / (shares @ (1 / self.freedom.clip(1))))


class Sandwich:
    """A model's gradients by id and its information, from which the `covariance` follows."""

    def __init__(self, model: WorthModel) -> None:
        sample = model.sample
        self.model = model
        self.gradients = csr_array(model.gradients(sample.ids).multiply(sample.people[:, None] ** -0.5))
        self._total_gradient = self.gradients.T @ np.sqrt(sample.people)
        # For each parameter, how many equally informative, independent people would tell as much about it.
        exposure = model.exposure(sample.ids)
        squares = exposure.power(2).T @ (1 / sample.people)
        self.effective_ids = np.maximum(exposure.sum(axis=0) ** 2 / np.maximum(squares, np.finfo(float).tiny), 1)
        self.freedom = np.maximum(self.effective_ids - 1, min(_LEAST_FREEDOM, sample.people.sum() - 1))

    def contrasts(self) -> Contrasts:
        described = self.model.described
        return Contrasts(self.model.estimate[described], self.covariance.described, self.freedom[described])

    @cached_property
    def covariance(self) -> Covariance:
        model = self.model
        found = self._by_probes() if model.sample.has_many_labels else self._exact()
        # An error of the scale moves all estimates together, each in proportion to its size.
        shift = model.scale_errors * np.r_[np.nan_to_num(model.worths), model.estimate[model.slopes]]
        of_scale = Covariance(
            shift**2,
            np.outer(shift[model.constants], shift[model.leading]),
            np.outer(shift[model.described], shift[model.described]),
        )
        return Covariance(*(part * model.stretch**2 + more for part, more in zip(found, of_scale, strict=True)))

    def _information_times(self, direction: np.ndarray) -> np.ndarray:
        """Minus the log-likelihood's second derivatives along a direction, by a finite difference of its gradient."""
        model, step = self.model, _STEP / (np.abs(direction).max() or 1)
        beside = model.likelihood.gradient(model.design, model.estimate + step * direction)[1]
        return (self._total_gradient - beside) / step

    def _exact(self) -> Covariance:
        model, ids, prior = self.model, self.effective_ids, np.diag(self.model.precision)
        information = np.array([self._information_times(direction) for direction in np.eye(len(ids))])
        information = (information + information.T) / 2
        middle = gram(self.gradients) + information / np.sqrt(np.outer(ids, ids)) + prior

        curvature = information + prior
        if not model.sample.nameless:
            # The data leaves open each subgroup's mean, and the labels that were never compared. Pin them.
            for at in slices(model.likelihood.widths):
                compared = model.likelihood.counts[at] > 0
                stiffness = np.diag(curvature)[at].mean() / len(compared)
                curvature[at, at] += stiffness * np.outer(compared, compared) + np.diag(~compared)
        inverse = np.linalg.inv(curvature)
        covariance = inverse @ middle @ inverse
        of_worths = covariance[model.constants, model.constants]
        if not model.sample.nameless:
            of_worths = model.likelihood.centred(model.likelihood.centred(of_worths).T)
        variances = np.r_[of_worths.diagonal(), covariance.diagonal()[model.slopes]]
        return Covariance(variances, of_worths[:, model.leading], covariance)

    def _by_probes(self) -> Covariance:
        """Without labels × labels. The slopes are few, so their columns of the inverse curvature are solved for.

        A worth's variance is what it would be if all else were known, plus what the errors of the others pass on to
        it. That part is averaged over random draws of the errors (Sidén, Lindgren, Bolin and Villani 2018).
        """
        model, likelihood, prior = self.model, self.model.likelihood, self.model.precision
        of_cells = likelihood.derivatives(model.design @ model.estimate)[1]
        information = model.design.power(2).T @ (of_cells * likelihood.weights)
        curvature = np.maximum(information + prior, _STEP)
        own = (self.gradients.power(2).sum(axis=0) + information / self.effective_ids + prior) / curvature**2

        def solved(sides: np.ndarray) -> np.ndarray:
            return solve(lambda x: self._information_times(x) + prior * x, curvature, sides, _TOLERANCE)

        inverse = solved(np.eye(len(model.units), len(prior), model.slopes.start))
        influence = self.gradients @ inverse.T
        of_slopes = influence.T @ influence + (inverse * prior) @ inverse.T
        of_slopes += np.diag(np.diag(inverse[:, model.slopes]) / self.effective_ids[model.slopes])

        rng = np.random.default_rng(0)  # fixed, so that intervals depend on the data alone
        signs = np.array([-1.0, 1.0])
        gradients = np.array([rng.choice(signs, self.gradients.shape[0]) @ self.gradients for _ in range(_PROBES)])
        gradients += rng.choice(signs, gradients.shape) * np.sqrt(prior)
        gradients += prior * model.estimate  # the prior draws a whole league to the middle, which is an error too
        passed_on = likelihood.centred((solved(gradients) - gradients / curvature)[:, model.constants])
        of_worths = own[model.constants] + np.mean(passed_on**2, axis=0)
        with_leading = passed_on.T @ passed_on[:, model.leading] / _PROBES
        return Covariance(np.r_[of_worths, np.diag(of_slopes)], with_leading, of_slopes)

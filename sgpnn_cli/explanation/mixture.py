"""A mixture of Plackett–Luce models: each id belongs to one class, whose parameters hold for all of its rows.

Its likelihood has many peaks, and random starts often miss the highest. So it is grown instead: one class at a time is
split, along a direction in which its members' gradients differ most.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import ceil

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax

from sgpnn_cli.explanation.algebra import dense_if_full, gram
from sgpnn_cli.explanation.model import WorthModel, design_of
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.models.random_effects.evidence import BothEnds
from sgpnn_cli.stats.likelihood import WEAK_PRECISION
from sgpnn_cli.stats.sums import summing

# With these, seven real studies mostly reached a higher peak than the best of twelve starts from k-means.
MOST_SPLITS = 10  # that are tried
_HEATS = ((1.0, 4), (0.4, 10))  # this share of those gets so many further steps, and then the best goes on alone
_MOST_STEPS = 60
_SPLIT_WIDTH = 0.7  # in standard errors of one id's own fit
_TOLERANCE = 1e-6  # of the loss, which is then within about 0.1 of its least
_CLASS_INFORMATION = 0.5  # within a class, answers are more predictable, and so tell less. It only scales the search


@dataclass(frozen=True)
class Mixture:
    """Classes × the parameters of a `WorthModel`, and the classes' shares."""

    parameters: np.ndarray
    shares: np.ndarray


class MixtureLikelihood:
    """The likelihood of a sample's ids. Each class has a weak normal prior around the `model` of all ids."""

    def __init__(self, sample: Sample, model: WorthModel) -> None:
        ends = BothEnds(sample.data.offer, sample.data.line_ranks)
        self._likelihood, self._pooled = ends.likelihood, model.estimate
        design = csr_array(design_of(sample, model.line_terms, ends.lines).multiply(ends.signs[:, None]))
        self._design, self._columns = design, dense_if_full(csr_array(design.T))
        self._cell_ids, self._stage_ids = sample.ids[sample.data.offer.rows[ends.lines]], sample.ids[ends.stage_rows]
        self._rankings, self.weights = ends.rankings, sample.id_weights
        self.one_class = Mixture(self._pooled[None], np.ones(1))

    @cached_property
    def _information(self) -> np.ndarray:
        """That of the pooled model, from the products of the rankings' gradients. Only a search needs it."""
        slopes = self._likelihood.by_stage(self._design @ self._pooled)[1] * np.sqrt(self.weights)[self._cell_ids]
        return gram(summing(self._rankings, self._rankings[-1] + 1, slopes) @ self._design)

    def evaluate(self, mixture: Mixture) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """Each id's log-probability, classes × ids of the chances to be a member, and each class's slopes by cell."""
        log_worths = np.ascontiguousarray(mixture.parameters @ self._columns)
        log_chances, slopes = zip(*map(self._likelihood.by_stage, log_worths), strict=True)
        joint = np.array([np.bincount(self._stage_ids, each, len(self.weights)) for each in log_chances])
        joint += np.log(mixture.shares)[:, None]
        peak = joint.max(axis=0)
        chances = np.exp(joint - peak)
        total = chances.sum(axis=0)
        return peak + np.log(total), chances / total, list(slopes)

    def log_likelihood(self, mixture: Mixture) -> float:
        return float(self.weights @ self.evaluate(mixture)[0])

    def grown(self, mixture: Mixture, most_splits: int = MOST_SPLITS) -> Mixture:
        """The best mixture that was found with one class more."""
        mixtures = self._splits(mixture)[:most_splits]
        for share, steps in _HEATS:
            results = [self.improved(each, steps) for each in mixtures[: ceil(share * most_splits)]]
            mixtures = [each for each, _ in sorted(results, key=lambda result: result[1])]
        return self.improved(mixtures[0])[0]

    def improved(self, start: Mixture, steps: int = _MOST_STEPS) -> tuple[Mixture, float]:
        """The mixture after so many steps of L-BFGS, and its loss. The search runs in units of standard errors."""
        people = self.weights.sum()
        scales = np.array([self._errors(_CLASS_INFORMATION * share) for share in start.shares])
        share_scales = (1 + people * start.shares) ** -0.5

        def moved(step: np.ndarray) -> Mixture:
            of_shares, of_parameters = np.split(step, [len(scales)])
            change = scales @ of_parameters.reshape(len(scales), -1, 1)
            log_shares = log_softmax(np.log(start.shares) + share_scales * of_shares)
            return Mixture(start.parameters + change[..., 0], np.exp(log_shares).clip(np.finfo(float).tiny))

        def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
            mixture = moved(step)
            log_chances, members, slopes = self.evaluate(mixture)
            members *= self.weights
            distance = mixture.parameters - self._pooled
            pulls = [self._columns @ (each * own[self._cell_ids]) for each, own in zip(slopes, members, strict=True)]
            of_parameters = (WEAK_PRECISION * distance - pulls)[:, None] @ scales
            of_shares = share_scales * (people * mixture.shares - members.sum(axis=1))
            value = WEAK_PRECISION * np.square(distance).sum() / 2 - self.weights @ log_chances
            return value, np.append(of_shares, of_parameters)

        options = {"maxiter": steps, "ftol": _TOLERANCE, "maxcor": 20}
        origin = np.zeros(start.shares.size + start.parameters.size)
        result = minimize(loss, origin, jac=True, method="L-BFGS-B", options=options)
        return moved(result.x), result.fun

    def _errors(self, share: float) -> np.ndarray:
        """A root of the parameters' covariance, if they were fitted to this share of the sample."""
        precision = share * self._information + WEAK_PRECISION * np.eye(len(self._pooled))
        return np.linalg.inv(np.linalg.cholesky(precision)).T

    def _splits(self, mixture: Mixture) -> list[Mixture]:
        """The mixtures in which one class has become two, the most promising first."""
        _, members, slopes = self.evaluate(mixture)
        errors, spreads = self._errors(1 / self.weights.sum()), []
        for own, each in zip(members * self.weights, slopes, strict=True):
            gradients = summing(self._cell_ids, len(own), each * np.sqrt(own)[self._cell_ids]) @ self._design
            spreads.append(np.linalg.eigh(errors.T @ gram(gradients) @ errors))

        options = product(range(len(members)), range(len(self._pooled)))
        splits = []
        for which, direction in sorted(options, key=lambda option: -spreads[option[0]].eigenvalues[option[1]]):
            step = _SPLIT_WIDTH * errors @ spreads[which].eigenvectors[:, direction]
            parameters, shares = mixture.parameters.copy(), mixture.shares.copy()
            parameters[which] += step
            shares[which] /= 2
            other = mixture.parameters[which] - step
            splits.append(Mixture(np.vstack([parameters, other]), np.append(shares, shares[which])))
        return splits

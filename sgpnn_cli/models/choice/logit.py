"""The linear part of a line model: every effect that the data allows, each shrunk as far as the data asks."""

from copy import copy
from typing import Self

import numpy as np

from sgpnn_cli.models.choice.design import Design, Effect, is_possible
from sgpnn_cli.models.choice.terms import Term
from sgpnn_cli.models.contract import Training
from sgpnn_cli.stats.likelihood import CellLikelihood, GaussianLikelihood

# Each effect with the size that its coefficients are expected to have, before the data speaks. Features are
# standardised, and a slope that differs between labels or places mostly does so by little.
_MAIN, _SLIGHT = 1.0, 0.1
_EFFECTS = {
    Effect("one", "label"): _MAIN,
    Effect("one", "label", described=True): _MAIN,
    Effect("one", "place"): _MAIN,
    Effect("line", "all"): _MAIN,
    Effect("line", "label"): _SLIGHT,
    Effect("row", "label"): _SLIGHT,
    Effect("row", "label", described=True): _SLIGHT,
    Effect("row", "place"): _SLIGHT,
}
_OF_SCORES = {Effect("one", "all"): _MAIN, Effect("row", "all"): _MAIN}  # these move all lines of a row alike
_OF_MATCHES = {Effect("one", "rival"): _MAIN, Effect("rival", "all"): _MAIN}  # as a defence holds down goals
_MANY_SLOPES = 50_000  # beyond this, the solver spends more time on them than on the lines of a usual file
_PRIOR_UPDATES = 3  # the priors' variances have settled to within their own error by then
# Of the solver, in standard errors: while the priors move, and then so small that a fold forgets its held-out rows.
_ROUGH, _TOLERANCE = 0.5, 0.1
_WARM = 0.2  # after other weights. A rougher solution would remember the rows that have faded


class Logit:
    """Ridge regression of lines under any likelihood. One that `is_rough` is only good enough to compare weights."""

    def __init__(self, data: Training, likelihood: CellLikelihood, is_rough: bool = False) -> None:
        sizes = _expected_sizes(data, is_scored=isinstance(likelihood, GaussianLikelihood))
        self._design = design = Design(data, likelihood.lines, list(sizes))
        self._sizes = list(sizes.values())
        self._parameters, self._precision = np.zeros((2, design.shape[1]))
        for run, size in zip(design.runs, sizes.values(), strict=True):
            self._precision[run] = size**-2
        prior_updates, tolerance = (1, _ROUGH) if is_rough else (_PRIOR_UPDATES, _TOLERANCE)
        self._fit(likelihood, prior_updates, tolerance)

    @property
    def terms(self) -> list[Term]:
        return self._design.terms(self._parameters)

    @property
    def values(self) -> np.ndarray:
        """Of the likelihood's cells."""
        return self._design @ self._parameters

    def precision_of(self, effect: Effect) -> float:
        """One over the prior variance that the data gave an effect's parameters."""
        return self._precision[self._design.runs[self._design.effects.index(effect)].start]

    def refitted(self, likelihood: CellLikelihood, with_priors: bool) -> Self:
        """A rough logit that goes on from this one, with other weights on the same cells."""
        other = copy(self)
        other._precision = self._precision.copy()
        other._fit(likelihood, int(with_priors), _WARM)
        return other

    def _fit(self, likelihood: CellLikelihood, prior_updates: int, tolerance: float) -> None:
        self._likelihood, self._squares = likelihood, self._design.squares(likelihood.weights)
        for _ in range(prior_updates):
            self._parameters = self._solved(likelihood, _ROUGH)
            self._update_priors()
        self._parameters = self._solved(likelihood, tolerance)

    def without(self, is_held_out: np.ndarray) -> list[Term]:
        """The terms that the other rows give."""
        rest = self._likelihood.weighted(~is_held_out[self._likelihood.rows])
        return self._design.terms(self._solved(rest, _TOLERANCE))

    def _solved(self, likelihood: CellLikelihood, tolerance: float) -> np.ndarray:
        per_cell = tolerance / np.sqrt(max(likelihood.weights.sum(), 1))
        return likelihood.maximise(self._design, self._precision, self._squares, per_cell, self._parameters)

    def _update_priors(self) -> None:
        """MacKay's update of the prior variance that each effect's parameters share.

        Thousands of players or descriptors are then shrunk as far as the data asks, and a few attributes hardly at all.
        """
        likelihood, values = self._likelihood, self.values
        curvatures = likelihood.derivatives(values)[1]
        information = self._design.squares(likelihood.weights * curvatures)
        determined = information / (information + self._precision)
        noise = 1.0
        if isinstance(likelihood, GaussianLikelihood):
            squared_errors = -2 * likelihood.evaluate(values)[0]
            noise = (squared_errors + 1) / (max(likelihood.weights.sum() - determined.sum(), 0) + 1)
        for run, size in zip(self._design.runs, self._sizes, strict=True):
            # As if one more parameter of the expected size had been seen, so that a few do not shrink each other to 0.
            variance = (np.square(self._parameters[run]).sum() + size**2) / (determined[run].sum() + 1)
            self._precision[run] = noise / variance


def _expected_sizes(data: Training, is_scored: bool) -> dict[Effect, float]:
    """The effects to fit. Labels get no slopes of their own where those would outnumber the lines, and be many."""
    offer, effects = data.offer, dict(_EFFECTS)
    if is_scored:
        effects |= _OF_SCORES | (_OF_MATCHES if offer.counts.max() == 2 < sum(offer.sizes) else {})
    slopes_per_label = max(offer.line_count, _MANY_SLOPES) / sum(offer.sizes)
    if data.X.shape[1] > slopes_per_label:
        del effects[Effect("row", "label")]
    if offer.values is not None and offer.values.shape[1] > slopes_per_label:
        del effects[Effect("line", "label")]
    return {effect: size for effect, size in effects.items() if is_possible(effect, data)}

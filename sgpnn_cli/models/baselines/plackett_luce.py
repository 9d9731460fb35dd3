"""The Plackett–Luce model with features."""

from collections.abc import Sequence

import numpy as np

from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.baselines.log_worths import LogWorths
from sgpnn_cli.models.choice.design import Design, Effect, is_possible
from sgpnn_cli.models.choice.logit import Logit
from sgpnn_cli.models.contract import Forecast, Training
from sgpnn_cli.models.parameters import Count, Positive, with_parameters
from sgpnn_cli.stats.likelihood import WEAK_PRECISION, Likelihood

_EXACT, _TOLERANCE = 1e-7, 1e-5  # of the solver: for a few worths alone, and otherwise far below any estimate's error


@with_parameters
class PlackettLuce(Ranker):
    """The Plackett–Luce model, or rank-ordered logit (Plackett 1975; Beggs, Cardell and Hausman 1981).

    For a row with features x, label l has the log-worth aₗ + x·bₗ + (c + Mx)·zₗ + d·vₗ, where zₗ are the label's
    features and vₗ the line features of the two together. The first label is drawn with a probability in proportion to
    exp(log-worth), the second likewise from the rest, and so on. Unranked labels take no part, and tied labels stand in
    an order that was not observed. Without features the fit is the maximum of the likelihood. Where that is infinite,
    because some labels never beat some others even indirectly, a weak prior keeps it finite. Alternatives without
    names have only d·vₗ, which is the conditional logit. Where a line has a place p, such as home or away, it gets
    eₚ + x·fₚ too. Where old rows fade, the aₗ get a normal prior whose width is estimated.

    Parameters
    ----------
    subgroups : the sizes of the subgroups that stand side by side in y. None means one.
    alpha : the ridge penalty: one over the prior variance of each standardised row feature's coefficients.

    Attributes
    ----------
    worths_ : each label's log-worth where the encoded features are 0. Without features, the worths, with mean 0.

    Examples
    --------
    >>> model = PlackettLuce().fit([[], [], [], []], [[1, 2], [1, 2], [1, 2], [2, 1]])
    >>> model.predict_first([[]]).round(2).tolist()
    [[0.75, 0.25]]
    """

    state = LogWorths
    uses_weights = reads_lines = learns_history = weighs_recent = True

    subgroups: Sequence[Count] | None = None
    alpha: Positive = 1.0

    @property
    def worths_(self) -> np.ndarray:
        state = self.fitted_.state
        terms = state.terms if isinstance(state, LogWorths) else []
        constants = (term.coefficients[:, 0] for term in terms if (term.of, term.by) == ("one", "label"))
        return next(constants, np.zeros(sum(self.fitted_.widths)))

    def _fit_with_forecast(self, data: Training) -> tuple[LogWorths, Forecast]:
        """With so few parameters for each row, the training rows' own utilities stand in for held-out ones."""
        state = self._fit(data)
        return state, state.forecast(data, {"utilities"})

    def _fit(self, data: Training) -> LogWorths:
        likelihood = Likelihood(data.offer, data.line_ranks, data.weights)
        has_free_constants = data.label_features is None and not data.offer.nameless
        precisions = {
            Effect("one", "label"): likelihood.needed_precision() if has_free_constants else 1,
            Effect("one", "label", described=True): 1,
            Effect("row", "label"): self.alpha,
            Effect("row", "label", described=True): self.alpha,
            Effect("line", "all"): WEAK_PRECISION,
            Effect("one", "place"): WEAK_PRECISION,
            Effect("row", "place"): self.alpha,
        }
        if data.has_faded and has_free_constants:  # few rows are left for each label, whose maximum would be too sure
            constants = Effect("one", "label")
            precisions[constants] = Logit(data, likelihood, is_rough=True).precision_of(constants)
        design = Design(data, likelihood.lines, [effect for effect in precisions if is_possible(effect, data)])
        precision = np.zeros(design.shape[1])
        for effect, run in zip(design.effects, design.runs, strict=True):
            precision[run] = precisions[effect]
        tolerance = _EXACT if len(design.effects) == 1 and data.offer.suits_table else _TOLERANCE
        parameters = likelihood.maximise(design, precision, design.squares(likelihood.weights), tolerance)
        if has_free_constants:
            parameters[design.runs[0]] = likelihood.centred(parameters[design.runs[0]])
        return LogWorths(design.terms(parameters), data.widths)

"""What a model keeps of how ids deviate, and how history changes its forecast. It predicts with NumPy alone."""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Known, Output
from sgpnn_cli.models.deviations import ordering
from sgpnn_cli.models.deviations.answers import read_answers
from sgpnn_cli.models.deviations.design import batches
from sgpnn_cli.models.deviations.inference import Gaussian
from sgpnn_cli.models.deviations.model import Model, ScoredCells
from sgpnn_cli.models.deviations.trust import Trust
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import chances

NEEDED: frozenset[Output] = frozenset({"utilities", "first", "scores"})  # of the base forecast, as far as it has them

_DRAWS = 256
_LEAST_CHANCE = 1e-300
_ORDER_OUTPUTS = frozenset({"costs", "pairwise", "confidence", "utilities"})


@dataclass(frozen=True)
class Posterior:
    """The `ids` whose history says something, in rising order, and the coefficients of each."""

    ids: np.ndarray
    coefficients: Gaussian


@dataclass
class Deviations:
    """How ids deviate from the base forecast. It holds nothing about any one of them.

    `model` is None where training had too few ids. With `picks_only`, no training row ordered more than its best and
    worst, and labels are ranked by their chances.
    """

    model: Model | None = None
    trust: Trust = field(default_factory=Trust)
    picks_only: bool = False

    @property
    def helps(self) -> bool:
        """Whether history predicted hidden answers better in training. If not, it changes nothing."""
        return bool(self.trust.shift or self.trust.chances or self.trust.scores)

    def posterior(self, known: Known) -> Posterior:
        """What the known answers say about their ids. Their forecast needs `NEEDED`."""
        if self.model is None or not self.helps:
            return Posterior(np.zeros(0, int), Gaussian(np.zeros((0, 0)), np.zeros((0, 0, 0))))
        rows = self.model.reader.rows(known.inputs, known.forecast)
        answers = self.model.reader.answers(rows, known.ranks, known.scores, known.ids)
        ids, numbers = np.unique(answers.ids, return_inverse=True)
        return Posterior(ids, self.model.posteriors(replace(answers, ids=numbers), rows, len(ids)))

    def applied(
        self,
        forecast: Forecast,
        inputs: Inputs,
        wanted: Set[Output],
        posterior: Posterior | None,
        ids: np.ndarray | None,
        ties: bool = False,
    ) -> Forecast:
        """The `forecast` for rows of these `ids`, given their history. It needs `wanted` and `NEEDED`.

        An id without history keeps the base forecast, which was fitted to all ids together and so is their average.
        With `ties`, a row keeps the number and the sizes of its ties.
        """
        if self.model is None or posterior is None or ids is None or not np.isin(ids, posterior.ids).any():
            return forecast
        rows = self.model.reader.rows(inputs, forecast)
        moved = np.isin(ids, posterior.ids)[:, None] & ~np.isnan(rows.base)
        if inputs.offered is not None:
            moved &= inputs.offered
        cells = read_answers(np.where(moved, 0, np.nan), rows.subgroups, np.arange(len(ids)), scored=True)
        if forecast.first is None:
            forecast = replace(
                forecast,
                first=np.hstack([chances(forecast.utilities[:, at], moved[:, at]) for at in slices(rows.widths)]),
            )
        result = Forecast(**{name: _copied(getattr(forecast, name)) for name in wanted | NEEDED})
        orders = bool(wanted & _ORDER_OUTPUTS and (self.trust.chances if self.picks_only else self.trust.shift))
        needs_chances = self.trust.chances and ("first" in wanted or (orders and self.picks_only))

        for batch in batches(cells, rows, self.model.design, centred=False, draws=_DRAWS):
            coefficients = posterior.coefficients.take(np.searchsorted(posterior.ids, ids[batch.ids]))
            numbers = batch.cells[batch.present]
            at = cells.rows[numbers], cells.labels[numbers]
            if needs_chances:
                drawn = self.model.first_chances(batch, coefficients, batch.present, _DRAWS)[batch.present]
                result.first[at] += self.trust.chances * (drawn - result.first[at])
            if orders and self.picks_only:
                result.utilities[at] = np.log(result.first[at] + _LEAST_CHANCE)
            elif orders:
                shifts = self.model.shifts(batch, coefficients)[batch.present]
                result.utilities[at] = self.trust.base * result.utilities[at] + self.trust.shift * shifts
            if self.trust.scores and wanted & {"scores", "interval"}:
                moments = (part[batch.present] for part in self.model.normal_scores(batch, coefficients))
                scored = ScoredCells(self.model.reader.scales, rows.subgroups[at[1]], result.scores[at], *moments)
                result.scores[at] = scored.expected(self.trust.scores)
                if result.interval is not None:
                    result.interval[at] = np.column_stack(scored.interval(self.trust.reach, result.scores[at]))
        if orders:
            ordering.follow_utilities(result, moved, slices(rows.widths), self.picks_only, ties)
        return result


def _copied(output: Any) -> Any:
    if isinstance(output, list):
        return [np.array(block, float) for block in output]
    return None if output is None else np.array(output, float)

"""What a model keeps of how ids deviate, and how history changes its forecast. It predicts with NumPy alone."""

from collections.abc import Set
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Known, Output
from sgpnn_cli.models.deviations import ordering
from sgpnn_cli.models.deviations.answers import read_cells
from sgpnn_cli.models.deviations.design import batches
from sgpnn_cli.models.deviations.model import DeviationModel, Posterior
from sgpnn_cli.models.deviations.scale import ScoredCells
from sgpnn_cli.models.deviations.trust import Trust

__all__ = ["NEEDED", "Deviations", "Posterior"]

# What the deviations need of the base forecast. It has scores only where the method learnt from some.
NEEDED: frozenset[Output] = frozenset({"costs", "utilities", "first", "scores"})

_DRAWS = 256  # of a row's coefficients, for its chances
_LEAST_CHANCE = 1e-300


@dataclass
class Deviations:
    """How ids deviate from the base forecast. It holds nothing about any one of them.

    `model` is None where training had too few ids.
    """

    model: DeviationModel | None = None
    trust: Trust = field(default_factory=Trust)

    @property
    def helps(self) -> bool:
        """Whether history predicted hidden answers better in training. If not, it changes nothing."""
        return bool(self.trust.shift or self.trust.chances or self.trust.scores)

    def posterior(self, known: Known) -> Posterior:
        """What the known answers say about their ids. Their forecast has the outputs `NEEDED`."""
        return Posterior(np.zeros(0, int)) if self.model is None else self.model.posterior(known)

    def applied(
        self,
        forecast: Forecast,
        inputs: Inputs,
        wanted: Set[Output],
        posterior: Posterior | None,
        ids: np.ndarray | None,
        ties: bool = False,
    ) -> Forecast:
        """The `forecast` for rows of these `ids`, given their history. It has the outputs `wanted` and `NEEDED`.

        An id without history keeps the base forecast, which was fitted to all ids together and so is their average.
        With `ties`, a row keeps the number and the sizes of its ties.
        """
        model, trust = self.model, self.trust
        if model is None or not self.helps or posterior is None or ids is None:
            return forecast
        rows = model.reader.rows(inputs, forecast)
        moved = np.isin(ids, posterior.ids)[:, None] & ~np.isnan(rows.base)
        if inputs.offered is not None:
            moved &= inputs.offered
        if not moved.any():
            return forecast
        cells = read_cells(np.where(moved, 0, np.nan), rows.subgroups, np.arange(len(ids)))

        result = deepcopy(forecast)
        utilities = ordering.ordered_utilities(forecast, inputs.offered, rows.widths)
        for batch in batches(cells, rows, model.design, centred=False, draws=_DRAWS):
            coefficients = model.coefficients(posterior, inputs, ids, batch.units)
            present = batch.present
            at = cells.rows[batch.cells[present]], cells.labels[batch.cells[present]]
            if trust.shift:
                shifts = model.spread.shifts(batch, coefficients)[present]
                utilities[at] = trust.base * utilities[at] + trust.shift * shifts
            if trust.chances and result.first is not None and ("first" in wanted or model.picks_only):
                chances = model.spread.first_chances(batch, coefficients, present, _DRAWS)[present]
                result.first[at] = (1 - trust.chances) * result.first[at] + trust.chances * chances
                if model.picks_only:
                    utilities[at] = np.log(result.first[at].astype(float) + _LEAST_CHANCE)
            if trust.scores and result.scores is not None and wanted & {"scores", "interval"}:
                moments = model.spread.normal_scores(batch, coefficients)[:, present]
                scored = ScoredCells(model.reader.scales, rows.subgroups[at[1]], result.scores[at], *moments)
                result.scores[at] = expected = scored.expected(trust.scores)
                if result.interval is not None:
                    result.interval[at] = np.column_stack(scored.interval(trust.reach, expected))

        trust_in_order = trust.chances if model.picks_only else trust.shift
        if trust_in_order:
            ordering.follow(result, utilities, moved, rows.widths, model.picks_only, ties)
            if not model.reader.scored:
                ordering.deal_scores(result, moved, rows.widths)
        return result

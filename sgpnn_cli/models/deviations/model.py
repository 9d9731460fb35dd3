"""The fitted deviations as a model of answers: from history to a posterior, and from that to new rows' coefficients."""

from dataclasses import dataclass, field

import numpy as np

from sgpnn_cli.models.contract import Inputs, Known
from sgpnn_cli.models.deviations.design import Design, batches
from sgpnn_cli.models.deviations.gaussians import Gaussian
from sgpnn_cli.models.deviations.nesting import Levels, UnitKey, numbered, unit_keys
from sgpnn_cli.models.deviations.reader import Reader
from sgpnn_cli.models.deviations.spread import Spread


@dataclass(frozen=True)
class Posterior:
    """The `ids` whose history says something, in rising order, their coefficients, and their units' numbers."""

    ids: np.ndarray
    levels: Levels | None = None
    units: dict[UnitKey, int] = field(default_factory=dict)


@dataclass
class DeviationModel:
    """How rows are read, in which directions ids deviate, and how far.

    With `picks_only`, no training row ordered more than its best and its worst, and labels are ranked by their chances.
    """

    reader: Reader
    design: Design
    spread: Spread
    picks_only: bool

    def posterior(self, known: Known) -> Posterior:
        keys = [] if self.spread.within is None else unit_keys(known.inputs, known.ids)
        rows = self.reader.rows(known.inputs, known.forecast)
        answers, first_rows = self.reader.answers(known, rows, numbered(keys) if keys else known.ids)
        ids, owners = np.unique(known.ids[first_rows], return_inverse=True)
        if not len(ids):
            return Posterior(ids)
        levels = self.spread.posteriors(batches(answers, rows, self.design, centred=not self.reader.scored), owners)
        return Posterior(ids, levels, {keys[row]: unit for unit, row in enumerate(first_rows)} if keys else {})

    def coefficients(self, posterior: Posterior, inputs: Inputs, ids: np.ndarray, rows: np.ndarray) -> Gaussian:
        """The coefficients of some rows whose ids have history: their own unit's, or else a new unit's of that id."""
        assert posterior.levels is not None
        result = posterior.levels.ids.take(np.searchsorted(posterior.ids, ids[rows]))
        if self.spread.within is None:
            return result
        result.covariance += self.spread.within
        units = np.array([posterior.units.get(key, -1) for key in unit_keys(inputs.take(rows), ids[rows])])
        of_units = posterior.levels.units.take(units[units >= 0])
        result.mean[units >= 0], result.covariance[units >= 0] = of_units.mean, of_units.covariance
        return result

"""From a method's inputs, forecast and answers to the terms of the deviations."""

from dataclasses import dataclass, replace

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Known
from sgpnn_cli.models.deviations.answers import Answers, as_picks, read_cells
from sgpnn_cli.models.deviations.design import DesignRows
from sgpnn_cli.models.deviations.scale import QuantileScale, by_subgroup


@dataclass
class Reader:
    """It reads scores where it has a scale for each subgroup, and otherwise ranks."""

    widths: tuple[int, ...]
    ordinal: tuple[bool, ...]
    scales: list[QuantileScale]

    @property
    def scored(self) -> bool:
        return bool(self.scales)

    def rows(self, inputs: Inputs, forecast: Forecast) -> DesignRows:
        """The base is NaN where deviations do not apply: in ordinal subgroups, and where the forecast has nothing."""
        base, offer = forecast.scores if self.scored else forecast.utilities, inputs.offer
        assert base is not None
        widths = self.widths if offer is None else tuple(offer.sizes)
        rows = DesignRows(base, widths, None if offer is None else offer.lines)
        if self.scored:
            base = by_subgroup(QuantileScale.to_normal, self.scales, rows.subgroups, base)
        if any(self.ordinal):
            base = np.where(np.repeat(self.ordinal, widths), np.nan, base)
        return replace(rows, base=base)

    def answers(self, known: Known, rows: DesignRows, units: np.ndarray) -> tuple[Answers, np.ndarray]:
        """The answers, with the units that have any numbered anew from 0, and the first row of each of those."""
        no_base = np.isnan(rows.base)
        if not self.scored:
            return as_picks(read_cells(np.where(no_base, np.nan, -known.ranks), rows.subgroups, units)).renumbered()
        scores = np.where(no_base, np.nan, np.nan if known.scores is None else known.scores)
        answers = read_cells(scores, rows.subgroups, units)
        normals = by_subgroup(QuantileScale.to_normal, self.scales, rows.subgroups[answers.labels], answers.values)
        return replace(answers, values=normals).renumbered()

"""A fitted `plackett-luce`, which predicts with NumPy alone."""

from collections.abc import Set
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.models.lines import padded
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer, chances
from sgpnn_cli.rankings.pairs import logistic


@dataclass
class LogWorths(State):
    """The labels' log-worths are `intercepts + X @ coefficients`, plus their lines' values times `line_coefficients`.

    The labels stand in subgroups of `widths`. A new label has only its line's part.
    """

    offers: ClassVar[frozenset[Output]] = frozenset({"costs", "pairwise", "first", "utilities"})

    intercepts: np.ndarray
    coefficients: np.ndarray
    widths: tuple[int, ...]
    line_coefficients: np.ndarray | None = None

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        offer = inputs.offer or Offer(self.widths)
        of_rows = self.intercepts + inputs.X @ self.coefficients
        blocks = zip(slices(self.widths), offer.sizes, strict=True)
        utilities = np.hstack([padded(of_rows[:, labels], size) for labels, size in blocks])
        if self.line_coefficients is not None and offer.lines is not None:
            utilities[offer.lines.rows, offer.lines.labels] += offer.lines.values @ self.line_coefficients
        result = Forecast(costs=-utilities, utilities=utilities)
        subgroups = slices(offer.sizes)
        if "pairwise" in wanted:
            result.pairwise = [logistic(utilities[:, at, None] - utilities[:, None, at]) for at in subgroups]
        if "first" in wanted:
            offered = offer.cells(len(inputs))
            result.first = np.hstack([chances(utilities[:, at], offered[:, at]) for at in subgroups])
        return result

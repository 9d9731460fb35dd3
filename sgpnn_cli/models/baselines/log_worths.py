"""A fitted `plackett-luce`, which predicts with NumPy alone."""

from collections.abc import Set
from dataclasses import dataclass
from typing import ClassVar

from sgpnn_cli.models.choice.terms import Term, Variables, linear
from sgpnn_cli.models.contract import Forecast, Inputs, Output, State


@dataclass
class LogWorths(State):
    """A line's log-worth is the sum of the `terms`. The labels stand in subgroups of `widths`."""

    offers: ClassVar[frozenset[Output]] = frozenset({"costs", "pairwise", "first", "utilities"})
    makes_tables: ClassVar[bool] = False

    terms: list[Term]
    widths: tuple[int, ...]

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        return Forecast.of_utilities(inputs.offer, linear(self.terms, Variables(inputs, self.widths)), wanted)

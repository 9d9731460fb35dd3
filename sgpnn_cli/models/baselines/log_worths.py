"""A fitted `plackett-luce`, which predicts with NumPy alone."""

from collections.abc import Set
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.pairs import logistic


@dataclass
class LogWorths(State):
    """The labels' log-worths are `intercepts + X @ coefficients`, in subgroups of `widths` labels."""

    offers: ClassVar[frozenset[Output]] = frozenset({"costs", "pairwise", "first"})

    intercepts: np.ndarray
    coefficients: np.ndarray
    widths: tuple[int, ...]

    def costs(self, X: np.ndarray) -> np.ndarray:
        return -(self.intercepts + X @ self.coefficients)

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        result = Forecast(costs := self.costs(inputs.X))
        blocks = [-costs[:, at] for at in slices(self.widths)]
        if "pairwise" in wanted:
            result.pairwise = [logistic(block[:, :, None] - block[:, None, :]) for block in blocks]
        if "first" in wanted:
            result.first = np.hstack([np.exp(block - np.logaddexp.reduce(block, axis=1)[:, None]) for block in blocks])
        return result

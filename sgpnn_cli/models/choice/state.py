"""A fitted sgpnn-plus for data with line features. It predicts with NumPy alone."""

from collections.abc import Set
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.choice.terms import LineModel, Variables
from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.models.lines import padded
from sgpnn_cli.models.plus.intervals import Intervals
from sgpnn_cli.models.plus.state import Blend
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Lines, chances
from sgpnn_cli.rankings.pairs import logistic

_EDGE_PER_DEVIATION = 0.55  # two normal utilities of deviation s have a mean edge of about tanh(0.55 s)


@dataclass
class Stack:
    """A value for each line: a line model's, plus what the blend on the row features says beyond `blend_means`."""

    line_model: LineModel
    line_weight: float
    blend_weight: float
    blend_means: np.ndarray  # of each label; the line model has constants of its own

    def table(self, variables: Variables, labels: int, blend_values: np.ndarray | None) -> np.ndarray:
        """Rows × labels. `blend_values` has training's labels."""
        table = np.zeros((len(variables.X), labels))
        table[variables.lines.rows, variables.lines.labels] = self.line_weight * self.line_model.of(variables)
        if self.blend_weight and blend_values is not None:
            table += self.blend_weight * padded(blend_values - self.blend_means, labels)
        return table


@dataclass
class Scores:
    """Expected scores: `offset` + `unit` · the stack's value, within the range that training saw."""

    stack: Stack
    offset: float
    unit: float
    lowest: float
    highest: float
    intervals: Intervals | None = None

    def expected(self, standardised: np.ndarray) -> np.ndarray:
        return (self.offset + self.unit * standardised).clip(self.lowest, self.highest)


@dataclass
class Choice:
    """One subgroup. Its utilities are those of a stack plus `score_weight` times the standardised expected scores."""

    label_features: np.ndarray
    utilities: Stack
    scores: Scores | None
    score_weight: float
    first_sharpness: float = 1.0  # the factor on the utilities in the chance of being first
    tau_per_edge: float = 0.0  # the tau that held-out rows had, for each unit of `mean_edges`
    tie_gap: float = 0.0  # neighbours whose utilities are closer than this tie

    def forecast(
        self, X: np.ndarray, lines: Lines, labels: int, blend_forecast: Forecast, wanted: Set[Output]
    ) -> Forecast:
        variables = Variables(lines, X, self.label_features)
        offered = np.zeros((len(X), labels), bool)
        offered[lines.rows, lines.labels] = True
        utilities = self.utilities.table(variables, labels, blend_forecast.utilities)
        result = Forecast()
        if self.scores:
            standardised = self.scores.stack.table(variables, labels, blend_forecast.scores)
            utilities += self.score_weight * standardised
            result.scores = self.scores.expected(standardised)
            if self.scores.intervals and "interval" in wanted:
                result.interval = self.scores.intervals.around(result.scores, self.scores.lowest, self.scores.highest)
        result.utilities = utilities
        result.costs = _tied_costs(utilities, offered, self.tie_gap) if self.tie_gap else -utilities
        if "first" in wanted:
            result.first = chances(self.first_sharpness * utilities, offered)
        if "confidence" in wanted:
            result.confidence = np.minimum(self.tau_per_edge * mean_edges(utilities, offered), 1)[:, None]
        if "pairwise" in wanted:
            result.pairwise = [logistic(utilities[:, :, None] - utilities[:, None])]
        return result


@dataclass
class LineBlend(State):
    """A `Choice` for each subgroup of `widths` labels, and the `blend` on the row features, where that earned a weight.

    An ordinal target has no `Choice`, and is left to the blend.
    """

    widths: list[int]
    choices: list[Choice | None]
    blend: Blend | None

    kind: ClassVar[str] = "lines"
    offers: ClassVar[frozenset[Output]] = Blend.offers

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        offer = inputs.offer
        assert offer is not None
        blend_forecast = Forecast()
        if self.blend:
            blend_forecast = self.blend.forecast(replace(inputs, offer=None), {"costs", "utilities", "scores"})
        forecasts = []
        for index, (choice, labels) in enumerate(zip(self.choices, slices(self.widths), strict=True)):
            lines = offer.subgroup(index).lines
            if choice is None or lines is None:
                forecasts.append(Forecast(costs=blend_forecast.of_labels(labels).costs))
            else:
                subgroup_forecast = blend_forecast.of_labels(labels)
                forecasts.append(choice.forecast(inputs.X, lines, offer.sizes[index], subgroup_forecast, wanted))
        return Forecast.side_by_side(forecasts, len(inputs), offer.sizes)


def mean_edges(utilities: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """For each row, about the mean of |2P − 1| over its pairs on offer, without going through the pairs."""
    counts = offered.sum(axis=1)
    means = utilities.sum(axis=1, where=offered) / counts.clip(1)
    variances = np.square(utilities - means[:, None]).sum(axis=1, where=offered) / (counts - 1).clip(1)
    return np.tanh(_EDGE_PER_DEVIATION * np.sqrt(variances))


def _tied_costs(utilities: np.ndarray, offered: np.ndarray, gap: float) -> np.ndarray:
    """Costs that rise by 1 wherever the next label on offer is more than `gap` behind."""
    order = np.argsort(np.where(offered, -utilities, np.inf), axis=1)
    ordered = np.take_along_axis(utilities, order, axis=1)
    steps = -np.diff(ordered, prepend=ordered[:, :1]) > gap
    costs = np.empty_like(utilities)
    np.put_along_axis(costs, order, steps.cumsum(axis=1), axis=1)
    return costs

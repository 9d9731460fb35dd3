"""A fitted sgpnn-plus on lines. It predicts with NumPy alone."""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.choice.terms import Term, Variables, linear
from sgpnn_cli.models.choice.trees import Correction
from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.models.plus.state import Blend
from sgpnn_cli.rankings.offers import Offer

_EDGE_PER_DEVIATION = 0.55  # two normal utilities of deviation s have a mean edge of about tanh(0.55 s)


@dataclass
class LineModel:
    """A value for each line: the sum of linear `terms`, and the `correction` by trees, if they earned a place."""

    terms: list[Term]
    correction: Correction | None = None

    def values(self, variables: Variables) -> np.ndarray:
        values = linear(self.terms, variables)
        return values + self.correction.values(variables) if self.correction else values


@dataclass
class ScoreRange:
    """Expected scores are `offset` + `unit` · a model's value, within the range that training saw.

    If they `are_counts`, such as goals, the value multiplies them instead. So no team expects exactly 0.
    """

    offset: float
    unit: float
    lowest: float
    highest: float
    are_counts: bool = field(default=False, kw_only=True)

    def expected(self, standardised: np.ndarray) -> np.ndarray:
        change = self.unit * standardised
        with np.errstate(over="ignore"):
            scores = self.offset * np.exp(change / self.offset) if self.are_counts else self.offset + change
        return scores.clip(self.lowest, self.highest)


@dataclass
class Calibration:
    """How a subgroup's forecast follows from its utilities, as held-out rows showed."""

    first_sharpness: float  # the factor on the utilities in the chance of being first
    tau_per_edge: float  # the tau for each unit of `mean_edges`
    tie_gap: float  # neighbours whose utilities are closer than this tie

    def forecast(self, offer: Offer, utilities: np.ndarray, wanted: Set[Output]) -> Forecast:
        result = Forecast.of_utilities(offer, utilities, wanted, self.first_sharpness)
        if self.tie_gap:
            result.costs = offer.per_line(partial(_tied_costs, gap=self.tie_gap), utilities)
        if "confidence" in wanted:
            result.confidence = np.minimum(self.tau_per_edge * offer.per_ranking(mean_edges, utilities), 1)
        return result


@dataclass
class Choice:
    """One subgroup. Its utilities add up the `models` with their `weights`, and the blend's with `blend_weight`.

    The first model is of the rankings. With a `score_range`, the second is of the standardised scores.
    """

    models: list[LineModel]
    weights: np.ndarray
    score_range: ScoreRange | None
    calibration: Calibration
    blend_weight: float

    def forecast(self, variables: Variables, blend_utilities: np.ndarray, wanted: Set[Output]) -> Forecast:
        values = [model.values(variables) for model in self.models]
        utilities = self.weights @ values + self.blend_weight * blend_utilities
        result = self.calibration.forecast(variables.inputs.offer, utilities, wanted)
        if self.score_range:
            result.scores = self.score_range.expected(values[1])
        return result


@dataclass
class Choices(State):
    """A `Choice` for each subgroup of `widths` labels, and the `blend` on the row features, if there is one."""

    widths: list[int]
    choices: list[Choice]
    blend: Blend | None

    kind: ClassVar[str] = "choices"
    offers: ClassVar[frozenset[Output]] = Blend.offers
    makes_tables: ClassVar[bool] = False

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        offer, forecasts = inputs.offer, []
        blend_utilities = np.zeros(offer.line_count)
        if self.blend:  # an ordinal target has none
            blend_utilities = np.nan_to_num(np.asarray(self.blend.forecast(inputs, {"utilities"}).utilities))
        for index, (choice, width) in enumerate(zip(self.choices, self.widths, strict=True)):
            variables = Variables(replace(inputs, offer=offer.subgroups(index)), [width])
            forecasts.append(choice.forecast(variables, offer.of_subgroups(blend_utilities, index), wanted))
        return Forecast.joined(forecasts, offer)


def mean_edges(utilities: np.ndarray) -> np.ndarray:
    """For each ranking, about the mean of |2P − 1| over its pairs, without going through the pairs."""
    return np.tanh(_EDGE_PER_DEVIATION * utilities.std(axis=1, ddof=utilities.shape[1] > 1))


def _tied_costs(utilities: np.ndarray, gap: float) -> np.ndarray:
    """Costs that rise by 1 wherever the next line is more than `gap` behind."""
    order = np.argsort(-utilities, axis=1)
    ordered = np.take_along_axis(utilities, order, axis=1)
    steps = -np.diff(ordered, prepend=ordered[:, :1]) > gap
    costs = np.empty_like(utilities)
    np.put_along_axis(costs, order, steps.cumsum(axis=1), axis=1)
    return costs

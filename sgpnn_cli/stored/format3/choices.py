"""sgpnn-plus on line features in format 3: a logit with bends and products, stacked with the row blend."""

from collections.abc import Set
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.choice.state import Calibration, ScoreRange
from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.models.plus.intervals import Intervals
from sgpnn_cli.models.plus.state import Blend
from sgpnn_cli.rankings.offers import Offer


@dataclass
class _Variables:
    """One subgroup's lines. Their variables are numbered: line features, row features, label features, labels."""

    offer: Offer
    X: np.ndarray
    label_features: np.ndarray

    def column(self, variable: int) -> np.ndarray:
        offer = self.offer
        first_row_feature, first_label_feature, first_label = np.cumsum(
            [each.shape[1] for each in (offer.values, self.X, self.label_features)]
        )
        if variable < first_row_feature:
            return offer.values[:, variable]
        if variable < first_label_feature:
            return self.X[offer.rows, variable - first_row_feature]
        if variable < first_label:
            return self.per_label(self.label_features[:, variable - first_label_feature])
        return (offer.labels == variable - first_label).astype(np.float32)

    def per_label(self, values: np.ndarray) -> np.ndarray:
        """Each line's value from those of training's labels, and 0 for a new label."""
        return np.append(values, 0)[np.minimum(self.offer.labels, len(values))]


@dataclass
class Factor:
    """A function of one variable x: `offset` + `slope` · x + `bend` · max(x − `knot`, 0)."""

    variable: int
    offset: float
    slope: float
    bend: float
    knot: float

    def of(self, variables: _Variables) -> np.ndarray:
        x = variables.column(self.variable)
        return self.offset + self.slope * x + self.bend * np.maximum(x - self.knot, 0)


@dataclass
class ChoiceTerm:
    first: Factor
    second: Factor


@dataclass
class SearchedLogit:
    """A line's value is its label's constant, plus each term's two factors times its coefficient."""

    constants: np.ndarray
    terms: list[ChoiceTerm]
    coefficients: np.ndarray


@dataclass
class Stack:
    """A value for each line: the logit's, plus what the blend says beyond each label's `blend_means`."""

    line_model: SearchedLogit
    line_weight: float
    blend_weight: float
    blend_means: np.ndarray

    def values(self, variables: _Variables, blend_table: np.ndarray | None) -> np.ndarray:
        model, offer = self.line_model, variables.offer
        values = variables.per_label(model.constants).astype(np.float64)
        for term, coefficient in zip(model.terms, model.coefficients, strict=True):
            values += coefficient * (term.first.of(variables) * term.second.of(variables))
        values *= self.line_weight
        if self.blend_weight and blend_table is not None:
            leads = np.pad(blend_table - self.blend_means, ((0, 0), (0, offer.sizes[0] - len(self.blend_means))))
            values += self.blend_weight * offer.from_table(leads)
        return values


@dataclass
class StackedScores(ScoreRange):
    stack: Stack
    intervals: Intervals | None = None


@dataclass
class StackedChoice(Calibration):
    """One subgroup. Its utilities are those of a stack plus `score_weight` times the standardised expected scores."""

    label_features: np.ndarray
    utilities: Stack
    scores: StackedScores | None
    score_weight: float

    def line_forecast(self, offer: Offer, X: np.ndarray, blend_tables: Forecast, wanted: Set[Output]) -> Forecast:
        variables, scores = _Variables(offer, X, self.label_features), self.scores
        utilities = self.utilities.values(variables, blend_tables.utilities)
        if scores is None:
            return self.forecast(offer, utilities, wanted)
        standardised = scores.stack.values(variables, blend_tables.scores)
        result = self.forecast(offer, utilities + self.score_weight * standardised, wanted)
        result.scores = scores.expected(standardised)
        if scores.intervals:
            result.interval = scores.intervals.around(result.scores, scores.lowest, scores.highest)
        return result


@dataclass
class LineBlend(State):
    """A choice for each subgroup of `widths` labels. An ordinal target has none, and is left to the `blend`."""

    widths: list[int]
    choices: list[StackedChoice | None]
    blend: Blend | None

    kind: ClassVar[str] = "lines"
    offers: ClassVar[frozenset[Output]] = Blend.offers

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        all_labels, tables = Offer(self.widths, len(inputs)), Forecast()
        if self.blend:
            tables = self.blend.forecast(replace(inputs, offer=all_labels), {"costs", "utilities", "scores"})
            tables = tables.mapped(all_labels.table)
        forecasts = []
        for index, choice in enumerate(self.choices):
            offer = inputs.offer.subgroups(index)
            own = tables.mapped(itemgetter(np.s_[:, all_labels.labels_of(index)]))
            forecasts.append(
                choice.line_forecast(offer, inputs.X, own, wanted) if choice else own.mapped(offer.from_table)
            )
        return Forecast.joined(forecasts, inputs.offer)

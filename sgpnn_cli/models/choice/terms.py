"""A linear model of a line, over terms that are products of two factors. It predicts with NumPy alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sgpnn_cli.rankings.offers import Lines


@dataclass
class Variables:
    """All that is known of some lines, numbered in this order: line features, row features, label features, labels.

    A label's variable is 1 on its own lines. A label beyond `label_features` is new, and its features count as 0.
    """

    lines: Lines
    X: np.ndarray
    label_features: np.ndarray  # training's labels × features

    @cached_property
    def starts(self) -> np.ndarray:
        """The number of the first row feature, of the first label feature, and of the first label."""
        return np.cumsum([self.lines.values.shape[1], self.X.shape[1], self.label_features.shape[1]])

    def column(self, variable: int) -> np.ndarray:
        """One variable's value on each line."""
        first_row_feature, first_label_feature, first_label = self.starts
        if variable < first_row_feature:
            return self.lines.values[:, variable]
        if variable < first_label_feature:
            return self.X[:, variable - first_row_feature][self.lines.rows]
        if variable < first_label:
            return self.per_label(self.label_features[:, variable - first_label_feature])
        return (self.lines.labels == variable - first_label).astype(np.float32)

    def per_label(self, values: np.ndarray) -> np.ndarray:
        """Each line's value from those of training's labels, and 0 for a new label."""
        return np.append(values, 0)[np.minimum(self.lines.labels, len(values))]


@dataclass(frozen=True)
class Factor:
    """A function of one variable x: `offset` + `slope` · x + `bend` · max(x − `knot`, 0)."""

    variable: int
    offset: float
    slope: float
    bend: float = 0.0
    knot: float = 0.0

    def of(self, variables: Variables) -> np.ndarray:
        x = variables.column(self.variable)
        straight = self.offset + self.slope * x
        return straight + self.bend * np.maximum(x - self.knot, 0) if self.bend else straight


ONE = Factor(variable=0, offset=1.0, slope=0.0)


@dataclass(frozen=True)
class ChoiceTerm:
    """The product of two factors. In a main effect, the second is 1."""

    first: Factor
    second: Factor = ONE

    def of(self, variables: Variables) -> np.ndarray:
        return self.first.of(variables) * self.second.of(variables)


@dataclass
class LineModel:
    """A line's value is its label's constant plus each term times its coefficient. Nameless labels have no constant."""

    constants: np.ndarray
    terms: list[ChoiceTerm]
    coefficients: np.ndarray

    def of(self, variables: Variables) -> np.ndarray:
        values = variables.per_label(self.constants).astype(np.float64)
        for term, coefficient in zip(self.terms, self.coefficients, strict=True):
            values += coefficient * term.of(variables)
        return values

"""Line features as the terms of a linear model: a number as it is, and each category against a reference."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack

from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.variables import YES_NO, Variable, line_numbers, variable
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.stats.likelihood import Likelihood
from sgpnn_cli.stats.sums import summing

_NEGLIGIBLE = 1e-8  # of a term's sum of squares: what rounding leaves of a term that repeats others


@dataclass(frozen=True)
class Term:
    """One column of the model, such as `price` or `brand: sony against canon`.

    A number is (value − `centre`) / `unit`, and 0 where it is empty. A category is 1 where the feature has that
    `level`, and 0 elsewhere.
    """

    name: str
    feature: str
    level: float | None = None
    centre: float = 0.0
    unit: float = 1.0

    def column(self, values: np.ndarray) -> np.ndarray:
        """The term for some values of its feature's `Variable`."""
        if self.level is None:
            return np.nan_to_num((values - self.centre) / self.unit)
        return (np.isnan(values) if np.isnan(self.level) else values == self.level).astype(float)


def terms_of(feature: Variable) -> list[Term]:
    """A feature's terms: none if it does not vary. The reference is the most common category, and yes counts as 1."""
    if feature.levels and feature.levels != YES_NO:
        levels, counts = np.unique(feature.values, return_counts=True)
        most_common = np.where(np.isnan(levels), 0, counts).argmax()
        reference, others = levels[most_common], np.delete(levels, most_common)
        against = feature.text(reference)
        return [
            Term(f"{feature.name}: {feature.text(category)} against {against}", feature.name, category)
            for category in others
        ]
    known = feature.values[~np.isnan(feature.values)]
    if not len(known) or not np.ptp(known):
        return []
    return [Term(feature.name, feature.name, centre=known.mean(), unit=known.std())]


@dataclass(frozen=True)
class LineTerms:
    """The `terms` that a sample can estimate, and the names of the `redundant` ones that it cannot."""

    terms: list[Term]
    redundant: list[str]

    @classmethod
    def of(cls, sample: Sample) -> "LineTerms":
        data = sample.data
        if data.lines is None:
            return cls([], [])
        terms = [term for _, column in data.lines.values.items() for term in terms_of(variable(data, column))]
        likelihood = Likelihood.of_table(data.ranks, data.sizes)
        is_new = _adds_information(sample, likelihood, cls(terms, []).of_cells(data, likelihood))
        kept = [term for term, new in zip(terms, is_new, strict=True) if new]
        return cls(kept, [term.name for term, new in zip(terms, is_new, strict=True) if not new])

    def of_lines(self, data: Dataset) -> csr_array:
        """The data's lines × terms."""
        assert data.lines is not None
        values = {name: variable(data, column).values for name, column in data.lines.values.items()}
        return csr_array(hstack([csc_array(term.column(values[term.feature])[:, None]) for term in self.terms]))

    def of_cells(self, data: Dataset, likelihood: Likelihood) -> csr_array:
        """The likelihood's cells × terms."""
        if not self.terms:
            return csr_array((len(likelihood.rows), 0))
        return self.of_lines(data)[line_numbers(data, likelihood.rows, likelihood.labels)]


def _adds_information(sample: Sample, likelihood: Likelihood, terms: csr_array) -> np.ndarray:
    """For each term, whether it tells the labels of a ranking apart in a way that the labels and earlier terms do not.

    It eliminates one column after the other from their sums of squares within the rankings, as Gauss would.
    """
    design = terms if sample.nameless else csr_array(hstack([likelihood.constants(), terms]))
    subgroup = np.repeat(np.arange(len(likelihood.widths)), likelihood.widths)[likelihood.labels]
    _, ranking, length = np.unique(
        likelihood.rows * len(likelihood.widths) + subgroup, return_inverse=True, return_counts=True
    )
    totals = summing(ranking, len(length), length[ranking] ** -0.5) @ design
    squares = (design.T @ design).toarray()
    within = squares - (totals.T @ totals).toarray()
    is_new = np.zeros(len(within), bool)
    for column in range(len(within)):
        left = within[column, column]
        is_new[column] = left > _NEGLIGIBLE * squares[column, column]
        if is_new[column]:
            later = slice(column + 1, None)
            within[later, later] -= np.outer(within[later, column], within[column, later] / left)
    return is_new[len(is_new) - terms.shape[1] :]

"""Line features and places as the terms of a linear model: a number as it is, and each category against a reference."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack

from sgpnn_cli.explanation.algebra import gram, solve
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.variables import YES_NO, Variable, line_features, line_variables
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.stats.sums import summing

_NEGLIGIBLE = 1e-8  # of a term's sum of squares: what rounding leaves of a term that repeats others
_TOLERANCE = 1e-7  # of the regression on the labels; it leaves far less than that


@dataclass(frozen=True)
class Term:
    """One column of the model, such as `price` or `brand: sony against canon`.

    A number is (value − `centre`) / `unit`, and 0 where it is empty. A category is 1 where the feature has that
    `level`, and 0 elsewhere. Its `contrast` names that level and the reference.
    """

    name: str
    feature: str
    level: float | None = None
    centre: float = 0.0
    unit: float = 1.0
    contrast: tuple[str, ...] = ()

    @property
    def marks_empty(self) -> bool:
        return self.level is not None and bool(np.isnan(self.level))

    def column(self, values: np.ndarray) -> np.ndarray:
        """The term for some values of its feature's `Variable`."""
        if self.level is None:
            return np.nan_to_num((values - self.centre) / self.unit)
        return (np.isnan(values) if self.marks_empty else values == self.level).astype(float)


def terms_of(feature: Variable) -> list[Term]:
    """A feature's terms: none if it does not vary. The reference is the most common category, and yes counts as 1."""
    if feature.levels and feature.levels != YES_NO:
        levels, counts = np.unique(feature.values, return_counts=True)
        most_common = np.where(np.isnan(levels), 0, counts).argmax()
        reference, others = levels[most_common], np.delete(levels, most_common)
        contrasts = [(feature.text(category), feature.text(reference)) for category in others]
        return [
            Term(f"{feature.name}: {' against '.join(contrast)}", feature.name, category, contrast=contrast)
            for category, contrast in zip(others, contrasts, strict=True)
        ]
    known = feature.values[~np.isnan(feature.values)]
    if not len(known) or not np.ptp(known):
        return []
    return [Term(feature.name, feature.name, centre=known.mean(), unit=known.std())]


@dataclass(frozen=True)
class LineTerms:
    """The terms that a sample can estimate, and the names of the `redundant` terms of features, which it cannot."""

    features: list[Term]
    places: list[Term]
    redundant: list[str]

    @classmethod
    def of(cls, sample: Sample) -> "LineTerms":
        data, names = sample.data, line_features(sample.data)
        terms = [term for feature in line_variables(data).values() for term in terms_of(feature)]
        if not terms:
            return cls([], [], [])
        # Empty cells come last and give way in silence: the line for "none of these" has one in every feature.
        tried = sorted(terms, key=lambda term: term.marks_empty)
        is_new = _adds_information(sample, _columns(tried, data))
        new = {term.name for term, adds in zip(tried, is_new, strict=True) if adds}
        features = [term for term in terms if term.feature in names]
        return cls(
            [term for term in features if term.name in new],
            [term for term in terms[len(features) :] if term.name in new],
            [term.name for term in features if term.name not in new and not term.marks_empty],
        )

    @property
    def terms(self) -> list[Term]:
        return self.features + self.places

    def of_lines(self, data: Dataset) -> csr_array:
        """The data's lines × terms."""
        return _columns(self.terms, data)


def _columns(terms: list[Term], data: Dataset) -> csr_array:
    variables = line_variables(data)
    columns = [csc_array(term.column(variables[term.feature].values)[:, None]) for term in terms]
    return csr_array(hstack(columns) if terms else (data.offer.line_count, 0))


def _adds_information(sample: Sample, terms: csr_array) -> np.ndarray:
    """For each term, whether it tells the lines of a ranking apart in a way that the labels and earlier terms do not.

    Their sums of squares within the rankings first lose what the labels explain. Then one term after the other is
    eliminated, as Gauss would.
    """
    offer, lines = sample.data.offer, np.flatnonzero(sample.compared)
    ranking = offer.line_rankings[lines]
    totals = summing(ranking, ranking.max() + 1, np.bincount(ranking)[ranking] ** -0.5)
    terms = terms[lines]
    lengths = np.sqrt(terms.power(2).sum(axis=0))
    terms = csr_array(terms.multiply(1 / np.where(lengths, lengths, 1)))
    within = gram(terms) - gram(totals @ terms)
    if not sample.nameless:
        labels = summing(offer.labels[lines], sum(offer.sizes))
        counts, shares = labels.sum(axis=1), labels @ totals.T
        products = (labels @ terms - shares @ (totals @ terms)).toarray().T
        slopes = solve(lambda x: counts * x - shares @ (shares.T @ x), counts.clip(1), products, _TOLERANCE)
        within -= products @ slopes.T
    is_new = np.zeros(len(within), bool)
    for column in range(len(within)):
        left = within[column, column]
        is_new[column] = left > _NEGLIGIBLE
        if is_new[column]:
            later = slice(column + 1, None)
            within[later, later] -= np.outer(within[later, column], within[column, later] / left)
    return is_new

"""Line features and places as the terms of a linear model: a number as it is, and each category against a reference."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack

from sgpnn_cli.explanation.algebra import gram, solve
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.variables import Variable, line_features, line_variables
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.stats.sums import summing

_NEGLIGIBLE = 1e-8  # of a term's sum of squares: what rounding leaves of a term that repeats others
_TOLERANCE = 1e-7  # of the regression on the labels; it leaves far less than that


@dataclass(frozen=True)
class Term:
    """One column of the model, such as `price` or `brand: sony against canon`.

    A number is (value − `centre`) / `unit`, and 0 where it is empty. A category is 1 where the feature has that
    `level`, and 0 elsewhere. Its `contrast` names that level and the reference. A term with a `label` is 0 in the
    lines of other labels.
    """

    name: str
    feature: str
    level: float | None = None
    centre: float = 0.0
    unit: float = 1.0
    contrast: tuple[str, ...] = ()
    label: int | None = None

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
    if feature.is_category:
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
    """The terms that a sample can estimate, and the `redundant` terms of features, which it cannot.

    Each of those comes with the terms that decide it. It has none if the labels do, or if it never varies in a row.
    """

    features: list[Term]
    places: list[Term]
    redundant: dict[Term, list[Term]]

    @classmethod
    def of(cls, sample: Sample) -> "LineTerms":
        return cls.among(sample, [term for each in line_variables(sample.data).values() for term in terms_of(each)])

    @classmethod
    def among(cls, sample: Sample, terms: list[Term]) -> "LineTerms":
        if not terms:
            return cls([], [], {})
        # Empty cells come last and give way in silence: the line for "none of these" has one in every feature.
        tried = sorted(terms, key=lambda term: term.marks_empty)
        deciding = _deciding_terms(_products_within(sample, _columns(tried, sample.data)))
        redundant = {tried[term]: [tried[other] for other in others] for term, others in deciding.items()}
        names = line_features(sample.data)
        return cls(
            [term for term in terms if term not in redundant and term.feature in names],
            [term for term in terms if term not in redundant and term.feature not in names],
            {term: others for term, others in redundant.items() if term.feature in names and not term.marks_empty},
        )

    @property
    def terms(self) -> list[Term]:
        return self.features + self.places

    def of_lines(self, data: Dataset) -> csr_array:
        """The data's lines × terms."""
        return _columns(self.terms, data)


def _columns(terms: list[Term], data: Dataset) -> csr_array:
    variables = line_variables(data)
    columns = []
    for term in terms:
        column = term.column(variables[term.feature].values)
        if term.label is not None:
            column *= data.offer.labels == term.label
        columns.append(csc_array(column[:, None]))
    return csr_array(hstack(columns) if terms else (data.offer.line_count, 0))


def _products_within(sample: Sample, terms: csr_array) -> np.ndarray:
    """Terms × terms, scaled to length 1: their sums of products within the rankings, less what the labels explain."""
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
    return within


def _deciding_terms(products: np.ndarray) -> dict[int, np.ndarray]:
    """For each term that says nothing beyond earlier ones, those that decide it. They are eliminated as Gauss would."""
    left, kept, found = products.copy(), [], {}
    for term in range(len(products)):
        if left[term, term] > _NEGLIGIBLE:
            later = slice(term + 1, None)
            left[later, later] -= np.outer(left[later, term], left[term, later] / left[term, term])
            kept.append(term)
        else:
            factors = np.linalg.solve(products[np.ix_(kept, kept)], products[kept, term])
            found[term] = np.array(kept, int)[factors**2 * products[kept, kept] > _NEGLIGIBLE]
    return found

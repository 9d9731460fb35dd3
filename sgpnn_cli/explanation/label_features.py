"""Which features of the labels go with their worths.

A label feature has one value per label, so the labels are its observations, however many rows rank them. The worths
are regressed on the features by least squares, and the interval comes from how far the labels scatter around the fit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.terms import Term, terms_of
from sgpnn_cli.explanation.variables import Variable, readable_variables
from sgpnn_cli.explanation.worths import coefficient_table
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.stats.sums import summing

_LABELS_PER_PARAMETER = 2  # with fewer, a joint fit leaves too little scatter to judge it by


@dataclass(frozen=True)
class _Feature:
    """A label feature's terms, their `columns` (labels × terms), and the observation that each label belongs to."""

    terms: list[Term]
    columns: np.ndarray
    observations: np.ndarray

    @property
    def observes_labels(self) -> bool:
        return self.observations.max() + 1 == len(self.observations)


def label_coefficients(data: Dataset, worths: np.ndarray) -> Iterator[pd.DataFrame]:
    """Rows of `Explanation.coefficients`. Each subgroup has its own, as it has its own worths."""
    if data.label_features is None or data.offer.nameless:
        return
    for group, at in zip(data.subgroups, slices(data.sizes), strict=True):
        compared = ~np.isnan(worths[at])
        if compared.any():
            features = _features(readable_variables(data, data.label_features.iloc[at][compared]))
            prefix = f"{group.name}." if len(data.subgroups) > 1 else ""
            for table in _regressions(features, worths[at][compared]):
                yield table.add_prefix(prefix, axis=0)


def _features(variables: list[Variable]) -> list[_Feature]:
    """The features that vary, but for categories that only name each label, or rename an earlier feature's."""
    partitions: dict[str, np.ndarray] = {}
    for feature in variables:
        partition = pd.factorize(feature.values, use_na_sentinel=False)[0]
        earlier = np.arange(len(partition)), *partitions.values()
        if feature.levels and not any(np.array_equal(partition, other) for other in earlier):
            partitions[feature.name] = partition

    features = []
    for feature in variables:
        terms = terms_of(feature)
        if terms and (feature.name in partitions or not feature.levels):
            columns = np.column_stack([term.column(feature.values) for term in terms])
            features.append(_Feature(terms, columns, _observations(feature, partitions)))
    return features


def _observations(feature: Variable, partitions: dict[str, np.ndarray]) -> np.ndarray:
    """Each label's observation of a feature: the label itself, or the category of another feature that decides it.

    Where twenty labels combine four bases with five solvents, a base's weight has four observations.
    """
    value = pd.factorize(feature.values, use_na_sentinel=False)[0]
    for name, category in sorted(partitions.items(), key=lambda item: item[1].max()):
        combinations = len(np.unique(category * len(value) + value))
        if name != feature.name and combinations == category.max() + 1:
            return category
    return np.arange(len(value))


def _regressions(features: list[_Feature], worths: np.ndarray) -> Iterator[pd.DataFrame]:
    """One joint fit where the labels are enough to tell the features apart, and otherwise a fit for each feature."""
    of_labels = [feature for feature in features if feature.observes_labels]
    if of_labels:
        terms = [term for feature in of_labels for term in feature.terms]
        joint = replace(of_labels[0], terms=terms, columns=np.hstack([feature.columns for feature in of_labels]))
        enough = len(worths) >= _LABELS_PER_PARAMETER * (len(terms) + 1)
        if enough and np.linalg.matrix_rank(joint.columns - joint.columns.mean(axis=0)) == len(terms):
            yield from _least_squares(joint, worths, "joint")
            features = [feature for feature in features if not feature.observes_labels]
    for feature in features:
        yield from _least_squares(feature, worths, "alone")


def _least_squares(feature: _Feature, worths: np.ndarray, model: str) -> Iterator[pd.DataFrame]:
    """The regression of the observations' mean worths on the feature. Nothing if it would fit them all exactly."""
    sizes = np.bincount(feature.observations)
    freedom = len(sizes) - len(feature.terms) - 1
    if freedom < 1:
        return
    mean = summing(feature.observations, len(sizes), 1 / sizes[feature.observations])
    X, y = mean @ feature.columns, mean @ worths
    X, y = X - X.mean(axis=0), y - y.mean()
    inverse = np.linalg.inv(X.T @ X)
    slopes = inverse @ X.T @ y
    variance = np.square(y - X @ slopes).sum() / freedom
    names, units = [term.name for term in feature.terms], np.array([term.unit for term in feature.terms])
    errors = np.sqrt(variance * np.diag(inverse))
    yield coefficient_table(names, slopes / units, errors / units, freedom, "label", model)

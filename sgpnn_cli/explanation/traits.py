"""What sets each class apart, in words: its tastes, and the features of its members."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from sgpnn_cli.explanation.attributes import Attribute
from sgpnn_cli.explanation.classes import Classes
from sgpnn_cli.explanation.mixture import Mixture
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.variables import Variable, readable_variables

_MOST_TASTES, _MOST_FEATURES = 4, 2  # that are named for a class
_SMALLEST_SHARE = 0.25  # of the class's largest difference in taste
_LEVEL = 0.01  # the chance that any feature is named where none goes with a class
_MOST_LEVELS = 30  # of a category; the rarer ones have too few ids
_FEWEST_EXPECTED = 5  # ids of a class with a category, and without it, for the normal approximation


class _Difference(NamedTuple):
    """By how many standard errors a class stands out in a feature."""

    number: int
    feature: str
    z: float
    text: str


def traits(classes: Classes, sample: Sample, attributes: list[Attribute]) -> pd.DataFrame:
    """The table of `Explanation.class_traits`."""
    count = len(classes.mixture.shares)
    if count == 1 or not attributes:
        return pd.DataFrame(columns=["tastes", "features"])
    columns = {"tastes": _tastes(classes.mixture, attributes), "features": _features(classes.members, count, sample)}
    return pd.DataFrame(columns, pd.RangeIndex(1, count + 1, name="class"))


def _tastes(mixture: Mixture, attributes: list[Attribute]) -> list[str]:
    """For each class, where its part-worths lie farthest from the mean of all."""
    mean = mixture.shares @ mixture.parameters
    texts = []
    for own in mixture.parameters:
        tastes = sorted((taste for each in attributes for taste in _gaps(each, own, mean)), reverse=True)
        named: dict[str, list[str]] = {}
        for gap, phrase, name in tastes[:_MOST_TASTES]:
            if gap >= _SMALLEST_SHARE * tastes[0][0]:
                named.setdefault(phrase, []).append(name)
        texts.append("; ".join(phrase.format(", ".join(names)) for phrase, names in named.items()))
    return texts


def _gaps(attribute: Attribute, own: np.ndarray, mean: np.ndarray) -> Iterator[tuple[float, str, str]]:
    """How far a class's `own` parameters put an attribute's levels from the `mean`, each with a phrase and a name."""
    if len(attribute.levels) == 1:
        gap = attribute.centred[0] @ (own - mean)
        yield abs(gap), f"picks {{}} {'more' if gap > 0 else 'less'} readily", f"“{attribute.name}”"
    elif attribute.known.sum() < 2:
        return
    elif attribute.is_number or len(attribute.levels) == 2:
        # For a number, one standard deviation, since a few outliers can make its range huge.
        rise = np.sign(attribute.design[-1] - attribute.design[0]) if attribute.is_number else attribute.centred[-1]
        gap, ends = abs(rise @ (own - mean)), attribute.titles
        if len(ends) > 2 or np.isnan(attribute.chosen).all():
            ends = [f"low {attribute.name}", f"high {attribute.name}"]
        if abs(rise @ own) > abs(rise @ mean):
            yield gap, "cares more for {}", ends[-1 if rise @ own > 0 else 0]
        else:
            yield gap, "cares less about {}", attribute.name
    else:
        for title, gap in zip(attribute.titles, np.nan_to_num(attribute.centred @ (own - mean)), strict=True):
            yield abs(gap), "likes {} more" if gap > 0 else "likes {} less", title


def _features(members: np.ndarray, count: int, sample: Sample) -> list[str]:
    """For each class, the row features in which its members differ most clearly from the other ids."""
    variables = readable_variables(sample.data, sample.data.X)
    tests = [test for each in variables for test in _differences(each, members, sample)]
    least_z = -ndtri(_LEVEL / 2 / max(len(tests), 1))  # as Bonferroni would
    named: list[dict[str, str]] = [{} for _ in range(count)]
    for test in sorted(tests, key=lambda test: -test.z):
        if test.z > least_z and len(named[test.number]) < _MOST_FEATURES:
            named[test.number].setdefault(test.feature, test.text)
    return ["; ".join(texts.values()) for texts in named]


def _differences(feature: Variable, members: np.ndarray, sample: Sample) -> Iterator[_Difference]:
    """For a number, or each of its categories, and each class: a rank-sum test, which no outlier can sway."""
    counts = pd.Series(feature.values).value_counts()
    is_category = bool(feature.levels) or len(counts) <= 2
    columns = {feature.name: feature.values}
    if is_category:
        levels = counts.index[:_MOST_LEVELS]
        columns = {f"{feature.name} is {feature.text(level)}": feature.values == level for level in levels}
    of_ids = pd.DataFrame(columns, dtype=float).groupby(sample.ids).mean()

    def shown(mean: float) -> str:
        if is_category:
            return f"{mean:.0%}"
        return feature.text(round(mean) if feature.is_date or abs(mean) >= 100 else float(f"{mean:.3g}"))

    for name, column in of_ids.items():
        known = column.dropna()
        values, weights, classes = known.to_numpy(), sample.id_weights[known.index], members[known.index]
        ranks, unusual = known.rank().to_numpy() - (len(known) + 1) / 2, (known != known.median()).mean()
        for number, size in enumerate(np.bincount(classes)):
            if not min(size, len(known) - size) * unusual >= _FEWEST_EXPECTED:
                continue
            inside = classes == number
            z = ranks[inside].sum() / np.sqrt(ranks.var() * size * (1 - size / len(known)))
            own, overall = np.average(values[inside], weights=weights[inside]), np.average(values, weights=weights)
            # Of a category, only its abundance is named: that says more than "few are from the north".
            strength = z if is_category else abs(z)
            yield _Difference(number, feature.name, strength, f"{name}: {shown(own)} (all: {shown(overall)})")

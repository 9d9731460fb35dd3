"""Which segments of the rows differ: a small tree with a Plackett–Luce model in each leaf."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.instability import BinnedFeature, Instability
from sgpnn_cli.explanation.model import ROUGH, WorthModel
from sgpnn_cli.explanation.ratings import fit_with_ratings
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.terms import LineTerms
from sgpnn_cli.explanation.variables import EMPTY, Variable, readable_variables
from sgpnn_cli.rankings.forms import canonical, readable, slices

LEVEL = 0.01  # of each split's test
_MOST_SPLITS = 3  # on the way to a segment; a longer rule is hard to read
_FEWEST_IDS, _SMALLEST_SHARE = 10, 0.05  # of a segment
_RARE_IDS, _RARE_SHARE = 5, 0.01  # a category with fewer of the ids is rare
_LISTED = 3  # beyond this many categories, a rule names those that it leaves out, if they are fewer
_TIE_DECIMALS = 4  # worths that agree this far differ only by the error of a rough fit


@dataclass(frozen=True)
class _Step:
    """One side of a split, on the way from the root to a segment. `rows` took it, and `others` did not.

    The left side of a number goes up to the `cut`, which is NaN if only the empty cells are set apart.
    """

    feature: Variable
    cut: float
    is_left: bool
    rows: np.ndarray
    others: np.ndarray
    p: float


class SegmentTree:
    """The search for segments. Its `variables` are the features that can leave enough ids on two sides."""

    def __init__(self, sample: Sample, line_terms: LineTerms, may_split: bool = True) -> None:
        self.sample, self.line_terms = sample, line_terms
        self.fewest = max(_FEWEST_IDS, int(_SMALLEST_SHARE * sample.id_count))
        variables = (_without_rare(feature, sample.ids) for feature in readable_variables(sample.data, sample.data.X))
        self.variables = [
            feature for feature in variables if may_split and _can_divide(feature, sample.ids, self.fewest)
        ]
        self.binned = [BinnedFeature.of(feature) for feature in self.variables]

    def segments(self, rng: np.random.Generator) -> pd.DataFrame:
        """A row per leaf, as in `Explanation.segments`."""
        records = [self._record(rows, path) for rows, path in self._leaves(np.arange(len(self.sample)), [], rng)]
        return pd.DataFrame(records, pd.RangeIndex(1, len(records) + 1, name="segment"))

    def _leaves(
        self, rows: np.ndarray, path: list[_Step], rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, list[_Step]]]:
        """The rows of each segment below a node, and the path to it."""
        steps = self._best_split(rows, rng) if self.variables and len(path) < _MOST_SPLITS else []
        if not steps:
            yield rows, path
        for step in steps:
            yield from self._leaves(step.rows, [*path, step], rng)

    def _best_split(self, rows: np.ndarray, rng: np.random.Generator) -> list[_Step]:
        """The two sides of the best split of these rows, among the features that pass the test, if there is one.

        The test cannot choose among those: it gives a strong feature and its weaker proxy about the same statistic.
        """
        instability = Instability(WorthModel.fit(self.sample.take(rows), self.line_terms, ROUGH))
        _, p_values = instability.test(self.binned, rows, rng)
        best, steps = 0.0, []
        for feature, p in zip(self.variables, p_values, strict=True):
            if p > LEVEL:
                continue
            values = feature.values[rows]
            statistic, left = instability.split(feature, values, self.fewest)
            if left is not None and statistic > best:
                step = _Step(feature, _cut(values[left], values[~left]), True, rows[left], rows[~left], p)
                best, steps = statistic, [step, replace(step, is_left=False, rows=step.others, others=step.rows)]
        return steps

    def _record(self, rows: np.ndarray, path: list[_Step]) -> dict[str, Any]:
        model = fit_with_ratings(self.sample.take(rows), self.line_terms, ROUGH)
        conditions, weights = _conditions(path), self.sample.data.weights
        record = {
            "rule": " and ".join(f"{name} {text}" for name, text in conditions.items()) or "all rows",
            "rows": len(rows),
            "weight": float(len(rows)) if weights is None else weights[rows].sum(),
            "order": "" if self.sample.nameless else _order(model),
            "conditions": conditions,
            "p": path[-1].p if path else np.nan,
        }
        record |= dict(zip("worth." + self.sample.labels[model.constants], model.worths, strict=True))
        names = [f"coefficient.{term.name}" for term in self.line_terms.terms]
        return record | dict(zip(names, model.coefficients, strict=True))


def _cut(left: np.ndarray, right: np.ndarray) -> float:
    """The number with the fewest digits that no value on the left exceeds, and that all on the right do."""
    low, high = float(np.fmax.reduce(left)), float(np.fmin.reduce(right))
    if not low < high:  # as where one side has only empty cells
        return np.nan
    magnitude = int(np.log10(max(abs(low), abs(high))))
    for digits in range(-magnitude - 1, 17 - magnitude):  # a float has at most 17 digits
        for candidate in (round(low, digits), round((low + high) / 2, digits)):
            if low <= candidate < high:
                return candidate
    return low


def _order(model: WorthModel) -> str:
    """The leading labels by their worths, such as `tea > coffee = juice`."""
    data, worths = model.sample.data, np.full(len(model.worths), np.nan)
    worths[model.leading] = model.worths[model.leading].round(_TIE_DECIMALS)
    orders = {
        group.name: readable(canonical(-worths[None, at])[0], group.labels)
        for group, at in zip(data.subgroups, slices(data.sizes), strict=True)
    }
    return "; ".join(f"{name}: {order}" if len(orders) > 1 else order for name, order in orders.items())


def _can_divide(feature: Variable, ids: np.ndarray, fewest: int) -> bool:
    """Whether the rows with the feature's most common value leave `fewest` ids, and there is room for two segments."""
    _, level, counts = np.unique(feature.values, return_inverse=True, return_counts=True)
    others = len(np.unique(ids[level != counts.argmax()]))
    ids_with_values = len(np.unique(ids * len(counts) + level))  # an id whose rows differ can be in both segments
    return others >= fewest and ids_with_values >= 2 * fewest


def _without_rare(feature: Variable, ids: np.ndarray) -> Variable:
    """The feature with its rare categories as one. A split that sorted them one by one would fit noise."""
    if not feature.levels:
        return feature
    ids_per_level = pd.Series(ids).groupby(feature.values).nunique()
    rare = ids_per_level.index[ids_per_level < max(_RARE_IDS, _RARE_SHARE * (ids.max() + 1))]
    if len(rare) < 2:
        return feature
    values = np.where(np.isin(feature.values, rare), len(feature.levels), feature.values)
    return replace(feature, values=values, levels=(*feature.levels, "a rare value"))


def _conditions(path: list[_Step]) -> dict[str, str]:
    """What the path says of each feature, such as `over 45` or `is north`."""
    return {step.feature.name: _condition(step.feature, path) for step in path}


def _condition(feature: Variable, path: list[_Step]) -> str:
    steps = [step for step in path if step.feature is feature]
    inside = np.unique(feature.values[steps[-1].rows])
    known = inside[~np.isnan(inside)]
    is_one_whole_number = len(known) <= 1 and not (known % 1).any()
    if feature.levels or is_one_whole_number:
        outside = np.unique(feature.values[np.concatenate([step.others for step in steps])])
        if len(inside) > max(len(outside), _LISTED):
            return f"is not {_any_of(feature, outside)}"
        return f"is {_any_of(feature, inside)}"

    cuts = [step for step in steps if not np.isnan(step.cut)]
    bounds = []
    if lower := [step.cut for step in cuts if not step.is_left]:
        bounds.append(f"{'after' if feature.is_date else 'over'} {feature.text(max(lower))}")
    if upper := [step.cut for step in cuts if step.is_left]:
        bounds.append(f"up to {feature.text(min(upper))}")
    text = ", ".join(bounds) or f"is not {EMPTY}"
    return text if len(known) == len(inside) else f"{text} (or {EMPTY})"


def _any_of(feature: Variable, values: np.ndarray) -> str:
    """Such as `north, east or west`."""
    *others, last = (f"“{text}”" if "," in text else text for text in map(feature.text, values))
    return f"{', '.join(others)} or {last}" if others else last

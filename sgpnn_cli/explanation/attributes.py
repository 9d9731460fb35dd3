"""The attributes of a choice study: each level's part-worth, and how much each attribute matters."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.covariance import Contrasts
from sgpnn_cli.explanation.model import WorthModel
from sgpnn_cli.explanation.people import People
from sgpnn_cli.explanation.variables import Variable, line_features, line_variables, name_of_labels
from sgpnn_cli.rankings.forms import slices

MOST_LEVELS = 12  # a number with more values is given by its two ends
_COLUMNS = ["attribute", "level", "worth", "low", "high", "chosen", "number"]


@dataclass(frozen=True)
class Attribute:
    """A line feature, the labels of a subgroup, or "none". All arrays have a row for each of its `levels`.

    `design` is what the level adds to a line's row of the design, in the model's `described` parameters. It is NaN for
    a level that the model could not tell apart from other attributes. `numbers` is NaN for a category. `chosen` is the
    share of the level's lines that came first, and `offered` their weight.
    """

    name: str
    levels: list[str]
    numbers: np.ndarray
    design: np.ndarray
    chosen: np.ndarray
    offered: np.ndarray
    speak_for_themselves: bool = False  # as labels do, which need no attribute's name

    @property
    def is_number(self) -> bool:
        return not np.isnan(self.numbers).any()

    @property
    def titles(self) -> list[str]:
        return [level if self.speak_for_themselves else f"{self.name} {level}" for level in self.levels]

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.design).any(axis=1)

    @property
    def average(self) -> np.ndarray:
        """The mean of the known levels' rows."""
        return self.design[self.known].sum(axis=0) / max(self.known.sum(), 1)

    @property
    def centred(self) -> np.ndarray:
        """The contrasts that give the part-worths. "None" has a single level, which stands against the average."""
        return self.design - self.average if len(self.levels) > 1 else self.design


class Attributes:
    """What a model's products differ in. The lines of "none of these" are no products."""

    def __init__(self, model: WorthModel) -> None:
        sample, data = model.sample, model.sample.data
        self.model, self._none = model, data.recipe.get("none", "")
        self._weights = sample.weights[data.offer.rows] * sample.compared
        self._firsts, self._is_none = sample.first_places, sample.data.is_none

        of_lines = {name: self._of_variable(variable) for name, variable in line_variables(data).items()}
        labels = [] if sample.nameless or sample.has_many_labels else self._of_labels()
        features = [of_lines[name] for name in line_features(data)]
        self.of_products = [attribute for attribute in labels + features if len(attribute.levels) > 1]
        self.with_none = self.of_products.copy()
        if self._weights[self._is_none].any() and not sample.has_many_labels:
            self.with_none.append(self._of_none([*labels, *of_lines.values()]))

    def part_worths(self, contrasts: Contrasts) -> pd.DataFrame:
        """The table of `Explanation.part_worths`."""
        tables = [
            contrasts.intervals(each.centred).assign(
                attribute=each.name, level=each.levels, chosen=each.chosen, number=each.numbers
            )
            for each in self.with_none
        ]
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
        return table.rename(columns={"value": "worth"}).reindex(columns=_COLUMNS)

    def importance(self, people: People) -> pd.DataFrame:
        """The table of `Explanation.attributes`."""
        known = {each.name: each.design[each.known] for each in self.of_products if each.known.sum() > 1}
        # A single attribute has all the importance, which saves a fit of the people.
        utilities = people.parameters() if len(known) > 1 else self.model.estimate[None, self.model.described]
        ranges = pd.DataFrame({name: np.ptp(utilities @ design.T, axis=1) for name, design in known.items()})
        shares = ranges.div(ranges.sum(axis=1), axis=0).mean()
        return shares.sort_values(ascending=False, kind="stable").rename_axis("attribute").to_frame("importance")

    def close_levels(self, contrasts: Contrasts) -> list[tuple[str, str, str]]:
        """An attribute and two of its levels, wherever the interval of their difference holds 0.

        A number's two ends stand for all of its levels.
        """
        found = []
        for each in (attribute for attribute in self.of_products if len(attribute.levels) <= MOST_LEVELS):
            pairs = np.array([(0, -1)] if each.is_number else list(combinations(range(len(each.levels)), 2)))
            gaps = contrasts.intervals(each.design[pairs[:, 0]] - each.design[pairs[:, 1]])
            is_close = (gaps["low"] <= 0) & (gaps["high"] >= 0)
            found += [(each.name, each.levels[one], each.levels[other]) for one, other in pairs[is_close]]
        return found

    def _of_none(self, others: list[Attribute]) -> Attribute:
        average_product = np.sum([each.average for each in others], axis=0)
        line = self._is_none[self.model.likelihood.lines].argmax()
        design, weights = self.model.design[[line]].toarray() - average_product, self._weights * self._is_none
        chosen, offered = np.array([[np.average(self._firsts, weights=weights)], [weights.sum()]])
        return Attribute(self._none, [self._none], np.array([np.nan]), design, chosen, offered, True)

    def _of_labels(self) -> list[Attribute]:
        model, data, found = self.model, self.model.sample.data, []
        for group, at in zip(data.subgroups, slices(data.sizes), strict=True):
            is_product = (model.likelihood.counts[at] > 0) & (np.array(group.labels) != self._none)
            labels = at.start + np.flatnonzero(is_product)
            name = group.name if len(data.subgroups) > 1 else name_of_labels(data)
            levels = [group.labels[label - at.start] for label in labels]
            design = np.eye(len(model.estimate))[labels]
            numbers, (chosen, offered) = np.full(len(labels), np.nan), self._counts(data.offer.labels, labels)
            found.append(Attribute(name, levels, numbers, design, chosen, offered, len(data.subgroups) == 1))
        return found

    def _of_variable(self, variable: Variable) -> Attribute:
        line_terms = self.model.line_terms
        values = np.unique(variable.values[(self._weights > 0) & ~self._is_none])
        is_category = variable.is_category
        if not is_category:
            values = values[~np.isnan(values)]
        if is_category or len(values) <= MOST_LEVELS:
            counts = self._counts(variable.values, values)
        else:
            values, counts = values[[0, -1]], np.full((2, 2), np.nan)

        design = np.zeros((len(values), len(self.model.estimate[self.model.described])))
        for column, term in enumerate(line_terms.terms, -len(line_terms.terms)):
            if term.feature == variable.name:
                design[:, column] = term.column(values)
        for term in line_terms.redundant:
            if term.feature == variable.name:
                design[term.column(values) > 0 if is_category else slice(None)] = np.nan
        numbers = np.full(len(values), np.nan) if is_category else values
        return Attribute(variable.name, [variable.rounded(value) for value in values], numbers, design, *counts)

    def _counts(self, of_lines: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each of the `values`: the share of its products that came first, and their weight."""
        level = pd.Index(values).get_indexer(of_lines)
        weights = self._weights * ((level >= 0) & ~self._is_none)
        offered = np.bincount(level.clip(0), weights, len(values))[: len(values)]
        chosen = np.bincount(level.clip(0), weights * self._firsts, len(values))[: len(values)]
        return np.array([chosen / offered, offered])

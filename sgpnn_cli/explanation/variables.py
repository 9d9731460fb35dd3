"""The features as a person counts and reads them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.stored.recipes import recipe_of

EMPTY = "empty"
YES_NO = ("no", "yes")  # the levels of a column that holds 0 and 1 for them
_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Variable:
    """One feature's column. Its `values` are numbers, or places in `levels`, with NaN for an empty cell."""

    name: str
    values: np.ndarray
    levels: tuple[str, ...] = ()
    is_date: bool = False
    unit: str = ""

    @property
    def is_category(self) -> bool:
        """Yes and no are not: they count as 1 and 0."""
        return self.levels not in ((), YES_NO)

    def text(self, value: float) -> str:
        """A value as the user's file would write it."""
        if np.isnan(value):
            return EMPTY
        if self.levels:
            return self.levels[int(value)]
        if self.is_date:
            return str(np.datetime64(round(value * _SECONDS_PER_DAY), "s")).removesuffix("T00:00:00")
        gap = " " if self.unit not in ("", "%") else ""
        return f"{value:z.12g}{gap}{self.unit}"

    def rounded(self, value: float) -> str:
        """The `text` with five digits, unless it is a whole number or a date."""
        return self.text(value if self.is_date or value % 1 == 0 else float(f"{value:.5g}"))


def variable(data: Dataset, column: pd.Series) -> Variable:
    """A column of the data's row, line or label features. Categories are sorted, and spelt as in the file."""
    name = str(column.name)
    if column.dtype.kind in "iuf":
        kind = data.recipe.get("kinds", {}).get(name)
        unit = data.recipe.get("units", {}).get(name, "")
        levels = YES_NO if kind == "yes/no" else ()
        return Variable(name, column.to_numpy(float), levels, kind == "date", unit)
    categorical = column.astype("category").cat  # it keeps its categories, so any part of the data numbers them alike
    codes, categories = categorical.codes.to_numpy(), categorical.categories
    spellings = data.spellings.get(name, {})
    texts = [str(spellings.get(category, category)) for category in categories]
    order = sorted(range(len(texts)), key=lambda code: _natural_key(texts[code]))
    place_of_code = np.append(np.argsort(order), np.nan)  # an empty cell has the code -1
    return Variable(name, place_of_code[codes], tuple(texts[code] for code in order))


def _natural_key(text: str) -> str:
    """A key that sorts `t2` before `T10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.lower())


def row_features(data: Dataset) -> dict[str, list[str]]:
    """Each row feature's columns of `X`: several for a molecule or a text, and otherwise one."""
    in_sets = {column for columns in data.feature_sets.values() for column in columns}
    return {name: [name] for name in data.X if name not in in_sets} | data.feature_sets


def readable_variables(data: Dataset, table: pd.DataFrame) -> list[Variable]:
    """Features of the rows or labels, without the numbers of embeddings, one of which means nothing to a person."""
    recipe = recipe_of(data.recipe)
    embedded = {name for step in (*recipe.embeddings, *recipe.label_embeddings) for name in step.feature_names}
    return [variable(data, table[name]) for name in table if name not in embedded]


def line_features(data: Dataset) -> list[str]:
    return [] if data.lines is None else list(data.lines.values.columns)


def name_of_labels(data: Dataset) -> str:
    """What the labels are, such as `brand`, where a column names them."""
    return ", ".join(data.recipe.get("long_label", ["label"]))


def place_variable(data: Dataset) -> Variable | None:
    """The column of the file in which each line stood, such as `home`. None where that is no feature."""
    places = data.offer.places
    if places is None:
        return None
    names = data.recipe.get("shown") or data.recipe.get("alternatives") or range(1, places.max() + 2)
    name = "place in the row" if "place" in line_features(data) else "place"
    return Variable(name, np.where(places < 0, np.nan, places), tuple(map(str, names)))


def line_variables(data: Dataset) -> dict[str, Variable]:
    """The line features, and then the place."""
    features = [variable(data, data.offer.values[name]) for name in line_features(data)]
    return {feature.name: feature for feature in (*features, place_variable(data)) if feature}


def quantile_bins(values: np.ndarray, most: int) -> np.ndarray:
    """Each value's bin, numbered from 0 upwards without gaps, with NaN in a last bin. Equal values share a bin."""
    empty = np.isnan(values)
    known = np.sort(values[~empty])
    edges = known[:-1][known[:-1] < known[1:]]  # a bin ends at each value but the largest
    if len(edges) >= most:
        quantiles = known[np.arange(1, most) * (len(known) - 1) // most]
        edges = np.unique(np.minimum(quantiles, edges[-1]))  # so that a common top value gets its own bin
    return np.searchsorted(edges, values) + (empty & bool(len(known)))


def level_bins(values: np.ndarray, most: int) -> np.ndarray:
    """Each category's bin, numbered from 0 in their order. All but the `most` common ones share a later bin."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_common = np.argsort(np.argsort(-counts, kind="stable")) < most
    return np.where(is_common, np.cumsum(is_common) - 1, most)[level]

"""The features as a person counts and reads them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sgpnn_cli.reading.dataset import Dataset

EMPTY = "empty"


@dataclass(frozen=True)
class Variable:
    """One column of `X`. Its `values` are numbers, or places in `levels`, with NaN for an empty cell."""

    name: str
    values: np.ndarray
    levels: tuple[str, ...] = ()
    is_date: bool = False
    unit: str = ""

    def text(self, value: float) -> str:
        """A value as the user's file would write it."""
        if np.isnan(value):
            return EMPTY
        if self.levels:
            return self.levels[int(value)]
        if self.is_date:
            return str(np.datetime64(round(value * 86400), "s")).removesuffix("T00:00:00")
        return f"{value:z.12g}{self.unit if self.unit == '%' else f' {self.unit}'}".rstrip()


def variable(data: Dataset, name: str) -> Variable:
    column, kind = data.X[name], data.recipe.get("kinds", {}).get(name)
    if column.dtype.kind not in "iuf":
        codes, found = pd.factorize(column)
        spellings = data.spellings.get(name, {})
        texts = [str(spellings.get(level, level)) for level in found]
        order = sorted(range(len(texts)), key=lambda i: re.sub(r"\d+", lambda run: run[0].zfill(20), texts[i].lower()))
        return Variable(str(name), np.append(np.argsort(order), np.nan)[codes], tuple(texts[i] for i in order))
    levels, unit = ("no", "yes") if kind == "yes/no" else (), data.recipe.get("units", {}).get(name, "")
    return Variable(str(name), column.to_numpy(float), levels, kind == "date", unit)


def row_columns(data: Dataset) -> list[str]:
    """The columns of `X` that describe the row alone."""
    lines = {column for columns in data.line_features.values() for column in columns}
    return [name for name in data.X if name not in lines]


def features(data: Dataset) -> dict[str, list[str]]:
    """Each feature's columns of `X`: several for a molecule or a line feature, and otherwise one."""
    several = data.feature_sets | data.line_features
    taken = {column for columns in several.values() for column in columns}
    return {name: [name] for name in data.X if name not in taken} | several


def quantile_bins(values: np.ndarray, most: int) -> np.ndarray:
    """Each value's bin, numbered from 0 upwards without gaps, with NaN in a last bin. Equal values share a bin."""
    empty = np.isnan(values)
    known = np.sort(values[~empty])
    edges = known[:-1][known[:-1] < known[1:]]  # a bin ends at each value but the largest
    if len(edges) >= most:  # a common top value gets its own bin
        edges = np.unique(np.minimum(known[np.arange(1, most) * (len(known) - 1) // most], edges[-1]))
    return np.searchsorted(edges, values) + (empty & bool(len(known)))


def level_bins(values: np.ndarray, most: int) -> np.ndarray:
    """Each category's bin, numbered from 0, the most common first. All beyond the first `most` share one."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), most)[level]

"""A column with the kind that training gives it."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.features import Feature, infer_feature, read_feature
from sgpnn_cli.tables.text import fold

Values: TypeAlias = np.ndarray | pd.Categorical


class Typed(NamedTuple):
    """A column and its values."""

    column: Column
    feature: Feature

    def take(self, rows: np.ndarray) -> "Typed":
        return Typed(self.column.take(rows), self.feature._replace(values=self.feature.values[rows]))


def feature_of(column: Column, roles: Roles) -> Feature:
    """A column as the kind that the options, its file or else its cells give it."""
    if column.name in roles.categorical or column.name in roles.smiles or column.declared.category:
        return read_feature(column, "category", "", roles.layout.keep_case)
    return infer_feature(column, roles.layout.keep_case)


def with_sorted_categories(values: Values) -> Values:
    """Only the categories that are used, sorted, so that they do not depend on the order of the rows."""
    if not isinstance(values, pd.Categorical):
        return values
    used = np.bincount(values.codes + 1, minlength=len(values.categories) + 1)[1:] > 0
    return values.set_categories(values.categories[used].sort_values())


def first_spellings(column: Column, keep_case: bool) -> dict[str, str]:
    """How the file first wrote each category: `North` for `north`."""
    keep_case = keep_case or column.declared.keep_case
    return {fold(text, keep_case): text for text in reversed(column.distinct[1])}

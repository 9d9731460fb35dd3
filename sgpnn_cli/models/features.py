"""A user's `X`, whatever holds it, as numbers and category codes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed

Features = Any  # a data frame of pandas or another library, a sparse matrix, or anything that converts to an array
Table = pd.DataFrame | np.ndarray

MAX_MAGNITUDE = 1e100  # so that sums of squares stay finite
EMPTY, UNSEEN = -1, -2


def as_frame(table: Any) -> Any:
    """A data frame of another library, such as polars or pyarrow, as one of pandas. Anything else stays as it is."""
    if isinstance(table, pd.DataFrame) or not hasattr(table, "columns"):
        return table
    names = getattr(table, "column_names", table.columns)
    return pd.DataFrame({name: np.asarray(table[name]) for name in names}, pd.RangeIndex(len(table))).infer_objects()


def column_names(table: Any) -> list[str] | None:
    """The names of a data frame's columns, if all are text."""
    return list(table.columns) if isinstance(table, pd.DataFrame) and table.columns.inferred_type == "string" else None


def as_table(X: Features, name: str = "X") -> Table:
    """`X` as a DataFrame or a numeric array, without a copy where it is one already."""
    X = as_frame(X)
    if not isinstance(X, pd.DataFrame):
        if type(X) is not np.ndarray or X.ndim != 2 or X.dtype.kind not in "biuf":
            from sklearn.utils import check_array

            X = X.toarray() if hasattr(X, "toarray") else X
            if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
                X = np.array(X, object)  # or numbers beside text would become text
            X = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_features=0, input_name=name)
        if X.dtype.kind not in "biuf":
            X = pd.DataFrame(X).infer_objects()
    if not len(X):
        raise InputError(f"{name} needs at least one row, but its shape is {X.shape}.")
    return X


def take(X: Table, rows: np.ndarray | slice) -> Table:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


@dataclass(frozen=True)
class Values:
    """The numeric features, with NaN for gaps, and the categorical ones as their category's number, EMPTY or UNSEEN."""

    numbers: np.ndarray
    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice) -> "Values":
        return Values(self.numbers[rows], self.codes[rows])


def _categories(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, values = pd.factorize(column)
    return codes, [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values.tolist()]


@dataclass
class Columns:
    """The features' names, and each one's categories or None for a number."""

    names: list[str] | None
    categories: list[list[str] | None]

    @classmethod
    def of(cls, X: Table) -> Self:
        names = column_names(X)
        if names and len(set(names)) < len(names):
            raise InputError("X has two columns of the same name.")
        if isinstance(X, np.ndarray):
            return cls(None, [None] * X.shape[1])
        known = [
            None if dtype.kind in "biufmM" else sorted(set(_categories(X.iloc[:, i])[1]))
            for i, dtype in enumerate(X.dtypes)
        ]
        return cls(names, known)

    def __len__(self) -> int:
        return len(self.categories)

    @property
    def numeric(self) -> list[int]:
        return [i for i, known in enumerate(self.categories) if known is None]

    @property
    def categorical(self) -> list[int]:
        return [i for i, known in enumerate(self.categories) if known is not None]

    @property
    def levels(self) -> list[int]:
        return [len(known) for known in self.categories if known is not None]

    def name(self, feature: int) -> str:
        return self.names[feature] if self.names else str(feature)

    def read(self, X: Table, reader: str = "the model") -> Values:
        if self.names and (names := column_names(X)) and names != self.names:
            if absent := [name for name in self.names if name not in X.columns]:
                raise InputError(f"X lacks the features {listed(absent)}.")
            X = X[self.names]
        if not len(self):
            return Values(np.empty((len(X), 0)), np.empty((len(X), 0), np.int32))
        if X.shape[1] != len(self):
            raise InputError(f"X has {X.shape[1]} features, but {reader} is expecting {len(self)} features as input.")
        codes = np.empty((len(X), len(self.categorical)), np.int32)
        for column, feature in zip(codes.T, self.categorical, strict=True):
            found, values = _categories(pd.DataFrame(X).iloc[:, feature])
            place = {category: i for i, category in enumerate(self.categories[feature])}
            column[:] = np.array([*(place.get(value, UNSEEN) for value in values), EMPTY])[found]
        if self.categorical:
            X = pd.DataFrame(X).iloc[:, self.numeric]
        if isinstance(X, pd.DataFrame):
            if any(dtype.kind in "mM" for dtype in X.dtypes):
                X = X.apply(_in_days)
            try:
                X = X.to_numpy(np.float64, na_value=np.nan)
            except (TypeError, ValueError) as error:
                raise InputError(f"A feature that held numbers in training holds something else: {error}") from None
        if X.size and X.dtype.kind == "f":
            if max(float(np.fmax.reduce(X, axis=None)), -float(np.fmin.reduce(X, axis=None))) > MAX_MAGNITUDE:
                row, column = np.argwhere(np.abs(X, dtype=float) > MAX_MAGNITUDE)[0]
                raise InputError(
                    f"Feature {self.name(self.numeric[column])} is {X[row, column]} in row {row}; "
                    f"the limit is ±{MAX_MAGNITUDE}. Leave a value that is not known empty."
                )
        return Values(X, codes)


def _in_days(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    return column / pd.Timedelta(days=1) if column.dtype.kind == "m" else column

"""A user's `X`, whatever holds it, as a table; and the numbers and category codes that a `Schema` makes of it."""

from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.offers import HAS_LINES
from sgpnn_cli.tables.frames import as_frame
from sgpnn_cli.tables.limits import MAX_CELLS, check_limit

Features = Any  # a data frame of pandas or another library, a sparse matrix, or anything that converts to an array
Table: TypeAlias = pd.DataFrame | np.ndarray


def column_names(table: Any) -> list[str] | None:
    """The names of a data frame's columns, if all are text."""
    frame = as_frame(table)
    return frame.columns.tolist() if frame is not None and frame.columns.inferred_type == "string" else None


def column_labels(table: Any) -> pd.Index | None:
    """What a DataFrame's columns are called, where that is not text: the item numbers of a pivot table, for one."""
    return table.columns if isinstance(table, pd.DataFrame) and column_names(table) is None else None


def in_order(table: Any, columns: pd.Index | None) -> Any:
    """A DataFrame with just these `column_labels`, put in their order. Anything else goes by name or by position."""
    if columns is None or (given := column_labels(table)) is None:
        return table
    return table[columns] if given.is_unique and set(given) == set(columns) else table


def lines_note(X: Features) -> dict[str, Any]:
    """What a dataset with lines has noted in its `X`. Empty for any other table."""
    return X.attrs.get(HAS_LINES, {}) if isinstance(X, pd.DataFrame) else {}


def as_table(X: Features, name: str = "X") -> Table:
    """`X` as a DataFrame or a numeric array, without a copy where it is one already."""
    table = as_frame(X)
    if table is None:
        if type(X) is not np.ndarray or X.ndim != 2 or X.dtype.kind not in "biuf":
            from sklearn.utils import check_array

            if hasattr(X, "toarray"):  # the methods read dense rows
                check_limit(prod(X.shape), MAX_CELLS, name, "cells")
                X = X.toarray()
            if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
                X = np.array(X, object)  # or numbers beside text would become text
            X = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_features=0, input_name=name)
        table = X if X.dtype.kind in "biuf" else pd.DataFrame(X).infer_objects()
    if not len(table):
        raise InputError(f"{name} needs at least one row, but its shape is {table.shape}.")
    return table


def take(X: Table, rows: np.ndarray | slice) -> Table:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


@dataclass(frozen=True)
class Values:
    """The numeric features, with NaN for gaps, and the categorical ones as their category's number, or else -1.

    `unseen` counts each feature's rows whose category training did not see.
    """

    numbers: np.ndarray
    codes: np.ndarray
    unseen: dict[str, int]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice) -> "Values":
        return Values(self.numbers[rows], self.codes[rows], {})

    def fingerprints(self) -> np.ndarray:
        """A 64-bit hash of each row. Unlike scaled values, it stays the same when other rows join the data."""
        hashes = np.zeros(len(self), np.uint64)
        for table in (self.numbers, self.codes):
            column_factors = pd.util.hash_array(np.arange(1, table.shape[1] + 1)) | 1
            for rows in row_blocks(*table.shape):
                cells = np.nan_to_num(table[rows].astype(np.float64), nan=np.inf)  # NaNs may differ in their bits
                hashes[rows] += pd.util.hash_array(cells.ravel()).reshape(cells.shape) @ column_factors
        return hashes

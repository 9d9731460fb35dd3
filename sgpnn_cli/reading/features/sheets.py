"""Sheets of features, with a key column that names a row's key (`--join`) or a label (`--label-features`)."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.opening import open_table
from sgpnn_cli.tables.table import Columns, Table
from sgpnn_cli.tables.text import fold_name, shown


@dataclass
class Sheet:
    """`rows` has the row of each key, under its folded spelling. `columns` has all but the key."""

    key: Column
    rows: dict[str, int]
    columns: Columns
    keep_case: bool

    def find(self, names: Sequence[str]) -> np.ndarray:
        """The row of each name, or -1."""
        return np.array([self.rows.get(fold_name(name, self.keep_case), -1) for name in names], np.intp)

    def joined(self, key: Column) -> Columns:
        """The columns, with a cell for each cell of `key`. An empty key gets empty cells."""
        rows = key.per_row(self.find(key.texts), -1)
        is_lacking = (rows < 0) & key.is_filled
        lacking = list(map(shown, pd.unique(key.row_texts[is_lacking])))
        key.refuse(
            is_lacking,
            f"{self.key.file} has no row for {counted(len(lacking), 'key')}: {listed(lacking)}. "
            "Correct the spelling, or add the rows; their other cells may be empty.",
        )
        return {name: column.take(rows) for name, column in self.columns.items()}


def open_sheet(source: Any, dialect: Dialect) -> AbstractContextManager[Table]:
    """Open a file, written as the data is, or a data frame. An index of names is its first column."""
    if isinstance(source, pd.DataFrame) and (source.index.name or source.index.inferred_type == "string"):
        source = source.reset_index(drop=source.index.name in source.columns)
    return open_table(source, dialect.but(sheet=None, header_rows="1"))


def has_unnamed_key(table: Table) -> bool:
    """Whether the first column has no name, and holds something other than the row numbers of pandas or R."""
    return table.has_row_numbers and not all(map(str.isdecimal, table.peek()[""].texts))


def first_column(table: Table) -> str:
    """The name of a sheet's usual key."""
    if table.names and has_unnamed_key(table):
        return ""
    if len(table.names) < 2:
        raise InputError(f"{table.file} needs a column to match on, and at least one more for a feature.")
    return table.names[0]


def keyed(columns: Columns, key_name: str, keep_case: bool) -> Sheet:
    """A sheet's columns, with one of them as the key. A key may stand twice only if its rows are the same."""
    columns = dict(columns)
    key = columns.pop(key_name)
    key.refuse(~key.is_filled, "the key is empty. Name it, or delete the row.")
    rows: dict[str, int] = {}
    for row, text in enumerate(key.row_texts):
        earlier = rows.setdefault(fold_name(text, keep_case), row)
        if earlier != row and any(column.codes[earlier] != column.codes[row] for column in columns.values()):
            problem = f"{shown(text)} is also in {key.place(earlier)}, with other values."
            raise key.row_error(row, f"{problem} This column is the key, so keep one row for each of its names.")
    return Sheet(key, rows, columns, keep_case)

"""Long form has a line for each key and label. The lines of a key become one row, in the order of their first lines."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.tables.column import Column, combined, first, first_rows
from sgpnn_cli.tables.table import Columns


class Grouping:
    """The lines that have the same cells in some `columns`. Those named in `by_value` take 0.5 and 0.50 for one number.

    `codes` has each line's group, numbered in order of appearance, and `first_lines` each group's first line.
    """

    def __init__(self, columns: Sequence[Column], by_value: Collection[str] = ()) -> None:
        self._columns = columns
        self.codes = combined([_by_value(each) if each.name in by_value else each.identities for each in columns])
        self.first_lines = first_rows(self.codes)

    def __len__(self) -> int:
        return len(self.first_lines)

    def is_described_by(self, column: Column) -> bool:
        """Whether each group has one value in a column.

        A few of its lines may be empty. If many are, the value may stand only where something happened, as a price
        paid does.
        """
        lines, is_filled, differs = self._compared(column)
        gaps = np.count_nonzero(is_filled[lines][self.codes] & ~is_filled)
        return 2 * gaps <= is_filled.sum() and not differs.any()

    def one_cell_each(self, column: Column) -> Column:
        """The column with a cell for each group. Two different values in a group are refused."""
        lines, _, differs = self._compared(column)
        if differs.any():
            other = column.place(lines[self.codes[first(differs)]])
            fix = "If neither is a slip, train with this column in --long-key, --line-features or --ignore."
            raise column.row_error(first(differs), f"differs from {other}, which has the same key. {fix}")
        return column.take(lines)

    def _compared(self, column: Column) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each group's first filled line, if it has one; which lines are filled; and which differ from that one."""
        cells, is_filled = column.cells if column.is_numeric else column.identities, column.is_filled
        lines, filled = self.first_lines.copy(), np.flatnonzero(is_filled)[::-1]
        lines[self.codes[filled]] = filled  # the last assignment stays
        return lines, is_filled, is_filled & (cells != cells[lines][self.codes]) & (column not in self._columns)


def _by_value(column: Column) -> np.ndarray:
    """The column's `identities`, in which equal numbers are alike if all its cells are numbers."""
    try:
        return column.per_row(pd.factorize(pd.to_numeric(column.texts))[0], -1)
    except ValueError:
        return column.identities


def read_keys(columns: Columns, layout: Layout, features: Collection[str]) -> Grouping:
    """The lines of each key. Text in a key of several columns may be empty, unless that leaves a line alone."""
    parts = [columns[name] for name in layout.long_key]
    keys = Grouping(parts, [columns[name].name for name in layout.long_key if name in features])
    sizes = np.bincount(keys.codes)
    may_have_gaps = len(parts) > 1 and not sizes.min() == 1 < sizes.max()
    for part in parts:
        if not may_have_gaps or "".join(part.texts).isdecimal():
            part.refuse(~part.is_filled, "the key is empty. Fill it in on each line, or write none.")
    return keys

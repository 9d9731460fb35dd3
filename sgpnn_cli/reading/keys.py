"""Long form has a line for each key and label. The lines of a key become one row, in the order of their first lines."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.tables.column import Column, combined, first, first_rows


class Grouping:
    """The lines that have the same cells in some `columns`. Those in `by_value` take 0.5 and 0.50 for one number.

    `codes` has each line's group, numbered in order of appearance, and `first_lines` each group's first line.
    """

    def __init__(self, columns: Sequence[Column], keep_case: bool, by_value: Collection[Column] = ()) -> None:
        self._columns, self._keep_case = columns, keep_case
        self.codes = combined([_codes(column, keep_case, column in by_value) for column in columns])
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
        if column.is_numeric:
            cells, is_filled = column.cells, ~np.isnan(column.cells)
        else:
            cells = column.identities(self._keep_case)
            is_filled = cells >= 0
        lines, filled = self.first_lines.copy(), np.flatnonzero(is_filled)[::-1]
        lines[self.codes[filled]] = filled  # the last assignment stays
        return lines, is_filled, is_filled & (cells != cells[lines][self.codes]) & (column not in self._columns)


def _codes(column: Column, keep_case: bool, by_value: bool) -> np.ndarray:
    """A code for each cell, and -1 for an empty one."""
    if by_value:
        codes, texts = column.distinct
        with suppress(ValueError):  # not all cells are numbers
            return np.append(pd.factorize(pd.to_numeric(texts))[0], -1)[codes]
    return column.identities(keep_case)


def read_keys(columns: Mapping[str, Column], layout: Layout, features: Collection[str]) -> Grouping:
    """The lines of each key. Text in a key of several columns may be empty, unless that leaves a line alone."""
    parts = [columns[name] for name in layout.long_key]
    keys = Grouping(parts, layout.keep_case, [columns[name] for name in layout.long_key if name in features])
    sizes = np.bincount(keys.codes)
    may_have_gaps = len(parts) > 1 and not sizes.min() == 1 < sizes.max()
    for part in parts:
        is_empty = part.identities(layout.keep_case) < 0
        if is_empty.any() and (not may_have_gaps or "".join(part.distinct[1]).isdecimal()):
            raise part.row_error(first(is_empty), "the key is empty. Fill it in on each line, or write none.")
    return keys

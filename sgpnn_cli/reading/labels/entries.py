"""What a file says of each alternative, whatever its layout: its name, its features, and whether it is on offer.

An *entry* is a line of long form. In other files it is one of a row's shown columns or alternatives, row by row.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.reading.keys import Grouping
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.tables.column import Column, Declared, concatenated
from sgpnn_cli.tables.features import read_yes_no
from sgpnn_cli.tables.special_cells import emptied, numbers_among, rows_with
from sgpnn_cli.tables.table import Columns
from sgpnn_cli.tables.text import shown


@dataclass(frozen=True, eq=False)
class Entries:
    """Entry i belongs to row `rows[i]`.

    Attributes
    ----------
    parts : the columns that name the entries. Where alternatives have no names, it is one that only tells the line.
    features : each line feature's cells. They are empty for the entries that are `withheld`, and those that are none.
    withheld, is_none : which entries are not on offer, and which are the option of `--none`.
    """

    row_count: int
    rows: np.ndarray
    parts: list[Column]
    features: Columns
    withheld: np.ndarray
    is_none: np.ndarray


def read_entries(
    columns: Columns, layout: Layout, keys: Grouping | None, line_features: Mapping[str, Sequence[str]]
) -> Entries:
    """The lines of long form, if there are `keys`. Each line feature is given by its columns."""
    features = {name: stacked(columns, names) for name, names in line_features.items()}
    if keys is not None:
        row_count, rows = len(keys), keys.codes
        parts = [columns[name] for name in layout.long_label or layout.long_key[:1]]
    else:
        row_count = len(next(iter(columns.values())).cells)
        rows = np.arange(row_count).repeat(len(layout.slots))
        parts = [_names_in_slots(columns, layout, features, row_count)]
    available = _availability(columns, layout, len(rows))
    withheld, is_none = available == 0, np.zeros(len(rows), bool)
    if layout.none:
        is_none = (_says_none(rows, parts, features, layout) | _is_blank(features, len(rows))) & ~withheld
    elif layout.alternatives:
        withheld |= _is_blank(features, len(rows)) & np.isnan(available)
    if (unused := withheld | is_none).any():
        features = {name: column.without(unused) for name, column in features.items()}
    return Entries(row_count, rows, parts, features, withheld, is_none)


def _names_in_slots(columns: Columns, layout: Layout, features: Columns, row_count: int) -> Column:
    if layout.shown:
        return emptied(stacked(columns, layout.shown), layout.no_answer)
    names = np.tile(np.array(layout.alternatives, object), row_count)
    return replace(next(iter(features.values())), cells=names, declared=Declared())


def _availability(columns: Columns, layout: Layout, count: int) -> np.ndarray:
    """1 or 0 for each entry, and NaN where the file has no column for it, as new rows need not."""
    available = np.full(count, np.nan, np.float32)
    for slot, name in enumerate(layout.available):
        if name and name in columns:
            available[slot :: len(layout.available)] = values = read_yes_no(columns[name])
            is_empty = np.isnan(values)
            if layout.shown:  # a row may be shown fewer labels
                is_empty &= columns[layout.shown[slot]].is_filled
            columns[name].refuse(is_empty, "the cell is empty. Write yes or no, or 1 or 0.")
    return available


def _says_none(rows: np.ndarray, parts: list[Column], features: Columns, layout: Layout) -> np.ndarray:
    """The entries with the word of `--none` as their name or in a feature. A number is no word: a price may be 0."""
    word, says = [layout.none], np.zeros(len(rows), bool)
    if not layout.nameless or (layout.alternatives and not layout.pick_codes):  # those are picked by their numbers
        has_word = np.array([rows_with(part, word) for part in parts])
        says = has_word.any(axis=0) & (has_word | [~part.is_filled for part in parts]).all(axis=0)
    if not numbers_among(word):
        for column in features.values():
            says |= rows_with(column, word)
    parts[0].refuse(
        says & pd.Index(np.where(says, rows, -1)).duplicated(),
        f"two alternatives of one task say {shown(layout.none)}. If that is a level of a line feature, give --none "
        "another word.",
    )
    return says


def _is_blank(features: Columns, count: int) -> np.ndarray:
    """The entries that have no line feature filled, in a file that has such features."""
    is_blank = np.full(count, bool(features))
    for column in features.values():
        is_blank &= ~column.is_filled
    return is_blank


def stacked(columns: Columns, names: Sequence[str]) -> Column:
    """Some columns as one, row by row, so that it has a cell for each entry. The name '' gives empty cells."""
    present = [name for name in names if name]
    column = columns[present[0]]
    if len(names) == 1:
        return column
    empty = column.without(np.ones(len(column.cells), bool)) if len(present) < len(names) else column
    cells = concatenated([(columns[name] if name else empty).cells for name in names])
    by_row = cells.reshape(len(names), -1).T.ravel()
    return replace(
        column, name=", ".join(present), cells=by_row, lines=column.lines.astype(np.int32).repeat(len(names))
    )

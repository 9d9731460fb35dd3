"""The labels that rows list: on their lines in long form, or in their shown columns. These are the labels on offer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.keys import Grouping
from sgpnn_cli.reading.labels.naming import find_labels, label_numbers, with_new_labels
from sgpnn_cli.reading.labels.special_cells import emptied
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.tables.column import Column, combined, first, first_rows
from sgpnn_cli.tables.limits import MAX_CELLS, MAX_LABELS, check_limit
from sgpnn_cli.tables.text import shown

JOINER, EMPTY_PART = " + ", "(empty)"  # in the name of a label of several columns

_MEAN_DIGITS = 13  # few enough that the mean of 0.1 and 0.2 ties with 0.15
_ONCE_IN_NEW_ROWS = (
    "For repeated results, give --aggregate mean. For two alternatives of one name, train a model without "
    "--long-label, and name that column in --line-features."
)


@dataclass(frozen=True, eq=False)
class Listing:
    """An entry for each line of long form, or for each shown cell, row by row.

    Entry i puts the label `names[labels[i]]` in row `rows[i]`. Its label is -1 if it names none. `column` has a cell
    for each entry, for messages. Where alternatives have no names, it is the key, and only tells the file.
    `of_new_rows` says that a model has settled the data options, so that only a new training can change them.
    """

    names: tuple[str, ...]
    row_count: int
    rows: np.ndarray
    labels: np.ndarray
    column: Column
    of_new_rows: bool = False

    @cached_property
    def cells(self) -> np.ndarray:
        """Each entry's place in a flattened table of rows × labels. Meaningless for an entry without a label."""
        return self.rows * len(self.names) + self.labels

    @cached_property
    def offered(self) -> np.ndarray:
        """Rows × labels: whether the row lists the label."""
        offered = np.zeros(self.row_count * len(self.names), bool)
        offered[self.cells[self.labels >= 0]] = True
        return offered.reshape(self.row_count, -1)

    @cached_property
    def has_repeats(self) -> bool:
        """Whether some row lists a label twice."""
        return bool(np.count_nonzero(self.offered) < np.count_nonzero(self.labels >= 0))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for each entry as rows × labels: NaN where there is none, and the mean where there are several."""
        used = (self.labels >= 0) & ~np.isnan(values)
        cells, values = self.cells[used], values[used]
        if self.has_repeats:
            means = pd.Series(values, dtype=float).groupby(cells).mean()
            distinct, codes = np.unique(means.to_numpy(), return_inverse=True)
            rounded = np.array([float(f"{mean:.{_MEAN_DIGITS}g}") for mean in distinct.tolist()])
            cells, values = means.index.to_numpy(), rounded[codes]
        table = np.full(self.row_count * len(self.names), np.nan)
        table[cells] = values
        return table.reshape(self.row_count, -1)

    def require_labels(self, entries: np.ndarray) -> None:
        """Refuse the entries of a mask if one of them names no label."""
        unnamed = entries & (self.labels < 0)
        if unnamed.any():
            raise self.column.row_error(first(unnamed), "the label is empty. Name it, or delete the line.")

    def require_once(self, entries: np.ndarray) -> None:
        """Refuse the lines of a mask if two of them have the same key and label."""
        if not self.has_repeats:
            return
        lines = np.flatnonzero(entries & (self.labels >= 0))
        is_repeat = pd.Index(self.cells[lines]).duplicated()
        if not is_repeat.any():
            return
        later = lines[first(is_repeat)]
        earlier = lines[first(self.cells[lines] == self.cells[later])]
        problem = f"{shown(self.names[self.labels[later]])} has the same key as in {self.column.place(earlier)}."
        if self.of_new_rows:
            raise self.column.row_error(later, f"{problem} {_ONCE_IN_NEW_ROWS}")
        one, other = texts_at(self.column, np.array([earlier, later]))
        if one != other:
            problem += f" If {shown(one)} is another label than {shown(other)}, give --keep-case."
        raise self.column.row_error(
            later,
            f"{problem} Add the column that tells them apart to --long-key or --long-label, or give --aggregate mean.",
        )


def read_listing(
    columns: Mapping[str, Column], layout: Layout, keys: Grouping | None, known: Sequence[str], allow_new: bool = False
) -> Listing:
    """The labels of long form, if there are `keys`, or else of the shown columns.

    In training, `known` has the only labels that may occur, or is empty. With `allow_new`, it has a model's labels,
    which keep their positions, and any others follow them.
    """
    if keys is None:
        parts = [emptied(stacked(columns, layout.shown), layout.no_answer)]
        row_count = len(columns[layout.shown[0]].cells)
        rows = np.repeat(np.arange(row_count), len(layout.shown))
    else:
        parts = [columns[name] for name in layout.long_label or layout.long_key]
        row_count, rows = len(keys), keys.codes
    if layout.nameless:
        names, labels = _places(rows, len(known), parts[0].where)
    else:
        names, labels = _named_labels(parts, known, allow_new, layout.keep_case)
    check_limit(row_count * len(names), MAX_CELLS, parts[0].where, "rows × labels")
    return Listing(names, row_count, rows, labels, parts[0], of_new_rows=allow_new)


def _places(rows: np.ndarray, at_least: int, where: str) -> tuple[tuple[str, ...], np.ndarray]:
    """Alternatives without names: the labels `1`, `2`, ..., and each line's place among the lines of its key."""
    places = pd.Series(rows).groupby(rows).cumcount().to_numpy()
    count = max(int(places.max()) + 1, at_least)
    check_limit(count, MAX_LABELS, where, "lines with one key", "Add the column that parts them to --long-key.")
    if count < 2:
        raise InputError(f"{where}: each key has only one line, so there is nothing to rank.")
    return tuple(str(place) for place in range(1, count + 1)), places


def _named_labels(
    parts: Sequence[Column], known: Sequence[str], allow_new: bool, keep_case: bool
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels, and each entry's position among them."""
    alike, spellings = spell_labels(parts)
    counts: Counter[str] = Counter()
    for spelling, count in zip(spellings, np.bincount(alike).tolist(), strict=True):
        if spelling:
            counts[spelling] += count

    def error_at(spelling: str, problem: str) -> InputError:
        return parts[0].row_error(first(alike == spellings.index(spelling)), problem)

    if allow_new:
        names = with_new_labels(known, counts, keep_case)
    else:
        names = find_labels(counts, known, keep_case, parts[0].where, error_at)
    return names, np.array(label_numbers(spellings, names, keep_case))[alike]


def spell_labels(parts: Sequence[Column]) -> tuple[np.ndarray, list[str | None]]:
    """Each line's index into the spellings of labels, and those. One is None where all parts are empty."""
    alike = combined([column.distinct[0] for column in parts])
    cells = zip(*(texts_at(column, first_rows(alike)) for column in parts), strict=True)
    return alike, [label_name(label_parts) if any(label_parts) else None for label_parts in cells]


def label_name(parts: Sequence[str | None]) -> str:
    """Such as `Pd + KOH`."""
    return JOINER.join(part or EMPTY_PART for part in parts)


def texts_at(column: Column, rows: np.ndarray) -> list[str | None]:
    codes, texts = column.distinct
    return [texts[code] if code >= 0 else None for code in codes[rows].tolist()]


def stacked(columns: Mapping[str, Column], names: Sequence[str]) -> Column:
    """Some columns as one, row by row, so that it has a cell for each entry of a listing."""
    column = columns[names[0]]
    if len(names) == 1:
        return column
    cells = np.column_stack([columns[name].cells for name in names]).ravel()
    return replace(column, name=", ".join(names), cells=cells, lines=np.repeat(column.lines, len(names)))

"""The lines that rows have on offer, from the entries of a file: in long form, in shown columns or in a wide file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.offers import Lines, Offer
from sgpnn_cli.reading.labels.entries import Entries
from sgpnn_cli.reading.labels.naming import LabelNames, find_labels
from sgpnn_cli.reading.labels.orderings import choices_of, parse_orderings
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.tables.column import Column, combined, first, first_rows
from sgpnn_cli.tables.features import Values
from sgpnn_cli.tables.limits import MAX_CELLS, MAX_LISTED_LABELS, MAX_ROW_LINES, check_limit
from sgpnn_cli.tables.text import shown

JOINER, EMPTY_PART = " + ", "(empty)"  # in the name of a label of several columns
UNNAMED, WITHHELD = -1, -2  # in place of an entry's label

_MEAN_DIGITS = 13  # few enough that the mean of 0.1 and 0.2 ties with 0.15
_ONCE_IN_NEW_ROWS = (
    "For repeated results, give --aggregate mean. For two alternatives of one name, train a model with the "
    "--line-features that tell them apart."
)


@dataclass(frozen=True, eq=False)
class Listing:
    """The lines of one subgroup, and the entries that they come from.

    Attributes
    ----------
    labels, line_of : each entry's label among the `names`, and its line of the `offer` or -1. Entries may share a line.
    column : a cell for each entry, for messages.
    none_lines : with `--none`, each row's line for that option.
    is_open : whether each row has every label on offer, even those that the file never names.
    choices, remarks : where an ordering such as `winner,loser` is its own offer, each entry's place in it, and notes.
    of_new_rows : whether a model has settled the data options, so that only a new training can change them.
    """

    known: LabelNames
    offer: Offer
    labels: np.ndarray
    line_of: np.ndarray
    column: Column
    of_new_rows: bool
    none_lines: np.ndarray | None = None
    is_open: bool = False
    choices: np.ndarray | None = None
    remarks: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.known.names

    def on_lines(self, values: np.ndarray) -> np.ndarray:
        """A value for each entry as one for each line: NaN where there is none, and the mean of several."""
        used = (self.line_of >= 0) & ~np.isnan(values)
        lines, values = self.line_of[used], values[used]
        if np.bincount(lines).max(initial=0) > 1:
            means = pd.Series(values, dtype=float).groupby(lines).mean()
            lines, values = means.index, means.map({mean: float(f"{mean:.{_MEAN_DIGITS}g}") for mean in means.unique()})
        result = np.full(self.offer.line_count, np.nan)
        result[lines] = values
        return result

    def first_entries(self) -> np.ndarray:
        """Each line's first entry, or -1 if it has none."""
        entries, used = np.full(self.offer.line_count, -1, np.int32), np.flatnonzero(self.line_of >= 0)[::-1]
        entries[self.line_of[used]] = used  # the last assignment stays
        return entries

    def require_labels(self, entries: np.ndarray) -> None:
        """Refuse the entries of a mask if one of them names no label."""
        self.column.refuse(entries & (self.labels == UNNAMED), "the label is empty. Name it, or delete the line.")

    def require_once(self, entries: np.ndarray) -> None:
        """Refuse the entries of a mask if two of them share a line."""
        used = np.flatnonzero(entries & (self.line_of >= 0))
        lines = self.line_of[used]
        if np.bincount(lines).max(initial=0) <= 1:
            return
        later = used[first(pd.Index(lines).duplicated())]
        earlier = used[first(lines == self.line_of[later])]
        problem = f"{shown(self.names[self.labels[later]])} has the same key as in {self.column.place(earlier)}."
        if self.of_new_rows:
            raise self.column.row_error(later, f"{problem} {_ONCE_IN_NEW_ROWS}")
        one, other = self.column.row_texts[[earlier, later]]
        if one != other:
            problem += f" If {shown(one)} is another label than {shown(other)}, give --keep-case."
        raise self.column.row_error(
            later,
            f"{problem} If they are repeated measurements, give --aggregate mean. Otherwise add the column that tells "
            "them apart to --long-key, --long-label or --line-features.",
        )


def read_listing(
    entries: Entries, values: Mapping[str, Values], layout: Layout, known: LabelNames, is_new: bool
) -> Listing:
    """`values` has the line features of the entries. `known` has a model's labels, or those that a user gave."""
    column, table = entries.parts[0], pd.DataFrame(dict(values), copy=False)
    if layout.nameless:
        known, labels, none_labels = _numbered(entries, layout, known)
    else:
        known, labels, none_labels = _named(entries, layout, known, is_new)
    labels[entries.withheld] = WITHHELD
    labels[entries.is_none] = none_labels[entries.rows[entries.is_none]] if layout.none else UNNAMED

    size, row_count = len(known), entries.row_count
    cells = np.where(labels >= 0, entries.rows * size + labels, -1)  # in a flattened table of rows × labels
    none_cells = np.arange(len(none_labels)) * size + none_labels
    is_bare = bool(layout.long_key) and not values
    # With --top-k, lines without features are the answer, and the labels that have none were on offer too.
    is_open = is_bare and layout.top_k and not layout.available
    if is_open:
        check_limit(row_count * size, MAX_CELLS, column.where, "rows × labels")
        offer, line_of, none_lines = Offer([size], row_count), cells, none_cells
    else:
        unnamed = _all_cells(entries.rows[labels != UNNAMED], row_count, size, column) if is_bare else cells[:0]
        twins = _twins(cells, table, entries, layout, is_new)
        lines, line_of = _lines_of(np.concatenate([cells, none_cells, unnamed]), twins, size)
        offer = Offer([size], row_count, lines, layout.nameless)
        line_of, none_lines, _ = np.split(line_of, [len(cells), len(cells) + len(none_cells)])
    longest, fix = int(offer.counts.max()), "Add the column that parts them to --long-key."
    check_limit(longest, MAX_ROW_LINES, column.file, "lines in one row", fix)

    listing = Listing(known, offer, labels, line_of, column, is_new, none_lines if layout.none else None, is_open)
    if values and layout.long_key:
        is_described = table.notna().any(axis=1).to_numpy()
        listing.require_labels(is_described)
        if not layout.aggregate:
            listing.require_once(is_described)
    return _described(listing, table, layout) if values or layout.places else listing


def listing_of_choices(columns: Sequence[Column], layout: Layout, known: LabelNames, is_new: bool) -> Listing:
    """Each row offers the labels that it names. A new row that names none asks about all."""
    notes, column = Notes(), columns[0]
    parsed, known = parse_orderings(columns, known, layout, MAX_LISTED_LABELS, is_new, notes)
    rows, labels, places = choices_of(parsed, known, notes)
    size, row_count = len(known), len(column.cells)
    unnamed = _all_cells(rows, row_count, size, column) if is_new else rows[:0]
    lines, line_of = _lines_of(np.concatenate([rows * size + labels, unnamed]), rows[:0], size)
    offer, line_of = Offer([size], row_count, lines), line_of[: len(rows)]
    return Listing(known, offer, labels, line_of, column.take(rows), is_new, choices=places, remarks=notes.lines())


def _all_cells(naming_rows: np.ndarray, row_count: int, size: int, column: Column) -> np.ndarray:
    """The cells of the rows that name no label, and so offer all."""
    rows = np.flatnonzero(np.bincount(naming_rows, minlength=row_count) == 0)
    check_limit(len(rows) * size, MAX_CELLS, column.where, "rows without a label × labels")
    return (rows[:, None] * size + np.arange(size)).ravel()


def _twins(cells: np.ndarray, table: pd.DataFrame, entries: Entries, layout: Layout, is_new: bool) -> np.ndarray:
    """Numbers that keep entries of one row and label apart. There are none where all such entries are one line.

    In long form they are replicates, unless the line features in `table` tell some of them apart.
    """
    apart = np.where(entries.is_none, 0, np.arange(len(cells), dtype=np.int32))
    if not layout.long_key:
        return apart
    named = cells >= 0
    if table.empty or pd.Index(cells[named]).is_unique:
        return apart[:0]
    alike = combined([pd.factorize(cells)[0], *(pd.factorize(column)[0] for _, column in table.items())])
    if layout.aggregate:
        return apart[first_rows(alike)[alike]]
    some_differ = len(pd.unique(alike[named])) > len(pd.unique(cells[named]))
    return apart if is_new or some_differ else apart[:0]


def _lines_of(cells: np.ndarray, twins: np.ndarray, size: int) -> tuple[Lines, np.ndarray]:
    """The lines that some cells of a flattened table with `size` labels make, and the line of each cell.

    Equal cells are one line, unless their `twins` differ, which are 0 beyond their end. A cell of -1 has no line.
    """
    twins = np.pad(twins, (0, len(cells) - len(twins)))
    order = np.lexsort((twins, cells))[np.count_nonzero(cells < 0) :]
    starts_line = (np.diff(cells[order], prepend=-1) != 0) | (np.diff(twins[order], prepend=0) != 0)
    line_of = np.full(len(cells), -1, np.int32)
    line_of[order] = np.cumsum(starts_line, dtype=np.int32) - 1
    return Lines(*np.divmod(cells[order[starts_line]], size)), line_of


def _described(listing: Listing, table: pd.DataFrame, layout: Layout) -> Listing:
    """The listing with the features and places of its lines. The option of `--none` has neither."""
    entries, values, places = listing.first_entries(), None, None
    if listing.none_lines is not None:
        entries[listing.none_lines] = -1
    if not table.empty:
        values = table.reindex(entries).reset_index(drop=True)
        if layout.none and layout.nameless:
            values[layout.none] = (entries < 0).astype(float)
    if layout.places:
        places = np.remainder(entries, len(layout.slots), out=entries, where=entries >= 0).astype(np.intp)
    lines = replace(listing.offer.lines, values=values, places=places)
    return replace(listing, offer=replace(listing.offer, listed=lines))


def _numbered(entries: Entries, layout: Layout, known: LabelNames) -> tuple[LabelNames, np.ndarray, np.ndarray]:
    """As `_named`, for alternatives without names. Their labels `1`, `2`, ... number the entries of a row."""
    rows, where = entries.rows, entries.parts[0].where
    labels = pd.Series(rows).groupby(rows).cumcount().to_numpy(copy=True)
    none_labels = np.bincount(rows) if layout.none else rows[:0]  # after the others, unless the file has that line
    none_labels[rows[entries.is_none][::-1]] = labels[entries.is_none][::-1]
    count = int(max(labels.max(), none_labels.max(initial=0))) + 1
    check_limit(count, MAX_ROW_LINES, where, "lines with one key", "Add the column that parts them to --long-key.")
    if max(count, len(known)) < 2:
        raise InputError(f"{where}: each key has only one line, so there is nothing to rank.")
    return known.with_new(map(str, range(len(known) + 1, count + 1))), labels, none_labels


def _named(
    entries: Entries, layout: Layout, known: LabelNames, is_new: bool
) -> tuple[LabelNames, np.ndarray, np.ndarray]:
    """The labels, each entry's position among them, and with `--none` that of each row's none."""
    column = entries.parts[0]
    alike, spellings = spell_labels(entries.parts)
    uses = np.bincount(alike[~(entries.withheld | entries.is_none)]).tolist()
    counts = Counter({spelling: count for spelling, count in zip(spellings, uses, strict=False) if spelling and count})
    if layout.none:
        counts[layout.none] += 1
        known = known.with_new([layout.none]) if known else known

    def error_at(spelling: str, problem: str) -> InputError:
        return column.row_error(first(alike == spellings.index(spelling)), problem)

    known = find_labels(counts, known, is_new, MAX_LISTED_LABELS, column.where, error_at)
    none_labels = known.numbers([layout.none]).repeat(entries.row_count if layout.none else 0)
    return known, known.numbers(spellings).astype(np.int32)[alike], none_labels


def spell_labels(parts: Sequence[Column]) -> tuple[np.ndarray, list[str]]:
    """Each line's index into the spellings of labels, and those. One is '' where all parts are empty."""
    alike = combined([column.codes for column in parts])
    cells = zip(*(column.take(first_rows(alike)).row_texts for column in parts), strict=True)
    return alike, [label_name(texts) if any(texts) else "" for texts in cells]


def label_name(parts: Sequence[str]) -> str:
    """Such as `Pd + KOH`."""
    return JOINER.join(part or EMPTY_PART for part in parts)

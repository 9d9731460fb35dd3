"""Orderings: one column such as `tea > coffee = juice`, or columns for the first, second, ... choice."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.reading.labels.known_names import split_at_names
from sgpnn_cli.reading.labels.naming import LabelNames, find_labels
from sgpnn_cli.reading.labels.ordering_cells import OrderingCells
from sgpnn_cli.reading.labels.splitting import BEFORE, BREAK, SIGNS, TIED, split_at_signs, split_choices
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.limits import MAX_CELLS, MAX_LABELS, check_limit
from sgpnn_cli.tables.text import EMPTY, fold_name, shown, tidy

_BALLOT_WORDS = ["skipped", "no selection"] + [
    f"{side}{gap}{vote}" for side in ("under", "over") for gap in ("", " ", "-") for vote in ("vote", "voted")
]
_NO_CHOICE = frozenset(form.format(word) for word in _BALLOT_WORDS for form in ("{}", "${}", "({})", "[{}]"))


class Choices(NamedTuple):
    """Row `rows[i]` names the label `labels[i]` in the place `places[i]`. They are sorted by row, and then by label."""

    known: LabelNames
    rows: np.ndarray
    labels: np.ndarray
    places: np.ndarray
    remarks: list[str]


def read_orderings(
    columns: Sequence[Column], known: LabelNames, layout: Layout, notes: Notes
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels, and rows × labels of values in which lower is better."""
    known, rows, labels, places, remarks = read_choices(columns, known, layout, MAX_LABELS, allow_new=False)
    row_count = len(columns[0].cells)
    check_limit(row_count * len(known), MAX_CELLS, columns[0].where, "rows × labels")
    values = np.full((row_count, len(known)), np.nan)
    values[rows, labels] = places
    notes.add(*remarks)
    return known.names, values


def read_choices(columns: Sequence[Column], known: LabelNames, layout: Layout, limit: int, allow_new: bool) -> Choices:
    """The labels that each row names. One that stands in several of its columns keeps its first place."""
    parsed, remarks = _parse(columns, known, layout, allow_new)

    def error_at(spelling: str, problem: str) -> InputError:
        return next(cells for cells in parsed if spelling in cells.names).error_at(spelling, problem)

    spellings: Counter[str] = sum((cells.counts() for cells in parsed), Counter())
    known = find_labels(spellings, known, allow_new, limit, columns[0].where, error_at)
    cell_parts, place_parts = [], []  # cells of a flattened table of rows × labels
    for choice, cells in enumerate(parsed):
        rows, labels, places = cells.by_row(known)
        cell_parts.append(rows * len(known) + labels)
        place_parts.append(places + float(choice * len(known)))  # after all of the earlier choices
    mentions = np.concatenate(cell_parts)
    distinct, firsts = np.unique(mentions, return_index=True)
    if len(distinct) < len(mentions):
        repeats = np.delete(mentions, firsts)
        if len(columns) == 1:
            row, label = divmod(repeats[0], len(known))
            problem = f"{shown(columns[0].row_texts[row])} names {shown(known.names[label])} twice."
            raise columns[0].row_error(row, f"{problem} Keep one or, if it is part of a name, list all in --labels.")
        remarks.append(f"{counted(len(repeats), 'repeated choice')}, where a label keeps its first place")
    rows, labels = np.divmod(distinct, len(known))
    return Choices(known, rows, labels, np.concatenate(place_parts)[firsts], remarks)


def _parse(
    columns: Sequence[Column], known: LabelNames, layout: Layout, allow_new: bool
) -> tuple[list[OrderingCells], list[str]]:
    """The names in each column's cells, without the words for no choice, and remarks."""
    passed_over = {*_NO_CHOICE, *map(fold_name, layout.no_answer)}
    columns = list(map(_with_breaks, columns))
    choices = None if len(columns) == 1 else {fold_name(text) for column in columns for text in column.texts}
    parsed = [_split(column, known, passed_over, choices, allow_new) for column in columns]
    words = [name for cells in parsed for name in cells.names if fold_name(name) in passed_over]
    skipped = {word for word, number in zip(words, known.numbers(words), strict=True) if number < 0}
    ballot_words = set(map(fold_name, skipped)) & _NO_CHOICE
    remarks = [f"taken as no choice: {listed(sorted(ballot_words))}"] if ballot_words else []
    return [cells.without(skipped) for cells in parsed], remarks


def _split(
    column: Column, known: LabelNames, passed_over: Collection[str], choices: Collection[str] | None, allow_new: bool
) -> OrderingCells:
    """The names in a column's cells. `choices` has the folded cells of all choice columns, if it is one of several."""
    if column.holds_lists:
        return OrderingCells.of_lists(column)

    def of_text(marked: str) -> OrderingCells:
        cells = OrderingCells.of_text(column, column.codes, marked)
        return cells.without(EMPTY.difference(known.names))  # as in a>b>NA

    def at_signs() -> OrderingCells:
        return of_text(split_at_signs(column) if choices is None else split_choices(column, choices))

    if not known or (allow_new and len(known) > MAX_LABELS):  # a pattern of so many names would take minutes
        return at_signs()
    # Splitting at signs is far quicker, and right if no label holds a sign and it finds only labels.
    if all(map(SIGNS.isdisjoint, known.names)):
        with suppress(InputError):
            cells = at_signs()
            if -1 not in known.numbers(name for name in cells.names if fold_name(name) not in passed_over):
                return cells
    try:
        return of_text(split_at_names(column, known.names, passed_over, choices is not None, known.keep_case))
    except InputError:
        if allow_new:
            return at_signs()
        raise


def _with_breaks(column: Column) -> Column:
    """The column with `BREAK` for each line break, which may stand between two names and so must outlast tidying.

    The control characters that mark an ordering's parts internally are taken out of the cells too.
    """
    codes, typed = column.as_typed
    if column.holds_lists or not re.search(f"[{BEFORE}{TIED}\n\r]", "".join(typed)):
        return column
    cells = []
    for cell in typed:
        lines = re.sub(f"[{BEFORE}{TIED}]", " ", cell).splitlines()
        cells.append(BREAK.join(filter(None, map(tidy, lines))))
    return replace(column, cells=np.array([*cells, np.nan], object)[codes])

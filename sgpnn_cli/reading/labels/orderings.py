"""Orderings: one column such as `tea > coffee = juice`, or columns for the first, second, ... choice."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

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
from sgpnn_cli.tables.text import EMPTY, fold_name, tidy

_BALLOT_WORDS = ["skipped", "no selection"] + [
    f"{side}{gap}{vote}" for side in ("under", "over") for gap in ("", " ", "-") for vote in ("vote", "voted")
]
_NO_CHOICE = frozenset(form.format(word) for word in _BALLOT_WORDS for form in ("{}", "${}", "({})", "[{}]"))


def read_orderings(
    columns: Sequence[Column], known: LabelNames, layout: Layout, notes: Notes
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels, and rows × labels of values in which lower is better."""
    parsed, known = parse_orderings(columns, known, layout, MAX_LABELS, False, notes)
    check_limit(len(columns[0].cells) * len(known), MAX_CELLS, columns[0].where, "rows × labels")
    if len(parsed) == 1:
        return known.names, parsed[0].by_label(known)
    rows, labels, places = choices_of(parsed, known, notes)
    values = np.full((len(columns[0].cells), len(known)), np.nan)
    values[rows, labels] = places
    return known.names, values


def choices_of(parsed: Sequence[OrderingCells], known: LabelNames, notes: Notes) -> tuple[np.ndarray, ...]:
    """The row, the label and the place of each choice in several columns. A repeated label keeps its first place."""
    mentions = [cells.by_row(known) for cells in parsed]
    cells = np.concatenate([rows * len(known) + labels for rows, labels, _ in mentions])  # of rows × labels, flattened
    places = np.concatenate([places + choice * len(known) for choice, (_, _, places) in enumerate(mentions)])
    distinct, firsts = np.unique(cells, return_index=True)
    if repeats := len(cells) - len(distinct):
        notes.add(f"{counted(repeats, 'repeated choice')}, where a label keeps its first place")
    return *np.divmod(distinct, len(known)), places[firsts]


def parse_orderings(
    columns: Sequence[Column], known: LabelNames, layout: Layout, limit: int, allow_new: bool, notes: Notes
) -> tuple[list[OrderingCells], LabelNames]:
    """The names in each column's cells, without the words for no choice, and all labels."""
    passed_over = {*_NO_CHOICE, *map(fold_name, layout.no_answer)}
    columns = list(map(_with_breaks, columns))
    choices = None if len(columns) == 1 else {fold_name(text) for column in columns for text in column.texts}
    parsed = [_split(column, known, passed_over, choices, allow_new) for column in columns]
    words = [name for cells in parsed for name in cells.names if fold_name(name) in passed_over]
    skipped = set(compress(words, known.numbers(words) < 0))
    parsed = [cells.without(skipped) for cells in parsed]
    if ballot_words := _NO_CHOICE.intersection(map(fold_name, skipped)):
        notes.add(f"taken as no choice: {listed(sorted(ballot_words))}")

    def error_at(spelling: str, problem: str) -> InputError:
        return next(cells for cells in parsed if spelling in cells.names).error_at(spelling, problem)

    spellings: Counter[str] = sum(map(OrderingCells.counts, parsed), Counter())
    return parsed, find_labels(spellings, known, allow_new, limit, columns[0].where, error_at)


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

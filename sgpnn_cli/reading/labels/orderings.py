"""Orderings: one column such as `tea > coffee = juice`, or columns for the first, second, ... choice."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.reading.labels.known_names import split_at_names
from sgpnn_cli.reading.labels.naming import find_labels, label_numbers
from sgpnn_cli.reading.labels.ordering_cells import OrderingCells
from sgpnn_cli.reading.labels.splitting import BEFORE, BREAK, SIGNS, TIED, split_at_signs, split_choices
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.limits import MAX_CELLS, check_limit
from sgpnn_cli.tables.text import fold_name, tidy

_BALLOT_WORDS = ["skipped", "no selection"] + [
    f"{side}{gap}{vote}" for side in ("under", "over") for gap in ("", " ", "-") for vote in ("vote", "voted")
]
_NO_CHOICE = frozenset(form.format(word) for word in _BALLOT_WORDS for form in ("{}", "${}", "({})", "[{}]"))


def read_orderings(
    columns: Sequence[Column], known: Sequence[str], layout: Layout, notes: Notes
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels, and rows × labels of values in which lower is better."""
    passed_over = {*_NO_CHOICE, *map(fold_name, layout.no_answer)} - {*map(fold_name, known)}
    columns = [column if column.holds_lists else _with_breaks(column) for column in columns]
    choices = None if len(columns) == 1 else {fold_name(text) for column in columns for text in column.distinct[1]}
    parsed = [_split(column, known, passed_over, choices, layout.keep_case) for column in columns]
    skipped = {name for cells in parsed for name in cells.names if fold_name(name) in passed_over}
    parsed = [cells.without(skipped) for cells in parsed]
    if ballot_words := set(map(fold_name, skipped)) & _NO_CHOICE:
        notes.add(f"taken as no choice: {listed(sorted(ballot_words))}")

    def error_at(spelling: str, problem: str) -> InputError:
        return next(cells for cells in parsed if spelling in cells.counts).error_at(spelling, problem)

    spellings: Counter[str] = sum((cells.counts for cells in parsed), Counter())
    labels = find_labels(spellings, known, layout.keep_case, columns[0].where, error_at)
    check_limit(len(columns[0].cells) * len(labels), MAX_CELLS, columns[0].where, "rows × labels")
    values, repeats = parsed[0].by_label(labels, layout.keep_case), 0
    for choice, cells in enumerate(parsed[1:], start=1):
        places = cells.by_label(labels, layout.keep_case) + choice * len(labels)  # after all of the earlier choices
        repeats += int(np.count_nonzero(~np.isnan(places + values)))
        values = np.fmin(values, places)
    if repeats:
        notes.add(f"{counted(repeats, 'repeated choice')}, where a label keeps its first place")
    return labels, values


def _split(
    column: Column, known: Sequence[str], passed_over: Collection[str], choices: Collection[str] | None, keep_case: bool
) -> OrderingCells:
    """The names in a column's cells. `choices` has the folded cells of all choice columns, if it is one of several."""
    if column.holds_lists:
        return OrderingCells.of_lists(column)

    def at_signs() -> OrderingCells:
        marked = split_at_signs(column) if choices is None else split_choices(column, choices)
        return OrderingCells.of_text(column, marked, known)

    if not known:
        return at_signs()
    # Splitting at signs is far quicker, and right if no label holds a sign and it finds only labels.
    if all(map(SIGNS.isdisjoint, known)):
        with suppress(InputError):
            cells = at_signs()
            names = [name for name in cells.names if fold_name(name) not in passed_over]
            if -1 not in label_numbers(names, known, keep_case):
                return cells
    marked = split_at_names(column, known, passed_over, choices is not None, keep_case)
    return OrderingCells.of_text(column, marked, known)


def _with_breaks(column: Column) -> Column:
    """The column with `BREAK` for each line break, which may stand between two names and so must outlast tidying.

    The control characters that mark an ordering's parts internally are taken out of the cells too.
    """
    codes, typed = column.as_typed
    if not re.search(f"[{BEFORE}{TIED}\n\r]", "".join(typed)):
        return column
    cells = []
    for cell in typed:
        lines = re.sub(f"[{BEFORE}{TIED}]", " ", cell).splitlines()
        cells.append(BREAK.join(filter(None, map(tidy, lines))))
    return column.rewritten(codes, cells)

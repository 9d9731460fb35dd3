"""Orderings: one text column such as `tea > coffee = juice`, or columns for the first, second, ... choice."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.reading.cells import Cells
from sgpnn_cli.reading.codes import refuse_named_code, rewritten
from sgpnn_cli.reading.missplits import doubtful_split
from sgpnn_cli.reading.names import find_labels
from sgpnn_cli.reading.recipe import Recipe
from sgpnn_cli.reading.splitting import BREAK, NO_CHOICE, are_plain, as_choices, by_names, by_signs
from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.limits import MAX_CELLS, check_limit
from sgpnn_cli.tables.text import fold_name, shown, tidy

_LIST_THEM = "List the labels in --labels, and any text may be inside a name or between names."


def read_orderings(
    columns: Sequence[Column], known: Sequence[str], recipe: Recipe
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels, and rows × labels of values in which lower is better."""
    columns = [_with_breaks(column, BREAK if recipe.version > 1 else " ") for column in columns]
    passed_over = {*NO_CHOICE, *map(fold_name, recipe.no_answer)} - {*map(fold_name, known)}
    parsed, separator = [], ""
    if len(columns) > 1:
        whole = {fold_name(text) for column in columns for text in column.distinct[1]}
    for column in columns:
        cells = None
        if not known or are_plain(known):
            with suppress(*[InputError] * bool(known)):
                marked, separator = by_signs(column) if len(columns) == 1 else (as_choices(column, whole), "")
                cells = Cells(column, marked, known, passed_over)
        if cells is None or (known and not _are_among(cells.names, known, recipe.keep_case)):
            marked = by_names(column, known, passed_over, len(columns) == 1, recipe.keep_case)
            cells = Cells(column, marked, known, passed_over)
        parsed.append(cells)
    if skipped := {fold_name(name) for cells in parsed for name in cells.skipped} & NO_CHOICE:
        recipe.notes.append(f"taken as no choice: {listed(sorted(skipped))}")

    def error(spelling: str, problem: str) -> InputError:
        cells = next(cells for cells in parsed if spelling in cells.counts)
        return cells.column.row_error(first(cells.rows_with(spelling)), problem)

    spellings: Counter[str] = sum((cells.counts for cells in parsed), Counter())
    if not known:
        if doubt := doubtful_split(spellings, parsed, separator):
            raise error(doubt[0], f"{doubt[1]} {_LIST_THEM}")
        refuse_named_code(spellings, recipe, error)
    labels, positions = find_labels(spellings, known, recipe.keep_case, columns[0].where, error)
    check_limit(len(columns[0].cells) * len(labels), MAX_CELLS, columns[0].where, "rows × labels")
    if len(parsed) == 1:
        return labels, parsed[0].places(labels, positions)
    values, repeated = _first_places(parsed, labels, positions)
    for label in () if known else np.flatnonzero(repeated > 1):
        # What fills the choices that a row leaves unused is repeated, and no label ever follows it.
        if not (np.fmax.reduce(values, axis=1) > values[:, label]).any():
            name = labels[label]
            problem = f"{shown(name)} is repeated, and no label ever follows it. Give --no-answer {shown(name)} if it"
            raise error(name, f"{problem} means no choice, or else list all labels in --labels.")
    if repeated.any():
        recipe.notes.append(f"{counted(int(repeated.sum()), 'repeated choice')}, where a label keeps its first place")
    return labels, values


def _with_breaks(column: Column, sign: str) -> Column:
    """A line break inside a cell may stand between two names, so it must outlast the tidying of spaces."""
    codes, typed = column.typed
    if not re.search("[\0\1\n\r]", "".join(typed)):
        return column
    lines = (map(tidy, re.sub("[\0\1]", " ", cell).splitlines()) for cell in typed)
    return rewritten(column, codes, [sign.join(filter(None, parts)) for parts in lines])


def _are_among(names: Sequence[str], known: Sequence[str], keep_case: bool) -> bool:
    folded = {fold_name(name, keep_case) for name in known}
    return all(fold_name(name, keep_case) in folded for name in names)


def _first_places(
    parsed: Sequence[Cells], labels: Sequence[str], positions: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Each label's first place among the choice columns, and how often each is named again."""
    values, repeated = parsed[0].places(labels, positions), np.zeros(len(labels), dtype=int)
    for choice, cells in enumerate(parsed[1:], start=1):
        places = cells.places(labels, positions)
        repeated += np.count_nonzero(~np.isnan(places + values), axis=0)
        values = np.fmin(values, places + choice * len(labels))
    return values, repeated

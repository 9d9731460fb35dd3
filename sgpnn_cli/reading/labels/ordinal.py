"""An ordinal target: one column of ordered levels."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed, suggest
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.limits import MAX_LEVELS, check_limit
from sgpnn_cli.tables.numbers import NumberCells, read_numbers
from sgpnn_cli.tables.special_cells import are_among, emptied
from sgpnn_cli.tables.text import fold, shown, tidy
from sgpnn_cli.tables.values import text_of

_SYNONYMS = {"true": "yes", "false": "no"}  # YAML reads both spellings as the same value


def read_ordinal(
    column: Column, given: Sequence[str], layout: Layout
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The levels, lowest first; each row's place among them, from 1; and its number, where numbers gave the order."""
    column = emptied(column, layout.no_answer)
    if given:
        return tuple(given), _places(column, given, layout.keep_case), np.full(len(column.cells), np.nan)
    if declared := column.declared.levels:
        is_no_answer = are_among(declared, layout.no_answer, column)
        levels = [level for level, skip in zip(declared, is_no_answer, strict=True) if not skip]
        numbers = column.per_row([column.declared.codes.get(text, np.nan) for text in column.texts])
        return tuple(levels), _places(column, levels, layout.keep_case), numbers
    return _numeric_levels(column)


def _places(column: Column, levels: Sequence[str], keep_case: bool) -> np.ndarray:
    """Each row's place among known levels."""

    def folded(text: str) -> str:
        spelling = fold(tidy(text), keep_case)
        return _SYNONYMS.get(spelling, spelling)

    check_limit(len(levels), MAX_LEVELS, "--levels", "levels")
    by_text = {folded(level): place for place, level in enumerate(levels, start=1)}
    if len(by_text) < max(len(levels), 2):
        raise InputError(f"--levels needs two or more levels, each once, but has: {listed(levels)}.")
    codes, typed = column.as_typed  # as typed, since a level may be `-`
    places = np.array([by_text.get(folded(text), np.nan) for text in typed] + [np.nan])[codes]
    if np.isnan(places[column.is_filled]).any():
        with suppress(ValueError):  # if all cells and levels are numbers, `2,50` is the level `2.5`
            by_value = {float(level): place for place, level in enumerate(levels, start=1)}
            places = pd.Series(read_numbers(column).values).map(by_value).to_numpy(float)
    unknown = np.isnan(places) & column.is_filled
    text = column.row_texts[first(unknown)]
    problem = f"is not one of the levels. {suggest(text, levels)} If it means no answer, name it in --no-answer."
    column.refuse(unknown, f"{shown(text)} {problem}")
    return places


def _numeric_levels(column: Column) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """As `read_ordinal`, for a column whose different numbers are the levels."""
    cells = NumberCells(column)
    if column.rows_among(cells.found) < column.rows_among(~cells.found):
        raise InputError(
            f"{column.where} holds text, whose order is not known. Give its levels, lowest first, with --levels. "
            f"They are: {listed(column.folded[1], 30)}."
        )
    fix = ", name it in --no-answer if it means no answer, or give all levels, lowest first, with --levels"
    numbers = cells.numbers(fix).values
    levels = np.unique(numbers[~np.isnan(numbers)])
    check_limit(len(levels), MAX_LEVELS, column.where, "levels", "Group its values into fewer.")
    if len(levels) < 2:
        raise InputError(f"{column.where} has fewer than two levels, so there is nothing to learn.")
    places = np.where(np.isnan(numbers), np.nan, np.searchsorted(levels, numbers) + 1)
    return tuple(map(text_of, levels)), places, numbers

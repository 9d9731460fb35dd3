"""An ordinal target: one column of ordered levels."""

from collections.abc import Sequence

import numpy as np

from sgpnn_cli.errors import InputError, listed, suggest
from sgpnn_cli.reading.codes import among, answered, refuse_codes
from sgpnn_cli.reading.recipe import Recipe
from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.limits import MAX_LEVELS, check_limit
from sgpnn_cli.tables.numbers import NumberCells
from sgpnn_cli.tables.text import fold, shown, tidy

_SYNONYMS = {"true": "yes", "false": "no"}  # YAML reads both spellings as the same value


def read_ordinal(column: Column, levels: Sequence[str], recipe: Recipe) -> tuple[tuple[str, ...], np.ndarray]:
    """The levels, lowest first, and each row's place among them, from 1. Only numbers have an order of their own."""
    column = answered(column, recipe)
    if not levels and (declared := column.declared.levels):
        levels = [
            level for level, out in zip(declared, among(declared, recipe.no_answer, column), strict=True) if not out
        ]
        if column.declared.codes:
            codes = column.per_row([column.declared.codes.get(text, np.nan) for text in column.distinct[1]])
            refuse_codes(codes[:, None], [column], recipe, can_be_last=False)
    if not levels:
        return _numeric(column, recipe)

    def key(text: str) -> str:
        folded = fold(tidy(text), recipe.keep_case)
        return _SYNONYMS.get(folded, folded)

    check_limit(len(levels), MAX_LEVELS, "--levels", "levels")
    places = {key(level): place for place, level in enumerate(levels, start=1)}
    if len(places) < max(len(levels), 2):
        raise InputError(f"--levels needs two or more levels, each once, but has: {listed(levels)}.")
    codes, typed = column.typed
    found = np.array([places.get(key(text), np.nan) for text in typed] + [np.nan])[codes]  # a level may be `-`
    unknown = np.isnan(found) & (column.distinct[0] >= 0)
    if unknown.any() and (values := _as_numbers(column, levels)) is not None:
        found, unknown = values, np.isnan(values) & (column.distinct[0] >= 0)
    if unknown.any():
        text = typed[codes[first(unknown)]]
        problem = f"is not one of the levels. {suggest(text, levels)} If it means no answer, name it in --no-answer."
        raise column.row_error(first(unknown), f"{shown(text)} {problem}")
    return tuple(levels), found


def _as_numbers(column: Column, levels: Sequence[str]) -> np.ndarray | None:
    """Places by value, so that `2,50` is the level `2.5`. None unless all cells and levels are numbers."""
    try:
        places = {float(level): place for place, level in enumerate(levels, start=1)}
        values, codes = np.unique(NumberCells(column).numbers("").values, return_inverse=True)
    except ValueError:
        return None
    return np.array([places.get(value, np.nan) for value in values.tolist()])[codes]


def _numeric(column: Column, recipe: Recipe) -> tuple[tuple[str, ...], np.ndarray]:
    cells = NumberCells(column)
    if 2 * column.rows_among(cells.found) < column.rows_among(np.ones_like(cells.found)):
        raise InputError(
            f"{column.where} holds text, whose order is not known. Give its levels, lowest first, with --levels. "
            f"They are: {listed(column.folded(False)[1], 30)}."
        )
    values = cells.numbers(", name it in --no-answer, or give all levels, lowest first, with --levels").values
    refuse_codes(values[:, None], [column], recipe, can_be_last=False)
    levels = np.unique(values[~np.isnan(values)])
    check_limit(len(levels), MAX_LEVELS, column.where, "levels", "Group its values into fewer.")
    if len(levels) < 2:
        raise InputError(f"{column.where} has fewer than two levels, so there is nothing to learn.")
    places = np.where(np.isnan(values), np.nan, np.searchsorted(levels, values) + 1)
    return tuple(repr(level).removesuffix(".0") for level in levels.tolist()), places

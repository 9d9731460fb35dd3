"""A subgroup's columns, in any label form, as canonical ranks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sgpnn_cli.datasets.dataset import Subgroup
from sgpnn_cli.datasets.reading.long import Keys
from sgpnn_cli.datasets.reading.orderings import read_orderings
from sgpnn_cli.datasets.reading.ordinal import read_ordinal
from sgpnn_cli.datasets.reading.recipe import GroupRecipe, Recipe
from sgpnn_cli.errors import InputError, counted
from sgpnn_cli.rankings.forms import canonical, counts_from_zero
from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.features import is_yes_no, read_feature
from sgpnn_cli.tables.numbers import UNLIKE_PERCENTAGES, Numbers, are_fractions, read_numbers, same_unit
from sgpnn_cli.tables.table import Columns
from sgpnn_cli.tables.text import name_order, shown

_BLOCK = 8192  # rows
_ENOUGH = 5  # rows without a gap, below which they may all hold a 0 by chance


class ZeroInDoubt(InputError):
    """Ranks in which a 0 could be the first place or an unranked label."""


class Labels(NamedTuple):
    """One subgroup of a file. `written` has the values as the file gave them, and NaN for labels left out."""

    subgroup: Subgroup
    form: str
    written: np.ndarray
    ranks: np.ndarray

    @property
    def scores(self) -> np.ndarray | None:
        return self.written if self.form == "scores" else None


def read_labels(
    name: str, group: GroupRecipe, known: Sequence[str], columns: Columns, recipe: Recipe, keys: Keys | None
) -> Labels:
    """Read one subgroup. `known` has its labels or levels, if they are not to be taken from the file."""
    own = [columns[column] for column in group.columns]
    if group.form == "ordinal":
        levels, places = read_ordinal(own[0], known, recipe.keep_case)
        return Labels(Subgroup(name, (group.columns[0],), levels), group.form, places[:, None], places[:, None])
    if group.form == "ordering":
        labels, values = read_orderings(own, known, recipe.keep_case)
    elif keys is None:
        labels = tuple(known or (group.columns[i] for i in name_order(group.columns)))
        values = _numbers(own if known else [columns[label] for label in labels], group.form)
        if group.form == "ranks":
            _settle_zeros(values, values, recipe, own[0])
    else:
        names = [columns[column] for column in recipe.long_label]
        lines = _numbers(own, group.form)[:, 0]
        if group.form == "ranks" and (lines == 0).any():
            _settle_zeros(
                lines, keys.spread(names, lines, known, recipe.keep_case, recipe.aggregate)[1], recipe, own[0]
            )
        labels, values = keys.spread(names, lines, known, recipe.keep_case, recipe.aggregate)
    ranks = _dense(values, group.form == "scores")
    if recipe.top_k:
        ranks = np.where(np.isnan(ranks), np.fmax.reduce(ranks, axis=1, keepdims=True) + 1, ranks)
    return Labels(Subgroup(name, labels), group.form, values, ranks)


def _values(column: Column, form: str) -> Numbers:
    if column.cells.dtype.kind == "i":
        return Numbers(column.cells)
    if form == "scores" and is_yes_no(column):
        return Numbers(np.asarray(read_feature(column, "yes/no", "", False).values))
    return read_numbers(column)


def _numbers(columns: Sequence[Column], form: str) -> np.ndarray:
    """Rank or score columns side by side."""
    numbers = [_values(column, form) for column in columns]
    unit = next((unit for _, unit in numbers if unit), "")
    for column, (values, own) in zip(columns, numbers, strict=True):
        if own and not same_unit(own, unit):
            raise InputError(f"{column.where} is in {shown(own)}, but another label is in {shown(unit)}. Use one unit.")
        if unit == "%" and not own and are_fractions(values):
            raise column.row_error(first(np.abs(values) > 0), f"the number {UNLIKE_PERCENTAGES}")
        if form == "ranks" and (values < 0).any():
            raise column.row_error(
                first(values < 0), "a rank cannot be negative. Leave it empty, or use --scores if higher is better."
            )
    arrays = [values for values, _ in numbers]
    narrowest = np.float32 if form == "ranks" else np.float64
    return np.array(arrays, np.result_type(narrowest, *{array.dtype for array in arrays})).T


def _settle_zeros(values: np.ndarray, by_row: np.ndarray, recipe: Recipe, column: Column) -> None:
    """Make each 0 among ranks NaN, unless it is the first place. `by_row` has the same ranks as rows × labels."""
    zeros = values == 0
    if recipe.zero == "first" or not zeros.any():
        return
    if recipe.zero is None:
        whole = by_row[~np.isnan(by_row).any(axis=1)]  # in a row with a gap, the best label may be the absent one
        if (everywhere := counts_from_zero(by_row)) or (len(whole) >= _ENOUGH and counts_from_zero(whole)):
            raise ZeroInDoubt(
                f"{column.conventions.file}: every row {'' if everywhere else 'without a gap '}holds a rank of 0, so "
                "the ranks may count from 0. Give --zero first if 0 is the best rank, or --zero unranked if it marks "
                "a label that was not ranked."
            )
        recipe.notes.append(f"{counted(int(zeros.sum()), 'rank')} of 0 taken as unranked (see --zero)")
    values[zeros] = np.nan


def _dense(values: np.ndarray, higher_is_better: bool) -> np.ndarray:
    """`canonical` ranks. For few labels, comparing all pairs of columns is several times faster than its sort."""
    if values.shape[1] > 32:
        return canonical(np.ascontiguousarray(-values if higher_is_better else values))
    beats = np.greater if higher_is_better else np.less
    ranks = np.empty(values.shape)
    for start in range(0, len(values), _BLOCK):
        block = np.ascontiguousarray(values[start : start + _BLOCK].T)
        ahead = np.zeros(block.shape, np.uint8)
        for label in block:
            ahead += beats(label, block).view(np.uint8)
        place = np.uint32(1) << ahead
        taken = np.bitwise_or.reduce(place)  # a bit for each place that some label of the row has
        dense = np.bitwise_count(taken & (place - 1)) + 1
        ranks[start : start + _BLOCK] = (dense + block * 0).T  # NaN stays NaN
    return ranks

"""A subgroup's columns, in any label form, as canonical ranks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sgpnn_cli.errors import counted
from sgpnn_cli.rankings.forms import canonical, counts_from_zero
from sgpnn_cli.reading.codes import InDoubt
from sgpnn_cli.reading.dataset import Subgroup
from sgpnn_cli.reading.long import Keys
from sgpnn_cli.reading.orderings import read_orderings
from sgpnn_cli.reading.ordinal import read_ordinal
from sgpnn_cli.reading.picks import read_picks
from sgpnn_cli.reading.recipe import GroupRecipe, Recipe
from sgpnn_cli.reading.values import read_values
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.text import name_order

_ENOUGH = 5  # rows without a gap, below which they may all hold a 0 by chance
_JUST_WORSE = 1e-3  # how far a `--last` cell lies beyond the worst value, as a share of the values' range


class Labels(NamedTuple):
    """One subgroup of a file. `written` has the values as the file gave them, and NaN for labels left out."""

    subgroup: Subgroup
    form: str
    written: np.ndarray
    ranks: np.ndarray

    @property
    def scores(self) -> np.ndarray | None:
        """Higher is better."""
        return self.written if self.form == "scores" else 0.0 - self.written if self.form == "costs" else None

    def over(self, names: Sequence[str]) -> "Labels":
        """The same rankings among more labels, or in another order. No row ranks the new ones."""
        if tuple(names) == self.subgroup.labels:
            return self
        positions = {label: position for position, label in enumerate(self.subgroup.labels)}
        at = [positions.get(name, -1) for name in names]
        gap = np.full((len(self.ranks), 1), np.nan)
        written, ranks = (np.hstack([values, gap])[:, at] for values in (self.written, self.ranks))
        return Labels(replace(self.subgroup, labels=tuple(names)), self.form, written, ranks)


def read_labels(
    name: str,
    group: GroupRecipe,
    known: Sequence[str],
    columns: Mapping[str, Column],
    recipe: Recipe,
    keys: Keys | None,
) -> Labels:
    """Read one subgroup. `known` has its labels or levels, if they are not to be taken from the file."""
    own, last = [columns[column] for column in group.columns], None
    if group.form == "ordinal":
        levels, places = read_ordinal(own[0], known, recipe)
        return Labels(Subgroup(name, (group.columns[0],), levels), group.form, places[:, None], places[:, None])
    if group.form == "ordering":
        labels, values = read_orderings(own, known, recipe)
    elif group.form == "best":
        labels, values = read_picks([columns[column] for column in recipe.shown], own, known, recipe)
    elif keys is None:
        names = group.labels or group.columns
        order = name_order(names)
        labels, values = tuple(names[i] for i in order), read_values([own[i] for i in order], group.form, recipe)
        if group.form == "ranks":
            _settle_zeros(values, values, recipe, own[0])
        last = _settle_last(values, group.form) if recipe.last else None
    else:
        parts = [columns[column] for column in recipe.long_label]
        lines = read_values(own, group.form, recipe)[:, 0]
        worst = lines[at][0] if recipe.last and (at := _settle_last(lines, group.form)).any() else None
        if group.form == "ranks" and (lines == 0).any():
            _settle_zeros(lines, keys.spread(parts, lines, known, recipe)[1], recipe, own[0])
        labels, values = keys.spread(parts, lines, known, recipe)
        last = None if worst is None else values == worst
    ranks = canonical(-values if group.form == "scores" else values)
    if recipe.top_k and group.form != "best":
        ranks = np.where(np.isnan(ranks), np.fmax.reduce(ranks, axis=1, keepdims=True) + 1, ranks)
        ranks = ranks if last is None else canonical(np.where(last, len(labels) + 2, ranks))
    return Labels(Subgroup(name, labels, costs=group.form == "costs"), group.form, values, ranks)


def _settle_last(values: np.ndarray, form: str) -> np.ndarray:
    """Give the infinite values, which stand for `--last` cells, one just worse than all others. Say where they are."""
    last = np.isinf(values)
    others = values[np.isfinite(values)]
    low, high = (others.min(), others.max()) if len(others) else (1, 1)
    step = 1 if form == "ranks" else _JUST_WORSE * (high - low or abs(high) or 1)
    values[last] = low - step if form == "scores" else high + step
    return last


def _settle_zeros(values: np.ndarray, by_row: np.ndarray, recipe: Recipe, column: Column) -> None:
    """Make each 0 among ranks NaN, unless it is the first place. `by_row` has the same ranks as rows × labels."""
    zeros = values == 0
    if recipe.zero == "first" or not zeros.any():
        return
    if recipe.zero is None:
        whole = by_row[~np.isnan(by_row).any(axis=1)]  # in a row with a gap, the best label may be the absent one
        if (everywhere := counts_from_zero(by_row)) or (len(whole) >= _ENOUGH and counts_from_zero(whole)):
            file = column.conventions.file
            raise InDoubt(
                f"{file}: every row {'' if everywhere else 'without a gap '}holds a rank of 0, so the ranks may count "
                "from 0. Give --zero first if 0 is the best rank, or --zero unranked if it marks a label that was not "
                "ranked.",
                f"The ranks in {file} seem to count from 0, but the model's count from 1. "
                "Count them from 1, and leave unranked labels empty.",
            )
        recipe.notes.append(f"{counted(int(zeros.sum()), 'rank')} of 0 taken as unranked (see --zero)")
    values[zeros] = np.nan

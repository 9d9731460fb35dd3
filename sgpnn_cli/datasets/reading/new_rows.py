"""A file to predict for, read as the model's training file was. Nothing is inferred again."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import ValidationError

from sgpnn_cli.datasets.dataset import Subgroup, label_columns
from sgpnn_cli.datasets.prepared import id_column, prepared_table
from sgpnn_cli.datasets.reading.labels import Labels, ZeroInDoubt, read_labels
from sgpnn_cli.datasets.reading.long import Keys
from sgpnn_cli.datasets.reading.recipe import GroupRecipe, Recipe
from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.tables.column import Column, merged
from sgpnn_cli.tables.features import Feature, categories, read_feature
from sgpnn_cli.tables.options import FileOptions
from sgpnn_cli.tables.table import Columns, Table, open_table
from sgpnn_cli.tables.text import EMPTY, fold, tidy


class Expected(NamedTuple):
    """What a model knows of its training data. `features` has each one's categories, or None for a number."""

    features: Mapping[str, Sequence[str] | None]
    subgroups: Sequence[Subgroup]
    recipe: Mapping[str, Any]


class NewRows(NamedTuple):
    """Some rows: their ids and keys as typed, their features, and the true labels of those subgroups that have any."""

    echo: dict[str, np.ndarray]
    X: pd.DataFrame
    truth: dict[int, Labels]


class NewFile:
    """Iterates once over blocks of rows. `unscored` says why a subgroup's label columns could not be used."""

    def __init__(self, table: Table, expected: Expected, recipe: Recipe) -> None:
        self._table, self._expected, self._recipe = table, expected, recipe
        self.unscored: dict[int, str] = {}
        self._found = _matched(table, _names(expected, recipe))
        needed = dict.fromkeys([*expected.features, *recipe.long_key])
        missing = [name for name in needed if name not in self._found]
        if missing:
            raise InputError(
                f"{table.file}, line {table.header_line}: the header lacks {counted(len(missing), 'column')} that the "
                f"model needs: {listed(missing, 30)}. It has: {listed(table.names, 30)}."
            )
        self._scored = []
        for index, group in enumerate(recipe.groups):
            absent = [name for name in group.columns + recipe.long_label if name not in self._found]
            if not absent and bool(recipe.long_key) == bool(recipe.long_label):
                self._scored.append(index)
            elif absent and any(name in self._found for name in group.columns):
                self.unscored[index] = f"{table.file} lacks {listed(absent)}."
        self._spellings = {
            name: {fold(tidy(category), recipe.keep_case): category for category in categories}
            | {category: category for category in categories}
            for name, categories in expected.features.items()
            if categories is not None
        }

    def __iter__(self) -> Iterator[NewRows]:
        found = self._found
        names = list(dict.fromkeys(found.values()))
        as_text = {found[name] for name in (*self._spellings, *self._recipe.text_columns()) if name in found}
        # The lines of one key can be anywhere in a file in long form.
        blocks = [self._table.read(names, as_text)] if self._recipe.long_key else self._table.blocks(names, as_text)
        for block in blocks:
            yield self._rows({name: block[column] for name, column in found.items()})
            self._recipe.zero = self._recipe.zero or "unranked"  # the first block has shown it, if it has any zeros

    def _rows(self, columns: Columns) -> NewRows:
        recipe = self._recipe
        features = {name: self._feature(name, columns[name]) for name in self._expected.features}
        keys = None
        if recipe.long_key:
            keys = Keys(columns, features, recipe)
            for name, feature in features.items():
                keys.require_constant(columns[name], feature.comparable)
        rows: slice | np.ndarray = keys.rows if keys else slice(None)
        truth = {}
        for index in self._scored:
            subgroup = self._expected.subgroups[index]
            try:
                if index not in self.unscored:
                    known = subgroup.levels or subgroup.labels
                    truth[index] = read_labels(subgroup.name, recipe.groups[index], known, columns, recipe, keys)
            except ZeroInDoubt:  # its advice names an option of training
                self.unscored[index] = (
                    f"The ranks in {self._table.file} seem to count from 0, but the model's count from 1. "
                    "Count them from 1, and leave unranked labels empty."
                )
            except InputError as error:
                self.unscored[index] = str(error)
        return NewRows(
            {columns[name].name: columns[name].cells[rows] for name in recipe.id + recipe.long_key if name in columns},
            pd.DataFrame({name: feature.values[rows] for name, feature in features.items()}, copy=False),
            truth,
        )

    def _feature(self, name: str, column: Column) -> Feature:
        recipe = self._recipe
        if name not in self._spellings:
            return read_feature(column, recipe.kinds.get(name, "number"), recipe.units.get(name, ""), recipe.keep_case)
        spellings = self._spellings[name]

        def category(cell: str) -> str | None:
            text = tidy(cell)
            if text not in spellings:  # prepared data has `na` for sodium
                if text in EMPTY:
                    return None
                text = fold(text, recipe.keep_case)
            return spellings.get(text, text)

        codes, cells = column.typed
        return categories(*merged(codes, list(map(category, cells))))


def _names(expected: Expected, recipe: Recipe) -> list[str]:
    labelled = [name for group in recipe.groups for name in group.columns]
    return list(dict.fromkeys([*expected.features, *recipe.id, *recipe.long_key, *recipe.long_label, *labelled]))


def _matched(table: Table, names: Sequence[str]) -> dict[str, str]:
    """The file's column for each name that has one. With features `T` and `t`, one column cannot stand for both."""
    exact = set(table.names).intersection(names)
    found = {name: table.lookup(name) for name in names}
    return {name: column for name, column in found.items() if column and (column == name or column not in exact)}


def _recipe(expected: Expected, prepared: bool) -> Recipe:
    """The stored recipe, with rank and score columns in the order of the model's labels."""
    try:
        recipe = Recipe.model_validate(expected.recipe)
    except ValidationError:
        raise InputError("The model's record of its training file is damaged. Train it again.") from None
    subgroups = expected.subgroups
    if prepared:  # a line for each row, plain numbers, and ranks whatever the form was
        echoed = [id_column(recipe.id), *recipe.long_key]
        recipe = Recipe(id=echoed, kinds=recipe.kinds, keep_case=recipe.keep_case)
    if len(recipe.groups) != len(subgroups):  # catalogue data has no recipe, and unified data has other subgroups
        names = label_columns(subgroups)
        recipe.groups = [
            GroupRecipe(form="ordinal" if subgroup.levels else "ranks", columns=names[at])
            for subgroup, at in zip(subgroups, slices([len(subgroup.labels) for subgroup in subgroups]), strict=True)
        ]
        recipe.long_label, recipe.zero = [], None
    elif not recipe.long_key:
        for group, subgroup in zip(recipe.groups, subgroups, strict=True):
            if group.form in ("ranks", "scores"):
                group.columns = list(subgroup.labels)
    return recipe


@contextmanager
def open_new_file(path: Path, options: FileOptions, expected: Expected) -> Iterator[NewFile]:
    """Open a file and match its columns to the model's by name. Others are ignored."""
    prepared = prepared_table(path)
    recipe = _recipe(expected, prepared is not None)
    with open_table(prepared or path, options, _names(expected, recipe)[:100]) as table:
        yield NewFile(table, expected, recipe)

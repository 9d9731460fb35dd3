"""A file or data frame to predict for, read as the model's training data was. Nothing is inferred again."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading import preflib
from sgpnn_cli.reading.bookkeeping import read_weights
from sgpnn_cli.reading.codes import InDoubt
from sgpnn_cli.reading.dataset import Subgroup, id_column, label_columns
from sgpnn_cli.reading.gathering import gathered
from sgpnn_cli.reading.labels import Labels, read_labels
from sgpnn_cli.reading.long import EXACT, Keys, line_names
from sgpnn_cli.reading.molecules import describe_molecules
from sgpnn_cli.reading.recipe import NUMBER_FORMS, GroupRecipe, JoinRecipe, Recipe
from sgpnn_cli.reading.sheets import Sheet, key_name, open_sheet, read_sheet
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.schema import Field, Schema
from sgpnn_cli.tables.table import Columns, Table, open_table
from sgpnn_cli.tables.text import EMPTY, fold_name, shown


class Expected(NamedTuple):
    """What a model knows of its training data."""

    features: Schema
    subgroups: Sequence[Subgroup]
    recipe: Mapping[str, Any]


class NewRows(NamedTuple):
    """Some rows: their ids and keys as typed, their features, and the true labels of those subgroups that have any."""

    echo: dict[str, np.ndarray]
    X: pd.DataFrame
    truth: dict[int, Labels]
    weights: np.ndarray | None = None


class NewFile:
    """Iterates once over blocks of rows.

    A feature is taken from the column of its name. Where there is none, it is derived as in training: from a molecule,
    from the lines of a key, or from a joined sheet. Afterwards `unscored` says why a subgroup's label columns could
    not be used, and `notes` has all else that a user should hear of.
    """

    def __init__(
        self, table: Table, schema: Schema, subgroups: Sequence[Subgroup], recipe: Recipe, sheets: "_Sheets"
    ) -> None:
        self._table, self._subgroups, self._recipe = table, subgroups, recipe
        self.unscored: dict[int, str] = {}
        self.notes: list[str] = []
        self._order = schema.names
        self._labels = list(dict.fromkeys(label for subgroup in subgroups for label in subgroup.labels))
        self._found = found = _matched(table, _names(schema, subgroups, recipe))
        self._molecules, self._lines, derived = self._to_derive()
        self._fields = {own.name: own for own in schema.fields if own.name not in derived}
        self._of_rows = needed = [*self._fields, *self._molecules]
        self._joined = []
        sheets.refuse_unknown(recipe.joins)
        for join in recipe.joins:
            lacking = {name: own for name, own in join.columns.items() if name in needed and name not in found}
            if lacking:
                sheet = sheets.read(replace(join, columns=lacking), self._texts(), recipe.keep_case, self.notes)
                self._joined.append((replace(join, columns=lacking), sheet))
                needed = [*(name for name in needed if name not in lacking), join.key]
        # Without its key and its labels, a table has a line for each row, as a dataset's `X` has.
        names_labels = any(name in found for name in recipe.long_label)
        self._is_long = bool(recipe.long_key) and bool(self._lines or names_labels or {*recipe.long_key} <= {*found})
        self._of_rows = list(dict.fromkeys([*needed, *recipe.long_key * self._is_long]))
        self._require([*self._of_rows, *self._lines, *recipe.long_label * bool(self._lines)])
        self._scored = self._to_score()

    def _to_derive(self) -> tuple[dict[str, list[str]], dict[str, Field], set[str]]:
        """The molecules and line features whose own columns the table lacks, and those columns."""
        recipe, molecules, lines, derived = self._recipe, {}, {}, set()
        for name, descriptors in recipe.molecules.items():
            if not (own := {f"{name}.{descriptor}" for descriptor in descriptors}) <= self._found.keys():
                molecules[name] = descriptors
                derived |= own
        for name, levels in recipe.lines.items():
            own = {column for columns in line_names(name, levels, self._labels).values() for column in columns}
            if not own <= self._found.keys():
                kind = "category" if levels else recipe.kinds.get(name, "number")
                lines[name] = Field(name, kind, recipe.units.get(name, ""), levels)
                derived |= own
        return molecules, lines, derived

    def _require(self, names: Sequence[str]) -> None:
        if missing := [name for name in dict.fromkeys(names) if name not in self._found]:
            raise InputError(
                f"{self._table.where}: the header lacks {counted(len(missing), 'column')} that the model needs: "
                f"{listed(missing, 30)}. It has: {listed(self._table.names, 30)}."
            )

    def _to_score(self) -> dict[int, GroupRecipe]:
        recipe, found, scored = self._recipe, self._found, {}
        for index, (group, subgroup) in enumerate(zip(recipe.groups, self._subgroups, strict=True)):
            absent = [
                n for n in group.columns + recipe.long_label + recipe.shown * (group.form == "best") if n not in found
            ]
            if absent and any(name in found for name in group.columns):
                self.unscored[index] = f"{self._table.file} lacks {listed(absent)}."
            elif not absent and self._is_long == bool(recipe.long_label):
                new = [label for label in _unranked(group, subgroup, recipe) if label in found]
                scored[index] = GroupRecipe(group.form, group.columns + new, (group.labels or group.columns) + new)
        return scored

    def _texts(self) -> set[str]:
        fields = [*self._fields.values(), *self._lines.values()]
        texts = {*(own.name for own in fields if own.kind == "category"), *self._recipe.text_columns()}
        labelled = [name for group in self._recipe.groups for name in group.columns]
        return texts.union(labelled if EMPTY.intersection(self._recipe.last) else ())

    def __iter__(self) -> Iterator[NewRows]:
        recipe, table, found = self._recipe, self._table, self._found
        of_lines = [*self._lines, *(name for group in self._scored.values() for name in group.columns)]
        of_lines += [*recipe.long_label, *(name for name in recipe.shown if name in found)] * bool(of_lines)
        others = [name for name in (*recipe.id, *recipe.long_key, *recipe.weight * bool(self._scored)) if name in found]
        names = list(dict.fromkeys([*self._of_rows, *others, *of_lines]))
        as_text = {found[name] for name in self._texts() if name in found}
        # A model without features still ranks each row, and any column can count them.
        counting = [] if names else table.names[:1]
        blocks = (
            {name: block[found[name]] for name in names} or block
            for block in table.blocks([*dict.fromkeys(found[name] for name in names), *counting], as_text)
        )
        if self._is_long:
            constant = [name for name in self._of_rows if name not in recipe.long_key]
            parts = gathered(blocks, recipe.long_key, of_lines, constant, self._meaning)
            yield from (self._rows(*part) for part in parts)
        else:
            for block in blocks:
                yield self._rows(block, block, None)
        self.notes += table.notes
        if table.empty_rows:
            self.notes.append(f"{table.file}: {counted(table.empty_rows, 'empty row')} passed over.")

    def _meaning(self, name: str, column: Column) -> np.ndarray:
        """Hashes that are equal where the cells mean the same, as 0.5 and 0.50 do in a numeric feature."""
        own, keep_case = self._fields.get(name), self._recipe.keep_case
        values = own.read(column, keep_case).comparable if own and own.kind != "category" else None
        exact = np.zeros(len(column.cells), bool) if values is None else np.isinf(values) | (np.abs(values) < EXACT)
        hashes = np.zeros(len(exact), np.uint64) if values is None else pd.util.hash_array(values + 0.0)
        if not exact.all():
            codes, texts = column.folded(keep_case)
            by_text = np.append(pd.util.hash_array(np.array(texts, dtype=object), categorize=False), np.uint64(0))
            hashes = np.where(exact, hashes, by_text[codes])
        return hashes

    def _rows(self, rows: Columns, lines: Columns, keys: Keys | None) -> NewRows:
        """`rows` has a cell for each row and `lines` for each line, which are the same but in long form."""
        recipe, count = self._recipe, len(next(iter(rows.values())).cells)
        echo = {rows[name].name: rows[name].cells for name in recipe.id + recipe.long_key if name in rows}
        for join, sheet in self._joined:
            joined = sheet.joined(rows[join.key])
            rows = rows | {name: joined[own] for name, own in join.columns.items()}
        values = {name: own.read(rows[name], recipe.keep_case).values for name, own in self._fields.items()}
        for name, descriptors in self._molecules.items():
            values |= {f"{name}.{own}": found for own, found in describe_molecules(rows[name], descriptors).items()}
        if keys and self._lines:
            features = {name: own.read(lines[name], recipe.keep_case) for name, own in self._lines.items()}
            values |= keys.line_features(features, [lines[name] for name in recipe.long_label], self._labels, recipe)
        X = pd.DataFrame({name: values[name] for name in self._order}, pd.RangeIndex(count), copy=False)
        truth, weights = {}, None
        for index, group in self._scored.items():
            subgroup = self._subgroups[index]
            try:
                if index not in self.unscored:
                    weights = next((read_weights(rows[n], None) for n in recipe.weight if n in rows), None)
                    labels = read_labels(subgroup.name, group, subgroup.levels or subgroup.labels, lines, recipe, keys)
                    truth[index] = labels if subgroup.levels else labels.over(subgroup.labels)
            except InputError as error:
                self.unscored[index] = error.advice if isinstance(error, InDoubt) else str(error)
        recipe.zero = recipe.zero or "unranked"  # the first block has shown it, if it has any zeros
        return NewRows(echo, X, truth, weights)


class _Sheets(NamedTuple):
    """Where joined features come from: the sheets that were given or, if none was, files called as training's were."""

    given: Sequence[Any]
    folders: Sequence[Path]
    dialect: Dialect

    def read(self, join: JoinRecipe, as_text: set[str], keep_case: bool, notes: list[str]) -> Sheet:
        """The sheet, with the columns of `join`."""
        same_name = [path for folder in self.folders if (path := folder / Path(join.file).name).is_file()][:1]
        given = sorted(self.given, key=lambda own: not isinstance(own, str | PathLike) or Path(own).name != join.file)
        for source in given or same_name:
            with open_sheet(source, self.dialect) as table:
                found = _matched(table, list(join.columns.values()))
                if _is_for(table, join) and len(found) == len(join.columns):
                    notes += [] if given else [f"Features for {join.key} are from {source}. Give --join for another."]
                    texts = [found[own] for name, own in join.columns.items() if name in as_text]
                    sheet = read_sheet(table, list(found.values()), texts, keep_case)
                    return replace(sheet, columns={own: sheet.columns[column] for own, column in found.items()})
        raise InputError(
            f"The model needs {listed(list(join.columns.values()))}, which training took from {join.file}. Give --join "
            f"with a sheet that has {shown(join.key)} as its first column and then these, or add them to the new rows."
        )

    def refuse_unknown(self, joins: Sequence[JoinRecipe]) -> None:
        """A sheet that was given must not go unused in silence."""
        for source in self.given:
            with open_sheet(source, self.dialect) as table:
                if not any(_is_for(table, join) for join in joins):
                    raise InputError(f"--join {table.file}: training joined no sheet on {shown(key_name(table))}.")


def _is_for(sheet: Table, join: JoinRecipe) -> bool:
    return fold_name(key_name(sheet)) in (fold_name(join.key), fold_name(join.heading))


def _unranked(group: GroupRecipe, subgroup: Subgroup, recipe: Recipe) -> list[str]:
    """The labels that had features but no column in training. New rows may have one."""
    is_wide = group.form in NUMBER_FORMS and not recipe.long_label
    trained = set(group.labels or group.columns)
    return [label for label in subgroup.labels if label not in trained] if is_wide else []


def _names(schema: Schema, subgroups: Sequence[Subgroup], recipe: Recipe) -> list[str]:
    """Every column that could be of use."""
    pairs = zip(recipe.groups, subgroups, strict=True)
    labelled = [name for group, subgroup in pairs for name in group.columns + _unranked(group, subgroup, recipe)]
    sources = [*recipe.molecules, *recipe.lines, *(join.key for join in recipe.joins)]
    others = [*recipe.id, *recipe.long_key, *recipe.long_label, *recipe.shown, *recipe.weight]
    return list(dict.fromkeys([*sources, *others, *schema.names, *labelled]))


def _matched(table: Table, names: Sequence[str]) -> dict[str, str]:
    """The file's column for each name that has one. With features `T` and `t`, one column cannot stand for both."""
    exact = set(table.names).intersection(names)
    found = {name: name if name == table.weight else table.lookup(name) for name in names}
    return {name: column for name, column in found.items() if column and (column == name or column not in exact)}


def _recipe(expected: Expected, prepared: bool) -> Recipe:
    """The stored recipe, with a group for each of the model's subgroups."""
    try:
        recipe = Recipe.from_json(expected.recipe)
    except TypeError:
        raise InputError("The model's record of its training file is damaged. Train it again.") from None
    subgroups = expected.subgroups
    if prepared:  # a line for each row, plain numbers, and ranks whatever the form was
        echoed = [id_column(recipe.id), *recipe.long_key]
        recipe = Recipe(id=echoed, weight=recipe.weight, kinds=recipe.kinds, keep_case=recipe.keep_case)
    if len(recipe.groups) != len(subgroups):  # catalogue data has no recipe, and unified data has other subgroups
        names = label_columns(subgroups)
        recipe.groups = [
            GroupRecipe("ordinal" if subgroup.levels else "ranks", names[at], list(subgroup.labels))
            for subgroup, at in zip(subgroups, slices([len(subgroup.labels) for subgroup in subgroups]), strict=True)
        ]
        recipe.long_label, recipe.zero = recipe.long_label * bool(recipe.lines), None
    return recipe


@contextmanager
def open_new_file(
    source: Any, options: Dialect, expected: Expected, join: Sequence[Any] = (), prepared: Path | None = None
) -> Iterator[NewFile]:
    """Open a file or a data frame, and match its columns to the model's by name. Others are ignored.

    `prepared` is the table to read where `source` is a prepared folder.
    """
    path = Path(source) if isinstance(source, str | PathLike) else None
    recipe, schema = _recipe(expected, prepared is not None), expected.features
    if prepared:
        schema = replace(schema, fields=[replace(own, unit="") for own in schema.fields])
    dialect = options.but(parentheses=options.parentheses or recipe.parentheses)
    if path and preflib.is_preflib(path):
        source, dialect = preflib.read_preflib(path, dialect.encoding)[0], Dialect()
    wanted = _names(schema, expected.subgroups, recipe)[:100]
    legacy = bool(expected.recipe) and "version" not in expected.recipe
    sheets = _Sheets(join, [*([path.parent] if path else []), Path()], dialect)
    with open_table(prepared or source, dialect, wanted, legacy, keep_empty=True) as table:
        yield NewFile(table, schema, expected.subgroups, recipe, sheets)

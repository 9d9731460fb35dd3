"""The features of new rows. Each comes from the column of its name, or else from the step that made it in training."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.reading.features.joins import Join
from sgpnn_cli.reading.features.molecules import rdkit_version
from sgpnn_cli.reading.features.sheets import Sheet, first_column, keyed, open_sheet
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.schema import Schema
from sgpnn_cli.tables.table import Columns, Table
from sgpnn_cli.tables.text import shown


class NewFeatures:
    """How one file gives the model's features. `in_file` names its columns, and `numbers` holds those read already.

    Attributes
    ----------
    needed : the columns that the file must have, with one value for each row.
    as_text : the columns whose cells must be kept as typed.
    lines : the line features to read. None are if the file has a column for each of them and each label.
    found_sheets : the sheets that were found by their names.
    """

    def __init__(
        self,
        expected: Expected,
        in_file: Collection[str],
        numbers: pd.DataFrame | None,
        sheets: Sequence[Any],
        folders: Sequence[Path],
        dialect: Dialect,
    ) -> None:
        recipe = expected.recipe
        self._expected, self._numbers, self._dialect = expected, numbers, dialect
        self.notes: list[str] = []
        self.found_sheets: list[Path] = []
        in_numbers = set() if numbers is None else set(numbers.columns.tolist())
        present = in_numbers.union(in_file)
        self._molecules = [step for step in recipe.molecules if not present.issuperset(step.feature_names)]
        self.lines = () if expected.wide_names and expected.wide_names <= present else recipe.lines
        derived = {name for step in self._molecules for name in step.feature_names}
        derived |= expected.wide_names if self.lines else set()
        elsewhere = in_numbers | derived
        self.fields = {field.name: field for field in expected.features.fields if field.name not in elsewhere}
        self.needed = [*self.fields, *(step.name for step in self._molecules)]
        self.as_text = {name for name, field in self.fields.items() if field.kind == "category"}
        self.as_text.update(step.name for step in self._molecules)
        self.as_text.update(join.key for join in recipe.joins)
        self.as_text.update(column for step in self.lines if step.categories for column in step.columns)
        self._refuse_unused(sheets)
        self._joins = []
        for whole in recipe.joins:
            lacking = set(self.needed) - present
            join = replace(whole, columns={name: whole.columns[name] for name in whole.columns if name in lacking})
            if join.columns:
                self._joins.append((join, self._sheet_for(join, sheets, folders)))
                self.needed = [name for name in self.needed if name not in join.columns] + [join.key]
        if self._molecules and recipe.rdkit and recipe.rdkit != rdkit_version():
            self.notes.append(
                f"The model's descriptors are from RDKit {recipe.rdkit}, but this is {rdkit_version()}, where some "
                "may differ. Install that version, or train again."
            )

    def transform(self, rows: Columns, positions: np.ndarray, wide: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """The features of some rows, which stand at `positions` in the file. `wide` has their spread lines, if any."""
        for join, sheet in self._joins:
            rows = rows | join.transform(rows, sheet)
        parts = []
        if self._numbers is not None:
            is_whole = len(positions) == len(self._numbers)
            parts.append(self._numbers if is_whole else self._numbers.take(positions).reset_index(drop=True))
        if self.fields:
            schema = Schema(list(self.fields.values()), keep_case=self._expected.recipe.layout.keep_case)
            parts.append(schema.read({name: rows[name] for name in self.fields}))
        derived = {name: values for name, values in wide.items() if name in self._expected.wide_names}
        for step in self._molecules:
            derived |= step.transform(rows[step.name])
        if derived or not parts:
            parts.append(pd.DataFrame(derived, pd.RangeIndex(len(positions)), copy=False))
        X = parts[0] if len(parts) == 1 else pd.concat(parts, axis=1)
        if derived or self._molecules:  # the file may have had some of the descriptors too
            X = X.loc[:, ~X.columns.duplicated(keep="last")]
        names = self._expected.feature_names
        return X if X.columns.equals(names) else X.take(X.columns.get_indexer(names), axis=1)

    def _refuse_unused(self, sheets: Sequence[Any]) -> None:
        """A sheet that was given must not go unused in silence."""
        for source in sheets:
            with open_sheet(source, self._dialect) as table:
                if all(join.key_in(table) is None for join in self._expected.recipe.joins):
                    raise InputError(f"--join {table.file}: training joined no sheet on {shown(first_column(table))}.")

    def _sheet_for(self, join: Join, given: Sequence[Any], folders: Sequence[Path]) -> Sheet:
        """One of the given sheets or, if none was given, the first file in the folders that is called as training's."""
        if given:
            sources = sorted(given, key=lambda sheet: not _is_called(sheet, join.file))
        else:
            sources = [path for folder in folders if (path := folder / Path(join.file).name).is_file()][:1]
        for source in sources:
            with open_sheet(source, self._dialect) as table:
                key, found = join.key_in(table), match_columns(table, list(join.columns.values()))
                if key is None or len(found) < len(join.columns):
                    continue
                as_text = [found[column] for name, column in join.columns.items() if name in self.as_text]
                columns = table.read([key, *found.values()], {key, *as_text})
            if not given:
                self.found_sheets.append(source)
                self.notes.append(f"Features for {join.key or 'the rows'} are from {source}. Give --join for another.")
            renamed = {name: columns[column] for name, column in found.items()}
            return keyed({key: columns[key]} | renamed, key, self._expected.recipe.layout.keep_case)
        raise InputError(
            f"The model needs {listed(list(join.columns.values()))}, which training took from {join.file}. Give --join "
            f"with a sheet that has {shown(join.key)} as its first column and then these, or add them to the new rows."
        )


def _is_called(sheet: Any, file: str) -> bool:
    return isinstance(sheet, str | PathLike) and Path(sheet).name == file


def match_columns(table: Table, names: Sequence[str]) -> dict[str, str]:
    """The table's column for each name that has one. With features `T` and `t`, one column cannot stand for both."""
    exact = set(table.names).intersection(names)
    found = {}
    for name in names:
        if name in exact or name == table.weight or (not name and table.has_row_numbers):
            found[name] = name
        elif name and (column := table.lookup(name)) and column not in exact:
            found[name] = column
    return found

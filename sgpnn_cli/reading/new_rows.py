"""A file or data frame to predict for. Its columns are matched to the model's by name, and its recipe reads them."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.reading.features.joins import Join
from sgpnn_cli.reading.features.molecules import rdkit_version, spelt_alike, structure
from sgpnn_cli.reading.features.sheets import Sheet, first_column, keyed, open_sheet
from sgpnn_cli.reading.labels import preflib
from sgpnn_cli.reading.labels.listing import JOINER
from sgpnn_cli.reading.names import shared_ends
from sgpnn_cli.reading.rows import Rows
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.opening import open_table
from sgpnn_cli.tables.suffixes import is_path
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import shown

_HEADER_NAMES = 100  # that help to tell the header from the lines above it

Adapt = Callable[[Expected, Set[str]], Expected]  # what to expect of a table that has these of the model's columns


class NewFile:
    """Iterates once over blocks of rows. Long form is one block, since a key's lines may be anywhere.

    Attributes
    ----------
    found : the table's column for each of the model's.
    found_sheets : the joined sheets that were found by their names.
    notes : what a user should hear of. It is complete after the last block.
    """

    def __init__(self, table: Table, expected: Expected, joined: Sequence[Any], dialect: Dialect) -> None:
        self.table, self.expected, self._dialect = table, expected, dialect
        self.found = match_columns(table, expected.column_names)
        self._recipe = recipe = expected.recipe_for(self.found.keys())
        self.notes: list[str] = []
        self.found_sheets: list[Path] = []
        layout = recipe.layout
        self._as_text = layout.text_columns().union(
            (step.name for step in recipe.steps),
            (join.key for join in recipe.joins),
            (field.name for field in recipe.fields if field.categories),
            *(step.columns for step in recipe.lines if step.categories),
        )
        parts = [part for label in expected.listed_labels for part in label.split(JOINER)] if layout.smiles else []
        self._spellings = {structure(part) or part: part for part in parts}
        self._refuse_unused(joined)
        self._sheets = [self._sheet_for(join, joined) for join in recipe.joins]
        self.require(recipe.feature_columns)
        if recipe.lines or not self.found.keys().isdisjoint(recipe.line_columns):
            self.require([*layout.long_key, *recipe.line_columns])
        if recipe.molecules and recipe.rdkit not in ("", rdkit_version()):
            self.notes.append(
                f"The model's descriptors are from RDKit {recipe.rdkit}, but this is {rdkit_version()}, where some "
                "may differ. Install that version, or train again."
            )
        self._note_further_shown_columns()

    def require(self, names: Sequence[str]) -> None:
        if missing := [name or "the first, without a name" for name in dict.fromkeys(names) if name not in self.found]:
            remarks = "".join(f" Note: {note}." for note in self.table.notes)  # a wrong encoding changes names
            raise InputError(
                f"{self.table.where}: the header lacks {counted(len(missing), 'column')} that the model needs: "
                f"{listed(missing, 30)}. It has: {listed(self.table.names, 30)}.{remarks}"
            )

    def __iter__(self) -> Iterator[tuple[Rows, dict[str, Any]]]:
        """The rows, and their ids and keys as the user gave them."""
        table, layout = self.table, self._recipe.layout
        found = self.found or {"": next(iter(table.names), "")}  # a model without features still ranks each row
        names = list(found.values())
        as_text = {column for name, column in found.items() if name in self._as_text}
        is_long = layout.long_key and found.keys() >= set(layout.long_key)
        for block in [table.read(names, as_text)] if is_long else table.blocks(names, as_text):
            typed = {name: block[column] for name, column in found.items()}
            columns = spelt_alike(typed, layout, self._spellings)
            rows = self._recipe.transform(columns, self._sheets, self.expected.known_labels, is_new=True)
            naming = [name for name in (*layout.id, *layout.long_key) if name in found]
            at = {name: np.searchsorted(typed[name].lines, rows.of_rows[name].lines) for name in naming}
            yield rows, {found[name]: table.as_given(typed[name].take(at[name])) for name in naming}
        self.notes += table.notes
        if table.empty_rows:
            self.notes.append(f"{table.file}: {counted(table.empty_rows, 'empty row')} passed over.")

    def _note_further_shown_columns(self) -> None:
        """Such as `item5`, where training was shown `item1` to `item4`, or `price.rye` of a further alternative."""
        layout = self._recipe.layout
        series = [list(filter(None, step.columns)) for step in self._recipe.lines if layout.alternatives]
        are_named = bool(layout.alternatives) and not layout.nameless
        for trained in filter(None, series or [list(layout.shown)]):
            start, end = shared_ends(trained)
            for name in self.table.names:
                mark = name.removeprefix(start).removesuffix(end)
                is_like = mark != name and (are_named or mark.isdigit() or len(mark) == 1)
                if is_like and name not in self.found.values():
                    self.notes.append(f"{name} is not read: the model knows only {listed(trained)} as shown.")
                    return

    def _refuse_unused(self, sheets: Sequence[Any]) -> None:
        """A sheet that was given must not go unused in silence."""
        for source in sheets:
            with open_sheet(source, self._dialect) as table:
                if all(join.key_in(table) is None for join in self.expected.stored.joins):
                    raise InputError(f"--join {table.file}: training joined no sheet on {shown(first_column(table))}.")

    def _sheet_for(self, join: Join, given: Sequence[Any]) -> Sheet:
        """One of the given sheets or, if none was given, a file that is called as training's."""
        layout, name = self._recipe.layout, Path(join.file).name
        folders = [self.table.path.parent, Path()] if self.table.path else [Path()]
        beside = [folder / name for folder in folders if (folder / name).is_file()]
        for source in sorted(given, key=lambda sheet: not (is_path(sheet) and Path(sheet).name == name)) or beside[:1]:
            with open_sheet(source, self._dialect) as table:
                key, found = join.key_in(table), match_columns(table, list(join.columns.values()))
                if key is None or len(found) < len(join.columns):
                    continue
                as_text = [found[column] for feature, column in join.columns.items() if feature in self._as_text]
                read = table.read([key, *found.values()], {key, *as_text})
            if not given:
                self.found_sheets.append(source)
                self.notes.append(f"Features for {join.key or 'the rows'} are from {source}. Give --join for another.")
            columns = {join.heading: read[key]} | {column: read[in_sheet] for column, in_sheet in found.items()}
            return keyed(spelt_alike(columns, layout, self._spellings), join.heading, layout.keep_case)
        raise InputError(
            f"The model needs {listed(list(join.columns.values()))}, which training took from {join.file}. Give --join "
            f"with a sheet that has {shown(join.key)} as its first column and then these, or add them to the new rows."
        )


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


@contextmanager
def open_new_file(
    source: Any, options: Dialect, expected: Expected, join: Sequence[Any] = (), adapt: Adapt | None = None
) -> Iterator[NewFile]:
    """Open a file, a data frame or dicts. Columns that the model does not know are ignored."""
    dialect = options.but(parentheses=options.parentheses or expected.layout.parentheses)
    if preflib.is_preflib(source):
        source, _ = preflib.read_preflib(Path(source), dialect.encoding)
    with open_table(source, dialect, expected.column_names[:_HEADER_NAMES], keep_empty=True) as table:
        if adapt is not None:
            expected = adapt(expected, match_columns(table, expected.column_names).keys())
        yield NewFile(table, expected, join, dialect)

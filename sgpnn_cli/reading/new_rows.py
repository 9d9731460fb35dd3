"""A file or data frame to predict for, read as the model's training data was. Nothing is inferred again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.checks.two_readings import check_codes, check_keys_are_repeated, check_zeros
from sgpnn_cli.reading.dataset import Subgroup, spread_lines
from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.reading.features.lines import make_offer
from sgpnn_cli.reading.keys import Grouping, read_keys
from sgpnn_cli.reading.labels import preflib
from sgpnn_cli.reading.labels.listing import Listing, read_listing
from sgpnn_cli.reading.labels.subgroup import LabelReader, Labels
from sgpnn_cli.reading.layout import GroupColumns
from sgpnn_cli.reading.long_file import read_long_file
from sgpnn_cli.reading.names import shared_ends
from sgpnn_cli.reading.new_features import NewFeatures, match_columns
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.plain_numbers import split_off_numbers
from sgpnn_cli.reading.row_identity import comparable_ids, read_weights
from sgpnn_cli.tables.column import Ambiguous, Column
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.opening import open_table
from sgpnn_cli.tables.table import Columns, Table

__all__ = ["Expected", "FileLines", "NewFile", "NewRows", "open_new_file"]

_HEADER_NAMES = 100  # that help to tell the header from the lines above it
_LINES_NAMED = 3  # in a message about a new label
_BLOCK_CELLS = 1 << 19  # rows × labels. Reading makes a dozen tables of that shape, however few columns the file has


class FileLines(NamedTuple):
    """For each line of long form that names a label, in file order: its row, its label and its position, from 0."""

    rows: np.ndarray
    labels: np.ndarray
    positions: np.ndarray


class NewRows(NamedTuple):
    """Some rows to predict for.

    Attributes
    ----------
    echo : the id and key columns as they were typed.
    X : the model's features.
    truth : the true labels of those subgroups that have any, under the subgroup's number.
    offer : what the rows have on offer. Its `offered` is None where the file names no labels.
    labels : each subgroup's labels, with those that training did not see last.
    new_labels : where each of these stands, such as `lines 7, 9`. Further places of nameless alternatives are not new.
    """

    echo: dict[str, np.ndarray]
    X: pd.DataFrame
    truth: dict[int, Labels]
    weights: np.ndarray | None
    offer: Offer
    labels: tuple[tuple[str, ...], ...]
    new_labels: dict[str, str]
    file_lines: FileLines | None
    id_columns: Sequence[Column]
    key_columns: Sequence[Column]
    keep_case: bool

    @property
    def keys(self) -> np.ndarray | None:
        """Each row's long-form key, as text that is the same in every file. None if the file has none."""
        return comparable_ids(self.key_columns, self.keep_case) if self.key_columns else None

    @property
    def ids(self) -> np.ndarray | None:
        """The same for the id, or else for the key. An empty id is ''."""
        return comparable_ids(self.id_columns, self.keep_case) if self.id_columns else self.keys


class NewFile:
    """Iterates once over blocks of rows. Long form is one block, since a key's lines may be anywhere.

    Attributes
    ----------
    sheets : the joined sheets that were found by their names.
    unscored : why a subgroup's label columns could not be used, under its number.
    notes : all else that a user should hear of. It is complete, as `unscored` is, after the last block.
    """

    def __init__(
        self,
        table: Table,
        expected: Expected,
        found: dict[str, str],
        features: NewFeatures,
        numbers: pd.DataFrame | None,
        is_history: bool,
    ) -> None:
        self._table, self._expected, self._found, self._features = table, expected, found, features
        self._numbers, self._is_history = numbers, is_history
        self._layout = layout = expected.recipe.layout
        self._is_first_block = True
        self.sheets, self.notes = features.found_sheets, features.notes
        self.unscored: dict[int, str] = {}
        naming = [*layout.long_label, *layout.shown]
        self._lists_labels = bool(features.lines) or any(name in found for name in naming)
        # Without its key and its labels, a table has a line for each row, as a dataset's `X` has.
        self._is_long = bool(layout.long_key) and (self._lists_labels or self._has(layout.long_key))
        self._needed = list(features.needed)
        if self._is_long:
            self._needed += layout.long_key
        if self._lists_labels:
            self._needed += [*naming, *(column for step in features.lines for column in step.columns)]
        self._require(self._needed)
        self._scored = self._groups_to_score()
        self._note_further_shown_columns()

    def __iter__(self) -> Iterator[NewRows]:
        layout, table, found = self._layout, self._table, self._found
        optional = [*layout.id, *layout.long_key, *(layout.weight if self._scored else ())]
        names = [*self._needed, *(name for name in optional if name in found)]
        names += [name for group in self._scored.values() for name in group.columns]
        as_text = {found[name] for name in layout.text_columns() | self._features.as_text if name in found}
        wanted = list(dict.fromkeys(found[name] for name in names))
        if self._is_long:
            yield self._long_rows(names, as_text)
        elif not wanted and self._numbers is not None:
            yield self._rows({}, {}, None, np.arange(len(self._numbers)))
        else:
            wanted = wanted or table.names[:1] or [""]  # a model without features still ranks each row
            for block in table.blocks(wanted, as_text):
                for rows in self._wide_rows({name: block[found[name]] for name in names}, block[wanted[0]].lines):
                    yield rows
                    self._is_first_block = False
        self.notes += table.notes
        if table.empty_rows:
            self.notes.append(f"{table.file}: {counted(table.empty_rows, 'empty row')} passed over.")

    def _has(self, names: Sequence[str]) -> bool:
        return all(name in self._found for name in names)

    def _require(self, names: Sequence[str]) -> None:
        if missing := [name or "the first, without a name" for name in dict.fromkeys(names) if name not in self._found]:
            header = [*self._table.names, *(() if self._numbers is None else self._numbers.columns)]
            raise InputError(
                f"{self._table.where}: the header lacks {counted(len(missing), 'column')} that the model needs: "
                f"{listed(missing, 30)}. It has: {listed(header, 30)}."
            )

    def _groups_to_score(self) -> dict[int, GroupColumns]:
        """The subgroups whose labels the file has, with those of their columns that it has."""
        layout, scored = self._layout, {}
        for index, group in enumerate(layout.groups):
            present = [position for position, name in enumerate(group.columns) if name in self._found]
            if not present:
                continue
            may_lack_columns = self._is_history and group.labels  # three yields of forty are known
            absent = [] if may_lack_columns else [name for name in group.columns if name not in group.optional]
            if layout.is_listed(group):
                absent += [*layout.long_label, *layout.shown]
            if absent := [name for name in absent if name not in self._found]:
                self._give_up(index, f"{self._table.file} lacks {listed(absent)}.")
            elif self._lists_labels or not layout.is_listed(group):
                labels = [group.labels[i] for i in present] if group.labels else []
                scored[index] = replace(group, columns=[group.columns[i] for i in present], labels=labels)
        if self._is_history and not scored:
            answers = [name for group in layout.groups for name in group.columns]
            raise InputError(f"{self._table.file} has none of the columns that hold answers: {listed(answers)}.")
        return scored

    def _give_up(self, index: int, reason: str) -> None:
        """New rows are ranked even if they cannot be scored, but a history is there for its answers."""
        if self._is_history:
            raise InputError(reason)
        self.unscored[index] = reason

    def _note_further_shown_columns(self) -> None:
        """Such as `item5`, where training was shown `item1` to `item4`."""
        if not self._layout.shown:
            return
        start, end = shared_ends(self._layout.shown)
        used = set(self._found.values())
        for name in self._table.names:
            mark = name.removeprefix(start).removesuffix(end)
            if name not in used and mark != name and (mark.isdigit() or len(mark) == 1):
                self.notes.append(f"{name} is not read: the model knows only {listed(self._layout.shown)} as shown.")

    def _wide_rows(self, columns: Columns, positions: np.ndarray) -> Iterator[NewRows]:
        """A block of the table, in pieces where the labels are many. All pieces have the block's labels."""
        listing = self._listing(columns, None)
        labels = sum(len(subgroup.labels) for subgroup in self._subgroups(listing))
        if len(positions) * labels <= _BLOCK_CELLS:
            yield self._rows(columns, columns, listing, positions)
            return
        new_labels = self._new_labels(listing)
        for rows in row_blocks(len(positions), labels, _BLOCK_CELLS):
            piece = {name: column.take(np.arange(rows.start, rows.stop)) for name, column in columns.items()}
            of_piece = None if listing is None else listing.of_rows(rows)
            yield self._rows(piece, piece, of_piece, positions[rows])._replace(new_labels=new_labels)

    def _long_rows(self, names: Sequence[str], as_text: set[str]) -> NewRows:
        """A row for each key. Its features, id and weight must be the same in all of its lines.

        To save memory, those are held once for each run of neighbouring lines that agree in them.
        """
        layout, fields, name_in_file = self._layout, self._features.fields, self._found
        describing = [name for name in (*self._features.needed, *layout.id, *layout.weight) if name in names]
        of_rows = [*layout.long_key, *describing]
        of_lines = [name for name in names if name not in of_rows]
        file = read_long_file(
            self._table, [name_in_file[name] for name in of_lines], [name_in_file[name] for name in of_rows], as_text
        )
        lines = {name: file.lines[name_in_file[name]] for name in of_lines}
        runs = {name: file.runs[name_in_file[name]] for name in of_rows}

        typed = {name: fields[name].read(runs[name], layout.keep_case) for name in runs if name in fields}
        typed_keys = {name_in_file[name]: typed[name] for name in layout.long_key if name in typed}
        runs_by_key = read_keys([runs[name] for name in layout.long_key], typed_keys, layout.keep_case)
        keys = Grouping(np.repeat(runs_by_key.codes, file.run_lengths))  # the same grouping, of lines
        first_runs = runs_by_key.first_lines
        rows = {name: column.take(first_runs) for name, column in runs.items()}
        check_keys_are_repeated(keys, [rows[name] for name in layout.long_key])
        for name in describing:
            if name not in layout.long_key:
                values = typed[name].comparable if name in typed else runs[name].identities(layout.keep_case)
                runs_by_key.require_constant(runs[name], values)
        return self._rows(lines, rows, self._listing(rows | lines, keys), keys.first_lines)

    def _listing(self, columns: Columns, keys: Grouping | None) -> Listing | None:
        if not self._lists_labels:
            return None
        return read_listing(columns, self._layout, keys, self._expected.listed_labels, allow_new=True)

    def _rows(self, lines: Columns, rows: Columns, listing: Listing | None, positions: np.ndarray) -> NewRows:
        """`lines` has a cell for each line of the file, and `rows` for each row. In wide form, they are the same."""
        layout, expected = self._layout, self._expected
        subgroups = self._subgroups(listing)
        line_values = {step.name: step.transform(lines, layout.keep_case) for step in self._features.lines}
        offer = make_offer(subgroups, layout, listing, line_values)
        wide: dict[str, np.ndarray] = {}
        if offer.lines is not None and expected.wide_names:
            wide, _ = spread_lines(offer.lines, len(positions), subgroups)
        truth, weights = self._truth(lines, rows, listing, subgroups)
        return NewRows(
            echo={rows[name].name: rows[name].cells for name in (*layout.id, *layout.long_key) if name in rows},
            X=self._features.transform(rows, positions, wide),
            truth=truth,
            weights=weights,
            offer=offer,
            labels=tuple(subgroup.labels for subgroup in subgroups),
            new_labels=self._new_labels(listing),
            file_lines=self._file_lines(listing) if self._is_long and listing else None,
            id_columns=[rows[name] for name in layout.id] if self._has(layout.id) else [],
            key_columns=[rows[name] for name in layout.long_key] if self._has(layout.long_key) else [],
            keep_case=layout.keep_case,
        )

    def _subgroups(self, listing: Listing | None) -> list[Subgroup]:
        """The model's subgroups. Those whose rows list their labels get the listing's other labels too."""
        subgroups = list(self._expected.subgroups)
        for index, group in enumerate(self._layout.groups):
            if listing and self._layout.is_listed(group):
                labels = tuple(dict.fromkeys([*subgroups[index].labels, *listing.names]))
                subgroups[index] = replace(subgroups[index], labels=labels)
        return subgroups

    def _file_lines(self, listing: Listing) -> FileLines | None:
        named = np.flatnonzero(listing.labels >= 0)
        if not len(named):
            return None
        if len(named) < len(listing.labels):
            self.notes.append(f"{self._table.file}: no label stands in {_places(listing, -1)}.")
        return FileLines(listing.rows[named], listing.labels[named], named)

    def _new_labels(self, listing: Listing | None) -> dict[str, str]:
        if listing is None or self._layout.nameless:
            return {}
        new = range(len(self._expected.listed_labels), len(listing.names))
        return {listing.names[label]: _places(listing, label) for label in new}

    def _truth(
        self, lines: Columns, rows: Columns, listing: Listing | None, subgroups: Sequence[Subgroup]
    ) -> tuple[dict[int, Labels], np.ndarray | None]:
        """The true labels of each subgroup that can be scored, and the rows' weights."""
        layout, truth, weights = self._layout, {}, None
        reader = LabelReader(lines, layout, listing, bool(self._features.lines), Notes())
        for index, group in self._scored.items():
            subgroup = subgroups[index]
            if index in self.unscored:
                continue
            try:
                if layout.weight and layout.weight[0] in rows:
                    weights = read_weights(rows[layout.weight[0]], None)
                labels = reader.read(subgroup.name, group, subgroup.levels or subgroup.labels)
                if not self._is_history:
                    self._check_truth(labels, listing if layout.is_listed(group) else None)
                truth[index] = labels if subgroup.levels else labels.over(subgroup.labels)
            except InputError as error:
                self._give_up(index, str(error))
        return truth, weights

    def _check_truth(self, labels: Labels, listing: Listing | None) -> None:
        """Ask what training would, but without its advice: `predict` lacks the options that it names."""
        try:
            check_codes(labels, self._layout)
            if self._is_first_block:  # a last, small block may hold zeros by chance
                check_zeros(labels, self._layout, listing, Notes())
        except Ambiguous as question:
            raise InputError(f"{question.problem} Write the labels as the training file did.") from None


def _places(listing: Listing, label: int) -> str:
    """Where a label stands in the file, such as `lines 7, 9`."""
    numbers = [str(line) for line in np.unique(listing.column.lines[listing.labels == label])]
    plural = "s" if len(numbers) > 1 else ""
    return f"{listing.column.conventions.row}{plural} {listed(numbers, _LINES_NAMED)}"


@contextmanager
def open_new_file(
    source: Any,
    options: Dialect,
    expected: Expected,
    join: Sequence[Any] = (),
    prepared: Path | None = None,
    history: bool = False,
) -> Iterator[NewFile]:
    """Open a file or a data frame, and match its columns to the model's by name. Others are ignored.

    `prepared` is the table to read where `source` is a prepared folder. A `history` file must have answers, which are
    taken as they are, however few.
    """
    path = Path(source) if isinstance(source, str | PathLike) else None
    dialect = options.but(parentheses=options.parentheses or expected.recipe.layout.parentheses)
    numbers = None
    if prepared:
        source, expected = prepared, expected.in_prepared_data()
    elif path and preflib.is_preflib(path):
        source, _ = preflib.read_preflib(path, dialect.encoding)
    else:
        numbers, source = split_off_numbers(source, expected)
    in_numbers = set() if numbers is None else set(numbers.columns.tolist())
    names = [*expected.other_names, *(name for name in expected.feature_names.tolist() if name not in in_numbers)]
    with open_table(source, dialect, names[:_HEADER_NAMES], keep_empty=True) as table:
        found = match_columns(table, names)
        folders = [path.parent, Path()] if path else [Path()]
        features = NewFeatures(expected, found, numbers, join, folders, dialect)
        yield NewFile(table, expected, found, features, numbers, history)

"""What each label has in the columns that describe it, and the labels that only a sheet names."""

from collections.abc import Sequence

import numpy as np

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.reading.features.sheets import Sheet, keyed
from sgpnn_cli.reading.keys import Grouping
from sgpnn_cli.reading.labels.listing import EMPTY_PART, JOINER, label_name, spell_labels
from sgpnn_cli.reading.labels.naming import LabelNames
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.tables.column import Column, first_rows
from sgpnn_cli.tables.table import Columns
from sgpnn_cli.tables.text import fold_name

WHOLE = ""  # in place of a column's name: the label's whole name


class LabelCells:
    """Looks up a label's cell in a column of long form: one of its parts, or one of those that follow the label."""

    def __init__(self, columns: Columns, of_labels: Sequence[str], layout: Layout) -> None:
        self._parts, self._keep_case = {name: columns[name] for name in layout.long_label}, layout.keep_case
        self.column_names = [WHOLE, *self._parts, *of_labels]
        self._cells: dict[str, dict[str, str]] = {}  # by folded label, then by column
        if self._parts:
            alike, spellings = spell_labels(list(self._parts.values()))
            for spelling, line in zip(spellings, first_rows(alike), strict=True):
                cells = {name: columns[name].row_texts[line] for name in (*self._parts, *of_labels)}
                self._cells.setdefault(self._folded(spelling), cells)

    def _folded(self, name: str) -> str:
        return fold_name(name, self._keep_case)

    def of(self, labels: Sequence[str], column: str) -> list[str]:
        """Each label's cell in a column."""
        return [label if column == WHOLE else self._cell(label, column) for label in labels]

    def _cell(self, label: str, column: str) -> str:
        cells = self._cells.get(self._folded(label))
        if cells is None:  # a label without a line has only what its name says
            texts = label.split(JOINER) if len(self._parts) > 1 else [label]
            cells = dict(zip(self._parts, texts, strict=True)) if len(texts) == len(self._parts) else {}
        cell = cells.get(column, "")
        return "" if cell == EMPTY_PART else cell

    def following(self, column: Column, labels: Sequence[str]) -> Column:
        """A column with a cell for each label. If it follows one part, it describes that in new combinations too."""
        followed = next((name for name, part in self._parts.items() if Grouping([part]).is_described_by(column)), WHOLE)
        parts = [part for name, part in self._parts.items() if followed in (name, WHOLE)]
        groups = Grouping(parts)
        alike, spellings = spell_labels(parts)
        of_spellings = groups.one_cell_each(column).take(groups.codes[first_rows(alike)])
        return of_spellings.take(LabelNames(spellings, self._keep_case).numbers(self.of(labels, followed)))

    def match(self, columns: Columns, labels: Sequence[str]) -> tuple[Sheet, str]:
        """A sheet with its key, and the column of the labels that the key names.

        The key is the sheet's column that is called as a part of the label is, or else its first.
        """
        parts = set(map(fold_name, self._parts))
        key = max(columns, key=lambda name: fold_name(name) in parts)
        sheet = keyed(columns, key, self._keep_case)
        matches = {column: np.sum(sheet.find(self.of(labels, column)) >= 0) for column in self.column_names}
        found = [column for column, count in matches.items() if count]
        if not found:
            raise InputError(
                f"{sheet.key.where} names none of the labels. It has {listed(sheet.key.texts, 3)}, and they are "
                f"{listed(labels, 3)}. The first column of --label-features must name a label, or a part of one."
            )
        namesakes = [column for column in found if column and fold_name(column) == fold_name(key)]
        return sheet, max(namesakes or found, key=matches.__getitem__)

    def new_labels(self, sheet: Sheet, column: str, labels: Sequence[str], all_labels: Sequence[str]) -> list[str]:
        """The labels that only a sheet names. A new part combines with all that the other parts of `labels` had."""
        seen = set(map(self._folded, self.of(all_labels, column)))
        new = [sheet.key.row_texts[row] for folded, row in sheet.rows.items() if folded not in seen]
        if column == WHOLE:
            return new
        if column not in self._parts:
            return []
        combinations = (
            label_name([text if part == column else self._cell(label, part) for part in self._parts])
            for text in new
            for label in labels
        )
        return list(dict.fromkeys(combinations))

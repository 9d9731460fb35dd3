"""What each label has in the columns that describe it, and the labels that only a sheet names."""

from collections.abc import Sequence
from itertools import product

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.reading.features.sheets import Sheet, keyed
from sgpnn_cli.reading.labels.listing import EMPTY_PART, JOINER, label_name, spell_labels, texts_at
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.tables.column import first_rows
from sgpnn_cli.tables.table import Columns
from sgpnn_cli.tables.text import fold_name

WHOLE = ""  # in place of a column's name: the label's whole name


class LabelCells:
    """Looks up a label's cell in a column of long form: one of its `parts`, or one of those that follow the label."""

    def __init__(self, columns: Columns, of_labels: Sequence[str], layout: Layout) -> None:
        self.parts, self._keep_case = layout.long_label, layout.keep_case
        self.column_names = [WHOLE, *self.parts, *of_labels]
        self._cells: dict[str, dict[str, str | None]] = {}  # by folded label, then by column
        if self.parts:
            alike, spellings = spell_labels([columns[name] for name in self.parts])
            texts = {name: texts_at(columns[name], first_rows(alike)) for name in (*self.parts, *of_labels)}
            for i, spelling in enumerate(spellings):
                self._cells.setdefault(self.folded(spelling), {name: cells[i] for name, cells in texts.items()})

    def folded(self, name: str | None) -> str:
        return fold_name(name or "", self._keep_case)

    def of(self, labels: Sequence[str], column: str) -> list[str | None]:
        """Each label's cell in a column."""
        return list(labels) if column == WHOLE else [self._cell(label, column) for label in labels]

    def _cell(self, label: str, column: str) -> str | None:
        cells = self._cells.get(self.folded(label))
        if cells is None:  # a label without a line has only what its name says
            texts = label.split(JOINER) if len(self.parts) > 1 else [label]
            cells = dict(zip(self.parts, texts, strict=True)) if len(texts) == len(self.parts) else {}
        cell = cells.get(column)
        return None if cell == EMPTY_PART else cell

    def match(self, sheet_columns: Columns, heading: str, labels: Sequence[str]) -> tuple[Sheet, str]:
        """A sheet with its key, and the column of the labels that the key names.

        The key is the sheet's column that is called as a part of the label is, or else its first column, `heading`.
        """
        parts = set(map(fold_name, self.parts))
        sheet = keyed(
            sheet_columns, next((name for name in sheet_columns if fold_name(name) in parts), heading), self._keep_case
        )
        matches = {column: int((sheet.find(self.of(labels, column)) >= 0).sum()) for column in self.column_names}
        if not any(matches.values()):
            raise InputError(
                f"{sheet.key.where} names none of the labels. It has {listed(sheet.key.distinct[1], 3)}, and they are "
                f"{listed(labels, 3)}. The first column of --label-features must name a label, or a part of one."
            )
        for column, count in matches.items():
            if count and column != WHOLE and fold_name(column) == fold_name(sheet.key.name):
                return sheet, column
        return sheet, max(matches, key=matches.__getitem__)

    def new_labels(self, sheet: Sheet, column: str, labels: Sequence[str], all_labels: Sequence[str]) -> list[str]:
        """The labels that only a sheet names. A new part combines with all that the other parts of `labels` had."""
        seen = set(map(self.folded, self.of(all_labels, column)))
        spellings = {self.folded(text): text for text in sheet.key.distinct[1]}
        new = [text for folded, text in spellings.items() if folded not in seen]
        if column == WHOLE:
            return new
        if column not in self.parts:
            return []
        position = list(self.parts).index(column)
        combinations = zip(*(self.of(labels, part) for part in self.parts), strict=True)
        rests = dict.fromkeys((cells[:position], cells[position + 1 :]) for cells in combinations)
        return [label_name([*before, text, *after]) for text, (before, after) in product(new, rests)]

"""The cells of an ordering column as the names in them, each with its place."""

from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.blocks import run_items, run_starts
from sgpnn_cli.reading.labels.naming import LabelNames
from sgpnn_cli.reading.labels.splitting import BEFORE, BREAK, TIED
from sgpnn_cli.tables.column import Column, first, merged
from sgpnn_cli.tables.text import shown


@dataclass(frozen=True, eq=False)
class OrderingCells:
    """Every mention of a name in a column's distinct cells. Row r holds the distinct cell `cell_of_row[r]`, or -1.

    Mention i says that the distinct cell `cells[i]` has `names[name_codes[i]]` in place `places[i]`, from 0.
    """

    column: Column
    cell_of_row: np.ndarray
    cells: np.ndarray
    places: np.ndarray
    name_codes: np.ndarray
    names: list[str]

    @classmethod
    def of_lists(cls, column: Column) -> "OrderingCells":
        """From a data frame's lists, whose names are taken as they are."""
        cell_of_row, orderings = column.lists
        return cls.of_text(column, cell_of_row, "\n".join(BEFORE.join(map(TIED.join, each)) for each in orderings))

    @classmethod
    def of_text(cls, column: Column, cell_of_row: np.ndarray, marked: str) -> "OrderingCells":
        """From the distinct cells as `splitting` marks them: one to a line, with `BEFORE` or `TIED` between names."""
        characters = np.frombuffer(f"\n{marked}".encode(errors="replace"), np.uint8)
        signs = characters[(characters <= ord(TIED)) | (characters == ord("\n"))]  # the one before each mention
        starts_cell = signs == ord("\n")
        cells = np.cumsum(starts_cell) - 1
        steps = np.cumsum(signs == ord(BEFORE))
        places = steps - steps[starts_cell][cells]
        pieces = marked.replace(BEFORE, "\n").replace(TIED, "\n").split("\n")
        piece_codes, pieces = merged(np.arange(len(pieces)), pieces)
        name_codes, names = merged(piece_codes, [" ".join(piece.replace(BREAK, " ").split()) for piece in pieces])
        if "" in names and column.texts:
            problem = "lacks a label beside a separator. Write it as a > b = c, or list the labels in --labels."
            raise column.cell_error(cells[first(name_codes == names.index(""))], problem)
        return cls(column, cell_of_row, cells, places, name_codes, names)

    def without(self, names: Set[str]) -> "OrderingCells":
        """The cells without any mention of some names."""
        if names.isdisjoint(self.names):
            return self
        codes, rest = merged(self.name_codes, [None if name in names else name for name in self.names])
        kept = codes >= 0
        return replace(self, cells=self.cells[kept], places=self.places[kept], name_codes=codes[kept], names=rest)

    def counts(self) -> Counter[str]:
        """How many rows mention each name."""
        rows_of_cell = np.bincount(self.cell_of_row + 1)[1:]
        counts = np.bincount(self.name_codes, rows_of_cell[self.cells])
        return Counter(dict(zip(self.names, counts.tolist(), strict=True)))

    def error_at(self, name: str, problem: str) -> InputError:
        """An error at the first row that mentions a name."""
        cell = self.cells[first(self.name_codes == self.names.index(name))]
        return self.column.row_error(first(self.cell_of_row == cell), problem)

    def by_row(self, known: LabelNames) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, the label and the place of each mention in the column."""
        in_cell = np.bincount(self.cells, minlength=self.cell_of_row.max() + 2)  # the last is for empty cells
        in_row = in_cell[self.cell_of_row]
        mentions = run_items(run_starts(in_cell)[self.cell_of_row], in_row)
        labels = known.numbers(self.names)[self.name_codes]
        return np.arange(len(in_row)).repeat(in_row), labels[mentions], self.places[mentions]

    def by_label(self, known: LabelNames) -> np.ndarray:
        """Rows × labels: each label's place in the row's cell, or NaN. A cell may name a label only once."""
        labels = known.numbers(self.names)[self.name_codes]
        table = np.full((self.cell_of_row.max() + 2, len(known)), np.nan)  # the last row is for empty cells
        table[self.cells, labels] = self.places
        if np.count_nonzero(~np.isnan(table)) < len(labels):
            repeat = first(pd.Index(self.cells * len(known) + labels).duplicated())
            row = first(self.cell_of_row == self.cells[repeat])
            raise self.column.row_error(
                row,
                f"{shown(self.column.row_texts[row])} names {shown(known.names[labels[repeat]])} twice. Keep one or, "
                "if it is part of a name, list the labels in --labels.",
            )
        return table[self.cell_of_row]

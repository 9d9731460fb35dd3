"""A column that becomes many numbers, none of which means anything alone: a text's embedding, or a user's vectors."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sgpnn_cli.errors import InputError, counted
from sgpnn_cli.reading.features.sentences import MOST_PIECES, sentence_model
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.limits import MAX_CELLS, MAX_COLUMNS, check_limit
from sgpnn_cli.tables.values import Vector, numbers_in


@dataclass(frozen=True)
class Embedding:
    """The `width` numbers that a column becomes. Text names the sentence `model` that makes them."""

    name: str
    width: int
    model: str = ""
    revision: str = ""
    checksum: str = ""

    @classmethod
    def fit(cls, name: str, column: Column, roles: Roles, notes: Notes) -> "Embedding | None":
        """None unless the column is named in `--text`, or holds lists of equally many numbers."""
        if column.name in roles.text:
            model = sentence_model(roles.text_model)
            check_limit(len(column.cells) * model.width, MAX_CELLS, column.where, "rows × numbers of a text")
            if cut := sum(len(model.pieces(text)) > MOST_PIECES for text in column.texts):
                notes.add(f"{name}: of {counted(cut, 'very long text')}, only the start is read")
            return cls(name, model.width, model.name, model.revision, model.checksum)
        if column.name in roles.categorical or column.cells.dtype != object:
            return None
        if not _holds_vectors(column.values_besides_text):
            return None
        width = next(len(numbers) for numbers in map(numbers_in, column.cells) if numbers is not None)
        check_limit(width, MAX_COLUMNS, column.where, "numbers in a cell")
        return cls(name, width)

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}.{number}" for number in range(1, self.width + 1)]

    def transform(self, column: Column) -> dict[str, np.ndarray]:
        """Each number of each row, under its feature's name. An empty text gives zeros, and an empty vector NaN."""
        table = self._of_texts(column) if self.model else self._of_vectors(column)
        return dict(zip(self.feature_names, np.ascontiguousarray(table.T, np.float64), strict=True))

    def _of_texts(self, column: Column) -> np.ndarray:
        model = sentence_model(self.model, self.revision)
        if model.checksum != self.checksum:
            raise InputError(
                f"The text model {model.name} is not the one that training used. Give --text-model that one, or train "
                "again."
            )
        return np.pad(model.embed(column.texts), ((0, 1), (0, 0)))[column.codes]

    def _of_vectors(self, column: Column) -> np.ndarray:
        table = np.full((len(column.cells), self.width), np.nan)
        for row in np.flatnonzero(column.is_filled).tolist():
            numbers = numbers_in(column.cells[row])
            if numbers is None or len(numbers) != self.width or np.isinf(numbers).any():
                raise column.row_error(row, f"this is no list of {self.width:,} numbers. All must be that long.")
            table[row] = numbers
        return table


def _holds_vectors(cells: list[Any]) -> bool:
    """One list with fractions settles it. Whole numbers may as well list ticked boxes, unless all are equally many."""
    if any(isinstance(cell, Vector) for cell in cells):
        return True
    widths = {None if numbers is None else len(numbers) for numbers in map(numbers_in, cells)}
    return len(widths) == 1 and None not in widths

"""Cells that have a meaning of their own, such as those of `--no-answer`, `--last` and `--tie`."""

import re
from collections.abc import Sequence

import numpy as np

from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.text import fold, tidy

_NUMBER = re.compile(r"[-+]?(?:\d+(\.\d+)?|[Ii]nf)")


def rows_with(column: Column, words: Sequence[str]) -> np.ndarray:
    """Which rows hold one of the words."""
    if column.is_numeric:
        return np.isin(column.cells, numbers_among(words))
    codes, typed = column.as_typed  # since a word may look like an empty cell
    return np.array([*are_among(typed, words, column), False])[codes]


def are_among(texts: Sequence[str], words: Sequence[str], column: Column) -> list[bool]:
    """Which of a column's texts are one of the words, or the value label that SPSS or Stata gives one."""
    numbers = numbers_among(words)
    value_labels = [label for label, code in column.declared.codes.items() if code in numbers]
    wanted = {fold(tidy(word)) for word in (*words, *value_labels)}
    return [fold(tidy(text)) in wanted for text in texts]


def numbers_among(words: Sequence[str]) -> list[float]:
    return [float(word) for word in words if _NUMBER.fullmatch(word)]


def emptied(column: Column, words: Sequence[str]) -> Column:
    """The column with an empty cell in place of each of the words."""
    return column.without(rows_with(column, words)) if words else column

"""Columns as features: numbers, yes/no, dates or categories."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.dates import DateCells, read_days
from sgpnn_cli.tables.numbers import (
    UNLIKE_PERCENTAGES,
    NumberCells,
    are_fractions,
    may_be_boxes,
    read_numbers,
    same_unit,
)
from sgpnn_cli.tables.text import YES_NO, fold, shown

Kind = Literal["number", "yes/no", "date", "category"]

_OR_CATEGORIES = ", or name the column in --categorical or --ignore"


class Feature(NamedTuple):
    """Categories are folded text. Every other kind is float64."""

    kind: Kind
    values: np.ndarray | pd.Categorical
    unit: str = ""

    @property
    def comparable(self) -> np.ndarray:
        """Numbers that are equal where the values are, empty cells included."""
        if isinstance(self.values, pd.Categorical):
            return self.values.codes
        return np.where(np.isnan(self.values), np.inf, self.values)


def categories(codes: np.ndarray, texts: list[str]) -> Feature:
    """A categorical feature from each row's index into its distinct texts."""
    return Feature("category", pd.Categorical.from_codes(codes, pd.Index(texts, dtype="str")))


def is_yes_no(column: Column) -> bool:
    """Whether a column holds answers. A lone `N` may as well be north."""
    words = set() if column.is_numeric else {fold(text) for text in column.distinct[1][:100]}
    return bool(words & YES_NO.keys()) and words <= {*YES_NO, "0", "1"} and words not in ({"y"}, {"n"})


def infer_feature(column: Column, keep_case: bool, fix: str = _OR_CATEGORIES) -> Feature:
    """A column as the kind that at least half of its cells have. A cell of another kind is then an error."""
    if column.is_numeric:
        return Feature("number", *read_numbers(column))
    if column.cells.dtype.kind == "M":
        return read_feature(column, "date", "", keep_case)
    if is_yes_no(column):
        return read_feature(column, "yes/no", "", keep_case)
    if column.declared.levels or _lists_boxes(column):
        return read_feature(column, "category", "", keep_case)
    filled = np.count_nonzero(column.distinct[0] >= 0)
    dates = DateCells(column)
    if filled and 2 * column.rows_among(dates.found) >= filled:
        return Feature("date", dates.days(fix))
    numbers = NumberCells(column)
    # `<18` beside `18-29` is a category, so bounds count only among numbers.
    exact = column.rows_among(numbers.found & ~numbers.bounds)
    if 2 * exact >= filled or (exact and numbers.found.all()):
        return Feature("number", *numbers.numbers(fix))
    return read_feature(column, "category", "", keep_case)


def _lists_boxes(column: Column) -> bool:
    """Whether `1,3` is the first and the third box of a question. Other numbers or longer lists must show it."""
    conventions, texts = column.conventions, column.distinct[1]
    if not may_be_boxes(texts, conventions.comma_may_list):
        return False
    if conventions.decimal_mark == "." or any(text.count(",") > 1 for text in texts):
        return True
    if conventions.decimal_mark == ",":
        return False
    problem = "may be a number or two ticked boxes. Give --decimal comma, or name the column in --categorical."
    raise column.cell_error(first(np.array(["," in text for text in texts])), problem)


def read_feature(column: Column, kind: Kind, unit: str, keep_case: bool) -> Feature:
    """A column as a feature whose kind and unit are known."""
    if kind == "category":
        return categories(*column.folded(keep_case))
    if kind == "date":
        return Feature(kind, read_days(column))
    if kind == "yes/no":
        answers = YES_NO | {"1": 1.0, "0": 0.0}
        values = np.array([answers.get(fold(text), np.nan) for text in column.distinct[1]])
        if np.isnan(values).any():
            raise column.cell_error(first(np.isnan(values)), "is neither yes nor no. Correct it or leave it empty.")
        return Feature(kind, column.per_row(values))
    values, written = read_numbers(column)
    if written and not same_unit(written, unit):
        row = first(np.append([written in text for text in column.distinct[1]], False)[column.distinct[0]])
        trained = f"in {shown(unit)}" if unit else "without a unit"
        raise column.row_error(row, f"the unit is {shown(written)}, but the model learnt this column {trained}.")
    if unit == "%" and not written and are_fractions(values):
        raise column.row_error(first(np.abs(values) > 0), f"the number {UNLIKE_PERCENTAGES}")
    return Feature(kind, values, unit)

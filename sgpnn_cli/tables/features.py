"""The typing rule: which kind of feature a column is. The reader and the estimators share it."""

from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.dates import DateCells
from sgpnn_cli.tables.decimals import may_be_boxes
from sgpnn_cli.tables.numbers import NumberCells, read_numbers
from sgpnn_cli.tables.text import YES_NO, fold

Kind = Literal["number", "yes/no", "date", "category"]
Values: TypeAlias = np.ndarray | pd.Categorical

# A column has few different cells if it has up to 5, or up to 20 that fill two rows each on average. The second
# condition keeps a slip among a small file's measurements from making them categories.
_SHORT_SCALE = 5
_LONG_SCALE = 20

_ANSWERS = YES_NO | {"1": 1.0, "0": 0.0}
_MOST_SPELLINGS = 100  # of yes and no; a column of ids is turned down without folding each


def is_yes_no(column: Column) -> bool:
    """Whether a column holds answers. A lone `N` may as well be north."""
    if column.is_numeric or len(column.texts) > _MOST_SPELLINGS:
        return False
    words = set(map(fold, column.texts))
    return words <= _ANSWERS.keys() and not words.isdisjoint(YES_NO) and words not in ({"y"}, {"n"})


def kind_and_unit(column: Column, fix: str) -> tuple[Kind, str]:
    """A column holds numbers or dates if at least half of its cells are such, and otherwise categories.

    A word among numbers or dates makes categories too if the column has few different cells, as in `0, 1, 2, 3+`.
    Among many it is an error, whose message ends with `fix`.
    """
    if column.declared.category:
        return "category", ""
    if column.is_numeric:
        return "number", read_numbers(column).unit
    if column.is_dates:
        return "date", ""
    if is_yes_no(column):
        return "yes/no", ""
    if column.declared.levels or column.holds_lists or _lists_boxes(column):
        return "category", ""

    filled, different = column.is_filled.sum(), len(column.texts)
    has_few = different <= _SHORT_SCALE or different <= min(_LONG_SCALE, filled / 2)
    dates = DateCells(column)
    if filled and 2 * column.rows_among(dates.found) >= filled:
        if has_few and not dates.found.all():
            return "category", ""
        dates.days(fix)  # which refuses the other cells
        return "date", ""
    numbers = NumberCells(column)
    exact = column.rows_among(numbers.found & ~numbers.bounds)  # `<18` beside `18-29` is a category
    are_numbers = 2 * exact >= filled or (exact and numbers.found.all())
    if not are_numbers or (has_few and not numbers.are_alike):
        return "category", ""
    return "number", numbers.numbers(fix, hours_first=numbers.are_times_of_day).unit


def _lists_boxes(column: Column) -> bool:
    """Whether `1,3` is the first and the third box of a question. Other numbers or longer lists must show it."""
    conventions, texts = column.conventions, column.texts
    if not may_be_boxes(texts, conventions.comma_may_list):
        return False
    if conventions.decimal_mark == "." or any(text.count(",") > 1 for text in texts):
        return True
    if conventions.decimal_mark == ",":
        return False
    pair = next(index for index, text in enumerate(texts) if "," in text)
    advice = "Give --decimal comma, or name the column in --categorical."
    raise column.question(pair, "may be a number or two ticked boxes.", advice)


def read_yes_no(column: Column) -> np.ndarray:
    values = [_ANSWERS.get(fold(text), np.nan) for text in column.texts]
    column.refuse_cells(np.isnan(values), "is neither yes nor no. Correct it or leave it empty.")
    return column.per_row(values)

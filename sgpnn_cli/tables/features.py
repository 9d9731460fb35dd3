"""The typing rule: which kind of feature a column is. The reader and the estimators share it."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.dates import DateCells, read_days
from sgpnn_cli.tables.decimals import may_be_boxes
from sgpnn_cli.tables.notation import same_unit
from sgpnn_cli.tables.numbers import SECONDS, UNLIKE_PERCENTAGES, NumberCells, are_fractions, read_numbers
from sgpnn_cli.tables.text import YES_NO, fold, shown

Kind = Literal["number", "yes/no", "date", "category"]
Values: TypeAlias = np.ndarray | pd.Categorical

# A column has few different cells if it has up to 5, or up to 20 that fill two rows each on average. The second
# condition keeps a slip among a small file's measurements from making them categories.
_SHORT_SCALE = 5
_LONG_SCALE = 20

_ANSWERS = YES_NO | {"1": 1.0, "0": 0.0}
_MOST_SPELLINGS = 100  # of yes and no; a column of ids is turned down without folding each


class Feature(NamedTuple):
    """Categories are folded text. Every other kind is float64."""

    kind: Kind
    values: Values
    unit: str = ""


def categories(codes: np.ndarray, texts: list[str]) -> Feature:
    """A categorical feature from each row's index into its distinct texts. It sorts those."""
    values = pd.Categorical.from_codes(codes, pd.Index(texts, dtype="str"))
    return Feature("category", values.set_categories(values.categories.sort_values()))


def is_yes_no(column: Column) -> bool:
    """Whether a column holds answers. A lone `N` may as well be north."""
    if column.is_numeric or len(column.distinct[1]) > _MOST_SPELLINGS:
        return False
    words = set(map(fold, column.distinct[1]))
    return words <= _ANSWERS.keys() and not words.isdisjoint(YES_NO) and words not in ({"y"}, {"n"})


def infer_feature(column: Column, keep_case: bool, fix: str) -> Feature:
    """A column as numbers or dates if at least half of its cells are such, and otherwise as categories.

    A word among numbers or dates makes categories too if the column has few different cells, as in `0, 1, 2, 3+`.
    Among many it is an error, whose message ends with `fix`.
    """
    if column.declared.category:
        return categories(*column.folded(keep_case))
    if column.is_numeric:
        return Feature("number", *read_numbers(column))
    if column.is_dates:
        return Feature("date", read_days(column))
    if is_yes_no(column):
        return Feature("yes/no", read_yes_no(column))
    is_category = column.declared.levels or column.holds_lists or _lists_boxes(column)
    feature = None if is_category else _dates_or_numbers(column, fix)
    return feature or categories(*column.folded(keep_case))


def _dates_or_numbers(column: Column, fix: str) -> Feature | None:
    """None for a column of categories."""
    filled = int(np.count_nonzero(column.distinct[0] >= 0))
    different = len(column.distinct[1])
    has_few = different <= _SHORT_SCALE or different <= min(_LONG_SCALE, filled / 2)
    dates = DateCells(column)
    if filled and 2 * column.rows_among(dates.found) >= filled:
        return None if has_few and not dates.found.all() else Feature("date", dates.days(fix))
    numbers = NumberCells(column)
    exact = column.rows_among(numbers.found & ~numbers.bounds)  # `<18` beside `18-29` is a category
    if 2 * exact < filled and not (exact and numbers.found.all()):
        return None
    if has_few and not numbers.are_alike:
        return None
    return Feature("number", *numbers.numbers(fix, hours_first=numbers.are_times_of_day))


def _lists_boxes(column: Column) -> bool:
    """Whether `1,3` is the first and the third box of a question. Other numbers or longer lists must show it."""
    conventions, texts = column.conventions, column.distinct[1]
    if not may_be_boxes(texts, conventions.comma_may_list):
        return False
    if conventions.decimal_mark == "." or any(text.count(",") > 1 for text in texts):
        return True
    if conventions.decimal_mark == ",":
        return False
    pair = next(index for index, text in enumerate(texts) if "," in text)
    advice = "Give --decimal comma, or name the column in --categorical."
    raise column.question(pair, "may be a number or two ticked boxes.", advice)


def read_in_unit(column: Column, unit: str) -> np.ndarray:
    """The numbers of a feature whose unit is known."""
    values, written = read_numbers(column, hours_first=unit != SECONDS)
    if written and not same_unit(written, unit):
        index = first(np.array([written in text for text in column.distinct[1]]))
        trained = f"in {shown(unit)}" if unit else "without a unit"
        problem = f"the unit is {shown(written)}, but the model learnt this column {trained}."
        raise column.row_error(first(column.distinct[0] == index), problem)
    if unit == "%" and not written and are_fractions(values):
        raise column.row_error(first(np.abs(values) > 0), f"the number {UNLIKE_PERCENTAGES}")
    return values


def read_yes_no(column: Column) -> np.ndarray:
    values = np.array([_ANSWERS.get(fold(text), np.nan) for text in column.distinct[1]])
    if np.isnan(values).any():
        raise column.cell_error(first(np.isnan(values)), "is neither yes nor no. Correct it or leave it empty.")
    return column.per_row(values)

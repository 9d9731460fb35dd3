"""The cells of rank, score and cost columns as numbers."""

import re
from collections.abc import Sequence

import numpy as np

from sgpnn_cli.errors import listed
from sgpnn_cli.reading.layout import Form, Layout
from sgpnn_cli.tables.column import Column, first, table_error
from sgpnn_cli.tables.features import is_yes_no, read_yes_no
from sgpnn_cli.tables.numbers import NumberCells, Numbers, read_numbers, require_unit
from sgpnn_cli.tables.special_cells import emptied, numbers_among, rows_with
from sgpnn_cli.tables.text import ORDINALS, fold, plain, shown, tidy

ORDINAL = rf"(?:{'|'.join(ORDINALS)}|\d+(?:st|nd|rd|th))"

_WORDS = r"[^\W\d]\D*"
_NUMBER_WITH_WORDS = re.compile(
    rf"(-?\d+) ?(?:[-=:.] ?|\(|(?=most|least|best|worst|highest|lowest)){_WORDS}"  # 4 (worst)
    rf"|{_WORDS}(?:\(|[=:] ?)(-?\d+)\)?"  # Good (4)
    rf"|\((-?\d+)\) ?{_WORDS}"  # (4) Good
)
_PLACE = re.compile(
    rf"(?!{ORDINAL}[ -](?:to[ -])?(?:last|least|worst|lowest))"  # `second last` counts from the other end
    rf"(?:({ORDINAL})\b\D*"  # First choice
    r"|(?:rank|choice|place|preference|priority|no\.|[#=tp]) ?#?(\d+)"  # Rank 2
    r"|(\d+)[.=])"  # 3.
)
_LIKED = "(?:preferred|important|favou?rite|liked)"
_BEST = re.compile(rf"\b(?:best|highest|most {_LIKED})\b", re.IGNORECASE)
_WORST = re.compile(rf"\b(?:worst|lowest|least {_LIKED})\b", re.IGNORECASE)
_MAX_WORDED_CELLS = 1000  # a column with more different cells is no worded scale
_MAX_WORDED_LENGTH = 200


def read_label_values(columns: Sequence[Column], form: Form, layout: Layout) -> np.ndarray:
    """The columns' numbers side by side. A `--no-answer` cell is NaN, and a `--last` cell is infinite."""
    special = [*layout.no_answer, *layout.last]
    numbers = [_numbers(emptied(column, special), form, layout.levels) for column in columns]
    unit = next((each.unit for each in numbers if each.unit), "")
    for column, each in zip(columns, numbers, strict=True):
        require_unit(column, each, unit, "another label is")
    table = np.array([column.values for column in numbers]).T
    # A code may also show only now, as 99 does in `99 (refused)`.
    if layout.last:
        is_last = np.column_stack([rows_with(column, layout.last) for column in columns])
        table[is_last | np.isin(table, numbers_among(layout.last))] = np.inf
    if codes := numbers_among(layout.no_answer):
        table[np.isin(table, codes)] = np.nan
    if form == "ranks" and (table < 0).any():
        fix = "Name it in --no-answer if it means no answer, or use --scores or --costs if these are no places."
        raise table_error(columns, table < 0, f"a rank cannot be negative. {fix}")
    return table


def _numbers(column: Column, form: Form, levels: Sequence[str]) -> Numbers:
    if column.is_numeric:
        return read_numbers(column)
    if levels and form != "ranks":
        digits = {fold(tidy(level)): str(number) for number, level in enumerate(levels, start=1)}
        column = column.rewritten([digits.get(fold(text), text) for text in column.texts])
    if form != "ranks" and is_yes_no(column):
        return Numbers(read_yes_no(column))
    column = _in_digits(column, form)
    cells, texts = NumberCells(column), column.texts
    if form == "ranks" and texts[1:] and not cells.found.any():
        problem = "is not a place. If the cells name labels, and the columns are choices, use --ordering."
        raise column.cell_error(0, problem)
    if words := [texts[index] for index in np.flatnonzero(~cells.found)]:
        problem = "is not a number." + (f" Nor is: {listed(words[1:], 5)}." if words[1:] else "")
        advice = "Correct it, or name it in --no-answer or --last if it means no answer or the last place."
        advice += "" if form == "ranks" else " For a scale in words, list them in --levels, lowest first."
        raise column.question(first(~cells.found), problem, advice, no_answer=words)
    return cells.numbers("")


def _in_digits(column: Column, form: Form) -> Column:
    """The column with 4 for `4 (worst)` and, among ranks, with 1 for `First choice`.

    `--ranks` and `--scores` are refused if the cells' own words say the opposite, as `5 (best)` does among ranks.
    """
    if column.declared.codes or len(column.texts) > _MAX_WORDED_CELLS:
        return column
    digits = {text: number for text in column.texts if (number := _number_in(plain(text).casefold(), form))}
    best, worst = (next(filter(end.search, digits), "") for end in (_BEST, _WORST))
    if best and worst and best != worst and form != "costs":
        higher_is_better = float(digits[best]) > float(digits[worst])
        if higher_is_better != (form == "scores"):
            option = "--scores, where higher" if higher_is_better else "--ranks, where lower"
            raise column.cell_error(column.texts.index(best), f"beside {shown(worst)} calls for {option} is better.")
    return column.rewritten([digits.get(text, text) for text in column.texts]) if digits else column


def _number_in(text: str, form: Form) -> str:
    """The digits of the number that stands among a cell's words, or '' if it is no such cell."""
    if len(text) > _MAX_WORDED_LENGTH:
        return ""
    found = _NUMBER_WITH_WORDS.fullmatch(text) or (form == "ranks" and _PLACE.fullmatch(text))
    if not found:
        return ""
    number = next(filter(None, found.groups()))
    return str(ORDINALS.index(number) + 1) if number in ORDINALS else re.sub("st|nd|rd|th", "", number)

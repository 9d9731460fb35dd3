"""The cells of rank, score and cost columns as numbers."""

import re
from collections.abc import Sequence

import numpy as np

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.reading.labels.special_cells import emptied, numbers_among, rows_with
from sgpnn_cli.reading.layout import Form, Layout
from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.features import is_yes_no, read_yes_no
from sgpnn_cli.tables.notation import same_unit
from sgpnn_cli.tables.numbers import UNLIKE_PERCENTAGES, NumberCells, Numbers, are_fractions, read_numbers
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
_BEST = re.compile(rf"\b(?:best|highest|most {_LIKED})\b")
_WORST = re.compile(rf"\b(?:worst|lowest|least {_LIKED})\b")
_MAX_WORDED_CELLS = 1000  # a column with more different cells is no worded scale
_MAX_WORDED_LENGTH = 200


def read_label_values(columns: Sequence[Column], form: Form, layout: Layout) -> np.ndarray:
    """The columns' numbers side by side. A `--no-answer` cell is NaN, and a `--last` cell is infinite."""
    special = [*layout.no_answer, *layout.last]
    numbers = [_numbers(emptied(column, special), form, layout.levels) for column in columns]
    _require_one_unit(columns, numbers)
    table = np.array([column.values for column in numbers]).T
    # A code may also show only now, as 99 does in `99 (refused)`.
    if layout.last:
        is_last = np.column_stack([rows_with(column, layout.last) for column in columns])
        table[is_last | np.isin(table, numbers_among(layout.last))] = np.inf
    if codes := numbers_among(layout.no_answer):
        table[np.isin(table, codes)] = np.nan
    if form == "ranks" and (table < 0).any():
        row, position = np.argwhere(table < 0)[0]
        fix = "Name it in --no-answer if it means no answer, or use --scores or --costs if these are no places."
        raise columns[position].row_error(row, f"a rank cannot be negative. {fix}")
    return table


def _require_one_unit(columns: Sequence[Column], numbers: Sequence[Numbers]) -> None:
    """Labels are compared with each other, so their units must agree. Beside percentages, a bare 0.5 is unclear."""
    first_unit = next((unit for _, unit in numbers if unit), "")
    for column, (values, unit) in zip(columns, numbers, strict=True):
        if unit and not same_unit(unit, first_unit):
            raise InputError(
                f"{column.where} is in {shown(unit)}, but another label is in {shown(first_unit)}. Use one unit."
            )
        if first_unit == "%" and not unit and are_fractions(values):
            raise column.row_error(first(np.abs(values) > 0), f"the number {UNLIKE_PERCENTAGES}")


def _numbers(column: Column, form: Form, levels: Sequence[str]) -> Numbers:
    if column.is_numeric:
        return read_numbers(column)
    if levels and form != "ranks":
        column = _levels_in_digits(column, levels)
    if form != "ranks" and is_yes_no(column):
        return Numbers(read_yes_no(column))
    column = _in_digits(column, form)
    cells, texts = NumberCells(column), column.distinct[1]
    if form == "ranks" and texts[1:] and not cells.found.any():
        problem = "is not a place. If the cells name labels, and the columns are choices, use --ordering."
        raise column.cell_error(0, problem)
    if words := [texts[index] for index in np.flatnonzero(~cells.found)]:
        problem = "is not a number." + (f" Nor is: {listed(words[1:], 5)}." if words[1:] else "")
        advice = "Correct it, or name it in --no-answer or --last if it means no answer or the last place."
        advice += "" if form == "ranks" else " For a scale in words, list them in --levels, lowest first."
        raise column.question(first(~cells.found), problem, advice, no_answer=words)
    return cells.numbers("")


def _levels_in_digits(column: Column, levels: Sequence[str]) -> Column:
    """The column with 1 for the lowest of the `levels`, 2 for the next, and so on."""
    numbers = {fold(tidy(level)): str(number) for number, level in enumerate(levels, start=1)}
    codes, texts = column.distinct
    return column.rewritten(codes, [numbers.get(fold(text), text) for text in texts])


def _in_digits(column: Column, form: Form) -> Column:
    """The column with 4 for `4 (worst)` and, among ranks, with 1 for `First choice`."""
    if column.declared.codes or len(column.distinct[1]) > _MAX_WORDED_CELLS:
        return column
    codes, texts = column.distinct
    folded = [plain(text).casefold() for text in texts]
    digits = [_number_in(text, form) for text in folded]
    if not any(digits):
        return column
    _require_direction(column, form, folded, digits)
    return column.rewritten(codes, [number or text for number, text in zip(digits, texts, strict=True)])


def _number_in(text: str, form: Form) -> str:
    """The digits of the number that stands among a cell's words, or '' if it is no such cell."""
    if len(text) > _MAX_WORDED_LENGTH:
        return ""
    found = _NUMBER_WITH_WORDS.fullmatch(text) or (form == "ranks" and _PLACE.fullmatch(text))
    if not found:
        return ""
    number = next(filter(None, found.groups()))
    return str(ORDINALS.index(number) + 1) if number in ORDINALS else re.sub("st|nd|rd|th", "", number)


def _require_direction(column: Column, form: Form, texts: Sequence[str], digits: Sequence[str]) -> None:
    """Refuse `--ranks` or `--scores` if the cells' own words say the opposite, as `5 (best)` does among ranks."""
    best = next((i for i, text in enumerate(texts) if digits[i] and _BEST.search(text)), None)
    worst = next((i for i, text in enumerate(texts) if digits[i] and _WORST.search(text)), None)
    if best is None or worst is None or best == worst or form == "costs":
        return
    higher_is_better = float(digits[best]) > float(digits[worst])
    if higher_is_better != (form == "scores"):
        option = "--scores, where higher" if higher_is_better else "--ranks, where lower"
        raise column.cell_error(best, f"beside {shown(column.distinct[1][worst])} calls for {option} is better.")

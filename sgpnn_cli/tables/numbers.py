"""A column as numbers, however people write them: with decimal commas, units and bounds, or as times."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.decimals import MarkCounts
from sgpnn_cli.tables.notation import WrittenNumber, is_mere_word, parse_number, parse_time, same_unit, unit_key
from sgpnn_cli.tables.text import shown

SECONDS = "s"  # the unit of times in which 49:10 is minutes and seconds
_UNLIKE_PERCENTAGES = "may be a fraction or a percentage, since other cells have a % sign. Write them all one way."

_MARK_SAMPLE = 10_000  # rows of a column that are searched for its own decimal mark
_BOUND_GAP = 1e-12  # of `<5` from 5, relatively: finer than any measurement, yet it outlasts a mean


class Numbers(NamedTuple):
    """A column's values, and the unit that its cells were written with."""

    values: np.ndarray
    unit: str = ""


def read_numbers(column: Column, hours_first: bool = False) -> Numbers:
    """A column that must hold numbers. See `NumberCells.numbers`."""
    if column.is_numeric:
        return Numbers(_finite(column, column.cells.astype(np.float64, copy=False)))
    return NumberCells(column).numbers("", hours_first)


def require_unit(column: Column, numbers: Numbers, unit: str, others: str) -> None:
    """Refuse numbers that are not in the `unit` of some `others`. Beside percentages, a bare 0.5 is unclear."""
    if numbers.unit and not same_unit(numbers.unit, unit):
        expected = f"in {shown(unit)}" if unit else "without a unit"
        raise InputError(f"{column.where} is in {shown(numbers.unit)}, but {others} {expected}. Use one unit.")
    if unit == "%" and not numbers.unit and _are_fractions(numbers.values):
        column.refuse(np.abs(numbers.values) > 0, f"the number {_UNLIKE_PERCENTAGES}")


class NumberCells:
    """What each distinct cell of a text column is as a number.

    `found` says which cells are numbers, and `bounds` which of those are such as `<5`.
    """

    def __init__(self, column: Column) -> None:
        self.column = column
        texts = column.texts
        self._values, self._units = _plain_numbers(column), np.full(len(texts), "", object)
        if known := column.known_numbers:
            for index, text in enumerate(texts):
                if text in known:
                    self._values[index], self._units[index] = known[text].number, known[text].unit
        self.found = ~np.isnan(self._values)
        self.bounds = np.zeros_like(self.found)

        rest = np.flatnonzero(~self.found).tolist()
        times = {index: parse_time(texts[index]) for index in rest if ":" in texts[index]}
        # Beside 1:100, 1:10 is a ratio.
        self._times = {index: time for index, time in times.items() if time} if all(times.values()) else {}
        self._written = _without_words(
            {index: number for index in rest if (number := parse_number(texts[index]))}, len(texts)
        )
        for index, number in self._written.items():
            self._units[index], self.bounds[index] = number.unit, bool(number.bound)
        self.found[[*self._times, *self._written]] = True

    @property
    def are_alike(self) -> bool:
        """Whether all cells are numbers, and no two have different units."""
        return bool(self.found.all()) and len({unit_key(unit) for unit in set(self._units) if unit}) < 2

    @property
    def are_times_of_day(self) -> bool:
        """Whether there are times, and each could be a time of day in hours and minutes."""
        return bool(self._times) and all(time.may_be_time_of_day for time in self._times.values())

    def numbers(self, fix: str, hours_first: bool = False) -> Numbers:
        """The values, or an error at the first cell that is no number. `fix` says what else could be done.

        `85%` is 85, and a time is its seconds. `49:10` is minutes and seconds, unless `hours_first`.
        """
        column, values, units = self.column, self._values, self._units.copy()
        column.refuse_cells(~self.found, f"is not a number. Correct it or leave it empty{fix}.")
        for index, number in self._written.items():
            values[index] = self._value(index, number)
        for index, time in self._times.items():
            values[index] = 60 * time.seconds if hours_first and time.has_two_readings else time.seconds
            units[index] = "" if hours_first else SECONDS

        has_unit = units != ""
        unit, *others = pd.unique(units[has_unit]).tolist() or [""]
        for other in others:
            if not same_unit(other, unit):
                column.refuse_cells(units == other, f"is not in {shown(unit)}, as cells above are. Use one unit{fix}.")
        if unit == "%" and _are_fractions(values[~has_unit]) and (np.abs(values[has_unit]) > 1).any():
            column.refuse_cells(~has_unit & (values != 0), _UNLIKE_PERCENTAGES)
        return Numbers(_finite(column, column.per_row(values)), unit)

    def _value(self, index: int, number: WrittenNumber) -> float:
        readings = sorted(set(number.readings.values()))
        if len(readings) == 1:
            value = float(readings[0])
        elif self._mark:
            value = float(number.readings[self._mark])
        else:
            advice = "Give --decimal comma or --decimal point."
            raise self.column.question(index, f"could be {' or '.join(readings)}.", advice, decimal="point")
        if number.is_negative or (number.in_parentheses and self._parentheses_negate(index, number)):
            value = -value
        gap = _BOUND_GAP * (abs(value) or _BOUND_GAP)
        return {"<": value - gap, ">": value + gap}.get(number.bound, value) if np.isfinite(value) else value

    @cached_property
    def _mark(self) -> str | None:
        """The decimal mark for doubtful cells: the user's, the column's own, the file's, or the usual one."""
        column, conventions = self.column, self.column.conventions
        if conventions.mark_is_given:
            return conventions.decimal_mark
        sample = column.row_texts[column.is_filled][:_MARK_SAMPLE]
        own = MarkCounts(text for text in sample if text not in column.known_numbers).mark
        return own or _assumed_mark(column)

    def _parentheses_negate(self, index: int, number: WrittenNumber) -> bool:
        if sign := self.column.conventions.parentheses:
            return sign == "negative"
        if number.is_money:
            return True
        problem = "is a negative number in accounts, but elsewhere a number with a remark, such as an isolated yield."
        advice = "Give --parentheses negative or --parentheses positive."
        raise self.column.question(index, problem, advice, parentheses="positive")


def _without_words(numbers: dict[int, WrittenNumber], cells: int) -> dict[int, WrittenNumber]:
    """Without cells such as `2 Fair`, unless all of a column's cells have the same word, as in `3 rooms`."""
    words = {unit for unit in {number.unit for number in numbers.values()} if is_mere_word(unit)}
    plain = {index: number for index, number in numbers.items() if number.unit not in words}
    all_have_one_word = len(numbers) == cells and not plain and len(set(map(unit_key, words))) == 1
    return numbers if all_have_one_word else plain


def _assumed_mark(column: Column) -> str | None:
    """The file's decimal mark, or else the point where that is usual and no cell has a comma."""
    conventions = column.conventions
    return conventions.decimal_mark or (
        "." if conventions.point_is_usual and "," not in "".join(column.texts) else None
    )


def _plain_numbers(column: Column) -> np.ndarray:
    """Where the mark is the point, most distinct cells can be read at once. All others are NaN."""
    cells = np.array(column.texts, object)
    if _assumed_mark(column) != ".":
        return np.full(len(cells), np.nan)
    values = pd.to_numeric(cells, errors="coerce").astype(np.float64)
    found = ~np.isnan(values)
    with suppress(ValueError):  # pandas also takes `1e 3`
        values[found] = cells[found].astype(np.float64)  # pandas before 3.1 may miss the last digit
    return values


def _are_fractions(values: np.ndarray) -> bool:
    """Whether all values lie within ±1, and some is not 0."""
    return bool(0 < np.fmax.reduce(np.abs(values), axis=None, initial=0) <= 1)


def _finite(column: Column, values: np.ndarray) -> np.ndarray:
    column.refuse(np.isinf(values), "the number is infinite. Correct it or leave it empty.")
    return values

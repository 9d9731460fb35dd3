"""A column as numbers, however people write them: with decimal commas, units and bounds, or as times."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.decimals import MarkCounts
from sgpnn_cli.tables.notation import WrittenNumber, is_mere_word, parse_number, parse_time, same_unit, unit_key
from sgpnn_cli.tables.text import shown

SECONDS = "s"  # the unit of times in which 49:10 is minutes and seconds
UNLIKE_PERCENTAGES = "may be a fraction or a percentage, since other cells have a % sign. Write them all one way."

_MARK_SAMPLE = 10_000  # rows of a column that are searched for its own decimal mark
_BOUND_GAP = 1e-12  # of `<5` from 5, relatively: finer than any measurement, yet it outlasts a mean


class Numbers(NamedTuple):
    """A column's values, and the unit that its cells were written with."""

    values: np.ndarray
    unit: str = ""


def read_numbers(column: Column, fix: str = "", hours_first: bool = False) -> Numbers:
    """A column that must hold numbers. See `NumberCells.numbers`."""
    if column.is_numeric:
        return Numbers(_finite(column, column.cells.astype(np.float64, copy=False)))
    return NumberCells(column).numbers(fix, hours_first)


class NumberCells:
    """What each distinct cell of a text column is as a number.

    `found` says which cells are numbers, and `bounds` which of those are such as `<5`.
    """

    def __init__(self, column: Column) -> None:
        self.column = column
        texts = column.distinct[1]
        self._values = self._plain_numbers(texts)
        self._units: dict[int, str] = {}
        if known := column.known_numbers:
            for index, text in enumerate(texts):
                if text in known:
                    self._values[index], self._units[index] = known[text].number, known[text].unit
        rest = np.flatnonzero(np.isnan(self._values)).tolist()
        times = {index: parse_time(texts[index]) for index in rest if ":" in texts[index]}
        # Beside 1:100, 1:10 is a ratio.
        self._times = {index: time for index, time in times.items() if time} if all(times.values()) else {}
        self._written = _without_words(
            {index: number for index in rest if (number := parse_number(texts[index]))}, len(texts)
        )
        self._units |= {index: number.unit for index, number in self._written.items()}
        self.found = ~np.isnan(self._values)
        self.found[[*self._times, *self._written]] = True
        self.bounds = np.zeros_like(self.found)
        self.bounds[[index for index, number in self._written.items() if number.bound]] = True

    def _plain_numbers(self, texts: list[str]) -> np.ndarray:
        """Where the mark is the point, pandas reads most cells at once. All others are NaN."""
        conventions = self.column.conventions
        if conventions.decimal_mark:
            has_point = conventions.decimal_mark == "."
        else:
            has_point = conventions.point_is_usual and "," not in "".join(texts)
        return _floats(texts) if has_point else np.full(len(texts), np.nan)

    @property
    def are_alike(self) -> bool:
        """Whether all cells are numbers, and no two have different units."""
        return bool(self.found.all()) and len({unit_key(unit) for unit in self._units.values() if unit}) < 2

    @property
    def are_times_of_day(self) -> bool:
        """Whether there are times, and each could be a time of day in hours and minutes."""
        return bool(self._times) and all(time.may_be_time_of_day for time in self._times.values())

    def numbers(self, fix: str, hours_first: bool = False) -> Numbers:
        """The values, or an error at the first cell that is no number. `fix` says what else could be done.

        `85%` is 85, and a time is its seconds. `49:10` is minutes and seconds, unless `hours_first`.
        """
        if not self.found.all():
            raise self.column.cell_error(first(~self.found), f"is not a number. Correct it or leave it empty{fix}.")
        values, units = self._values.copy(), self._units.copy()
        for index, number in self._written.items():
            values[index] = self._value(index, number)
        for index, time in self._times.items():
            if hours_first:
                values[index] = 60 * time.seconds if time.has_two_readings else time.seconds
            else:
                values[index], units[index] = time.seconds, SECONDS
        units = {index: units[index] for index in sorted(units) if units[index]}
        unit = self._one_unit(units, fix)
        if unit == "%":
            self._refuse_fractions(values, np.isin(np.arange(len(values)), list(units)))
        return Numbers(_finite(self.column, self.column.per_row(values)), unit)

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
        conventions = self.column.conventions
        if conventions.mark_is_given:
            return conventions.decimal_mark
        codes, texts = self.column.distinct
        sample = (texts[code] for code in codes[codes >= 0][:_MARK_SAMPLE])
        of_column = MarkCounts(text for text in sample if text not in self.column.known_numbers).mark
        usual = "." if conventions.point_is_usual and not any("," in text for text in texts) else None
        return of_column or conventions.decimal_mark or usual

    def _parentheses_negate(self, index: int, number: WrittenNumber) -> bool:
        if sign := self.column.conventions.parentheses:
            return sign == "negative"
        if number.is_money:
            return True
        problem = "is a negative number in accounts, but elsewhere a number with a remark, such as an isolated yield."
        advice = "Give --parentheses negative or --parentheses positive."
        raise self.column.question(index, problem, advice, parentheses="positive")

    def _one_unit(self, units: dict[int, str], fix: str) -> str:
        unit = next(iter(units.values()), "")
        for index, other in units.items():
            if other != unit and not same_unit(other, unit):
                raise self.column.cell_error(index, f"is not in {shown(unit)}, as cells above are. Use one unit{fix}.")
        return unit

    def _refuse_fractions(self, values: np.ndarray, has_sign: np.ndarray) -> None:
        """Beside 85%, 0.9 may be 90%."""
        if are_fractions(values[~has_sign]) and (np.abs(values[has_sign]) > 1).any():
            raise self.column.cell_error(first(~has_sign & (values != 0)), UNLIKE_PERCENTAGES)


def _without_words(numbers: dict[int, WrittenNumber], cells: int) -> dict[int, WrittenNumber]:
    """Without cells such as `2 Fair`, unless all of a column's cells have the same word, as in `3 rooms`."""
    words = {unit for unit in {number.unit for number in numbers.values()} if is_mere_word(unit)}
    plain = {index: number for index, number in numbers.items() if number.unit not in words}
    all_have_one_word = len(numbers) == cells and not plain and len(set(map(unit_key, words))) == 1
    return numbers if all_have_one_word else plain


def _floats(texts: list[str]) -> np.ndarray:
    """Plain numbers, and NaN for other text. Python parses them, since pandas before 3.1 may miss the last digit."""
    cells = np.array(texts, dtype=object)
    values = pd.to_numeric(cells, errors="coerce").astype(np.float64)
    found = ~np.isnan(values)
    with suppress(ValueError):  # pandas also takes `1e 3`
        values[found] = cells[found].astype(np.float64)
    return values


def are_fractions(values: np.ndarray) -> bool:
    """Whether all values lie within ±1, and some is not 0."""
    return bool(0 < np.fmax.reduce(np.abs(values), axis=None, initial=0) <= 1)


def _finite(column: Column, values: np.ndarray) -> np.ndarray:
    if column.cells.dtype.kind not in "iu" and np.isinf(values).any():
        raise column.row_error(first(np.isinf(values)), "the number is infinite. Correct it or leave it empty.")
    return values

"""Dates, with or without a time, as days since 1970. pandas parses them; this module decides what is one."""

import re

import numpy as np
import pandas as pd

from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.notation import hour_of_day
from sgpnn_cli.tables.text import plain

MICROSECONDS_A_DAY = 86_400e6
LAST_SHORT_YEAR = 2049  # a year of two digits is from 1950 to this one

_MOST_DAYS = 36_500  # a larger number is rather a spreadsheet's date, which counts from 1900, than one after 2069

# pandas alone would take `May`, `3.5` and `10:30` for dates, so a date must have a day, a month and a year.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = re.compile(
    rf"""
    (?: (?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?[ ] )?
    (?:
        (?P<year_first> \d{{4}} (?P<dash>[-/.]) \d\d? (?P=dash) \d\d? )
      | (?:
            # With dots, 1.2.24 is rather a version: a short year needs a long day and month.
            (?P<one>\d\d?) (?P<mark> [-/] | \.[ ]?(?=\d\d?\.[ ]?\d{{4}}) | (?<=\d\d)\.(?=\d\d\.) )
            (?P<two>\d\d?) (?P=mark)
          | (?P<named> {_DAY}[ -]{_MONTH},?[ -] | {_MONTH}[ ]{_DAY},?[ ] )
        )
        (?P<year> \d{{4}} | \d\d )
    )
    (?:
        (?: T | ,?[ ] ) (?P<hour>\d\d?) : (?P<minutes>\d\d[\d:.]*) [ ]? (?P<half>[ap]m)?
        [ ]? (?:Z|UTC|GMT)? (?P<offset> [+-]\d\d?(?::?\d\d)? )?
    )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_ISO_LINES = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.]*+Z?)?\n)*+")


def days_of(stamps: pd.DatetimeIndex) -> np.ndarray:
    return np.where(stamps.isna(), np.nan, stamps.as_unit("us").asi8 / MICROSECONDS_A_DAY)


def iso_days(texts: list[str]) -> np.ndarray:
    """Days since 1970 for dates in ISO 8601, and NaN for anything else."""
    return days_of(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))


def read_days(column: Column) -> np.ndarray:
    """A column that must hold dates. A data frame may have them as days already, as a dataset's `X` has."""
    if column.is_dates:
        return days_of(pd.DatetimeIndex(column.cells))
    if column.conventions.in_memory and column.cells.dtype.kind == "f" and (column.cells <= _MOST_DAYS).any():
        return column.cells.astype(np.float64)
    return DateCells(column).days()


class DateCells:
    """What each distinct cell of a column is as a date. `found` says which cells look like one."""

    def __init__(self, column: Column) -> None:
        self.column = column
        texts = column.texts
        self._all_iso = bool(_ISO_LINES.fullmatch("\n".join([*texts, ""])))  # one quick match for the usual case
        self._dates = [] if self._all_iso else [_DATE.fullmatch(plain(text)) for text in texts]
        self.found = np.ones(len(texts), bool) if self._all_iso else np.array(self._dates, bool)

    def days(self, fix: str = "") -> np.ndarray:
        """The values, or an error at the first cell that is not a date. `fix` says what else could be done."""
        problem = f"is not a date like the others. Write it as 2024-01-31 or leave it empty{fix}."
        self.column.refuse_cells(~self.found, problem)
        dates = list(filter(None, self._dates))
        days = iso_days(self.column.texts) if self._all_iso else _days(dates, self._day_first(dates))
        self.column.refuse_cells(np.isnan(days), problem)
        return self.column.per_row(days)

    def _day_first(self, dates: list[re.Match[str]]) -> bool:
        """Whether 01/02/2024 is in February, as an option or another date in the column shows. With dots, it is."""
        conventions, name = self.column.conventions, self.column.name
        if conventions.day_first is not None:
            return conventions.day_first
        doubtful = []
        for index, date in enumerate(dates):
            if date["mark"]:
                one, two = int(date["one"]), int(date["two"])
                if max(one, two) > 12:
                    return conventions.day_first_in.setdefault(name, one > 12)
                if one != two and "." not in date["mark"]:
                    doubtful.append(index)
        if doubtful and name not in conventions.day_first_in:
            advice = "Give --dates day-first or --dates month-first."
            raise self.column.question(doubtful[0], "may have the day or the month first.", advice, dates="day-first")
        return conventions.day_first_in.get(name, True)


def _days(dates: list[re.Match[str]], day_first: bool) -> np.ndarray:
    texts = [f"{_day_text(date, day_first)} {_time_text(date)}" for date in dates]
    days = iso_days(texts)
    if named := [index for index, date in enumerate(dates) if date["named"]]:
        days[named] = days_of(pd.to_datetime([texts[i] for i in named], format="mixed", utc=True, errors="coerce"))
    return days


def _day_text(date: re.Match[str], day_first: bool) -> str:
    """The day with nothing left to guess: pandas would swap day and month, and move the century each year."""
    if date["year_first"]:
        return date["year_first"]
    year = date["year"]
    if len(year) == 2:
        year = ("20" if 2000 + int(year) <= LAST_SHORT_YEAR else "19") + year
    if date["named"]:
        return date["named"] + year
    if day_first:
        return f"{year}-{date['two']}-{date['one']}"
    return f"{year}-{date['one']}-{date['two']}"


def _time_text(date: re.Match[str]) -> str:
    hour = hour_of_day(int(date["hour"] or 0), date["half"])
    return f"{hour:02}:{date['minutes'] or '00'}{date['offset'] or ''}"

"""Dates, with or without a time, as days since 1970. pandas parses them; this module decides what is one."""

import re

import numpy as np
import pandas as pd

from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.text import plain

MICROSECONDS_A_DAY = 86_400e6
_SERIAL = 36_500  # days above this are rather a spreadsheet's, which count from 1900, than dates after 2069

# pandas alone would take `May`, `3.5` and `10:30` for dates, so a date must have a day, a month and a year.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:(?P<iso>\d{4}([-/.])\d\d?\2\d\d?)|(?P<start>"
    r"(?P<one>\d\d?)(?P<mark>[-/]|\. ?(?=\d\d?\. ?\d{4})|(?<=\d\d)\.(?=\d\d\.))(?P<two>\d\d?)(?P=mark)"
    rf"|{_DAY}[ -]{_MONTH},?[ -]|{_MONTH} {_DAY},? )(?P<year>\d{{4}}|\d\d))"
    r"(?:(?:T|,? )(?P<hour>\d\d?):(?P<rest>\d\d[\d:.]*) ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT)?(?P<offset>[+-]\d\d?(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_ISO = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.]*+Z?)?\n)*+")


def days_of(stamps: pd.DatetimeIndex) -> np.ndarray:
    return np.where(stamps.isna(), np.nan, stamps.as_unit("us").asi8 / MICROSECONDS_A_DAY)


def iso_days(texts: list[str]) -> np.ndarray:
    """Days since 1970 for dates in ISO 8601, and NaN for anything else."""
    return days_of(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))


def read_days(column: Column) -> np.ndarray:
    """A column that must hold dates. A data frame may have them as days already."""
    if column.cells.dtype.kind == "M":
        return days_of(pd.DatetimeIndex(column.cells))
    in_frame = column.conventions.row == "row"
    if in_frame and column.cells.dtype.kind == "f" and not np.fmin.reduce(column.cells) > _SERIAL:
        return column.cells.astype(np.float64)
    return DateCells(column).days()


class DateCells:
    """What each distinct cell of a column is as a date."""

    def __init__(self, column: Column) -> None:
        self.column = column
        texts = column.distinct[1]
        self._all_iso = bool(_ISO.fullmatch("\n".join([*texts, ""])))
        self._dates = [] if self._all_iso else [_DATE.fullmatch(plain(t)) if len(t) > 5 else None for t in texts]
        self.found = np.ones(len(texts), bool) if self._all_iso else np.array(list(map(bool, self._dates)))

    def days(self, fix: str = "") -> np.ndarray:
        """The values, or an error at the first cell that is not a date. `fix` says what else could be done."""
        valid = self.found
        if valid.all():
            dates = [date for date in self._dates if date]
            day_first = self._day_first(dates)
            days = iso_days(self.column.distinct[1]) if self._all_iso else _days(dates, day_first)
            valid = ~np.isnan(days)
        if not valid.all():
            problem = f"is not a date like the others. Write it as 2024-01-31 or leave it empty{fix}."
            raise self.column.cell_error(first(~valid), problem)
        return self.column.per_row(days)

    def _day_first(self, dates: list[re.Match[str]]) -> bool:
        """Whether 01/02/2024 is in February, as an option or another date in the column shows."""
        conventions, name = self.column.conventions, self.column.name
        if conventions.day_first is not None:
            return conventions.day_first
        pairs = {i: (int(d["one"]), int(d["two"])) for i, d in enumerate(dates) if d["mark"] in ("-", "/")}
        for one, two in pairs.values():
            if max(one, two) > 12:
                return conventions.day_first_in.setdefault(name, one > 12)
        doubtful = [index for index, (one, two) in pairs.items() if one != two]
        if doubtful and name not in conventions.day_first_in:
            problem = "may have the day or the month first. Give --dates day-first or --dates month-first."
            raise self.column.cell_error(doubtful[0], problem)
        return conventions.day_first_in.get(name, True)


def _days(dates: list[re.Match[str]], day_first: bool) -> np.ndarray:
    """pandas gets nothing to guess: it would swap a day with a month, and move the century a year each year."""
    texts = []
    for date in dates:
        text, year, hour = date["iso"], date["year"], int(date["hour"] or 0)
        if year:
            year = year if len(year) == 4 else ("20" if year < "50" else "19") + year
            text = date["start"] + year
        if mark := date["mark"]:
            text = "-".join(
                (year, *(date.group("two", "one") if day_first or "." in mark else date.group("one", "two")))
            )
        hour = hour % 12 + 12 * (date["half"].lower() == "pm") if date["half"] else hour
        texts.append(f"{text} {hour:02}:{date['rest'] or '00'}{date['offset'] or ''}")
    days = iso_days(texts)
    if named := [i for i, date in enumerate(dates) if date["start"] and not date["mark"]]:
        days[named] = days_of(pd.to_datetime([texts[i] for i in named], format="mixed", utc=True, errors="coerce"))
    return days

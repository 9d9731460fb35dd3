"""Dates, with or without a time, as days since 1970."""

import re

import numpy as np
import pandas as pd

from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.text import plain

MICROSECONDS_A_DAY = 86_400e6

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:T|,? )(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT)?(?P<offset>[+-]\d\d?(?::?\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _TIME, re.IGNORECASE)
    for date in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"(?P<one>\d\d?)(?P<mark>[-/])(?P<two>\d\d?)(?P=mark){_YEAR}",
        rf"{_DAY}[ -]{_MONTH},?[ -]{_YEAR}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
    )
]


def _spelling(text: str) -> re.Match[str] | None:
    if len(text) > 5:
        text = plain(text)
        for pattern in _SPELLINGS:
            if date := pattern.fullmatch(text):
                return date
    return None


def iso_days(texts: list[str]) -> np.ndarray:
    """Days since 1970 for dates in ISO 8601, and NaN for anything else."""
    stamps = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    return np.where(stamps.isna(), np.nan, stamps.as_unit("us").asi8 / MICROSECONDS_A_DAY)


class DateCells:
    """What each distinct cell of a column is as a date."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self._dates = [_spelling(text) for text in column.distinct[1]]
        self.found = np.array([date is not None for date in self._dates], dtype=bool)

    def days(self, fix: str = "") -> np.ndarray:
        """The values, or an error at the first cell that is not a date. `fix` says what else could be done."""
        valid = self.found
        if valid.all():
            dates = [date for date in self._dates if date]
            day_first = self._day_first(dates)
            days = iso_days([_iso(date, day_first) for date in dates])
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
        pairs = {i: (int(date["one"]), int(date["two"])) for i, date in enumerate(dates) if "one" in date.re.groupindex}
        for one, two in pairs.values():
            if max(one, two) > 12:
                return conventions.day_first_in.setdefault(name, one > 12)
        doubtful = [index for index, (one, two) in pairs.items() if one != two]
        if doubtful and name not in conventions.day_first_in:
            problem = "may have the day or the month first. Give --dates day-first or --dates month-first."
            raise self.column.cell_error(doubtful[0], problem)
        return conventions.day_first_in.get(name, True)


def _iso(date: re.Match[str], day_first: bool) -> str:
    parts = date.groupdict()
    if "one" in parts:
        day, month = (parts["one"], parts["two"]) if day_first else (parts["two"], parts["one"])
    else:
        day, month = parts["day"], parts.get("month") or str(_MONTHS.index(parts["name"].lower()) + 1)
    year = parts["year"] if len(parts["year"]) == 4 else ("20" if parts["year"] < "50" else "19") + parts["year"]
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    return f"{year}-{month:0>2}-{day:0>2}T{hour:02}:{parts['rest'] or '00'}{parts['offset'] or 'Z'}"

"""Numbers as people write them: with decimal commas, thousands separators, signs, units, bounds, and as times."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.text import plain, shown

GIVE_DECIMAL = "Give --decimal comma or --decimal point."
UNLIKE_PERCENTAGES = "may be a fraction or a percentage, since other cells have a % sign. Write them all one way."

_IN_PARENTHESES = (
    "is a negative number in accounts, but elsewhere a number with a remark, such as an isolated yield. "
    "Give --parentheses negative or --parentheses positive."
)
_OTHER = {".": ",", ",": "."}
_NUMBER = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])? ?(?P<open>\()?(?P<sign>[+-]?)(?P<currency>[$€£¥₹]?) ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,]|[ '](?=\d{3}))*+)(?P<exponent>[eE][+-]?\d+)?(?P<trailing_sign>-?)"
    r"(?:(?:st|nd|rd|th)(?i: choice| place)?"
    r"|(?P<unit> ?(?:mol|wt)? ?%| ?[$€£¥₹]| ?°[CF]?| [^\W\d]+(?:/[^\W\d]+)?|[kmμ]?g|[kcmn]m|m[lLs]|min|h))?(?(open)\))"
)
_CLOCK = re.compile(r"(?:(\d{1,9}) days?,? )?(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?", re.IGNORECASE)
_BOXES = re.compile(r"(?:[12]\d|[1-9])(?:,(?:[12]\d|[1-9]))*+")
_SIMPLE = re.compile(r"-?(?:\d+(?=.\d\d?$|.\d{4})|0)([.,])\d+")
_DOUBTFUL = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")
_WRITTEN_WITH = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other} ']\d{{2,3}})*[{other} ']\d{{3}})(?:[{mark}]\d*)?")
    for mark, other in _OTHER.items()
}


class Numbers(NamedTuple):
    """A column's values, and the unit that its cells were written with."""

    values: np.ndarray
    unit: str = ""


def _readings(digits: str) -> dict[str, str]:
    """For each decimal mark under which some digits are well formed, the number in plain notation."""
    return {
        mark: digits.replace(_OTHER[mark], "").replace(" ", "").replace("'", "").replace(mark, ".")
        for mark, pattern in _WRITTEN_WITH.items()
        if pattern.fullmatch(digits)
    }


def _parse(cell: str) -> tuple[re.Match[str], dict[str, str]] | None:
    number = _NUMBER.fullmatch(plain(cell).strip())
    readings = _readings(number["digits"]) if number else {}
    return (number, readings) if number and readings else None


def _seconds(texts: Sequence[str]) -> dict[int, float]:
    """The times and durations among some cells. None if `59:30` stands beside `1:01:10`, or `1:10` by `1:100`."""
    clocks = {i: _CLOCK.fullmatch(plain(text)) for i, text in enumerate(texts) if ":" in text}
    if not all(clocks.values()) or len({clock[4] is None for clock in clocks.values() if clock}) > 1:
        return {}
    seconds = {}
    for i, clock in clocks.items():
        days, hours, minutes, rest, half = clock.groups("0") if clock else "00000"
        hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half.lower() == "pm")
        seconds[i] = ((int(days) * 24 + hour) * 60 + int(minutes)) * 60 + float(rest)
    return seconds


def may_be_boxes(texts: Sequence[str], without_whole: bool) -> bool:
    """Whether cells such as `1,3` and `2` could list ticked boxes. `without_whole`: even with no `2`."""
    if not all(map(_BOXES.fullmatch, texts)):
        return False
    lists = [text.split(",") for text in texts if "," in text]
    if not lists or any(len(set(boxes)) < len(boxes) for boxes in lists):
        return False
    halves = all(boxes[1:] == ["5"] for boxes in lists)
    return without_whole or max(map(len, lists)) > 2 or (len(lists) < len(texts) and not halves)


class Evidence:
    """What some cells show about their decimal mark. 1,5 and 1.234,5 show it; 1.234 leaves it in doubt."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.sure: Counter[str] = Counter()
        self.doubtful: Counter[str] = Counter()
        for cell in cells:
            if simple := _SIMPLE.fullmatch(cell):
                self.sure[simple[1]] += 1
            elif doubtful := _DOUBTFUL.fullmatch(cell):
                self.doubtful[doubtful[1]] += 1
            elif ("." in cell or "," in cell) and (parsed := _parse(cell)):
                if len(parsed[1]) == 1:
                    self.sure.update(parsed[1].keys())
                else:
                    self.doubtful["." if "." in cell else ","] += 1

    @property
    def mark(self) -> str | None:
        """The only mark shown. One 2,5 among many like 1.234 is more likely a slip than a sign of thousands."""
        if len(self.sure) != 1:
            return None
        [(mark, count)] = self.sure.items()
        return mark if 4 * count >= self.doubtful[_OTHER[mark]] else None


def settled(cell: str, mark: str | None) -> str | None:
    """A cell such as 1,234 or 1.234 kg, rewritten so that it reads as meant under a decimal point.

    Any other cell stays as it is. None if it takes a `mark` to tell.
    """
    parsed = _parse(cell) if "." in cell or "," in cell else None
    if not parsed or len(set(parsed[1].values())) == 1:
        return cell
    if mark is None and "," in cell:
        return None
    return plain(cell).replace(parsed[0]["digits"], parsed[1][mark or "."])


class NumberCells:
    """What each distinct cell of a text column is as a number."""

    def __init__(self, column: Column) -> None:
        self.column = column
        texts = np.array(column.distinct[1], dtype=object)
        self._values = np.full(len(texts), np.nan)
        conventions, joined = column.conventions, "".join(texts)
        if conventions.decimal_mark == "." or (
            not conventions.decimal_mark and conventions.point_is_usual and "," not in joined
        ):
            self._values = _floats(texts)
        known = _seconds(column.distinct[1]) if ":" in joined else {}
        if codes := column.declared.codes:
            known |= {i: codes[text] for i, text in enumerate(texts) if text in codes}
        self._values[list(known)] = list(known.values())
        self.found = ~np.isnan(self._values)
        self._written = {i: parsed for i in np.flatnonzero(~self.found).tolist() if (parsed := _parse(texts[i]))}
        self.found[list(self._written)] = True
        self.bounds = np.zeros_like(self.found)
        self.bounds[[i for i, (number, _) in self._written.items() if number["bound"]]] = True

    @cached_property
    def _mark(self) -> str | None:
        """The decimal mark for doubtful cells: the user's, the column's own, the file's, or the usual one."""
        conventions, (codes, texts) = self.column.conventions, self.column.distinct
        if conventions.mark_is_given:
            return conventions.decimal_mark
        usual = "." if conventions.point_is_usual and not any("," in text for text in texts) else None
        return Evidence(texts[code] for code in codes[codes >= 0][:10_000]).mark or conventions.decimal_mark or usual

    def numbers(self, fix: str) -> Numbers:
        """The values, or an error at the first cell that is not a number. `fix` says what else could be done."""
        column = self.column
        if not self.found.all():
            raise column.cell_error(first(~self.found), f"is not a number. Correct it or leave it empty{fix}.")
        unit, texts = "", []
        has_unit = np.zeros(len(self.found), dtype=bool)
        for index, (number, readings) in self._written.items():
            ways = set(readings.values())
            mark = self._mark if len(ways) > 1 else next(iter(readings))
            if mark is None:
                raise column.cell_error(index, f"could be {' or '.join(sorted(ways))}. {GIVE_DECIMAL}")
            negative = "-" in (number["sign"], number["late_sign"], number["trailing_sign"])
            if number["open"] and not negative:
                sign = column.conventions.parentheses or (number["currency"] and "negative")
                if not sign:
                    raise column.cell_error(index, _IN_PARENTHESES)
                negative = sign == "negative"
            texts.append(f"{'-' if negative else ''}{readings[mark]}{number['exponent'] or ''}")
            if own := number["currency"] + (number["unit"] or "").replace(" ", ""):
                if unit and not same_unit(own, unit):
                    raise column.cell_error(index, f"is not in {shown(unit)}, as cells above are. Use one unit{fix}.")
                unit, has_unit[index] = own, True
        values = self._values.copy()
        values[list(self._written)] = _floats(np.array(texts, dtype=object))
        for index in np.flatnonzero(self.bounds).tolist():
            towards = {"<": -np.inf, ">": np.inf}.get(self._written[index][0]["bound"], values[index])
            values[index] = _beside(values[index], towards)
        if np.isnan(values).any():
            raise column.cell_error(first(np.isnan(values)), f"is not a number. Correct it or leave it empty{fix}.")
        if unit == "%" and are_fractions(values[~has_unit]) and (np.abs(values[has_unit]) > 1).any():
            raise column.cell_error(first(~has_unit & (values != 0)), UNLIKE_PERCENTAGES)
        return Numbers(_finite(column, column.per_row(values)), unit)


def _floats(texts: np.ndarray) -> np.ndarray:
    """Plain numbers, and NaN for other text. Python parses them, since pandas before 3.1 may miss the last digit."""
    values = pd.to_numeric(texts, errors="coerce").astype(np.float64)
    found = ~np.isnan(values)
    with suppress(ValueError):  # pandas also takes `1e 3`
        values[found] = texts[found].astype(np.float64)
    return values


def _beside(value: float, towards: float) -> float:
    """Just beside a value: far closer than any measurement, yet apart from it after a mean or a change of sign."""
    return value + np.sign(towards - value) * 1e-12 * (abs(value) or 1e-12)


def same_unit(one: str, other: str) -> bool:
    """Whether two units differ at most in letter case, or as `star` and `stars` do."""
    one, other = sorted((one.casefold(), other.casefold()), key=len)
    return one == other or (len(one) > 1 and one + "s" == other)


def are_fractions(values: np.ndarray) -> bool:
    """Whether all values lie within ±1, and some is not 0."""
    return bool(0 < np.fmax.reduce(np.abs(values), axis=None, initial=0) <= 1)


def read_numbers(column: Column, fix: str = "") -> Numbers:
    """A column that must hold numbers. `85%` is 85."""
    if column.is_numeric:
        return Numbers(_finite(column, column.cells.astype(np.float64, copy=False)))
    return NumberCells(column).numbers(fix)


def _finite(column: Column, values: np.ndarray) -> np.ndarray:
    if column.cells.dtype.kind not in "iu" and np.isinf(values).any():
        raise column.row_error(first(np.isinf(values)), "the number is infinite. Correct it or leave it empty.")
    return values

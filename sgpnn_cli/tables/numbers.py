"""Numbers as people write them: with decimal commas, thousands separators, per cent signs, currencies and units."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.text import plain, shown

GIVE_DECIMAL = "Give --decimal comma or --decimal point."
UNLIKE_PERCENTAGES = "may be a fraction or a percentage, since other cells have a % sign. Write them all one way."

_OTHER = {".": ",", ",": "."}
_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[+-]?)(?P<currency>[$€£¥₹]?) ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,]|[ '](?=\d{3}))*+)(?P<exponent>[eE][+-]?\d+)?(?P<trailing_sign>-?)"
    r"(?:(?:st|nd|rd|th)(?i: choice| place)?"
    r"|(?P<unit> ?(?:mol|wt)? ?%| ?[$€£¥₹]| ?°[CF]?| [^\W\d]+(?:/[^\W\d]+)?|[kmμ]?g|[kcmn]m|m[lLs]|min|h))?(?(open)\))"
)
_SIMPLE = re.compile(r"-?\d+([.,])(?:\d\d?|\d{4,})")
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


class Evidence:
    """What some cells show about their decimal mark. 1,5 and 1.234,5 show it; 1.234 leaves it in doubt."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.sure: Counter[str] = Counter()
        self.doubtful: Counter[str] = Counter()
        for cell in cells:
            if simple := _SIMPLE.fullmatch(cell):
                self.sure[simple[1]] += 1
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
        conventions = column.conventions
        if conventions.decimal_mark == ".":
            self._values = pd.to_numeric(texts, errors="coerce").astype(np.float64)
        self.found = ~np.isnan(self._values)
        self._written = {i: parsed for i in np.flatnonzero(~self.found).tolist() if (parsed := _parse(texts[i]))}
        self.found[list(self._written)] = True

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
            negative = "-" in (number["sign"], number["late_sign"], number["trailing_sign"]) or number["open"]
            texts.append(f"{'-' if negative else ''}{readings[mark]}{number['exponent'] or ''}")
            if own := number["currency"] + (number["unit"] or "").replace(" ", ""):
                if unit and not same_unit(own, unit):
                    raise column.cell_error(index, f"is not in {shown(unit)}, as cells above are. Use one unit{fix}.")
                unit, has_unit[index] = own, True
        values = self._values.copy()
        values[list(self._written)] = pd.to_numeric(np.array(texts, dtype=object), errors="coerce")
        if np.isnan(values).any():
            raise column.cell_error(first(np.isnan(values)), f"is not a number. Correct it or leave it empty{fix}.")
        if unit == "%" and are_fractions(values[~has_unit]) and (np.abs(values[has_unit]) > 1).any():
            raise column.cell_error(first(~has_unit & (values != 0)), UNLIKE_PERCENTAGES)
        return Numbers(_finite(column, column.per_row(values)), unit)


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

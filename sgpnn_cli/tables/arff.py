"""WEKA's ARFF, dense or sparse, and WEKA-LR's XARFF, which adds attributes of the type RANKING."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from sgpnn_cli.errors import InputError, counted
from sgpnn_cli.tables.column import Declared
from sgpnn_cli.tables.limits import MAX_COLUMNS, check_limit
from sgpnn_cli.tables.records import csv_blocks
from sgpnn_cli.tables.text import fold, shown, tidy

WEIGHT = "{weight}"  # the column for the rows' weights

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\w*)\s*(?:\{{(.*)\}}|(.*))", re.IGNORECASE)
_CELL = re.compile(rf"\s*+((?:\d++\s++)?(?:{_QUOTED})|[^,]*+)\s*+,")
_TOKEN = re.compile(rf"{_QUOTED}|[^\s,]+")
_WEIGHTED = re.compile(r"(.*[\s,}])\{\s*([\d.eE+-]+)\s*\}")
_TYPES = {"": "nominal", "real": "numeric", "integer": "numeric"} | {
    kind: kind for kind in ("numeric", "string", "date", "ranking")
}
# From Java's SimpleDateFormat to strptime, by a letter's longest form first.
_DATE_PARTS = {"yyy": "%Y", "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "EEEE": "%A", "E": "%a"} | {
    letter: f"%{code}" for letter, code in zip("dDHhmsSaZXz", "djHIMSfpzzZ", strict=True)
}


class Attribute(NamedTuple):
    name: str
    kind: str
    values: list[str]  # those declared, or a date's format


def declared_of(attribute: Attribute) -> Declared:
    """Declared values are distinct, and only `?` is empty."""
    if attribute.kind == "ranking":
        return Declared(ranking=attribute.values)
    is_text, values = attribute.kind in ("nominal", "string"), set(attribute.values)
    return Declared(is_text, is_text, keep_case=len({fold(tidy(value)) for value in values}) < len(values))


def arff_as_csv(
    blocks: Iterator[str], where: str, weights: bool = False, legacy: bool = False
) -> tuple[list[Attribute], Iterator[str]]:
    """The declared attributes, and the file as CSV. With `weights`, its last column is `WEIGHT`.

    For a `legacy` model, date formats do not count, and only whole lines are comments.
    """
    lines = enumerate((_uncommented(line, legacy) for block in blocks for line in block.split("\n")[:-1]), start=1)
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            header = [attribute.name for attribute in attributes] + [WEIGHT] * weights
            rows = (row[: len(header)] for row in _rows(lines, attributes, where))
            return attributes, csv_blocks(chain([[]] * (number - 1), [header], rows))
        if not line or line.lower().startswith("@relation"):
            continue
        found = _ATTRIBUTE.match(line)
        if not found or found[2].lower() not in _TYPES or not (found[2] or found[3]):
            raise InputError(
                f"{where}, line {number}: expected '@attribute NAME TYPE', where TYPE is numeric, string, date, "
                "{a,b,c} or RANKING {a,b,c}, and then '@data'."
            )
        kind = _TYPES[found[2].lower()]
        values = [found[4]] if kind == "date" and found[4] and not legacy else []
        if found[3]:
            values = _cells(found[3]) if "," in found[3] else _TOKEN.findall(found[3])
        attributes.append(Attribute(_unquoted(found[1]), kind, [_unquoted(value) for value in values]))
        check_limit(len(attributes), MAX_COLUMNS, where, "attributes or more")
    raise InputError(f"{where} has no @data line, so it is not a whole ARFF file.")


def _uncommented(line: str, legacy: bool) -> str:
    kept = _UNCOMMENTED.match(line) if "%" in line and (not legacy or line.lstrip().startswith(("%", "@"))) else None
    return (kept[0] if kept else line).strip()


def _cells(text: str) -> list[str]:
    return _CELL.findall(text + ",") if "'" in text or '"' in text else text.split(",")


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], cell[1:-1])
    return "" if cell == "?" else cell


def _date_reader(pattern: str) -> Callable[[str], str]:
    """From a date in the declared format to ISO 8601. Two-digit years are 1950 to 2049, as in other files."""

    def code(part: re.Match[str]) -> str:
        known = (code for start, code in _DATE_PARTS.items() if part[0].startswith(start))
        return next(known, part[0].strip("'").replace("%", "%%"))

    form = re.sub(r"'[^']*'|([A-Za-z])\1*|%", code, pattern)

    @lru_cache(1 << 16)
    def iso(cell: str) -> str:
        date = datetime.strptime(cell, form)
        return (date.replace(year=date.year - 100) if "%y" in form and date.year > 2049 else date).isoformat()

    return iso


def _rows(lines: Iterator[tuple[int, str]], attributes: list[Attribute], where: str) -> Iterator[list[str]]:
    """Each line's cells and its weight."""
    omitted = [{"numeric": "0", "nominal": "".join(values[:1])}.get(kind, "") for _, kind, values in attributes]
    dates = {i: _date_reader(values[0]) for i, (_, kind, values) in enumerate(attributes) if kind == "date" and values}
    for number, line in lines:
        if not line:
            yield []
            continue
        weighted = _WEIGHTED.fullmatch(line) if line.endswith("}") else None
        line = weighted[1].rstrip().removesuffix(",").rstrip() if weighted else line
        if line.startswith("{") and line.endswith("}"):
            row = omitted.copy()
            for cell in _cells(line[1:-1]) if line[1:-1].strip() else ():
                entry = re.fullmatch(r"(\d{1,9})\s+(.+)", cell.strip())
                if not entry or int(entry[1]) >= len(row):
                    raise InputError(f"{where}, line {number}: expected pairs of an attribute's index and its value.")
                row[int(entry[1])] = _unquoted(entry[2])
        else:
            cells = _cells(line)  # files in the wild have unquoted spaces, so commas are tried first
            cells = cells if len(cells) == len(attributes) else _TOKEN.findall(line)
            row = [_unquoted(cell) for cell in cells]
        if len(row) != len(attributes):
            raise InputError(
                f"{where}, line {number}: {counted(len(row), 'value')}, but {counted(len(attributes), 'attribute')}. "
                "Write ? for an empty cell, and put quotes around text with a comma, a space or %."
            )
        for i, iso in dates.items():
            try:
                row[i] = row[i] and iso(row[i])
            except (ValueError, re.error):
                name, _, [pattern] = attributes[i]
                raise InputError(
                    f"{where}, line {number}, column {shown(name)}: {shown(row[i])} is no date of the form "
                    f"{shown(pattern)}."
                ) from None
        yield [*row, weighted[2] if weighted else "1"] if any(row) else row

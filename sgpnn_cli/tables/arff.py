"""WEKA's ARFF, dense or sparse, and WEKA-LR's XARFF, which adds attributes of the type RANKING."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from sgpnn_cli.errors import InputError, counted
from sgpnn_cli.tables.column import Declared
from sgpnn_cli.tables.dates import LAST_SHORT_YEAR
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.header import Header
from sgpnn_cli.tables.limits import MAX_COLUMNS, check_limit
from sgpnn_cli.tables.rows import Row, RowsTable
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import fold, shown, tidy
from sgpnn_cli.tables.values import EXACT_UP_TO

_WEIGHT = "{weight}"  # the column for the rows' weights

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_ATTRIBUTE = re.compile(
    rf"@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)\s*(?P<type>\w*)\s*(?:\{{(?P<values>.*)\}}|(?P<format>.*))",
    re.IGNORECASE,
)
_CELL = re.compile(rf"\s*+((?:\d++\s++)?(?:{_QUOTED})|[^,]*+)\s*+,")
_TOKEN = re.compile(rf"{_QUOTED}|[^\s,]+")
_WEIGHTED = re.compile(r"(.*[\s,}])\{\s*([\d.eE+-]+)\s*\}")
_NUMERIC = ("numeric", "real", "integer")
_TYPES = (*_NUMERIC, "string", "date", "ranking", "")  # a nominal attribute has only its values
# From Java's SimpleDateFormat to strptime, by a letter's longest form first.
_DATE_PARTS = {"yyy": "%Y", "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "EEEE": "%A", "E": "%a"} | {
    letter: f"%{code}" for letter, code in zip("dDHhmsSaZXz", "djHIMSfpzzZ", strict=True)
}


class Attribute(NamedTuple):
    """`read` makes a cell a value. `omitted` is the cell that a sparse row means by leaving it out."""

    name: str
    declared: Declared = Declared()
    read: Callable[[str], Any] = str
    omitted: str = ""


def arff_table(blocks: Iterator[str], file: str, dialect: Dialect) -> Table:
    """An ARFF file, given as blocks of whole lines. The rows' weights can be read as the column `table.weight`."""
    attributes, rows = _parse(blocks, file)
    header = Header.of([*(attribute.name for attribute in attributes), _WEIGHT])
    declared = {position: attribute.declared for position, attribute in enumerate(attributes)}
    return RowsTable(file, header, rows, dialect.but(decimal="point"), declared=declared, weight=_WEIGHT)


def _parse(blocks: Iterator[str], file: str) -> tuple[list[Attribute], Iterator[Row]]:
    """The declared attributes, and the rows: a value for each attribute, and then the row's weight."""
    lines = enumerate((_uncommented(line) for block in blocks for line in block.split("\n")[:-1]), start=1)
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes, _rows(lines, attributes, file)
        if line and not line.lower().startswith("@relation"):
            attributes.append(_attribute(line, f"{file}, line {number}"))
            check_limit(len(attributes), MAX_COLUMNS, file, "attributes or more")
    raise InputError(f"{file} has no @data line, so it is not a whole ARFF file.")


def _attribute(line: str, where: str) -> Attribute:
    found = _ATTRIBUTE.match(line)
    if not found or found["type"].lower() not in _TYPES or not (found["type"] or found["values"]):
        raise InputError(
            f"{where}: expected '@attribute NAME TYPE', where TYPE is numeric, string, date, {{a,b,c}} or "
            "RANKING {a,b,c}, and then '@data'."
        )
    name, kind, listed = _unquoted(found["name"]), found["type"].lower(), found["values"] or ""
    values = list(map(_unquoted, _split(listed) if "," in listed else _TOKEN.findall(listed)))
    if kind in _NUMERIC:
        return Attribute(name, read=_number, omitted="0")
    if kind == "date":
        return Attribute(name, read=_date_reader(name, _unquoted(found["format"])) if found["format"] else str)
    if kind == "ranking":
        return Attribute(name, Declared(ranking=values))
    # Declared values are distinct, and only `?` is empty.
    differ_only_in_case = len({fold(tidy(value)) for value in values}) < len(set(values))
    declared = Declared(category=True, verbatim=True, keep_case=differ_only_in_case)
    return Attribute(name, declared, omitted=next(iter(values), ""))


def _uncommented(line: str) -> str:
    kept = _UNCOMMENTED.match(line) if "%" in line else None
    return (kept[0] if kept else line).strip()


def _split(text: str) -> list[str]:
    """The cells between commas that are not in quotes."""
    return _CELL.findall(text + ",") if "'" in text or '"' in text else text.split(",")


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], cell[1:-1])
    return "" if cell == "?" else cell


def _rows(lines: Iterator[tuple[int, str]], attributes: list[Attribute], file: str) -> Iterator[Row]:
    for number, line in lines:
        if not line:
            continue
        try:
            line, weight = _weighted(line)
            is_sparse = line.startswith("{") and line.endswith("}")
            cells = _sparse(line, attributes) if is_sparse else _dense(line, len(attributes))
            values = [each.read(cell) if cell else None for each, cell in zip(attributes, cells, strict=True)]
        except ValueError as error:
            raise InputError(f"{file}, line {number}: {error}") from None
        yield Row(number, [*values, weight] if any(cells) else [])


def _weighted(line: str) -> tuple[str, float | int | str]:
    """A line without its weight, such as `{2}`, and that weight."""
    found = _WEIGHTED.fullmatch(line) if line.endswith("}") else None
    if not found:
        return line, 1.0
    return found[1].rstrip().removesuffix(",").rstrip(), _number(found[2])


def _dense(line: str, width: int) -> list[str]:
    cells = _split(line)  # files in the wild have unquoted spaces, so commas are tried first
    if len(cells) != width:
        cells = _TOKEN.findall(line)
    if len(cells) != width:
        raise ValueError(
            f"{counted(len(cells), 'value')}, but {counted(width, 'attribute')}. "
            "Write ? for an empty cell, and put quotes around text with a comma, a space or %."
        )
    return [_unquoted(cell) for cell in cells]


def _sparse(line: str, attributes: list[Attribute]) -> list[str]:
    cells, entries = [attribute.omitted for attribute in attributes], line[1:-1].strip()
    for text in _split(entries) if entries else ():
        entry = re.fullmatch(r"(\d{1,9})\s+(.+)", text.strip())
        if not entry or int(entry[1]) >= len(cells):
            raise ValueError("expected pairs of an attribute's index and its value.")
        cells[int(entry[1])] = _unquoted(entry[2])
    return cells


def _number(cell: str) -> float | int | str:
    """Other text stays, so that a later step can name it, or take it for empty."""
    try:
        number = float(cell)
    except ValueError:
        return cell
    return int(cell) if number >= EXACT_UP_TO and cell.isdecimal() else number


def _date_reader(name: str, pattern: str) -> Callable[[str], datetime]:
    """The parser of dates in a declared format."""

    def strptime_code(part: re.Match[str]) -> str:
        known = (code for start, code in _DATE_PARTS.items() if part[0].startswith(start))
        return next(known, part[0].strip("'").replace("%", "%%"))

    form = re.sub(r"'[^']*'|([A-Za-z])\1*|%", strptime_code, pattern)

    @lru_cache(1 << 16)
    def read(cell: str) -> datetime:
        try:
            date = datetime.strptime(cell, form)
        except (ValueError, re.error):
            raise ValueError(f"{shown(cell)} in {shown(name)} is no date of the form {shown(pattern)}.") from None
        return date.replace(year=date.year - 100) if "%y" in form and date.year > LAST_SHORT_YEAR else date

    return read

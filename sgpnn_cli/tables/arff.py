"""WEKA's ARFF, dense or sparse, and WEKA-LR's XARFF, which adds attributes of the type RANKING."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.limits import MAX_COLUMNS, check_limit
from sgpnn_cli.tables.records import csv_blocks

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\w*)\s*(?:\{{(.*)\}})?", re.IGNORECASE)
_CELL = re.compile(rf"\s*+((?:\d++\s++)?(?:{_QUOTED})|[^,]*+)\s*+,")
_TYPES = {"": "nominal", "real": "numeric", "integer": "numeric"} | {
    kind: kind for kind in ("numeric", "string", "date", "ranking")
}


class Attribute(NamedTuple):
    name: str
    kind: str
    values: list[str]


def arff_as_csv(blocks: Iterator[str], where: str) -> tuple[list[Attribute], Iterator[str]]:
    """The declared attributes, and the file as CSV."""
    lines = enumerate((line.strip() for block in blocks for line in block.split("\n")[:-1]), start=1)
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            header = [attribute.name for attribute in attributes]
            return attributes, csv_blocks(chain([[]] * (number - 1), [header], _rows(lines, attributes, where)))
        if not line or line.lower().startswith(("%", "@relation")):
            continue
        found = _ATTRIBUTE.match(line)
        if not found or found[2].lower() not in _TYPES or not (found[2] or found[3]):
            raise InputError(
                f"{where}, line {number}: expected '@attribute NAME TYPE', where TYPE is numeric, string, date, "
                "{a,b,c} or RANKING {a,b,c}, and then '@data'."
            )
        values = [_unquoted(cell) for cell in _cells(found[3])] if found[3] else []
        attributes.append(Attribute(_unquoted(found[1]), _TYPES[found[2].lower()], values))
        check_limit(len(attributes), MAX_COLUMNS, where, "attributes or more")
    raise InputError(f"{where} has no @data line, so it is not a whole ARFF file.")


def _cells(text: str) -> list[str]:
    return _CELL.findall(text + ",") if "'" in text or '"' in text else text.split(",")


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], cell[1:-1])
    return cell


def _rows(lines: Iterator[tuple[int, str]], attributes: list[Attribute], where: str) -> Iterator[list[str]]:
    omitted = [{"numeric": "0", "nominal": "".join(values[:1])}.get(kind, "?") for _, kind, values in attributes]
    for number, line in lines:
        if not line or line.startswith("%"):
            yield []
        elif line.startswith("{") and line.endswith("}"):
            row = omitted.copy()
            for cell in _cells(line[1:-1]) if line[1:-1].strip() else ():
                entry = re.fullmatch(r"(\d{1,9})\s+(.+)", cell.strip())
                if not entry or int(entry[1]) >= len(row):
                    raise InputError(f"{where}, line {number}: expected pairs of an attribute's index and its value.")
                row[int(entry[1])] = _unquoted(entry[2])
            yield row
        else:
            yield [_unquoted(cell) for cell in _cells(line)]

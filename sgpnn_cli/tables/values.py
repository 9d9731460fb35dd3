"""Typed values as cells: those of data frames, workbooks and dicts. They keep their type, and are never parsed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from hashlib import sha256
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from sgpnn_cli.tables.text import tidy

Places: TypeAlias = tuple[tuple[str, ...], ...]  # a list in a cell: its items in order, where each may be several names

EXACT_UP_TO = 2**53  # a float holds every whole number up to this one; longer ids would lose digits

_INTEGERS = {int, np.int32, np.int64}
_NUMBERS = {*_INTEGERS, float, np.float32, np.float64, type(None)}
_PLAIN = ("string", "empty", "floating", "integer", "mixed-integer-float")  # as pandas calls columns of such values


@dataclass(frozen=True)
class Formatted:
    """A number that is shown as other text, such as a workbook's percentage or time."""

    text: str
    number: float
    unit: str = ""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Vector:
    """A list of numbers with fractions, such as an embedding. No ordering has those."""

    data: bytes

    def __str__(self) -> str:
        """Short, but different for each, and the same in every process, since a model may keep it as a category."""
        return f"[{len(self.data) // 8} numbers {sha256(self.data).hexdigest()[:16]}]"


def numbers_in(cell: Any) -> np.ndarray | None:
    """A cell that is a list of numbers as an array. None for any other."""
    if isinstance(cell, Vector):
        return np.frombuffer(cell.data)
    if isinstance(cell, tuple) and all(len(place) == 1 and place[0].removeprefix("-").isdecimal() for place in cell):
        return np.array(cell, float).ravel()
    return None


def text_of(cell: Any, decimal_mark: str | None = None) -> str:
    """A cell as text, for names, categories and messages."""
    if isinstance(cell, float):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0").replace(".", decimal_mark or ".")
    if isinstance(cell, tuple):
        return " > ".join(" = ".join(place) for place in cell)
    return str(cell)


def texts_of(rows: Iterable[Iterable[Any]], decimal_mark: str | None = None) -> list[list[str]]:
    """Rows of any Python values as text."""
    return [[text_of(cell_of(value), decimal_mark) for value in row] for row in rows]


def cell_of(value: Any) -> Any:
    """Any Python value as a cell: text, a number, `Formatted`, `Places`, a `Vector`, or NaN."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"  # or they would be equal to 1 and 0
    if isinstance(value, str | float | int | Formatted):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        if pd.api.types.infer_dtype(value) in ("floating", "mixed-integer-float") and np.ndim(value) == 1:
            numbers = np.array(value, np.float64)
            if (np.modf(numbers)[0] != 0)[~np.isnan(numbers)].any():
                return Vector(numbers.tobytes())
        places = (_names(item if pd.api.types.is_list_like(item) else [item]) for item in value)
        return tuple(place for place in places if place) or np.nan
    if not pd.api.types.is_scalar(value):
        return str(value)
    if pd.isna(value):
        return np.nan
    if isinstance(value, timedelta):
        return Formatted(str(value), value.total_seconds())
    if isinstance(value, time):
        seconds = 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
        return Formatted(str(value), seconds)
    return value.item() if isinstance(value, np.floating) else value


def _names(items: Any) -> tuple[str, ...]:
    texts = (item if isinstance(item, str) else text_of(cell_of(item)) for item in items)
    return tuple(name for name in map(tidy, texts) if name)


def cells_of(column: pd.Series) -> np.ndarray:
    """A data frame's column as cells: numbers, dates in UTC, or objects. A duration is its seconds."""
    kind = column.dtype.kind
    if kind == "M":
        return pd.DatetimeIndex(pd.to_datetime(column, utc=True)).tz_localize(None).to_numpy()
    if kind == "m":
        return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if kind in "iu" and not column.hasnans:
        return column.to_numpy()
    if kind == "f" or (kind in "iu" and not (column.abs() > EXACT_UP_TO).any()):
        return column.to_numpy(np.float64, na_value=np.nan)
    values = column.astype(object).to_numpy(na_value=np.nan)
    if pd.api.types.infer_dtype(values) in _PLAIN:
        return values
    return np.fromiter(map(cell_of, values), object, len(values))


def cells_from(values: Sequence[Any]) -> np.ndarray:
    """Python values as cells, in an array of numbers or of dates if all that are not None are such."""
    types = set(map(type, values))
    if types <= _NUMBERS:
        numbers = np.array(values, np.float64)
        if types.isdisjoint(_INTEGERS):
            return numbers
        if not (np.abs(numbers) >= EXACT_UP_TO).any():
            return numbers.astype(np.int64) if types <= _INTEGERS else numbers
    if all(issubclass(kind, date | None) for kind in types):
        return np.array(list(map(_in_utc, values)), "datetime64[us]")
    return np.fromiter(map(cell_of, values), object, len(values))


def _in_utc(value: date | None) -> date | None:
    """A date without its time zone, as NumPy takes it. pandas 2 would refuse one after 2262."""
    if pd.isna(value):
        return None
    return value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) and value.tzinfo else value

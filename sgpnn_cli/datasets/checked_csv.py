"""One CSV file of prepared data. Its columns are found by their names, and checked against checksums."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.errors import listed
from sgpnn_cli.spreadsheet import as_typed
from sgpnn_cli.tables.dates import MICROSECONDS_A_DAY, iso_days
from sgpnn_cli.tables.delimited import EXACT_FLOATS

Kinds = list[tuple[str, str]]  # each column's name, and `number`, `date`, `category` or `id`


def _checksum(values: pd.Series, kind: str) -> int:
    """Of a column's values, such that a program may save `1` as `1.0`, round to 15 digits, or save the id 007 as 7."""
    if kind in ("number", "date"):
        with np.errstate(over="ignore"):
            numbers = values.to_numpy(np.float64, na_value=np.nan).astype("<f4")
        numbers = np.where(np.isnan(numbers), np.inf, numbers + 0)  # one pattern of bits for NaN, and one for ±0
        return zlib.crc32(numbers.astype("<f4").tobytes())
    texts = [str(value) for value in values.to_numpy(object, na_value="").tolist()]
    if kind == "id":
        texts = [text.lstrip("0") for text in texts]
    return zlib.crc32("\0".join(texts).encode())


def as_written(columns: Sequence[pd.Series], kinds: Kinds) -> tuple[pd.DataFrame, list[int]]:
    """The table of some columns, with dates in place of the day numbers that a model sees; and their checksums."""
    written, checksums = [], []
    for column, (name, kind) in zip(columns, kinds, strict=True):
        checksums.append(_checksum(column, kind))
        values = column.array
        if kind == "date":
            values = np.rint(column.to_numpy() * MICROSECONDS_A_DAY).astype("datetime64[us]")
        written.append(pd.Series(values, name=name))
    return pd.concat(written, axis=1), checksums


def read_columns(path: Path, kinds: Kinds, rows: int, checksums: Sequence[int]) -> list[pd.Series]:
    """A column for each of the `kinds`. Raises `ValueError` if the file does not hold what was written."""
    options: dict[str, Any] = {"keep_default_na": False, "encoding": "utf-8-sig"}
    header = pd.read_csv(path, header=None, nrows=1, dtype=str, **options).iloc[0].tolist()
    positions = _positions([name for name, _ in kinds], header, path)
    dtypes = {
        position: float if kind == "number" else str for position, (_, kind) in zip(positions, kinds, strict=True)
    }
    table = pd.read_csv(
        path, header=0, names=range(len(header)), dtype=dtypes, na_values=[""], **options, **EXACT_FLOATS
    )
    if len(table) != rows:
        raise ValueError(f"{path.name} has {len(table)} rows instead of {rows}")
    columns = [_as_kind(table[position], kind) for position, (_, kind) in zip(positions, kinds, strict=True)]
    if not checksums and not path.read_bytes().endswith((b"\n", b"\r")):  # format 1 has none
        raise ValueError(f"{path.name} ends within a line")
    for column, (name, kind), checksum in zip(columns, kinds, checksums, strict=bool(checksums)):
        if _checksum(column, kind) != checksum:
            raise ValueError(f"the column {name} of {path.name} does not hold what was written")
    return columns


def _positions(names: list[str], header: list[str], path: Path) -> list[int]:
    """Where each name is in the header. Columns of one name keep their order."""
    free = defaultdict(list)
    for position, name in enumerate(map(as_typed, header)):
        free[name].append(position)
    if absent := [name for name in names if name not in free]:
        raise ValueError(f"{path.name} lacks {listed(absent)}")
    return [free[name].pop(0) for name in names]


def _as_kind(column: pd.Series, kind: str) -> pd.Series:
    if kind == "number":
        return column
    if kind == "date":
        return pd.Series(iso_days(column.tolist()))
    return column.astype("category").cat.rename_categories(as_typed)

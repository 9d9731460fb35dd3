"""A data frame as a table, with the columns that its file would give."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.base import Table, find_conventions
from sgpnn_cli.tables.column import Cells, Declared
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.header import HEADER_WITHIN, Header, Heading, count_matches, find_header, header_cell, spanned
from sgpnn_cli.tables.limits import MAX_COLUMNS, check_limit
from sgpnn_cli.tables.text import tidy

_BLOCK_CELLS = 1 << 22
_LAST_ROWS = 200  # that are searched for a total


def as_frame(data: Any) -> pd.DataFrame | None:
    """A data frame of pandas, polars, Arrow or the like as one of pandas. None for anything else."""
    if isinstance(data, pd.DataFrame):
        return data
    if not hasattr(data, "to_pandas") or not hasattr(data, "columns"):
        return None
    try:
        return data.to_pandas()
    except ImportError:  # polars without pyarrow
        return pd.DataFrame(data.to_dict(as_series=False))


def cells_of(column: pd.Series) -> Cells:
    """The cells of a `Column`: numbers, dates in UTC, or objects. A duration is its seconds."""
    kind = column.dtype.kind
    if kind == "M":
        return pd.DatetimeIndex(pd.to_datetime(column, utc=True)).tz_localize(None).to_numpy()
    if kind == "m":
        column, kind = column.dt.total_seconds(), "f"
    if kind in "iuf" and not isinstance(column.dtype, np.dtype):
        if not column.hasnans:
            return column.to_numpy()
        if kind == "f" or not (column.abs() > 2**53).any():  # longer ids would lose digits
            return column.to_numpy(np.float64, na_value=np.nan)
    elif kind in "iuf":
        cells = column.to_numpy()
        return cells.astype(np.int8) if kind == "i" and len(cells) and cells.min() >= 0 and cells.max() < 128 else cells
    if isinstance(column.dtype, pd.StringDtype):
        return column
    cells = column.to_numpy(object, na_value=np.nan) if kind != "O" or column.dtype != object else column.to_numpy()
    if pd.api.types.infer_dtype(cells) in ("string", "empty", "floating", "integer", "mixed-integer-float"):
        return cells
    return np.fromiter(map(_cell, cells), object, len(cells))


def _cell(value: object) -> object:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"  # or they would be equal to 1 and 0
    if isinstance(value, list | tuple | np.ndarray):
        return " > ".join(" = ".join(map(str, own)) if pd.api.types.is_list_like(own) else str(own) for own in value)
    return value if pd.api.types.is_scalar(value) else str(value)


def declared_of(column: pd.Series) -> Declared:
    """A categorical column is one of categories, whatever they look like."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return Declared()
    levels = [str(_cell(level)).removesuffix(".0") for level in column.cat.categories] if column.cat.ordered else ()
    return Declared(category=True, verbatim=True, levels=levels)


class FrameTable(Table):
    """Messages count its rows from 0, as `iloc` does. With `keep_empty`, no row is passed over or taken for a total."""

    def __init__(
        self,
        frame: pd.DataFrame,
        name: str,
        dialect: Dialect,
        wanted: Sequence[str],
        keep_empty: bool = False,
        declared: Mapping[int, Declared] | None = None,
        header: Header | None = None,
    ) -> None:
        in_index = [level for level in frame.index.names if level is not None and level not in frame.columns]
        if in_index := [level for level in in_index if count_matches([str(level)], wanted)]:
            frame = frame.reset_index(in_index)
        check_limit(frame.shape[1], MAX_COLUMNS, name, "columns")
        if not frame.shape[1]:
            frame = pd.DataFrame({"": np.nan}, frame.index)
        top = frame.iloc[: 2 * HEADER_WITHIN]
        cells = np.where(top.isna(), "", top.to_numpy(object))
        rows = {i: row for i, own in enumerate(cells.tolist()) if any(row := [str(_cell(cell)) for cell in own])}
        header = header or _header(frame, list(rows.values()), wanted)
        self._start = [-1, *rows][header.last] + 1
        self._frame, self._keep_empty = frame, keep_empty
        sample = list(rows.values())[header.last :]
        own = {i: declared_of(column) for i, (_, column) in enumerate(top.items())}
        super().__init__(name, header, 0, sample, own | dict(declared or {}))
        is_text = [dtype.kind == "O" for dtype in frame.dtypes]
        texts = [[cell for cell, text in zip(row, is_text, strict=True) if text] for row in sample]
        self.conventions = replace(find_conventions(name, texts, dialect), row="row")

    def _blocks(self, positions: list[int], texts: set[int]) -> Iterator[tuple[np.ndarray, dict[int, Cells]]]:
        frame, lines = self._frame.iloc[self._start :], np.arange(self._start, len(self._frame))
        if not self._keep_empty:
            empty = _empty_rows(frame)
            self.empty_rows = len(empty)
            if len(empty):
                lines = np.delete(lines, empty)
                frame = self._frame.iloc[lines]
        if not len(frame):
            raise InputError(f"{self.file} has no rows.")
        if not self._keep_empty and any(dtype.kind == "O" for dtype in frame.dtypes):
            last = frame.iloc[-_LAST_ROWS:, :100].to_csv(header=False, index=False, lineterminator="\0")
            text = last.encode(errors="replace")
            ends = np.flatnonzero(np.frombuffer(text, np.uint8) == 0)[-min(len(frame), _LAST_ROWS) :] + 1
            self._refuse_total(text, ends, lines[-_LAST_ROWS:])
        used = [*positions, *self._unnamed(frame.shape[1])]
        step = max(_BLOCK_CELLS // max(len(used), 1), 1)
        for start in range(0, len(frame), step):
            block = frame.iloc[start : start + step]
            yield lines[start : start + step], {i: cells_of(block.iloc[:, i]) for i in used}


def _header(frame: pd.DataFrame, rows: list[list[str]], wanted: Sequence[str]) -> Header:
    """`read_csv` leaves a second header row among the data, and takes a title for the header."""
    levels = [[header_cell(str(n)) for n in frame.columns.get_level_values(i)] for i in range(frame.columns.nlevels)]
    if len(levels) > 1:
        if len(set(levels[0])) == len(levels[0]) or not all(levels[0]):
            return replace(find_header([*levels, *rows], wanted), last=0)
        return Header(spanned(levels[0], levels[1]))
    if any(dtype.kind == "O" for dtype in frame.dtypes):
        header = find_header([levels[0], *rows], wanted)
        if header.first == 0 or not all(levels[0][1:]):
            return header
    return Header([Heading(tidy(name)) for name in levels[0]])


def _empty_rows(frame: pd.DataFrame) -> np.ndarray:
    rows = np.arange(len(frame))
    for position in range(frame.shape[1]):
        rows = rows[frame.iloc[:, position].isna().to_numpy()[rows]]
        if not len(rows):
            break
    return rows

"""A data frame as a table, with the columns that its file would give."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.tables import surveys
from sgpnn_cli.tables.column import NOTHING_DECLARED, Column, Declared
from sgpnn_cli.tables.decimals import find_conventions
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.footer import LAST_ROWS, refuse_summary
from sgpnn_cli.tables.header import HEADER_WITHIN, Header, Rows, check_header, find_header, header_cell
from sgpnn_cli.tables.headings import count_matches
from sgpnn_cli.tables.limits import MAX_COLUMNS, SAMPLE_ROWS, check_limit
from sgpnn_cli.tables.table import Block, Table
from sgpnn_cli.tables.values import cell_of, cells_of, text_of, texts_of

_BLOCK_CELLS = 1 << 22
_SUMMARY_WITHIN = 100  # columns; the word `Total` stands at the start of its row


def as_frame(data: Any) -> pd.DataFrame | None:
    """A data frame of pandas, polars, Arrow or the like as one of pandas. None for anything else."""
    if isinstance(data, pd.DataFrame):
        return data
    if not hasattr(data, "to_pandas") or not hasattr(data, "columns"):
        return None
    if not type(data).__module__.startswith(("polars", "pyarrow")):
        return data.to_pandas()
    try:
        return data.to_pandas(types_mapper=_nullable_integers)
    except ImportError:  # polars without pyarrow
        return pd.DataFrame(data.to_dict(as_series=False), dtype=object).convert_dtypes()


def _nullable_integers(arrow_type: Any) -> Any:
    """By default, one null turns a column of long ids into floats, which lose their last digits."""
    return {"int64": pd.Int64Dtype(), "uint64": pd.UInt64Dtype()}.get(str(arrow_type))


def declared_of(dtype: Any) -> Declared:
    """A categorical column is one of categories, whatever they look like."""
    if not isinstance(dtype, pd.CategoricalDtype):
        return NOTHING_DECLARED
    levels = [text_of(cell_of(level)) for level in dtype.categories] if dtype.ordered else ()
    return Declared(category=True, verbatim=True, levels=levels)


class FrameTable(Table):
    """A data frame, read as its file would be. Messages count its rows from 0, as `iloc` does.

    With `keep_rows`, every row below the header is read, even an empty one.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        name: str,
        dialect: Dialect,
        wanted: Sequence[str],
        keep_rows: bool = False,
        header: Header | None = None,
        declared: dict[int, Declared] | None = None,
    ) -> None:
        frame = _with_wanted_index(frame, wanted)
        check_limit(frame.shape[1], MAX_COLUMNS, name, "columns")
        if not frame.shape[1]:
            frame = pd.DataFrame({"": np.nan}, frame.index)
        header, start = (header, 0) if header else _header(frame, name, wanted, dialect.header_rows)
        of_texts = {position: declared_of(dtype) for position, dtype in enumerate(frame.dtypes) if dtype.kind == "O"}
        sample = _values(frame.iloc[start : start + SAMPLE_ROWS, list(of_texts)]) if of_texts else ()
        conventions = replace(find_conventions(name, sample, dialect), row="row", in_memory=True)
        super().__init__(header, conventions, declared=of_texts | (declared or {}))

        lines = np.arange(start, len(frame))
        if not keep_rows:
            lines = lines[frame.iloc[start:].notna().any(axis=1)]
            last = lines[-LAST_ROWS:]
            refuse_summary(texts_of(_values(frame.iloc[last, :_SUMMARY_WITHIN])), last.tolist(), conventions)
        self._frame, self._lines = frame.iloc[lines] if len(lines) < len(frame) else frame, lines
        self.empty_rows, self.keeps_trials = len(frame) - start - len(lines), keep_rows

    def _sample(self) -> Rows:
        return texts_of(_values(self._frame.iloc[:SAMPLE_ROWS]), self.conventions.decimal_mark)

    def as_given(self, column: Column) -> Any:
        return self._frame.iloc[np.searchsorted(self._lines, column.lines), self._positions[column.name]].array

    def _blocks(self, positions: list[int], texts: set[int]) -> Iterator[Block]:
        used = [*positions, *self._unnamed(self._frame.shape[1])]
        step = _BLOCK_CELLS // len(used) + 1
        for start in range(0, len(self._frame), step):
            rows = slice(start, start + step)
            yield Block(self._lines[rows], _cells(self._frame.iloc[rows], used))


def _cells(frame: pd.DataFrame, positions: list[int]) -> dict[int, np.ndarray]:
    """Columns of plain numbers are taken out together, since pandas needs many microseconds for each call."""
    dtypes = frame.dtypes.tolist()
    cells: dict[int, np.ndarray] = {}
    by_dtype = defaultdict(list)
    for position in positions:
        dtype = dtypes[position]
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
            by_dtype[dtype].append(position)
        else:
            cells[position] = cells_of(frame.iloc[:, position])
    for alike in by_dtype.values():
        columns = np.array(frame.take(alike, axis=1).to_numpy().T, order="C")  # a copy: the user's frame may change
        cells.update(zip(alike, columns, strict=True))
    return cells


def _with_wanted_index(frame: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
    """An index counts as a column if an option names it."""
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    named = [level for level in levels if count_matches([str(level)], wanted)]
    return frame.reset_index(named) if named else frame


def _header(frame: pd.DataFrame, name: str, wanted: Sequence[str], header_rows: str | None) -> tuple[Header, int]:
    """The header, and the position of the first row below it.

    `read_csv` leaves a second header row among the data, and takes a title for the header.
    """
    levels = [frame.columns.get_level_values(level).tolist() for level in range(frame.columns.nlevels)]
    names, *second = ([header_cell(str(cell)) for cell in level] for level in levels)
    if second:
        are_questions = len(set(names)) < len(names) or not all(second[0])
        return Header((surveys.spanned if are_questions else surveys.described)(names, second[0])), 0
    typed = (at for at, dtype in enumerate(frame.dtypes) if dtype.kind != "O")
    if all(names[1:]) and any(frame.iloc[:1, at].count() for at in typed):  # a row with a number or a date is data
        return Header(surveys.single(names, in_use=())), 0
    rows = {
        position: row for position, row in enumerate(texts_of(_values(frame.iloc[: 2 * HEADER_WITHIN]))) if any(row)
    }
    header = find_header([names, *rows.values()], wanted, header_rows)
    if header.first > 0 and all(names[1:]):  # a title would have left columns without a name
        return Header.of(names), 0
    check_header(replace(header, like_data=()), list(rows.values())[header.last :], wanted, header_rows, name)
    return header, list(rows)[header.last - 1] + 1 if header.last else 0


def _values(frame: pd.DataFrame) -> np.ndarray:
    """The rows as Python objects. `to_numpy` alone would make floats of whole numbers beside floats."""
    return frame.astype(object).to_numpy()

"""The cells of one column. Text is interpreted once for each distinct cell, not once for each row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.text import EMPTY, all_tidy, fold, shown, tidy

Cells: TypeAlias = np.ndarray | pd.Series  # a block of a column: a Series only for text


@dataclass
class Conventions:
    """What is known about how one file writes numbers and dates."""

    file: str
    row: str = "line"  # what messages call a row
    parsed_mark: str = "."  # the decimal mark in columns that arrive as numbers
    decimal_mark: str | None = None
    mark_is_given: bool = False
    point_is_usual: bool = True  # whether 1.234 is a little over one, unless something says otherwise
    comma_may_list: bool = True  # whether `1,5` may be two ticked boxes, even with no whole number beside it
    parentheses: str | None = None  # the sign of (5)
    day_first: bool | None = None
    day_first_in: dict[str, bool] = field(default_factory=dict)  # columns in which earlier rows have settled it


@dataclass(frozen=True)
class Declared:
    """What a file says of a column besides its cells."""

    category: bool = False
    verbatim: bool = False  # `NA` and `-` are values
    keep_case: bool = False
    levels: Sequence[str] = ()  # lowest first
    codes: Mapping[str, float] = field(default_factory=dict)  # the number behind each value label
    ranking: Sequence[str] = ()  # the labels of an XARFF ranking


@dataclass(eq=False)
class Column:
    """`cells` holds numbers if every cell is a plain number or empty, or a data frame's dates, and otherwise text.

    NaN is an empty cell.
    """

    name: str
    cells: np.ndarray
    lines: np.ndarray
    conventions: Conventions
    declared: Declared = field(default_factory=Declared)

    @classmethod
    def of(cls, name: str, parts: list[Cells], lines: np.ndarray, conventions: Conventions, declared: Declared) -> Self:
        """A column from blocks of cells. pandas finds the distinct ones of its own text arrays far quicker."""
        if not all(isinstance(part, pd.Series) for part in parts):
            arrays = [part.to_numpy(object, na_value=np.nan) if isinstance(part, pd.Series) else part for part in parts]
            return cls(name, np.concatenate(arrays), lines, conventions, declared)
        series = pd.concat(parts, ignore_index=True)
        if series.iloc[:1000].nunique() > 900:  # ids, which may never be compared
            return cls(name, series.to_numpy(object, na_value=np.nan), lines, conventions, declared)
        codes, values = series.array.factorize()
        texts = np.asarray(values, object)
        column = cls(name, np.append(texts, np.nan)[codes], lines, conventions, declared)
        column.typed = codes, texts.tolist()
        return column

    @property
    def is_numeric(self) -> bool:
        return self.cells.dtype.kind in "iuf"

    @property
    def where(self) -> str:
        return f"{self.conventions.file}, column {shown(self.name)}"

    @cached_property
    def typed(self) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the distinct cells as they were typed, or -1 where there is nothing."""
        codes, values = pd.factorize(self.cells)
        if values.dtype.kind == "M":
            return codes, pd.DatetimeIndex(values).astype(str).tolist()
        if pd.api.types.infer_dtype(values) == "string":
            return codes, values.tolist()
        mark = self.conventions.parsed_mark
        return codes, [
            str(v).removesuffix(".0").replace(".", mark) if isinstance(v, float) else str(v) for v in values.tolist()
        ]

    @cached_property
    def distinct(self) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the distinct tidy cells, or -1 for a cell that is empty or says so."""
        codes, values = self.typed
        if all_tidy(values):
            return codes, values
        empty = {""} if self.declared.verbatim else EMPTY
        return merged(codes, [None if (text := tidy(value)) in empty else text for value in values])

    def folded(self, keep_case: bool) -> tuple[np.ndarray, list[str]]:
        """`distinct`, with the spellings of one category taken together."""
        codes, texts = self.distinct
        return merged(codes, [fold(text, keep_case or self.declared.keep_case) for text in texts])

    def identities(self, keep_case: bool) -> np.ndarray:
        """The codes of `folded`."""
        codes, texts = self.distinct
        joined = "".join(texts)  # a quick test that folding would keep all cells apart
        is_plain = joined.isascii() and "." not in joined and "," not in joined
        return codes if is_plain and joined in (joined.lower(), joined.upper()) else self.folded(keep_case)[0]

    def per_row(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        """A value for each row, from one for each distinct cell."""
        return np.append(np.asarray(values, dtype=np.float64), np.nan)[self.distinct[0]]

    def rows_among(self, chosen: np.ndarray) -> int:
        """How many rows hold one of the chosen distinct cells."""
        return int(np.append(chosen, False)[self.distinct[0]].sum())

    def take(self, rows: np.ndarray) -> "Column":
        """Some of the rows. Row -1 is an empty cell."""
        taken = replace(self, cells=self.cells[rows], lines=self.lines[rows])
        return taken.without(rows < 0) if (rows < 0).any() else taken

    def without(self, rows: np.ndarray) -> "Column":
        """The column with the cells of some rows emptied. `rows` is a mask."""
        return replace(self, cells=pd.Series(self.cells, dtype=self.cells.dtype).mask(rows).to_numpy())

    def place(self, row: int) -> str:
        """Such as `line 7`."""
        return f"{self.conventions.row} {self.lines[row]}"

    def row_error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.conventions.file}, {self.place(row)}, column {shown(self.name)}: {problem}")

    def cell_error(self, index: int, problem: str) -> InputError:
        """An error about a distinct cell, at the first row that holds it. `problem` continues after the cell."""
        codes, texts = self.distinct
        return self.row_error(first(codes == index), f"{shown(texts[index])} {problem}")


def first(mask: np.ndarray) -> int:
    """The position of the first true value."""
    return int(np.argmax(mask))


def first_rows(codes: np.ndarray) -> np.ndarray:
    """The first row with each code, for codes that are numbered in the order in which they appear."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def merged(codes: np.ndarray, texts: Sequence[str | None]) -> tuple[np.ndarray, list[str]]:
    """Codes into `texts`, as codes into the distinct ones among them. None becomes -1."""
    places, distinct = pd.factorize(np.array(texts, dtype=object))
    return codes if len(distinct) == len(texts) else np.append(places, -1)[codes], distinct.tolist()


def combined(codes: Sequence[np.ndarray]) -> np.ndarray:
    """One code, from 0 in order of appearance, for each combination of codes that are numbered so."""
    if len(codes) == 1 and codes[0].min() >= 0:
        return codes[0]
    result = np.zeros(len(codes[0]), dtype=np.int64)
    for part in codes:
        result = pd.factorize(result * (int(part.max()) + 2) + part + 1)[0]
    return result

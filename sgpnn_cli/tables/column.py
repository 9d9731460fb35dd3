"""The cells of one column. Text is interpreted once for each distinct cell, not once for each row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, Question
from sgpnn_cli.tables.text import EMPTY, all_tidy, fold, shown, tidy
from sgpnn_cli.tables.values import Formatted, Places, text_of

_USUAL_DISTINCT = 1 << 16  # cells in a column. Left alone, pandas makes room for all to differ


@dataclass
class Conventions:
    """What is known about how one file writes numbers and dates."""

    file: str
    row: str = "line"  # what messages call a row
    in_memory: bool = False  # a data frame, where a date may be given as its number of days
    decimal_mark: str | None = None
    mark_is_given: bool = False  # by the user, so that no column can overrule it
    point_is_usual: bool = True  # whether 1.234 is a little over one, unless something says otherwise
    comma_may_list: bool = True  # whether `1,5` may be two ticked boxes, even with no whole number beside it
    parentheses: str | None = None  # the sign of (5)
    day_first: bool | None = None  # as the user gave it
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


NOTHING_DECLARED = Declared()


@dataclass(eq=False)
class Column:
    """A name, the `cells`, and the line of the file that each is in.

    `cells` is an array of numbers, of dates, or of objects: text, and what `tables.values` allows beside it. NaN is an
    empty cell.
    """

    name: str
    cells: np.ndarray
    lines: np.ndarray
    conventions: Conventions
    declared: Declared = NOTHING_DECLARED

    @property
    def is_numeric(self) -> bool:
        return self.cells.dtype.kind in "iuf"

    @property
    def is_dates(self) -> bool:
        return self.cells.dtype.kind == "M"

    @property
    def file(self) -> str:
        return self.conventions.file

    @property
    def where(self) -> str:
        return f"{self.file}, column {shown(self.name)}"

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, np.ndarray]:
        return pd.factorize(self.cells, size_hint=min(len(self.cells), _USUAL_DISTINCT))

    @cached_property
    def values_besides_text(self) -> list[Any]:
        """The distinct cells that came as numbers or lists."""
        values = self._factorized[1]
        if self.is_dates or pd.api.types.infer_dtype(values) == "string":
            return []
        return [value for value in values.tolist() if not isinstance(value, str)]

    @cached_property
    def as_typed(self) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the distinct cells as they were typed, or -1 where there is nothing."""
        codes, values = self._factorized
        if self.is_dates:
            return codes, pd.DatetimeIndex(values).astype(str).tolist()
        if not self.values_besides_text:
            return codes, values.tolist()
        return merged(codes, [text_of(value, self.conventions.decimal_mark) for value in values.tolist()])

    @cached_property
    def distinct(self) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the distinct tidy cells, or -1 for a cell that is empty or says so."""
        codes, values = self.as_typed
        if all_tidy(values):
            return codes, values
        empty = {""} if self.declared.verbatim else EMPTY
        return merged(codes, [None if (text := tidy(value)) in empty else text for value in values])

    @property
    def codes(self) -> np.ndarray:
        return self.distinct[0]

    @property
    def texts(self) -> list[str]:
        return self.distinct[1]

    @cached_property
    def row_texts(self) -> np.ndarray:
        """Each row's tidy cell, which is '' if it is empty."""
        return np.array([*self.texts, ""], object)[self.codes]

    @property
    def is_filled(self) -> np.ndarray:
        return self.codes >= 0 if self.cells.dtype == object else pd.notna(self.cells)

    @cached_property
    def known_numbers(self) -> dict[str, Formatted]:
        """The cells whose number needs no parsing, by their text: those that came as numbers, and value labels."""
        known = {label: Formatted(label, code) for label, code in self.declared.codes.items()}
        for value in self.values_besides_text:
            if isinstance(value, Formatted):
                known[value.text] = value
            elif isinstance(value, float):
                text = text_of(value, self.conventions.decimal_mark)
                known[text] = Formatted(text, value)
        return known

    @cached_property
    def holds_lists(self) -> bool:
        """Whether some cell is a list, as in a data frame or a Parquet file."""
        return self.cells.dtype == object and any(isinstance(value, tuple) for value in self.values_besides_text)

    @cached_property
    def lists(self) -> tuple[np.ndarray, list[Places]]:
        """Each row's index into the distinct lists, or -1 for an empty cell. Any other cell is an error."""
        codes, values = self._factorized
        lists = [value if isinstance(value, tuple) else None for value in values]
        codes, distinct = merged(codes, lists)
        self.refuse(self.is_filled & (codes < 0), "this is no list, as other cells are. Make it one.")
        return codes, distinct

    def keeping_case(self, keep_case: bool) -> "Column":
        """With `keep_case`, the column in which `CO` and `Co` differ."""
        return replace(self, declared=replace(self.declared, keep_case=True)) if keep_case else self

    @cached_property
    def folded(self) -> tuple[np.ndarray, list[str]]:
        """`distinct`, with the spellings of one category taken together."""
        return merged(self.codes, [fold(text, self.declared.keep_case) for text in self.texts])

    @property
    def identities(self) -> np.ndarray:
        """The codes of `folded`, found quickly for numbers, and for a million ids that folding would keep apart."""
        if self.cells.dtype != object:
            return self._factorized[0]
        joined = "".join(self.texts)
        is_plain = joined.isascii() and "." not in joined and "," not in joined
        is_in_one_case = joined in (joined.lower(), joined.upper())
        return self.codes if is_plain and is_in_one_case else self.folded[0]

    @property
    def has_one_value(self) -> bool:
        """Whether all cells are the same, or all are empty. The first few mostly settle it."""
        start = self.take(np.arange(len(self.cells[:100])))
        return not (np.ptp(start.identities) or np.ptp(self.identities))

    def per_row(self, values: Sequence[float] | np.ndarray, empty: float = np.nan) -> np.ndarray:
        """A value for each row, from one for each distinct cell. They get the type of that for an `empty` cell."""
        return np.append(np.asarray(values, type(empty)), empty)[self.codes]

    def rows_among(self, chosen: np.ndarray) -> int:
        """How many rows hold one of the chosen distinct cells."""
        return self.per_row(chosen, False).sum()

    def take(self, rows: np.ndarray) -> "Column":
        """Some of the rows. Row -1 is an empty cell."""
        taken = replace(self, cells=self.cells[rows], lines=self.lines[rows])
        return taken.without(rows < 0) if (rows < 0).any() else taken

    def without(self, rows: np.ndarray) -> "Column":
        """The column with the cells of some rows emptied. `rows` is a mask."""
        return replace(self, cells=pd.Series(self.cells, dtype=self.cells.dtype).mask(rows).to_numpy())

    def rewritten(self, texts: Sequence[str]) -> "Column":
        """The column with other text for each distinct cell."""
        return replace(self, cells=np.array([*texts, np.nan], object)[self.codes])

    def place(self, row: int) -> str:
        """Such as `line 7`."""
        return f"{self.conventions.row} {self.lines[row]}"

    def row_error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.file}, {self.place(row)}, column {shown(self.name)}: {problem}")

    def refuse(self, rows: np.ndarray, problem: str) -> None:
        """Raise an error at the first row of a mask, if it has any."""
        if rows.any():
            raise self.row_error(first(rows), problem)

    def refuse_cells(self, cells: np.ndarray, problem: str) -> None:
        """`refuse` for a mask of the distinct cells. `problem` continues after the cell."""
        if cells.any():
            raise self.cell_error(first(cells), problem)

    def cell_error(self, index: int, problem: str) -> InputError:
        """An error about a distinct cell, at the first row that holds it. `problem` continues after the cell."""
        return self.row_error(first(self.codes == index), f"{shown(self.texts[index])} {problem}")

    def question(self, index: int, problem: str, advice: str, **answer: Any) -> Question:
        """`cell_error` for a cell with two readings."""
        return Question(self.cell_error(index, problem).args[0], advice, **answer)


def concatenated(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Blocks of numbers stay numbers, and blocks of dates stay dates. A mixture becomes objects."""
    kinds = {block.dtype.kind for block in blocks}
    if len(kinds) > 1 and not kinds <= set("iuf"):
        blocks = [pd.Series(block).to_numpy(object, na_value=np.nan) for block in blocks]
    return np.concatenate(blocks)


def first(mask: np.ndarray) -> int:
    """The position of the first true value."""
    return int(np.argmax(mask))


def table_error(columns: Sequence[Column], cells: np.ndarray, problem: str) -> InputError:
    """An error at the first cell in a mask of rows × columns."""
    row, position = np.argwhere(cells)[0]
    return columns[position].row_error(row, problem)


def first_rows(codes: np.ndarray) -> np.ndarray:
    """The first row with each code, for codes that are numbered in the order in which they appear."""
    return np.searchsorted(np.maximum.accumulate(codes), np.arange(int(codes.max(initial=-1)) + 1))


def merged(codes: np.ndarray, cells: Sequence[Any]) -> tuple[np.ndarray, list[Any]]:
    """Codes into `cells`, as codes into the distinct ones among them. None becomes -1."""
    places, distinct = pd.factorize(np.fromiter(cells, object))
    return codes if len(distinct) == len(cells) else np.append(places, -1)[codes], distinct.tolist()


def combined(codes: Sequence[np.ndarray]) -> np.ndarray:
    """One code, from 0 in order of appearance, for each combination of codes that are numbered so."""
    if len(codes) == 1 and codes[0].min() >= 0:
        return codes[0]
    result = np.zeros(len(codes[0]), dtype=np.int64)
    for part in codes:
        result = pd.factorize(result * (int(part.max()) + 2) + part + 1)[0]
    return result

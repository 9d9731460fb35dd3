"""A table whose rows arrive as lists of Python values: from a workbook, an ARFF file or dicts."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.column import Declared
from sgpnn_cli.tables.decimals import find_conventions
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.header import Header, Rows
from sgpnn_cli.tables.limits import SAMPLE_ROWS
from sgpnn_cli.tables.table import Block, Table
from sgpnn_cli.tables.values import cells_from, texts_of

_BLOCK_CELLS = 1 << 20  # as Python objects, that many take some 50 MB


class Row(NamedTuple):
    """None is an empty cell. Those at the end may be left off."""

    line: int
    values: Sequence[Any]


class RowsTable(Table):
    """`rows` are those below the header. A row without values is counted as empty, and passed over."""

    def __init__(
        self,
        file: str,
        header: Header,
        rows: Iterator[Row],
        dialect: Dialect,
        header_line: int | None = None,
        declared: Mapping[int, Declared] | None = None,
        weight: str | None = None,
    ) -> None:
        filled = self._filled(rows)
        first_rows = list(islice(filled, SAMPLE_ROWS))
        self._rows, self._first_values = chain(first_rows, filled), [row.values for row in first_rows]
        super().__init__(header, find_conventions(file, self._first_values, dialect), header_line, declared, weight)

    def _filled(self, rows: Iterator[Row]) -> Iterator[Row]:
        passed_over = 0  # those after the last row are no rows, and are not counted
        for row in rows:
            if row.values:
                self.empty_rows += passed_over
                passed_over = 0
                yield row
            else:
                passed_over += 1

    def _sample(self) -> Rows:
        return texts_of(self._first_values, self.conventions.decimal_mark)

    def _blocks(self, positions: list[int], texts: set[int]) -> Iterator[Block]:
        width = len(self._all_names)
        while rows := list(islice(self._rows, _BLOCK_CELLS // width + 1)):
            columns = list(zip_longest(*(row.values for row in rows)))
            columns += [(None,) * len(rows)] * (width - len(columns))
            used = [*positions, *self._unnamed(len(columns))]
            lines = np.array([row.line for row in rows])
            yield Block(lines, {position: cells_from(columns[position]) for position in used})


def dicts_table(dicts: Sequence[Mapping[Any, Any]], dialect: Dialect) -> Table:
    """A row for each dict. A key that it lacks is an empty cell. Messages count the rows from 0."""
    if not dicts or not all(isinstance(row, Mapping) for row in dicts):
        raise InputError("A list of rows must hold a dict for each, with the columns' names as its keys.")
    if len(dicts[0]) > 1 and all(isinstance(value, list | np.ndarray) for value in dicts[0].values()):
        raise InputError("A dict is one row, but this one holds a list for each column. Make a DataFrame of it.")
    keys = list(dict.fromkeys(chain.from_iterable(dicts))) or [""]
    rows = (Row(number, [row.get(key) for key in keys]) for number, row in enumerate(dicts))
    table = RowsTable("the dicts" if len(dicts) > 1 else "the dict", Header.of(list(map(str, keys))), rows, dialect)
    table.conventions.row, table.conventions.in_memory = "row", True
    return table

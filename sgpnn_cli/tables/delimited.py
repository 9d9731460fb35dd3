"""A table in delimited text, streamed in blocks of rows."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted
from sgpnn_cli.tables.column import first
from sgpnn_cli.tables.decimals import find_conventions
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.footer import LAST_ROWS, refuse_summary
from sgpnn_cli.tables.header import Rows, refuse_data_as_header
from sgpnn_cli.tables.limits import MAX_COLUMNS, check_limit
from sgpnn_cli.tables.records import Records, scan, without_filler
from sgpnn_cli.tables.table import Block, Table
from sgpnn_cli.tables.text import EMPTY
from sgpnn_cli.tables.text_layout import find_layout
from sgpnn_cli.tables.values import Cells, cells_of

# What `read_csv` needs to give the nearest float. From pandas 3.1 it always does.
EXACT_FLOATS = {} if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1) else {"float_precision": "round_trip"}

# pandas spends time on each column of each call, so a wide table gets a block of text for each 100 columns.
_COLUMNS_PER_BLOCK = 100
_MOST_BLOCKS = 8
_MOST_CELLS = 2 * MAX_COLUMNS  # in a line, with the empty ones at its end


class DelimitedTable(Table):
    def __init__(self, file: str, blocks: Iterator[str], dialect: Dialect, wanted: Sequence[str]) -> None:
        head = next(blocks, "")
        layout = find_layout(head, wanted)
        if layout is None:
            raise InputError(f"{file} is empty.")
        names = layout.header.names
        check_limit(len(names), _MOST_CELLS, file, "cells in its header")
        self._layout, self._header_text = layout, head[layout.start : layout.end]
        self._header_line = head.count("\n", 0, layout.start) + 1
        conventions = find_conventions(file, layout.sample, dialect, layout.delimiter)
        super().__init__(layout.header, conventions, self._header_line)
        refuse_data_as_header(names, layout.sample, wanted, self.where)
        self._digits_as_text: set[int] = set()  # the positions of text columns that pandas would take for numbers
        together = min(max(len(names) // _COLUMNS_PER_BLOCK, 1), _MOST_BLOCKS)
        body = _joined(chain([head[layout.body :]], blocks), together)
        self._records = scan(body, layout.delimiter, head.count("\n", 0, layout.body) + 1, file)

    def _sample(self) -> Rows:
        return self._layout.sample

    def _blocks(self, positions: list[int], texts: set[int]) -> Iterator[Block]:
        for row in self._layout.sample[:1]:  # spares reading the first block twice
            self._digits_as_text = {i for i in texts if i < len(row) and row[i].isdecimal()}
        filled = self._filled()
        records = next(filled, None)
        while records is not None:
            following = next(filled, None)
            self._check_widths(records)
            if following is None:
                self._refuse_summary(records)
            yield Block(records.lines, self._parsed(records, positions, texts))
            records = following

    def _filled(self) -> Iterator[Records]:
        """The blocks without their filler. Empty rows are counted, but not the bare line ends after the last row."""
        trailing = 0
        for records in self._records:
            kept, empty = without_filler(records, self._layout.delimiter, self._header_text, self._layout.named_width)
            self.empty_rows += empty
            is_bare = records.ends - records.starts == 1
            trailing = trailing + len(is_bare) if is_bare.all() else first(~is_bare[::-1])
            if len(kept.ends):
                yield kept
        self.empty_rows -= trailing

    def _check_widths(self, records: Records) -> None:
        fits = np.isin(records.widths, self._layout.widths)
        if fits.all():
            return
        row, expected = first(~fits), self._layout.named_width
        if records.widths[row] < expected:
            fix = "Add the empty cells where they belong, or delete the line if it is a note."
        else:
            fix = f"Put quotes around a cell that holds {self._layout.delimiter!r}, or remove the extra cells."
        raise InputError(
            f"{self.file}, line {records.lines[row]}: {counted(int(records.widths[row]), 'cell')}, but the header "
            f"in line {self._header_line} names {counted(expected, 'column')}. {fix}"
        )

    def _refuse_summary(self, records: Records) -> None:
        last = range(len(records.ends))[-LAST_ROWS:]
        texts = (records.row(index).decode() for index in last)
        with suppress(csv.Error):  # a huge cell
            rows = list(csv.reader(texts, delimiter=self._layout.delimiter, skipinitialspace=True))
            refuse_summary(rows, records.lines[-LAST_ROWS:].tolist(), self.conventions)

    def _parsed(self, records: Records, positions: list[int], texts: set[int]) -> dict[int, Cells]:
        width = int(records.widths.max())
        check_limit(width, _MOST_CELLS, self.file, "cells in a row")
        # Under semicolons, 1.234 may well be a thousand, so without a known mark nothing is taken for a number yet.
        if not (self.conventions.decimal_mark or self.conventions.point_is_usual):
            texts = set(positions)
        used = [*positions, *self._unnamed(width)]
        is_spaced = f"{self._layout.delimiter} " in self._header_text or records.loose_quotes
        frame = pd.read_csv(
            io.BytesIO(records.text),
            sep=self._layout.delimiter,
            header=None,
            names=range(width),
            usecols=used,
            dtype=dict.fromkeys(self._digits_as_text, object) or None,
            na_values={i: {""} if i in texts else EMPTY for i in used} if texts else EMPTY,
            keep_default_na=False,
            decimal=self.conventions.decimal_mark or ".",
            skipinitialspace=is_spaced,  # it is slow, and `tidy` takes stray spaces off
            skip_blank_lines=False,
            low_memory=False,
            **EXACT_FLOATS,
        )
        # pandas reads text fastest unasked, but then takes 007 for 7. Such a column is read again, and asked for.
        if converted := {i for i in texts - self._digits_as_text if not isinstance(frame[i].dtype, pd.StringDtype)}:
            self._digits_as_text |= converted
            return self._parsed(records, positions, texts)
        return {i: frame[i].to_numpy() if i in self._digits_as_text else _narrowed(cells_of(frame[i])) for i in used}


def _joined(blocks: Iterator[str], count: int) -> Iterator[str]:
    while some := list(islice(blocks, count)):
        yield "".join(some)


def _narrowed(cells: Cells) -> Cells:
    """Small whole numbers, such as ranks, in an eighth of the memory."""
    if cells.dtype.kind == "i" and cells.min() >= 0 and cells.max() <= np.iinfo(np.int8).max:
        return cells.astype(np.int8)
    return cells

"""A table in delimited text, streamed in blocks of rows.

pandas parses the cells, but it pads a short row without a word, and cannot say which line a row came from. So the `csv`
module finds the rows first.
"""

import csv
import io
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise, repeat
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted
from sgpnn_cli.tables.column import first
from sgpnn_cli.tables.decimals import find_conventions
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.footer import LAST_ROWS, refuse_summary
from sgpnn_cli.tables.header import Rows, check_header
from sgpnn_cli.tables.limits import MAX_COLUMNS, MAX_LINE, check_limit
from sgpnn_cli.tables.table import Block, Table
from sgpnn_cli.tables.text import EMPTY
from sgpnn_cli.tables.text_layout import find_layout
from sgpnn_cli.tables.values import cells_of

# What `read_csv` needs to give the nearest float. From pandas 3.1 it always does.
EXACT_FLOATS = {} if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1) else {"float_precision": "round_trip"}

# pandas spends time on each column of each call, so a wide table gets a block of text for each 100 columns.
_COLUMNS_PER_BLOCK = 100
_MOST_BLOCKS = 8
_MOST_CELLS = 2 * MAX_COLUMNS  # in a line, with the empty ones at its end

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


class Records(NamedTuple):
    """Whole rows: the text of each, its first line in the file, and its number of cells."""

    texts: np.ndarray
    lines: np.ndarray
    widths: np.ndarray


class DelimitedTable(Table):
    def __init__(self, file: str, blocks: Iterator[str], dialect: Dialect, wanted: Sequence[str]) -> None:
        head = next(blocks, "")
        layout = find_layout(head, wanted, dialect.header_rows)
        if layout is None:
            raise InputError(f"{file} is empty.")
        width = len(layout.header.names)
        check_limit(width, _MOST_CELLS, file, "cells in its header")
        self._layout, self._header_line = layout, head.count("\n", 0, layout.start) + 1
        conventions = find_conventions(file, layout.sample, dialect, layout.delimiter)
        super().__init__(layout.header, conventions, self._header_line)
        check_header(layout.header, layout.sample, wanted, dialect.header_rows, self.where)
        body = _joined(chain([head[layout.body :]], blocks), min(width // _COLUMNS_PER_BLOCK + 1, _MOST_BLOCKS))
        self._records = split_records(body, layout.delimiter, head.count("\n", 0, layout.body) + 1, file)

    def _sample(self) -> Rows:
        return self._layout.sample

    def _blocks(self, positions: list[int], texts: set[int]) -> Iterator[Block]:
        filled = (records for records in map(self._without_filler, self._records) if len(records.lines))
        for records, following in pairwise(chain(filled, [None])):
            assert records is not None
            self._check_widths(records)
            if following is None:
                last = csv.reader(records.texts[-LAST_ROWS:], delimiter=self._layout.delimiter, skipinitialspace=True)
                refuse_summary(list(last), records.lines[-LAST_ROWS:].tolist(), self.conventions)
            yield Block(records.lines, self._parsed(records, positions, texts))

    def _without_filler(self, records: Records) -> Records:
        """Without empty rows, which are counted, and without ruled lines, comment lines and repeats of the header."""
        layout = self._layout
        blanks = f" \t\xa0{layout.delimiter}"
        others = []
        if layout.named_width > 1:  # in a single column, "" is an empty cell, and any text may be data
            blanks += '"'
            others = [f"#[^{layout.delimiter}]*", *map(re.escape, layout.repeats)]
        filler = re.compile("|".join([rf"(?:[{blanks}]|[-=_]{{3,}}+|```)*+", *others]))
        is_filler = np.fromiter(map(filler.fullmatch, records.texts), bool)
        self.empty_rows += sum(not text.strip(blanks) for text in records.texts[is_filler])
        return Records(*(array[~is_filler] for array in records))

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

    def _parsed(self, records: Records, positions: list[int], texts: set[int]) -> dict[int, np.ndarray]:
        width = int(records.widths.max())
        check_limit(width, _MOST_CELLS, self.file, "cells in a row")
        # Under semicolons, 1.234 may well be a thousand, so without a known mark nothing is taken for a number yet.
        if not (self.conventions.decimal_mark or self.conventions.point_is_usual):
            texts = set(positions)
        used = [*positions, *self._unnamed(width)]
        frame = pd.read_csv(
            io.BytesIO("\n".join(records.texts).encode()),
            sep=self._layout.delimiter,
            header=None,
            names=range(width),
            usecols=used,
            dtype=dict.fromkeys(texts, object),
            na_values={i: {""} if i in texts else EMPTY for i in used},
            keep_default_na=False,
            decimal=self.conventions.decimal_mark or ".",
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **EXACT_FLOATS,
        )
        return {i: frame[i].to_numpy() if i in texts else cells_of(frame[i]) for i in used}


def split_records(blocks: Iterator[str], delimiter: str, line: int, file: str) -> Iterator[Records]:
    """The rows in blocks of whole lines, the first of which has the number `line`."""
    rest: list[str] = []  # the lines of a row whose quoted cell goes on in the next block
    for block in blocks:
        lines = rest + block.split("\n")[:-1]
        # Counting is four times as quick as parsing, and right for a line without a quote.
        widths = np.fromiter(map(str.count, lines, repeat(delimiter)), int) + 1
        starts = np.arange(len(lines) + 1)
        if rest or '"' in block:
            starts, parsed = _parsed_rows([text if '"' in text else "" for text in lines], delimiter)
            widths = np.where(parsed > 0, parsed, widths[starts[:-1]])
        texts = np.array(lines, object)[starts[:-1]]
        for row in np.flatnonzero(np.diff(starts) > 1):
            texts[row] = "\n".join(lines[starts[row] : starts[row + 1]])
        yield Records(texts, line + starts[:-1], widths)
        rest, line = lines[starts[-1] :], line + starts[-1]
        if sum(map(len, rest)) > MAX_LINE:
            break
    if rest:
        raise InputError(f'{file}, line {line}: a quote (") opens a cell and is never closed. Close or remove it.')


def _parsed_rows(lines: list[str], delimiter: str) -> tuple[np.ndarray, np.ndarray]:
    """The line at which each whole row starts, and then that after the last; and each row's number of cells."""
    reader = csv.reader([*lines, ""], delimiter=delimiter, skipinitialspace=True)  # an open quote swallows the ""
    starts, widths = [0], []
    with suppress(csv.Error):  # a cell beyond the limit
        for width in map(len, reader):
            starts.append(reader.line_num)
            widths.append(width)
    whole = bisect_right(starts, len(lines))
    return np.array(starts[:whole]), np.array(widths[: whole - 1])


def _joined(blocks: Iterator[str], count: int) -> Iterator[str]:
    while some := list(islice(blocks, count)):
        yield "".join(some)

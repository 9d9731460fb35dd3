"""A table in delimited text, streamed in blocks of rows."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted
from sgpnn_cli.tables.base import Table, find_conventions
from sgpnn_cli.tables.column import Cells, first
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.frames import cells_of
from sgpnn_cli.tables.header import count_matches, is_data
from sgpnn_cli.tables.layout import find_layout
from sgpnn_cli.tables.limits import MAX_COLUMNS, check_limit
from sgpnn_cli.tables.records import LINE_BREAK, Records, scan, without_filler
from sgpnn_cli.tables.source import Source
from sgpnn_cli.tables.text import EMPTY, shown

# What `read_csv` needs to give the nearest float. From pandas 3.1 it always does.
EXACT_FLOATS = {} if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1) else {"float_precision": "round_trip"}

_WIDE = 100  # columns for each block that is parsed at a time, since pandas spends time on each column of each call


def _joined(blocks: Iterator[str], count: int) -> str:
    return "".join(islice(blocks, count))


class DelimitedTable(Table):
    def __init__(self, source: Source, dialect: Dialect, wanted: Sequence[str]) -> None:
        self._rewritten = source.delimiter is not None
        head = next(source.blocks, "")
        layout = find_layout(head, wanted, source.delimiter, bool(source.declared))
        if layout is None:
            raise InputError(f"{source.name} is empty.")
        names, line = layout.header.names, head.count("\n", 0, layout.start) + 1
        check_limit(len(names), 2 * MAX_COLUMNS, source.name, "cells in its header")
        super().__init__(source.name, layout.header, line, layout.sample, source.declared, source.weight)
        if not source.declared and not count_matches(names, wanted) and is_data(names, layout.sample[:50]):
            raise InputError(
                f"{self.where}: the header is missing, for {shown(head[layout.start : layout.end].strip())} is a row "
                "of data. Add a first line with a name for each column, and separate the cells by commas or tabs."
            )
        self.notes = source.notes
        self._like_numbers: set[int] = set()
        self._spaced = layout.delimiter + " " in head[layout.start : layout.end]
        self._layout, self._header_text = layout, head[layout.start : layout.end]
        body: Iterator[str] = chain([head[layout.body :]], source.blocks)
        if (together := min(len(names) // _WIDE, 8)) > 1:
            body = iter(partial(_joined, body, together), "")
        self._records = scan(body, layout.delimiter, head.count("\n", 0, layout.body) + 1, self.file)
        dialect = dialect.but(decimal="point") if self._rewritten else dialect
        self.conventions = find_conventions(self.file, layout.sample, dialect, layout.delimiter)

    def _blocks(self, positions: list[int], texts: set[int]) -> Iterator[tuple[np.ndarray, dict[int, Cells]]]:
        filled = self._filled()
        records = next(filled, None)
        if records is None:
            raise InputError(f"{self.file} has no rows below its header, in line {self.header_line}.")
        for following in chain(filled, [None]):
            self._check_widths(records)
            if following is None:
                self._refuse_total(records.text, records.ends, records.lines)
            yield records.lines, self._parsed(records, positions, texts)
            records = following or records

    def _filled(self) -> Iterator[Records]:
        trailing = 0  # bare line ends after the last row are no rows
        for records in self._records:
            kept, empty = without_filler(records, self._layout.delimiter, self._header_text, self._layout.named_width)
            self.empty_rows += empty
            rest = records.text[-1000:].rstrip(b"\n")
            trailing = min(len(records.text), 1000) - len(rest) + (-1 if rest else trailing)
            if len(kept.ends):
                yield kept
        self.empty_rows -= trailing

    def _check_widths(self, records: Records) -> None:
        expected = self._layout.named_width
        fits = records.widths >= expected if self._rewritten else np.isin(records.widths, self._layout.widths)
        if not fits.all():
            row = first(~fits)
            fix = (
                "Add the empty cells where they belong, or delete the line if it is a note."
                if records.widths[row] < expected
                else f"Put quotes around a cell that holds {self._layout.delimiter!r}, or remove the extra cells."
            )
            raise InputError(
                f"{self.file}, line {records.lines[row]}: {counted(int(records.widths[row]), 'cell')}, but the header "
                f"in line {self.header_line} names {counted(expected, 'column')}. {fix}"
            )

    def _parsed(self, records: Records, positions: list[int], texts: set[int]) -> dict[int, Cells]:
        width = int(records.widths.max())
        check_limit(width, 2 * MAX_COLUMNS, self.file, "cells in a row")
        # Under semicolons, 1.234 may well be a thousand, so without a known mark nothing is taken for a number yet.
        if not (self.conventions.decimal_mark or self.conventions.point_is_usual):
            texts = set(positions)
        used = [*positions, *self._unnamed(width)]
        frame = pd.read_csv(
            io.BytesIO(records.text),
            sep=self._layout.delimiter,
            header=None,
            names=range(width),
            usecols=used,
            dtype=dict.fromkeys(self._like_numbers, object) or None,
            na_values={i: {""} if i in texts else EMPTY for i in used} if texts else EMPTY,
            keep_default_na=False,
            decimal=self.conventions.parsed_mark,
            skipinitialspace=self._spaced or records.loose_quotes,  # it is slow, and `tidy` takes stray spaces off
            skip_blank_lines=False,
            low_memory=False,
            **EXACT_FLOATS,
        )
        # pandas reads text fastest unasked, but then takes 007 for 7. Such a column is read again, and asked for.
        if converted := {i for i in texts - self._like_numbers if not isinstance(frame[i].dtype, pd.StringDtype)}:
            self._like_numbers |= converted
            return self._parsed(records, positions, texts)
        if self._rewritten and LINE_BREAK.encode() in records.text:
            frame = frame.replace(LINE_BREAK, "\n", regex=True)
        return {i: frame[i].to_numpy() if i in self._like_numbers else cells_of(frame[i]) for i in used}

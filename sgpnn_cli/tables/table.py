"""A file as named columns, whole or in blocks of rows."""

import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted, suggest
from sgpnn_cli.tables.column import Column, Conventions, first
from sgpnn_cli.tables.layout import find_layout, glob_columns, is_glob
from sgpnn_cli.tables.limits import MAX_CELLS, MAX_COLUMNS, check_limit
from sgpnn_cli.tables.numbers import Evidence
from sgpnn_cli.tables.options import FileOptions, Names, split_names
from sgpnn_cli.tables.records import Records, scan, without_filler
from sgpnn_cli.tables.source import Source, open_source
from sgpnn_cli.tables.text import EMPTY, fold_name, shown, tidy

Columns = dict[str, Column]

_ROW_NUMBERS = re.compile(r"|Unnamed: 0")  # the header that pandas and R give their index
_TOTAL = re.compile(rb'[\s",;|]*((?:grand )?totals?|sum|mean|average):?[ "]*[\t,;|]', re.IGNORECASE)
_STATISTIC = re.compile(
    rb'[\s",;|]*(?:s\.?d\.?|st[a-z. ]*dev[a-z.]*|std|median|min|max|count|n):?[ "]*[\t,;|]', re.IGNORECASE
)
_PLACES = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]


class Table:
    """The header of a file, and its rows, which can be read once."""

    def __init__(self, source: Source, options: FileOptions, wanted: Sequence[str]) -> None:
        self.file = source.name
        self.attributes = source.attributes
        self._rewritten = source.delimiter is not None
        head = next(source.blocks, "")
        layout = find_layout(head, [a.name for a in self.attributes] or wanted, source.delimiter)
        if layout is None:
            raise InputError(f"{self.file} is empty.")
        check_limit(len(layout.header), 2 * MAX_COLUMNS, self.file, "cells in its header")
        self._layout = layout
        self._header_text = head[layout.start : layout.end]
        self.header_line = head.count("\n", 0, layout.start) + 1
        self._records = scan(
            chain([head[layout.body :]], source.blocks),
            layout.delimiter,
            head.count("\n", 0, layout.body) + 1,
            self.file,
        )
        self.has_row_numbers = bool(_ROW_NUMBERS.fullmatch(layout.header[0]))
        named = [(name, i) for i, name in enumerate(layout.header) if name and (i or not self.has_row_numbers)]
        check_limit(len(named), MAX_COLUMNS, self.file, "columns")
        self._positions = dict(named)
        self._repeated = {name for name, count in Counter(name for name, _ in named).items() if count > 1}
        self.names = list(self._positions)
        self._by_folded: dict[str, list[str]] = {}
        for name in self.names:
            self._by_folded.setdefault(fold_name(name), []).append(name)

        given = "." if self._rewritten else options.decimal_mark
        evidence = Evidence(() if given else islice(chain.from_iterable(layout.sample), 50_000))
        # Without semicolons, a 1,3 may be two ticked boxes, and is too little to make 1.234 in another column 1234.
        too_little = evidence.mark == "," and evidence.doubtful["."] and layout.delimiter != ";"
        mark = given or (None if too_little else evidence.mark)
        self.conventions = Conventions(
            self.file,
            parsed_mark=mark or ".",
            decimal_mark=mark,
            mark_is_given=bool(given),
            point_is_usual=layout.delimiter != ";" and evidence.sure[","] <= evidence.sure["."],
            day_first=options.dates and options.dates == "day-first",
        )

    def lookup(self, name: str) -> str | None:
        """The column of that name, in whatever letter case and spacing."""
        if tidy(name) in self._positions:
            return tidy(name)
        found = self._by_folded.get(fold_name(name), [])
        if len(found) > 1:
            raise InputError(f"{self.file}: {shown(name)} could be {' or '.join(map(shown, found))}. Rename one.")
        return found[0] if found else None

    def find(self, names: Names | None, option: str, taken: Collection[str] = ()) -> list[str]:
        """The columns that an option's names and globs stand for. Globs pass over those that are `taken`."""
        found = []
        for name in [names] if isinstance(names, str) and self.lookup(names) else split_names(names):
            if column := self.lookup(name):
                found.append(column)
                continue
            matches = glob_columns([n for n in self.names if n not in taken], name) if is_glob(name) else []
            if not matches:
                raise InputError(
                    f"{self.file}, line {self.header_line}: the header has no column {shown(name)} for {option}. "
                    + suggest(name, self.names)
                )
            found += sorted(matches, key=_numbers_in) if all(map(_numbers_in, matches)) else matches
        return found

    def blocks(self, names: Sequence[str], as_text: Collection[str]) -> Iterator[Columns]:
        """Some columns, a block of rows at a time. Those in `as_text` keep their cells as typed."""
        for name in self._repeated.intersection(names):
            raise InputError(f"{self.file}, line {self.header_line}: two columns are called {shown(name)}. Rename one.")
        columns = self._layout.named_width
        filled = (without_filler(rows, self._layout.delimiter, self._header_text, columns) for rows in self._records)
        filled = (rows for rows in filled if len(rows.ends))
        records = next(filled, None)
        if records is None:
            raise InputError(f"{self.file} has no rows below its header, in line {self.header_line}.")
        for following in chain(filled, [None]):
            self._check_widths(records)
            if following is None:
                self._refuse_total(records)
            yield self._parsed(records, names, as_text)
            records = following or records

    def read(self, names: Sequence[str], as_text: Collection[str]) -> Columns:
        """`blocks`, put together."""
        parts: dict[str, list[np.ndarray]] = {name: [] for name in names}
        lines, cells = [], 0
        for block in self.blocks(names, as_text):
            for name, column in block.items():
                parts[name].append(column.cells)
            lines.append(column.lines)
            cells += len(column.lines) * len(names)
            check_limit(cells, MAX_CELLS, self.file, "cells or more")
        all_lines = np.concatenate(lines)
        return {name: Column(name, np.concatenate(parts.pop(name)), all_lines, self.conventions) for name in names}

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

    def _refuse_total(self, records: Records) -> None:
        last = len(records.ends) - 1
        while last and _STATISTIC.match(records.row(last)):  # these words alone could be data
            last -= 1
        total = _TOTAL.match(records.row(last))
        if total and last and total[1].lower() not in records.text[: records.ends[last - 1]].lower():
            raise InputError(
                f"{self.file}, line {records.lines[last]}: {shown(total[1].decode())} looks like a summary of the rows "
                "above. Delete the line, or move it up if it is data."
            )

    def _parsed(self, records: Records, names: Sequence[str], as_text: Collection[str]) -> Columns:
        header, width = self._layout.header, int(records.widths.max())
        check_limit(width, 2 * MAX_COLUMNS, self.file, "cells in a row")
        unnamed = [i for i in range(1, width) if i >= len(header) or not header[i]]
        positions = {name: self._positions[name] for name in names}
        # Under semicolons, 1.234 may well be a thousand, so without a known mark nothing is taken for a number yet.
        undecided = not (self.conventions.decimal_mark or self.conventions.point_is_usual)
        texts = {i for name, i in positions.items() if undecided or name in as_text}
        used = [*positions.values(), *unnamed]
        frame = pd.read_csv(
            io.BytesIO(records.text),
            sep=self._layout.delimiter,
            header=None,
            names=range(width),
            usecols=used,
            dtype=dict.fromkeys(texts, object),
            na_values={i: {""} if i in texts else EMPTY for i in used},
            keep_default_na=False,
            decimal=self.conventions.parsed_mark,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
        for position in unnamed:
            stray = Column("", np.asarray(frame[position]), records.lines, self.conventions)
            if frame[position].notna().any() and stray.distinct[1]:
                raise InputError(
                    f"{self.file}, line {records.lines[first(stray.distinct[0] == 0)]}, column {position + 1}: "
                    f"{shown(stray.distinct[1][0])} has no name above it in line {self.header_line}. "
                    "Name the column, or delete it."
                )
        return {name: Column(name, _cells(frame[i]), records.lines, self.conventions) for name, i in positions.items()}


def _numbers_in(name: str) -> list[float]:
    """What puts choice columns in order: `choice 2` or `second choice`."""
    found = re.findall(rf"\d+|\b(?:{'|'.join(_PLACES)})", fold_name(name))
    return [_PLACES.index(word) + 1 if word in _PLACES else float(word) for word in found]


def _cells(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "b" or (column.dtype == object and pd.api.types.infer_dtype(column) == "boolean"):
        column = column.map({True: "true", False: "false"})  # or they would be equal to 1 and 0
    cells = np.asarray(column)
    return cells.astype(np.int8) if cells.dtype.kind == "i" and cells.min() >= 0 and cells.max() < 128 else cells


@contextmanager
def open_table(path: Path, options: FileOptions, wanted: Sequence[str]) -> Iterator[Table]:
    """Open a file. The `wanted` names and globs help to tell its header from the lines above it."""
    with open_source(path, options, wanted) as source:
        yield Table(source, options, wanted)

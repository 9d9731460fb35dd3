"""One sheet of a workbook as a table. Its numbers and dates stay numbers and dates."""

import re
import zipfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sgpnn_cli.errors import InputError, counted, suggest
from sgpnn_cli.tables.column import Conventions
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.footer import LAST_ROWS, refuse_summary
from sgpnn_cli.tables.header import HEADER_WITHIN, check_header, find_header
from sgpnn_cli.tables.headings import count_matches
from sgpnn_cli.tables.limits import MAX_COLUMNS, check_limit, check_unpacked
from sgpnn_cli.tables.rows import Row, RowsTable
from sgpnn_cli.tables.source import readable
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import ERRORS, fold_name
from sgpnn_cli.tables.workbook_libraries import Book, CalamineBook, MergedCell, XlsxBook

_TOP_ROWS = 200  # that are looked at to choose a sheet
_RULE = re.compile(r"\s*[-=_]{3,}\s*")


def sheet_table(
    path: Path, suffix: str, dialect: Dialect, wanted: Sequence[str], notes: list[str], stack: ExitStack
) -> Table:
    """The sheet that the user named, or else the one with the `wanted` columns."""
    what = f"{suffix[1:]} workbook"
    with readable(path, what):
        if suffix != ".xls":
            with zipfile.ZipFile(path) as archive:
                check_unpacked(lambda _: sum(member.file_size for member in archive.infolist()), path)
        book = XlsxBook(path, stack) if suffix in (".xlsx", ".xlsm") else CalamineBook(path, suffix, stack)
        title = _named_sheet(book, dialect.sheet, path) if dialect.sheet else _fitting_sheet(book, wanted, path)
    file = f"{path}, sheet '{title}'"

    def read_rows() -> Iterator[Row]:
        with readable(path, what):
            merged = book.merged_cells(title)
            yield from _rows(book.checked_rows(title), merged, file, notes)

    rows = read_rows()
    top = _first_filled(rows)
    filled = [row for row in top if row.values]
    if not filled:
        raise InputError(f"{file} is empty.")
    width = max(len(row.values) for row in filled)
    texts = [row.texts() + [""] * (width - len(row.values)) for row in filled]
    header = find_header(texts, wanted, dialect.header_rows)
    header_row, last_line = filled[header.first], filled[header.last].line
    check_header(header, texts[header.last + 1 :], wanted, dialect.header_rows, f"{file}, line {header_row.line}")
    repeats = [filled[at].values for at in header.unlike_data if width > 1]
    body = chain((row for row in top if row.line > last_line), rows)
    return RowsTable(file, header, _data_rows(body, repeats, file), dialect, header_row.line)


def _named_sheet(book: Book, name: str, path: Path) -> str:
    for title in book.titles:
        if fold_name(title) == fold_name(name):
            return title
    raise InputError(f"{path} has no sheet '{name}'. {suggest(name, book.titles)}")


def _fitting_sheet(book: Book, wanted: Sequence[str], path: Path) -> str:
    """The visible sheet whose header has the most wanted names. A header has more than one cell."""
    if len(book.visible) == 1:
        return book.visible[0]
    fits = {}
    for title in book.visible:
        rows = ([cell for cell in row if isinstance(cell, str) and cell] for row in islice(book.rows(title), _TOP_ROWS))
        fits[title] = max((count_matches(row, wanted) + int(len(row) > 1) for row in rows), default=0)
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) != 1:
        raise InputError(f"{path} has several sheets that could be meant. Give --sheet: {', '.join(best)}.")
    return best[0]


def _rows(rows: Iterator[list[Any]], merged: list[MergedCell], file: str, notes: list[str]) -> Iterator[Row]:
    """Each row up to its last filled cell. A merged cell counts for each of its rows."""
    waiting = deque(sorted(merged))
    spanning: list[tuple[MergedCell, Any]] = []
    errors = 0
    for number, row in enumerate(rows):
        values = [None if isinstance(value, str) and not value.strip() else value for value in row]
        errors += sum(isinstance(value, str) and value in ERRORS for value in values)
        spanning = [(cell, value) for cell, value in spanning if cell.last_row >= number]
        if spanning and any(value is not None for value in values):
            for cell, value in spanning:
                values += [None] * (cell.column + 1 - len(values))
                values[cell.column] = value
        while waiting and waiting[0].first_row <= number:
            cell = waiting.popleft()
            if cell.column < len(values):
                spanning.append((cell, values[cell.column]))
        while values and values[-1] is None:
            values.pop()
        check_limit(len(values), MAX_COLUMNS, file, "columns")
        yield Row(number + 1, values)
    if errors:
        notes.append(f"{counted(errors, 'cell')} with an error such as #REF! taken as empty")


def _first_filled(rows: Iterator[Row]) -> list[Row]:
    """The rows among which the header must be, with the empty ones between them."""
    taken, filled = [], 0
    for row in rows:
        taken.append(row)
        filled += bool(row.values)
        if filled == HEADER_WITHIN:
            break
    return taken


def _data_rows(rows: Iterator[Row], repeats: list[Sequence[Any]], file: str) -> Iterator[Row]:
    """Without ruled lines and the `repeats` of the header. A summary at the end is refused."""
    last: deque[Row] = deque(maxlen=LAST_ROWS)
    for row in rows:
        if row.values:
            is_rule = all(value is None or (isinstance(value, str) and _RULE.fullmatch(value)) for value in row.values)
            if is_rule or row.values in repeats:
                continue
            last.append(row)
        yield row
    refuse_summary([row.values for row in last], [row.line for row in last], Conventions(file))

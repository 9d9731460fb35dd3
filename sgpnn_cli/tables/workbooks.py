"""One sheet of a workbook as a table. Its numbers and dates stay numbers and dates."""

import re
import zipfile
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice, tee
from pathlib import Path
from typing import Any

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.tables.column import Conventions
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.footer import LAST_ROWS, refuse_summary
from sgpnn_cli.tables.header import HEADER_WITHIN, check_header, find_header
from sgpnn_cli.tables.headings import count_matches
from sgpnn_cli.tables.limits import MAX_COLUMNS, check_limit, check_unpacked
from sgpnn_cli.tables.rows import Row, RowsTable
from sgpnn_cli.tables.source import readable
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import fold_name
from sgpnn_cli.tables.values import texts_of
from sgpnn_cli.tables.workbook_libraries import Book, CalamineBook, MergedCell, XlsxBook

_TOP_ROWS = 200  # that are looked at to choose a sheet
_RULE = re.compile(r"\s*[-=_]{3,}\s*")


def sheet_table(path: Path, suffix: str, dialect: Dialect, wanted: Sequence[str], stack: ExitStack) -> Table:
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
            yield from _rows(book.checked_rows(title), book.merged_cells(title), file)

    rows, ahead = tee(read_rows())
    top = list(islice((row for row in ahead if row.values), HEADER_WITHIN))
    if not top:
        raise InputError(f"{file} is empty.")
    width = max(len(row.values) for row in top)
    texts = texts_of([*row.values, *[""] * (width - len(row.values))] for row in top)
    header = find_header(texts, wanted, dialect.header_rows)
    header_line = top[header.first].line
    check_header(header, texts[header.last + 1 :], wanted, dialect.header_rows, f"{file}, line {header_line}")
    # Header rows that come again are skipped. In a single column, one cannot be told from data.
    repeats = [top[at].values for at in header.unlike_data if width > 1]
    body = islice(rows, top[header.last].line, None)
    return RowsTable(file, header, _data_rows(body, repeats, file), dialect, header_line)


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


def _rows(rows: Iterator[list[Any]], merged: list[MergedCell], file: str) -> Iterator[Row]:
    """Each row up to its last filled cell. A merged cell counts for each of its rows that is not empty."""
    starting: dict[int, dict[int, int]] = defaultdict(dict)
    for first_row, last_row, column in merged:
        starting[first_row][column] = last_row
    last_rows: dict[int, int] = {}  # of the latest merged cell in each column
    cells: dict[int, Any] = {}
    for number, row in enumerate(rows):
        own = {column: value for column, value in enumerate(row) if value is not None and str(value).strip()}
        from_above = {column: value for column, value in cells.items() if number <= last_rows.get(column, -1)}
        cells = own | from_above
        last_rows |= starting.get(number, {})
        width = max(cells) + 1 if own else 0
        check_limit(width, MAX_COLUMNS, file, "columns")
        yield Row(number + 1, list(map(cells.get, range(width))))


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

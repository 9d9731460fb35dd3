"""One sheet of a workbook, as the CSV that a spreadsheet would save."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from sgpnn_cli.errors import InputError, counted, suggest
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.header import HEADER_WITHIN, count_matches
from sgpnn_cli.tables.limits import MAX_CELLS, MAX_COLUMNS, check_limit, check_unpacked
from sgpnn_cli.tables.numbers import GIVE_DECIMAL, Evidence, settled
from sgpnn_cli.tables.records import LINE_BREAK, csv_blocks
from sgpnn_cli.tables.source import formats_extra, readable
from sgpnn_cli.tables.text import ERRORS, fold_name, shown

Merged = dict[int, dict[int, int]]  # by the first row and the column of a merged cell, its last row; all from 0

_SHEET_ROWS = 1 << 20
_TOP = 200  # rows that are looked at to choose a sheet and a decimal mark
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')  # what a number format shows, but does not act on


class _Shown(str):
    """A number as its format shows it."""


class Book(NamedTuple):
    """A workbook's sheets with whether each is visible, and for a sheet its rows of values and its merged cells."""

    sheets: dict[str, bool]
    rows: Callable[[str], Iterator[list[Any]]]
    merged: Callable[[str], Merged]


def sheet_as_csv(
    path: Path, suffix: str, dialect: Dialect, wanted: Sequence[str], legacy: bool, notes: list[str], stack: ExitStack
) -> tuple[str, Iterator[str]]:
    """The named sheet, or else the one with the `wanted` columns: how messages name it, and its text."""
    what = f"{suffix[1:]} workbook"

    @cache
    def top(title: str) -> list[list[str]]:
        """The text cells of the first rows that have any."""
        with readable(path, what):
            texts = ([cell for cell in row if type(cell) is str and cell] for row in islice(book.rows(title), _TOP))
            return [row for row in texts if row]

    def rows(title: str, where: str) -> Iterator[list[str]]:
        mark = dialect.decimal_mark or Evidence(chain.from_iterable(top(title))).mark
        with readable(path, what):
            yield from _texts(book.rows(title), book.merged(title), mark, where, notes)

    with readable(path, what):
        if suffix != ".xls":
            with zipfile.ZipFile(path) as archive:
                check_unpacked(lambda _: sum(member.file_size for member in archive.infolist()), path)
        book = _xlsx(path, legacy, stack) if suffix in (".xlsx", ".xlsm") else _other(path, suffix, stack)
    if (name := dialect.sheet) is not None:
        titles = [title for title in book.sheets if fold_name(title) == fold_name(name)][:1]
        if not titles:
            raise InputError(f"{path} has no sheet '{name}'. {suggest(name, book.sheets)}")
    else:
        fits = {
            title: max((count_matches(row, wanted) + (len(row) > 1) for row in top(title)[:HEADER_WITHIN]), default=0)
            for title, visible in book.sheets.items()
            if visible
        }
        titles = [title for title, fit in fits.items() if fit == max(fits.values())]
        if len(titles) != 1:
            raise InputError(f"{path} has several sheets that could be meant. Give --sheet: {', '.join(titles)}.")
    where = f"{path}, sheet '{titles[0]}'"
    return where, csv_blocks(rows(titles[0], where))


def _other(path: Path, suffix: str, stack: ExitStack) -> Book:
    """xls, xlsb and ods. calamine gives values without their number formats."""
    calamine = formats_extra("python_calamine", "python-calamine", suffix)
    book = stack.enter_context(closing(calamine.CalamineWorkbook.from_path(str(path))))

    @cache
    def sheet(title: str) -> Any:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of a keyword that is new in 0.12
            found = book.get_sheet_by_name(title)
        check_limit((found.total_height + 1) * (found.total_width + 1), MAX_CELLS, path, "cells")
        return found

    def merged(title: str) -> Merged:
        ranges = None if suffix == ".ods" else sheet(title).merged_cell_ranges  # calamine has none for ods
        return _by_row([(*start, end[0]) for start, end in ranges or ()])

    sheets = {own.name: own.visible == calamine.SheetVisibleEnum.Visible for own in book.sheets_metadata}
    return Book(sheets, lambda title: iter(sheet(title).to_python(skip_empty_area=False)), merged)


def _xlsx(path: Path, legacy: bool, stack: ExitStack) -> Book:
    from openpyxl.cell.read_only import EMPTY_CELL
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import range_boundaries
    from openpyxl.utils.escape import unescape

    @cache
    def reader(values: bool) -> Any:
        opened = ExcelReader(path, read_only=True, data_only=values)
        stack.callback(opened.archive.close)
        names = opened.archive.namelist()
        if "xl/workbook.xml" in names and b"//purl.oclc.org/ooxml/" in opened.archive.read("xl/workbook.xml"):
            raise InputError(f"{path} is a Strict Open XML workbook. Save it as an ordinary Excel workbook, or as CSV.")
        opened.read()
        return opened

    def cells(title: str, values: bool) -> Iterator[Any]:
        sheet = reader(values).wb[title]
        sheet.reset_dimensions()  # the stored ones may be wrong, and would cut rows off
        yield from islice(sheet.iter_rows(), _SHEET_ROWS)

    def rows(title: str) -> Iterator[list[Any]]:
        formulas, done = cells(title, False), 0  # parsed only as far as some cell lacks a value
        for number, row in enumerate(cells(title, True), start=1):
            if blank := [
                cell for cell in row if cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n"
            ]:
                written, done = next(islice(formulas, number - done - 1, None)), number
                for cell in blank:
                    if written[cell.column - 1].data_type == "f":
                        raise InputError(
                            f"{path}, sheet '{title}', cell {cell.coordinate}: a formula whose result was never "
                            "saved. Open the file in a spreadsheet, and save it."
                        )
            yield [
                unescape(cell.value) if isinstance(cell.value, str) and not legacy else _formatted(cell, legacy)
                for cell in row
            ]

    def merged(title: str) -> Merged:
        """openpyxl knows them only if it holds the whole sheet in memory."""
        member = next(rel.target for sheet, rel in reader(True).parser.find_sheets() if sheet.name == title)
        ranges, text = set(), b""
        with reader(True).archive.open(member) as xml:
            while block := xml.read(1 << 20):
                text = text[-100:] + block
                ranges |= {range_boundaries(cells.decode()) for cells in _MERGED.findall(text)}
        return _by_row([(top - 1, left - 1, bottom - 1) for left, top, _, bottom in ranges])

    stack.enter_context(warnings.catch_warnings())
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which hold no cells
    return Book({sheet.title: sheet.sheet_state == "visible" for sheet in reader(True).wb.worksheets}, rows, merged)


def _by_row(cells: list[tuple[int, int, int]]) -> Merged:
    merged: Merged = {}
    for top, column, bottom in cells:
        merged.setdefault(top, {})[column] = bottom
    return merged


def _formatted(cell: Any, legacy: bool) -> Any:
    """A percentage or a number with leading zeros as it is shown, but unrounded."""
    style = cell.number_format if cell.data_type == "n" and cell.value is not None else None
    if (
        style
        and (style.endswith("%") if legacy else "%" in style)
        and "%" in _LITERALS.sub("", style).partition(";")[0]
    ):
        return _Shown(f"{cell.value * 100:.15g}%")
    if style and not style.strip("0") and isinstance(cell.value, int):
        return _Shown(str(cell.value).zfill(len(style)))
    return cell.value


def _texts(
    rows: Iterator[list[Any]], merged: Merged, mark: str | None, where: str, notes: list[str]
) -> Iterator[list[str]]:
    """Each row's text, with a decimal point. `mark` is that of numbers which are stored as text."""
    first = list(islice(rows, _TOP))
    width = max((i + 1 for row in first for i, cell in enumerate(row) if cell not in (None, "")), default=0)
    above: dict[int, tuple[int, str]] = {}  # by column, the last row and the text of a cell that spans rows
    errors = 0
    for number, row in enumerate(chain(first, rows)):
        texts = []
        for column, cell in enumerate(row):
            if type(cell) is not str:
                texts.append("" if cell is None else str(cell).removesuffix(".0"))
            elif (text := settled(cell.replace("\r\n", "\n").replace("\r", "\n"), mark)) is not None:
                texts.append(text.replace("\n", LINE_BREAK))
                errors += text in ERRORS
            else:
                raise InputError(
                    f"{where}, line {number + 1}, column {column + 1}: the text {shown(cell)} is ambiguous. "
                    + GIVE_DECIMAL
                )
        above = {column: span for column, span in above.items() if span[0] >= number}
        for column, (_, text) in above.items() if any(texts) else ():
            texts += [""] * (column + 1 - len(texts))
            texts[column] = text
        above |= {
            column: (last, texts[column]) for column, last in merged.get(number, {}).items() if column < len(texts)
        }
        while texts and not texts[-1]:
            texts.pop()
        width = max(width, len(texts))
        check_limit(width, MAX_COLUMNS, where, "columns")
        yield texts and texts + [""] * (width - len(texts))
    notes += [f"{counted(errors, 'cell')} with an error such as #REF! taken as empty"] * bool(errors)

"""The cells of a workbook, as the two libraries give them: openpyxl for xlsx, and calamine for the other formats.

Both kinds of book have the `titles` of all sheets, those that are `visible`, and each sheet's `rows` of values.
`checked_rows` refuses a formula without a result, where the library shows it.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.limits import MAX_CELLS, check_limit
from sgpnn_cli.tables.source import formats_extra
from sgpnn_cli.tables.values import Formatted

_SHEET_ROWS = 1 << 20  # the most that Excel has
_XML_BLOCK = 1 << 20  # bytes that are searched at a time
_XML_OVERLAP = 100  # bytes, more than either of the next two patterns can match
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_CALCULATE_ON_LOAD = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')  # what a number format shows, but does not act on


class MergedCell(NamedTuple):
    """Rows and columns count from 0."""

    first_row: int
    last_row: int
    column: int


class CalamineBook:
    """xls, xlsb and ods. calamine gives values without their number formats."""

    def __init__(self, path: Path, suffix: str, stack: ExitStack) -> None:
        calamine = formats_extra("python_calamine", "python-calamine", suffix)
        self._book = stack.enter_context(closing(calamine.CalamineWorkbook.from_path(str(path))))
        self._path, self._suffix = path, suffix
        self._sheets: dict[str, Any] = {}
        sheets = self._book.sheets_metadata
        self.titles = [sheet.name for sheet in sheets]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]

    def _sheet(self, title: str) -> Any:
        if title not in self._sheets:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of a keyword new in 0.12
                sheet = self._book.get_sheet_by_name(title)
            check_limit((sheet.total_height + 1) * (sheet.total_width + 1), MAX_CELLS, self._path, "cells")
            self._sheets[title] = sheet
        return self._sheets[title]

    def rows(self, title: str) -> Iterator[list[Any]]:
        return iter(self._sheet(title).to_python(skip_empty_area=False))

    checked_rows = rows

    def merged_cells(self, title: str) -> list[MergedCell]:
        ranges = None if self._suffix == ".ods" else self._sheet(title).merged_cell_ranges  # calamine has none for ods
        return [MergedCell(top, bottom, left) for (top, left), (bottom, _) in ranges or ()]


class XlsxBook:
    """xlsx and xlsm, streamed."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which hold no cells
        self._path, self._stack = path, stack
        self._reader = self._opened(results=True)
        sheets = self._reader.wb.worksheets
        self.titles = [sheet.title for sheet in sheets]
        self.visible = [sheet.title for sheet in sheets if sheet.sheet_state == "visible"]

    def _opened(self, results: bool) -> Any:
        """openpyxl shows either the formulas or their saved results."""
        from openpyxl.reader.excel import ExcelReader

        reader = ExcelReader(self._path, read_only=True, data_only=results)
        self._stack.callback(reader.archive.close)
        if b"//purl.oclc.org/ooxml/" in _workbook_xml(reader):
            raise InputError(
                f"{self._path} is a Strict Open XML workbook. Save it as an ordinary Excel workbook, or as CSV."
            )
        reader.read()
        return reader

    def rows(self, title: str) -> Iterator[list[Any]]:
        return ([_value(cell) for cell in row] for row in _cells(self._reader, title))

    def checked_rows(self, title: str) -> Iterator[list[Any]]:
        if not any(map(_FORMULA.search, self._xml_blocks(title))):
            yield from self.rows(title)
            return
        # XlsxWriter saves 0 for each result, and asks the spreadsheet to calculate them when it opens the file.
        zero_is_placeholder = bool(_CALCULATE_ON_LOAD.search(_workbook_xml(self._reader)))
        formulas = _cells(self._opened(results=False), title)
        for row, written in zip(_cells(self._reader, title), formulas, strict=True):
            for cell, source in zip(row, written, strict=True):
                is_number = source.data_type == "f" and cell.data_type == "n"
                if is_number and (cell.value is None or (cell.value == 0 and zero_is_placeholder)):
                    raise InputError(
                        f"{self._path}, sheet '{title}', cell {cell.coordinate}: a formula that was never calculated. "
                        "Open the file in a spreadsheet, recalculate it, and save it."
                    )
            yield [_value(cell) for cell in row]

    def merged_cells(self, title: str) -> list[MergedCell]:
        """From the sheet's XML, since openpyxl knows them only if it holds the whole sheet in memory."""
        from openpyxl.utils import range_boundaries

        found = {cells for block in self._xml_blocks(title) for cells in _MERGED.findall(block)}
        ranges = [range_boundaries(cells.decode()) for cells in found]
        return [MergedCell(top - 1, bottom - 1, left - 1) for left, top, _, bottom in ranges]

    def _xml_blocks(self, title: str) -> Iterator[bytes]:
        member = next(link.target for sheet, link in self._reader.parser.find_sheets() if sheet.name == title)
        with self._reader.archive.open(member) as xml:
            text = b""
            while block := xml.read(_XML_BLOCK):
                text = text[-_XML_OVERLAP:] + block
                yield text


Book = CalamineBook | XlsxBook


def _workbook_xml(reader: Any) -> bytes:
    return reader.archive.read("xl/workbook.xml") if "xl/workbook.xml" in reader.archive.namelist() else b""


def _cells(reader: Any, title: str) -> Iterator[Any]:
    sheet = reader.wb[title]
    sheet.reset_dimensions()  # the stored ones may be wrong, and would cut rows off
    return islice(sheet.iter_rows(), _SHEET_ROWS)


def _value(cell: Any) -> Any:
    """A cell's value. A percentage and a number with leading zeros are as they are shown, but not rounded."""
    value = cell.value
    if isinstance(value, str):
        return _unescaped(value)
    if value is None or cell.data_type != "n":
        return value
    style = cell.number_format or ""
    if "%" in style and "%" in _LITERALS.sub("", style).partition(";")[0]:
        percent = f"{value * 100:.15g}"  # as many digits as Excel keeps, so that 0.07 is 7 and not 7.000000000000001
        return Formatted(f"{percent}%", float(percent), "%")
    if len(style) > 1 and not style.strip("0") and isinstance(value, int):
        return Formatted(str(value).zfill(len(style)), value)
    return value


def _unescaped(text: str) -> str:
    """Excel saves a carriage return as `_x000D_`."""
    if "_x" in text:
        from openpyxl.utils.escape import unescape

        text = unescape(text)
    return text.replace("\r\n", "\n").replace("\r", "\n")

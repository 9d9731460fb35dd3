"""One sheet of an xlsx workbook, as the CSV that a spreadsheet would save."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import column_index_from_string

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.tables.layout import HEADER_WITHIN, count_matches
from sgpnn_cli.tables.limits import MAX_COLUMNS, check_limit, check_unpacked
from sgpnn_cli.tables.numbers import GIVE_DECIMAL, Evidence, settled
from sgpnn_cli.tables.options import FileOptions
from sgpnn_cli.tables.records import csv_blocks
from sgpnn_cli.tables.text import fold_name, shown

_SHEET_ROWS = 1 << 20
_TOP = 200  # rows that are looked at to choose a sheet and a decimal mark
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    """openpyxl lets through whatever its parsers raise for a damaged workbook."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path} is not a readable xlsx workbook ({error}). Save it again, or as CSV.") from None


def sheet_as_csv(
    path: Path, options: FileOptions, wanted: Sequence[str], stack: ExitStack
) -> tuple[str, Iterator[str]]:
    """The named sheet, or else the one with the `wanted` columns: how messages name it, and its text."""
    stack.enter_context(warnings.catch_warnings())
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which hold no cells

    @cache
    def workbook(values: bool) -> Any:
        return stack.enter_context(closing(openpyxl.load_workbook(path, read_only=True, data_only=values)))

    def cells(title: str, values: bool) -> Iterator[Any]:
        sheet = workbook(values)[title]
        sheet.reset_dimensions()  # the stored ones may be wrong, and would cut rows off
        yield from islice(sheet.iter_rows(), _SHEET_ROWS)

    def top(title: str) -> list[list[str]]:
        """The text cells of the first rows that have any."""
        with _readable(path):
            texts = ([c.value for c in row if isinstance(c.value, str)] for row in islice(cells(title, True), _TOP))
            return [row for row in texts if row]

    def rows(title: str) -> Iterator[list[str]]:
        mark = options.decimal_mark or Evidence(chain.from_iterable(top(title))).mark
        with _readable(path):
            merged = _merged(workbook(True)[title])
            yield from _texts(cells(title, True), cells(title, False), merged, mark, f"{path}, sheet '{title}'")

    with _readable(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacked(lambda _: sum(member.file_size for member in archive.infolist()), path)
        sheets = workbook(True).worksheets
    if (name := options.sheet) is not None:
        titles = [sheet.title for sheet in sheets if fold_name(sheet.title) == fold_name(name)][:1]
        if not titles:
            raise InputError(f"{path} has no sheet '{name}'. {suggest(name, [sheet.title for sheet in sheets])}")
    else:
        fits = {
            sheet.title: max(
                (count_matches(row, wanted) + (len(row) > 1) for row in top(sheet.title)[:HEADER_WITHIN]),
                default=0,
            )
            for sheet in sheets
            if sheet.sheet_state == "visible"
        }
        titles = [title for title, fit in fits.items() if fit == max(fits.values())]
        if len(titles) != 1:
            raise InputError(f"{path} has several sheets that could be meant. Give --sheet: {', '.join(titles)}.")
    return f"{path}, sheet '{titles[0]}'", csv_blocks(rows(titles[0]))


def _merged(sheet: Any) -> dict[int, dict[int, int]]:
    """Merged cells as first row, column and last row. openpyxl knows them only if it holds the sheet in memory."""
    merged: dict[int, dict[int, int]] = {}
    text = b""
    with sheet._get_source() as xml:
        while block := xml.read(1 << 20):
            text = text[-100:] + block
            for column, top, bottom in _MERGED.findall(text):
                merged.setdefault(int(top), {})[column_index_from_string(column.decode()) - 1] = int(bottom)
    return merged


def _texts(
    rows: Iterator[Any], formulas: Iterator[Any], merged: dict[int, dict[int, int]], mark: str | None, where: str
) -> Iterator[list[str]]:
    """Each row's text. `formulas` has the same rows, and is parsed only as far as some cell lacks a value."""
    width = done = 0
    above: dict[int, tuple[int, str]] = {}  # by column, the last row and the text of a cell that spans rows
    for number, row in enumerate(rows, start=1):
        blank = [cell for cell in row if cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n"]
        if blank:
            written, done = next(islice(formulas, number - done - 1, None)), number
            for cell in blank:
                if written[cell.column - 1].data_type == "f":
                    raise InputError(
                        f"{where}, cell {cell.coordinate}: a formula whose result was never saved. "
                        "Open the file in a spreadsheet, and save it."
                    )
        texts = [_text(cell, mark, where) for cell in row]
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


def _text(cell: Any, mark: str | None, where: str) -> str:
    """A cell as it is shown, but unrounded and with a decimal point. `mark` is that of numbers stored as text."""
    if cell.value is None:
        return ""
    if cell.data_type == "n":
        style = cell.number_format or ""
        if style.endswith("%") and not style.endswith("\\%"):
            return f"{cell.value * 100:.15g}%"
        if style and not style.strip("0") and isinstance(cell.value, int):
            return str(cell.value).zfill(len(style))
    if not isinstance(cell.value, str):
        return str(cell.value)
    text = settled(cell.value.replace("\n", " ").replace("\r", " "), mark)
    if text is None:
        raise InputError(f"{where}, cell {cell.coordinate}: the text {shown(cell.value)} is ambiguous. {GIVE_DECIMAL}")
    return text

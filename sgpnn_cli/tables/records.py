"""Where the rows of delimited text start and end, and how many cells each has.

pandas pads a short row without a word, and cannot say which line a row came from. This scan supplies both.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.limits import MAX_LINE

LINE_BREAK = "\x1e"  # within a rewritten cell, so that each row keeps its line number; `str.split` takes it for a space

_NEWLINE, _QUOTE = b'\n"'
_REWRITTEN_BLOCK = 1 << 21


@dataclass
class Records:
    """Whole rows as UTF-8, with each row's end in `text`, its first line in the file and its number of cells."""

    text: bytes
    ends: np.ndarray
    lines: np.ndarray
    widths: np.ndarray
    loose_quotes: bool  # whether some quote follows a space or stands within text

    def row(self, index: int) -> bytes:
        return self.text[self.ends[index - 1] if index else 0 : self.ends[index]]

    def only(self, kept: np.ndarray) -> "Records":
        if kept.all():
            return self
        lengths = np.diff(self.ends, prepend=0)
        text = np.frombuffer(self.text, np.uint8)[np.repeat(kept, lengths)].tobytes()
        return Records(text, np.cumsum(lengths[kept]), self.lines[kept], self.widths[kept], self.loose_quotes)


def csv_blocks(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Rows of cells as blocks of CSV text."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in rows:
        writer.writerow(row)
        if buffer.tell() > _REWRITTEN_BLOCK:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    if buffer.tell():
        yield buffer.getvalue()


def scan(blocks: Iterable[str], delimiter: str, line: int, where: str) -> Iterator[Records]:
    """The rows in blocks of whole lines, the first of which has the number `line`."""
    rest = b""
    for block in blocks:
        text = rest + block.encode()
        data = np.frombuffer(text, np.uint8)
        newlines = np.flatnonzero(data == _NEWLINE)
        separators = data == ord(delimiter)
        last_lines, loose = np.arange(len(newlines)), False
        if _QUOTE in text:
            inside, loose = _inside_quotes(text, data, delimiter)
            separators &= ~inside
            last_lines = np.flatnonzero(~inside[newlines])
        ends = newlines[last_lines] + 1
        rest = text[ends[-1] :] if len(ends) else text
        if len(ends):
            widths = np.diff(_count_before(separators, ends - 1), prepend=0) + 1
            yield Records(text[: ends[-1]], ends, line + np.r_[0, last_lines[:-1] + 1], widths, loose)
            line += int(last_lines[-1]) + 1
        if len(rest) > MAX_LINE:
            break
    if rest:
        raise InputError(f'{where}, line {line}: a quote (") opens a cell and is never closed. Close or remove it.')


def _count_before(flags: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """How many flags are set before each position. Counting 64 at a time is far faster than a running sum."""
    packed = np.append(np.packbits(flags, bitorder="little"), np.zeros(8, np.uint8))
    words = packed[: len(flags) // 64 * 8 + 8].view("<u8")
    word = positions >> 6
    later = np.bitwise_count(words[word] >> (positions & 63).astype(np.uint64))
    return np.cumsum(np.bitwise_count(words), dtype=np.int64)[word] - later


def _inside_quotes(text: bytes, data: np.ndarray, delimiter: str) -> tuple[np.ndarray, bool]:
    """Which bytes lie in a quoted cell, and whether some quote does not stand at a cell's edge."""
    quotes = np.flatnonzero(data == _QUOTE)
    if loose := not np.isin(data[quotes[::2] - 1], (ord(delimiter), _NEWLINE, _QUOTE)).all():  # 5" disk
        cells = re.finditer(rf'(?<![^{delimiter}\n]) *+("(?:[^"]|"")*+)"?'.encode(), text)
        quotes = np.array([cell.span(1) for cell in cells], dtype=np.intp).ravel()
    return np.repeat(np.arange(len(quotes) + 1) % 2 == 1, np.diff(quotes, prepend=0, append=len(data))), loose


def without_filler(records: Records, delimiter: str, header: str, columns: int) -> tuple[Records, int]:
    """Without empty rows, ruled lines, comment lines and repeats of the header; and the number of empty rows."""
    data = np.frombuffer(records.text, np.uint8)
    starts = np.r_[0, records.ends[:-1]]
    kept = records.ends - starts > records.widths  # more than delimiters and the line's end
    blank = f'\n \t\xa0{delimiter}"' if columns > 1 else f"\n \t\xa0{delimiter}"
    filler = re.compile(rf"(?:[{blank}]|[-=_]{{3,}}+|```)*+")
    possible = np.zeros(256, dtype=bool)
    possible[list(f"{blank}-=_`".encode())] = True
    suspects = possible[data[starts]] & possible[data[np.minimum(starts + 1, records.ends - 1)]]
    suspects |= data[starts] == ord("#")
    encoded = header.encode()
    same_length = np.flatnonzero(records.ends - starts == len(encoded))
    for offset in range(min(len(encoded), 8)):
        same_length = same_length[data[starts[same_length] + offset] == encoded[offset]]
    suspects[same_length] = columns > 1
    empty = int(np.count_nonzero(~kept))
    for index in np.flatnonzero(suspects & kept).tolist():
        row = records.row(index).decode()
        comment = row.startswith("#") and records.widths[index] == 1 < columns
        kept[index] = not (comment or row == header or filler.fullmatch(row))
        empty += not row.strip(blank)
    return records.only(kept), empty

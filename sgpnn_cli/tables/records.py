"""Where the rows of delimited text start and end, and how many cells each has.

pandas pads a short row without a word, and cannot say which line a row came from. This scan supplies both.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.limits import MAX_LINE

_NEWLINE, _QUOTE = b'\n"'


@dataclass
class Records:
    """Whole rows as UTF-8, with each row's end in `text`, its first line in the file and its number of cells."""

    text: bytes
    ends: np.ndarray
    lines: np.ndarray
    widths: np.ndarray
    loose_quotes: bool  # whether some quote follows a space or stands within text

    @property
    def starts(self) -> np.ndarray:
        return np.r_[0, self.ends[:-1]]

    def row(self, index: int) -> bytes:
        return self.text[self.ends[index - 1] if index else 0 : self.ends[index]]

    def only(self, kept: np.ndarray) -> "Records":
        if kept.all():
            return self
        lengths = np.diff(self.ends, prepend=0)
        text = np.frombuffer(self.text, np.uint8)[np.repeat(kept, lengths)].tobytes()
        return Records(text, np.cumsum(lengths[kept]), self.lines[kept], self.widths[kept], self.loose_quotes)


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
    words = packed[: (len(flags) // 64 + 1) * 8].view("<u8")
    word, bit = np.divmod(positions, 64)
    up_to_end_of_word = np.cumsum(np.bitwise_count(words), dtype=np.int64)[word]
    rest_of_word = np.bitwise_count(words[word] >> bit.astype(np.uint64))
    return up_to_end_of_word - rest_of_word


def _inside_quotes(text: bytes, data: np.ndarray, delimiter: str) -> tuple[np.ndarray, bool]:
    """Which bytes lie in a quoted cell, and whether some quote does not stand at a cell's edge."""
    quotes = np.flatnonzero(data == _QUOTE)
    before_opening = data[quotes[::2] - 1]
    loose = not np.isin(before_opening, (ord(delimiter), _NEWLINE, _QUOTE)).all()
    if loose:  # as in `5" disk`, quotes do not come in pairs, so the slower pattern finds the quoted cells
        cells = re.finditer(rf'(?<![^{delimiter}\n]) *+("(?:[^"]|"")*+)"?'.encode(), text)
        quotes = np.array([cell.span(1) for cell in cells], dtype=np.intp).ravel()
    stretches = np.diff(quotes, prepend=0, append=len(data))
    return np.repeat(np.arange(len(stretches)) % 2 == 1, stretches), loose


def without_filler(records: Records, delimiter: str, header: str, columns: int) -> tuple[Records, int]:
    """Without empty rows, ruled lines, comment lines and repeats of the header; and the number of empty rows."""
    blanks = f"\n \t\xa0{delimiter}"
    if columns > 1:
        blanks += '"'  # in a single column, "" is how an empty cell is told from an empty line
    filler = re.compile(rf"(?:[{blanks}]|[-=_]{{3,}}+|```)*+")
    kept = records.ends - records.starts > records.widths  # more than delimiters and the line's end
    empty = int(np.count_nonzero(~kept))
    suspects = _may_be_filler(records, f"{blanks}-=_`")
    if columns > 1:
        suspects[_may_be_header(records, header.encode())] = True
    for index in np.flatnonzero(suspects & kept).tolist():
        row = records.row(index).decode()
        is_comment = row.startswith("#") and records.widths[index] == 1 < columns
        kept[index] = not (is_comment or row == header or filler.fullmatch(row))
        if not row.strip(blanks):
            empty += 1
    return records.only(kept), empty


def _may_be_filler(records: Records, characters: str) -> np.ndarray:
    """Which rows start with `#`, or with two of the characters. Only those need a closer, slower look."""
    data = np.frombuffer(records.text, np.uint8)
    is_filler_byte = np.zeros(256, dtype=bool)
    is_filler_byte[list(characters.encode())] = True
    starts = records.starts
    first, second = data[starts], data[np.minimum(starts + 1, records.ends - 1)]
    return (is_filler_byte[first] & is_filler_byte[second]) | (first == ord("#"))


def _may_be_header(records: Records, header: bytes) -> np.ndarray:
    """The rows that are as long as the header, and start as it does."""
    data, starts = np.frombuffer(records.text, np.uint8), records.starts
    rows = np.flatnonzero(records.ends - starts == len(header))
    for offset, byte in enumerate(header[:8]):
        rows = rows[data[starts[rows] + offset] == byte]
    return rows

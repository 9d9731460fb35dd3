"""How a table lies in its text: the delimiter, and where the header is."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from sgpnn_cli.tables.header import Header, find_header
from sgpnn_cli.tables.headings import count_matches
from sgpnn_cli.tables.limits import SAMPLE_ROWS

_DELIMITERS = "\t;,|"
_SAMPLE_CHARACTERS = 1 << 20


@dataclass
class TextLayout:
    """The header starts at the position `start`, and the data at `body`. `repeats` are header rows to pass over."""

    delimiter: str
    header: Header
    repeats: list[str]
    start: int
    body: int
    sample: list[list[str]]

    @property
    def named_width(self) -> int:
        return max(position for position, name in enumerate(self.header.names, start=1) if name)

    @property
    def widths(self) -> list[int]:
        """The numbers of cells that a row may have. Empty ones at its end may be left off, or added to every row."""
        usual = [width for width, _ in Counter(map(len, self.sample)).most_common(1) if width > self.named_width]
        return [self.named_width, len(self.header.headings), *usual]


def find_layout(text: str, wanted: Sequence[str], header_rows: str | None) -> TextLayout | None:
    """The layout under which the header has the wanted names, and most rows are as long as it. None if no text."""

    def fit(layout: TextLayout) -> tuple[float, ...]:
        """First the wanted names count, then having several columns, then regular rows, then an early header."""
        width = layout.named_width
        regular = sum(len(row) >= width and not any(row[width:]) for row in layout.sample)
        names = [text for heading in layout.header.headings for text in heading.texts]
        return count_matches(names, wanted), width > 1, regular / max(len(layout.sample), 1), -layout.start

    head = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1] or text
    # The tab is always tried: it leaves a single column whole.
    delimiters = [delimiter for delimiter in _DELIMITERS if delimiter in head or delimiter == "\t"]
    layouts = [_layout(head, wanted, header_rows, delimiter) for delimiter in delimiters]
    return max(filter(None, layouts), key=fit, default=None)


def _layout(text: str, wanted: Sequence[str], header_rows: str | None, delimiter: str) -> TextLayout | None:
    stream = io.StringIO(text)
    rows, starts, ends, start = [], [], [], 0
    with suppress(csv.Error):  # a huge cell ends the sample
        for row in csv.reader(stream, delimiter=delimiter, skipinitialspace=True):
            if any(map(str.strip, row)):
                rows.append(row)
                starts.append(start)
                ends.append(stream.tell())
            start = stream.tell()
            if len(rows) == SAMPLE_ROWS:
                break
    if not rows:
        return None
    header = find_header(rows, wanted, header_rows)
    if not any(header.names):
        return None
    repeats = [text[starts[at] : ends[at] - 1] for at in header.unlike_data]
    return TextLayout(delimiter, header, repeats, starts[header.first], ends[header.last], rows[header.last + 1 :])

"""How a table lies in its text: the delimiter, and where the header is."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from sgpnn_cli.tables.header import Header, Heading, count_matches, find_header
from sgpnn_cli.tables.text import tidy

_DELIMITERS = "\t;,|"
_SAMPLE_ROWS = 500
_SAMPLE_CHARACTERS = 1 << 20


@dataclass
class Layout:
    """The header's first row takes up the text from `start` to `end`, and the data starts at `body`."""

    delimiter: str
    header: Header
    start: int
    end: int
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


def find_layout(text: str, wanted: Sequence[str], delimiter: str | None, declared: bool = False) -> Layout | None:
    """The layout under which the header has the wanted names, and most rows are as long as it. None if no text.

    A `declared` header is the first row.
    """

    def fit(layout: Layout) -> tuple[int, bool, float, int]:
        width = layout.named_width
        regular = sum(len(row) >= width and not any(row[width:]) for row in layout.sample)
        names = [text for heading in layout.header.headings for text in {*heading[:4]} if text]
        return count_matches(names, wanted), width > 1, regular / max(len(layout.sample), 1), -layout.start

    head = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    candidates = delimiter or [candidate for candidate in _DELIMITERS if candidate in head or candidate == "\t"]
    layouts = [_layout(head, wanted, candidate, declared) for candidate in candidates]
    return max(filter(None, layouts), key=fit, default=None)


def _layout(text: str, wanted: Sequence[str], delimiter: str, declared: bool) -> Layout | None:
    stream = io.StringIO(text)
    rows, spans, start = [], [], 0
    with suppress(csv.Error):  # a huge cell ends the sample
        for row in csv.reader(stream, delimiter=delimiter, skipinitialspace=True):
            if any(map(str.strip, row)):
                rows.append(row)
                spans.append((start, stream.tell()))
            start = stream.tell()
            if len(rows) == _SAMPLE_ROWS:
                break
    if not rows:
        return None
    header = Header([Heading(tidy(name)) for name in rows[0]]) if declared else find_header(rows, wanted)
    if not any(header.names):
        return None
    return Layout(delimiter, header, *spans[header.first], spans[header.last][1], rows[header.last + 1 :])

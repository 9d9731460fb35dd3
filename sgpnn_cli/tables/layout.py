"""How a table lies in its text: the delimiter, and the header among the lines above the data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice, takewhile

from sgpnn_cli.tables.text import fold_name, tidy

HEADER_WITHIN = 50  # rows that are not empty

_DELIMITERS = "\t;,|"
_NUMBER = re.compile(r"-?[\d.,]+")
_UNIT = re.compile(r"[-%$€£]|°[CF]|[(\[][^\d,;>=]{1,12}[)\]]")
_SAMPLE_ROWS = 500
_SAMPLE_CHARACTERS = 1 << 20


@dataclass
class Layout:
    """`header` has a name, perhaps empty, for each cell. It takes up the text from `start` to `end`.

    The data starts at `body`, which is after any rows that only describe the columns.
    """

    delimiter: str
    header: list[str]
    start: int
    end: int
    body: int
    sample: list[list[str]]

    @property
    def named_width(self) -> int:
        return max(position for position, name in enumerate(self.header, start=1) if name)

    @property
    def widths(self) -> list[int]:
        """The numbers of cells that a row may have. Empty ones at its end may be left off, or added to every row."""
        usual = [width for width, _ in Counter(map(len, self.sample)).most_common(1) if width > self.named_width]
        return [self.named_width, len(self.header), *usual]


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def glob_matches(name: str, pattern: str) -> bool:
    """Square brackets are a set of characters, or stand for themselves, as in `Rank them [*]`."""
    name, pattern = (tidy(text).replace("_", " ").casefold() for text in (name, pattern))
    return fnmatchcase(name, pattern) or fnmatchcase(name, pattern.replace("[", "[[]"))


def glob_columns(names: Sequence[str], pattern: str) -> list[str]:
    """The names that a glob stands for. Beside L1 and L2, `L*` takes l3, but not length."""
    matches = [name for name in names if glob_matches(name, pattern)]
    stems = {name: re.sub(r"\d+", "", fold_name(name)) for name in matches}
    exact = {stems[name] for name in matches if fnmatchcase(name, pattern)}
    if len(re.sub(r"[\W\d_]", "", pattern)) > 2:  # a whole word is meant in any letter case
        return matches
    return [name for name in matches if not exact or stems[name] in exact]


def count_matches(cells: Sequence[str], wanted: Sequence[str]) -> int:
    """How many of the wanted names and globs occur among a row's cells."""
    folded = set(map(fold_name, cells)) if wanted else set()
    return sum(
        fold_name(name) in folded or (is_glob(name) and any(glob_matches(cell, name) for cell in cells))
        for name in wanted
    )


def find_layout(text: str, wanted: Sequence[str], delimiter: str | None) -> Layout | None:
    """The layout under which the header has the wanted names, and most rows are as long as it. None if no text."""

    def fit(layout: Layout) -> tuple[int, bool, float]:
        width = layout.named_width
        regular = sum(len(row) >= width and not any(row[width:]) for row in layout.sample)
        return count_matches(layout.header, wanted), width > 1, regular / max(len(layout.sample), 1)

    head = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    layouts = [_layout(head, wanted, candidate) for candidate in delimiter or _DELIMITERS]
    return max(filter(None, layouts), key=fit, default=None)


def _layout(text: str, wanted: Sequence[str], delimiter: str) -> Layout | None:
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
    filled = [sum(bool(cell.strip()) for cell in row) for row in islice(rows, HEADER_WITHIN)]
    if not filled:
        return None
    # A title or a note fills fewer cells than the table does, so the header is no later than the first fullest row.
    most = max(filled)
    at = max(range(filled.index(most) + 1), key=lambda i: (count_matches(rows[i], wanted), 2 * filled[i] > most))
    names = [name for name in wanted if not is_glob(name)]
    if not count_matches(rows[at], wanted):  # or a later one that has the names, with only words above it
        words = takewhile(lambda i: not any(map(_NUMBER.fullmatch, rows[i])), range(at, len(filled)))
        at = next((i for i in words if count_matches(rows[i], names)), at)
    header = [tidy(cell) for cell in rows[at]]
    below = [cell.strip() for row in rows[at + 1 : at + 2] for cell in row if cell.strip()]
    last = at + 1 if below and len(header) > 1 and all(map(_UNIT.fullmatch, below)) else at
    # Qualtrics has the questions below the names, and then a row of its own ids.
    last = next((i for i, row in enumerate(rows[at : at + 3], at) if row[0].startswith('{"ImportId"')), last)
    return Layout(delimiter, header, *spans[at], spans[last][1], rows[last + 1 :]) if any(header) else None

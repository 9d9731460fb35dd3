"""What a report says, apart from its format. All text is plain: each format escapes it in its own way."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, groupby, pairwise
from math import ceil, floor, isnan, log10
from typing import TYPE_CHECKING, Any
from unicodedata import combining, normalize

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_SLUG = 60
_MOST_ACROSS = 6  # methods that fit across a page


@dataclass(frozen=True)
class Cell:
    """`detail` is small print, such as a spread. `mark` points to a note. `muted` text says why a figure is absent."""

    text: str = ""
    detail: str = ""
    mark: str = ""
    strong: bool = False
    muted: bool = False

    def __len__(self) -> int:
        return len(self.text) + len(self.mark) + (len(self.detail) + 1 if self.detail else 0)


NOT_RUN = Cell("not run", muted=True)


@dataclass(frozen=True)
class ReportColumn:
    """A column's heading. Neighbours with the same `group` share a heading above their own."""

    label: str
    group: str = ""
    numeric: bool = True

    @property
    def title(self) -> str:
        """Both headings on one line."""
        return f"{self.group}: {self.label}" if self.group else self.label


DATASET, METHOD = ReportColumn("Dataset", numeric=False), ReportColumn("Method", numeric=False)


@dataclass(frozen=True)
class ReportTable:
    """The first `keys` columns name a row. The last `totals` rows sum up those above.

    `name` is what `--part` and the exported file call it. `data` is what its CSV holds, unrounded; without it, the
    cells. A `folded` table is for look-up: closed in HTML, and in Markdown and LaTeX only when asked for by name.
    """

    caption: str
    columns: Sequence[ReportColumn]
    rows: Sequence[Sequence[Cell]]
    keys: int = 1
    totals: int = 0
    notes: Sequence[str] = ()
    name: str = ""
    data: pd.DataFrame | None = None
    folded: bool = False

    def widths(self) -> list[int]:
        """The characters that each column needs, with two for the gap."""
        lengths = [[len(column.label) for column in self.columns], *(list(map(len, row)) for row in self.rows)]
        return [2 + max(of_column) for of_column in zip(*lengths, strict=True)]

    def groups(self) -> list[tuple[str, int]]:
        """The upper headings, each with the number of columns below it. Empty if the table has none."""
        groups = [(name, len(list(members))) for name, members in groupby(column.group for column in self.columns)]
        return groups if any(name for name, _ in groups) else []

    def upright(self) -> "ReportTable":
        """A table of datasets × methods, with the methods down the page if they are many and the datasets few."""
        if len(self.columns) - self.keys <= max(_MOST_ACROSS, len(self.rows)):
            return self
        names, *lines = zip(*self.rows, strict=True)
        rows = [[Cell(column.label), *line] for column, line in zip(self.columns[1:], lines, strict=True)]
        return replace(
            self, columns=[METHOD, *(ReportColumn(name.text) for name in names)], rows=rows, keys=1, totals=0
        )

    def split(self, limit: int) -> list["ReportTable"]:
        """The table in parts of about `limit` characters a line. Each has the keys of the rows that it fills."""
        widths = self.widths()
        free = range(self.keys, len(widths))
        if sum(widths) <= limit or not free or not self.columns[-1].numeric:
            return [self]
        room = max(1, limit - sum(widths[: self.keys]))
        parts = np.array_split(free, min(len(free), ceil(sum(widths[self.keys :]) / room)))
        return [
            replace(
                self,
                caption=self.caption if part is parts[0] else f"{self.caption} (continued)",
                columns=[*self.columns[: self.keys], *(self.columns[i] for i in part)],
                rows=[
                    [*row[: self.keys], *(row[i] for i in part)]
                    for row in self.rows
                    if any(row[i] != NOT_RUN for i in part)
                ],
                notes=self.notes if part is parts[-1] else (),
            )
            for part in parts
        ]


Line = dict[Any, Any]  # a row's cells or texts, each under its `ReportColumn`, or the heading of a numeric one


def tabulate(caption: str, lines: Sequence[Line], **options: Any) -> ReportTable:
    """A table with the columns of all its lines. What a line lacks is empty."""
    headings = list(dict.fromkeys(chain(*lines)))
    columns = [heading if isinstance(heading, ReportColumn) else ReportColumn(heading) for heading in headings]
    rows = [cells(*(line.get(heading, "") for heading in headings)) for line in lines]
    return ReportTable(caption, columns, rows, **options)


@dataclass(frozen=True)
class SectionHeading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Items:
    texts: Sequence[str]


@dataclass(frozen=True)
class Findings:
    """The answer, in a few sentences, with which a document opens."""

    texts: Sequence[str]


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class Picture:
    """A figure that is drawn only by a format that can hold one. `draw` fills an empty figure, and sets its size."""

    caption: str
    draw: Callable[["Figure"], None]
    name: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Download:
    """Figures for a script and not for the eye: a CSV file, which an HTML page offers as a download."""

    caption: str
    data: pd.DataFrame
    name: str = ""


Part = ReportTable | Picture | Download
Block = SectionHeading | Paragraph | Items | Findings | Command | Part


@dataclass(frozen=True)
class Document:
    """`data` is the main result as one tidy table.

    A document on a run has `flags`, which map "reference", "quick" and "incomplete" to a warning that every format
    carries. Its `remarks` stand once among the blocks, and go with any table or picture that is taken out of it.
    """

    title: str
    blocks: Sequence[Block]
    data: pd.DataFrame
    flags: dict[str, str] | None = None
    remarks: Sequence[str] = ()

    @property
    def warnings(self) -> list[str]:
        return list((self.flags or {}).values())

    def parts(self) -> dict[str, Part]:
        """The tables and pictures in order, each under its own name of a to z, digits and hyphens."""
        found: dict[str, Part] = {}
        for block in self.blocks:
            if isinstance(block, Part):
                stem = slug(block.name or block.caption) or ("picture" if isinstance(block, Picture) else "table")
                names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
                found[next(name for name in names if name not in found)] = block
        return found

    def printed(self) -> list[Block]:
        """The blocks that a format of text alone shows, without the headings that have nothing left below them."""
        kept = [b for b in self.blocks if not isinstance(b, Part) or (isinstance(b, ReportTable) and not b.folded)]
        return [
            block
            for block, following in pairwise([*kept, SectionHeading("")])
            if not (isinstance(block, SectionHeading) and isinstance(following, SectionHeading))
        ]


def slug(text: str) -> str:
    """Any text as something that is safe as a file name and as a LaTeX label."""
    plain = "".join(char for char in normalize("NFKD", text.casefold()) if not combining(char))
    return re.sub("[^a-z0-9]+", "-", plain)[:_LONGEST_SLUG].strip("-")


def labels(*names: str) -> list[ReportColumn]:
    """Columns of text."""
    return [ReportColumn(name, numeric=False) for name in names]


def cells(*texts: object) -> list[Cell]:
    """Each value as a cell."""
    return [text if isinstance(text, Cell) else Cell(str(text)) for text in texts]


def decimal(value: float, places: int = 3) -> str:
    """Never "-0.000". Empty for NaN."""
    return "" if isnan(value) else f"{value:z.{places}f}"


def places_for(value: float) -> int:
    """Three decimals, or as many as show the first digit of a smaller value."""
    return max(3, -floor(log10(abs(value)))) if 1e-10 < abs(value) < 0.001 else 3


def places_for_all(values: ArrayLike) -> int:
    """The decimals for figures that stand together: three, or as many as show two digits of the largest."""
    return places_for(float(np.nanmax(np.abs(values), initial=0)) / 10)


def signed(difference: float) -> str:
    """A difference with its sign, which never prints as zero unless it is."""
    return f"{difference:+z.{places_for(difference)}f}"


def p_text(p: float) -> str:
    """A p-value to three places."""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def one_line(text: str) -> str:
    """The text with a space for each line end, terminal escape or other character that does not print."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)

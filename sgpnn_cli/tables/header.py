"""Which of a table's first rows are its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from sgpnn_cli.errors import InputError, Question
from sgpnn_cli.tables import surveys
from sgpnn_cli.tables.headings import Heading, count_matches
from sgpnn_cli.tables.text import shown, tidy

HEADER_WITHIN = 50  # rows that are not empty

Rows = Sequence[Sequence[str]]

_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_UNIT = re.compile(r"[-%$€£]?|°[CF]|[(\[][^\d,;>=]{1,12}[)\]]")
_UNNAMED = re.compile(r"Unnamed: \d+(?:_level_\d)?")  # what pandas calls an empty header cell
_ENOUGH_ROWS = 5  # to show that the first is unlike the others


@dataclass
class Header:
    """A heading, perhaps without a name, for each cell. It takes up the rows from `first` to `last`.

    Those of its rows are `like_data` whose words all occur further down, as they do below `1,2,3`.
    """

    headings: list[Heading]
    first: int = 0
    last: int = 0
    like_data: Sequence[int] = ()

    @classmethod
    def of(cls, names: Sequence[str]) -> "Header":
        """The header of a source that declares its names."""
        return cls([Heading(header_cell(name)) for name in names])

    @property
    def names(self) -> list[str]:
        return [heading.name for heading in self.headings]

    @property
    def unlike_data(self) -> list[int]:
        """Its rows that cannot be data. Their repeats, where files were put together, are passed over."""
        return [at for at in range(self.first, self.last + 1) if at not in self.like_data]


def header_cell(cell: str) -> str:
    return "" if _UNNAMED.fullmatch(cell) else tidy(cell)


def find_header(rows: Rows, wanted: Sequence[str], header_rows: str | None) -> Header:
    """The header among some rows, none of which is empty. The `wanted` names tell it from a title."""
    rows = [[header_cell(cell) for cell in row] for row in rows[:HEADER_WITHIN]]
    main = _main_row(rows, wanted)
    header = _two_rows(rows, main, header_rows) or _one_row(rows, main)
    below = rows[header.last + 1 :]
    if below and (surveys.are_import_ids(below[0]) or _are_units(below[0], below[1:])):
        header.last += 1
    own = rows[header.first : header.last + 1]
    others = [row for row in below if row not in own]
    header.like_data = [at for at, row in enumerate(own, header.first) if not any(_has_new_word(row, others))]
    return header


def check_header(header: Header, below: Rows, wanted: Sequence[str], header_rows: str | None, where: str) -> None:
    """Refuse a header that is rather data, and ask about a first row of data that is rather part of the header."""
    names, below = header.names, below[:HEADER_WITHIN]
    are_numbered = names == [str(i) for i in range(len(names))]  # as pandas names columns
    if header.first in header.like_data and not (are_numbered or count_matches(names, wanted)):
        raise InputError(
            f"{where}: the header is missing, for {shown(', '.join(names))} is a row of data. Add a first line with a "
            "name for each column, and separate the cells by commas or tabs."
        )
    if header_rows or header.first < header.last or len(below) <= _ENOUGH_ROWS:
        return
    stand_out = (all(_has_new_word(row, [*below[:at], *below[at + 1 :]])) for at, row in enumerate(below))
    if next(stand_out) and not any(stand_out):
        raise Question(
            f"{where}: the row below the header, {shown(', '.join(below[0]))}, is unlike all others.",
            "Give --header-rows 2 if it holds the questions, or --header-rows 1 if it is data.",
            header_rows="2",
        )


def _main_row(rows: Rows, wanted: Sequence[str]) -> int:
    """The row with the most wanted names, or else the first that is about as wide as the table.

    A title or a note fills fewer cells than the table does, so the search ends at the first of the fullest rows, or
    at the rows of mere words below it.
    """
    filled = [sum(map(bool, row)) for row in rows]
    most = max(filled)
    end = filled.index(most) + 1
    while end < len(rows) and not count_matches(rows[end - 1], wanted) and not _has_number(rows[end]):
        end += 1

    def is_wide(at: int) -> bool:
        lacks_only_the_index = not rows[at][0] and filled[at] == most - 1
        return 2 * filled[at] > most or lacks_only_the_index or any(map(surveys.is_id, rows[at]))

    return max(range(end), key=lambda at: (count_matches(rows[at], wanted), is_wide(at)))


def _two_rows(rows: Rows, main: int, header_rows: str | None) -> Header | None:
    """The main row with that above or below it: in a survey tool's export, where the user says so, or with spans."""
    if header_rows == "1":
        return None
    for top in range(max(main - 1, 0), min(main + 1, len(rows) - 1)):
        names, second, *below = rows[top:]
        if _are_spanning_questions(names, second, below, is_header=top < main):
            return Header(surveys.spanned(names, second), top, top + 1)
        is_export = surveys.are_export_texts(names, second) or any(map(surveys.are_import_ids, below[:1]))
        if is_export or (header_rows == "2" and len(names) == len(second) and all(names[1:])):
            return Header(surveys.described(names, second, is_export), top, top + 1)
    return None


def _one_row(rows: Rows, main: int) -> Header:
    in_use = [any(column) for column in zip_longest(*rows[main + 1 :])][: len(rows[main])]
    return Header(surveys.single(rows[main], in_use), main, main)


def _are_spanning_questions(top: Sequence[str], second: Sequence[str], below: Rows, is_header: bool) -> bool:
    """Whether each question in the top row spans the columns up to the next one, with their items in the second.

    Outside SurveyMonkey's exports, the second row must be known to belong to the header, or be unable to be data.
    """
    if len(top) < len(second) or sum(map(bool, top)) < 2:
        return False
    cells = list(zip_longest(top, second))
    if any(surveys.is_id(question) and not item for question, item in cells):
        return True
    has_spans = any(item and not question for question, item in cells[1:])
    items = list(filter(None, second))
    return has_spans and not _has_number([*top, *items]) and (is_header or all(_has_new_word(items, below)))


def _are_units(row: Sequence[str], below: Rows) -> bool:
    """Whether a row has only cells such as `(kg)`, and one of them stands above a number."""
    above_numbers = (unit for other in below for unit, cell in zip(row, other, strict=False) if _NUMBER.fullmatch(cell))
    return all(map(_UNIT.fullmatch, row)) and any(unit not in ("", "-") for unit in above_numbers)


def _has_new_word(row: Sequence[str], others: Rows) -> list[bool]:
    """For each cell, whether it has a word that none of the other rows has. A number has none."""
    known = _words(" ".join(map(" ".join, others)))
    return [not _words(cell) <= known for cell in row]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.casefold()))


def _has_number(row: Sequence[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row))

"""Which of a table's first rows are its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables import surveys
from sgpnn_cli.tables.headings import Heading, count_matches, is_glob
from sgpnn_cli.tables.text import EMPTY, shown, tidy

HEADER_WITHIN = 50  # rows that are not empty

Rows = Sequence[Sequence[str]]

_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_UNIT = re.compile(r"[-%$€£]|°[CF]|[(\[][^\d,;>=]{1,12}[)\]]")
_UNNAMED = re.compile(r"Unnamed: \d+(?:_level_\d)?")  # what pandas calls an empty header cell
_SENTENCE = 3  # words


@dataclass
class Header:
    """A heading, perhaps without a name, for each cell. It takes up the rows from `first` to `last`."""

    headings: list[Heading]
    first: int = 0
    last: int = 0

    @classmethod
    def of(cls, names: Sequence[str]) -> "Header":
        """The header of a source that declares its names."""
        return cls([Heading(header_cell(name)) for name in names])

    @property
    def names(self) -> list[str]:
        return [heading.name for heading in self.headings]


def header_cell(cell: str) -> str:
    return "" if cell.startswith("Unnamed") and _UNNAMED.fullmatch(cell) else tidy(cell)


def find_header(rows: Rows, wanted: Sequence[str]) -> Header:
    """The header among some rows, none of which is empty. The `wanted` names tell it from a title."""
    rows = [[header_cell(cell) for cell in row] for row in rows[:HEADER_WITHIN]]
    header = _header_around(rows, _main_row(rows, wanted))
    if header.last + 1 < len(rows) and len(header.headings) > 1:
        below = [cell for cell in rows[header.last + 1] if cell]
        if below and all(map(_UNIT.fullmatch, below)):
            header.last += 1
    return header


def _main_row(rows: Rows, wanted: Sequence[str]) -> int:
    """The row with the most wanted names, or else the first that is about as wide as the table.

    A title or a note fills fewer cells than the table does, so the search ends at the first of the fullest rows.
    """
    filled = [sum(map(bool, row)) for row in rows]
    most = max(filled)

    def is_wide(at: int) -> bool:
        if 2 * filled[at] > most or any(map(surveys.is_id, rows[at])):  # a survey's questions may fill few cells
            return True
        lacks_only_the_index = not rows[at][0] and filled[at] == most - 1
        return lacks_only_the_index and _has_number(rows[at + 1])

    best = max(range(filled.index(most) + 1), key=lambda at: (count_matches(rows[at], wanted), is_wide(at)))
    if count_matches(rows[best], wanted):
        return best
    # A later row may have the names, with only words above it.
    names = [name for name in wanted if not is_glob(name)]
    rows_of_words = takewhile(lambda at: not _has_number(rows[at]), range(best, len(rows)))
    return next((at for at in rows_of_words if count_matches(rows[at], names)), best)


def _header_around(rows: Rows, main: int) -> Header:
    """The main row, alone or with the row above or below it. Qualtrics' row of import ids may follow."""
    tops = range(max(main - 1, 0), min(main + 1, len(rows) - 1))
    for top in tops:
        if _are_spanning_questions(rows[top], rows[top + 1], rows[top + 2 :]):
            return Header(surveys.spanned(rows[top], rows[top + 1]), top, top + 1)
    import_ids = next((at for at in range(main, len(rows))[:3] if surveys.are_import_ids(rows[at])), None)
    last = main if import_ids is None else import_ids
    for top in tops:
        names, texts = rows[top], rows[top + 1]
        if import_ids == top + 2:
            return Header(surveys.described(names, texts, is_export=True), top, last)
        may_be_title = top != main and not all(names)
        below = rows[max(last, top + 1) + 1 :]
        if surveys.repeats_tool_fields(names, texts) or (not may_be_title and _are_question_texts(names, texts, below)):
            return Header(surveys.described(names, texts), top, max(last, top + 1))
    in_use = [bool(_filled(rows[last + 1 :], column)) for column in range(len(rows[main]))]
    return Header(surveys.single(rows[main], in_use), main, last)


def _are_spanning_questions(top: Sequence[str], second: Sequence[str], below: Rows) -> bool:
    """Whether each question in the top row spans the columns up to the next one, with their items in the second."""
    if len(top) < len(second) or sum(map(bool, top)) < 2:
        return False
    second = [*second, *[""] * (len(top) - len(second))]
    spanned = [i for i in range(1, len(top)) if not top[i] and _filled(below, i)]
    without_item = [i for i in range(len(top)) if top[i] and not second[i] and _filled(below, i)]
    if not all(second[i] for i in spanned):
        return False
    if any(surveys.is_id(top[i]) for i in without_item) and (spanned or any(map(surveys.is_no_item, second))):
        return True
    if not spanned or _has_number([*top, *second]):
        return False
    return bool(without_item) or any(_holds_numbers(below, i) for i in spanned)


def _are_question_texts(names: Sequence[str], second: Sequence[str], below: Rows) -> bool:
    """Whether the second row has a text for each name, and not an answer.

    All its cells are words that do not come again. One is a question; or two (of a single column, the one) stand out
    from their columns, and half of those are sentences.
    """
    if len(names) != len(second) or len(set(names)) < len(names) or not all(second) or _has_number(second):
        return False
    columns = [_filled(below, i) for i in range(len(names))]
    if any(text in column for text, column in zip(second, columns, strict=True)):
        return False
    known_words = {word for column in columns for cell in column for word in _words(cell)}
    unlike = [text for text, column in zip(second, columns, strict=True) if _stands_out(text, column, known_words)]
    if any(text.endswith("?") and len(_words(text)) >= _SENTENCE for text in unlike):
        return True
    if len(unlike) < min(2, len(second)) or len(set(unlike)) < len(unlike):
        return False
    sentences = sum(len(text.split()) >= _SENTENCE for text in unlike)
    return 2 * sentences >= len(unlike) or any(map(surveys.is_id, second))


def _stands_out(text: str, column: Sequence[str], known_words: set[str]) -> bool:
    """Whether text stands above numbers, or has mostly new words above cells whose words recur."""
    if all(map(_NUMBER.fullmatch, column)):
        return bool(column)
    words_below = [word for cell in column for word in _words(cell)]
    new_words = [word for word in _words(text) if word not in known_words]
    return 2 * len(set(words_below)) <= len(words_below) and 2 * len(new_words) >= len(_words(text)) > 0


def refuse_data_as_header(names: Sequence[str], below: Rows, wanted: Sequence[str], where: str) -> None:
    if not count_matches(names, wanted) and _is_data(names, below[:HEADER_WITHIN]):
        raise InputError(
            f"{where}: the header is missing, for {shown(', '.join(names))} is a row of data. Add a first line with a "
            "name for each column, and separate the cells by commas or tabs."
        )


def _is_data(names: Sequence[str], below: Rows) -> bool:
    """Whether a header is rather the first row: it has a number above each column of numbers, and no new word."""
    if len(names) == 1:  # perhaps separated by spaces
        names, below = names[0].split(), [row[0].split() for row in below]
    if list(names) == [str(i) for i in range(len(names))]:  # as pandas names columns
        return False
    below = [row for row in below if list(row) != list(names)]
    numbers = [i for i, name in enumerate(names) if _NUMBER.fullmatch(name)]
    words = [i for i, name in enumerate(names) if not _NUMBER.fullmatch(name) and name not in EMPTY]
    if not all(_holds_numbers(below, i) for i in numbers) or any(_holds_numbers(below, i) for i in words):
        return False
    if numbers and len(set(names)) < len(names):
        return True
    return all(_shape(names[i]) in map(_shape, _filled(below, i)) for i in words)


def _shape(cell: str) -> list[str]:
    """What `r1` shares with `r2`, and `a>b` with `b>a`."""
    return sorted(re.findall(r"\w+", re.sub(r"\d+", "0", cell)))


def _words(cell: str) -> list[str]:
    return re.findall(r"[^\W\d]+", cell.casefold())


def _has_number(row: Sequence[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _filled(rows: Rows, column: int) -> list[str]:
    return [cell for row in rows if column < len(row) and (cell := row[column].strip()) not in EMPTY]


def _holds_numbers(rows: Rows, column: int) -> bool:
    cells = _filled(rows, column)
    return bool(cells) and all(map(_NUMBER.fullmatch, cells))

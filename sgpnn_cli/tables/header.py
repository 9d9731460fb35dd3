"""Which of a table's first rows are its header, and what they call each column."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import accumulate, takewhile
from os.path import commonprefix
from typing import NamedTuple

from sgpnn_cli.tables.text import EMPTY, fold_name, tidy

HEADER_WITHIN = 50  # rows that are not empty

Rows = Sequence[Sequence[str]]

_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_UNIT = re.compile(r"[-%$€£]|°[CF]|[(\[][^\d,;>=]{1,12}[)\]]")
_UNNAMED = re.compile(r"Unnamed: \d+(?:_level_\d)?")  # what pandas calls an empty header cell
_IMPORT_ID = re.compile(r"""\{["']ImportId""")  # the third row of Qualtrics
_NO_ITEM = {"", "response", "open-ended response"}  # the second row of SurveyMonkey, below a question without items
_EXPORT_ID = re.compile(r"respon(?:se|dent)id")
_EXPORT = re.compile(
    r"respon(?:se|dent)id|collectorid|(?:start|end|recorded)date|date(?:created|modified)|status|progress|finished"
    r"|duration(?:inseconds)?|(?:ip|email)address|(?:recipient)?(?:first|last)?name|recipientemail|customdata\d*|custom\d"
    r"|external(?:data)?reference|location(?:latitude|longitude|accuracy)|distributionchannel|userlanguage|responseset"
    r"|q(?:recaptchascore|relevantid\w+|ballotboxstuffing|totalduration|url|language)"
)
_DISPLAY_ORDER = re.compile(r".+_DO(?:_\w+)?")


class Heading(NamedTuple):
    """A column's name, and what a second header row adds: the question, the item within it, and both together."""

    name: str
    question: str = ""
    item: str = ""
    text: str = ""
    export: bool = False  # a field that the survey tool adds, such as the start date


@dataclass
class Header:
    """A heading, perhaps without a name, for each cell. It takes up the rows from `first` to `last`."""

    headings: list[Heading]
    first: int = 0
    last: int = 0

    @property
    def names(self) -> list[str]:
        return [heading.name for heading in self.headings]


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


def header_cell(cell: str) -> str:
    return "" if _UNNAMED.fullmatch(cell) else tidy(cell)


def find_header(rows: Rows, wanted: Sequence[str]) -> Header:
    """The header among some rows, none of which is empty. The `wanted` names tell it from a title."""
    rows = [[header_cell(cell) for cell in row] for row in rows[:HEADER_WITHIN]]
    header = _found(rows, _first_guess(rows, wanted))
    below = [cell for row in rows[header.last + 1 : header.last + 2] for cell in row if cell]
    header.last += bool(below and len(header.headings) > 1 and all(map(_UNIT.fullmatch, below)))
    return header


def _found(rows: Rows, at: int) -> Header:
    """The row `at`, alone or with the row above or below it."""
    for top in range(max(at - 1, 0), min(at + 1, len(rows) - 1)):
        if _spans(rows[top], rows[top + 1], rows[top + 2 :]):
            return Header(spanned(rows[top], rows[top + 1]), top, top + 1)
    last = next((i for i, row in enumerate(rows[at : at + 3], at) if any(map(_IMPORT_ID.match, row[:2]))), at)
    for top in range(max(at - 1, 0), min(at + 1, len(rows) - 1)):
        if last == top + 2 or _describes(rows[top], rows[top + 1], rows[max(last, top + 1) + 1 :], top == at):
            return Header(described(rows[top], rows[top + 1]), top, max(last, top + 1))
    return Header(_single(rows[at], rows[last + 1 :]), at, last)


def is_data(names: Sequence[str], below: Rows) -> bool:
    """Whether a header is rather the first row: it has a number above each column of numbers, and no new word."""
    if len(names) == 1:  # perhaps separated by spaces
        names, below = names[0].split(), [row[0].split() for row in below]
    below = [row for row in below if list(row) != list(names)]
    numbers = [i for i, name in enumerate(names) if _NUMBER.fullmatch(name)]
    if not all(_holds_numbers(below, i) for i in numbers) or names == [*map(str, range(len(names)))]:
        return False
    words = [i for i, name in enumerate(names) if i not in numbers and name not in EMPTY]
    new = [i for i in words if _shape(names[i]) not in map(_shape, _filled(below, i))]
    is_doubled = bool(numbers) and len(set(names)) < len(names)
    return not any(_holds_numbers(below, i) for i in words) and (not new or is_doubled)


def _shape(cell: str) -> list[str]:
    """What `r1` shares with `r2`, and `a>b` with `b>a`."""
    return sorted(re.findall(r"\w+", re.sub(r"\d+", "0", cell)))


def _first_guess(rows: Rows, wanted: Sequence[str]) -> int:
    """A title or a note fills fewer cells than the table does, so the header is no later than the first fullest row."""
    filled = [sum(map(bool, row)) for row in rows]
    most = max(filled)

    def fit(i: int) -> tuple[int, bool]:
        """An index has no name, and a survey's questions may fill few cells."""
        indexed = not rows[i][0] and filled[i] == most - 1 and any(map(_NUMBER.fullmatch, rows[i + 1]))
        return count_matches(rows[i], wanted), 2 * filled[i] > most or indexed or any(map(_is_export_id, rows[i]))

    at = max(range(filled.index(most) + 1), key=fit)
    if count_matches(rows[at], wanted):
        return at
    names = [name for name in wanted if not is_glob(name)]  # a later row may have them, with only words above it
    words = takewhile(lambda i: not any(map(_NUMBER.fullmatch, rows[i])), range(at, len(rows)))
    return next((i for i in words if count_matches(rows[i], names)), at)


def _filled(rows: Rows, column: int) -> list[str]:
    return [cell for row in rows if column < len(row) and (cell := row[column].strip()) not in EMPTY]


def _holds_numbers(rows: Rows, column: int) -> bool:
    cells = _filled(rows, column)
    return bool(cells) and all(map(_NUMBER.fullmatch, cells))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _is_export_id(name: str) -> bool:
    return len(name) < 20 and bool(_EXPORT_ID.fullmatch(_bare(name)))


def _spans(top: Sequence[str], second: Sequence[str], below: Rows) -> bool:
    """Whether each question in the top row spans the columns up to the next one, with their items in the second."""
    if len(top) < len(second) or sum(map(bool, top)) < 2:
        return False
    second = [*second, *[""] * (len(top) - len(second))]
    gaps = [i for i in range(1, len(top)) if not top[i] and _filled(below, i)]
    alone = [i for i in range(len(top)) if top[i] and not second[i] and _filled(below, i)]
    if not all(second[i] for i in gaps):
        return False
    if any(_is_export_id(top[i]) for i in alone) and (gaps or any(cell.lower() in _NO_ITEM for cell in second if cell)):
        return True
    words = not any(map(_NUMBER.fullmatch, [*top, *second]))
    return words and bool(gaps) and (bool(alone) or any(_holds_numbers(below, i) for i in gaps))


def _describes(names: Sequence[str], second: Sequence[str], below: Rows, names_fit: bool) -> bool:
    """Whether the second row has the question of each name. Unless `names_fit`, the top row may be a title."""
    if len(names) != len(second) or len(set(names)) < len(names) or any(map(_NUMBER.fullmatch, second)):
        return False
    if any(
        _bare(name) == _bare(text) and _EXPORT.fullmatch(_bare(name)) for name, text in zip(names, second, strict=True)
    ):
        return list(names) != list(second)
    texts = [text for i, text in enumerate(second) if _holds_numbers(below, i)]
    sentences = 2 * sum(len(text.split()) > 2 for text in texts) > len(texts)
    fits = names_fit or all(names)
    return fits and all(second) and len(set(texts)) == len(texts) > 1 and (sentences or any(map(_is_export_id, second)))


def spanned(top: Sequence[str], second: Sequence[str]) -> list[Heading]:
    """A column is called by its item. Where two questions have the same item, the question stands in front."""
    second = [*second, *[""] * (len(top) - len(second))]
    items = ["" if own and item.lower() in _NO_ITEM else item for own, item in zip(top, second, strict=True)]
    questions = [top[i] for i in accumulate((i if cell else 0 for i, cell in enumerate(top)), max)]
    counts = Counter(fold_name(item or own) for own, item in zip(top, items, strict=True))
    shared = {question for question, item in zip(questions, items, strict=True) if item and counts[fold_name(item)] > 1}
    headings = []
    for own, question, item in zip(top, questions, items, strict=True):
        text = f"{question} - {item}" if question and item not in ("", question) else item or own
        headings.append(Heading(item if item and question not in shared else text, question, item, text))
    return _with_export(headings, True)


def described(names: Sequence[str], texts: Sequence[str]) -> list[Heading]:
    """Columns such as Q2_1 and Q2_2 are one question. Their items are what their texts do not share."""
    texts = [*texts, *[""] * len(names)]
    headings = [Heading(name, text=texts[i]) for i, name in enumerate(names)]
    texts = [re.sub(" [–—] ", " - ", text) for text in texts]
    questions = defaultdict(list)
    for i, name in enumerate(names):
        if not _DISPLAY_ORDER.fullmatch(name):
            questions[name.removesuffix("_TEXT").rpartition("_")[0] or texts[i].rpartition(" - ")[0]].append(i)
    for stem, columns in questions.items():
        shared = commonprefix([texts[i] for i in columns])  # noqa: RUF071 (text, not paths)
        cut = max(shared.rfind(" - ") + 2 if " - " in shared else max(map(shared.rfind, "-:?")), -1) + 1
        items = [texts[i][cut:].strip() for i in columns]
        if stem and all(items) and len(set(map(fold_name, items))) == len(items) > 1:
            for i, item in zip(columns, items, strict=True):
                headings[i] = headings[i]._replace(question=shared[:cut].rstrip(" -:"), item=item)
    return _with_export(headings, True)


def _single(names: Sequence[str], below: Rows) -> list[Heading]:
    """In a survey's export that has lost its second row, the columns of one question are numbered."""
    headings = [Heading(name) for name in names]
    if not any(map(_is_export_id, names)):
        return headings
    starts = [i for i, name in enumerate(names) if name]
    end = max((i + 1 for i in range(starts[-1], len(names)) if _filled(below, i)), default=0)
    for start, stop in zip(starts, [*starts[1:], end], strict=True):
        if any(_filled(below, i) for i in range(start + 1, stop)):
            for i in range(start, stop):
                headings[i] = Heading(f"{names[start]} - {i - start + 1}", names[start], str(i - start + 1))
    return _with_export(headings, any(heading.item for heading in headings))


def _with_export(headings: list[Heading], is_survey: bool) -> list[Heading]:
    """`Status` and `Progress` are ordinary features unless the file is a survey tool's export."""
    found = [not h.item and any(_EXPORT.fullmatch(_bare(text)) for text in (h.name, h.text)) for h in headings]
    has_id = any(_is_export_id(text) for heading in headings for text in (heading.name, heading.text))
    if is_survey + has_id + (sum(found) > 3) < 2:
        return headings
    return [
        h._replace(export=own or bool(_DISPLAY_ORDER.fullmatch(h.name))) for h, own in zip(headings, found, strict=True)
    ]

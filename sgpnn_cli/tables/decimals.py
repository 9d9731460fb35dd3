"""Whether a file's decimal mark is the point or the comma, as far as its cells show."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import Any

from sgpnn_cli.tables.column import Conventions
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.notation import OTHER_MARK, parse_number
from sgpnn_cli.tables.text import EMPTY

_DOUBTFUL_PER_SURE = 4  # one 2,5 among more cells like 1.234 is rather a slip than a sign of thousands

_SHAPE = str.maketrans("23456789", "11111111")  # cells that differ only in these digits show the same mark
_BOXES = re.compile(r"(?:[12]\d|[1-9])(?:,(?:[12]\d|[1-9]))*+")  # numbers from 1 to 29, between commas


class MarkCounts:
    """For each mark, how many cells are `sure` of it, like 1,5 and 1.234,5, and how many are `doubtful`, like 1.234."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.sure: Counter[str] = Counter()
        self.doubtful: Counter[str] = Counter()
        for shape, count in Counter(cell.translate(_SHAPE) for cell in cells).items():
            marks = OTHER_MARK.keys() & set(shape)
            if marks and (number := parse_number(shape)):
                if len(number.readings) == 1:
                    self.sure[min(number.readings)] += count
                else:
                    self.doubtful[min(marks)] += count

    @property
    def mark(self) -> str | None:
        """The mark, if the cells show just one, and often enough."""
        if len(self.sure) != 1:
            return None
        [(mark, count)] = self.sure.items()
        return mark if _DOUBTFUL_PER_SURE * count >= self.doubtful[OTHER_MARK[mark]] else None


def may_be_boxes(texts: Sequence[str], comma_may_list: bool) -> bool:
    """Whether cells such as `1,3` and `2` could list the ticked boxes of a question.

    Unless `comma_may_list`, it takes a longer list, or a single box beside pairs that are not all halves such as `2,5`.
    """
    if not all(map(_BOXES.fullmatch, texts)):
        return False
    lists = [text.split(",") for text in texts if "," in text]
    if not lists or any(len(set(boxes)) < len(boxes) for boxes in lists):
        return False
    if comma_may_list or max(map(len, lists)) > 2:
        return True
    has_single_box = len(lists) < len(texts)
    return has_single_box and not all(boxes[1] == "5" for boxes in lists)


def find_conventions(file: str, sample: Iterable[Sequence[Any]], dialect: Dialect, delimiter: str = ",") -> Conventions:
    """How a table writes numbers and dates, from the options or else from the text among its first rows."""
    mark, point_is_usual = dialect.decimal_mark, delimiter != ";"
    if not mark:
        texts = ([cell.strip() for cell in column if isinstance(cell, str)] for column in zip_longest(*sample))
        columns = [[cell for cell in column if cell not in EMPTY] for column in texts]
        numbers = [column for column in columns if not may_be_boxes(column, delimiter == ",")]
        counts = MarkCounts(chain.from_iterable(numbers))
        mark = counts.mark
        if mark == "," and counts.doubtful["."] and delimiter != ";":
            mark = None  # without semicolons, a decimal comma is too rare to make 1.234 in another column 1234
        commas = counts.sure[","]
        if len(numbers) < len(columns) and counts.doubtful["."]:
            commas += 1  # what may be boxes may as well be decimal commas
        point_is_usual = point_is_usual and commas <= counts.sure["."]
    return Conventions(
        file,
        decimal_mark=mark,
        mark_is_given=bool(dialect.decimal_mark),
        point_is_usual=point_is_usual,
        comma_may_list=delimiter == ",",
        parentheses=dialect.parentheses,
        day_first=None if dialect.dates is None else dialect.dates == "day-first",
    )

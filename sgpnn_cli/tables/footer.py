"""A line of totals or means below a table is no row of it."""

import re
from collections.abc import Sequence

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.column import Conventions
from sgpnn_cli.tables.text import shown

LAST_ROWS = 200  # that are looked at

_SUMMARY = re.compile(
    r"(?:(?:grand|overall|column|weighted) )?(?:totals?|sums?|means?|medians?|averages?|avg\.?)"
    r"(?:[ _](?:rank|ranking|score|rating|value|yield|place|position)s?)?:?",
    re.IGNORECASE,
)
# These may follow a summary. Alone, they could be data.
_STATISTIC = re.compile(r"(?:s\.?d\.?|st[a-z. ]*dev[a-z.]*|std|min|max|count|n):?", re.IGNORECASE)


def refuse_summary(rows: Sequence[Sequence[object]], lines: Sequence[int], conventions: Conventions) -> None:
    """Refuse a last row that starts with a word such as `Total`, unless a row above has that word too."""
    last = len(rows) - 1
    while last > 0 and _STATISTIC.fullmatch(_first_cell(rows[last])):
        last -= 1
    if last < 1 or len(rows[last]) < 2 or not _SUMMARY.fullmatch(word := _first_cell(rows[last])):
        return
    if not any(word.lower() in cell.lower() for row in rows[:last] for cell in row if isinstance(cell, str)):
        raise InputError(
            f"{conventions.file}, {conventions.row} {lines[last]}: {shown(word)} looks like a summary of the rows "
            f"above. Delete the {conventions.row}, or move it up if it is data."
        )


def _first_cell(row: Sequence[object]) -> str:
    """The first cell that is not empty, as text."""
    texts = (str(cell).strip() for cell in row if cell is not None)
    return next((text for text in texts if text), "")

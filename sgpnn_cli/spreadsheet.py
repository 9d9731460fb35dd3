"""CSV in which users' text stays text: a spreadsheet must not run a name or an id as a formula."""

import re
from collections.abc import Callable

import pandas as pd

# Apostrophes in front are guarded too, so that `as_typed` can undo the guard. A plain negative number is harmless.
_FORMULA = re.compile(r"(?!-\d+(?:\.\d+)?\Z)'*[=+\-@\t\r]")


def as_text(cell: str) -> str:
    """The cell with an apostrophe in front, if a spreadsheet would take it for a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def as_typed(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def to_csv(
    table: pd.DataFrame,
    header: bool = True,
    float_format: str | Callable[[float], str] | None = None,
    line_end: str = "\n",
) -> str:
    """A table as CSV text, with its header and its text cells guarded."""
    guarded = table.copy(deep=False)
    for i, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biufmM":
            column = table.iloc[:, i].astype(object)
            risky = {cell: as_text(cell) for cell in column.unique() if isinstance(cell, str) and _FORMULA.match(cell)}
            if risky:
                guarded.isetitem(i, column.map(risky).fillna(column))
    names = [as_text(str(name)) for name in table.columns] if header else False
    return guarded.to_csv(index=False, header=names, lineterminator=line_end, float_format=float_format)

"""A row of sums or means among the rows of ranks or scores. It shows in its numbers, whatever it is called."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.labels import Labels
from sgpnn_cli.tables.column import Column

_CANDIDATES = 5  # the last rows: means may be followed by standard deviations and the like
_ROUNDING = 0.02  # a spreadsheet adds up its cells in full, and saves them as they are shown
_BY_CHANCE = 1e-5  # how unlikely it must be that a row of data equals the means
_BY_CHANCE_UNNAMED = 0.01  # the same for a row that lacks cells which all others have, or is called after the means
_SAMPLE = 2000
_MEANS = re.compile(
    r"\W*(?:\w+ )?(?:avg|average|mean|moyenne|media|mittelwert|durchschnitt|ø)s?\b.{0,20}", re.IGNORECASE
)


def refuse_summary(labels: Labels, column: Column, others: Sequence[Column], lines: np.ndarray | None) -> None:
    """Refuse one of the last rows if it sums up those above it, and the first row if it sums up those below.

    `column` holds labels and `others` do not. In long form, `lines` has each row's first line in them.
    """
    values = labels.written
    start = max(len(values) - _CANDIDATES, 3)
    if len(values) <= start or not _may_hold_one(values):
        return
    total, count = np.nansum(values[:start], axis=0, dtype=float), np.count_nonzero(~np.isnan(values[:start]), axis=0)

    def check(row: int, total: np.ndarray, count: np.ndarray, rest: np.ndarray, where: str) -> None:
        filled = ~np.isnan(values[row]) & (count > 2)
        if filled.sum() < 2:
            return
        own, total, rest = values[row, filled].astype(float), total[filled], rest[:_SAMPLE, filled].astype(float)
        line = row if lines is None else int(lines[row])
        what = "sums" if _are_sums(own, total, rest) else ""
        chance = 1.0 if what else _chance_of_means(own, total / count[filled], rest)
        if chance < _BY_CHANCE or (chance < _BY_CHANCE_UNNAMED and _is_unnamed(others, line)):
            what = "means"
        if what:
            raise InputError(
                f"{column.conventions.file}, {column.place(line)}: its {labels.form} are the {what} of the rows "
                f"{where}. Delete it, or move it {'up' if row else 'down'} if it is data."
            )

    for row in range(start, len(values)):
        check(row, total, count, values[:row], "above")
        total, count = total + np.nan_to_num(values[row]), count + ~np.isnan(values[row])
    check(0, total - np.nan_to_num(values[0]), count - ~np.isnan(values[0]), values[1:], "below")


def _may_hold_one(values: np.ndarray) -> bool:
    """A look at some rows spares a large file the sums: a summary is far beyond them, or in their very middle."""
    if len(values) < 10 * _SAMPLE:
        return True
    sample = pd.DataFrame(values[1 : -_CANDIDATES : len(values) // _SAMPLE])
    far = np.abs(values[[0, *range(-_CANDIDATES, 0)]] - sample.mean().to_numpy()) / (sample.std().to_numpy() + 1e-12)
    return bool(((far > 10).any(axis=1) | ~(far > 0.3).any(axis=1)).any())


def _is_unnamed(columns: Sequence[Column], line: int) -> bool:
    for column in columns:
        cell = column.cells[line]
        if (isinstance(cell, str) and _MEANS.fullmatch(cell)) or (pd.isna(cell) and pd.isna(column.cells).mean() < 0.3):
            return True
    return False


def _are_sums(own: np.ndarray, total: np.ndarray, others: np.ndarray) -> bool:
    """A sum of few values, or one within their range, may be data."""
    used = own != 0
    own, total, others = own[used], total[used], others[:, used]
    beyond = (own > np.fmax.reduce(others, initial=0)) | (own < np.fmin.reduce(others, initial=0))
    enough = np.count_nonzero(np.abs(others) > 0, axis=0) > 3
    return len(own) > 1 and bool((beyond & enough & np.isclose(own, total, rtol=_ROUNDING, atol=0)).all())


def _decimals(values: np.ndarray) -> int:
    return next((d for d in range(6) if np.allclose(values, values.round(d), rtol=2e-7, atol=0, equal_nan=True)), 6)


def _chance_of_means(own: np.ndarray, means: np.ndarray, others: np.ndarray) -> float:
    """How likely a row of data is to equal the means, as far as it shows their digits. 1 if it does not equal them."""
    digits = _decimals(own)
    tolerance = 0.5001 * 10.0**-digits + 1e-6 * np.abs(means)
    if (np.abs(own - means) > tolerance).any():
        return 1.0
    close = np.abs(others - means) <= tolerance
    spread = np.nan_to_num(np.fmax.reduce(others) - np.fmin.reduce(others))
    chance = float(np.minimum(np.maximum(close.mean(axis=0), 4 * tolerance / (spread + tolerance)), 1).prod())
    if digits > _decimals(others):  # no row of data has such digits, unless they are the halves of tied ranks
        return chance * (_BY_CHANCE if (2 * own % 1).any() else _BY_CHANCE_UNNAMED / 2)
    return max(chance, float(close.all(axis=1).mean()))

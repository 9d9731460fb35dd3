"""The columns that say how a row counts and where it goes: its id, its weight, its time and its fold."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.column import NOTHING_DECLARED, Column, combined, first, first_rows
from sgpnn_cli.tables.field import Field
from sgpnn_cli.tables.numbers import read_numbers
from sgpnn_cli.tables.text import name_order, shown

_MONTH = r"(?:0[1-9]|1[0-2])"
_SHORT_DATE = re.compile(  # 2024-03, 202403, 20240305, 2024Q1, Mar 2024
    rf"(?:19|20)\d\d(?:-{_MONTH}|{_MONTH}(?:[0-3]\d)?|-?Q[1-4])|[A-Za-z]{{3,9}} (?:19|20)\d\d"
)


def read_ids(columns: Sequence[Column], keep_case: bool) -> np.ndarray:
    """Each row's id, in its first spelling. Rows without one share the id '', so that no split parts them."""
    if len(columns) == 1 and columns[0].cells.dtype.kind in "iu":  # a data frame's whole numbers
        return columns[0].cells
    codes = combined([column.identities(keep_case) for column in columns])
    return joined_texts([column.distinct for column in columns])[first_rows(codes)][codes]


def joined_texts(columns: Sequence[tuple[np.ndarray, list[str]]]) -> np.ndarray:
    """The cells of each row as one text, and '' where all are empty. Each column is its codes and texts."""
    parts = [np.array([*texts, ""], object)[codes] for codes, texts in columns]
    if len(parts) == 1:
        return parts[0]
    return np.array([", ".join(cells) if any(cells) else "" for cells in zip(*parts, strict=True)], object)


def read_weights(column: Column) -> np.ndarray:
    """How many rows each row stands for."""
    weights = read_numbers(column).values
    if not (weights >= 0).all():
        raise column.row_error(first(~(weights >= 0)), "a weight cannot be empty or negative. Write 0 to leave it out.")
    if not weights.any():
        raise InputError(f"{column.where}: every weight is 0, so no row counts.")
    return weights


def holds_dates(column: Column) -> bool:
    """Whether training's times are dates. Otherwise they are numbers."""
    cells = _with_full_dates(replace(column, declared=NOTHING_DECLARED))
    kind = Field.of(column.name, cells, keep_case=False, fix="").kind
    if kind not in ("date", "number"):
        raise InputError(f"{column.where} holds neither dates nor numbers. Write 2024-01-31, or number the periods.")
    if column.has_one_value(keep_case=False):
        raise InputError(f"{column.where} has only one moment, and --time needs two or more.")
    return kind == "date"


def read_times(column: Column, are_dates: bool) -> np.ndarray:
    """When each row happened. A date counts the days since 1970."""
    field = Field(column.name, "date" if are_dates else "number")
    times = np.asarray(field.read(_with_full_dates(column) if are_dates else column))
    if not np.isfinite(times).all():
        raise column.row_error(first(~np.isfinite(times)), "the time is empty. Give every row one.")
    return times


def _with_full_dates(column: Column) -> Column:
    """The column with months, quarters and dates without separators as ISO dates, if all its cells are such."""
    if column.is_dates:
        return column
    codes, texts = column.distinct
    if not all(map(_SHORT_DATE.fullmatch, texts)):
        return column
    spaced = (f"{text[:4]}-{text[4:]}" if text.isdecimal() and len(text) == len("202403") else text for text in texts)
    try:
        return column.rewritten(codes, [f"{pd.Period(text).start_time:%Y-%m-%d}" for text in spaced])
    except ValueError:  # such as 20240231
        return column


def read_folds(column: Column, ids: np.ndarray | None, weights: np.ndarray | None, keep_case: bool) -> np.ndarray:
    """Each row's fold, from 0 in the order of their names. Rows of weight 0 are to be left out, and count for none."""
    codes, names = column.folded(keep_case)
    if (codes < 0).any():
        raise column.row_error(first(codes < 0), "the fold is empty. Give every row one.")
    places = np.argsort(name_order(names))[codes]
    used = np.unique(places if weights is None else places[weights > 0])
    if len(used) < 2:
        raise InputError(f"{column.where} has only one fold, and --fold needs two or more.")
    if ids is not None:
        _require_one_fold_per_id(column, places, ids)
    return np.searchsorted(used, places)


def _require_one_fold_per_id(column: Column, folds: np.ndarray, ids: np.ndarray) -> None:
    codes = pd.factorize(ids)[0]
    earliest = first_rows(codes)[codes]
    apart = (folds != folds[earliest]) & (ids != "")
    if apart.any():
        row = first(apart)
        raise column.row_error(
            row,
            f"the id {shown(ids[row])} is in another fold in {column.place(earliest[row])}, so a model would be tested "
            "on an id that it has learnt. Correct the folds, or leave out --id.",
        )

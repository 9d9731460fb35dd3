"""The columns that say how a row counts and where it goes: its id, its weight, its time and its fold."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.column import NOTHING_DECLARED, Column, combined, first, first_rows
from sgpnn_cli.tables.field import Field
from sgpnn_cli.tables.numbers import read_numbers
from sgpnn_cli.tables.text import by_name

_MONTH = r"(?:0[1-9]|1[0-2])"
_SHORT_DATE = re.compile(  # 2024-03, 202403, 20240305, 2024Q1, Mar 2024
    rf"(?:19|20)\d\d(?:-{_MONTH}|{_MONTH}(?:[0-3]\d)?|-?Q[1-4])|[A-Za-z]{{3,9}} (?:19|20)\d\d"
)


def read_ids(columns: Sequence[Column]) -> np.ndarray:
    """Each row's id, in its first spelling. Rows without one share the id '', so that no split parts them."""
    if len(columns) == 1 and columns[0].cells.dtype.kind in "iu":  # a data frame's whole numbers
        return columns[0].cells
    codes = combined([column.identities for column in columns])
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
    column.refuse(~(weights >= 0), "a weight cannot be empty or negative. Write 0 to leave it out.")
    if not weights.any():
        raise InputError(f"{column.where}: every weight is 0, so no row counts.")
    return weights


def holds_dates(column: Column) -> bool:
    """Whether training's times are dates. Otherwise they are numbers."""
    cells = _with_full_dates(replace(column, declared=NOTHING_DECLARED))
    kind = Field.of(column.name, cells).kind
    if kind not in ("date", "number"):
        raise InputError(f"{column.where} holds neither dates nor numbers. Write 2024-01-31, or number the periods.")
    if column.has_one_value:
        raise InputError(f"{column.where} has only one moment, and --time needs two or more.")
    return kind == "date"


def read_times(column: Column, are_dates: bool) -> np.ndarray:
    """When each row happened. A date counts the days since 1970."""
    field = Field(column.name, "date" if are_dates else "number")
    times = np.asarray(field.read(_with_full_dates(column) if are_dates else column))
    column.refuse(np.isnan(times), "the time is empty. Give every row one.")
    return times


def _with_full_dates(column: Column) -> Column:
    """The column with months, quarters and dates without separators as ISO dates, if all its cells are such."""
    if not column.is_dates and all(map(_SHORT_DATE.fullmatch, column.texts)):
        periods = (re.sub(r"^(\d{4})(\d\d)$", r"\1-\2", text) for text in column.texts)  # pandas misreads 202403
        with suppress(ValueError):  # such as 20240231
            return column.rewritten([f"{pd.Period(text).start_time:%Y-%m-%d}" for text in periods])
    return column


def read_folds(column: Column, ids: np.ndarray | None, weights: np.ndarray | None) -> np.ndarray:
    """Each row's fold, from 0 in the order of their names. Rows of weight 0 are to be left out, and count for none."""
    column.refuse(~column.is_filled, "the fold is empty. Give every row one.")
    codes, names = column.folded
    folds = pd.Index(by_name(names)).get_indexer(names)[codes]
    used = np.unique(folds if weights is None else folds[weights > 0])
    if len(used) < 2:
        raise InputError(f"{column.where} has only one fold, and --fold needs two or more.")
    if ids is not None:
        people = pd.factorize(ids)[0]
        earliest = first_rows(people)[people]
        is_apart = (folds != folds[earliest]) & (ids != "")
        column.refuse(
            is_apart,
            f"its id is in another fold in {column.place(earliest[first(is_apart)])}, so a model would be tested on an "
            "id that it has learnt. Correct the folds, or leave out --id.",
        )
    return np.searchsorted(used, folds)

"""The columns that say how a row counts and where it goes: its id, its weight and its fold."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.keys import Grouping
from sgpnn_cli.tables.column import Column, combined, first, first_rows
from sgpnn_cli.tables.numbers import read_numbers
from sgpnn_cli.tables.text import name_order, shown


def read_ids(columns: Sequence[Column], keys: Grouping | None, keep_case: bool) -> np.ndarray:
    """Each row's id, in its first spelling. Rows without one share the id '', so that no split parts them."""
    if len(columns) == 1 and not keys and _are_serial_numbers(columns[0].cells):
        return columns[0].cells
    parts = [column.identities(keep_case) for column in columns]
    if keys:
        for column, part in zip(columns, parts, strict=True):
            keys.require_constant(column, part)
    codes = combined(parts)
    spellings = _joined_texts([column.distinct for column in columns], first_rows(codes))
    return spellings[codes[keys.first_lines] if keys else codes]


def comparable_ids(columns: Sequence[Column], keep_case: bool) -> np.ndarray:
    """Each row's id in a spelling that is the same in every file."""
    return _joined_texts([column.folded(keep_case) for column in columns], np.arange(len(columns[0].cells)))


def _joined_texts(columns: Sequence[tuple[np.ndarray, list[str]]], rows: np.ndarray) -> np.ndarray:
    """The cells of some rows as one text each, and '' where all are empty. Each column is its codes and texts."""
    parts = [np.array([*texts, ""], object)[codes[rows]] for codes, texts in columns]
    if len(parts) == 1:
        return parts[0]
    return np.array([", ".join(cells) if any(cells) else "" for cells in zip(*parts, strict=True)], object)


def _are_serial_numbers(cells: np.ndarray) -> bool:
    """Whether all cells are like `R-0017`, so that a million of them need no comparing of spellings."""
    try:
        digits = f"|{'|'.join(cells.tolist())}|".encode().translate(None, b"ABCDEFGHIJKLMNOPQRSTUVWXYZ_-")
    except (TypeError, UnicodeError):  # numbers, or an empty cell
        return False
    return b"||" not in digits and not digits.translate(None, b"0123456789|")


def read_weights(column: Column, keys: Grouping | None) -> np.ndarray:
    """How many rows each row stands for."""
    weights = read_numbers(column).values
    if not (weights >= 0).all():
        raise column.row_error(first(~(weights >= 0)), "a weight cannot be empty or negative. Write 0 to leave it out.")
    if not weights.any():
        raise InputError(f"{column.where}: every weight is 0, so there is nothing to learn.")
    if keys:
        keys.require_constant(column, weights)
    return weights[keys.first_lines] if keys else weights


def read_folds(
    column: Column, keys: Grouping | None, ids: np.ndarray | None, weights: np.ndarray | None, keep_case: bool
) -> np.ndarray:
    """Each row's fold, from 0 in the order of their names. Rows of weight 0 are to be left out, and count for none."""
    codes, names = column.folded(keep_case)
    if (codes < 0).any():
        raise column.row_error(first(codes < 0), "the fold is empty. Give every row one.")
    if keys:
        keys.require_constant(column, codes)
    lines = keys.first_lines if keys else np.arange(len(codes))
    places = np.argsort(name_order(names))[codes[lines]]
    used = np.unique(places if weights is None else places[weights > 0])
    if len(used) < 2:
        raise InputError(f"{column.where} has only one fold, and --fold needs two or more.")
    if ids is not None:
        _require_one_fold_per_id(column.take(lines), places, ids)
    return np.searchsorted(used, places)


def _require_one_fold_per_id(column: Column, folds: np.ndarray, ids: np.ndarray) -> None:
    same_id = Grouping(pd.factorize(ids)[0])
    apart = same_id.varies(folds) & (ids != "")
    if apart.any():
        row = first(apart)
        other = column.place(same_id.first_lines[same_id.codes[row]])
        raise column.row_error(
            row,
            f"the id {shown(ids[row])} is in another fold in {other}, so a model would be tested on an id that it "
            "has learnt. Correct the folds, or leave out --id.",
        )

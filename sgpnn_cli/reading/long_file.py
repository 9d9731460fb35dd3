"""A long-form file to predict for. It is held whole, since a key's lines may be anywhere.

The features of a row stand on each of its lines. Neighbouring lines that repeat them are a *run*, for which they are
kept once, so their memory grows with the number of keys.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.table import Columns, Table
from sgpnn_cli.tables.values import Cells


class LongFile(NamedTuple):
    """Columns with a cell for each line, columns with a cell for each run, and how many lines each run has."""

    lines: Columns
    runs: Columns
    run_lengths: np.ndarray


def read_long_file(table: Table, of_lines: Sequence[str], of_rows: Sequence[str], as_text: Collection[str]) -> LongFile:
    """The columns `of_lines` for each line, and those `of_rows`, which include the key, for each run."""
    line_parts: dict[str, list[Column]] = {name: [] for name in of_lines}
    run_parts: dict[str, list[Column]] = {name: [] for name in of_rows}
    run_lengths = []
    for block in table.blocks(list(line_parts | run_parts), as_text):
        starts_run = np.any([_changes(block[name].cells) for name in of_rows], axis=0)
        starts = np.flatnonzero(starts_run)
        run_lengths.append(np.diff(starts, append=len(starts_run)))
        for name, parts in line_parts.items():
            parts.append(block[name])
        for name, parts in run_parts.items():
            parts.append(block[name].take(starts))
    return LongFile(_joined(line_parts), _joined(run_parts), np.concatenate(run_lengths))


def _changes(cells: np.ndarray) -> np.ndarray:
    """Which cells differ from the one above, as the first does. Two empty cells are the same."""
    above, below = cells[:-1], cells[1:]
    differs = below != above
    differs[differs] = ~(pd.isna(above[differs]) & pd.isna(below[differs]))
    return np.r_[True, differs]


def _joined(parts: dict[str, list[Column]]) -> Columns:
    """Each column's parts as one column. `parts` is emptied on the way, to free their memory."""
    columns = {}
    any_column = next(iter(parts.values()), None)
    lines = np.concatenate([block.lines for block in any_column]) if any_column else np.empty(0, int)
    for name in list(parts):
        blocks = parts.pop(name)
        cells: list[Cells] = [block.cells for block in blocks]
        columns[name] = Column.of(name, cells, lines, blocks[0].conventions, blocks[0].declared)
    return columns

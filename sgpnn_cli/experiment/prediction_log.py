"""A run's out-of-fold predictions. They stay packed until they are written or read, since there may be millions."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from sgpnn_cli.datasets.conjoint import Data, sources_of
from sgpnn_cli.experiment.jobs import unpacked
from sgpnn_cli.experiment.results import PREDICTIONS
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import label_columns
from sgpnn_cli.spreadsheet import as_text

SplitKey = tuple[str, str, str, int, int]  # dataset, subgroup, method, repeat, fold


class PackedRanks(NamedTuple):
    """One subgroup's predictions: the columns `labels` of a job's packed `text`, which has `width` columns."""

    text: str
    width: int
    labels: slice

    def unpack(self) -> np.ndarray:
        return unpacked(self.text, self.width)[:, self.labels]


class PredictionLog:
    def __init__(self) -> None:
        self._splits: dict[SplitKey, tuple[Data, np.ndarray, PackedRanks]] = {}

    def add(self, key: SplitKey, data: Data, rows: np.ndarray, ranks: PackedRanks) -> None:
        """Keep the predictions for these `rows` of the source of `data` that has the key's subgroup."""
        self._splits[key] = data, rows, ranks

    def csv(self) -> Iterator[bytes]:
        """`predictions.csv` in pieces: a line for each test row of each split, and a column for each label.

        Formatting millions of cells one by one would take longer than the fits. So each distinct cell is encoded once,
        and a block of lines is put together from those bytes.
        """
        label_names, row_cells = cache(_label_names), cache(_row_cells)
        keys = sorted(self._splits)
        datasets = dict.fromkeys(self._splits[key][0] for key in keys)
        header = dict.fromkeys(name for data in datasets for names in label_names(data).values() for name in names)
        column_of = {name: column for column, name in enumerate(header)}
        yield ",".join(map(_cell, [*PREDICTIONS, *header])).encode() + b"\n"

        highest = max((len(group.levels or group.labels) for data in datasets for group in data.subgroups), default=0)
        rank_cells = _as_bytes([",", *(f",{rank}" for rank in range(1, highest + 1))])  # 0 is an empty cell
        for key in keys:
            data, rows, packed = self._splits[key]
            subgroup = key[1]
            columns = [column_of[name] for name in label_names(data)[subgroup]]
            key_cells = _as_bytes([",".join(map(_cell, key))])
            order = np.argsort(rows)
            rows, predicted = rows[order], packed.unpack()[order]
            for block in row_blocks(len(rows), len(header)):
                count = block.stop - block.start
                ranks = np.zeros((count, len(header)), int)
                ranks[:, columns] = predicted[block]
                cells = (
                    key_cells.repeat(count, axis=0),
                    row_cells(data, subgroup)[rows[block]],
                    rank_cells[ranks].reshape(count, -1),
                    np.full((count, 1), ord("\n"), np.uint8),
                )
                yield np.hstack(cells).tobytes().replace(b"\0", b"")


def _label_names(data: Data) -> dict[str, list[str]]:
    """Each subgroup's columns, named as in `Y`. A label called `id` or `fold` gets its subgroup in front."""
    names = label_columns(data.subgroups)
    sizes = [len(group.labels) for group in data.subgroups]
    return {
        group.name: [f"{group.name}.{name}" if name in PREDICTIONS else name for name in names[labels]]
        for group, labels in zip(data.subgroups, slices(sizes), strict=True)
    }


def _row_cells(data: Data, subgroup: str) -> np.ndarray:
    """The cells `row` and `id` for the rows of the source that has this subgroup."""
    source = next(source for source in sources_of(data) if any(group.name == subgroup for group in source.subgroups))
    ids = [""] * len(source) if source.groups is None else map(_cell, source.groups.tolist())
    are_voters = data is source and not source.X.shape[1] and source.lines is None  # see `splits.uncounted`
    rows = source.X.index if are_voters else range(len(source))
    return _as_bytes([f",{row},{name}" for row, name in zip(rows, ids, strict=True)])


def _cell(value: object) -> str:
    text = as_text(str(value))
    return '"{}"'.format(text.replace('"', '""')) if any(mark in text for mark in ',"\r\n') else text


def _as_bytes(texts: Sequence[str]) -> np.ndarray:
    """Texts × bytes, padded with zeros."""
    return np.array([text.encode() for text in texts]).view(np.uint8).reshape(len(texts), -1)

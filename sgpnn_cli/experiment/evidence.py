"""A run's out-of-fold predictions. They stay packed until they are written or read, since there may be millions."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from sgpnn_cli.datasets.conjoint import Data, sources_of
from sgpnn_cli.experiment.jobs import unpacked
from sgpnn_cli.experiment.results import PREDICTIONS
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import label_columns
from sgpnn_cli.spreadsheet import as_text

_BLOCK_ROWS = 10_000


class Evidence:
    """Called, it yields `predictions.csv` in pieces: a line per test row of each split, and a column per label."""

    def __init__(self) -> None:
        self._splits: dict[tuple[Any, ...], tuple[Any, ...]] = {}

    def add(self, place: tuple[Any, ...], data: Data, rows: np.ndarray, text: str, labels: int, at: slice) -> None:
        """The columns `at` of the packed `text` are the predictions for these `rows` of one source of `data`."""
        self._splits[place] = data, rows, text, labels, at

    def __call__(self) -> Iterator[bytes]:
        places = sorted(self._splits)
        labels_of, keys_of = cache(_label_names), cache(_row_keys)
        datasets = dict.fromkeys(self._splits[place][0] for place in places)
        names = dict.fromkeys(name for data in datasets for own in labels_of(data).values() for name in own)
        column = {name: i for i, name in enumerate(names)}
        yield ",".join(map(_cell, [*PREDICTIONS, *names])).encode() + b"\n"
        widest = max((len(group.levels or group.labels) for data in datasets for group in data.subgroups), default=0)
        numbers = _as_bytes([",", *(f",{rank}" for rank in range(1, widest + 1))])
        for place in places:
            data, rows, text, labels, at = self._splits[place]
            start = _as_bytes([",".join(map(_cell, place))])
            predicted, order = unpacked(text, labels)[:, at], np.argsort(rows)
            for block in np.split(order, range(_BLOCK_ROWS, len(order), _BLOCK_ROWS)):
                ranks = np.zeros((len(block), len(names)), int)
                ranks[:, [column[name] for name in labels_of(data)[place[1]]]] = predicted[block]
                cells = (
                    start.repeat(len(block), axis=0),
                    keys_of(data, place[1])[rows[block]],
                    numbers[ranks].reshape(len(block), -1),
                    np.full((len(block), 1), ord("\n"), np.uint8),
                )
                yield np.hstack(cells).tobytes().replace(b"\0", b"")


def _label_names(data: Data) -> dict[str, list[str]]:
    """Each subgroup's columns, named as in `Y`. A label called `id` or `fold` gets its subgroup in front."""
    names = label_columns(data.subgroups)
    return {
        group.name: [f"{group.name}.{name}" if name in PREDICTIONS else name for name in names[at]]
        for group, at in zip(data.subgroups, slices([len(group.labels) for group in data.subgroups]), strict=True)
    }


def _row_keys(data: Data, subgroup: str) -> np.ndarray:
    """The cells `row` and `id` for the rows of the source that has this subgroup."""
    source = next(source for source in sources_of(data) if any(group.name == subgroup for group in source.subgroups))
    ids = [""] * len(source) if source.groups is None else map(_cell, source.groups.tolist())
    is_product = len(sources_of(data)) > 1
    rows = range(len(source)) if source.X.shape[1] or is_product else source.X.index  # see `splits.uncounted`
    return _as_bytes([f",{row},{name}" for row, name in zip(rows, ids, strict=True)])


def _cell(value: object) -> str:
    text = as_text(str(value))
    return '"{}"'.format(text.replace('"', '""')) if any(mark in text for mark in ',"\r\n') else text


def _as_bytes(texts: Sequence[str]) -> np.ndarray:
    """Texts × bytes, padded with zeros. Whole blocks of lines are put together from these at once."""
    return np.array([text.encode() for text in texts]).view(np.uint8).reshape(len(texts), -1)

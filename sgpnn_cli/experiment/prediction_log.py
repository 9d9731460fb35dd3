"""A run's out-of-fold predictions. They stay packed until they are written or read, since there may be millions."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from sgpnn_cli.datasets.conjoint import Data, sources_of
from sgpnn_cli.experiment.jobs import unpacked
from sgpnn_cli.experiment.results import LONG_PREDICTIONS, PREDICTIONS
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Dataset, label_columns
from sgpnn_cli.spreadsheet import as_text
from sgpnn_cli.training.learners import why_no_columns

SplitKey = tuple[str, str, str, int, int]  # dataset, subgroup, method, repeat, fold


class Predicted(NamedTuple):
    """The packed `ranks` of some `rows` of a `source` of the `data`, in the `subgroup` of that number."""

    data: Data
    source: Dataset
    subgroup: int
    rows: np.ndarray
    ranks: str


def prediction_csv(splits: Mapping[SplitKey, Predicted]) -> Iterator[bytes]:
    """`predictions.csv` in pieces: a line for each test row of each split, and a column for each label.

    Data that cannot have such columns gets a line for each label on offer. Formatting millions of cells one by one
    would take longer than the fits. So each distinct cell is encoded once, and lines are joined from those bytes.
    """
    keys = sorted(splits)
    datasets = list(dict.fromkeys(splits[key].data for key in keys))
    long = {data for data in datasets if any(map(why_no_columns, sources_of(data)))}
    own_columns = LONG_PREDICTIONS if long else PREDICTIONS
    names_of = {data: _label_names(data, own_columns) for data in datasets if data not in long}
    labels = dict.fromkeys(name for each in names_of.values() for names in each.values() for name in names)
    header = [*own_columns, *labels]
    yield ",".join(map(_cell, header)).encode() + b"\n"

    column_of = {name: column for column, name in enumerate(header[len(PREDICTIONS) :])}
    row_cells, label_cells, rank_cells = cache(_row_cells), cache(_label_cells), cache(_rank_cells)
    for key in keys:
        data, source, index, rows, packed = splits[key]
        offer, order = source.offer.with_values(None).take(rows).subgroups(index), np.argsort(rows)
        ranks, offer = offer.of_rows(unpacked(packed), order), offer.take(order)
        key_cells, of_rows = _as_bytes([",".join(map(_cell, key))]), row_cells(source, source is data)[rows[order]]
        of_ranks = rank_cells(int(ranks.max()))
        if data in long:
            of_labels, ending = label_cells(source, index), _as_bytes(["," * len(labels) + "\n"])
            for at in row_blocks(len(ranks), len(header)):
                cells = of_rows[offer.rows[at]], of_labels[offer.labels[at]], of_ranks[ranks[at]]
                yield _joined(key_cells, *cells, ending)
        else:
            columns = np.array([column_of[name] for name in names_of[data][key[1]]])
            for at, table in _tables(offer, ranks, columns, len(header) - len(PREDICTIONS)):
                of_table = of_ranks.take(table, axis=0).reshape(len(table), -1)
                yield _joined(key_cells, of_rows[at], of_table, _as_bytes(["\n"]))


def _tables(offer: Offer, ranks: np.ndarray, columns: np.ndarray, width: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of rows, each with a table that has each label's rank in its one of the `columns`, and 0 elsewhere."""
    for rows in row_blocks(len(offer), width):
        lines = slice(*np.searchsorted(offer.rows, [rows.start, rows.stop]))
        table = np.zeros((rows.stop - rows.start, width), int)
        table[offer.rows[lines] - rows.start, columns[offer.labels[lines]]] = ranks[lines]
        yield rows, table


def _label_names(data: Data, taken: Sequence[str]) -> dict[str, list[str]]:
    """Each subgroup's columns, named as in `Y`. A label called `id` or `fold` gets its subgroup in front."""
    names = label_columns(data.subgroups)
    sizes = [len(group.labels) for group in data.subgroups]
    return {
        group.name: [f"{group.name}.{name}" if name in taken else name for name in names[labels]]
        for group, labels in zip(data.subgroups, slices(sizes), strict=True)
    }


def _row_cells(source: Dataset, is_alone: bool) -> np.ndarray:
    """The cells `row` and `id` for each row."""
    ids = [""] * len(source) if source.groups is None else map(_cell, source.groups.tolist())
    are_voters = is_alone and not source.X.shape[1] and source.lines is None  # see `splits.uncounted`
    rows = source.X.index if are_voters else range(len(source))
    return _as_bytes([f",{row},{name}" for row, name in zip(rows, ids, strict=True)])


def _label_cells(source: Dataset, subgroup: int) -> np.ndarray:
    return _as_bytes([f",{_cell(label)}" for label in source.subgroups[subgroup].labels])


def _rank_cells(highest: int) -> np.ndarray:
    """The rank 0 is an empty cell."""
    return _as_bytes([",", *(f",{rank}" for rank in range(1, highest + 1))])


def _joined(*cells: np.ndarray) -> bytes:
    """The text of lines, from tables of lines × bytes. A table of one line holds for all."""
    lines = max(map(len, cells))
    return np.hstack([np.broadcast_to(each, (lines, each.shape[1])) for each in cells]).tobytes().replace(b"\0", b"")


def _cell(value: object) -> str:
    text = as_text(str(value))
    return '"{}"'.format(text.replace('"', '""')) if any(mark in text for mark in ',"\r\n') else text


def _as_bytes(texts: Sequence[str]) -> np.ndarray:
    """Texts × bytes, padded with zeros."""
    return np.array([text.encode() for text in texts]).view(np.uint8).reshape(len(texts), -1)

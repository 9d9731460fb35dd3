"""A run's out-of-fold predictions. They stay packed until they are written or read, since there may be millions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from sgpnn_cli.datasets.conjoint import Data, sources_of
from sgpnn_cli.experiment.jobs import unpacked
from sgpnn_cli.experiment.results import LONG_PREDICTIONS, PREDICTIONS
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.forms import slices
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

    Data that cannot have such columns gets a line for each label on offer. pandas would format millions of cells one by
    one, which takes longer than the fits. So each distinct cell is made once, and lines are joined from those texts.
    """
    keys = sorted(splits)
    datasets = list(dict.fromkeys(splits[key].data for key in keys))
    long = {data for data in datasets if any(map(why_no_columns, sources_of(data)))}
    own_columns = LONG_PREDICTIONS if long else PREDICTIONS
    names_of = {data: _label_names(data, own_columns) for data in datasets if data not in long}
    labels = dict.fromkeys(name for each in names_of.values() for names in each.values() for name in names)
    header = [*own_columns, *labels]
    yield _lines([map(_cell, header)])
    row_cells, label_cells = cache(_row_cells), cache(_label_cells)
    for key in keys:
        data, source, index, rows, packed = splits[key]
        offer, ranks = source.offer.with_values(None).take(rows).subgroups(index), unpacked(packed)
        key_cells, order = ",".join(map(_cell, key)), np.argsort(rows)
        rank_cells = np.array([str(rank or "") for rank in range(ranks.max() + 1)], object)  # 0 is no rank
        for at in row_blocks(len(rows), len(header)):
            block, block_ranks = offer.take(order[at]), offer.of_rows(ranks, order[at])
            starts = key_cells + row_cells(source, source is data)[rows[order[at]]]  # each line up to its `id`
            if data in long:
                starts = starts[block.rows]
                columns = {"label": label_cells(source, index)[block.labels], "rank": rank_cells[block_ranks]}
            else:
                table = rank_cells[block.table(block_ranks, 0)]
                columns = dict(zip(names_of[data][key[1]], table.T, strict=True))
            rest = (columns.get(name, repeat("")) for name in header[len(PREDICTIONS) :])
            yield _lines(zip(starts, *rest, strict=False))


def _lines(rows: Iterable[Iterable[str]]) -> bytes:
    return "\n".join(map(",".join, rows)).encode() + b"\n"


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
    return np.array([f",{row},{name}" for row, name in zip(rows, ids, strict=True)], object)


def _label_cells(source: Dataset, subgroup: int) -> np.ndarray:
    return np.array(list(map(_cell, source.subgroups[subgroup].labels)), object)


def _cell(value: object) -> str:
    text = as_text(str(value))
    return '"{}"'.format(text.replace('"', '""')) if any(mark in text for mark in ',"\r\n') else text

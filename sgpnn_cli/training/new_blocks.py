"""A block of rows to predict for, from the reader of new files or from a `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Dataset, Subgroup, id_column, spread_lines
from sgpnn_cli.reading.new_rows import Expected, FileLines, NewRows
from sgpnn_cli.tables.text import fold
from sgpnn_cli.training.rows import PredictionRows


class NewBlock(NamedTuple):
    """Rows, with what the table needs to name them.

    Attributes
    ----------
    subgroups : the model's, with the labels that training did not see at their ends.
    new_labels : where each of those stands. Further places of nameless alternatives are not among them.
    echo : the id and key columns, as typed.
    file_lines : the row and label of each line, if the file is long form.
    """

    rows: PredictionRows
    subgroups: Sequence[Subgroup]
    new_labels: dict[str, str]
    echo: dict[str, np.ndarray]
    file_lines: FileLines | None = None


def file_block(read: NewRows, expected: Expected, with_ids: bool) -> NewBlock:
    """A block that the reader gave. Ids and keys take time to fold, and only a history needs them."""
    ranks, scores = _answers(read)
    ids, keys = (read.ids, read.keys) if with_ids else (None, None)
    if expected.recipe.layout.id and not read.id_columns:
        ids = None  # the key must not stand in, or trip 7 would get the history of person 7
    rows = PredictionRows(read.X, read.offer, ranks, scores, read.weights, ids, keys)
    subgroups = [replace(group, labels=labels) for group, labels in zip(expected.subgroups, read.labels, strict=True)]
    return NewBlock(rows, subgroups, read.new_labels, read.echo, read.file_lines)


def _answers(read: NewRows) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The true ranks and scores of all subgroups, side by side. None if the file has none."""
    if not read.truth:
        return None, None
    ranks, scores = [], []
    for index, size in enumerate(read.offer.sizes):
        unknown = np.broadcast_to(np.nan, (len(read.X), size))
        truth = read.truth.get(index)
        ranks.append(unknown if truth is None else truth.ranks)
        scores.append(unknown if truth is None or truth.scores is None else truth.scores)
    if len(ranks) == 1:  # no copy: with hundreds of labels, these are the largest arrays of all
        return ranks[0], scores[0]
    return np.hstack(ranks), np.hstack(scores)


def dataset_block(data: Dataset, expected: Expected) -> NewBlock:
    """A whole dataset, with its labels moved to the model's columns."""
    if len(data.subgroups) != len(expected.subgroups):
        raise InputError(
            f"{data.name} has {len(data.subgroups)} subgroups, but the model has {len(expected.subgroups)}."
        )
    subgroups = []
    new_labels: dict[str, str] = {}
    for trained, given in zip(expected.subgroups, data.subgroups, strict=True):
        further = [label for label in given.labels if label not in trained.labels]
        subgroups.append(replace(trained, labels=(*trained.labels, *further)))
        if not trained.nameless:
            new_labels |= dict.fromkeys(further, f"in {data.name}")
    sizes = [len(group.labels) for group in subgroups]
    columns = _columns_among(data.subgroups, subgroups)

    offered = np.zeros((len(data), sum(sizes)), bool)
    offered[:, columns] = data.offer.cells(len(data))
    lines = None if data.lines is None else replace(data.lines, labels=columns[data.lines.labels])
    offer = Offer(sizes, offered, lines, data.offer.nameless)
    ranks, scores = np.full((2, *offered.shape), np.nan)
    ranks[:, columns] = data.ranks
    if data.raw_scores is not None:
        scores[:, columns] = data.raw_scores

    layout = expected.recipe.layout
    ids, echo = None, {}
    if data.groups is not None:
        ids = np.array([fold(str(name), layout.keep_case) for name in data.groups.tolist()], object)
        echo = {id_column(layout.id): data.groups}
    rows = PredictionRows(
        _features(data, offer, subgroups, expected), offer, ranks, scores, data.weights, ids, keys=None
    )
    return NewBlock(rows, subgroups, new_labels, echo)


def _columns_among(given: Sequence[Subgroup], subgroups: Sequence[Subgroup]) -> np.ndarray:
    """The column of each `given` label, among the labels of `subgroups`."""
    columns = []
    for old, new, at in zip(given, subgroups, slices([len(group.labels) for group in subgroups]), strict=True):
        columns.append(at.start + pd.Index(new.labels).get_indexer(pd.Index(old.labels)))
    return np.concatenate(columns)


def _features(data: Dataset, offer: Offer, subgroups: Sequence[Subgroup], expected: Expected) -> pd.DataFrame:
    """The model's features. A method that does not read lines has a column for each line feature and label."""
    X, names = data.X, expected.features.names
    if offer.lines is not None and expected.wide_names:
        wide_columns, _ = spread_lines(offer.lines, len(data), subgroups)
        X = pd.concat([X, pd.DataFrame(wide_columns, X.index)], axis=1)
    if missing := [name for name in names if name not in X.columns]:
        raise InputError(f"{data.name} lacks features that the model needs: {listed(missing)}.")
    return X[names].reset_index(drop=True)

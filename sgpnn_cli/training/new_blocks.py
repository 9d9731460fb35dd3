"""A block of rows to predict for, from the reader of new files or from a `Dataset`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Dataset, Subgroup, id_column, spread_lines
from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.reading.features.molecules import structure
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.new_answers import NewAnswers
from sgpnn_cli.reading.new_rows import NewFile
from sgpnn_cli.reading.row_identity import joined_texts
from sgpnn_cli.reading.rows import Rows
from sgpnn_cli.tables.text import fold
from sgpnn_cli.training.rows import PredictionRows

_LINES_NAMED = 3  # in a message about a new label


class FileLines(NamedTuple):
    """For each line of long form that names a label, in file order: its row, its label and its position, from 0."""

    rows: np.ndarray
    labels: np.ndarray
    positions: np.ndarray


class NewBlock(NamedTuple):
    """Rows, with what the table needs to name them.

    Attributes
    ----------
    subgroups : the model's, with the labels that training did not see at their ends.
    new_labels : where each of those stands. Further places of nameless alternatives are not among them.
    echo : the id and key columns, as the user gave them.
    file_lines : the row and label of each line, if the file is long form.
    """

    rows: PredictionRows
    subgroups: Sequence[Subgroup]
    new_labels: dict[str, str]
    echo: dict[str, Any]
    file_lines: FileLines | None = None


def file_blocks(file: NewFile, answers: NewAnswers, with_ids: bool) -> Iterator[NewBlock]:
    """Ids and keys take time to fold, and only a history and people need them."""
    expected, layout = file.expected, file.expected.layout
    for read, echo in file:
        listing, subgroups = read.listing, list(expected.subgroups)
        new_labels, file_lines = {}, None
        if listing:
            for index in np.flatnonzero(list(map(layout.is_listed, layout.groups))):
                labels = tuple(dict.fromkeys([*subgroups[index].labels, *listing.names]))
                subgroups[index] = replace(subgroups[index], labels=labels)
            new = np.unique(listing.labels[listing.labels >= len(expected.listed_labels)])
            new_labels = {} if layout.nameless else {listing.names[label]: _places(listing, label) for label in new}
        if listing and layout.long_key and len(named := np.flatnonzero(listing.labels >= 0)):
            file_lines = FileLines(listing.rows[named], listing.labels[named], named)
            if len(named) < len(listing.labels):
                file.notes.append(f"{file.table.file}: no label stands in {_places(listing, -1)}.")
        offer = read.offer(subgroups)
        truth, weights = answers.of(read, subgroups)
        ranks, scores = _side_by_side(truth, len(read.X), offer.sizes)
        keys = _comparable(read, layout.long_key) if with_ids else None
        # The key does not stand in for an absent id, or trip 7 would get the history of person 7.
        ids = _comparable(read, layout.id) if with_ids and layout.id else keys
        rows = PredictionRows(_features(read.X, offer, subgroups, expected), offer, ranks, scores, weights, ids, keys)
        yield NewBlock(rows, subgroups, new_labels, echo, file_lines)


def _places(listing: Listing, label: int) -> str:
    """Where a label stands in the file, such as `lines 7, 9`."""
    numbers = [str(line) for line in np.unique(listing.column.lines[listing.labels == label])]
    plural = "s" if len(numbers) > 1 else ""
    return f"{listing.column.conventions.row}{plural} {listed(numbers, _LINES_NAMED)}"


def _comparable(read: Rows, names: Sequence[str]) -> np.ndarray | None:
    """Each row's cells in some columns, as text that is the same in every file. None if the file lacks one."""
    if not names or not read.of_rows.keys() >= set(names):
        return None
    columns = [(name, *read.of_rows[name].distinct) for name in names]
    return joined_texts([(codes, _as_keys(texts, name, read.layout)) for name, codes, texts in columns])


def _as_keys(texts: Sequence[str], column: str, layout: Layout) -> list[str]:
    """A molecule is known by its structure."""
    if column in layout.smiles:
        return [structure(text) or text for text in texts]
    return [fold(text, layout.keep_case) for text in texts]


def _side_by_side(
    truth: Mapping[int, Labels], rows: int, sizes: Sequence[int]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The true ranks and scores of all subgroups. None if the file has none."""
    if not truth:
        return None, None
    ranks, scores = np.full((2, rows, sum(sizes)), np.nan)
    for index, labels in truth.items():
        at = slices(sizes)[index]
        ranks[:, at], scores[:, at] = labels.ranks, np.nan if labels.scores is None else labels.scores
    return ranks, scores


def dataset_block(data: Dataset, expected: Expected) -> NewBlock:
    """A whole dataset, with its labels moved to the model's columns."""
    ids, echo = None, {}
    if data.groups is not None:
        name = id_column(expected.layout.id)
        ids = np.array(_as_keys(data.groups.astype(str).tolist(), name, expected.layout), object)
        echo = {name: data.groups}
    if not expected.subgroups:  # a table of people
        X = _features(data.X, Offer(()), (), expected)
        return NewBlock(PredictionRows(X, Offer(()), weights=data.weights, ids=ids), (), {}, echo)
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

    X = _features(data.X, offer, subgroups, expected)
    rows = PredictionRows(X, offer, ranks, scores, data.weights, ids)
    return NewBlock(rows, subgroups, new_labels, echo)


def _columns_among(given: Sequence[Subgroup], subgroups: Sequence[Subgroup]) -> np.ndarray:
    """The column of each `given` label, among the labels of `subgroups`."""
    columns = []
    for old, new, at in zip(given, subgroups, slices([len(group.labels) for group in subgroups]), strict=True):
        columns.append(at.start + pd.Index(new.labels).get_indexer(pd.Index(old.labels)))
    return np.concatenate(columns)


def _features(X: pd.DataFrame, offer: Offer, subgroups: Sequence[Subgroup], expected: Expected) -> pd.DataFrame:
    """The model's features. A method that does not read lines has a column for each line feature and label."""
    names = expected.feature_names
    if offer.lines is not None and expected.wide_names:
        wide_columns, _ = spread_lines(offer.lines, len(X), subgroups)
        X = pd.concat([X, pd.DataFrame(wide_columns, X.index)], axis=1)
    positions = {name: position for position, name in enumerate(X.columns.tolist())}
    if missing := [name for name in names if name not in positions]:
        raise InputError(f"The data lacks features that the model needs: {listed(missing)}.")
    if list(positions) != names:
        X = X.take([positions[name] for name in names], axis=1)
    return X.reset_index(drop=True)

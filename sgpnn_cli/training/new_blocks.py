"""A block of rows to predict for, from the reader of new files or from a `Dataset`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Dataset, Subgroup, id_column, spread_lines
from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.reading.features.molecules import structure
from sgpnn_cli.reading.labels.listing import UNNAMED, Listing
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.new_answers import NewAnswers
from sgpnn_cli.reading.new_rows import NewFile
from sgpnn_cli.reading.row_identity import joined_texts
from sgpnn_cli.reading.rows import Rows
from sgpnn_cli.tables.text import fold
from sgpnn_cli.training.rows import PredictionRows

_LINES_NAMED = 3  # in a message about a new label


class NewBlock(NamedTuple):
    """Rows, with what the table needs to name them.

    Attributes
    ----------
    subgroups : the model's, with the labels that training did not see at their ends.
    echo : the id and key columns, as the user gave them.
    new_labels : the names of those labels. Further alternatives without names are not among them.
    where : says where a new label stands, such as `lines 7, 9`. That takes a pass over the lines.
    """

    rows: PredictionRows
    subgroups: Sequence[Subgroup]
    echo: dict[str, Any]
    new_labels: Sequence[str] = ()
    where: Callable[[str], str] = str


def file_blocks(file: NewFile, answers: NewAnswers, with_ids: bool) -> Iterator[NewBlock]:
    """Ids, keys and times take a while to read, and only a history and people need them."""
    expected, layout = file.expected, file.expected.layout
    for read, echo in file:
        listing, subgroups = read.listing, list(expected.subgroups)
        new_labels: Sequence[str] = ()
        if listing:
            for index in np.flatnonzero(list(map(layout.is_listed, layout.groups))):
                labels = tuple(dict.fromkeys([*subgroups[index].labels, *listing.names]))
                subgroups[index] = replace(subgroups[index], labels=labels)
            new_labels = () if layout.nameless else listing.names[len(expected.listed_labels) :]
            if layout.long_key and 0 < np.count_nonzero(listing.labels == UNNAMED) < len(listing.labels):
                file.notes.append(f"{file.table.file}: no label stands in {_where(listing, None)}.")
        offer = read.offer(subgroups)
        ranks, scores, weights = answers.of(read, subgroups)
        positions = read.file_positions(subgroups) if listing and layout.long_key else None
        keys = _comparable(read, layout.long_key) if with_ids else None
        # The key does not stand in for an absent id, or trip 7 would get the history of person 7.
        ids = _comparable(read, layout.id) if with_ids and layout.id else keys
        times = read.times() if with_ids and ranks is not None else None
        X = _features(read.X, offer, subgroups, expected)
        rows = PredictionRows(X, offer, ranks, scores, weights, ids, keys, positions, times)
        yield NewBlock(rows, subgroups, echo, new_labels, partial(_where, listing) if listing else str)


def _where(listing: Listing, name: str | None) -> str:
    """Where a label stands in the file, or where none does."""
    label = UNNAMED if name is None else listing.names.index(name)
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


def dataset_block(data: Dataset, expected: Expected) -> NewBlock:
    """A whole dataset, with its labels numbered as the model's."""
    ids, echo = None, {}
    if data.groups is not None:
        name = id_column(expected.layout.id)
        ids = np.array(_as_keys(data.groups.astype(str).tolist(), name, expected.layout), object)
        echo = {name: data.groups}
    if not expected.subgroups:  # a table of people
        offer = Offer((), len(data))
        X = _features(data.X, offer, (), expected)
        return NewBlock(PredictionRows(X, offer, weights=data.weights, ids=ids), (), echo)
    if len(data.subgroups) != len(expected.subgroups):
        raise InputError(
            f"{data.name} has {len(data.subgroups)} subgroups, but the model has {len(expected.subgroups)}."
        )
    pairs = list(zip(expected.subgroups, data.subgroups, strict=True))
    subgroups = [replace(old, labels=tuple(dict.fromkeys([*old.labels, *given.labels]))) for old, given in pairs]
    sizes = [len(group.labels) for group in subgroups]
    numbers, new_labels = [], []
    for (old, given), group, labels in zip(pairs, subgroups, slices(sizes), strict=True):
        numbers.append(labels.start + pd.Index(group.labels).get_indexer(pd.Index(given.labels)))
        new_labels += [] if old.nameless else list(group.labels[len(old.labels) :])

    scores = np.full_like(data.line_ranks, np.nan) if data.line_scores is None else data.line_scores
    rows = PredictionRows(data.X, data.offer, data.line_ranks, scores, data.weights, ids, times=data.times)
    rows = rows.renumbered(np.concatenate(numbers), sizes)
    rows = replace(rows, X=_features(data.X, rows.offer, subgroups, expected))
    return NewBlock(rows, subgroups, echo, new_labels, lambda _: f"in {data.name}")


def _features(X: pd.DataFrame, offer: Offer, subgroups: Sequence[Subgroup], expected: Expected) -> pd.DataFrame:
    """The model's features. A method that does not read lines has a column for each line feature and label."""
    names = expected.feature_names
    if offer.values is not None and expected.wide_names:
        wide_columns, _ = spread_lines(offer, subgroups)
        X = pd.concat([X, pd.DataFrame(wide_columns, X.index)], axis=1)
    positions = {name: position for position, name in enumerate(X.columns.tolist())}
    if missing := [name for name in names if name not in positions]:
        raise InputError(f"The data lacks features that the model needs: {listed(missing)}.")
    if list(positions) != names:
        X = X.take([positions[name] for name in names], axis=1)
    return X.reset_index(drop=True)

"""Changing what new rows have on offer: `--labels` and `--all-labels`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Lines, Offer, joined_lines
from sgpnn_cli.reading.dataset import Subgroup
from sgpnn_cli.tables.text import fold_name
from sgpnn_cli.training.rows import PredictionRows


def with_all_labels(rows: PredictionRows) -> PredictionRows:
    """The rows with every label on offer."""
    if rows.offer.offers_all:
        return rows
    lines = _completed(rows.offer, np.arange(sum(rows.offer.sizes)))
    return rows.with_lines(lines, np.arange(len(lines)))


def with_labels(rows: PredictionRows, named: np.ndarray) -> PredictionRows:
    """The rows with the labels of a mask on offer. A subgroup without any of them keeps its offer.

    With line features, a row offers only those that it has a line for: there is no price to judge the others by.
    """
    offer = rows.offer
    lines = _completed(offer, np.flatnonzero(named)) if offer.values is None else offer.lines
    is_restricted = np.repeat([named[labels].any() for labels in slices(offer.sizes)], offer.sizes)
    return rows.with_lines(lines, np.flatnonzero((named | ~is_restricted)[lines.labels]))


def _completed(offer: Offer, labels: np.ndarray) -> Lines:
    """The offer's lines, and then one for each of the `labels` that a row lacks.

    That has no place, its row's mean of each number, such as the price, and the other values of the row's first line.
    """
    width = sum(offer.sizes)
    cells = (width * np.arange(len(offer))[:, None] + labels).ravel()
    rows, labels = np.divmod(cells[~np.isin(cells, width * offer.rows + offer.labels)], width)
    guesses = None
    if offer.values is not None:
        by_row = offer.values.groupby(offer.rows)
        guesses = by_row.first().assign(**by_row[offer.values.select_dtypes("number").columns].mean()).reindex(rows)
    return joined_lines([offer.lines, Lines(rows, labels, guesses)])


def named_labels(subgroups: Sequence[Subgroup], names: Sequence[str]) -> np.ndarray:
    """For each label, whether `names` has it, as `label` or `subgroup.label`.

    An exact spelling goes first, since `CO` and `Co` may both be labels.
    """
    labels = [(group, label) for group in subgroups for label in group.labels]

    @cache
    def numbers(spelt: Callable[[str], str]) -> dict[str, list[int]]:
        found = defaultdict(list)
        for number, (group, label) in enumerate(labels):
            for spelling in () if group.levels else (label, f"{group.name}.{label}"):
                found[spelt(spelling)].append(number)
        return found

    named = np.zeros(len(labels), bool)
    for name in names:
        matches = numbers(str).get(name) or numbers(fold_name).get(fold_name(name))
        if not matches:
            valid = [label for group, label in labels if not group.levels]
            raise InputError(f"--labels names '{name}', which is no label of the model. {suggest(name, valid)}")
        named[matches] = True
    return named

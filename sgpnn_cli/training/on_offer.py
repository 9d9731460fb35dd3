"""Changing what new rows have on offer: `--labels`, `--all-labels`, and labels that training never saw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Lines, Offer
from sgpnn_cli.reading.dataset import Subgroup
from sgpnn_cli.tables.text import fold_name


def narrowed(offer: Offer, offered: np.ndarray) -> Offer:
    """The offer of just the cells `offered`. The lines of other cells are dropped."""
    lines = offer.lines
    if lines is not None:
        kept = np.flatnonzero(offered[lines.rows, lines.labels])
        lines = Lines(lines.rows[kept], lines.labels[kept], lines.values.take(kept))
    return replace(offer, offered=offered, lines=lines)


def with_all_labels(offer: Offer, rows: int) -> Offer:
    """The offer of every label in every row.

    A label that had no line gets one with its row's mean of each number, such as the price, and with the other values
    of the row's first line.
    """
    if offer.lines is None:
        return replace(offer, offered=None)
    lines, width = offer.lines, sum(offer.sizes)
    cells, with_line = np.arange(rows * width), lines.rows * width + lines.labels
    by_row = lines.values.groupby(lines.rows)
    usual = by_row.first().assign(**by_row[lines.values.select_dtypes("number").columns].mean())
    guesses = usual.reindex(cells // width).set_axis(cells)
    values = pd.concat([lines.values.set_axis(with_line), guesses.drop(with_line)]).sort_index()
    return replace(offer, offered=None, lines=Lines(cells // width, cells % width, values))


def with_labels(offer: Offer, rows: int, subgroups: Sequence[Subgroup], names: Sequence[str]) -> Offer:
    """The offer of the labels that are named, as `label` or `subgroup.label`. Other subgroups keep their offer.

    With line features, a row offers only those that it has a line for: there is no price to judge the others by.
    """
    named = _named_labels(subgroups, names)
    offered = offer.cells(rows).copy()
    for at in slices(offer.sizes):
        if named[at].any():
            offered[:, at] = named[at] if offer.lines is None else offered[:, at] & named[at]
    return narrowed(offer, offered)


def _named_labels(subgroups: Sequence[Subgroup], names: Sequence[str]) -> np.ndarray:
    """For each label, whether `names` has it. An exact spelling goes first, since `CO` and `Co` may both be labels."""
    spellings = [
        () if group.levels else (label, f"{group.name}.{label}") for group in subgroups for label in group.labels
    ]
    folded = [tuple(map(fold_name, pair)) for pair in spellings]
    named = np.zeros(len(spellings), bool)
    for name in names:
        matches = [i for i, pair in enumerate(spellings) if name in pair]
        matches = matches or [i for i, pair in enumerate(folded) if fold_name(name) in pair]
        if not matches:
            labels = [pair[0] for pair in spellings if pair]
            raise InputError(f"--labels names '{name}', which is no label of the model. {suggest(name, labels)}")
        named[matches] = True
    return named


def resized(values: np.ndarray, old_sizes: Sequence[int], sizes: Sequence[int], fill: float) -> np.ndarray:
    """Rows × labels, with each subgroup cut to its new size, or filled up to it."""
    result = np.full((len(values), sum(sizes)), fill, values.dtype)
    new_columns = _new_columns(old_sizes, sizes)
    result[:, new_columns[new_columns >= 0]] = values[:, new_columns >= 0]
    return result


def resized_offer(offer: Offer, rows: int, sizes: Sequence[int]) -> Offer:
    """The offer with each subgroup cut to its new size, or filled up with labels that are not on offer."""
    if tuple(sizes) == tuple(offer.sizes):
        return offer
    new_columns = _new_columns(offer.sizes, sizes)
    offered = offer.cells(rows) & (new_columns >= 0)
    lines = narrowed(offer, offered).lines
    if lines is not None:
        lines = replace(lines, labels=new_columns[lines.labels])
    return Offer(tuple(sizes), resized(offered, offer.sizes, sizes, False), lines, offer.nameless)


def _new_columns(old_sizes: Sequence[int], sizes: Sequence[int]) -> np.ndarray:
    """Each old label's column among the new ones, or -1 if it is cut off."""
    blocks = []
    for old_size, at in zip(old_sizes, slices(sizes), strict=True):
        columns = at.start + np.arange(old_size)
        blocks.append(np.where(columns < at.stop, columns, -1))
    return np.concatenate(blocks)

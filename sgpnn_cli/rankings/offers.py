"""What each row has on offer: which labels, and the features of each row and label together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.forms import slices


@dataclass(frozen=True, eq=False)
class Lines:
    """Features of a row and a label together, such as a price. Line i describes label `labels[i]` in row `rows[i]`.

    Labels count through the subgroups, as the columns of the ranks do. Lines are sorted by row, and each label on offer
    has exactly one. `values` has a row per line: a DataFrame as it was read, or an array once it is encoded.
    """

    rows: np.ndarray
    labels: np.ndarray
    values: Any

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray) -> "Lines":
        """The lines of some rows, which are numbered anew from 0. A row may be taken twice."""
        starts = np.searchsorted(self.rows, rows)
        counts = np.searchsorted(self.rows, rows, side="right") - starts
        new_starts = np.cumsum(counts) - counts
        lines = np.arange(counts.sum()) + np.repeat(starts - new_starts, counts)
        return Lines(np.repeat(np.arange(len(rows)), counts), self.labels[lines], self.values.take(lines, axis=0))

    def numbers(self, shape: tuple[int, ...]) -> np.ndarray:
        """Rows × labels: the number of each cell's line, or -1."""
        numbers = np.full(shape, -1, np.int32)
        numbers[self.rows, self.labels] = np.arange(len(self))
        return numbers

    def of_labels(self, labels: slice) -> "Lines":
        """The lines of a run of labels, which are numbered anew from 0."""
        lines = np.flatnonzero((self.labels >= labels.start) & (self.labels < labels.stop))
        return Lines(self.rows[lines], self.labels[lines] - labels.start, self.values.take(lines, axis=0))


@dataclass(frozen=True, eq=False)
class Offer:
    """The labels that some rows can choose from, in subgroups of `sizes` labels.

    `offered` is rows × labels, or None where every row offers all. Each label that a row ranks is on offer. `nameless`
    labels are mere places in a row's list, known only by their lines. New rows with lines may have larger `sizes` than
    training had: the further labels stand at the end of their subgroup.
    """

    sizes: Sequence[int]
    offered: np.ndarray | None = None
    lines: Lines | None = None
    nameless: bool = False

    def check(self, rows: int) -> None:
        """Raise `InputError` unless this can be the offer of so many rows."""
        wrong_table = self.offered is not None and self.offered.shape != (rows, sum(self.sizes))
        wrong_lines = self.lines is not None and self.lines.rows.max(initial=0) >= rows
        if wrong_table or wrong_lines:
            raise InputError(f"The offer is not that of these {rows:,} rows. Take both from one dataset.")

    def cells(self, rows: int) -> np.ndarray:
        """Rows × labels: what is on offer, also where that is everything."""
        return np.ones((rows, sum(self.sizes)), bool) if self.offered is None else self.offered

    def shares(self, values: np.ndarray) -> np.ndarray:
        """Rows × labels of positive values, scaled to add up to 1 over each subgroup's offer, and 0 outside it."""
        if self.offered is not None:
            values = np.where(self.offered, np.maximum(values, np.finfo(float).tiny), 0)
        totals = np.add.reduceat(values, [labels.start for labels in slices(self.sizes)], axis=1)
        return values / np.repeat(np.where(totals == 0, 1, totals), self.sizes, axis=1)

    def take(self, rows: np.ndarray) -> "Offer":
        """The offer of some rows, given by their numbers."""
        offered = None if self.offered is None else self.offered[rows]
        lines = None if self.lines is None else self.lines.take(rows)
        return Offer(self.sizes, offered, lines, self.nameless)

    def subgroup(self, index: int) -> "Offer":
        return self.subgroups(slice(index, index + 1))

    def labels_of(self, subgroups: slice) -> slice:
        """The columns of a run of subgroups."""
        columns = slices(self.sizes)[subgroups]
        return slice(columns[0].start, columns[-1].stop)

    def subgroups(self, subgroups: slice) -> "Offer":
        """The offer of a run of subgroups."""
        labels = self.labels_of(subgroups)
        offered = None if self.offered is None else self.offered[:, labels]
        lines = None if self.lines is None else self.lines.of_labels(labels)
        return Offer(tuple(self.sizes[subgroups]), offered, lines, self.nameless)


def chances(utilities: np.ndarray, offered: np.ndarray | None = None) -> np.ndarray:
    """The softmax along the last axis, over the labels on offer. The others get 0."""
    if offered is not None:
        utilities = np.where(offered, utilities, -np.inf)
    best = utilities.max(axis=-1, keepdims=True)
    worths = np.exp(utilities - np.where(np.isneginf(best), 0, best))
    return worths / np.maximum(worths.sum(axis=-1, keepdims=True), 1)  # the best label's worth is 1, if there is one

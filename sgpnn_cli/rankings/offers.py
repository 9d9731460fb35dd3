"""What each row has on offer, as a list of lines.

Ranks, scores and predictions are flat arrays with a value for each line. An `Offer` says which row and label each value
belongs to, and applies the functions that were written for tables of rows × labels.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.blocks import run_items, run_starts
from sgpnn_cli.rankings.forms import slices

# The key in the `attrs` of a dataset's `X` that says that its rows have lines too. Its value tells datasets apart.
HAS_LINES = "sgpnn lines"
MAX_TABLE_CELLS = 500_000_000
_MOST_TABLE_LABELS = 1000  # beyond this, a table of all their pairs takes too long
_SMALL_TABLE, _CELLS_PER_LINE = 1_000_000, 20  # a larger table is worth making only if it is not nearly empty


@dataclass(frozen=True, eq=False)
class Lines:
    """Line i puts the label `labels[i]` on offer in row `rows[i]`. They are sorted by row, and then by label.

    Labels count through the subgroups, and a row may have one twice. `values` has the line features, if there are any:
    a DataFrame as it was read, or an array once it is encoded. `places` says in which of the file's columns each line
    stood, from 0, where that is a feature. A line without a place has −1.
    """

    rows: np.ndarray
    labels: np.ndarray
    values: Any = None
    places: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, lines: np.ndarray) -> "Lines":
        """Some lines, given by their numbers. Their rows and labels keep theirs."""
        values = None if self.values is None else self.values.take(lines, axis=0)
        return Lines(self.rows[lines], self.labels[lines], values, None if self.places is None else self.places[lines])

    def in_order(self) -> tuple["Lines", np.ndarray]:
        """Lines whose rows or labels have changed, sorted again, and the number that each had before."""
        order = np.lexsort((self.labels, self.rows))
        lines = self.at(order)
        return replace(lines, values=None if lines.values is None else lines.values.reset_index(drop=True)), order


def joined_lines(parts: Sequence[Lines]) -> Lines:
    """One part after the other. Features and places that a part lacks are empty there."""
    values = places = None
    if any(part.values is not None for part in parts):
        frames = [pd.DataFrame(index=range(len(part))) if part.values is None else part.values for part in parts]
        values = pd.concat(frames, ignore_index=True)
    if any(part.places is not None for part in parts):
        places = np.concatenate([np.full(len(part), -1) if part.places is None else part.places for part in parts])
    rows, labels = np.concatenate([part.rows for part in parts]), np.concatenate([part.labels for part in parts])
    return Lines(rows, labels, values, places)


class Block(NamedTuple):
    """The `rows` that have equally many lines in a `subgroup`, and the numbers of those `lines` as a table."""

    subgroup: int
    rows: np.ndarray
    lines: np.ndarray


@dataclass(frozen=True, eq=False)
class Offer:
    """The lines of some rows, with labels in subgroups of `sizes`. A row's lines of one subgroup are a *ranking*.

    Where none are `listed`, each row has a line for every label, so that its values are a flattened table. `nameless`
    labels only number a row's lines. New rows may have larger `sizes` than training had: the further labels stand at
    the end of their subgroup.
    """

    sizes: Sequence[int]
    row_count: int
    listed: Lines | None = None
    nameless: bool = False
    cut_from: tuple["Offer", np.ndarray] | None = field(default=None, init=False, repr=False)

    def __len__(self) -> int:
        return self.row_count

    @property
    def shape(self) -> tuple[int]:
        """With this and `__getitem__`, scikit-learn splits an offer along with the rows."""
        return (self.row_count,)

    def __getitem__(self, rows: Any) -> "Offer":
        """As `take`, but the result remembers that it was `cut_from` these rows of this offer."""
        rows = np.arange(self.row_count)[rows]
        part = self.take(rows)
        object.__setattr__(part, "cut_from", (self, rows))
        return part

    @property
    def line_count(self) -> int:
        return self.row_count * sum(self.sizes) if self.listed is None else len(self.listed)

    @cached_property
    def lines(self) -> Lines:
        """All lines, listed or not."""
        if self.listed is not None:
            return self.listed
        labels = np.arange(sum(self.sizes))
        return Lines(np.arange(self.row_count).repeat(len(labels)), np.tile(labels, self.row_count))

    @property
    def rows(self) -> np.ndarray:
        return self.lines.rows

    @property
    def labels(self) -> np.ndarray:
        return self.lines.labels

    @property
    def values(self) -> Any:
        return None if self.listed is None else self.listed.values

    @property
    def places(self) -> np.ndarray | None:
        return None if self.listed is None else self.listed.places

    @cached_property
    def line_subgroups(self) -> np.ndarray:
        """Each line's subgroup."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)[self.labels]

    @property
    def line_rankings(self) -> np.ndarray:
        """Each line's ranking, counted through rows × subgroups."""
        return self.rows if len(self.sizes) == 1 else self.rows * len(self.sizes) + self.line_subgroups

    @property
    def is_level(self) -> np.ndarray:
        """Which lines hold the level of an ordinal target, which is a subgroup of one label."""
        return (np.array(self.sizes) == 1)[self.line_subgroups]

    @cached_property
    def counts(self) -> np.ndarray:
        """Rows × subgroups: the number of lines in each ranking."""
        shape = self.row_count, len(self.sizes)
        if self.listed is None:
            return np.broadcast_to(self.sizes, shape)
        return np.bincount(self.line_rankings, minlength=shape[0] * shape[1]).reshape(shape)

    def count_in_rows(self, lines: np.ndarray) -> np.ndarray:
        """For each row, how many of its lines are in a mask."""
        return np.bincount(self.rows[lines], minlength=self.row_count)

    @cached_property
    def has_repeats(self) -> bool:
        """Whether some row has a label twice."""
        return self.listed is not None and bool(((np.diff(self.rows) == 0) & (np.diff(self.labels) == 0)).any())

    @property
    def offers_all(self) -> bool:
        """Whether each row has each label once."""
        return self.line_count == self.row_count * sum(self.sizes) and not self.has_repeats

    def with_values(self, values: Any) -> "Offer":
        """The same lines with other features, or with None."""
        return self if values is self.values else replace(self, listed=replace(self.lines, values=values))

    def without_places(self) -> "Offer":
        return self if self.places is None else replace(self, listed=replace(self.lines, places=None))

    def bare(self) -> "Offer":
        """The same lines without features and places."""
        if self.listed is None:
            return self
        return replace(self, listed=None if self.offers_all else Lines(self.rows, self.labels))

    # Parts of an offer. Each has a twin, which takes the same part of an array with a value for each line.

    def take(self, rows: np.ndarray) -> "Offer":
        """Some rows, which are numbered anew from 0. A row may be taken twice."""
        if self.listed is None:
            return replace(self, row_count=len(rows))
        lines = self.listed.at(self.line_numbers(rows))
        new_rows = np.arange(len(rows)).repeat(self.counts.take(rows, axis=0).sum(axis=1))
        return replace(self, row_count=len(rows), listed=replace(lines, rows=new_rows))

    def of_rows(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self._widths is None:
            return values[self.line_numbers(rows)]
        return self._as_rows(values).take(rows, axis=0).reshape(-1, *values.shape[1:])

    def line_numbers(self, rows: np.ndarray) -> np.ndarray:
        """The lines of some rows."""
        return run_items(self._starts[rows, 0], self.counts.take(rows, axis=0).sum(axis=1))

    def subgroups(self, subgroups: int | slice) -> "Offer":
        """One subgroup or a run of them, whose labels are numbered anew from 0."""
        labels, sizes = self.labels_of(subgroups), tuple(self.sizes[_run(subgroups)])
        if len(sizes) == len(self.sizes):
            return self
        if self.listed is None:
            return replace(self, sizes=sizes)
        lines = self.listed.at(self.of_subgroups(np.arange(self.line_count), subgroups))
        return replace(self, sizes=sizes, listed=replace(lines, labels=lines.labels - labels.start))

    def of_subgroups(self, values: np.ndarray, subgroups: int | slice) -> np.ndarray:
        labels = self.labels_of(subgroups)
        if self.listed is None:
            return self._as_rows(values)[:, labels].reshape(-1, *values.shape[1:])
        return values[(self.labels >= labels.start) & (self.labels < labels.stop)]

    def labels_of(self, subgroups: int | slice) -> slice:
        """The numbers of the labels of one subgroup or a run of them."""
        runs = slices(self.sizes)[_run(subgroups)]
        return slice(runs[0].start, runs[-1].stop)

    def only(self, kept: np.ndarray) -> "Offer":
        """The lines of a mask. All rows stay."""
        return self if kept.all() else replace(self, listed=self.lines.at(np.flatnonzero(kept)))

    def interleaved(self, parts: Sequence[np.ndarray], runs: Sequence[int] | None = None) -> np.ndarray:
        """The reverse of `of_subgroups`: one array from that of each subgroup, or of each run of so many."""
        if len(parts) == 1:
            return parts[0]
        values = np.empty((self.line_count, *parts[0].shape[1:]), np.result_type(*parts))
        numbers = np.arange(self.line_count)
        for part, subgroups in zip(parts, slices(runs or [1] * len(parts)), strict=True):
            values[self.of_subgroups(numbers, subgroups)] = part
        return values

    # Functions of tables, such as `canonical` and `has_preference`, applied to each ranking.

    def per_line(self, function: Callable[..., np.ndarray], *values: np.ndarray) -> np.ndarray:
        """A value for each line, by a function from tables of rankings × their lines to another such table.

        >>> offer = Offer([3], 2, Lines(rows=np.array([0, 0, 1]), labels=np.array([0, 2, 1])))
        >>> offer.per_line(chances, np.zeros(3))
        array([0.5, 0.5, 1. ])
        """
        results = [(at, function(*tables)) for _, _, at, tables in self._tables(values)]
        first = results[0][1]
        flat = np.empty((self.line_count, *first.shape[2:]), first.dtype)
        for at, result in results:
            (flat if self._widths is None else self._as_rows(flat))[at] = result
        return flat

    def per_ranking(self, function: Callable[..., np.ndarray], *values: np.ndarray, empty: Any = 0) -> np.ndarray:
        """Rows × subgroups, by a function with a result for each row of such tables. Without lines, it is `empty`."""
        results = [(subgroup, rows, function(*tables)) for subgroup, rows, _, tables in self._tables(values)]
        first = results[0][2]
        table = np.full((self.row_count, len(self.sizes), *first.shape[1:]), empty, first.dtype)
        for subgroup, rows, result in results:
            table[rows, subgroup] = result
        return table

    @cached_property
    def blocks(self) -> list[Block]:
        """All rankings that have lines, by subgroup and then by length."""
        blocks = []
        for subgroup, counts in enumerate(self.counts.T):
            for count in np.flatnonzero(np.bincount(counts)[1:]) + 1:
                rows = np.flatnonzero(counts == count)
                blocks.append(Block(subgroup, rows, self._starts[rows, subgroup, None] + np.arange(count)))
        return blocks

    def blocks_among(self, kept: np.ndarray) -> list[Block]:
        """The blocks of the lines of a mask, which keep their numbers."""
        if kept.all():
            return self.blocks
        numbers = np.flatnonzero(kept)
        among = replace(self, listed=Lines(self.rows[numbers], self.labels[numbers]))
        return [block._replace(lines=numbers[block.lines]) for block in among.blocks]

    # Tables of rows × labels, for the methods that need them.

    def table(self, values: np.ndarray, fill: Any = np.nan) -> np.ndarray:
        """The lines' values as rows × labels, with `fill` where a label is not on offer."""
        if self.offers_all:
            return values.reshape(self.row_count, sum(self.sizes), *values.shape[1:])
        if problem := self.why_no_table():
            raise InputError(f"There is no table with a column for each label: {problem}.")
        table = np.full((self.row_count, sum(self.sizes), *values.shape[1:]), fill, np.result_type(values, fill))
        table[self.rows, self.labels] = values
        return table

    def from_table(self, table: np.ndarray) -> np.ndarray:
        """Each line's cell of a table of rows × labels."""
        return table.reshape(-1, *table.shape[2:]) if self.listed is None else table[self.rows, self.labels]

    def why_no_table(self) -> str | None:
        if self.has_repeats:
            return "some rows offer a label twice"
        if (cells := self.row_count * sum(self.sizes)) > MAX_TABLE_CELLS:
            return f"the rows × labels are {cells:,}, and the limit is {MAX_TABLE_CELLS:,}"
        return None

    @property
    def suits_table(self) -> bool:
        """Whether a method that can do without a table should make one."""
        is_sparse = self.row_count * sum(self.sizes) > max(_SMALL_TABLE, _CELLS_PER_LINE * self.line_count)
        return not is_sparse and max(self.sizes) <= _MOST_TABLE_LABELS and self.why_no_table() is None

    @property
    def offered(self) -> np.ndarray | None:
        """Rows × labels: what is on offer. None where all is."""
        if self.offers_all:
            return None
        offered = np.zeros((self.row_count, sum(self.sizes)), bool)
        offered[self.rows, self.labels] = True
        return offered

    @cached_property
    def _starts(self) -> np.ndarray:
        """Rows × subgroups: each ranking's first line."""
        return run_starts(self.counts.ravel()).reshape(self.counts.shape)

    @cached_property
    def _widths(self) -> Sequence[int] | None:
        """The lines that each row has in each subgroup, if all rows have equally many. Tables then need no copying."""
        if self.listed is None:
            return self.sizes
        return self.counts[0].tolist() if self.line_count and (self.counts == self.counts[0]).all() else None

    def _as_rows(self, values: np.ndarray) -> np.ndarray:
        assert self._widths is not None
        return values.reshape(self.row_count, sum(self._widths), *values.shape[1:])

    def _tables(self, values: Sequence[np.ndarray]) -> Iterator[tuple[int, Any, Any, list[np.ndarray]]]:
        """For each block: its subgroup, its rows, the index of its lines, and a table of each of the `values`."""
        if self._widths is None:
            no_lines = Block(0, np.zeros(0, int), np.zeros((0, 1), int))  # which still shows the result's type
            for subgroup, rows, lines in self.blocks or [no_lines]:
                yield subgroup, rows, lines, [each[lines] for each in values]
            return
        for subgroup, at in enumerate(slices(self._widths)):
            if at.stop > at.start:
                yield subgroup, slice(None), (slice(None), at), [self._as_rows(each)[:, at] for each in values]


def _run(subgroups: int | slice) -> slice:
    return subgroups if isinstance(subgroups, slice) else slice(subgroups, subgroups + 1)


def chances(utilities: np.ndarray, offered: np.ndarray | None = None) -> np.ndarray:
    """The softmax along the last axis, over the labels on offer. The others get 0."""
    if offered is not None:
        utilities = np.where(offered, utilities, -np.inf)
    best = utilities.max(axis=-1, keepdims=True)
    worths = np.exp(utilities - np.where(np.isneginf(best), 0, best))
    return worths / np.maximum(worths.sum(axis=-1, keepdims=True), 1)  # the best label's worth is 1, if there is one

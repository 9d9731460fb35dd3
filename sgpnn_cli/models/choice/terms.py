"""The terms of a linear model of a line. They predict with NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from sgpnn_cli.models.contract import Inputs
from sgpnn_cli.models.lines import trained_labels

Columns = Literal["one", "row", "line", "rival"]  # a constant, or the features of the row, the line or its rival
Groups = Literal["all", "label", "place", "rival"]  # whose coefficients a line gets

_DENSE_CELLS = 30  # for each line: up to about this many, one matrix product is quicker than gathering


@dataclass
class Variables:
    """All that is known of some lines, for a model whose labels stood in subgroups of `widths`."""

    inputs: Inputs
    widths: Sequence[int]

    @cached_property
    def labels(self) -> np.ndarray:
        return trained_labels(self.inputs.offer, self.widths)

    @cached_property
    def rivals(self) -> np.ndarray:
        """The other line of each ranking of two, and −1 in other rankings."""
        offer = self.inputs.offer
        return offer.per_line(_others, np.arange(offer.line_count))

    def columns(self, of: Columns) -> tuple[np.ndarray, np.ndarray]:
        """A table, and each line's row of it."""
        offer = self.inputs.offer
        if of == "row":
            return self.inputs.X, offer.rows
        if of == "line":
            return offer.values, np.arange(offer.line_count)
        if of == "rival":
            return np.pad(offer.values, ((1, 0), (0, 0))), self.rivals + 1
        return np.ones((1, 1)), np.zeros(offer.line_count, int)

    def groups(self, by: Groups) -> np.ndarray:
        """Each line's group, or −1 if it has none."""
        offer = self.inputs.offer
        if by == "label":
            return self.labels
        if by == "rival":
            return np.where(self.rivals < 0, -1, self.labels[self.rivals])
        if by == "place":
            return np.full(offer.line_count, -1) if offer.places is None else offer.places
        return np.zeros(offer.line_count, int)


def _others(lines: np.ndarray) -> np.ndarray:
    return lines[:, ::-1] if lines.shape[1] == 2 else np.full_like(lines, -1)


class Product:
    """Line i has the value `table[at[i]] · coefficients[groups[i]]`, or 0 if its group is not among the `count`."""

    def __init__(self, table: np.ndarray, at: np.ndarray, groups: np.ndarray, count: int) -> None:
        is_outside = (groups < 0) | (groups >= count)
        self.table, self.count = table, count
        self._slots = count + is_outside.any()
        groups = np.where(is_outside, count, groups)
        self._is_dense = len(table) * self._slots <= min(2 * table.shape[1], _DENSE_CELLS) * len(at)
        self._index = at * self._slots + groups if self._is_dense else np.array([at, groups])

    def values(self, coefficients: np.ndarray) -> np.ndarray:
        """From groups × columns of coefficients."""
        if self._slots > self.count:
            coefficients = np.vstack([coefficients, np.zeros(coefficients.shape[1])])
        if self._is_dense:
            return np.dot(self.table, coefficients.T).take(self._index)
        at, groups = self._index
        return np.vecdot(self.table[at], coefficients[groups])

    def totals(self, weights: np.ndarray, table: np.ndarray) -> np.ndarray:
        """The transpose: each group's weighted sum of its lines' rows of a table that is shaped like `self.table`."""
        if self._is_dense:
            spread = np.bincount(self._index, weights, len(table) * self._slots).reshape(len(table), -1)
            return np.dot(spread.T, table)[: self.count]
        at, groups = self._index
        sums = [np.bincount(groups, weights * column[at], self._slots) for column in table.T]
        return np.column_stack(sums)[: self.count]


@dataclass
class Term:
    """The columns `of` something, times coefficients that go `by` group. `coefficients` is groups × columns."""

    of: Columns
    by: Groups
    coefficients: np.ndarray


def linear(terms: Sequence[Term], variables: Variables) -> np.ndarray:
    """Each line's sum of the terms. A new label or an unknown place has no coefficients of its own."""
    values = np.zeros(variables.inputs.offer.line_count)
    for term in terms:
        product = Product(*variables.columns(term.of), variables.groups(term.by), len(term.coefficients))
        values += product.values(term.coefficients)
    return values

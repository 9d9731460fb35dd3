"""The directions in which ids can differ, and each cell's row of the design."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from sgpnn_cli.models.contract import Forecast, Inputs
from sgpnn_cli.models.random_effects.scale import QuantileScale
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer


@dataclass
class Design:
    """What a label and a line feature add to each column. The base forecast stands in its subgroup's `base_columns`.

    `labels` has a row for each of training's labels, in subgroups of `widths`, and then a row per subgroup for the
    labels that training did not have. `attributes` has a row for each encoded line feature. A subgroup is read as
    scores if it has one of the `scales`, and otherwise as ranks. An `ordinal` target has no random effects.
    """

    widths: tuple[int, ...]
    ordinal: tuple[bool, ...]
    scales: list[QuantileScale | None]
    base_columns: np.ndarray
    labels: np.ndarray
    attributes: np.ndarray

    @property
    def size(self) -> int:
        return self.labels.shape[1]

    def label_rows(self, sizes: Sequence[int]) -> np.ndarray:
        """Each label's row of `labels`, for subgroups that may be wider than training's."""
        blocks = []
        for subgroup, (size, at) in enumerate(zip(sizes, slices(self.widths), strict=True)):
            rows = at.start + np.arange(size)
            blocks.append(np.where(rows < at.stop, rows, sum(self.widths) + subgroup))
        return np.concatenate(blocks)

    def rows(self, inputs: Inputs, forecast: Forecast) -> "DesignRows":
        assert forecast.utilities is not None
        offer = inputs.offer or Offer(self.widths)
        has_cell = offer.cells(len(inputs)) & ~np.isnan(forecast.utilities) & ~np.repeat(self.ordinal, offer.sizes)
        utilities = np.where(has_cell, forecast.utilities, np.nan).astype(float)
        base = utilities.copy()
        for at, scale in zip(slices(offer.sizes), self.scales, strict=True):
            if forecast.costs is not None:  # their order can be better than that of the utilities
                costs = np.where(has_cell[:, at], forecast.costs[:, at], np.nan)
                base[:, at] = utilities[:, at] = -dealt(-utilities[:, at], costs)
            if scale is not None and forecast.scores is not None:
                base[:, at] = np.where(has_cell[:, at], scale.to_normal(forecast.scores[:, at]), np.nan)
        return DesignRows(self, offer, utilities, base)


@dataclass(frozen=True)
class DesignRows:
    """Rows × labels of the base forecast: its log-worths, and its `base` on the latent scale. NaN is no cell."""

    design: Design
    offer: Offer
    utilities: np.ndarray
    base: np.ndarray

    def take(self, rows: np.ndarray) -> "DesignRows":
        return replace(self, offer=self.offer.take(rows), utilities=self.utilities[rows], base=self.base[rows])

    @cached_property
    def subgroups(self) -> np.ndarray:
        """Each label's subgroup."""
        return np.repeat(np.arange(len(self.offer.sizes)), self.offer.sizes)

    @cached_property
    def is_scored(self) -> np.ndarray:
        """For each label, whether it is read as a score."""
        return np.array([scale is not None for scale in self.design.scales])[self.subgroups]

    @cached_property
    def label_rows(self) -> np.ndarray:
        return self.design.label_rows(self.offer.sizes)

    def attributes(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The line features of some cells, along a further axis."""
        if self.offer.lines is None:
            return np.zeros((*labels.shape, len(self.design.attributes)))
        return self.offer.lines.values[self._line_numbers[rows, labels]]

    def matrix(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The design's row for each of some cells, along a further axis."""
        design = self.design
        matrix = design.labels[self.label_rows[labels]] + self.attributes(rows, labels) @ design.attributes
        columns = design.base_columns[self.subgroups[labels]]
        np.put_along_axis(matrix, columns[..., None], self.base[rows, labels][..., None], -1)
        return matrix

    @cached_property
    def _line_numbers(self) -> np.ndarray:
        assert self.offer.lines is not None
        return self.offer.lines.numbers(self.base.shape)


def dealt(values: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each row's values in new places: the lowest goes to the label of the lowest cost, and so on. NaN comes last."""
    return np.take_along_axis(np.sort(values, axis=1), np.lexsort((values, costs), axis=1).argsort(axis=1), 1)


def unit_keys(inputs: Inputs, ids: np.ndarray) -> np.ndarray:
    """For each row, a number that it shares with the rows of its id that have equal features."""
    features = np.hstack([inputs.X, inputs.codes], dtype=np.float32) + 0.0  # −0.0 becomes 0.0
    return np.array([hash((owner, row.tobytes())) for owner, row in zip(ids.tolist(), features, strict=True)], np.int64)


def numbered_units(inputs: Inputs, ids: np.ndarray, nested: bool) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """The units' keys, each row's unit, and each unit's place among the ids. Unless `nested`, the units are the ids."""
    row_owners = np.unique(ids, return_inverse=True)[1]
    row_keys = pd.Index(unit_keys(inputs, ids) if nested else ids)
    keys = row_keys[np.argsort(ids, kind="stable")].unique()  # so that a single unit has the number of its id
    units, owners = keys.get_indexer(row_keys), np.empty(len(keys), int)
    owners[units] = row_owners
    return keys, units, owners

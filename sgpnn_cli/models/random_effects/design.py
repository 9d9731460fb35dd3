"""The directions in which ids can differ, and each line's row of the design."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sgpnn_cli.models.contract import Forecast, Inputs
from sgpnn_cli.models.lines import trained_labels
from sgpnn_cli.models.random_effects.scale import QuantileScale
from sgpnn_cli.rankings.offers import Offer


@dataclass
class Design:
    """What a label and a line feature add to each column. The base forecast stands in its subgroup's `base_columns`.

    `labels` has a row for each of training's labels, in subgroups of `widths`, and then a row per subgroup for the
    labels that training did not have. `attributes` has a row for each encoded line feature. A subgroup is read as
    scores if it has one of the `scales`, and otherwise as ranks. An `ordinal` target has no random effects.

    Line features are held within their `ranges` in training, and log-worths above the `floor`. What lies beyond counts
    alike for everybody: normal slopes have a tail of the wrong sign, which would otherwise buy at an absurd price.
    """

    widths: tuple[int, ...]
    ordinal: tuple[bool, ...]
    scales: list[QuantileScale | None]
    base_columns: np.ndarray
    labels: np.ndarray
    attributes: np.ndarray
    ranges: np.ndarray | None = None
    floor: float | None = None

    @property
    def size(self) -> int:
        return self.labels.shape[1]

    def rows(self, inputs: Inputs, forecast: Forecast) -> "DesignRows":
        assert forecast.utilities is not None
        offer = inputs.offer
        utilities = np.where(np.take(self.ordinal, offer.line_subgroups), np.nan, forecast.utilities).astype(float)
        if forecast.costs is not None:  # their order can be better than that of the utilities
            utilities = -offer.per_line(dealt, -utilities, np.where(np.isnan(utilities), np.nan, forecast.costs))
        base = utilities.copy()
        for subgroup, scale in enumerate(self.scales):
            if scale is not None and forecast.scores is not None:
                lines = (offer.line_subgroups == subgroup) & ~np.isnan(utilities)
                base[lines] = scale.to_normal(forecast.scores[lines])
        return DesignRows(self, offer, utilities, base)


@dataclass(frozen=True)
class DesignRows:
    """The base forecast for each line: its log-worth, and its `base` on the latent scale. NaN has no effects."""

    design: Design
    offer: Offer
    utilities: np.ndarray
    base: np.ndarray

    def take(self, rows: np.ndarray) -> "DesignRows":
        offer = self.offer
        return DesignRows(
            self.design, offer.take(rows), *(offer.of_rows(each, rows) for each in (self.utilities, self.base))
        )

    @cached_property
    def is_scored(self) -> np.ndarray:
        """For each line, whether it is read as a score."""
        return np.array([scale is not None for scale in self.design.scales])[self.offer.line_subgroups]

    @cached_property
    def label_rows(self) -> np.ndarray:
        """Each line's row of the design's `labels`."""
        labels = trained_labels(self.offer, self.design.widths)
        return np.where(labels < 0, sum(self.design.widths) + self.offer.line_subgroups, labels)

    def attributes(self, lines: np.ndarray) -> np.ndarray:
        """The features of some lines, along a further axis."""
        if self.offer.values is None:
            return np.zeros((*lines.shape, len(self.design.attributes)))
        values, ranges = self.offer.values[lines], self.design.ranges
        return values if ranges is None else values.clip(*ranges)

    def below_floor(self, lines: np.ndarray) -> np.ndarray:
        """The part of some lines' base that is left out of the `matrix`. It is 0 or negative."""
        floor = -np.inf if self.design.floor is None else self.design.floor
        return np.where(self.is_scored[lines], 0, np.minimum(self.base[lines] - floor, 0))

    def matrix(self, lines: np.ndarray) -> np.ndarray:
        """The design's row for each of some lines, along a further axis."""
        design = self.design
        matrix = design.labels[self.label_rows[lines]] + self.attributes(lines) @ design.attributes
        columns = design.base_columns[self.offer.line_subgroups[lines]]
        base = self.base[lines] - self.below_floor(lines)
        np.put_along_axis(matrix, columns[..., None], base[..., None], -1)
        return matrix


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

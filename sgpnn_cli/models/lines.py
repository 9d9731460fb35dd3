"""Line features as a method reads them: encoded like a row's features, with one line for each label on offer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.encoding import Encoder
from sgpnn_cli.models.features import Values
from sgpnn_cli.models.region import Region
from sgpnn_cli.models.schema import Schema
from sgpnn_cli.rankings.offers import Lines, Offer


@dataclass
class LineEncoder:
    """The line features' kinds, encoding and training region. They are not held within it: a price keeps its slope.

    `columns` is set where `fit` was given the line features as columns of `X`: their places among its numbers, as line
    features × labels. New rows then hold them there too.
    """

    schema: Schema
    encoder: Encoder
    region: Region
    columns: np.ndarray | None

    @classmethod
    def of(cls, lines: Lines, columns: np.ndarray | None) -> tuple[Self, Lines]:
        """The encoder that fits these lines, and the lines with encoded values."""
        schema = Schema.fit(lines.values)
        values = schema.read(lines.values)
        encoder = Encoder.of(values, schema, "plain")  # a straight scale, so that a slope is one in the user's units
        region = Region.of(values, encoder.scale)
        return cls(schema, encoder, region, columns), replace(lines, values=encoder.encode(values).X)

    def read(self, lines: Lines | None) -> tuple[Lines, Values]:
        """The lines with encoded values, and their values before that."""
        if lines is None:
            raise InputError(
                f"The model has learnt from the line features {', '.join(self.schema.names)}. "
                "Pass the new rows' offer too, as in predict(data.X, offer=data.offer)."
            )
        values = self.schema.read(lines.values)
        return replace(lines, values=self.encoder.encode(values).X), values


def lines_from_columns(values: Values, columns: np.ndarray, offer: Offer) -> tuple[Values, Offer]:
    """The rows' values with the line features' `columns` set to 0, and the offer with lines that hold them instead."""
    rows, labels = np.nonzero(offer.cells(len(values)))
    lines = Lines(rows, labels, values.numbers[rows[:, None], columns.T[labels]])
    numbers = values.numbers.copy()
    numbers[:, columns.ravel()] = 0
    return replace(values, numbers=numbers), replace(offer, lines=lines)


def padded(table: np.ndarray, labels: int) -> np.ndarray:
    """Rows × `labels` from a table of training's labels. New labels get 0."""
    if table.shape[1] == labels:
        return table
    return np.pad(table[:, :labels], ((0, 0), (0, max(labels - table.shape[1], 0))))


def widened(offer: Offer, widths: Sequence[int]) -> Offer:
    """The offer as a method sees it, where an ordinal target has become a subgroup of `widths` columns."""
    if tuple(widths) == tuple(offer.sizes):
        return offer
    label_of_column = labels_of_columns(offer.sizes, widths)
    offered = None if offer.offered is None else offer.offered[:, label_of_column]
    lines = offer.lines and replace(offer.lines, labels=np.searchsorted(label_of_column, offer.lines.labels))
    return Offer(widths, offered, lines, offer.nameless)


def labels_of_columns(sizes: Sequence[int], widths: Sequence[int]) -> np.ndarray:
    """The label behind each column that a method sees. An ordinal target is one label, and may have several columns."""
    columns_per_label = np.repeat(np.floor_divide(widths, sizes), sizes)
    return np.repeat(np.arange(sum(sizes)), columns_per_label)

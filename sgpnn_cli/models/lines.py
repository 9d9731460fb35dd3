"""Line features as a method reads them: encoded like a row's features, and with the labels that it knows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.encoding import Encoder
from sgpnn_cli.models.features import Values
from sgpnn_cli.models.region import Region
from sgpnn_cli.models.schema import Schema
from sgpnn_cli.rankings.blocks import run_starts
from sgpnn_cli.rankings.offers import Offer

_GRID = 32  # steps per deviation: a range is rounded outwards, so that it gives no line's value away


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
    def of(cls, offer: Offer, columns: np.ndarray | None) -> tuple[Self, Offer]:
        """The encoder that fits these lines, and the offer with encoded values."""
        schema = Schema.fit(offer.values)
        values = schema.read(offer.values)
        encoder = Encoder.of(values, schema, "plain")  # a straight scale, so that a slope is one in the user's units
        region = Region.of(values, encoder.scale)
        return cls(schema, encoder, region, columns), offer.with_values(encoder.encode(values))

    def read(self, offer: Offer) -> tuple[Offer, Values]:
        """The offer with encoded values, and its values before that."""
        if offer.values is None:
            raise InputError(
                f"The model has learnt from the line features {', '.join(self.schema.names)}. "
                "Pass the new rows' offer too, as in predict(data.X, offer=data.offer). Through scikit-learn, that "
                "may need sklearn.set_config(enable_metadata_routing=True)."
            )
        values = self.schema.read(offer.values)
        return offer.with_values(self.encoder.encode(values)), values


def lines_from_columns(values: Values, columns: np.ndarray, offer: Offer) -> tuple[Values, Offer]:
    """The rows' values with the line features' `columns` set to 0, and the offer with lines that hold them instead."""
    offer = offer.with_values(values.numbers[offer.rows[:, None], columns.T[offer.labels]])
    numbers = values.numbers.copy()
    numbers[:, columns.ravel()] = 0
    return replace(values, numbers=numbers), offer


def trained_labels(offer: Offer, widths: Sequence[int]) -> np.ndarray:
    """Each line's label among training's, which stood in subgroups of `widths`. A new label has −1."""
    if tuple(offer.sizes) == tuple(widths):
        return offer.labels
    subgroups = offer.line_subgroups
    in_subgroup = offer.labels - run_starts(np.array(offer.sizes))[subgroups]
    return np.where(in_subgroup < np.take(widths, subgroups), run_starts(np.array(widths))[subgroups] + in_subgroup, -1)


class Widened:
    """An offer as a method sees it, where an ordinal target has become a subgroup of `widths` labels.

    Each of those has a copy of the target's line.
    """

    def __init__(self, offer: Offer, widths: Sequence[int]) -> None:
        self.offer, self._copies = offer, None
        self.label_copies = np.repeat(np.floor_divide(widths, offer.sizes), offer.sizes)
        if tuple(widths) == tuple(offer.sizes):
            return
        self._copies = self.label_copies[offer.labels]
        self.offer = replace(offer, sizes=widths)
        if offer.listed is not None:
            lines = offer.listed.at(self.widen(np.arange(offer.line_count)))
            copy_numbers = np.arange(len(lines)) - self.widen(run_starts(self._copies))
            labels = run_starts(self.label_copies)[lines.labels] + copy_numbers
            self.offer = replace(self.offer, listed=replace(lines, labels=labels))

    def widen(self, values: np.ndarray) -> np.ndarray:
        """From a value for each of the user's lines to one for each of the method's."""
        return values if self._copies is None else values.repeat(self._copies)

    def narrow(self, values: np.ndarray) -> np.ndarray:
        """The way back, on which an ordinal target gets NaN."""
        values = values.astype(np.float64)
        if self._copies is None:
            return values
        values = values[run_starts(self._copies)]
        values[self._copies > 1] = np.nan
        return values


def feature_ranges(offer: Offer) -> np.ndarray:
    """The lowest and the highest value of each standardised line feature, as two rows."""
    steps = np.zeros((1, 0)) if offer.values is None else offer.values * _GRID
    return np.array([np.floor(steps.min(axis=0)), np.ceil(steps.max(axis=0))]) / _GRID

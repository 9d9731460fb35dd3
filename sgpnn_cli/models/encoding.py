"""Numbers and category codes to the matrix that a method reads, learnt from training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, Self

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.contract import Inputs
from sgpnn_cli.models.features import Features, Values, as_table
from sgpnn_cli.models.scaling import Scale
from sgpnn_cli.models.schema import Schema
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.offers import Offer

Standardise = bool | Literal["plain"]

MAX_ENCODED_CELLS = 2_000_000_000
_BLOCK_CELLS = 1 << 18  # numbers are scaled in blocks, so that no full float64 copy is made


@dataclass
class Encoder:
    """Numbers first, then a 0/1 column for each number that has `gaps`, then a 0/1 column for each category.

    With `standardise`, numbers are scaled and the matrix is float32; without, only their gaps are filled, in float64.
    `levels` counts each categorical feature's categories. Those that are not `one_hot` stay codes. A category that
    training did not see, like an empty one, sets none of its feature's columns.
    """

    standardise: bool
    scale: Scale
    gaps: np.ndarray
    levels: list[int]
    one_hot: list[bool]

    @classmethod
    def of(
        cls,
        values: Values,
        schema: Schema,
        standardise: Standardise = True,
        most_one_hot: int | None = None,
        shared: Sequence[np.ndarray] = (),
    ) -> Self:
        empty, levels = np.isnan(values.numbers).sum(axis=0), [len(field.categories) for field in schema.categorical]
        return cls(
            bool(standardise),
            Scale.of(values.numbers, standardise != "plain", shared),
            np.flatnonzero((empty > 0) & (empty < len(values))),
            levels,
            [most_one_hot is None or count <= most_one_hot for count in levels],
        )

    @property
    def n_numbers(self) -> int:
        return len(self.scale.centre)

    @property
    def width(self) -> int:
        return max(self.n_numbers + len(self.gaps) + sum(compress(self.levels, self.one_hot)), 1)

    @property
    def code_levels(self) -> tuple[int, ...]:
        return tuple(count for count, hot in zip(self.levels, self.one_hot, strict=True) if not hot)

    def origins(self, schema: Schema) -> np.ndarray:
        """The raw feature behind each encoded column. Empty where the only column is the filler of zeros."""
        (numeric, categorical), widths = schema.positions, np.multiply(self.levels, self.one_hot).astype(int)
        return np.concatenate([numeric, numeric[self.gaps], np.repeat(categorical, widths)])

    def encode(self, values: Values) -> np.ndarray:
        if len(values) * self.width > MAX_ENCODED_CELLS:
            raise InputError(
                f"{len(values):,} rows of {self.width:,} encoded features (one per category) pass the limit of "
                f"{MAX_ENCODED_CELLS:,} cells. Leave out the columns with the most categories."
            )
        X = np.zeros((len(values), self.width), np.float32 if self.standardise else np.float64)
        count = self.n_numbers
        start = count + len(self.gaps)
        for rows in row_blocks(len(X), count, _BLOCK_CELLS):
            filled = self.scale.filled(values.numbers[rows])
            X[rows, :count] = self.scale.apply(filled) if self.standardise else filled
            X[rows, count:start] = np.isnan(values.numbers[rows, self.gaps])
        for codes, levels in compress(zip(values.codes.T, self.levels, strict=True), self.one_hot):
            seen = np.flatnonzero(codes >= 0)
            X[seen, start + codes[seen]] = 1
            start += levels
        return X

    def inputs(self, values: Values, offer: Offer) -> Inputs:
        codes = np.ascontiguousarray(values.codes[:, ~np.array(self.one_hot, bool)], np.int32)
        return Inputs(self.encode(values), codes, offer)


class FeatureEncoder:
    """Raw features to a matrix in one step, with every category one-hot."""

    def __init__(self, standardise: Standardise = True) -> None:
        self.standardise = standardise

    def fit(self, X: Features) -> Self:
        table = as_table(X)
        self.schema = Schema.fit(table)
        self.encoder = Encoder.of(self.schema.read(table), self.schema, self.standardise)
        return self

    def transform(self, X: Features, reader: str = "the model") -> np.ndarray:
        return self.encoder.encode(self.schema.read(X, reader))

"""The paper's conjoint data: the Cartesian product of datasets, which no method builds in memory.

It has nothing to do with the conjoint analysis of market research, whose data is a `Dataset` with lines.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.dataset import Dataset, Subgroup, label_columns

MAX_BUILT = 50_000_000  # cells of a product's X or Y


@dataclass(frozen=True, eq=False)
class Conjoint:
    """Every combination of one row from each source, with their features and subgroups side by side."""

    name: str
    sources: tuple[Dataset, ...]

    @property
    def subgroups(self) -> tuple[Subgroup, ...]:
        return tuple(subgroup for source in self.sources for subgroup in source.subgroups)

    @property
    def X(self) -> pd.DataFrame:
        """The features of every combination, if they fit in memory."""
        return self._product([source.X for source in self.sources])

    @property
    def Y(self) -> pd.DataFrame:
        """The ranks of every combination, if they fit in memory."""
        return self._product([source.Y for source in self.sources]).set_axis(label_columns(self.subgroups), axis=1)

    # What each source has of these is in `sources`.
    scores = groups = weights = times = label_features = None

    def _product(self, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        if row_count(self) * sum(table.shape[1] for table in tables) > MAX_BUILT:
            raise InputError(
                f"'{self.name}' has {row_count(self):,} rows, too many to build. `train` and `compare` take it as it "
                "is, and each of its `sources` has its own X and Y."
            )
        rows = np.unravel_index(np.arange(row_count(self)), [len(table) for table in tables])
        return pd.concat(
            [table.iloc[at].reset_index(drop=True) for table, at in zip(tables, rows, strict=True)], axis=1
        )


Data = Dataset | Conjoint


def sources_of(data: Data) -> tuple[Dataset, ...]:
    """The sources of conjoint data. Any other dataset is its own single source."""
    return data.sources if isinstance(data, Conjoint) else (data,)


def row_count(data: Data) -> int:
    return prod(map(len, sources_of(data)))


def feature_count(data: Data) -> int:
    return sum(source.X.shape[1] for source in sources_of(data))


def conjoin(name: str, members: Sequence[Data]) -> Conjoint:
    """The product of `members`. Features and subgroups take their source's name, so that they stay apart."""
    sources = [
        source for data in members for source in (data.sources if isinstance(data, Conjoint) else [_named(data)])
    ]
    names = [source.name for source in sources]
    if len(set(names)) < len(names):
        raise InputError(f"The conjoint dataset '{name}' has a source twice: {', '.join(names)}.")
    return Conjoint(name, tuple(sources))


def _named(source: Dataset) -> Dataset:
    prefix = f"{source.name}."
    subgroups = tuple(
        replace(subgroup, name=source.name if len(source.subgroups) == 1 else prefix + subgroup.name)
        for subgroup in source.subgroups
    )

    def prefixed(columns_of: dict[str, list[str]]) -> dict[str, list[str]]:
        return {prefix + name: [prefix + column for column in columns] for name, columns in columns_of.items()}

    described, lines = source.label_features, source.lines
    return replace(
        source,
        X=source.X.add_prefix(prefix),
        subgroups=subgroups,
        label_features=None if described is None else described.set_axis(label_columns(subgroups)),
        listed=source.listed if lines is None else replace(lines, values=lines.values.add_prefix(prefix)),
        line_features=prefixed(source.line_features),
        feature_sets=prefixed(source.feature_sets),
    )

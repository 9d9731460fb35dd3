"""Long form has a line for each key and label. The lines of a key become one row, in the order of their first lines."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.tables.column import Column, combined, first, first_rows
from sgpnn_cli.tables.features import Feature
from sgpnn_cli.tables.values import EXACT_UP_TO


class Grouping:
    """Lines that belong together, such as those of a key.

    `codes` has each line's group, numbered in order of appearance, and `first_lines` each group's first line.
    """

    def __init__(self, codes: np.ndarray) -> None:
        self.codes = codes
        self.first_lines = first_rows(codes)

    def __len__(self) -> int:
        return len(self.first_lines)

    @classmethod
    def by_text(cls, columns: Sequence[Column], keep_case: bool) -> "Grouping":
        """The lines that have the same cells in these columns."""
        return cls(combined([column.identities(keep_case) for column in columns]))

    def varies(self, values: np.ndarray) -> np.ndarray:
        """Which lines differ from the first line of their group."""
        return values != values[self.first_lines][self.codes]

    def require_constant(self, column: Column, values: np.ndarray) -> None:
        """Refuse a column whose `values` differ between the lines of a key."""
        varies = self.varies(values)
        if varies.any():
            line = first(varies)
            other = column.place(self.first_lines[self.codes[line]])
            raise column.row_error(line, f"differs from {other}, which has the same key. Make them equal.")


def read_keys(columns: Sequence[Column], features: Mapping[str, Feature], keep_case: bool) -> Grouping:
    """The lines of each key. An empty cell is a value too.

    `features` has the key columns that are features. Those are compared by value, so that 0.5 and 0.50 are one key.
    """
    parts = []
    for column in columns:
        feature = features.get(column.name)
        if feature is None or (feature.kind == "number" and (np.abs(feature.values) >= EXACT_UP_TO).any()):
            parts.append(column.identities(keep_case))
        else:
            parts.append(pd.factorize(feature.comparable)[0])
    return Grouping(combined(parts))

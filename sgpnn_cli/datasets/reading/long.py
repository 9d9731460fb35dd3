"""Long form: one line for each key and label. It becomes one row for each key, in the order of their first lines."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.reading.names import find_labels
from sgpnn_cli.datasets.reading.recipe import Recipe
from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.column import Column, combined, first, first_rows
from sgpnn_cli.tables.features import Feature
from sgpnn_cli.tables.limits import MAX_CELLS, check_limit
from sgpnn_cli.tables.text import shown

_EXACT = 2.0**53  # above it, different whole numbers can be the same float


class Keys:
    """The key of each line (`codes`), and the first line of each key (`rows`). An empty cell is a value too."""

    def __init__(self, columns: Mapping[str, Column], features: Mapping[str, Feature], recipe: Recipe) -> None:
        """`features` has those key columns that are features, in which 0.5 and 0.50 are the same."""
        self.codes = combined(
            [_identity(columns[name], features.get(name), recipe.keep_case) for name in recipe.long_key]
        )
        self.rows = first_rows(self.codes)
        self._columns = [columns[name] for name in recipe.long_key]

    def varies(self, codes: np.ndarray) -> np.ndarray:
        """Which lines differ from the first line of their key."""
        return codes != codes[self.rows][self.codes]

    def hides_label(self, codes: np.ndarray, columns: Mapping[str, Column], recipe: Recipe) -> bool:
        """With one line for each key nothing can vary, so a label's own property shows only by following the label."""
        if len(self.rows) < len(self.codes):
            return False
        label = combined([columns[name].identities(recipe.keep_case) for name in recipe.long_label])
        return bool((codes != codes[0]).any() and (codes == codes[first_rows(label)][label]).all())

    def require_constant(self, column: Column, codes: np.ndarray) -> None:
        varies = self.varies(codes)
        if varies.any():
            row = first(varies)
            other = column.lines[self.rows[self.codes[row]]]
            raise column.row_error(row, f"differs from line {other}, which has the same key. Make them equal.")

    def spread(
        self, names: Sequence[Column], values: np.ndarray, known: Sequence[str], keep_case: bool, aggregate: bool
    ) -> tuple[tuple[str, ...], np.ndarray]:
        """The labels that the columns in `names` spell, and the lines' values as keys × labels."""
        unnamed = np.all([column.distinct[0] < 0 for column in names], axis=0)
        filled = ~np.isnan(values)
        if (unnamed & filled).any():
            raise names[0].row_error(first(unnamed & filled), "the label is empty. Name it, or delete the line.")
        codes = combined([column.distinct[0] for column in names])
        rows = first_rows(codes)
        spelt = [None if unnamed[row] else " + ".join(_cell(column, row) for column in names) for row in rows]
        spellings: Counter[str] = Counter()
        for spelling, count in zip(spelt, np.bincount(codes).tolist(), strict=True):
            spellings.update({spelling: count} if spelling else {})

        def error(spelling: str, problem: str) -> InputError:
            return names[0].row_error(rows[spelt.index(spelling)], problem)

        labels, positions = find_labels(spellings, known, keep_case, names[0].where, error)
        size = len(self.rows) * len(labels)
        check_limit(size, MAX_CELLS, names[0].where, "keys × labels")
        label = np.array([positions[spelling] if spelling else 0 for spelling in spelt])[codes]
        cells = (self.codes * len(labels) + label)[filled]
        counts = np.bincount(cells, minlength=size)
        if counts.max() > 1:
            self._refuse_headings()
        if not aggregate and counts.max() > 1:
            one, two = np.flatnonzero(filled)[cells == cells[first(counts[cells] > 1)]][:2]
            spelling, other = spelt[codes[two]], spelt[codes[one]]
            case = f" If {shown(other)} is another label, give --keep-case." * (spelling != other and not keep_case)
            raise names[0].row_error(
                two,
                f"{shown(spelling)} has the same key as in line {names[0].lines[one]}.{case} Add the column that "
                "tells them apart to --long-key or --long-label, or give --aggregate mean.",
            )
        with np.errstate(invalid="ignore"):
            means = np.bincount(cells, values[filled], minlength=size) / counts
        if counts.max() > 1:  # the mean of 0.1 and 0.2 must tie with 0.15
            distinct, at = np.unique(means, return_inverse=True)
            means = np.array([float(f"{mean:.13g}") for mean in distinct.tolist()])[at]
        return labels, means.reshape(len(self.rows), len(labels))

    def _refuse_headings(self) -> None:
        """Refuse keys that stand on their first line only, as in a pivot table. All other lines would be one key."""
        blank = np.all([column.distinct[0] < 0 for column in self._columns], axis=0)
        if blank.sum() >= (~blank).sum() == len(self.rows) - 1 > 1:
            problem = "the key is empty, as in every line but a key's first. Repeat it on each line."
            raise self._columns[0].row_error(first(blank), problem)


def _identity(column: Column, feature: Feature | None, keep_case: bool) -> np.ndarray:
    if feature is None or (feature.kind == "number" and (np.abs(feature.values) >= _EXACT).any()):
        return column.identities(keep_case)
    return pd.factorize(feature.comparable)[0]


def _cell(column: Column, row: int) -> str:
    codes, texts = column.distinct
    return texts[codes[row]] if codes[row] >= 0 else "(empty)"

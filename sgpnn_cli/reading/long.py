"""Long form: one line for each key and label. It becomes one row for each key, in the order of their first lines."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.names import find_labels
from sgpnn_cli.reading.recipe import Recipe
from sgpnn_cli.tables.column import Column, combined, first, first_rows
from sgpnn_cli.tables.features import Feature
from sgpnn_cli.tables.limits import MAX_CELLS, check_limit
from sgpnn_cli.tables.text import fold_name, shown

JOINER, EMPTY_PART = " + ", "(empty)"  # in the name of a label of several columns

EXACT = 2.0**53  # above it, different whole numbers can be the same float


class Lines:
    """Lines that belong together: the set of each line (`codes`, in order of appearance), and each set's first line."""

    def __init__(self, codes: np.ndarray) -> None:
        self.codes, self.rows = codes, first_rows(codes)

    def varies(self, values: np.ndarray) -> np.ndarray:
        """Which lines differ from the first line of their set."""
        return values != values[self.rows][self.codes]


class Keys(Lines):
    """The lines of each key. An empty cell is a value too."""

    def __init__(self, codes: np.ndarray, columns: Sequence[Column] = ()) -> None:
        super().__init__(codes)
        self._columns = columns

    @classmethod
    def of(cls, columns: Sequence[Column], features: Mapping[str, Feature], keep_case: bool) -> "Keys":
        """`features` has those key columns that are features, in which 0.5 and 0.50 are the same."""
        return cls(combined([_identity(column, features.get(column.name), keep_case) for column in columns]), columns)

    def require_constant(self, column: Column, values: np.ndarray) -> None:
        varies = self.varies(values)
        if varies.any():
            raise unlike_its_key(column, first(varies), column.place(self.rows[self.codes[first(varies)]]))

    def spread(
        self, names: Sequence[Column], values: np.ndarray, known: Sequence[str], recipe: Recipe
    ) -> tuple[tuple[str, ...], np.ndarray]:
        """The labels that the columns in `names` spell, and the lines' values as keys × labels."""
        codes, rows, spelt = spell_labels(names)
        filled = ~np.isnan(values)
        unnamed = np.array([spelling is None for spelling in spelt])[codes] & filled
        if unnamed.any():
            raise names[0].row_error(first(unnamed), "the label is empty. Name it, or delete the line.")
        spellings: Counter[str] = Counter()
        for spelling, count in zip(spelt, np.bincount(codes).tolist(), strict=True):
            spellings.update({spelling: count} if spelling else {})

        def error(spelling: str, problem: str) -> InputError:
            return names[0].row_error(rows[spelt.index(spelling)], problem)

        labels, positions = find_labels(spellings, known, recipe.keep_case, names[0].where, error)
        size = len(self.rows) * len(labels)
        check_limit(size, MAX_CELLS, names[0].where, "keys × labels")
        label = np.array([positions[spelling] if spelling else 0 for spelling in spelt])[codes]
        cells = (self.codes * len(labels) + label)[filled]
        counts = np.bincount(cells, minlength=size)
        if counts.max() > 1:
            self._refuse_headings()
        if not recipe.aggregate and counts.max() > 1:
            one, two = np.flatnonzero(filled)[cells == cells[first(counts[cells] > 1)]][:2]
            spelling, other = spelt[codes[two]], spelt[codes[one]]
            case = f" If {shown(other)} is another label, give --keep-case." * (
                spelling != other and not recipe.keep_case
            )
            raise names[0].row_error(
                two,
                f"{shown(spelling)} has the same key as in {names[0].place(one)}.{case} Add the column that "
                "tells them apart to --long-key or --long-label, or give --aggregate mean.",
            )
        return labels, _means(cells, values[filled], counts).reshape(len(self.rows), len(labels))

    def line_features(
        self, features: Mapping[str, Feature], names: Sequence[Column], labels: Sequence[str], recipe: Recipe
    ) -> dict[str, np.ndarray]:
        """Features of the lines as a number for each key and label, under `line_names`. NaN where there is no line."""
        codes, _, spelt = spell_labels(names)
        positions = {fold_name(label, recipe.keep_case): position for position, label in enumerate(labels)}
        label = np.array([positions.get(fold_name(s, recipe.keep_case), -1) if s else -1 for s in spelt])[codes]
        size = len(self.rows) * len(labels)
        spread: dict[str, np.ndarray] = {}
        for name, feature in features.items():
            levels, filled = recipe.lines[name], (label >= 0) & ~pd.isna(feature.values)
            check_limit(size * len(levels), MAX_CELLS, f"--line-features {name}", "keys × labels × categories")
            cells = (self.codes * len(labels) + label)[filled]
            counts, values = np.bincount(cells, minlength=size), feature.values[filled]
            numbers = (values == level for level in levels) if levels else [values]
            for columns, own in zip(line_names(name, levels, labels).values(), numbers, strict=True):
                means = _means(cells, np.asarray(own, float), counts).reshape(len(self.rows), len(labels))
                spread.update(zip(columns, means.T, strict=True))
        return spread

    def _refuse_headings(self) -> None:
        """Refuse keys that stand on their first line only, as in a pivot table. All other lines would be one key."""
        blank = np.all([column.distinct[0] < 0 for column in self._columns], axis=0)
        if self._columns and blank.sum() >= (~blank).sum() == len(self.rows) - 1 > 1:
            problem = "the key is empty, as in every line but a key's first. Repeat it on each line."
            raise self._columns[0].row_error(first(blank), problem)


def line_names(name: str, levels: Sequence[str], labels: Sequence[str]) -> dict[str, list[str]]:
    """A column's line features, one for each of its categories if it has any, with their column for each label."""
    features = [f"{name}={level}" for level in levels] or [name]
    return {feature: [f"{feature}.{label}" for label in labels] for feature in features}


def spell_labels(names: Sequence[Column]) -> tuple[np.ndarray, np.ndarray, list[str | None]]:
    """Each line's index into the distinct spellings of a label, their first lines, and those. None is no label."""
    codes = combined([column.distinct[0] for column in names])
    rows = first_rows(codes)
    parts = zip(*(texts_at(column, rows) for column in names), strict=True)
    return codes, rows, [JOINER.join(part or EMPTY_PART for part in own) if any(own) else None for own in parts]


def texts_at(column: Column, rows: np.ndarray) -> list[str | None]:
    codes, texts = column.distinct
    return [texts[code] if code >= 0 else None for code in codes[rows].tolist()]


def _identity(column: Column, feature: Feature | None, keep_case: bool) -> np.ndarray:
    if feature is None or (feature.kind == "number" and (np.abs(feature.values) >= EXACT).any()):
        return column.identities(keep_case)
    return pd.factorize(feature.comparable)[0]


def unlike_its_key(column: Column, row: int, other: str) -> InputError:
    return column.row_error(row, f"differs from {other}, which has the same key. Make them equal.")


def _means(cells: np.ndarray, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        means = np.bincount(cells, values, minlength=len(counts)) / counts
    if counts.max() > 1:  # the mean of 0.1 and 0.2 must tie with 0.15
        distinct, at = np.unique(means, return_inverse=True)
        means = np.array([float(f"{mean:.13g}") for mean in distinct.tolist()])[at]
    return means

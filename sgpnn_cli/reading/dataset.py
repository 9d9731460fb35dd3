"""Features with their rankings."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, for_caller
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import HAS_LINES, Lines, Offer
from sgpnn_cli.tables.limits import MAX_CELLS, check_limit

PER_ROW = ("groups", "people", "weights", "folds", "times")  # they travel with the rows
PER_LINE = ("line_ranks", "line_scores")


@dataclass(frozen=True)
class Subgroup:
    """Labels that are ranked against each other, or one ordinal target.

    An ordinal target has one label and names its `levels`, lowest first. Its column holds 1, 2, ... for them. With
    `costs`, the user's values were lower-is-better, and the dataset's scores are their negatives. `nameless`
    alternatives are known only by their lines, and their `labels` just number the places in a row.
    """

    name: str
    labels: tuple[str, ...]
    levels: tuple[str, ...] = ()
    costs: bool = False
    nameless: bool = False

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Subgroup":
        return replace(cls(**fields), labels=tuple(fields["labels"]), levels=tuple(fields["levels"]))


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rows of raw features with their rankings, as `read` and `load_dataset` return them.

    Attributes
    ----------
    X : the features, with NaN for empty cells. It may have no column.
    Y : a column of ranks per label, subgroups side by side. 1 is best, equal values tie, NaN is unranked.
    scores : like `Y`, but higher is better, so costs are negated. None without scores.
    groups : each row's id, or None. Rows of one group stay on one side of every split.
    people : without ids, a number for each row's person if a column suggests that people repeat. It only decides folds.
    weights : how many rows each row stands for, or None.
    folds : each row's given fold, counted from 0, or None.
    times : when each row happened, or None. A date counts the days since 1970.
    label_features : a row per column of `Y`, or None.
    offered : like `Y`, whether the row has the label on offer. None where every row offers all.
    offer : the rows as a list of lines, one for each label on offer. Line i has `offer.rows[i]` and `offer.labels[i]`.
    line_ranks, line_scores : each line's rank and score. Where a row offers a label twice, there is no `Y`, only these.
    lines : those lines with the line features as their `values`, or None without any.
    listed : the lines as they are stored. None where every row offers all, without line features or places.
    line_features : after `wide`, the column of `X` that holds each line feature for each label.
    feature_sets : columns of `X` that describe one thing, such as a molecule or a text, under that thing's name.
    notes : what reading left out or took for granted. They are shown with the dataset.
    remarks : the notes as they are stored, with options spelt as on the command line.
    ranks, raw_scores : `Y` and `scores` as arrays.
    recipe : what the reader needs, as JSON data, to read more files of the same layout. Catalogue data has none.
    published : whether the data has a published protocol, in which equal rows may fall into different folds.
    spellings : how the file first wrote each category of a feature: `North` for `north`. They are not stored.
    """

    name: str
    X: pd.DataFrame
    line_ranks: np.ndarray
    subgroups: tuple[Subgroup, ...]
    line_scores: np.ndarray | None = None
    groups: np.ndarray | None = None
    recipe: dict[str, Any] = field(default_factory=dict)
    weights: np.ndarray | None = None
    folds: np.ndarray | None = None
    label_features: pd.DataFrame | None = None
    line_features: dict[str, list[str]] = field(default_factory=dict)
    feature_sets: dict[str, list[str]] = field(default_factory=dict)
    published: bool = False
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)
    listed: Lines | None = None
    remarks: tuple[str, ...] = ()
    people: np.ndarray | None = None
    times: np.ndarray | None = None

    def __post_init__(self) -> None:
        for name in PER_LINE:  # where every row offers all, the answers may be given as tables
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, values.reshape(-1))
        if self.listed is not None and isinstance(self.X, pd.DataFrame):
            self.X.attrs.setdefault(HAS_LINES, {"dataset": uuid4().hex, "features": self.listed.values is not None})

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        sizes = f"{len(self):,} rows, {self.X.shape[1]:,} features, {sum(self.sizes):,} labels"
        return "\n  ".join([f"<Dataset {self.name!r}: {sizes}>", *self.notes])

    @property
    def notes(self) -> list[str]:
        return [for_caller(note) for note in self.remarks]

    @property
    def ranks(self) -> np.ndarray:
        return self.offer.table(self.line_ranks)

    @property
    def raw_scores(self) -> np.ndarray | None:
        return None if self.line_scores is None else self.offer.table(self.line_scores)

    @property
    def offered(self) -> np.ndarray | None:
        return self.offer.offered

    @property
    def lines(self) -> Lines | None:
        return None if self.offer.values is None else self.listed

    @property
    def is_none(self) -> np.ndarray:
        """Which lines are "none of these". That is a label, or among nameless alternatives a line feature."""
        none, offer = self.recipe.get("none", ""), self.offer
        if offer.nameless and offer.values is not None and none in offer.values:
            return offer.values[none].to_numpy() == 1
        return np.array([name == none for name in label_columns(self.subgroups)])[offer.labels]

    @property
    def Y(self) -> pd.DataFrame:
        return pd.DataFrame(self.ranks, self.X.index, label_columns(self.subgroups), copy=True)

    @property
    def scores(self) -> pd.DataFrame | None:
        if self.line_scores is None:
            return None
        return pd.DataFrame(self.raw_scores, self.X.index, label_columns(self.subgroups), copy=True)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(subgroup.labels) for subgroup in self.subgroups)

    @cached_property
    def offer(self) -> Offer:
        return Offer(self.sizes, len(self), self.listed, any(group.nameless for group in self.subgroups))

    @cached_property
    def time_column(self) -> str | None:
        """What held-out rows go by: the name of the `times`, or else of a date feature, unless there are ids or folds.

        Of several dates, the latest is likeliest to say when a row happened. That guess decides nothing else.
        """
        if self.times is not None:
            return self.recipe.get("time", ["time"])[0]
        if self.groups is not None or self.folds is not None:
            return None
        names = [name for name, kind in self.recipe.get("kinds", {}).items() if kind == "date" and name in self.X]
        usable = [name for name in names if self.X[name].nunique() > 1 and self.X[name].count() > len(self) / 2]
        return max(usable, key=lambda name: self.X[name].median(), default=None)

    @property
    def moments(self) -> np.ndarray | None:
        """The values of the `time_column`. A row without one comes first."""
        if self.times is not None or self.time_column is None:
            return self.times
        return self.X[self.time_column].fillna(-np.inf).to_numpy()

    def wide(self) -> "Dataset":
        """The same data with a column of `X` for each label and line feature, for methods that cannot read lines."""
        if self.lines is None:
            return self
        columns, line_features = spread_lines(self.offer, self.subgroups)
        X = pd.concat([self.X, pd.DataFrame(columns, self.X.index)], axis=1)
        X.attrs = {}  # it lacks nothing now
        return replace(self, X=X, listed=self.offer.bare().listed, line_features=line_features)

    def subgroup(self, index: int) -> "Dataset":
        """The same rows with one subgroup only."""
        at, subgroups = slices(self.sizes)[index], (self.subgroups[index],)
        described, offer = self.label_features, self.offer
        return replace(
            self,
            line_ranks=offer.of_subgroups(self.line_ranks, index),
            subgroups=subgroups,
            line_scores=None if self.line_scores is None else offer.of_subgroups(self.line_scores, index),
            label_features=None if described is None else described.iloc[at].set_axis(label_columns(subgroups)),
            line_features={name: columns[at] for name, columns in self.line_features.items()},
            listed=offer.subgroups(index).listed,
        )

    def take(self, rows: np.ndarray) -> "Dataset":
        """Some of the rows."""
        offer = self.offer
        taken = {name: array[rows] for name in PER_ROW if (array := getattr(self, name)) is not None}
        taken |= {name: offer.of_rows(array, rows) for name in PER_LINE if (array := getattr(self, name)) is not None}
        return replace(self, X=self.X.take(rows, axis=0), listed=offer.take(rows).listed, **taken)

    @cached_property
    def digest(self) -> str:
        """A hash of all that can change a result: the values, their order and their kinds, but not the names."""
        lines = [self.X.columns.get_indexer(columns).tolist() for columns in self.line_features.values()]
        facts = [self.X.shape, self.sizes, list(map(str, self.X.dtypes)), lines, self.published, self.offer.nameless]
        digest = hashlib.sha256(json.dumps(facts).encode())
        tables = (self.X, self.label_features, self.offer.values)
        for table in (table for table in tables if table is not None):
            for _, column in table.items():
                digest.update(pd.util.hash_pandas_object(column, index=False).to_numpy().tobytes())
        groups = self.people if self.groups is None else pd.factorize(self.groups)[0]
        listed = [None] if self.listed is None else [self.listed.rows, self.listed.labels, self.listed.places]
        in_time = [self.times, self.moments] if self.time_column else []
        for array in (self.line_ranks, self.line_scores, groups, self.weights, self.folds, *listed, *in_time):
            if array is not None and array.dtype.kind == "f":
                array = np.where(np.isnan(array), np.nan, array)  # pandas 2 tells NaNs apart by their bits
            digest.update(b"-" if array is None else pd.util.hash_array(array).tobytes())
        return digest.hexdigest()


def label_columns(subgroups: Sequence[Subgroup]) -> list[str]:
    """What the columns of `Y` are called in files: `label`, or `subgroup.label` where there are several subgroups."""
    return [f"{group.name}.{label}" if len(subgroups) > 1 else label for group in subgroups for label in group.labels]


def free_names(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Names for more columns of a table. One that is `taken` gets underscores at its end."""
    in_use, free = set(taken), []
    for name in names:
        while name in in_use:
            name += "_"
        in_use.add(name)
        free.append(name)
    return free


def id_column(names: Sequence[str]) -> str:
    """What the one column is called that holds the ids from these columns."""
    return ", ".join(names) or "id"


def spread_lines(offer: Offer, subgroups: Sequence[Subgroup]) -> tuple[dict[str, np.ndarray], dict[str, list[str]]]:
    """Columns such as `price.bus`, with NaN where there is no line, and each line feature's column for each label.

    A categorical feature becomes a 0/1 feature for each category, such as `brand=canon`.
    """
    if problem := offer.why_no_table():
        raise InputError(f"The line features cannot become a column for each label: {problem}.")
    lines, rows, features = offer.lines, len(offer), {}
    for name, column in lines.values.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            for level in column.cat.categories:
                features[f"{name}={level}"] = np.where(column.isna(), np.nan, column == level)
        else:
            features[name] = column.to_numpy(float)
    labels = [label for group in subgroups for label in group.labels]
    label_numbers, distinct_labels = pd.factorize(np.array(labels, object))  # subgroups may share their labels
    check_limit(rows * len(distinct_labels) * len(features), MAX_CELLS, "--line-features", "rows × labels × features")
    columns = {}
    for name, values in features.items():
        table = np.full((len(distinct_labels), rows), np.nan)
        table[label_numbers[lines.labels], lines.rows] = values
        columns.update({f"{name}.{label}": column for label, column in zip(distinct_labels, table, strict=True)})
    return columns, {name: [f"{name}.{label}" for label in labels] for name in features}

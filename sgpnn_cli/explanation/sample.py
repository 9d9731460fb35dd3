"""The rows to explain, and which of them are independent of each other."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.copies import copy_groups
from sgpnn_cli.rankings.forms import has_preference, ranked_count, slices
from sgpnn_cli.rankings.likelihood import Likelihood
from sgpnn_cli.reading.dataset import Dataset, label_columns

_MOST_PEOPLE = 200_000  # of a table of counts, where single rows are needed
_CLEAR_ABSENCE = 4  # where chance would give this many pairs of equal rows, a table with none was aggregated


@dataclass(frozen=True)
class Sample:
    """Rankings that each hold a preference. `units` numbers the ids, which are taken to be independent.

    If `counted`, a row stands for as many independent people as its weight says. Otherwise it is one observation,
    however much it weighs.
    """

    data: Dataset
    units: np.ndarray
    counted: bool = False

    @classmethod
    def of(cls, data: Dataset) -> "Sample":
        data = _rankings_only(_before_unification(data))
        useful = np.any([has_preference(data.ranks[:, at]) for at in slices(data.sizes)], axis=0)
        if data.weights is not None:
            useful &= data.weights > 0
        if not useful.any():
            raise InputError("No row prefers one label to another, so there is nothing to explain.")
        data = data.take(np.flatnonzero(useful))
        if data.groups is not None:
            return cls(data, pd.factorize(data.groups, use_na_sentinel=False)[0])
        if _holds_counts(data):
            return cls(data, np.arange(len(data)), counted=True)
        return cls(data, copy_groups(data.X, data.ranks) if data.X.shape[1] else np.arange(len(data)))

    def __len__(self) -> int:
        return len(self.data)

    @property
    def labels(self) -> pd.Index:
        return pd.Index(label_columns(self.data.subgroups), name="label")

    @property
    def weights(self) -> np.ndarray:
        """On the scale of a count: weights that are no counts add up to Kish's effective number of rows."""
        weights = np.ones(len(self)) if self.data.weights is None else self.data.weights.astype(float)
        return weights if self.counted else weights * (weights.sum() / (weights @ weights))

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.data.take(rows), pd.factorize(self.units[rows])[0], self.counted)

    def likelihood(self) -> Likelihood:
        return Likelihood(self.data.ranks, self.data.sizes, self.weights)

    def individuals(self, rng: np.random.Generator) -> "Sample":
        """A row for each person whom a table of counts stands for, or for a random sample of very many."""
        if not self.counted:
            return self
        weights = self.weights
        total = weights.sum()
        counts = weights.astype(int) if total <= _MOST_PEOPLE else rng.multinomial(_MOST_PEOPLE, weights / total)
        data = self.data.take(np.repeat(np.arange(len(self)), counts))
        return Sample(replace(data, weights=np.full(len(data), total / len(data))), np.arange(len(data)))


def _holds_counts(data: Dataset) -> bool:
    """Whether the weights say how many people gave each answer, as in ballots or a cross table.

    Survey weights can be whole numbers too, and reading them as counts would find differences in noise. So with
    features, the table must show that equal rows were merged.
    """
    if data.weights is None or (data.weights % 1).any():
        return False
    if not data.X.shape[1]:
        return True
    features, rankings = (
        pd.factorize(pd.util.hash_pandas_object(table, index=False))[0] for table in (data.X, pd.DataFrame(data.ranks))
    )
    rows, cells, answers = len(data), np.bincount(features), np.bincount(rankings)
    if len(cells) == 1 or len(np.unique(features * rows + rankings)) < rows:
        return len(cells) == 1
    by_chance = (cells @ (cells - 1.0) / 2) * (answers @ (answers - 1.0)) / (rows * (rows - 1))
    return bool(by_chance >= _CLEAR_ABSENCE or rows == len(cells) * len(answers))


def _rankings_only(data: Dataset) -> Dataset:
    """Without ordinal targets, which have no labels to compare."""
    kept = np.array([size > 1 for size in data.sizes])
    if kept.all():
        return data
    if not kept.any():
        raise InputError(
            f"explain compares ranked labels, and '{data.name}' has only an ordinal target. "
            "train and compare show how well its levels can be predicted."
        )
    columns = np.flatnonzero(np.repeat(kept, data.sizes))
    return replace(
        data,
        ranks=data.ranks[:, columns],
        subgroups=tuple(group for group in data.subgroups if len(group.labels) > 1),
        raw_scores=None if data.raw_scores is None else data.raw_scores[:, columns],
        label_features=None if data.label_features is None else data.label_features.iloc[columns],
        line_features={name: [names[i] for i in columns] for name, names in data.line_features.items()},
    )


def _before_unification(data: Dataset) -> Dataset:
    """The catalogue's unified data with a row per respondent again: its subgroups are one question, not several."""
    first = data.subgroups[0]
    stem = re.sub(r"-1$", "", first.name)
    turns = tuple(replace(first, name=f"{stem}-{turn + 1}") for turn in range(len(data.subgroups)))
    if data.recipe or data.raw_scores is not None or len(turns) == 1 or data.subgroups != turns:
        return data
    ranks = data.ranks.reshape(-1, len(first.labels))
    answered = np.flatnonzero(ranked_count(ranks))
    return replace(data.take(answered // len(turns)), ranks=ranks[answered], subgroups=(replace(first, name=stem),))

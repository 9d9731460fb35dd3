"""The rows to explain, and which of them are independent of each other."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.forms import first_place_shares, has_preference, last_place, ranked_count
from sgpnn_cli.rankings.hashes import answer_hashes, frame_hashes, line_hashes, row_sums
from sgpnn_cli.reading.dataset import Dataset, label_columns
from sgpnn_cli.stats.periods import Recency
from sgpnn_cli.tables.limits import MAX_LABELS
from sgpnn_cli.training.splits import declared_ids, with_answers

_MOST_PEOPLE = 200_000  # that a table of counts is spelt out into; more would add time and no visible precision
_FADED_OUT = 0.5  # rows of today; a label whose rows add up to less says nothing of the present
_CLEAR_ABSENCE = 4  # where chance would give this many pairs of equal rows, a table with none was aggregated


@dataclass(frozen=True)
class Sample:
    """Rows that each rank at least two labels. `ids` numbers their owners from 0, who are taken to be independent.

    If `counted`, a row stands for as many independent people as its weight says. Otherwise an id is one observation,
    however much it weighs, and the `weights` add up to Kish's effective number of rows.
    """

    data: Dataset
    ids: np.ndarray
    weights: np.ndarray
    counted: bool = False

    @classmethod
    def of(cls, data: Dataset) -> "Sample":
        data = _rankings_only(_before_unification(data))
        useful = (data.offer.per_ranking(ranked_count, data.line_ranks) > 1).any(axis=1)
        if not useful.any():
            raise InputError(
                "explain compares the labels within a row, and no row has an answer for more than one. "
                "From one score per row, train learns each label's score, and predict ranks the labels by it."
            )
        if data.weights is not None:
            useful &= data.weights > 0
        if not (useful & data.offer.per_ranking(has_preference, data.line_ranks).any(axis=1)).any():
            raise InputError("No row prefers one label to another, so there is nothing to explain.")
        # A copy keeps all numeric columns in one array, which makes each later selection of rows quick.
        data = replace(data, X=data.X.copy()).take(np.flatnonzero(useful))
        weights = np.ones(len(data)) if data.weights is None else data.weights.astype(float)
        if _holds_counts(data):
            return cls(data, np.arange(len(data)), weights, counted=True)
        return cls(data, declared_ids(data), _effective(weights))

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def labels(self) -> pd.Index:
        return pd.Index(label_columns(self.data.subgroups), name="label")

    @property
    def nameless(self) -> bool:
        return self.data.offer.nameless

    @property
    def has_many_labels(self) -> bool:
        """Whether the labels are too many for anything of labels × labels."""
        return not self.nameless and max(self.data.sizes) > MAX_LABELS

    @cached_property
    def compared(self) -> np.ndarray:
        """Which lines are ranked, in a ranking that prefers one line to another."""
        return self.data.offer.per_line(
            lambda ranks: ~np.isnan(ranks) & has_preference(ranks)[:, None], self.data.line_ranks
        )

    @property
    def is_tied(self) -> np.ndarray:
        """Which rows prefer no line to another."""
        return self.data.offer.count_in_rows(self.compared) == 0

    @cached_property
    def first_places(self) -> np.ndarray:
        """Each compared line's share of the first place in its ranking."""
        return self.data.offer.per_line(first_place_shares, self.data.line_ranks) * self.compared

    @property
    def id_count(self) -> int:
        return int(self.ids.max()) + 1

    @property
    def people(self) -> np.ndarray:
        """How many independent people each id stands for."""
        return np.bincount(self.ids, self.weights) if self.counted else np.ones(self.id_count)

    @cached_property
    def id_weights(self) -> np.ndarray:
        """The mean weight of each id's rows."""
        return np.bincount(self.ids, self.weights) / np.bincount(self.ids)

    @cached_property
    def decisions_per_id(self) -> float:
        """How often an average id put some labels before others: once in a pick, and twice in a ranking of three."""
        last = self.data.offer.per_ranking(last_place, self.data.line_ranks, empty=1)
        return float(np.nansum(last - 1) / self.id_count)

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.data.take(rows), pd.factorize(self.ids[rows])[0], self.weights[rows], self.counted)

    def faded(self, recency: Recency | None) -> "Sample":
        """The rows that still matter, with their weights faded. A label whose rows have faded out is unranked."""
        if recency is None or self.data.times is None:
            return self
        fading = recency.weights(self.data.times)
        if (fading == 1).all():
            return self
        weights = fading * (1 if self.data.weights is None else self.data.weights)
        offer = self.data.offer
        presence = np.bincount(offer.labels, fading[offer.rows] * self.compared)
        data = with_answers(self.data, presence[offer.labels] >= _FADED_OUT)
        faded = replace(self, data=replace(data, weights=weights), weights=weights)
        # A row that has lost its preference with such a label goes too, or it would pass for a tie.
        kept = faded.take(np.flatnonzero((weights > 0) & (faded.is_tied == self.is_tied)))
        return kept if self.counted else replace(kept, weights=_effective(kept.weights))

    def person_by_person(self, rng: np.random.Generator) -> "Sample":
        """A row for each person whom a table of counts stands for, or for a random sample of very many."""
        if not self.counted:
            return self
        total = self.weights.sum()
        if total <= _MOST_PEOPLE:
            counts = self.weights.astype(int)
        else:
            counts = rng.multinomial(_MOST_PEOPLE, self.weights / total)
        data = self.data.take(np.repeat(np.arange(len(self)), counts))
        people = np.arange(len(data))
        data = replace(data, weights=np.full(len(data), total / len(data)), groups=people)
        return Sample(data, people, np.ones(len(data)))


def _effective(weights: np.ndarray) -> np.ndarray:
    return weights * (weights.sum() / (weights @ weights))


def _holds_counts(data: Dataset) -> bool:
    """Whether the weights say how many people gave each answer, as in ballots or a cross table.

    Survey weights can be whole numbers too, and reading them as counts would find differences in noise. So with
    features, the table must show that equal rows were merged.
    """
    if data.weights is None or (data.weights % 1).any() or data.groups is not None or data.lines is not None:
        return False
    if not data.X.shape[1]:
        return True
    answers = answer_hashes(data.offer, data.line_ranks) + row_sums(data.offer, line_hashes(data.offer.lines))
    profile, ranking = pd.factorize(frame_hashes(data.X))[0], pd.factorize(answers)[0]
    rows_per_profile, rows_per_ranking, rows = np.bincount(profile), np.bincount(ranking), len(data)
    if len(rows_per_profile) == 1:
        return True
    if len(np.unique(profile * rows + ranking)) < rows:
        return False  # a table of counts would have merged these equal rows
    if rows == len(rows_per_profile) * len(rows_per_ranking):
        return True  # every combination stands exactly once
    pairs_with_one_profile = rows_per_profile @ (rows_per_profile - 1.0) / 2
    chance_of_one_ranking = rows_per_ranking @ (rows_per_ranking - 1.0) / (rows * (rows - 1))
    return bool(pairs_with_one_profile * chance_of_one_ranking >= _CLEAR_ABSENCE)


def _rankings_only(data: Dataset) -> Dataset:
    """The data without its ordinal targets, which have no labels to compare."""
    is_ranking = np.array(data.sizes) > 1
    if is_ranking.all():
        return data
    if not is_ranking.any():
        raise InputError(
            f"explain compares ranked labels, and '{data.name}' has only an ordinal target. "
            "train and compare show how well its levels can be predicted."
        )
    is_kept = np.repeat(is_ranking, data.sizes)
    kept = np.flatnonzero(is_kept[data.offer.labels])
    lines = data.offer.lines.at(kept)
    return replace(
        data,
        line_ranks=data.line_ranks[kept],
        subgroups=tuple(group for group in data.subgroups if len(group.labels) > 1),
        line_scores=None if data.line_scores is None else data.line_scores[kept],
        label_features=None if data.label_features is None else data.label_features[is_kept],
        listed=None if data.listed is None else replace(lines, labels=np.cumsum(is_kept)[lines.labels] - 1),
    )


def _before_unification(data: Dataset) -> Dataset:
    """The catalogue's unified data with a row per respondent again: its subgroups are one question, not several."""
    first = data.subgroups[0]
    stem = re.sub(r"-1$", "", first.name)
    turns = tuple(replace(first, name=f"{stem}-{turn + 1}") for turn in range(len(data.subgroups)))
    if data.recipe or data.line_scores is not None or len(turns) == 1 or data.subgroups != turns:
        return data
    ranks = data.ranks.reshape(-1, len(first.labels))
    answered = np.flatnonzero(ranked_count(ranks))
    rows = data.take(answered // len(turns))
    return replace(rows, line_ranks=ranks[answered], subgroups=(replace(first, name=stem),), listed=None)

"""Which rows train and which are scored. Splits depend on the seed, ids and times, never on a name or a method."""

import hashlib
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.copies import copy_groups
from sgpnn_cli.rankings.forms import canonical, ranked_count
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.stats.periods import periods

# Of rows in time, the folds hold out the latest. Training then has 76% on average, near the 80% of five random folds.
LATEST_SHARE = 0.4
_PEOPLE_FOLDS = 4  # where both people and dates are suspected, a period tests one of so many sets of people
MOST_VOTERS = 10_000  # enough for a score to two decimals, and quick to fit
_GROUPS: WeakKeyDictionary[Dataset, np.ndarray] = WeakKeyDictionary()


def derive_seed(*identity: object) -> int:
    """A 32-bit seed that belongs to one purpose."""
    return int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:4])


def groups_of(source: Dataset) -> np.ndarray:
    """For each row, the number of the group that moves as one: its id, its repeated person, or else the row alone."""
    if source not in _GROUPS:
        if source.groups is not None:
            _GROUPS[source] = pd.factorize(source.groups, use_na_sentinel=False)[0]
        elif source.people is not None:
            _GROUPS[source] = pd.factorize(source.people)[0]
        elif source.published:
            _GROUPS[source] = np.arange(len(source))
        else:
            _GROUPS[source] = copy_groups(source.X, source.offer, source.line_ranks)
    return _GROUPS[source]


def declared_ids(source: Dataset) -> np.ndarray:
    """For each row, the number of its id, or else its own. Intervals and counts go by these alone."""
    return np.arange(len(source)) if source.groups is None else groups_of(source)


def group_count(source: Dataset) -> int:
    return int(groups_of(source).max()) + 1


def repeated_people(source: Dataset) -> str | None:
    """The sentence that tells the user that rows were grouped on a suspicion. None where they were not."""
    is_declared = any(each is not None for each in (source.groups, source.folds, source.times))
    if is_declared or group_count(source) == len(source):
        return None
    return (
        f"People or cases seem to repeat in {source.name}, so the rows that look like one's are held out together: "
        f"{len(source):,} rows in {group_count(source):,} groups. To say which rows belong together, give --id."
    )


def guessed_splitting(source: Dataset) -> str | None:
    """The sentences that tell the user how suspicions change the splits. None where none does."""
    sentences = [repeated_people(source)]
    if source.times is None and (name := source.time_column):
        sentences.append(
            f"{source.name} has dates, so the held-out rows are later in {name} than those trained on. "
            "If that is when a row happened, and it stands in the file itself, name it in --time."
        )
    return " ".join(filter(None, sentences)) or None


def uncounted(source: Dataset) -> Dataset:
    """Ballots with counts as separate voters, so that those who voted alike are not all held out together.

    Past `MOST_VOTERS`, each new row stands for several. The index of `X` holds the row that it came from. Data with
    features, ids, folds or fractional weights stays as it is.
    """
    if source.X.shape[1] or source.lines is not None:
        return source
    source = replace(source, X=pd.DataFrame(index=range(len(source))))
    counts = source.weights
    if counts is None or source.groups is not None or source.folds is not None or (counts % 1).any():
        return source
    voters_per_row = max(1, counts.sum() / MOST_VOTERS)
    new_rows = np.ceil(counts / voters_per_row).astype(int)
    ballots = np.repeat(np.arange(len(source)), new_rows)
    weights = counts[ballots] / new_rows[ballots]
    return replace(source.take(ballots), weights=None if (weights == 1).all() else weights, published=True)


def fold_count(source: Dataset, wanted: int) -> int:
    """`wanted`, or fewer where the data has fewer given folds, groups, or moments after its first."""
    if source.moments is not None:
        return min(wanted, len(np.unique(source.moments)) - 1)
    return min(wanted, group_count(source) if source.folds is None else int(source.folds.max()) + 1)


@dataclass(frozen=True)
class Split:
    """Fold `fold` of `folds`, or with `test_size` one held-out share. Data that brings enough folds keeps its own.

    Of rows in time, a fold tests a period and trains on all before it. Fold 0 has the latest.

    Attributes
    ----------
    missing : the share of labels that is deleted from all that training and search can see.
    leak : split the rows of the sources' product, as the paper does. Each row of a source is then part of many
        training rows and of many test rows.
    inner : (fold, folds) of a search. The test rows are put away, and the training rows are folded again.
    train_size : keep only this share of the training rows or, above 1, that many. A smaller size keeps a subset of a
        larger one's rows.
    scarce : (subgroup, rows). Only that many training rows keep their answers in that subgroup.
    known : how much of each test id is given as history instead of being scored. See `known.py`.
    """

    seed: int
    repeat: int
    fold: int = 0
    folds: int = 1
    test_size: float | None = None
    missing: float = 0.0
    leak: bool = False
    inner: tuple[int, int] | None = None
    train_size: float | None = None
    scarce: tuple[int, int] | None = None
    known: int | None = None

    def rows(self, source: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """The training rows in their own order, and the test rows in random order."""
        place = self._places(source)
        if self.leak:
            return np.arange(len(source)), np.argsort(place, kind="stable")
        train, test = self._outer_sides(source, place)
        if self.inner and source.moments is not None:
            train, test = _in_time(source, train, place, *self.inner, LATEST_SHARE)
        elif self.inner:
            fold, folds = self.inner
            test = np.zeros_like(train)
            test[train] = np.unique(place[train], return_inverse=True)[1] % folds == fold
            train &= ~test
        test_rows = np.flatnonzero(test)
        return np.flatnonzero(train), test_rows[np.argsort(place[test_rows], kind="stable")]

    def visible(self, source: Dataset) -> Dataset:
        """All rows, without the answers that `missing` and `scarce` hide from training and search."""
        offer, visible = source.offer, source
        if self.missing:
            rng = np.random.default_rng(derive_seed("missing", self.seed, self.repeat, self.fold))
            draws = offer.per_line(lambda ranks: rng.random(ranks.shape), source.line_ranks)
            visible = with_answers(source, draws >= self.missing)
        if not self.scarce:
            return visible
        subgroup, rows = self.scarce
        place = self._places(source)
        has_answer = offer.per_ranking(ranked_count, visible.line_ranks)[:, subgroup] > 0
        answering = _first_rows(self._outer_sides(source, place)[0] & has_answer, place, rows)
        return with_answers(visible, answering[offer.rows] | (offer.line_subgroups != subgroup))

    def model_seed(self) -> int:
        return derive_seed("model", self.seed, self.repeat, self.fold, self.inner)

    def _places(self, source: Dataset) -> np.ndarray:
        """For each row, the place of its group in this repeat's random order of the groups."""
        count = group_count(source)
        rng = np.random.default_rng(derive_seed("split", self.seed, self.repeat, count))
        return rng.permutation(count)[groups_of(source)]

    def _outer_sides(self, source: Dataset, place: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each row trains, and whether it is tested, before any search."""
        if source.moments is not None:
            everywhere = np.ones(len(source), bool)
            train, test = _in_time(source, everywhere, place, self.fold, self.folds, self.test_size or LATEST_SHARE)
        else:
            test = self._random_test(source, place)
            train = ~test
        if self.train_size:
            rows = round(self.train_size * train.sum()) if self.train_size <= 1 else int(self.train_size)
            train = _first_rows(train, place, rows)
        return train, test

    def _random_test(self, source: Dataset, place: np.ndarray) -> np.ndarray:
        if self.test_size:
            count = group_count(source)
            return place < min(max(round(self.test_size * count), 1), count - 1)
        if source.folds is not None and source.folds.max() + 1 >= self.folds:
            return source.folds % self.folds == self.fold
        return place % self.folds == self.fold


def _in_time(
    source: Dataset, among: np.ndarray, place: np.ndarray, fold: int, folds: int, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """Which of the rows `among` train, and which are tested. A suspected person stays on one side all the same."""
    period = np.full(len(source), -1)
    if among.any():
        period[among] = periods(np.asarray(source.moments)[among], folds, share)
    train, test = period > fold, period == fold
    if not repeated_people(source):
        return train, test
    is_tested = place % _PEOPLE_FOLDS == fold % _PEOPLE_FOLDS
    return train & ~is_tested, test & is_tested


def with_answers(data: Dataset, kept: np.ndarray) -> Dataset:
    """The data with only the answers of the `kept` lines. Ranks are counted anew, or gaps would betray the others."""
    ranks = np.where(kept, data.line_ranks, np.nan)
    ranks = np.where(data.offer.is_level, ranks, data.offer.per_line(canonical, ranks))
    scores = None if data.line_scores is None else np.where(np.isnan(ranks), np.nan, data.line_scores)
    return replace(data, line_ranks=ranks, line_scores=scores)


def _first_rows(among: np.ndarray, place: np.ndarray, count: int) -> np.ndarray:
    """Which rows are the `count` of `among` with the lowest places. At least one is, and a group stays whole."""
    places = np.sort(place[among])
    if not len(places):
        return among
    return among & (place <= places[np.clip(count, 1, len(places)) - 1])

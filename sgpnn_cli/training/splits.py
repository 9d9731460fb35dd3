"""Which rows train and which are scored. Splits depend on the seed and the rows' ids, never on a name or a method."""

import hashlib
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.copies import copy_groups
from sgpnn_cli.rankings.forms import delete_labels, slices
from sgpnn_cli.reading.dataset import Dataset

MOST_VOTERS = 10_000
_GROUPS: WeakKeyDictionary[Dataset, np.ndarray] = WeakKeyDictionary()


def derive_seed(*identity: object) -> int:
    """A 32-bit seed that belongs to one purpose."""
    return int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:4])


def groups_of(source: Dataset) -> np.ndarray:
    """For each row, the number of the group that moves as one: its id, or else the row with its copies."""
    if source not in _GROUPS:
        if source.groups is not None:
            _GROUPS[source] = pd.factorize(source.groups, use_na_sentinel=False)[0]
        else:
            _GROUPS[source] = np.arange(len(source)) if source.published else copy_groups(source.X, source.ranks)
    return _GROUPS[source]


def uncounted(source: Dataset) -> Dataset:
    """Ballots with counts as separate voters, so that those who voted alike are not all held out together.

    Past `MOST_VOTERS`, each new row stands for several. The index of `X` holds the row that it came from. Data with
    features, ids, folds or fractional weights stays as it is.
    """
    if source.X.shape[1]:
        return source
    source, weights = replace(source, X=pd.DataFrame(index=range(len(source)))), source.weights
    if weights is None or source.groups is not None or source.folds is not None or (weights % 1).any():
        return source
    parts = np.ceil(weights / max(1, weights.sum() / MOST_VOTERS)).astype(int)
    rows = np.repeat(np.arange(len(source)), parts)
    shares = weights[rows] / parts[rows]
    return replace(source.take(rows), weights=None if (shares == 1).all() else shares, published=True)


def fold_count(source: Dataset, wanted: int) -> int:
    """`wanted`, or fewer where the data has fewer given folds, or fewer groups."""
    return min(wanted, int((groups_of(source) if source.folds is None else source.folds).max()) + 1)


@dataclass(frozen=True)
class Split:
    """Fold `fold` of `folds`, or with `test_size` one held-out share.

    Data that brings at least `folds` folds keeps them, modulo `folds`. `train_size` keeps only a share of the training
    rows or, above 1, that many. A smaller size keeps a subset of a larger one's rows, and the test rows stay the same.

    With `inner` = (fold, folds) it is a split of the search: the test rows are put away, and the training rows are
    folded again. With `leak`, the rows of the sources' product are split, as in the paper: each row of a source is then
    part of many training rows and of many test rows.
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

    def rows(self, source: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """The training rows in their own order, and the rows to score in random order."""
        groups = groups_of(source)
        count = int(groups.max()) + 1
        place = np.random.default_rng(derive_seed("split", self.seed, self.repeat, count)).permutation(count)[groups]
        if self.leak:
            return np.arange(len(source)), np.argsort(place, kind="stable")
        if self.test_size:
            test = place < min(max(round(self.test_size * count), 1), count - 1)
        else:
            given = source.folds if source.folds is not None and source.folds.max() + 1 >= self.folds else place
            test = given % self.folds == self.fold
        train = ~test
        if self.train_size:
            places = np.sort(place[train])
            kept = round(self.train_size * len(places)) if self.train_size <= 1 else int(self.train_size)
            train &= place <= places[min(max(kept, 1), len(places)) - 1]
        if self.inner:
            fold, folds = self.inner
            test = np.zeros_like(train)
            test[train] = np.unique(place[train], return_inverse=True)[1] % folds == fold
            train &= ~test
        scored = np.flatnonzero(test)
        return np.flatnonzero(train), scored[np.argsort(place[scored], kind="stable")]

    def apply(self, source: Dataset) -> tuple[Dataset, Dataset]:
        """The training and the scored data. Labels and scores are deleted from all that training and search can see."""
        train, test = self.rows(source)
        seen = source
        if self.missing:
            rng = np.random.default_rng(derive_seed("missing", self.seed, self.repeat, self.fold))
            blocks = [source.ranks[:, at] for at in slices(source.sizes)]
            thinned = [delete_labels(block, self.missing, rng) for block in blocks]
            kept = [  # an ordinal target keeps its level, if it is kept at all
                np.where(np.isnan(left), np.nan, block) if block.shape[1] == 1 else left
                for block, left in zip(blocks, thinned, strict=True)
            ]
            ranks = np.hstack(kept)
            scores = None if source.raw_scores is None else np.where(np.isnan(ranks), np.nan, source.raw_scores)
            seen = replace(source, ranks=ranks, raw_scores=scores)
        return seen.take(train), (seen if self.inner else source).take(test)

    def model_seed(self) -> int:
        return derive_seed("model", self.seed, self.repeat, self.fold, self.inner)

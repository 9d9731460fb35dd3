"""Which rows train and which are scored. Splits depend on the seed and the rows' ids, never on a name or a method."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.dataset import Dataset
from sgpnn_cli.rankings.forms import delete_labels, slices


def derive_seed(*identity: object) -> int:
    """A 32-bit seed that belongs to one purpose."""
    return int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:4])


def groups_of(source: Dataset) -> np.ndarray:
    """For each row, the number of the group that moves as one: its id, or the row itself."""
    return np.arange(len(source)) if source.groups is None else pd.factorize(source.groups, use_na_sentinel=False)[0]


@dataclass(frozen=True)
class Split:
    """Fold `fold` of `folds`, or with `test_size` one held-out share.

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
            test = place % self.folds == self.fold
        train = ~test
        if self.inner:
            fold, folds = self.inner
            test = np.zeros_like(train)
            test[train] = np.unique(place[train], return_inverse=True)[1] % folds == fold
            train &= ~test
        scored = np.flatnonzero(test)
        return np.flatnonzero(train), scored[np.argsort(place[scored], kind="stable")]

    def apply(self, source: Dataset) -> tuple[Dataset, Dataset]:
        """The training and the scored data. Labels are deleted from all that training and search can see."""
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
            seen = replace(source, ranks=np.hstack(kept))
        return seen.take(train), (seen if self.inner else source).take(test)

    def model_seed(self) -> int:
        return derive_seed("model", self.seed, self.repeat, self.fold, self.inner)

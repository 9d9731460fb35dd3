"""A method fitted on some rows, and its predictions for the others. `train`, `explain` and every job use this."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.models.contract import Output
from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings.effects import median_level
from sgpnn_cli.rankings.forms import permutation, slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.stats.consensus import consensus, worths_with_places
from sgpnn_cli.training.known import divide_test_rows
from sgpnn_cli.training.learners import RANKS, Learner, each_subgroup, piece_of, predict, product_features
from sgpnn_cli.training.splits import (
    LATEST_SHARE,
    Split,
    declared_ids,
    fold_count,
    group_count,
    groups_of,
    repeated_people,
)

_FOLDS = 5


@dataclass(frozen=True)
class Fold:
    """A `model` that was fitted on `train`, and the `test` rows that it has not seen.

    `rows` are the test rows' numbers in the source. `groups` number the ids, and in `train` also the people who seem
    to repeat. `history` holds the test ids' answers that are known. Where the model learnt a product of sources, there
    is a fold for each: `product` has the features of all sources for its rows, and `product_labels` are its columns.
    """

    model: Any
    train: Dataset
    test: Dataset
    rows: np.ndarray
    history: Dataset | None = None
    product: pd.DataFrame | None = None
    product_labels: slice | None = None

    def predict(self, wanted: Set[Output] = RANKS) -> Prediction:
        """The `wanted` outputs for the test rows' lines. One that the method does not give is None."""
        if self.product is None:
            return predict(self.model, self.test, wanted, self.history)
        return Prediction(self.test.offer.from_table(self.model.predict(self.product)[:, self.product_labels]))

    def ranks(self) -> np.ndarray:
        """The predicted ranks of the test rows' lines."""
        return np.asarray(self.predict().ranks)

    @cached_property
    def worths_with_places(self) -> list[np.ndarray | None]:
        """For each subgroup whose lines have places: the test lines' log-worths without any feature."""
        found = []
        for train, test in zip(each_subgroup(self.train), each_subgroup(self.test), strict=True):
            offer = placed_offer(test)
            has_places = offer.places is not None and offer.places.max() >= 0
            found.append(
                worths_with_places(placed_offer(train), train.line_ranks, train.weights, offer) if has_places else None
            )
        return found

    def constant_ranks(self) -> np.ndarray:
        """What features have to beat: each test line's rank by its label and any place, or the median level."""
        ranks = []
        for index, (train, worths) in enumerate(zip(each_subgroup(self.train), self.worths_with_places, strict=True)):
            offer = self.test.offer.subgroups(index)
            ranks.append(_constant(train)[offer.labels] if worths is None else offer.per_line(permutation, -worths))
        return self.test.offer.interleaved(ranks)


def placed_offer(data: Dataset) -> Offer:
    """The offer, in which a "none of these" that has neither a name nor a place gets a place of its own."""
    offer = data.offer
    if offer.places is not None or not (offer.nameless and data.recipe.get("none")):
        return offer
    return replace(offer, listed=replace(offer.lines, places=data.is_none.astype(int)))


def _constant(train: Dataset) -> np.ndarray:
    """A rank for each label of one subgroup."""
    [group] = train.subgroups
    if group.levels:
        return median_level(train.line_ranks, train.weights)
    if group.nameless:
        return np.ones(len(group.labels))
    return permutation(consensus(train.offer, train.line_ranks, train.weights)[None])[0]


def out_of_fold(learner: Learner, sources: Sequence[Dataset], seed: int, enough: int) -> Iterator[Fold]:
    """A `Fold` for each of up to five folds and each piece that the method is fitted on, one fit at a time.

    No further fold is fitted once each source has had `enough` ids or rows held out. Data that is too small to split
    yields nothing.
    """
    folds = min(fold_count(source, _FOLDS) for source in sources)
    is_timed = all(source.time_column for source in sources)
    if folds < (1 if is_timed else 2):
        return
    testable = min(map(_scored_groups, sources)) * (LATEST_SHARE if is_timed else 1)
    needed = ceil(enough * folds / testable)
    for number in range(min(folds, needed)):
        for part in learner.parts(sources):
            pieces = [(sources[source], subgroup) for source, subgroup in part]
            yield from fit_split(learner, pieces, Split(seed, 0, number, folds))


def _scored_groups(source: Dataset) -> int:
    """How many ids or rows have something to predict: a level, or one label ahead of another."""
    if 1 in source.sizes:
        return group_count(source)
    return max(len(np.unique(groups_of(source)[source.offer.rows[source.line_ranks > 1]])), 1)


def fit_split(learner: Learner, pieces: Sequence[tuple[Dataset, int | None]], split: Split) -> list[Fold]:
    """Fit one model, and return a fold for each piece: a source, and one of its subgroups or None for all.

    The list is empty where a side of the split has no row.
    """
    unfitted = [_unfitted_fold(source, subgroup, split) for source, subgroup in pieces]
    if not all(len(fold.train) and len(fold.test) for fold in unfitted):
        return []
    # Without known answers, random effects matter only where ids choose from changing offers.
    history = bool(split.known) or any(_has_ids_and_offers(source) for source, _ in pieces)
    model = learner.fit([fold.train for fold in unfitted], split.model_seed(), history)
    if len(unfitted) == 1:
        return [replace(unfitted[0], model=model)]
    product = _side_by_side([fold.test for fold in unfitted])
    columns = slices([sum(fold.test.sizes) for fold in unfitted])
    return [
        replace(fold, model=model, product=product[: len(fold.test)], product_labels=labels)
        for fold, labels in zip(unfitted, columns, strict=True)
    ]


def _has_ids_and_offers(source: Dataset) -> bool:
    return source.groups is not None and source.listed is not None


def _unfitted_fold(source: Dataset, subgroup: int | None, split: Split) -> Fold:
    train_rows, test_rows = split.rows(source)
    visible = split.visible(source)
    train = replace(visible.take(train_rows), groups=groups_of(source)[train_rows])
    if split.known and repeated_people(source):  # a model would learn from copies that people never change their minds
        train = replace(train, groups=None)
    if split.inner:  # a search is judged on what training may see
        test, history = replace(visible.take(test_rows), groups=declared_ids(source)[test_rows]), None
    else:
        side = divide_test_rows(source, test_rows, split)
        test, test_rows = side.scored, side.rows
        history = None if side.history is None else piece_of(side.history, subgroup)
    return Fold(None, piece_of(train, subgroup), piece_of(test, subgroup), test_rows, history)


def _side_by_side(tests: Sequence[Dataset]) -> pd.DataFrame:
    """Rows of the product in which each source's test rows occur in their order. Shorter sources start again."""
    rows = np.arange(max(map(len, tests)))
    repeated = [X.take(rows % len(X)).set_axis(rows) for X in product_features(tests)]
    return pd.concat(repeated, axis=1)

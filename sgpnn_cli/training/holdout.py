"""How a method does on rows that it has not seen, beside the constant ranking. `train` prints this."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from sgpnn_cli.rankings.effects import best_label_costs, median_level
from sgpnn_cli.rankings.forms import permutation, slices
from sgpnn_cli.rankings.metrics import row_metrics, weighted_mean
from sgpnn_cli.rankings.pairs import consensus
from sgpnn_cli.reading.dataset import Dataset, Subgroup
from sgpnn_cli.training.learners import Learner, piece_of
from sgpnn_cli.training.out_of_fold import held_out_predictions
from sgpnn_cli.training.splits import Split, fold_count, groups_of, uncounted

FOLDS = 5
ENOUGH_GROUPS = 200  # further folds are not fitted once each source has had this many ids or rows held out
LEVEL = 0.025  # of the one-sided test


@dataclass(frozen=True)
class HeldOut:
    """One subgroup's tau, or its MAE if it is `ordinal`, beside that of the `constant` ranking, on `rows` rows.

    `better` says whether the gain is beyond chance. With scores, `regret` is what the first pick loses against the best
    label, and `best_label_regret` what always picking the training rows' best single label would lose. Both are NaN
    without.
    """

    subgroup: str
    ordinal: bool
    rows: int
    score: float
    constant: float
    better: bool
    regret: float
    best_label_regret: float


def held_out_check(learner: Learner, sources: Sequence[Dataset], seed: int) -> list[HeldOut]:
    """Score on up to five folds. Empty if the data is too small to split."""
    sources = [uncounted(source) for source in sources]
    folds = min(fold_count(source, FOLDS) for source in sources)
    if folds < 2:
        return []
    fewest = min(int(groups_of(source).max()) + 1 for source in sources)
    found: dict[str, list[np.ndarray]] = defaultdict(list)
    for fold in range(min(folds, ceil(ENOUGH_GROUPS * folds / fewest))):
        split = Split(seed, 0, fold, folds)
        halves = [split.apply(source) for source in sources]
        if not all(len(half) for pair in halves for half in pair):
            continue
        ours = dict(_predicted(learner, halves, split))
        for source, (train, test) in zip(sources, halves, strict=True):
            units = groups_of(source)[split.rows(source)[1]]
            weights = np.ones(len(test)) if test.weights is None else test.weights
            for group, at in zip(source.subgroups, slices(source.sizes), strict=True):
                scores = [_row_scores(test.ranks[:, at], own) for own in (ours[group.name], _constant(train, at))]
                regrets = _regrets(train, test, at, ours[group.name])
                found[group.name].append(np.array([units, weights, *scores, *regrets]))
    groups = [group for source in sources for group in source.subgroups]
    return [_compared(group, *np.hstack(found[group.name])) for group in groups if found]


def _predicted(
    learner: Learner, halves: list[tuple[Dataset, Dataset]], split: Split
) -> Iterator[tuple[str, np.ndarray]]:
    """Each subgroup's name, and the predictions for its held-out rows."""
    for part in learner.parts([train for train, _ in halves]):
        trains, tests = ([piece_of(halves[i][side], index) for i, index in part] for side in (0, 1))
        predictions = held_out_predictions(learner, trains, tests, split.model_seed(), time.process_time)[1]
        for test, predicted in zip(tests, predictions, strict=True):
            for group, at in zip(test.subgroups, slices(test.sizes), strict=True):
                yield group.name, predicted[:, at]


def _constant(train: Dataset, at: slice) -> np.ndarray:
    """What the method `constant` predicts: the consensus ranking, or the median level."""
    ranks = train.ranks[:, at]
    if ranks.shape[1] == 1:
        return median_level(ranks[:, 0], train.weights)
    return permutation(consensus(ranks, train.weights)[None])


def _row_scores(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Higher is better."""
    predicted = np.broadcast_to(predicted, truth.shape)
    if truth.shape[1] == 1:
        return -np.abs(truth - predicted)[:, 0]
    return row_metrics(truth, predicted, names=["tau"])[:, 0]


def _regrets(train: Dataset, test: Dataset, at: slice, predicted: np.ndarray) -> list[np.ndarray]:
    """Each row's regret under the prediction, and under the best single label."""
    if train.raw_scores is None or test.raw_scores is None or np.isnan(train.raw_scores[:, at]).all():
        return [np.full(len(test), np.nan)] * 2
    single = np.broadcast_to(best_label_costs(train.raw_scores[:, at], train.weights), predicted.shape)
    return [
        row_metrics(test.ranks[:, at], own, test.raw_scores[:, at], ["regret"])[:, 0] for own in (predicted, single)
    ]


def _compared(
    group: Subgroup,
    units: np.ndarray,
    weights: np.ndarray,
    ours: np.ndarray,
    constant: np.ndarray,
    *regrets: np.ndarray,
) -> HeldOut:
    """On held-out rows the constant ranking often falls below a random one, so a tau must beat 0 as well."""
    ordinal, scored = bool(group.levels), ~np.isnan(ours) & (weights > 0)
    unit = np.unique(units[scored], return_inverse=True)[1]
    baselines = [constant] if ordinal else [constant, 0]
    better = all(_beyond_chance(np.bincount(unit, (weights * (ours - baseline))[scored])) for baseline in baselines)
    score, yardstick = (weighted_mean(np.abs(rows) if ordinal else rows, weights) for rows in (ours, constant))
    regret, single = (weighted_mean(rows, weights) for rows in regrets)
    return HeldOut(group.name, ordinal, int(scored.sum()), score, yardstick, better, regret, single)


def _beyond_chance(gains: np.ndarray) -> bool:
    """A t-test on the gain of each id or row. SciPy is slow to import, so only a close call asks it."""
    if len(gains) < 2:
        return False
    t = gains.mean() / max(gains.std(ddof=1) / len(gains) ** 0.5, 1e-12)
    if len(gains) >= 10 and not 1.9 < t < 2.3:  # the critical value at `LEVEL` lies between these
        return bool(t > 2)
    from scipy.special import stdtr

    return bool(stdtr(len(gains) - 1, -t) < LEVEL)

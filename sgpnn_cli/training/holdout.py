"""`train`'s check: how a method does on rows that it has not seen, beside the constant ranking."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from math import nan, sqrt

import numpy as np

from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings import metrics
from sgpnn_cli.rankings.effects import best_label_costs, median_level
from sgpnn_cli.rankings.forms import permutation, slices
from sgpnn_cli.rankings.pairs import consensus
from sgpnn_cli.reading.dataset import Dataset, Subgroup
from sgpnn_cli.training.held_out_scores import HeldOut
from sgpnn_cli.training.learners import Learner
from sgpnn_cli.training.out_of_fold import Fold, out_of_fold
from sgpnn_cli.training.splits import repeated_people, uncounted

ENOUGH_GROUPS = 200  # further folds are not fitted once each source has had this many ids or rows held out
LEVEL = 0.025  # of the one-sided test


@dataclass(frozen=True)
class _TestRows:
    """One subgroup's held-out rows, with what the method and its two yardsticks predict for them."""

    ids: np.ndarray
    weights: np.ndarray
    truth: np.ndarray
    scores: np.ndarray | None
    predicted: np.ndarray
    first: np.ndarray | None
    constant: np.ndarray
    best_label: np.ndarray | None

    @classmethod
    def stacked(cls, folds: Sequence["_TestRows"]) -> "_TestRows":
        arrays = {}
        for field in fields(cls):
            pieces = [getattr(fold, field.name) for fold in folds]
            arrays[field.name] = None if any(piece is None for piece in pieces) else np.concatenate(pieces)
        return cls(**arrays)  # type: ignore[arg-type]


def held_out_check(learner: Learner, sources: Sequence[Dataset], seed: int, names: Sequence[str]) -> list[HeldOut]:
    """Each subgroup's metrics `names`, on up to five folds. Empty if the data is too small to split."""
    sources = [uncounted(source) for source in sources]
    folds_of: dict[str, list[_TestRows]] = defaultdict(list)
    for fold in out_of_fold(learner, sources, seed, enough=ENOUGH_GROUPS):
        prediction = fold.predict({"costs", "first"})
        for group, at in zip(fold.test.subgroups, slices(fold.test.sizes), strict=True):
            folds_of[group.name].append(_test_rows(fold, prediction, group, at))
    return [
        _judged(group, _TestRows.stacked(folds_of[group.name]), names, repeated_people(source))
        for source in sources
        for group in source.subgroups
        if folds_of[group.name]
    ]


def _test_rows(fold: Fold, prediction: Prediction, group: Subgroup, at: slice) -> _TestRows:
    train, test = fold.train, fold.test
    assert prediction.ranks is not None and test.groups is not None
    truth = test.ranks[:, at]
    scores = best_label = None
    if train.raw_scores is not None and test.raw_scores is not None:
        scores = test.raw_scores[:, at]
        best_label = np.broadcast_to(best_label_costs(train.raw_scores[:, at], train.weights), truth.shape)
    return _TestRows(
        ids=test.groups,
        weights=np.ones(len(test)) if test.weights is None else test.weights,
        truth=truth,
        scores=scores,
        predicted=prediction.ranks[:, at],
        first=None if prediction.first is None else prediction.first[:, at],
        constant=np.broadcast_to(_constant(train, group, at), truth.shape),
        best_label=best_label,
    )


def _constant(train: Dataset, group: Subgroup, at: slice) -> np.ndarray:
    """What the method `constant` predicts: the consensus ranking, or the median level."""
    ranks = train.ranks[:, at]
    if group.levels:
        return median_level(ranks[:, 0], train.weights)
    if group.nameless:  # no place is better than another, so all tie
        return np.ones(ranks.shape[1])
    return permutation(consensus(ranks, train.weights)[None])


def _judged(group: Subgroup, rows: _TestRows, names: Sequence[str], grouping: str | None) -> HeldOut:
    ours = metrics.evaluate(rows.truth, rows.predicted, rows.scores, rows.weights, names, rows.first)
    constant = metrics.evaluate(rows.truth, rows.constant, rows.scores, rows.weights, names)
    best_label_regret, beats_best_label = nan, None
    if "regret" in ours and rows.best_label is not None:
        yardstick = _by_row("regret", rows, rows.best_label)
        best_label_regret = metrics.weighted_mean(yardstick, rows.weights)
        for means in (ours, constant):
            means["gap_closed"] = float(metrics.gap_closed(means["regret"], best_label_regret)[0])
        if not metrics.is_pick_one(rows.truth, rows.scores):  # there, regret only repeats the hit rate
            beats_best_label = _gains_beyond_chance(yardstick - _by_row("regret", rows, rows.predicted), rows)
    return HeldOut(
        subgroup=group.name,
        ordinal=bool(group.levels),
        rows=int(ours["n_scored"]),
        metrics={name: ours[name] for name in names if name in ours},
        constant_metrics={name: constant[name] for name in names if name in constant},
        beats_constant=_beats_constant(group, rows),
        best_label_regret=best_label_regret,
        beats_best_label=beats_best_label,
        grouping=grouping,
    )


def _beats_constant(group: Subgroup, rows: _TestRows) -> bool:
    if group.levels:
        errors, constant_errors = (np.abs(rows.truth - levels)[:, 0] for levels in (rows.predicted, rows.constant))
        return _gains_beyond_chance(constant_errors - errors, rows)
    taus = _by_row("tau", rows, rows.predicted)
    # On held-out rows the constant ranking often falls below a random one, so a tau must beat 0 as well.
    return _gains_beyond_chance(taus - _by_row("tau", rows, rows.constant), rows) and _gains_beyond_chance(taus, rows)


def _by_row(metric: str, rows: _TestRows, predicted: np.ndarray) -> np.ndarray:
    return metrics.row_metrics(rows.truth, predicted, rows.scores, [metric])[:, 0]


def _gains_beyond_chance(gains: np.ndarray, rows: _TestRows) -> bool:
    """Whether the rows' gains, which are NaN where none was scored, are beyond chance. An id is one observation."""
    scored = ~np.isnan(gains) & (rows.weights > 0)
    ids = np.unique(rows.ids[scored], return_inverse=True)[1]
    return beyond_chance(np.bincount(ids, (rows.weights * gains)[scored]))


def beyond_chance(gains: np.ndarray) -> bool:
    """Whether independent gains are above 0, by a one-sided t-test."""
    from scipy.special import stdtr

    if len(gains) < 2:
        return False
    standard_error = max(gains.std(ddof=1) / sqrt(len(gains)), 1e-12)  # equal gains have none
    return bool(stdtr(len(gains) - 1, -gains.mean() / standard_error) < LEVEL)

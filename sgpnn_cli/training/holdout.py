"""`train`'s check: how a method does on rows that it has not seen, beside the constant ranking."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from math import nan

import numpy as np

from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings import metrics
from sgpnn_cli.rankings.effects import best_label_costs
from sgpnn_cli.rankings.forms import slices, zeros_last
from sgpnn_cli.rankings.offers import chances
from sgpnn_cli.reading.dataset import Dataset, Subgroup
from sgpnn_cli.stats.by_id import mean_with_interval
from sgpnn_cli.stats.consensus import first_place_worths
from sgpnn_cli.training.held_out_scores import HeldOut
from sgpnn_cli.training.learners import Learner
from sgpnn_cli.training.out_of_fold import Fold, out_of_fold
from sgpnn_cli.training.splits import repeated_people, uncounted

ENOUGH_GROUPS = 200  # further folds are not fitted once each source has had this many ids or rows held out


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
    constant_first: np.ndarray | None
    best_label: np.ndarray | None

    @property
    def costs(self) -> np.ndarray:
        return zeros_last(self.predicted)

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
        prediction, constant = fold.predict({"costs", "first"}), fold.constant_ranks()
        for group, at in zip(fold.test.subgroups, slices(fold.test.sizes), strict=True):
            folds_of[group.name].append(_test_rows(fold, prediction, constant, at))
    return [
        _judged(group, _TestRows.stacked(folds_of[group.name]), names, repeated_people(source))
        for source in sources
        for group in source.subgroups
        if folds_of[group.name]
    ]


def _test_rows(fold: Fold, prediction: Prediction, constant: np.ndarray, at: slice) -> _TestRows:
    train, test = fold.train, fold.test
    assert prediction.ranks is not None and test.groups is not None
    truth = test.ranks[:, at]
    scores = best_label = None
    if train.raw_scores is not None and test.raw_scores is not None:
        scores = test.raw_scores[:, at]
        best_label = np.broadcast_to(best_label_costs(train.raw_scores[:, at], train.weights), truth.shape)
    constant_first = None
    if prediction.first is not None and truth.shape[1] > 1:
        worths = np.zeros(truth.shape[1])  # alternatives without names have even chances
        if not test.offer.nameless:
            worths = first_place_worths(train.ranks[:, at], train.weights)
        offered = None if test.offered is None else test.offered[:, at]
        constant_first = chances(np.broadcast_to(worths, truth.shape), offered)
    return _TestRows(
        ids=test.groups,
        weights=np.ones(len(test)) if test.weights is None else test.weights,
        truth=truth,
        scores=scores,
        predicted=prediction.ranks[:, at],
        first=None if prediction.first is None else prediction.first[:, at],
        constant=constant[:, at],
        constant_first=constant_first,
        best_label=best_label,
    )


def _judged(group: Subgroup, rows: _TestRows, names: Sequence[str], grouping: str | None) -> HeldOut:
    ours = metrics.evaluate(rows.truth, rows.predicted, rows.scores, rows.weights, names, rows.first)
    constant = metrics.evaluate(rows.truth, rows.constant, rows.scores, rows.weights, names, rows.constant_first)
    best_label_regret, beats_best_label = nan, None
    if "regret" in ours and rows.best_label is not None:
        yardstick = _by_row("regret", rows, rows.best_label)
        best_label_regret = metrics.weighted_mean(yardstick, rows.weights)
        for means in (ours, constant):
            means["gap_closed"] = float(metrics.gap_closed(means["regret"], best_label_regret)[0])
        if not metrics.is_pick_one(rows.truth, rows.scores):  # there, regret only repeats the hit rate
            beats_best_label = _gains_beyond_chance(yardstick - _by_row("regret", rows, rows.costs), rows)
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
    taus = _by_row("tau", rows, rows.costs)
    # On held-out rows the constant ranking often falls below a random one, so a tau must beat 0 as well.
    return _gains_beyond_chance(taus - _by_row("tau", rows, rows.constant), rows) and _gains_beyond_chance(taus, rows)


def _by_row(metric: str, rows: _TestRows, predicted: np.ndarray) -> np.ndarray:
    return metrics.row_metrics(rows.truth, predicted, rows.scores, [metric])[:, 0]


def _gains_beyond_chance(gains: np.ndarray, rows: _TestRows) -> bool:
    return mean_with_interval(gains, rows.weights, rows.ids).low > 0

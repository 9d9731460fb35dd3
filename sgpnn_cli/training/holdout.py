"""`train`'s check: how a method does on rows that it has not seen, beside the constant ranking."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import nan
from typing import NamedTuple

import numpy as np

from sgpnn_cli.rankings import metrics
from sgpnn_cli.rankings.effects import best_label_costs
from sgpnn_cli.rankings.forms import ranked_count
from sgpnn_cli.rankings.offers import chances
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.stats.by_id import mean_with_interval
from sgpnn_cli.stats.consensus import first_place_worths
from sgpnn_cli.training.held_out_scores import HeldOut
from sgpnn_cli.training.learners import Learner, each_subgroup
from sgpnn_cli.training.out_of_fold import Fold, out_of_fold
from sgpnn_cli.training.splits import declared_ids, guessed_splitting, uncounted

ENOUGH_GROUPS = 200  # further folds are not fitted once each source has had this many ids or rows held out
NO_PAIRS = "no row ranks two labels, so tau and the other metrics have no value"


class _Guesses(NamedTuple):
    """One subgroup's held-out `rows`, and what the method and its two yardsticks predict for their lines."""

    rows: np.ndarray
    predicted: np.ndarray
    first: np.ndarray | None
    constant: np.ndarray
    constant_first: np.ndarray | None
    best_label: np.ndarray | None

    @classmethod
    def stacked(cls, folds: Sequence["_Guesses"]) -> "_Guesses":
        fields = zip(*folds, strict=True)
        return cls._make(None if any(each is None for each in field) else np.concatenate(field) for field in fields)


def can_be_scored(data: Dataset) -> bool:
    """Whether some row has an order to predict, or a level. A log with one score in each row has neither."""
    return 1 in data.sizes or bool((data.offer.per_ranking(ranked_count, data.line_ranks) > 1).any())


def held_out_check(learner: Learner, sources: Sequence[Dataset], seed: int, names: Sequence[str]) -> list[HeldOut]:
    """Each subgroup's metrics `names`, on up to five folds. Empty if the data is too small to split."""
    sources = [uncounted(source) for source in sources]
    folds_of: dict[str, list[_Guesses]] = defaultdict(list)
    for fold in out_of_fold(learner, sources, seed, enough=ENOUGH_GROUPS):
        for group, guesses in zip(fold.test.subgroups, _guesses(fold), strict=True):
            folds_of[group.name].append(guesses)
    checks = []
    for source in sources:
        for index, group in enumerate(source.subgroups):
            if folds_of[group.name]:
                guesses = _Guesses.stacked(folds_of[group.name])
                test = replace(source.subgroup(index), groups=declared_ids(source)).take(guesses.rows)
                checks.append(_judged(test, guesses, names, guessed_splitting(source)))
    return checks


def _guesses(fold: Fold) -> Iterator[_Guesses]:
    """For each subgroup of the fold."""
    prediction, constant = fold.predict({"costs", "first"}), fold.constant_ranks()
    assert prediction.ranks is not None
    of_subgroup = fold.test.offer.of_subgroups
    for index, train in enumerate(each_subgroup(fold.train)):
        offer = fold.test.offer.subgroups(index)
        first = constant_first = best_label = None
        if train.line_scores is not None:
            best_label = best_label_costs(train.offer, train.line_scores, train.weights)[offer.labels]
        if prediction.first is not None and train.sizes != (1,):
            worths = fold.worths_with_places[index]
            if worths is None and offer.nameless:
                worths = np.zeros(offer.line_count)
            elif worths is None:
                worths = first_place_worths(train.offer, train.line_ranks, train.weights)[offer.labels]
            first, constant_first = of_subgroup(prediction.first, index), offer.per_line(chances, worths)
        predicted = of_subgroup(prediction.ranks, index)
        yield _Guesses(fold.rows, predicted, first, of_subgroup(constant, index), constant_first, best_label)


def _judged(test: Dataset, guesses: _Guesses, names: Sequence[str], grouping: str | None) -> HeldOut:
    [group], truth, scores, offer = test.subgroups, test.line_ranks, test.line_scores, test.offer
    ours = metrics.evaluate(truth, guesses.predicted, scores, test.weights, names, guesses.first, offer)
    constant = metrics.evaluate(truth, guesses.constant, scores, test.weights, names, guesses.constant_first, offer)
    best_label_regret, beats_best_label = nan, None
    if "regret" in ours and guesses.best_label is not None:
        yardstick = _by_row("regret", test, guesses.best_label)
        best_label_regret = metrics.weighted_mean(yardstick, test.weights)
        for means in (ours, constant):
            means["gap_closed"] = float(metrics.gap_closed(means["regret"], best_label_regret)[0])
        if not metrics.is_pick_one(truth, scores, offer):  # there, regret only repeats the hit rate
            regrets = _by_row("regret", test, metrics.as_costs(guesses.predicted))
            beats_best_label = _gains_beyond_chance(yardstick - regrets, test)
    return HeldOut(
        subgroup=group.name,
        ordinal=bool(group.levels),
        rows=int(ours["n_scored"]),
        metrics={name: ours[name] for name in names if name in ours},
        constant_metrics={name: constant[name] for name in names if name in constant},
        beats_constant=_beats_constant(test, guesses),
        best_label_regret=best_label_regret,
        beats_best_label=beats_best_label,
        grouping=grouping,
    )


def _beats_constant(test: Dataset, guesses: _Guesses) -> bool:
    if test.subgroups[0].levels:
        errors, constant_errors = (np.abs(test.line_ranks - levels) for levels in (guesses.predicted, guesses.constant))
        return _gains_beyond_chance(constant_errors - errors, test)
    taus, constant_taus = (
        _by_row("tau", test, metrics.as_costs(each)) for each in (guesses.predicted, guesses.constant)
    )
    # On held-out rows the constant ranking often falls below a random one, so a tau must beat 0 as well.
    return _gains_beyond_chance(taus - constant_taus, test) and _gains_beyond_chance(taus, test)


def _by_row(metric: str, test: Dataset, costs: np.ndarray) -> np.ndarray:
    return metrics.row_metrics(test.line_ranks, costs, test.line_scores, [metric], test.offer)[:, 0]


def _gains_beyond_chance(gains: np.ndarray, test: Dataset) -> bool:
    assert test.groups is not None
    return mean_with_interval(gains, np.ones(len(test)) if test.weights is None else test.weights, test.groups).low > 0

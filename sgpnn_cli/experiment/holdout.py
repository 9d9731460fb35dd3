"""How a method does on rows that it has not seen, beside the constant ranking. `train` prints this."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from sgpnn_cli.datasets.dataset import Dataset
from sgpnn_cli.experiment.jobs import held_out_predictions
from sgpnn_cli.experiment.learners import Learner, piece_of
from sgpnn_cli.experiment.splits import Split, groups_of
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.metrics import row_metrics

FOLDS = 5
ENOUGH_ROWS = 200  # further folds are not fitted once each source has had this many rows held out


@dataclass(frozen=True)
class HeldOut:
    """One subgroup's tau, or its MAE if it is `ordinal`. `better` says whether the gain is beyond chance."""

    subgroup: str
    ordinal: bool
    rows: int
    score: float
    constant: float
    better: bool


def held_out_check(learner: Learner, sources: Sequence[Dataset], seed: int) -> list[HeldOut]:
    """Score on up to five folds. Empty if the data is too small to split."""
    folds = min(FOLDS, *(int(groups_of(source).max()) + 1 for source in sources))
    if folds < 2:
        return []
    ours: dict[str, list[np.ndarray]] = defaultdict(list)
    constant: dict[str, list[np.ndarray]] = defaultdict(list)
    units: dict[str, list[np.ndarray]] = defaultdict(list)
    for fold in range(min(folds, -(-ENOUGH_ROWS * folds // min(map(len, sources))))):
        split = Split(seed, 0, fold, folds)
        halves = [split.apply(source) for source in sources]
        for method, gains in ((learner, ours), (Learner("constant"), constant)):
            for part in method.parts(sources):
                trains, tests = ([piece_of(halves[i][side], index) for i, index in part] for side in (0, 1))
                predictions = held_out_predictions(method, trains, tests, split.model_seed(), time.process_time)[1]
                for test, predicted in zip(tests, predictions, strict=True):
                    for group, at in zip(test.subgroups, slices(test.sizes), strict=True):
                        gains[group.name].append(_row_scores(test.ranks[:, at], predicted[:, at]))
        for source in sources:
            for group in source.subgroups:
                units[group.name].append(groups_of(source)[split.rows(source)[1]])
    return [
        _compared(
            group.name, bool(group.levels), *(np.concatenate(rows[group.name]) for rows in (ours, constant, units))
        )
        for source in sources
        for group in source.subgroups
    ]


def _row_scores(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Higher is better."""
    return -np.abs(truth - predicted)[:, 0] if truth.shape[1] == 1 else row_metrics(truth, predicted)[:, 0]


def _compared(name: str, ordinal: bool, ours: np.ndarray, constant: np.ndarray, units: np.ndarray) -> HeldOut:
    """On held-out rows the constant ranking often falls below a random one, so a tau must beat 0 as well."""
    scored = ~np.isnan(ours)
    if not scored.any():
        return HeldOut(name, ordinal, 0, np.nan, np.nan, False)
    unit = np.unique(units[scored], return_inverse=True)[1]
    baselines = [constant] if ordinal else [constant, 0]
    better = all(_beyond_chance(np.bincount(unit, (ours - baseline)[scored])) for baseline in baselines)
    means = (abs(rows[scored].mean()) if ordinal else rows[scored].mean() for rows in (ours, constant))
    return HeldOut(name, ordinal, int(scored.sum()), next(means), next(means), better)


def _beyond_chance(gains: np.ndarray) -> bool:
    """A one-sided t-test at 2.5%, on the gain of each id or row."""
    return len(gains) > 1 and gains.mean() > stdtrit(len(gains) - 1, 0.975) * gains.std(ddof=1) / len(gains) ** 0.5

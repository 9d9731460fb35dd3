"""Whether the features predict the rankings of rows that the model has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.variables import line_features
from sgpnn_cli.rankings.metrics import row_metrics
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.stats.by_id import Interval, mean_with_interval
from sgpnn_cli.training.learners import Learner, each_subgroup
from sgpnn_cli.training.out_of_fold import Fold, out_of_fold, placed_offer

FEWEST_IDS = 10
# No further fold is fitted once enough ids are held out. With many labels, fewer will do: each tau is more exact.
_ENOUGH_CELLS = 24_000  # ids × the labels that a row ranks
_ENOUGH_IDS = (200, 3000)  # at least, and at most
_ROUNDS = 5  # of averaging over labels and places in turn; they are nearly independent, so few will do


@dataclass(frozen=True)
class HeldOutMeans:
    """The mean tau and regret on held-out rows, of the model and of the constant ranking. Regret needs scores.

    `with_places`, the constant ranking goes by a line's label and its place, since a place is no merit of the features.
    """

    rows: int
    better: bool  # than the constant ranking and than a random one, beyond chance
    with_places: bool
    tau: float
    constant_tau: float
    regret: float
    constant_regret: float


@dataclass(frozen=True)
class ScoredFold:
    """A fold, with the `row_scores` of its model and of the constant ranking, and the model's log-worths."""

    fold: Fold
    ours: np.ndarray
    constant: np.ndarray
    utilities: np.ndarray


def scored_folds(sample: Sample, seed: int) -> Iterator[ScoredFold]:
    """Each fold, split as in `train`. There is none without features, or with too few ids to hold some out."""
    data = sample.data
    if not (data.X.shape[1] or line_features(data)) or sample.id_count < FEWEST_IDS:
        return
    learner = Learner("sgpnn-plus", {"fast": True, "n_jobs": -1})
    labels_per_row = np.count_nonzero(~np.isnan(data.line_ranks)) / len(data)
    enough = int(np.clip(_ENOUGH_CELLS / labels_per_row, *_ENOUGH_IDS))
    if data.folds is not None:
        enough = sample.id_count  # given folds are the observations, so all are needed
    for fold in out_of_fold(learner, [data], seed, enough=enough):
        prediction = fold.predict({"costs", "utilities"})
        assert prediction.ranks is not None and prediction.utilities is not None
        ours, constant = row_scores(fold.test, prediction.ranks), row_scores(fold.test, fold.constant_ranks())
        yield ScoredFold(fold, ours, constant, prediction.utilities)


def row_scores(test: Dataset, predicted: np.ndarray) -> np.ndarray:
    """Rows × (tau, regret), each as the mean over the subgroups in which the row has one."""
    per_subgroup = []
    for index, own in enumerate(each_subgroup(test)):
        guessed = test.offer.of_subgroups(predicted, index)
        per_subgroup.append(row_metrics(own.line_ranks, guessed, own.line_scores, ["tau", "regret"], own.offer))
    return np.ma.masked_invalid(per_subgroup).mean(axis=0).filled(np.nan)


def held_out_summary(sample: Sample, folds: list[ScoredFold]) -> HeldOutMeans | None:
    if not folds:
        return None
    rows = np.concatenate([scored.fold.rows for scored in folds])
    tau, regret = np.concatenate([scored.ours for scored in folds]).T
    constant_tau, constant_regret = np.concatenate([scored.constant for scored in folds]).T
    # The constant can fall below a random ranking, and a model can find a better constant without using any feature.
    averaged_tau, _ = np.concatenate([row_scores(scored.fold.test, _average_costs(scored)) for scored in folds]).T
    better = all(held_out_mean(sample, rows, tau - other).low > 0 for other in (constant_tau, 0, averaged_tau))
    means = (held_out_mean(sample, rows, values).mean for values in (tau, constant_tau, regret, constant_regret))
    with_places = placed_offer(sample.data).places is not None
    return HeldOutMeans(int(np.count_nonzero(~np.isnan(tau))), better, with_places, *means)


def _average_costs(scored: ScoredFold) -> np.ndarray:
    """The model's log-worths as a sum of a mean for each label and each place, in which no feature plays a part."""
    offer, utilities = placed_offer(scored.fold.test), scored.utilities
    of_labels, of_places = _means(utilities, offer.labels), np.zeros(len(utilities))
    if offer.places is not None:
        for _ in range(_ROUNDS):
            of_places = _means(utilities - of_labels, offer.places + 1)
            of_labels = _means(utilities - of_places, offer.labels)
    return -of_labels - of_places


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each value, the mean of its group."""
    return np.bincount(groups, values)[groups] / np.bincount(groups)[groups]


def held_out_mean(sample: Sample, rows: np.ndarray, values: np.ndarray) -> Interval:
    """The mean of some rows' values. Given folds stand in for the ids, since their rows may have more in common."""
    observations = sample.ids if sample.data.folds is None else sample.data.folds
    return mean_with_interval(values, sample.weights[rows], observations[rows])

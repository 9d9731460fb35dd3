"""The training data of one subgroup, in the form that every design of member reads."""

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass
from threading import Event, RLock
from typing import Any, Literal

import numpy as np

from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.plus import comparisons
from sgpnn_cli.models.plus.draws import RowKeys
from sgpnn_cli.models.plus.score_scales import normal_scores, score_scale
from sgpnn_cli.rankings.forms import rank_targets
from sgpnn_cli.rankings.pairs import pair_wins
from sgpnn_cli.stats.consensus import strengths

Aim = Literal["ranks", "scores", "both", "normal scores"]  # what a member that regresses tries to predict

_SAMPLE_ROWS = 20_000  # enough for quantiles and correlations
_PRIOR_PENALTY = 0.5  # in comparisons: it keeps the utility of a label that never lost modest
_LIKENESS_POWER = 8  # rows that share only a part of their features are no repeats


@dataclass(frozen=True)
class Assignment:
    """What one member is to learn from."""

    rows: np.ndarray  # in the problem's shuffled order
    prior: np.ndarray  # the utilities that those rows give without their features
    effort: float  # a factor on the usual length of training
    seed: int


class Rankings:
    """Rankings of labels. `targets` are the expected places, higher for better, with a deviation of about 1."""

    def __init__(self, ranks: np.ndarray, rng: np.random.Generator) -> None:
        self.ranks = ranks
        self.comparisons = comparisons.of_rankings(ranks, rng)
        middle = (ranks.shape[1] + 1) / 2
        deviation = middle / 3**0.5  # of places that are spread evenly
        self.targets = ((middle - rank_targets(ranks)) / deviation).astype(np.float32)

    def prior(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return strengths(pair_wins(self.ranks[rows], weights[rows]), _PRIOR_PENALTY)


class Questions:
    """Yes-or-no questions, such as whether a level is passed or a pair ties. Answers are 1, −1, or NaN.

    Each question is learnt as a label that beats a reference label, in column 0, where the answer is yes.
    """

    def __init__(self, answers: np.ndarray, rng: np.random.Generator) -> None:
        self.answers = np.nan_to_num(answers).astype(np.int8)
        self.comparisons = comparisons.of_answers(self.answers, rng)
        self.targets = np.zeros((len(answers), answers.shape[1] + 1), np.float32)
        self.targets[:, 1:] = answers

    def prior(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The log-odds of a yes, with half an answer added to either side."""
        yes = weights[rows] @ (self.answers[rows] == 1) + 0.5
        no = weights[rows] @ (self.answers[rows] == -1) + 0.5
        return np.r_[0, np.log(yes / no)]


class Problem:
    """Features, and the `truth` to learn from them: a subgroup's rankings, its ties or its levels.

    Rows are always handed on in the order of `shuffled`, which follows from their
    content. So the first rows of any list are a random sample, and nearly the same one when a row is added.
    """

    def __init__(
        self, data: Training, truth: Rankings | Questions, scores: np.ndarray | None, keys: RowKeys, seed: int
    ) -> None:
        self.X = np.ascontiguousarray(data.X, np.float32)
        self.n_numbers = data.n_numbers
        self.label_features = data.label_features
        self.groups, self.periods = data.groups, data.periods
        self.truth, self.scores = truth, scores
        self.targets, self.comparisons = truth.targets, truth.comparisons
        self.aims = _aims(self.targets, scores)
        self.rows, self.labels = self.targets.shape
        self.density = float(np.mean(~np.isnan(self.targets)))  # the share of cells that are known

        # Weights are counts of rows. Small ones are raised, so that a row counts at least once on average.
        self.counts = np.ones(self.rows) if data.weights is None else data.weights / min(data.weights.mean(), 1)
        self.weights = (self.counts / self.counts.mean()).astype(np.float32)
        self.repeats = _repeats(self.X, self.targets, self.groups)

        self.keys, self.seed = keys, seed
        self.shuffled = np.argsort(keys.row)
        self.sample = self.X[self.shuffled[:_SAMPLE_ROWS]]
        self.cancelled = Event()  # tells the threads that train members to stop
        self._cache: dict[Hashable, Any] = {}
        self._cache_lock = RLock()

    def with_numbers(self, numbers: np.ndarray) -> "Problem":
        """The same rows and truth, with further numbers in front of the features."""
        other = copy(self)
        other.X = np.hstack([numbers, self.X], dtype=np.float32)
        other.n_numbers = numbers.shape[1] + self.n_numbers
        other.sample, other._cache = other.X[self.shuffled[:_SAMPLE_ROWS]], {}
        return other

    def prior(self, rows: np.ndarray) -> np.ndarray:
        """The utilities that some rows give without their features."""
        return self.truth.prior(rows, self.counts).astype(np.float32)

    def cached(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """Something that several members need. The first to ask for it makes it."""
        with self._cache_lock:
            if key not in self._cache:
                self._cache[key] = make()
            return self._cache[key]


def _aims(rank_targets: np.ndarray, scores: np.ndarray | None) -> dict[Aim, np.ndarray]:
    """What there is to regress on. The mean of ranks and scores beats either alone on reaction plates."""
    if scores is None:
        return {"ranks": rank_targets, "both": rank_targets}
    standardised = score_scale(scores).standardised(scores)
    both = (standardised / np.nanstd(standardised).clip(1) + np.nan_to_num(rank_targets)) / 2
    aims: dict[Aim, np.ndarray] = {"ranks": rank_targets, "scores": standardised, "both": both}
    if (normal := normal_scores(scores)) is not None:
        aims["normal scores"] = normal
    return aims


def _repeats(X: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> float:
    """How many rows say as much as one: the size of a group, as far as its rows repeat their features and targets."""
    by_group = np.argsort(groups, kind="stable")
    with_next = np.flatnonzero(np.diff(groups[by_group]) == 0)[:_SAMPLE_ROWS]
    if not len(with_next):
        return 1.0
    one, other = by_group[with_next], by_group[with_next + 1]
    group_size = len(groups) / (groups.max() + 1)
    return 1 + (group_size - 1) * _likeness(targets, one, other) * _likeness(X, one, other) ** _LIKENESS_POWER


def _likeness(values: np.ndarray, one: np.ndarray, other: np.ndarray) -> float:
    """1 if rows `one` equal rows `other`, falling to 0 if they differ as much as any two rows do."""
    distance = np.square(np.nan_to_num(values[one]) - np.nan_to_num(values[other])).sum(axis=1).mean()
    sample = np.nan_to_num(values[:: 1 + len(values) // _SAMPLE_ROWS])
    usual_distance = 2 * sample.var(axis=0).sum()
    return float(np.clip(1 - distance / (usual_distance + 1e-12), 0, 1))

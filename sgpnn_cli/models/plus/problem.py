"""The training data in the form that every member reads."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from threading import Event, RLock
from typing import Any, Literal

import numpy as np

from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.plus import comparisons
from sgpnn_cli.rankings.forms import rank_targets
from sgpnn_cli.rankings.pairs import pair_wins, strengths

Aim = Literal["ranks", "scores", "both"]

_SAMPLE_ROWS = 20_000  # that knots, bins and correlations are learnt from
_EVENNESS = 0.4  # knots lie between the quantiles (0) and even spacing (1)
_KNOT_GRID = 64  # per deviation: a knot is rounded, so that it is no training row's value
_STRICTNESS = 8  # rows that share only a part of their features are no repeats
_PRIOR_PENALTY = 0.5  # in comparisons


@dataclass(frozen=True)
class Task:
    """One member to train."""

    rows: np.ndarray
    prior: np.ndarray  # the utilities that those rows give without their features
    length: float  # of training, against the usual
    seed: int
    stop: Event


class Ranking:
    """Rankings of labels. `targets` are the expected places, higher for better, with a deviation of about 1."""

    def __init__(self, ranks: np.ndarray, rng: np.random.Generator) -> None:
        self.ranks, self.comparisons = ranks, comparisons.within(ranks, rng)
        middle = (ranks.shape[1] + 1) / 2
        self.targets = ((middle - rank_targets(ranks)) / (middle / 3**0.5)).astype(np.float32)

    def prior(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return strengths(pair_wins(self.ranks[rows], weights[rows]), _PRIOR_PENALTY)


class Questions:
    """Yes-or-no questions, such as whether a level is passed or a pair ties. Answers are 1, −1, or NaN.

    Each question is a label that beats a reference label, in column 0, where the answer is yes.
    """

    def __init__(self, answers: np.ndarray, rng: np.random.Generator) -> None:
        self.answers = np.nan_to_num(answers).astype(np.int8)
        self.comparisons = comparisons.against_first(self.answers, rng)
        self.targets = np.zeros((len(answers), answers.shape[1] + 1), np.float32)
        self.targets[:, 1:] = answers

    def prior(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        yes, no = (weights[rows] @ (self.answers[rows] == answer) + 0.5 for answer in (1, -1))
        return np.r_[0, np.log(yes / no)]


class Problem:
    """Features, and what to learn from them: one subgroup, or its ties. `scores` are standardised, or None.

    A row that orders k pairs gives each the weight 1/√k in a network's loss: they are far from independent.
    """

    def __init__(
        self, data: Training, truth: Ranking | Questions, scores: np.ndarray | None, rng: np.random.Generator
    ) -> None:
        self.X, self.n_numbers = np.ascontiguousarray(data.X, np.float32), data.n_numbers
        self.groups = data.groups if data.groups.any() else np.arange(len(self.X))  # or nothing could be held out
        self.truth, self.targets, self.comparisons, self.scores = truth, truth.targets, truth.comparisons, scores
        self.label_features, self.lines = data.label_features, data.lines
        self.describes_labels = data.label_features is not None or data.lines is not None
        self.counts = np.ones(len(self.X)) if data.weights is None else data.weights / min(data.weights.mean(), 1)
        self.weights = (self.counts / self.counts.mean()).astype(np.float32)
        ordered, slots = self.comparisons.counts, self.comparisons.winners.shape[1]
        self.pair_weights = (self.weights * np.sqrt(ordered) / ordered.clip(1, slots)).astype(np.float32)
        self.repeats = _repeats(self.X, self.targets, self.groups)
        self.density = float(np.mean(~np.isnan(self.targets)))
        self.sample = self.X[np.sort(rng.choice(len(self.X), min(len(self.X), _SAMPLE_ROWS), replace=False))]
        self.places: np.ndarray | None = None  # in the order in which rows are held out
        self.seed = int(rng.integers(2**32))
        self._shared: dict[Hashable, Any] = {}
        self._lock = RLock()

    def prior(self, rows: np.ndarray) -> np.ndarray:
        """The utilities that some rows give without their features."""
        return self.truth.prior(rows, self.counts).astype(np.float32)

    def aim(self, kind: Aim) -> np.ndarray:
        """What a member that regresses aims at. Ranks and scores together beat either alone on reaction plates."""
        scores = self.scores
        if scores is None or kind == "ranks":
            return self.targets
        if kind == "scores":
            return scores
        return self.shared(kind, lambda: (scores / np.nanstd(scores).clip(1) + np.nan_to_num(self.targets)) / 2)

    def shared(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """Something that several members need, made once."""
        with self._lock:
            if key not in self._shared:
                self._shared[key] = make()
            return self._shared[key]

    def knots(self, feature: int, ramps: int) -> np.ndarray:
        """The ends of at most so many ramps: dense where the values are, yet reaching into the tails."""
        values, places = self.shared(("places", feature), lambda: _places(self.sample[:, feature]))
        ramps = min(ramps, len(values) - 1) if len(values) > 2 else 0
        knots = np.interp(np.linspace(0, 1, ramps + 1), places, values)
        return np.unique(np.rint(knots * _KNOT_GRID) / _KNOT_GRID)


def _repeats(X: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> float:
    """How many rows say as much as one: the size of a group, as far as its rows repeat their features and targets."""
    order = np.argsort(groups, kind="stable")
    same = np.flatnonzero(np.diff(groups[order]) == 0)[:_SAMPLE_ROWS]
    if not len(same):
        return 1.0

    def likeness(values: np.ndarray) -> float:
        one, other = np.nan_to_num(values[order[same]]), np.nan_to_num(values[order[same + 1]])
        spread = np.nan_to_num(values[:: 1 + len(values) // _SAMPLE_ROWS]).var(axis=0).sum()
        return float(np.clip(1 - np.square(one - other).sum(axis=1).mean() / (2 * spread + 1e-12), 0, 1))

    return 1 + (len(groups) / (groups.max() + 1) - 1) * likeness(targets) * likeness(X) ** _STRICTNESS


def _places(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, counts = np.unique(column, return_counts=True)
    return values, (1 - _EVENNESS) * _unit(np.cumsum(counts) - counts / 2) + _EVENNESS * _unit(values)


def _unit(rising: np.ndarray) -> np.ndarray:
    return (rising - rising[0]) / (rising[-1] - rising[0] or 1)

"""What the candidates predicted for rows that they had not seen, and the mixture that follows from that."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sgpnn_cli.models.plus import weighing
from sgpnn_cli.models.plus.members import Outputs
from sgpnn_cli.models.plus.mixture import Mixture, log_odds, margins
from sgpnn_cli.models.plus.problem import Problem
from sgpnn_cli.stats import by_id

_JUDGED_COMPARISONS = 24_000  # more would not change a weight
_LEAST_JUDGED_SLOTS = 8  # of each row

Weights = dict[str, float]  # of the members that have one; they sum to 1


class Judged(NamedTuple):
    """The held-out comparisons that members are judged on."""

    rows: np.ndarray  # among the trials' rows: those that compare anything
    winners: np.ndarray  # those rows × slots
    losers: np.ndarray
    shares: np.ndarray  # each comparison's part of its row's weight
    groups: np.ndarray  # of those rows


@dataclass(frozen=True)
class Trials:
    """Rows of a problem, and each candidate's outputs for them from a fit without them."""

    problem: Problem
    rows: np.ndarray
    outputs: Outputs

    def joined(self, other: "Trials") -> "Trials":
        """The outputs of both trials, for the rows that both held out."""
        rows, places, other_places = np.intersect1d(self.rows, other.rows, return_indices=True)
        outputs = {name: output[places] for name, output in self.outputs.items()}
        outputs |= {name: output[other_places] for name, output in other.outputs.items()}
        return Trials(self.problem, rows, outputs)

    @cached_property
    def judged(self) -> Judged:
        compared = self.problem.comparisons
        slots = max(_JUDGED_COMPARISONS // (len(self.rows) + 1), _LEAST_JUDGED_SLOTS)
        shares = compared.shares(self.rows, slots) * self.problem.weights[self.rows, None]
        used = np.flatnonzero(shares.any(axis=1))
        rows = self.rows[used]
        winners, losers = compared.winners[rows, :slots], compared.losers[rows, :slots]
        return Judged(used, winners, losers, shares[used], self.problem.groups[rows])


class Scoreboard:
    """How the members that have a `prior` weight did on the held-out comparisons, each at its best scale."""

    def __init__(self, trials: Trials, prior: Mapping[str, float]) -> None:
        self._judged = judged = trials.judged
        self._prior = prior
        self._scales, self._edges = {}, {}
        for name in prior:
            found = margins(trials.outputs[name][judged.rows], judged.winners, judged.losers)
            self._scales[name] = weighing.best_scale(found, judged.shares)
            self._edges[name] = np.tanh(found * np.float32(self._scales[name] / 2))

    def best_weights(self, names: Collection[str]) -> Weights:
        """The best weights for some of the members."""
        weights = np.array([self._prior[name] for name in names])
        weights /= weights.sum()
        if groups := len(np.unique(self._judged.groups)):
            edges = np.array([self._edges[name] for name in names])
            weights = weighing.convex_weights(edges, self._judged.shares, weights, groups)
        return {name: float(weight) for name, weight in zip(names, weights, strict=True) if weight}

    def credit(self, weights: Weights, rival: Weights) -> float:
        """How far one set of weights beats a `rival` set by more than luck, from 0 to 1."""
        gains = np.square(1 - self._mean_edges(rival)) - np.square(1 - self._mean_edges(weights))
        return by_id.credit(np.vecdot(self._judged.shares, gains), self._judged.groups)

    def mixture(self, weights: Weights) -> Mixture:
        """The calibrated mixture with these weights."""
        sharpening = weighing.best_scale(log_odds(self._mean_edges(weights)), self._judged.shares)
        return Mixture(weights, {name: self._scales[name] for name in weights}, sharpening)

    def _mean_edges(self, weights: Weights) -> np.ndarray:
        return np.sum([np.float32(weight) * self._edges[name] for name, weight in weights.items()], axis=0)


def between(weights: Weights, others: Weights, share: float) -> Weights:
    """The weights that are `share` of the first and for the rest the `others`."""
    mixed = {name: share * weights.get(name, 0) + (1 - share) * others.get(name, 0) for name in weights | others}
    return {name: weight for name, weight in mixed.items() if weight}

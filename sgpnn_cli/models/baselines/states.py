"""What each baseline keeps, and how it predicts from that. Nothing here imports scikit-learn.

A field that may be None holds what only pair probabilities need. Models of format 1 lack it.
"""

from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from sgpnn_cli.models.baselines.mallows import centres
from sgpnn_cli.models.baselines.neighbours import NeighbourIndex
from sgpnn_cli.models.baselines.votes import Prior
from sgpnn_cli.models.blocks import forecast_by_blocks
from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.models.trees import Forest
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.buckets import best_buckets
from sgpnn_cli.rankings.forms import midranks, ranked_count
from sgpnn_cli.rankings.offers import Offer, chances
from sgpnn_cli.rankings.pairs import logistic

_STEPS_PER_CALL = 1_000_000_000  # about a second of a kernel


@dataclass
class PairState(State):
    """A state with probabilities of pairs. With `ties` they decide its ranking, in place of `costs`."""

    offers: ClassVar[frozenset[Output]] = frozenset({"costs", "pairwise"})

    labels: int
    ties: bool

    def before(self, X: np.ndarray) -> np.ndarray | None:
        """Rows × labels × labels: P(i strictly precedes j)."""
        raise NotImplementedError

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        if not self.ties and "pairwise" not in wanted:
            return super().forecast(inputs, wanted)
        return forecast_by_blocks(self._with_pairs, inputs, wanted, self.labels**2)

    def _with_pairs(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        if (before := self.before(inputs.X)) is None:
            return super().forecast(inputs, wanted)
        differ = before + before.mT
        result = Forecast(pairwise=[np.divide(before, differ, out=np.full(before.shape, 0.5), where=differ > 0)])
        if "costs" in wanted:
            result.costs = inputs.offer.from_table(best_buckets(before) if self.ties else self.costs(inputs.X))
        return result


@dataclass
class OneOrder(State):
    """The same `label_costs` for every row."""

    makes_tables: ClassVar[bool] = False

    label_costs: np.ndarray

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        return Forecast(self.label_costs[inputs.offer.labels])


@dataclass
class Consensus(OneOrder):
    """One order, the probability that i precedes j, if they differ, and log-worths for the first place."""

    offers: ClassVar[frozenset[Output]] = frozenset({"costs", "pairwise", "first"})

    chances: np.ndarray | None
    first_worths: np.ndarray | None = None

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        result = super().forecast(inputs, wanted)
        if self.chances is not None:
            result.pairwise = [np.broadcast_to(self.chances, (len(inputs), *self.chances.shape))]
        if "first" in wanted and self.first_worths is not None:
            result.first = inputs.offer.per_line(chances, self.first_worths[inputs.offer.labels])
        return result


@dataclass
class Prototypes(PairState):
    """Row x belongs to centre m with a probability ∝ exp(−β·|x − m|²), and each centre has Plackett–Luce utilities."""

    centres: np.ndarray
    log_sharpness: np.ndarray  # log β, one number
    expected_ranks: np.ndarray  # centre × label
    utilities: np.ndarray | None

    def costs(self, X: np.ndarray) -> np.ndarray:
        return self._memberships(X) @ self.expected_ranks

    def before(self, X: np.ndarray) -> np.ndarray | None:
        if self.utilities is None:
            return None
        memberships = self._memberships(X)
        return np.stack(
            [memberships @ logistic(column[:, None] - self.utilities) for column in self.utilities.T], axis=1
        )

    def _memberships(self, X: np.ndarray) -> np.ndarray:
        return softmax_and_log_total(closeness(X.astype(float), self.centres, self.log_sharpness))[0]


def closeness(X: np.ndarray, centres: np.ndarray, log_sharpness: np.ndarray) -> np.ndarray:
    """−β·|x − m|² for rows × prototypes, but for a constant in each row."""
    return np.exp(log_sharpness) * (2 * X @ centres.T - (centres**2).sum(axis=1))


def softmax_and_log_total(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's softmax, and the logarithm of its denominator."""
    top = logits.max(axis=1, keepdims=True)
    powers = np.exp(np.maximum(logits - top, -30))  # smaller numbers would turn denormal, which is slow
    total = powers.sum(axis=1, keepdims=True)
    return powers / total, top + np.log(total)


@dataclass
class Perceptron(State):
    """A layer of sigmoids centred on 0, and a linear cost for each label. The last weight of a unit is its bias."""

    inner: np.ndarray  # (features + 1) × unit
    outer: np.ndarray  # label × (units + 1)

    def costs(self, X: np.ndarray) -> np.ndarray:
        hidden = logistic(X @ self.inner[:-1].astype(float) + self.inner[-1]) - 0.5
        return hidden @ self.outer[:, :-1].T + self.outer[:, -1]


@dataclass
class Neighbourhoods(PairState):
    """The training rows, with features times `factors`, of which the nearest `neighbours` vote."""

    index: NeighbourIndex
    factors: np.ndarray
    neighbours: int
    distance_weights: Literal["dudani", "uniform"]
    ranks: np.ndarray
    borda: np.ndarray  # what each row adds to the first guess at a centre
    row_weights: np.ndarray
    places: np.ndarray  # rows with equal features share a number
    prior: Prior | None

    def costs(self, X: np.ndarray) -> np.ndarray:
        costs = np.empty((len(X), self.labels))
        for queries, rows, weights in self._voters(X):
            costs[queries] = self.centres(rows, weights)
        return costs

    def before(self, X: np.ndarray) -> np.ndarray | None:
        if self.prior is None:
            return None
        before = np.empty((len(X), self.labels, self.labels))
        for queries, rows, weights in self._voters(X):
            before[queries] = self.prior.vote(self.ranks, rows, weights * self.row_weights[rows])
        return before

    def centres(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Costs from each query's neighbours. A neighbour counts by the share of the labels that it ranks."""
        weights = weights * self._completeness[rows] * self.row_weights[rows]
        return centres(self.ranks, self.borda, np.ascontiguousarray(rows), np.ascontiguousarray(weights))

    def weigh(self, distances: np.ndarray) -> np.ndarray:
        """The weights of each query's neighbours, nearest first."""
        if self.distance_weights == "uniform":
            return np.ones(distances.shape)
        margins = distances[:, -1:].astype(float) - distances
        return np.divide(margins, margins[:, :1], out=np.ones_like(margins), where=margins[:, :1] > 0)

    def batches(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Pieces small enough that the kernels return to Python, which sees Ctrl-C, within a moment."""
        steps_per_row = self.index.points.size + 1000 * self.labels**2
        return (rows[block] for block in row_blocks(len(rows), steps_per_row, _STEPS_PER_CALL))

    @cached_property
    def _completeness(self) -> np.ndarray:
        return ranked_count(self.ranks) / self.labels

    def _voters(self, X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Some queries, with their neighbours and those neighbours' weights, or with one set for them all.

        Where all neighbours have equal features, every row with those features votes, not just the first ones.
        """
        for queries in self.batches(np.arange(len(X))):
            distances, rows = self.index.query(X[queries] * self.factors, self.neighbours)
            place = self.places[rows[:, 0]]
            crowded = (place == self.places[rows[:, -1]]) & (np.bincount(self.places)[place] > self.neighbours)
            yield queries[~crowded], rows[~crowded], self.weigh(distances[~crowded])
            for shared in np.unique(place[crowded]):
                everyone = np.flatnonzero(self.places == shared)[None]
                yield queries[crowded & (place == shared)], everyone, np.ones(everyone.shape)


@dataclass
class Trees(State):
    """A forest whose leaves hold each label's cost."""

    forest: Forest

    def costs(self, X: np.ndarray) -> np.ndarray:
        return self.forest.predict(X)


@dataclass
class LeafRankings:
    """The training rankings, their weights, and the leaf of each in every tree, or -1 where a tree did not see it."""

    ranks: np.ndarray
    weights: np.ndarray
    leaves: np.ndarray  # tree × row, as rows of the forest's `value`
    prior: Prior

    @cached_property
    def blocs(self) -> tuple[np.ndarray, Any]:
        """The distinct rankings, and leaves × their shares. Equal rankings vote as one, so a pure leaf costs little."""
        from scipy.sparse import csr_array

        _, first, ranking = np.unique(np.nan_to_num(self.ranks), axis=0, return_index=True, return_inverse=True)
        tree, row = np.nonzero(self.leaves >= 0)
        leaf, weights = self.leaves[tree, row], self.weights[row]
        return self.ranks[first], csr_array((weights / np.bincount(leaf, weights)[leaf], (leaf, ranking.ravel()[row])))


@dataclass
class RankingTrees(PairState):
    """A forest whose leaves hold each label's cost. For pairs, the rankings in a row's leaves vote."""

    forest: Forest
    rankings: LeafRankings | None

    def costs(self, X: np.ndarray) -> np.ndarray:
        return self.forest.predict(X)

    def before(self, X: np.ndarray) -> np.ndarray | None:
        if self.rankings is None:
            return None
        leaves, (rankings, blocs) = self.forest.leaves_reached(X).T, self.rankings.blocs
        return self.rankings.prior.vote(rankings, leaves, np.ones(leaves.shape), blocs)


@dataclass
class WeightedBorda(State):
    """Fitted states of another `method`. Each adds its mid-ranks, times its weight, to the costs."""

    method: str
    members: list[State]
    weights: np.ndarray

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        votes = (
            weight * voted_ranks(member, inputs) for member, weight in zip(self.members, self.weights, strict=True)
        )
        return Forecast(inputs.offer.from_table(np.asarray(sum(votes))))


def voted_ranks(member: State, inputs: Inputs) -> np.ndarray:
    """Rows × all labels, whatever is on offer."""
    offer = Offer(inputs.offer.sizes, len(inputs))
    costs = member.forecast(replace(inputs, offer=offer), {"costs"}).costs
    return midranks(offer.table(np.asarray(costs)))


@dataclass
class Logistic:
    """A logistic regression, with the intercept as its last weight."""

    kind: ClassVar[str] = "logistic"

    weights: np.ndarray

    def sign(self, X: np.ndarray) -> np.ndarray:
        """2·P(yes) − 1."""
        return np.tanh((X @ self.weights[:-1] + self.weights[-1]) / 2)


@dataclass
class SignForest:
    """A forest that was grown on 1 for yes and −1 for no."""

    kind: ClassVar[str] = "forest"

    forest: Forest

    def sign(self, X: np.ndarray) -> np.ndarray:
        return self.forest.predict(X)[:, 0]


@dataclass
class PairQuestion:
    """One question about pairs of labels: a classifier for each of `pairs`, and fixed `chances` for the others."""

    pairs: np.ndarray  # pair × 2
    classifiers: list[Logistic | SignForest]
    chances: np.ndarray | None

    def signs(self, X: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
        for (first, second), model in zip(self.pairs, self.classifiers, strict=True):
            yield first, second, model.sign(X)


@dataclass
class PairClassifiers(PairState):
    """`order` asks whether the first label precedes, if the two differ, and `tie` whether they tie."""

    order: PairQuestion
    tie: PairQuestion | None
    fixed_costs: np.ndarray  # the votes of the pairs that have no classifier

    def costs(self, X: np.ndarray) -> np.ndarray:
        costs = np.tile(self.fixed_costs, (len(X), 1))
        for first, second, sign in self.order.signs(X):
            costs[:, first] -= sign
            costs[:, second] += sign
        return costs

    def before(self, X: np.ndarray) -> np.ndarray | None:
        if self.order.chances is None:
            return None
        before = np.tile(self.order.chances, (len(X), 1, 1))
        for first, second, sign in self.order.signs(X):
            before[:, first, second], before[:, second, first] = (1 + sign) / 2, (1 - sign) / 2
        if self.tie is not None and self.tie.chances is not None:
            tied = np.tile(self.tie.chances, (len(X), 1, 1))
            for first, second, sign in self.tie.signs(X):
                tied[:, first, second] = tied[:, second, first] = (1 + sign) / 2
            before *= (1 - tied).clip(1e-9)  # so that the order of a pair that surely ties stays known
        return before

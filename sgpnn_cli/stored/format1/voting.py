"""The sgpnn-plus of model format 1, whose smoother and vote hold training rows. It predicts, and is never trained."""

from collections.abc import Set
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.blocks import forecast_by_blocks
from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.models.pairs import all_pairs, pair_cells, pair_table
from sgpnn_cli.models.plus.members import Ramps
from sgpnn_cli.models.plus.mixture import log_odds
from sgpnn_cli.models.plus.ordering import best_order
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.rankings.pairs import pair_signs


@dataclass
class StepNetwork:
    """Hidden units are soft stairsteps. Row 0 of each layer is its bias, and each pair has its own `sharpness`."""

    ramps: Ramps
    layers: list[np.ndarray]
    sharpness: np.ndarray
    steps: int = 8
    step_width: float = 4.0
    bend: float = 0.5

    kind: ClassVar[str] = "step-network"

    def logits(self, X: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        values = self.ramps.network_inputs(X) @ self.layers[0]
        for layer in self.layers[1:]:
            height = (values / self.step_width).clip(0, self.steps)
            t = height - np.floor(height)
            values = layer[0] + self.step_width * (height + self.bend * t * (t * (3 - 2 * t) - 1)) @ layer[1:]
        return (values[:, pairs[0]] - values[:, pairs[1]]) * self.sharpness


@dataclass
class Smoother:
    """edge = prior + Σ over the `known` rows of coefficient · exp(−distance / reach)."""

    known: np.ndarray
    reach: float
    coefficients: np.ndarray
    prior: np.ndarray
    surest: float = 0.98

    kind: ClassVar[str] = "smoother"

    def logits(self, X: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        squares = np.square(X).sum(axis=1, keepdims=True) - 2 * X @ self.known.T + np.square(self.known).sum(axis=1)
        edges = np.exp(np.sqrt(squares.clip(0)) / -self.reach) @ self.coefficients + self.prior
        return log_odds(edges.clip(-self.surest, self.surest))


@dataclass
class Vote:
    """The nearest `known` rows (features × rows) correct the edges, in a weighted L1 metric on places among knots."""

    knots: np.ndarray
    known: np.ndarray
    ranks: np.ndarray
    settings: np.ndarray  # the logs of the power, the pseudo-count, the odds of its share, and each feature's weight
    neighbours: int = 32

    def correct(self, X: np.ndarray, pairs: np.ndarray, edges: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist

        power, pseudo_count, odds, *weights = np.exp(self.settings)
        places = X / 2
        for feature, knots in enumerate(self.knots):
            places[:, feature] = np.interp(X[:, feature], knots, np.linspace(0, 1, len(knots))) * (knots[-1] > knots[0])
        corrected = []
        for place, row_edges in zip(places * np.array(weights, np.float32), edges, strict=True):
            distances = cdist(place[None], self.known.T, "cityblock")[0].astype(np.float32)
            near = np.flatnonzero(distances <= np.partition(distances, self.neighbours - 1)[self.neighbours - 1])
            near = near[np.argsort(distances[near], kind="stable")[: self.neighbours]]
            signs, weight = np.nan_to_num(pair_signs(self.ranks[near], *pairs)), (1 + distances[near]) ** -power
            vote = (weight @ signs + pseudo_count * row_edges) / (weight @ np.abs(signs) + pseudo_count)
            corrected.append(row_edges + odds / (1 + odds) * (vote - row_edges))
        return np.array(corrected, np.float32)


@dataclass
class VotingHead:
    """One subgroup: each design's weight and the factor on its logits. The rest of the weight goes to `prior`."""

    weights: dict[str, float]
    scales: dict[str, float]
    prior: np.ndarray
    sharpening: float
    trust: float
    ordinal: bool
    vote: Vote | None

    def pairs(self, width: int) -> np.ndarray:
        """2 × the pairs that were learnt. For an ordinal target, they set the row against each threshold."""
        return all_pairs(width)[:, : width - 1] if self.ordinal else all_pairs(width)

    def table(self, X: np.ndarray, width: int, logits: dict[str, np.ndarray]) -> np.ndarray:
        """Rows × labels × labels of edges, from each design's logits for this subgroup's pairs."""
        edges = np.tile((1 - sum(self.weights.values())) * self.prior, (len(X), 1))
        for name, weight in self.weights.items():
            edges += weight * np.tanh(logits[name] * self.scales[name] / 2)
        pairs = self.pairs(width)
        if self.vote:
            edges = self.vote.correct(X, pairs, edges)
        return pair_table(self.trust * np.tanh(log_odds(edges) * self.sharpening / 2), pairs, width).astype(float)


@dataclass
class VotingBlend(State):
    """The members of each design, which all subgroups share, and a head for each subgroup of `widths` columns."""

    widths: list[int]
    members: dict[str, list[StepNetwork | Smoother]]
    heads: list[VotingHead]

    kind: ClassVar[str] = "voting"
    offers: ClassVar[frozenset[Output]] = frozenset({"costs", "pairwise", "confidence"})

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        smoothers = [member for same in self.members.values() for member in same if isinstance(member, Smoother)]
        cells_per_row = max(sum(self.widths) ** 2, inputs.X.shape[1], *(len(each.known) for each in smoothers))
        return forecast_by_blocks(self._forecast_block, inputs, wanted, cells_per_row)

    def _forecast_block(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        X, columns = inputs.X, slices(self.widths)
        pairs = [head.pairs(at.stop - at.start) + at.start for head, at in zip(self.heads, columns, strict=True)]
        logits = {
            name: np.mean([member.logits(X, np.hstack(pairs)) for member in same], axis=0)
            for name, same in self.members.items()
        }
        forecasts = []
        for index, its_pairs in enumerate(slices([each.shape[1] for each in pairs])):
            head, width = self.heads[index], self.widths[index]
            table = head.table(X, width, {name: values[:, its_pairs] for name, values in logits.items()})
            forecasts.append(_forecast_of(table, inputs.offer.subgroups(index)))
        return Forecast.joined(forecasts, inputs.offer)


def _forecast_of(table: np.ndarray, offer: Offer) -> Forecast:
    """One subgroup's forecast from its rows × labels × labels of edges."""
    places, confidence = np.zeros(offer.line_count), np.zeros((len(table), 1))
    for _, rows, lines in offer.blocks:
        labels = offer.labels[lines]
        if (count := labels.shape[1]) > 1:
            edges = table[pair_cells(rows, labels)]
            found = np.argsort(best_order(edges), axis=1)
            places[lines] = found
            precedes = found[:, :, None] < found[:, None]
            confidence[rows, 0] = (edges * precedes).sum(axis=(1, 2)) / (count * (count - 1) / 2)
    return Forecast(costs=places, pairwise=[0.5 + table / 2], confidence=confidence)

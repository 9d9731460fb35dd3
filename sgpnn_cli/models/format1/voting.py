"""The sgpnn-plus of model format 1, whose smoother and vote hold training rows. It predicts, and is never trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.plus.heads import logits_of
from sgpnn_cli.models.plus.members import Ramps
from sgpnn_cli.models.plus.ordering import best_order
from sgpnn_cli.rankings.forms import slices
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
        values = self.ramps.beside(X, X) @ self.layers[0]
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
        return logits_of(edges.clip(-self.surest, self.surest))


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
        for place, own in zip(places * np.array(weights, np.float32), edges, strict=True):
            distances = cdist(place[None], self.known.T, "cityblock")[0].astype(np.float32)
            near = np.flatnonzero(distances <= np.partition(distances, self.neighbours - 1)[self.neighbours - 1])
            near = near[np.argsort(distances[near], kind="stable")[: self.neighbours]]
            signs, weight = np.nan_to_num(pair_signs(self.ranks[near], *pairs)), (1 + distances[near]) ** -power
            vote = (weight @ signs + pseudo_count * own) / (weight @ np.abs(signs) + pseudo_count)
            corrected.append(own + odds / (1 + odds) * (vote - own))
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


@dataclass
class VotingBlend:
    """The members of each design, and a head for each subgroup."""

    members: dict[str, list[StepNetwork | Smoother]]
    heads: list[VotingHead]

    def outputs(self, X: np.ndarray, widths: Sequence[int]) -> list[dict[str, np.ndarray]]:
        """For each subgroup: its costs, pair probabilities and expected tau."""
        own_pairs = [
            np.array(np.triu_indices(width, 1))[:, : width - 1 if head.ordinal else None]
            for width, head in zip(widths, self.heads, strict=True)
        ]
        pairs = np.hstack([own + at.start for own, at in zip(own_pairs, slices(widths), strict=True)])
        logits = {name: np.mean([m.logits(X, pairs) for m in same], axis=0) for name, same in self.members.items()}
        found = []
        for head, own, at, width in zip(
            self.heads, own_pairs, slices([p.shape[1] for p in own_pairs]), widths, strict=True
        ):
            edges = np.tile((1 - sum(head.weights.values())) * head.prior, (len(X), 1))
            for name, weight in head.weights.items():
                edges += weight * np.tanh(logits[name][:, at] * head.scales[name] / 2)
            edges = head.vote.correct(X, own, edges) if head.vote else edges
            table = np.zeros((len(X), width, width))
            table[:, own[0], own[1]] = edges = head.trust * np.tanh(logits_of(edges) * head.sharpening / 2)
            table = table - table.transpose(0, 2, 1)
            places = np.argsort(best_order(table), axis=1)
            agreement = np.where(places[:, own[0]] < places[:, own[1]], edges, -edges)
            found.append({"costs": places, "pairwise": 0.5 + table / 2, "confidence": agreement.mean(1, keepdims=True)})
        return found

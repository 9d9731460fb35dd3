"""How one subgroup's predictions follow from the members' utilities."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.plus.ordering import best_order
from sgpnn_cli.rankings.offers import chances

Utilities = Mapping[str, np.ndarray]  # per member: rows × labels, or their table of margins

_SURE = np.float32(1 - 1e-6)
MOST_TABLED = 40  # labels; past this, the ranking follows the blended utilities and needs no table of all pairs


def logits_of(edges: np.ndarray) -> np.ndarray:
    """The inverse of tanh(logits / 2), short of certainty."""
    return 2 * np.arctanh(edges.clip(-_SURE, _SURE))


@dataclass
class Mixture:
    """Pair probabilities. A member's edge for a pair is tanh(scale · (one utility − the other) / 2)."""

    weights: dict[str, float]
    scales: dict[str, float]
    sharpening: float = 1.0
    trust: float = 1.0

    def edges(self, utilities: Utilities, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """2 · P(first precedes second) − 1, for rows × pairs of labels. One row of pairs serves all rows."""
        total: np.ndarray = np.zeros((), np.float32)
        for name, weight in self.weights.items():
            edges = np.tanh(margins(utilities[name], first, second) * np.float32(self.scales[name] / 2))
            total = total + np.float32(weight) * edges
        return np.float32(self.trust) * np.tanh(logits_of(total) * np.float32(self.sharpening / 2))

    def table(self, utilities: Utilities) -> np.ndarray:
        """Rows × labels × labels of edges."""
        rows, labels = next(iter(utilities.values())).shape[:2]
        first, second = np.triu_indices(labels, 1)
        table = np.zeros((rows, labels, labels), np.float32)
        table[:, first, second] = self.edges(utilities, first[None], second[None])
        return table - table.transpose(0, 2, 1)

    def log_worths(self, utilities: Utilities) -> np.ndarray:
        """Rows × labels, centred: their differences are about the log-odds of the pairs."""
        if next(iter(utilities.values())).shape[1] <= MOST_TABLED:
            return logits_of(self.table(utilities)).mean(axis=2)
        blended = np.sum([weight * self.scales[name] * utilities[name] for name, weight in self.weights.items()], 0)
        return self.sharpening * self.trust * (blended - blended.mean(axis=1, keepdims=True))

    def standing(self, utilities: Utilities, offered: np.ndarray | None = None) -> "Standing":
        if next(iter(utilities.values())).shape[1] > MOST_TABLED:
            blended = np.sum([weight * self.scales[name] * utilities[name] for name, weight in self.weights.items()], 0)
            centred = blended - blended.mean(axis=1, keepdims=True)
            return Standing(np.argsort(-blended, axis=1, kind="stable"), np.tanh(centred / 3), centred[:, :, None])
        table = self.table(utilities)
        if offered is not None:
            table *= offered[:, :, None] & offered[:, None]
        logs = np.log1p(table.clip(-0.998))
        # A label must beat all others: independent events, or as likely as the least likely of them.
        claims = np.stack([logs.sum(axis=2), (logs + np.eye(table.shape[1], dtype=np.float32)).min(axis=2)], axis=2)
        return Standing(best_order(table), table.mean(axis=2), claims)


@dataclass
class Standing:
    """Rows × labels: the labels from best to worst, each label's mean edge, and logs of its chance to be first."""

    order: np.ndarray
    borda: np.ndarray
    claims: np.ndarray


def margins(utilities: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One member's margins for rows × pairs of labels."""
    if utilities.ndim == 3:
        return picked(utilities.reshape(len(utilities), -1), first * utilities.shape[1] + second)
    return picked(utilities, first) - picked(utilities, second)


def picked(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each row's values at its columns."""
    if len(columns) == 1:
        return values.take(columns[0], axis=1)
    return values.take(columns + values.shape[1] * np.arange(len(values))[:, None])


@dataclass
class Scoring:
    """Expected scores: `offset` + `unit` · (the row's level + each label's lead over it)."""

    offset: float
    unit: float
    leads: dict[str, float]  # the factor on each member's centred utilities
    borda: float  # and on the mean edge
    levels: dict[str, float]  # the factor on each member's mean utility
    stake: float  # how much tau one `unit` more for the first label is worth

    def lead(self, utilities: Utilities, standing: Standing) -> np.ndarray:
        total = self.borda * standing.borda + sum(factor * utilities[name] for name, factor in self.leads.items())
        return total - total.mean(axis=1, keepdims=True)

    def scores(self, utilities: Utilities, standing: Standing) -> np.ndarray:
        level = sum(factor * utilities[name].mean(axis=1, keepdims=True) for name, factor in self.levels.items())
        return self.offset + self.unit * (level + self.lead(utilities, standing)).astype(np.float64)


@dataclass
class Head:
    """One subgroup of labels."""

    mixture: Mixture
    places: np.ndarray  # 2 × pairs: the predicted places of pairs that held-out rows ordered
    place_weights: np.ndarray
    first: np.ndarray  # the factors of `first_features` in the log of the chance of being best
    scoring: Scoring | None = None

    def members(self) -> set[str]:
        return {*self.mixture.weights, *((*self.scoring.leads, *self.scoring.levels) if self.scoring else ())}

    def order(self, utilities: Utilities, standing: Standing) -> np.ndarray:
        """The order with the best expected tau. With scores, a label moves to the front where its score repays that."""
        if not self.scoring or not self.scoring.stake:
            return standing.order
        order, labels = standing.order, standing.order.shape[1]
        front = min(labels, MOST_TABLED)
        before, after = np.triu_indices(front, 1)
        passed = (
            self.mixture.edges(utilities, order[:, before], order[:, after]) @ np.eye(front, dtype=np.float32)[after]
        )
        lead = picked(self.scoring.lead(utilities, standing), order[:, :front])
        pick = np.argmax(self.scoring.stake * lead - 4 * passed / (labels * (labels - 1)), axis=1)[:, None]
        places = np.arange(labels)
        return np.take_along_axis(order, np.where(places == 0, pick, places - (places <= pick)), 1)

    def expected_tau(self, utilities: Utilities, order: np.ndarray, offered: np.ndarray | None) -> np.ndarray:
        """The mean edge over the pairs of places that a true ranking is likely to order."""
        weights = self.place_weights[None]
        if offered is not None:
            order = np.take_along_axis(order, np.argsort(~picked(offered, order), axis=1, kind="stable"), 1)
            weights = weights * (self.places[1] < offered.sum(axis=1, keepdims=True))
        edges = self.mixture.edges(utilities, *(order[:, side] for side in self.places))
        return (edges * weights).sum(axis=1) / weights.sum(axis=1).clip(1e-12)

    def first_features(self, utilities: Utilities, standing: Standing) -> np.ndarray:
        """Rows × labels × features."""
        lead = [self.scoring.lead(utilities, standing)] if self.scoring else []
        return np.dstack([standing.claims, standing.borda, *lead]).astype(np.float64)

    def first_chances(self, utilities: Utilities, standing: Standing, offered: np.ndarray | None) -> np.ndarray:
        return chances(self.first_features(utilities, standing) @ self.first, offered)


def softmax(logits: np.ndarray) -> np.ndarray:
    chances = np.exp(logits - logits.max(axis=1, keepdims=True))
    return chances / chances.sum(axis=1, keepdims=True)

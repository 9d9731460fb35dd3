"""A fitted sgpnn-plus. It predicts with NumPy alone."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.models.format1.voting import VotingBlend
from sgpnn_cli.models.plus.heads import MOST_TABLED, Head, Mixture
from sgpnn_cli.models.plus.members import CellForest, Forest, Network, PairForest, Prior
from sgpnn_cli.models.plus.process import Process
from sgpnn_cli.rankings.buckets import best_buckets
from sgpnn_cli.rankings.forms import slices

Member = Prior | Network | Forest | PairForest | CellForest | Process

_BLOCK_CELLS = 1 << 21
_BLOCK_ROWS = 2048


def mean_utilities(members: Mapping[str, Sequence[Member]], X: np.ndarray) -> dict[str, np.ndarray]:
    """For each design, rows × labels of its members' mean utilities."""
    return {
        name: np.array([member.utilities(X) for member in same], np.float32).mean(0) for name, same in members.items()
    }


@dataclass
class Answers:
    """Yes-or-no questions: whether an ordinal target passes each threshold, or whether each pair of labels ties."""

    members: dict[str, list[Member]]
    mixture: Mixture

    kind: ClassVar[str] = "answers"

    def chances(self, X: np.ndarray) -> np.ndarray:
        """Rows × questions: the probability of a yes. Each question is a label that is set against the first one."""
        utilities = mean_utilities(self.members, X)
        questions = np.arange(1, next(iter(utilities.values())).shape[1])[None]
        return (1 + self.mixture.edges(utilities, questions, np.zeros_like(questions))) / 2

    def outputs(self, X: np.ndarray, offered: np.ndarray | None, wanted: Set[Output]) -> dict[str, np.ndarray]:
        """The row's place among the thresholds: the median level, which has the least expected absolute error."""
        passed = self.chances(X) > 0.5
        costs = np.tile(np.arange(passed.shape[1] + 1.0), (len(passed), 1))
        costs[:, 0] = passed.sum(axis=1) + 0.5
        return {"costs": costs}


@dataclass
class Order:
    """A ranking of labels. The questions of `ties` are the pairs, in the order of `numpy.triu_indices`."""

    members: dict[str, list[Member]]
    head: Head
    ties: Answers | None

    kind: ClassVar[str] = "order"

    def outputs(self, X: np.ndarray, offered: np.ndarray | None, wanted: Set[Output]) -> dict[str, np.ndarray]:
        head, utilities = self.head, mean_utilities(self.members, X)
        standing = head.mixture.standing(utilities, offered)
        order = head.order(utilities, standing)
        found = {"costs": np.argsort(order, axis=1).astype(np.float64)}
        if "pairwise" in wanted or self.ties:
            found["pairwise"] = 0.5 + head.mixture.table(utilities).astype(np.float64) / 2
        if self.ties:
            apart, (first, second) = np.zeros_like(found["pairwise"]), np.triu_indices(order.shape[1], 1)
            apart[:, first, second] = apart[:, second, first] = 1 - self.ties.chances(X)
            found["costs"] = costs = best_buckets(apart * found["pairwise"]).astype(np.float64)
            agreement = apart * np.sign(costs[:, None] - costs[:, :, None]) * (2 * found["pairwise"] - 1)
            found["confidence"] = (agreement.sum(axis=(1, 2)) / apart.sum(axis=(1, 2)).clip(1e-9))[:, None]
        elif "confidence" in wanted:
            found["confidence"] = head.expected_tau(utilities, order, offered)[:, None]
        if "first" in wanted:
            found["first"] = head.first_chances(utilities, standing, offered)
        if "utilities" in wanted:
            found["utilities"] = head.mixture.log_worths(utilities)
        if "scores" in wanted and head.scoring:
            found["scores"] = head.scoring.scores(utilities, standing)
        return found


@dataclass
class Part:
    """One subgroup. For each column of `Inputs.codes`, `profiles` holds the numbers that stand for each category."""

    profiles: list[np.ndarray]
    model: Order | Answers

    def outputs(self, inputs: Inputs, offered: np.ndarray | None, wanted: Set[Output]) -> dict[str, np.ndarray]:
        profiled = [table[codes] for table, codes in zip(self.profiles, inputs.codes.T, strict=True)]
        return self.model.outputs(np.hstack([*profiled, inputs.X], dtype=np.float32), offered, wanted)


@dataclass
class Blend(State):
    """A part for each subgroup of `widths` columns."""

    widths: list[int]
    parts: list[Part]
    voting: VotingBlend | None = None  # in place of the parts, in a model that comes from format 1

    offers: ClassVar[frozenset[Output]] = frozenset({"costs", "pairwise", "confidence", "first", "scores", "utilities"})

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        ties = any(isinstance(part.model, Order) and part.model.ties for part in self.parts)
        tabled = max(self.widths) if "pairwise" in wanted or ties or self.voting else min(max(self.widths), MOST_TABLED)
        step = int(np.clip(_BLOCK_CELLS // max(tabled**2, sum(self.widths), inputs.X.shape[1]), 1, _BLOCK_ROWS))
        blocks = []
        for start in range(0, len(inputs.X), step):
            rows = inputs.take(np.arange(start, min(start + step, len(inputs))))
            offers = [None if rows.offered is None else rows.offered[:, at] for at in slices(self.widths)]
            outputs = [part.outputs(rows, offered, wanted) for part, offered in zip(self.parts, offers, strict=False)]
            outputs = self.voting.outputs(rows.X, self.widths) if self.voting else outputs
            blocks.append([{name: own[name] for name in wanted & own.keys()} for own in outputs])

        def of_subgroup(name: Output, subgroup: int, width: int) -> np.ndarray:
            if name in blocks[0][subgroup]:
                return np.concatenate([block[subgroup][name] for block in blocks])
            shape = {"pairwise": (width, width), "confidence": (1,)}.get(name, (width,))
            return np.full((len(inputs.X), *shape), np.nan)

        found: dict[str, Any] = {}
        for name in wanted - {"first", "scores", "utilities", "interval"}.difference(*blocks[0]):
            parts = [of_subgroup(name, *subgroup) for subgroup in enumerate(self.widths)]
            found[name] = parts if name == "pairwise" else np.hstack(parts)
        return Forecast(**found)

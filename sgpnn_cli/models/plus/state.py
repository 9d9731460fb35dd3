"""A fitted sgpnn-plus. It predicts with NumPy alone."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.models.plus.heads import MOST_TABLED, Head, Mixture, Utilities, of_subgroup
from sgpnn_cli.models.plus.members import CellForest, Forest, Network, PairForest, Prior
from sgpnn_cli.models.plus.process import Process
from sgpnn_cli.models.plus.voting import VotingBlend
from sgpnn_cli.rankings.buckets import best_buckets
from sgpnn_cli.rankings.forms import slices

Member = Prior | Network | Forest | PairForest | CellForest | Process

_BLOCK_CELLS = 1 << 21
_BLOCK_ROWS = 2048


def mean_utilities(members: Mapping[str, Sequence[Member]], X: np.ndarray) -> dict[str, np.ndarray]:
    """For each design, rows × labels of its members' mean utilities."""
    return {
        name: np.mean([member.utilities(X) for member in same], axis=0, dtype=np.float32)
        for name, same in members.items()
    }


def answers(mixture: Mixture, utilities: Utilities) -> np.ndarray:
    """Rows × questions: the probability of a yes, where each question is a label set against the first one."""
    questions = np.arange(1, next(iter(utilities.values())).shape[1])[None]
    return (1 + mixture.edges(utilities, questions, np.zeros_like(questions))) / 2


@dataclass
class Ties:
    """The chance that each pair of one subgroup's labels ties, with the pairs in the order of `numpy.triu_indices`."""

    members: dict[str, list[Member]]
    mixture: Mixture


@dataclass
class Blend(State):
    """The members, which all subgroups share, and a head for each. That of an ordinal target is a `Mixture` alone."""

    widths: list[int]
    profiles: list[np.ndarray]  # per column of `Inputs.codes`: the numbers that stand for each category
    members: dict[str, list[Member]]
    heads: list[Head | None]
    levels: list[Mixture | None]
    ties: list[Ties | None]
    voting: VotingBlend | None = None  # in place of all those, in a model that comes from format 1

    offers: ClassVar[frozenset[Output]] = frozenset({"costs", "pairwise", "confidence", "first", "scores"})

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        whole_table = "pairwise" in wanted or any(self.ties) or self.voting
        tabled = max(self.widths) if whole_table else min(max(self.widths), MOST_TABLED)
        step = int(np.clip(_BLOCK_CELLS // max(tabled**2, sum(self.widths), inputs.X.shape[1]), 1, _BLOCK_ROWS))
        blocks = []
        for start in range(0, len(inputs.X), step):
            rows = slice(start, start + step)
            profiled = [table[codes] for table, codes in zip(self.profiles, inputs.codes[rows].T, strict=True)]
            X = np.hstack([*profiled, inputs.X[rows]], dtype=np.float32)
            outputs = self.voting.outputs(X, self.widths) if self.voting else self._outputs(X, wanted)
            blocks.append([{name: own[name] for name in wanted & own.keys()} for own in outputs])

        def joined(name: Output) -> Any:
            parts = [
                np.concatenate([block[subgroup][name] for block in blocks])
                if name in blocks[0][subgroup]
                else np.full(
                    (len(inputs.X), *{"pairwise": (width, width), "confidence": (1,)}.get(name, (width,))), np.nan
                )
                for subgroup, width in enumerate(self.widths)
            ]
            return parts if name == "pairwise" else np.hstack(parts)

        lacking = {"first", "scores"}.difference(*blocks[0])
        return Forecast(**{name: joined(name) for name in wanted if name not in lacking})

    def _outputs(self, X: np.ndarray, wanted: Set[Output]) -> list[dict[str, np.ndarray]]:
        everything = mean_utilities(self.members, X)
        return [
            _ranking(head, ties, of_subgroup(everything, at), X, wanted)
            if head
            else _level(level, of_subgroup(everything, at))
            for head, level, ties, at in zip(self.heads, self.levels, self.ties, slices(self.widths), strict=True)
        ]


def _level(mixture: Mixture | None, utilities: Utilities) -> dict[str, np.ndarray]:
    """The row's place among the thresholds: the median level, which has the least expected absolute error."""
    assert mixture
    passed = answers(mixture, utilities) > 0.5
    costs = np.tile(np.arange(passed.shape[1] + 1.0), (len(passed), 1))
    costs[:, 0] = passed.sum(axis=1) + 0.5
    return {"costs": costs}


def _ranking(
    head: Head, ties: Ties | None, utilities: Utilities, X: np.ndarray, wanted: Set[Output]
) -> dict[str, np.ndarray]:
    standing, found = head.mixture.standing(utilities), {}
    order = head.order(utilities, standing)
    found["costs"] = np.argsort(order, axis=1).astype(np.float64)
    if "pairwise" in wanted or ties:
        found["pairwise"] = 0.5 + head.mixture.table(utilities).astype(np.float64) / 2
    if ties:
        apart, (first, second) = np.zeros_like(found["pairwise"]), np.triu_indices(order.shape[1], 1)
        apart[:, first, second] = apart[:, second, first] = 1 - answers(ties.mixture, mean_utilities(ties.members, X))
        found["costs"] = best_buckets(apart * found["pairwise"]).astype(np.float64)
    if "confidence" in wanted:
        if ties:
            signs = np.sign(found["costs"][:, None] - found["costs"][:, :, None])
            agreement = (apart * signs * (2 * found["pairwise"] - 1)).sum(axis=(1, 2))
            found["confidence"] = (agreement / apart.sum(axis=(1, 2)))[:, None]
        else:
            found["confidence"] = head.expected_tau(utilities, order)[:, None]
    if "first" in wanted:
        found["first"] = head.first_chances(utilities, standing)
    if "scores" in wanted and head.scoring:
        found["scores"] = head.scoring.scores(utilities, standing)
    return found

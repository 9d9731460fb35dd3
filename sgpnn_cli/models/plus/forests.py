"""Designs of forests, and their growth: on the rows, and on the cells."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.plus import kernels
from sgpnn_cli.models.plus.members import CellForest, Cells, Forest, PairForest
from sgpnn_cli.models.plus.problem import Aim, Problem, Ranking, Task
from sgpnn_cli.rankings.effects import row_centred
from sgpnn_cli.rankings.pairs import pair_signs

_AXES = 8  # principal axes of the targets that a cut is judged on
_JUDGED_ROWS = 256  # of a node
_ROWS_PER_BIN = 4  # cuts lie on a grid that is coarser than the rows, so they do not trace a row's values
_LEAST_BINS, _MOST_BINS = 12, 255
_MOST_ROWS, _POOL_ROWS = 20_000, 100_000  # per tree, and per forest
_MOST_CELLS = 8_000  # per tree on cells
_MOST_LEAVES, _MOST_LEAF_VALUES = 250_000, 3_000_000  # per forest; they bound the model's size
_LEAF_STEPS = 16_000  # in int16, with room for shrunken means beyond the range of the targets
_MOST_PAIRED = 16  # labels
_SUREST = 0.995
_FAINT = 0.02  # evidence of this size arises by chance
_SMALL_WORK = 8000  # rows × tries that a node may always spend, so that few rows can search many features
_TICKETS = 4096
_PILOTS = (2, 4, 8, 16)  # after so many trees, the chances of the features are set anew


@dataclass(frozen=True)
class ForestDesign:
    """Extremely randomised trees on all labels at once. They draw a feature the more often, the more it has shown."""

    trees: int = 64
    tries: float = 1 / 3  # features that a node tries, as a share
    least_tries: int = 2
    most_tries: int = 16
    leaf: int = 1
    focus: float = 0.5  # the share of the draws that follows the evidence
    shrink: float = 0.0
    power: float = 1.0
    aim: Aim = "ranks"

    copies: ClassVar[bool] = False
    sees_labels: ClassVar[bool] = False

    def suits(self, problem: Problem) -> bool:
        return self.aim == "ranks" or problem.scores is not None

    def train(self, problem: Problem, task: Task) -> Forest | PairForest:
        if len(task.rows) > _POOL_ROWS:
            task = replace(task, rows=np.random.default_rng(task.seed).choice(task.rows, _POOL_ROWS, replace=False))
        bins, edges = problem.shared("bins", lambda: _binned(problem.X, problem.sample))
        values, pairs = problem.aim(self.aim)[task.rows], _pairs(problem) if self.aim == "ranks" else None
        if pairs is not None:
            signs = pair_signs(values, pairs[1], pairs[0])
            values = centred = np.where(signs == 0, np.float32(np.nan), signs)
        else:
            centred = row_centred(values)[0].astype(np.float32)
            values = centred if np.isnan(values).any() else values
        judged = on_axes(centred)
        weights, chances = problem.weights[task.rows] / problem.repeats, np.ones(len(bins))
        leaf = round(self.leaf * problem.repeats)
        forest = self._grown(task, bins[:, task.rows], edges, judged, values, weights, leaf, chances, _MOST_ROWS)
        return forest if pairs is None else PairForest(forest, pairs, _SUREST)

    def _grown(
        self,
        task: Task,
        bins: np.ndarray,
        edges: np.ndarray,
        judged: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray,
        leaf: int,
        chances: np.ndarray,
        most_rows: int,
    ) -> Forest:
        """Trees whose cuts explain `judged`, and whose leaves hold means of `values`."""
        rng, trees = np.random.default_rng(task.seed), max(4, round(self.trees * task.length**1.5))
        size = min(len(values), round(most_rows * task.length))
        most_leaves = min(_MOST_LEAVES, _MOST_LEAF_VALUES / values.shape[1]) / self.trees
        leaf = max(leaf, 1 + int(0.6 * size / most_leaves))  # a leaf holds about 1.7 times its least number of rows
        bins, chances = np.ascontiguousarray(bins), chances * (np.ptp(bins, axis=1) > 0) + 1e-9
        tries = int(np.clip(round(self.tries * len(bins)), self.least_tries, max(self.most_tries, _SMALL_WORK // size)))
        judged = judged - judged.mean(axis=0)
        judged = judged / (np.sqrt(np.square(judged).sum(axis=1).mean()) + 1e-30)
        targets = np.ascontiguousarray(np.column_stack([weights, judged * weights[:, None]]), np.float32)
        mass = ~np.isnan(values) * weights[:, None]
        offset = (np.nansum(values * mass, axis=0) / mass.sum(axis=0).clip(1e-6)).astype(np.float32)
        values = np.nan_to_num(values - offset)
        unit = float(np.abs(values).max()) / _LEAF_STEPS or 1.0
        known = np.ascontiguousarray(np.hstack([values / unit * mass, mass]), np.float32)
        sums = np.empty((2 * size, 3 * values.shape[1]), np.float32)

        nodes, evidence = np.zeros((2 * size, 5), np.int64), np.zeros((len(bins), 2))
        workspace = np.zeros(_JUDGED_ROWS, np.uint8), np.zeros(size + 1, np.uint32), np.zeros(targets.shape[1])
        lottery, shrink, grown, leaves = _lottery(chances), np.float32(self.shrink), [], []
        for tree, seed in enumerate(rng.integers(2**63, size=trees, dtype=np.uint64)):
            if task.stop.is_set() and tree:
                break
            if tree in _PILOTS and self.focus:
                lottery = _lottery(self._focused(chances, evidence))
            if tree == 0 or len(values) > _JUDGED_ROWS:
                rows = rng.permutation(len(values))[:size].astype(np.uint32)
            own = nodes[: kernels.grow(bins, targets, rows, lottery, tries, leaf, seed, nodes, evidence, *workspace)]
            leaves.append(np.empty((len(own) // 2 + 1, len(offset)), np.int16))
            kernels.average(own, rows, known, shrink, sums, leaves[-1])
            grown.append(own[:, 2:].astype(np.int32))
        sizes = list(map(len, grown))
        roots, (feature, cut, child) = np.cumsum([0, *sizes[:-1]]), np.vstack(grown).T
        is_leaf = child == 0
        child = np.where(is_leaf, -np.cumsum(is_leaf), child + np.repeat(roots, sizes)).astype(np.int32)
        feature, cuts = np.where(is_leaf, 0, feature), np.where(is_leaf, 0, edges[feature, cut])
        return Forest(roots, feature, cuts, child, np.vstack(leaves), offset, unit)

    def _focused(self, chances: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        excess, by_chance = evidence.T
        shown = chances * (excess.clip(0) / (by_chance + 0.1 * by_chance.mean() + 1e-30) + _FAINT) ** self.power
        return (1 - self.focus) * chances / chances.sum() + self.focus * shown / shown.sum()


@dataclass(frozen=True)
class CellForestDesign(ForestDesign):
    """Trees on one line per known cell. They learn the scores where there are any."""

    sees_labels: ClassVar[bool] = True

    def suits(self, problem: Problem) -> bool:
        return problem.describes_labels

    def train(self, problem: Problem, task: Task) -> CellForest:  # type: ignore[override]
        known = problem.aim(self.aim)[task.rows]
        rng, count = np.random.default_rng(task.seed), known.shape[1]
        cells = Cells(
            np.setdiff1d(np.arange(problem.X.shape[1]), [] if problem.lines is None else problem.lines),
            task.prior[:, None] if problem.label_features is None else problem.label_features.astype(np.float32),
            np.zeros((count, 0), int) if problem.lines is None else problem.lines.T,
        )
        rows, labels = np.nonzero(~np.isnan(known))
        kept = rng.permutation(len(rows))[: 4 * _MOST_CELLS]
        rows, labels = rows[kept], labels[kept]
        used, at = np.unique(rows, return_inverse=True)
        X = problem.X[task.rows[used]]
        blocks = [
            _binned(X[:, cells.of_row], problem.sample[:, cells.of_row], at),
            _binned(cells.of_label, np.repeat(cells.of_label, _ROWS_PER_BIN, axis=0), labels),
            _binned(lines := X[at[:, None], cells.lines[labels]], lines),
        ]
        bins, edges = (np.vstack(parts) for parts in zip(*blocks, strict=True))
        chances = np.concatenate([np.full(len(block), 1 / max(len(block), 1)) for block, _ in blocks])
        values, weights = known[rows, labels][:, None], problem.weights[task.rows[rows]] / problem.repeats
        return CellForest(
            cells, self._grown(task, bins, edges, values, values, weights, self.leaf, chances, _MOST_CELLS)
        )


def _lottery(chances: np.ndarray) -> np.ndarray:
    """Feature numbers, each as often as its chance says."""
    tickets = max(_TICKETS, 8 * len(chances))
    places = (np.arange(tickets) + 0.5) / tickets * chances.sum()
    return np.searchsorted(np.cumsum(chances), places).astype(np.uint32)


def _binned(X: np.ndarray, sample: np.ndarray, rows: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
    """Features × rows of bin numbers, and each bin's upper edge: halfway from a quantile to the next larger value."""
    count = int(np.clip(len(sample) // _ROWS_PER_BIN, _LEAST_BINS, _MOST_BINS))
    ordered = np.sort(np.vstack([sample, np.full(X.shape[1], np.inf, np.float32)]).T, axis=1)
    quantiles = ordered[:, np.linspace(0, len(sample) - 1, count).astype(int)]
    edges, bins = np.zeros((X.shape[1], _MOST_BINS), np.float32), np.empty(X.shape[::-1], np.uint8)
    for feature, (column, values, own) in enumerate(zip(X.T, ordered, quantiles, strict=True)):
        edges[feature, :count] = (own + values[values.searchsorted(own, "right")]) / 2
        bins[feature] = edges[feature, :count].searchsorted(column)
    return bins[:, rows], edges


def _pairs(problem: Problem) -> np.ndarray | None:
    """The pairs of labels, if they are few enough for each leaf to hold them."""
    labels = problem.targets.shape[1]
    return (
        np.array(np.triu_indices(labels, 1)) if isinstance(problem.truth, Ranking) and labels <= _MOST_PAIRED else None
    )


def on_axes(targets: np.ndarray) -> np.ndarray:
    """The centred targets, 0 where unknown, along their leading principal axes, as a few power iterations find them."""
    targets = np.nan_to_num(targets - np.nansum(targets, axis=0) / (~np.isnan(targets)).sum(axis=0).clip(1))
    if targets.shape[1] <= _AXES:
        return targets
    centred = targets - targets.mean(axis=0)
    axes = np.random.default_rng(0).standard_normal((targets.shape[1], _AXES), np.float32)
    for _ in range(4):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    return centred @ axes

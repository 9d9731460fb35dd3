"""Designs of networks, and their training."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from sgpnn_cli.models.plus import kernels
from sgpnn_cli.models.plus.heads import MOST_TABLED
from sgpnn_cli.models.plus.members import Network, Ramps
from sgpnn_cli.models.plus.problem import Aim, Problem, Task

_SLOTS_PER_STEP = 48  # comparisons of each row; twice as many where there are many labels
_MUCH_DATA = 50_000  # rows × labels
_MOST_RAMPS = 384  # over all features
_MOST_WHITENED = 256
_MOST_KEPT_CELLS = 24_000_000  # inputs beyond this are made batch by batch
_SHARPNESS_PACE, _SHARPNESS_DECAY = 1.5, 0.2
_WARM_UP = 0.05
_CHUNK = 8  # steps between two shrinkings of weak features, and between two looks at Ctrl-C
_MASK = 4093


@dataclass(frozen=True)
class NetworkDesign:
    """A network's shape, and how it is regularised."""

    hidden: tuple[int, ...] = ()
    ramps: int = 0  # per numeric feature, beside its straight weight
    gain: float = 1.0  # of the ramps against the straight weights
    whiten: float = 0.0  # the variance added before the numbers are decorrelated; 0 leaves them alone
    rate: float = 0.02
    decay: float = 1.0
    sparsity: float = 0.0
    dropout: float = 0.0
    grows: bool = False  # to twice the width, where there is much to learn from

    copies: ClassVar[bool] = True  # several runs differ, so their mean is better than one
    aim: ClassVar[Aim] = "ranks"
    sees_labels: ClassVar[bool] = False

    def suits(self, problem: Problem) -> bool:
        return True

    def train(self, problem: Problem, task: Task) -> Network:
        """The rate rises briefly, and then falls to zero. The outputs start at the prior, and decay towards it."""
        rng, labels = np.random.default_rng(task.seed), problem.targets.shape[1]
        compared = problem.comparisons
        inputs: _Inputs = problem.shared(self, lambda: _Inputs(self, problem))
        large = self.grows and problem.targets.size >= _MUCH_DATA
        widths = (inputs.width, *(units * (1 + large) for units in self.hidden), labels)
        size, steps = schedule(round(len(task.rows) / problem.repeats) or 1, task.length)

        shapes = list(pairwise(widths))
        pairs = problem.shared("pairs", lambda: _pair_numbers(labels))
        sharpness = np.zeros(16 * (1 + int(pairs.max()) // 16), np.float32)
        ends = np.cumsum([len(sharpness), *(below * above for below, above in shapes)])
        state = np.zeros((4, ends[-1] + -ends[-1] % 16), np.float32)
        weights, gradients = (
            [state[part, start:stop].reshape(shape) for start, stop, shape in zip(ends, ends[1:], shapes, strict=False)]
            for part in (0, 1)
        )
        for layer, straight in zip(weights[:-1], (problem.X.shape[1], *widths[1:]), strict=False):
            layer[1 : straight + 1] = rng.normal(0, straight**-0.5, layer[1 : straight + 1].shape)
            layer[0] = rng.normal(0, 0.5, layer.shape[1])
        values, errors = ([np.zeros((size, units), np.float32) for units in widths[1:]] for _ in range(2))
        layers = [(*arrays, *arrays[:1] * 2)[:3] for arrays in (weights, gradients, values, errors)]
        mask = ((rng.random(_MASK) >= self.dropout) / (1 - self.dropout)).astype(np.float32)
        pulls = np.zeros(
            size * min(compared.winners.shape[1], _SLOTS_PER_STEP * (1 + (labels > MOST_TABLED))), np.float32
        )

        margins = np.zeros_like(pulls)

        fixed: list[Any] = [compared.winners, compared.losers, problem.pair_weights, task.prior, len(shapes), *layers]
        fixed += [state, mask, pulls, margins, pairs, sharpness]
        turn = np.arange(1, steps + 1)
        progress = (turn - 0.5) / steps
        rates = self.rate * (0.75 if large else 1) * np.minimum(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        paces = np.outer(rates * np.sqrt(1 - 0.99**turn) / (1 - 0.9**turn), [_SHARPNESS_PACE, 1]).astype(np.float32)
        keeps = (1 - np.outer(rates, [_SHARPNESS_PACE * _SHARPNESS_DECAY, self.decay])).astype(np.float32)
        chunk = _CHUNK if self.sparsity else max(_CHUNK, (1 << 17) // (size * inputs.width))
        for i, batches in enumerate(_batches(task.rows, size, steps, chunk, rng)):
            if task.stop.is_set():
                break
            step = i * chunk
            kernels.descend(inputs.of(batches), batches, *fixed, paces[step:], keeps[step:], step)  # type: ignore[call-arg]
            if self.sparsity:
                _shrink_features(weights[0], inputs, rates[step : step + chunk].sum() * self.sparsity)
        trained = [layer.copy() for layer in weights]
        trained[-1][0] += task.prior
        if inputs.mixing is not None:
            trained[0][1 : 1 + len(inputs.mixing)] = inputs.mixing @ trained[0][1 : 1 + len(inputs.mixing)]
        return Network(inputs.ramps, trained, np.exp(state[0, pairs if len(pairs) > 1 else [0]]))


def _pair_numbers(labels: int) -> np.ndarray:
    """Labels × labels: which sharpness a pair has. Many labels share one."""
    labels = labels if labels <= MOST_TABLED else 1
    numbers, pairs = np.zeros((labels, labels), np.uint16), np.triu_indices(labels, 1)
    numbers[pairs] = np.arange(len(pairs[0]))
    return numbers + numbers.T


def schedule(rows: int, length: float) -> tuple[int, int]:
    """The batch size and the number of steps. Rows seen grow with the root of the rows, up to two whole passes."""
    size = min(rows, 64) if rows < 1000 else 128 if rows < 5000 else 256
    return size, max(20, round(length * max(2500 * rows**0.5, 2 * rows) / max(size, 64)))


def _batches(rows: np.ndarray, size: int, steps: int, chunk: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Shuffled passes over `rows`, cut into `steps` batches, `chunk` of them at a time."""
    at_once = chunk * (1 + max(len(rows), 1 << 16) // (size * chunk))
    for done in range(0, steps, at_once):
        needed = min(at_once, steps - done) * size
        passes = rng.permuted(np.tile(rows, (-(-needed // len(rows)), 1)), axis=1)
        batches = passes.ravel()[:needed].reshape(-1, size)
        yield from (batches[at : at + chunk] for at in range(0, len(batches), chunk))


class _Inputs:
    """What the first layer of a design sees."""

    def __init__(self, design: NetworkDesign, problem: Problem) -> None:
        self._X, numbers = problem.X, problem.sample[:, : problem.n_numbers]
        self.ramps = _ramps(problem, min(design.ramps, _MOST_RAMPS // max(problem.n_numbers, 1)), design.gain)
        self.mixing = None
        if design.whiten and 2 <= problem.n_numbers <= _MOST_WHITENED:
            variances, axes = np.linalg.eigh(np.cov(numbers.T, bias=True))
            self.mixing = (axes / np.sqrt(variances.clip(0) + design.whiten) @ axes.T).astype(np.float32)
        features = problem.X.shape[1]
        self.width = 1 + features + len(self.ramps.feature)
        self.feature = np.r_[np.arange(features), self.ramps.feature]
        self.emphasis = np.r_[np.ones(features), np.full(len(self.ramps.feature), self.ramps.height**2 / 4)]
        self._all = self._made(problem.X) if len(problem.X) * self.width <= _MOST_KEPT_CELLS else None

    def of(self, batches: np.ndarray) -> np.ndarray:
        if self._all is not None:
            return self._all.take(batches, axis=0)
        return self._made(self._X.take(batches.ravel(), axis=0)).reshape(*batches.shape, -1)

    def _made(self, X: np.ndarray) -> np.ndarray:
        if self.mixing is None:
            return self.ramps.beside(X, X)
        return self.ramps.beside(np.hstack([X[:, : len(self.mixing)] @ self.mixing, X[:, len(self.mixing) :]]), X)


def _ramps(problem: Problem, count: int, gain: float) -> Ramps:
    """Ramps between neighbouring knots. They rise outward from the middle knot, where all are 0."""
    features, starts, ends = [np.zeros(0, int)], [np.zeros(0)], [np.zeros(0)]
    for feature in range(problem.n_numbers if count > 1 else 0):
        knots = problem.knots(feature, count)
        rising = np.arange(len(knots) - 1) >= (len(knots) - 1) // 2
        features.append(np.full(len(rising), feature))
        starts.append(np.where(rising, knots[:-1], knots[1:]))
        ends.append(np.where(rising, knots[1:], knots[:-1]))
    start, end = (np.concatenate(parts, dtype=np.float32) for parts in (starts, ends))
    return Ramps(np.concatenate(features), start, 1 / (end - start), gain / max(count, 1) ** 0.5)


def _shrink_features(first_layer: np.ndarray, inputs: _Inputs, amount: float) -> None:
    """Decay each feature's weights in inverse proportion to their norm, which switches weak features off."""
    weights = first_layer[1:]
    norms = np.sqrt(np.bincount(inputs.feature, np.vecdot(weights, weights) * inputs.emphasis) + 1e-12)
    keep = np.exp(-amount * np.minimum(norms @ norms / norms.sum() / norms, 30)).astype(np.float32)
    weights *= keep[inputs.feature, None]

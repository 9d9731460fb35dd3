"""Designs of networks, and their training."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.pairs import all_pairs
from sgpnn_cli.models.plus.members import NetworkMember
from sgpnn_cli.models.plus.mixture import MANY_LABELS
from sgpnn_cli.models.plus.network_inputs import NetworkInputs
from sgpnn_cli.models.plus.network_kernel import MEAN_DECAY, MOST_LAYERS, SQUARE_DECAY, VALUES, Loss, Network, descend
from sgpnn_cli.models.plus.problem import Aim, Assignment, Problem

# The length of training. Longer training gains a little on clean data, and nothing on noisy data.
_ROWS_SEEN_PER_ROOT = 2500  # times the square root of the rows
_LEAST_PASSES = 2  # which takes over from about 1.5 million rows
_LEAST_STEPS = 20
_WARM_UP = 0.05  # the share of the steps in which the rate rises

_SLOTS_PER_STEP = 48  # comparisons of each row; more cost as much as the layers do. Many labels get twice as many
_MUCH_DATA = 150_000  # rows × labels, from which a design that `widens` has twice the units
_WIDE_RATE = 0.75  # and this share of its learning rate
_SHARPNESS_RATE = 1.5  # against the weights' rate: a sharpness has far to go on data without noise
_SHARPNESS_DECAY = 0.2  # holds the sharpness of a rare pair near 1
_BIAS_SPREAD = 0.5  # of the initial biases, so that the units do not all bend at the mean
_STRONGEST_SHRINKING = 30  # of a dead feature against a typical one; it keeps the weights out of the denormal range

_STEPS_PER_SHRINKING = 8  # of weak features, which happens in Python
_CELLS_PER_CALL = 1 << 17  # of inputs that one call of the kernel gets: they fit the cache, and Ctrl-C is soon seen
_SHUFFLED_AT_ONCE = 1 << 16  # rows; shuffling a few at a time would cost more than the steps
_DROPOUT_DRAWS = 4093  # a prime, well above the widest layer


@dataclass(frozen=True)
class NetworkDesign:
    """A network's shape, and how it is regularised."""

    hidden: tuple[int, ...] = ()
    ramps: int = 0  # per numeric feature, beside its straight weight
    ramp_gain: float = 1.0  # the size of the ramps against the straight inputs
    learning_rate: float = 0.02
    weight_decay: float = 1.0
    sparsity: float = 0.0  # how hard weak features are switched off
    dropout: float = 0.0
    widens: bool = False  # where there is much to learn from

    aim: ClassVar[Aim] = "ranks"
    sees_labels: ClassVar[bool] = False

    def suits(self, problem: Problem) -> bool:
        return True

    def train(self, problem: Problem, assignment: Assignment) -> NetworkMember:
        """A network whose outputs start at the prior, and decay towards it."""
        rng = np.random.default_rng(assignment.seed)
        shape = self.ramps, self.ramp_gain
        inputs: NetworkInputs = problem.cached(("inputs", shape), lambda: NetworkInputs(problem, *shape))
        is_wide = self.widens and problem.targets.size >= _MUCH_DATA
        hidden = [2 * units if is_wide else units for units in self.hidden]
        distinct_rows = max(round(len(assignment.rows) / problem.repeats), 1)
        batch_size, steps = training_length(distinct_rows, assignment.effort)

        loss = pair_loss(problem, assignment.prior, batch_size)
        network = empty_network([inputs.width, *hidden, problem.labels], batch_size, len(loss.sharpness))
        *layers, log_sharpness = (each[VALUES] for each in network.parameters[: network.depth + 1])
        _randomise(layers[:-1], problem.X.shape[1], rng)
        network.dropout[:] = (rng.random(_DROPOUT_DRAWS) >= self.dropout) / (1 - self.dropout)

        rates = _learning_rates(self.learning_rate * (_WIDE_RATE if is_wide else 1), steps)
        schedule = _adam_schedule(rates, self.weight_decay)

        steps_per_call = _STEPS_PER_SHRINKING
        if not self.sparsity:
            steps_per_call = max(steps_per_call, _CELLS_PER_CALL // (batch_size * inputs.width))
        step = 0
        for batches in _batches(assignment.rows, batch_size, steps, steps_per_call, rng):
            if problem.cancelled.is_set():
                break
            descend(inputs.of(batches), batches, step, network, loss, schedule)
            if self.sparsity:
                amount = self.sparsity * rates[step : step + len(batches)].sum()
                _shrink_weak_features(layers[0], inputs, amount)
            step += len(batches)

        layers[-1][0] += assignment.prior
        pair_numbers = loss.pair_numbers if len(loss.pair_numbers) > 1 else [0]
        return NetworkMember(inputs.ramps, [layer.copy() for layer in layers], np.exp(log_sharpness[0, pair_numbers]))


def training_length(rows: int, effort: float) -> tuple[int, int]:
    """The batch size and the number of steps. Larger data gets larger batches, which cost less per row."""
    full_batch = 64 if rows < 1000 else 128 if rows < 5000 else 256
    rows_seen = effort * max(_ROWS_SEEN_PER_ROOT * rows**0.5, _LEAST_PASSES * rows)
    return min(rows, full_batch), max(_LEAST_STEPS, round(rows_seen / full_batch))


def pair_loss(problem: Problem, prior: np.ndarray, batch_size: int) -> Loss:
    """The loss on a problem's comparisons. A row with k pairs weighs √k in all: its pairs are far from independent."""
    compared = problem.comparisons
    slots = compared.winners.shape[1]
    row_weights = problem.weights * np.sqrt(compared.counts) / compared.counts.clip(1, slots)
    if problem.labels <= MANY_LABELS:
        first, second = all_pairs(problem.labels)
        pair_numbers = np.zeros((problem.labels, problem.labels), np.uint16)
        pair_numbers[first, second] = pair_numbers[second, first] = np.arange(len(first))
        slots_per_step = min(slots, _SLOTS_PER_STEP)
    else:
        pair_numbers = np.zeros((1, 1), np.uint16)
        slots_per_step = min(slots, 2 * _SLOTS_PER_STEP)
    return Loss(
        winners=compared.winners,
        losers=compared.losers,
        row_weights=row_weights.astype(np.float32),
        prior=prior,
        pair_numbers=pair_numbers,
        sharpness=np.zeros(pair_numbers.max() + 1, np.float32),
        margins=np.zeros(batch_size * slots_per_step, np.float32),
        upsets=np.zeros(batch_size * slots_per_step, np.float32),
    )


def empty_network(widths: list[int], batch_size: int, sharpnesses: int) -> Network:
    """Zero weights between layers of these `widths`, without dropout. For a bias, each layer's unit 0 is always 1."""
    depth = len(widths) - 1
    unused = [(0, 0)] * (MOST_LAYERS - depth)
    parameters = [np.zeros((4, *shape), np.float32) for shape in [*pairwise(widths), (1, sharpnesses), *unused]]
    units = [np.zeros((2, batch_size, layer.shape[2]), np.float32) for layer in parameters[:MOST_LAYERS]]
    flat = tuple(each.reshape(4, each[VALUES].size) for each in parameters)
    return Network(depth, tuple(parameters), flat, tuple(units), np.ones(_DROPOUT_DRAWS, np.float32))


def _randomise(hidden_layers: list[np.ndarray], features: int, rng: np.random.Generator) -> None:
    """Give the hidden units random weights. Those of the ramps and the outputs stay 0, so training starts smooth."""
    for number, layer in enumerate(hidden_layers):
        straight_inputs = len(layer) if number else features
        straight = layer[1 : straight_inputs + 1]
        straight[:] = rng.normal(0, straight_inputs**-0.5, straight.shape)
        layer[0] = rng.normal(0, _BIAS_SPREAD, layer.shape[1])


def _learning_rates(peak: float, steps: int) -> np.ndarray:
    """For each step: a rate that rises briefly to its peak, and then falls evenly to zero."""
    progress = (np.arange(steps) + 0.5) / steps
    return peak * np.minimum(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))


def _adam_schedule(rates: np.ndarray, weight_decay: float) -> np.ndarray:
    """The kernel's schedule, with Adam's correction for moments that start at zero worked into the rates."""
    steps_done = np.arange(1, len(rates) + 1)
    corrected = rates * np.sqrt(1 - SQUARE_DECAY**steps_done) / (1 - MEAN_DECAY**steps_done)
    decays = np.outer(rates, [weight_decay, _SHARPNESS_RATE * _SHARPNESS_DECAY])
    return np.stack([np.outer(corrected, [1, _SHARPNESS_RATE]), 1 - decays], axis=2, dtype=np.float32)


def _batches(
    rows: np.ndarray, batch_size: int, steps: int, steps_per_call: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Shuffled passes over `rows`, as arrays of `steps_per_call` × `batch_size`, until there are `steps` batches."""
    calls_per_shuffle = 1 + max(len(rows), _SHUFFLED_AT_ONCE) // (batch_size * steps_per_call)
    steps_per_shuffle = calls_per_shuffle * steps_per_call
    for done in range(0, steps, steps_per_shuffle):
        needed = min(steps_per_shuffle, steps - done) * batch_size
        passes = rng.permuted(np.tile(rows, (ceil(needed / len(rows)), 1)), axis=1)
        batches = passes.ravel()[:needed].reshape(-1, batch_size)
        for start in range(0, len(batches), steps_per_call):
            yield batches[start : start + steps_per_call]


def _shrink_weak_features(first_layer: np.ndarray, inputs: NetworkInputs, amount: float) -> None:
    """Decay each feature's weights in inverse proportion to their norm, in place. That switches weak features off."""
    weights = first_layer[1:]
    norms = np.sqrt(np.bincount(inputs.features, np.vecdot(weights, weights) * inputs.variances) + 1e-12)
    typical_norm = norms @ norms / norms.sum()
    factors = np.exp(-amount * np.minimum(typical_norm / norms, _STRONGEST_SHRINKING)).astype(np.float32)
    weights *= factors[inputs.features, None]

"""The compiled passes of the paper's network: forward, backward, and an update after every row.

All weights lie in one matrix with a column per hidden unit, padded to whole vectors. Its first rows are the shared
layer's, one per input. Then come the layers of each subgroup, one row per unit.
"""

from typing import Any, NamedTuple

import numpy as np

from sgpnn_cli.compiled import lean_kernel, lean_step
from sgpnn_cli.models.sgpnn.lanes import LANES, at_least, at_most, exceeds, floor, load, spread, store, total

ACTIVATIONS = ("stairstep", "sigmoid", "tanh", "relu", "linear")
SHARPNESS = 100.0  # the paper's c
TANH_LIMIT = 6.2971  # where the rational tanh below reaches 1

# A subgroup: its columns of Y, the weight row where its layers start, and the constants of its activation.
HEAD = np.dtype(
    [(name, np.int64) for name in ("first_label", "labels", "first_row", "reach")]
    + [(name, np.float32) for name in ("edges", "spacing", "per_spacing", "rate", "error_scale")]
)


class Network(NamedTuple):
    weights: np.ndarray
    biases: np.ndarray  # one per weight row; the shared layer has a bias input instead
    heads: np.ndarray
    hidden: int
    depth: int
    boundary: float
    sharpness: float
    activation: int
    ties: bool = False  # whether outputs on one plateau tie
    exact: bool = False  # the stairstep's true slope instead of the constant n/2


class Rows(NamedTuple):
    """Encoded rows. Each column belongs to a source, and a conjoint row takes one row from each source."""

    numbers: np.ndarray  # scaled to ±b, with the bias input, in an even number of columns
    flags: np.ndarray  # per category or gap: the weight row of the input that is b (all others are 0), or −1
    targets: np.ndarray
    number_source: np.ndarray
    flag_source: np.ndarray
    head_source: np.ndarray


class Scratch(NamedTuple):
    """The state of one row's passes. `values` and `slopes` have a row per layer of the subgroup in hand."""

    inputs: np.ndarray  # this row's and the previous row's, in turn
    flags: np.ndarray
    shared: np.ndarray  # x·W
    pending: np.ndarray  # the previous row's Σ rate · error at the shared layer, not yet applied to W
    sums: np.ndarray
    values: np.ndarray
    slopes: np.ndarray
    errors: np.ndarray  # of a layer and of the one below it, in turn
    live: np.ndarray  # 1 for a hidden unit, 0 for padding


@lean_step
def _tanh(x: Any) -> Any:
    """The [9/8] Padé approximant, within 7e-6."""
    x = at_most(at_least(x, -TANH_LIMIT), TANH_LIMIT)
    s = x * x
    above = (((s + 990.0) * s + 135135.0) * s + 4729725.0) * s + 34459425.0
    below = (((s * 45.0 + 13860.0) * s + 945945.0) * s + 16216200.0) * s + 34459425.0
    return x * above / below


@lean_step
def _activate(net: Network, group: int, sums: np.ndarray, count: int, out: Scratch, layer: int) -> None:
    """Set a layer's values and slopes from its `count` pre-activations. Every activation spans about 0..n."""
    head, start = net.heads[group], layer * out.values.shape[1]
    n, gain = head.edges, np.float32(net.sharpness / net.boundary)
    spacing, per_spacing, reach = head.spacing, head.per_spacing, head.reach
    for j in range(0, count, LANES):
        x = load(sums, j)
        if net.activation == 0:
            # Only the edges within reach of the nearest are off their plateaus; with up to 16 edges, it alone is.
            u = x * gain + net.sharpness
            edge = at_most(at_least(floor(u * per_spacing + np.float32(0.5 - reach)), 0.0), n - 1 - 2 * reach)
            value, slope = edge, spread(0.0)
            for _ in range(2 * reach + 1):
                t = _tanh(u - edge * spacing)
                value, slope, edge = value + (t * 0.5 + 0.5), slope + (1.0 - t * t), edge + 1.0
            slope = slope * (gain / 2) if net.exact else spread(n / 2)
        elif net.activation <= 2:
            steepness = net.activation / 2  # the logistic function is tanh at half the steepness
            t = _tanh(x * steepness)
            value, slope = (t + 1.0) * (n / 2), (1.0 - t * t) * (n / 2 * steepness)
        else:
            slope = spread(n / (2 * net.boundary))
            if net.activation == 3:
                slope = slope * exceeds(x, -net.boundary)
            value = (x + net.boundary) * slope
        store(out.values, start + j, value * load(out.live, j) if layer < net.depth else value)
        store(out.slopes, start + j, slope)


@lean_step
def _updated(weights: np.ndarray, mask: np.ndarray | None, at: int, change: Any) -> Any:
    if mask is not None:
        change = change * load(mask, at)
    weight = load(weights, at) + change
    store(weights, at, weight)
    return weight


@lean_step
def _shared_layer(net: Network, mask: np.ndarray | None, work: Scratch, turn: int) -> None:
    """Apply the previous row's update to W and compute this row's x·W, in one sweep over W."""
    weights, inputs, flags, b = net.weights, work.inputs, work.flags, np.float32(net.boundary)
    width, last = weights.shape[1], 1 - turn
    for j in range(0, width, LANES):
        pending = load(work.pending, j)
        even = odd = spread(0.0)
        for half in range(inputs.shape[1] // 2):
            i = np.uint64(2 * half)
            k, at = i + np.uint64(1), 2 * half * width + j
            even = even + _updated(weights, mask, at, pending * inputs[last, i]) * inputs[turn, i]
            odd = odd + _updated(weights, mask, at + width, pending * inputs[last, k]) * inputs[turn, k]
        for slot in range(flags.shape[1]):
            if flags[last, slot] >= 0:
                _updated(weights, mask, flags[last, slot] * width + j, pending * b)
            if flags[turn, slot] >= 0:
                even = even + load(weights, flags[turn, slot] * width + j) * b
        store(work.shared, j, even + odd)
        store(work.pending, j, spread(0.0))


@lean_step
def _head_forward(net: Network, group: int, work: Scratch) -> None:
    """From x·W to a subgroup's outputs: pre-activations in `work.sums`, values in the last row of `work.values`."""
    head, weights, width = net.heads[group], net.weights, net.weights.shape[1]
    _activate(net, group, work.shared, width, work, 0)
    for layer in range(net.depth):
        units = net.hidden if layer + 1 < net.depth else head.labels
        first, below = head.first_row + layer * net.hidden, layer * work.values.shape[1]
        for k in range(units):
            dot = spread(0.0)
            for j in range(0, width, LANES):
                dot = dot + load(weights, (first + k) * width + j) * load(work.values, below + j)
            work.sums[k] = total(dot) + net.biases[first + k]
        _activate(net, group, work.sums, units, work, layer + 1)


@lean_step
def _head_backward(net: Network, mask: np.ndarray | None, group: int, work: Scratch, rows: Rows, row: int) -> None:
    """Update a subgroup's layers, and add its share to the pending update of W."""
    head, weights, width = net.heads[group], net.weights, net.weights.shape[1]
    errors, stride, scale = work.errors, work.values.shape[1], head.rate * head.error_scale
    for k in range(head.labels):
        target = rows.targets[row, head.first_label + k]
        miss = target - work.values[net.depth, k]
        errors[net.depth % 2, k] = 0.0 if np.isnan(target) else scale * miss * work.slopes[net.depth, k]
    for layer in range(net.depth - 1, -1, -1):
        units = net.hidden if layer + 1 < net.depth else head.labels
        first, above = head.first_row + layer * net.hidden, (layer + 1) % 2
        for j in range(0, width, LANES):
            value, back = load(work.values, layer * stride + j), spread(0.0)
            for k in range(units):
                at = (first + k) * width + j
                back = back + load(weights, at) * errors[above, k]
                _updated(weights, mask, at, value * errors[above, k])
            back = back * load(work.slopes, layer * stride + j)
            if layer:
                store(errors, layer % 2 * stride + j, back)
            else:
                store(work.pending, j, load(work.pending, j) + back)
        for k in range(units):
            net.biases[first + k] += errors[above, k]


@lean_step
def _gather(rows: Rows, picks: np.ndarray, step: int, work: Scratch, turn: int) -> None:
    """Put together the inputs of a row from the row that `picks[:, step]` names in each source."""
    if len(picks) == 1:
        for i in range(rows.numbers.shape[1]):
            work.inputs[turn, i] = rows.numbers[picks[0, step], i]
    else:
        for i in range(rows.numbers.shape[1]):
            work.inputs[turn, i] = rows.numbers[picks[rows.number_source[i], step], i]
    for i in range(rows.flags.shape[1]):
        work.flags[turn, i] = rows.flags[picks[rows.flag_source[i], step], i]


@lean_kernel
def learn(net: Network, mask: np.ndarray | None, rows: Rows, picks: np.ndarray, work: Scratch) -> None:
    """Update the network after each of the rows in `picks` (sources × steps). Weights where `mask` is 0 stay."""
    steps = picks.shape[1]
    for step in range(steps):
        _gather(rows, picks, step, work, step % 2)
        _shared_layer(net, mask, work, step % 2)
        for group in range(len(net.heads)):
            head, row = net.heads[group], picks[rows.head_source[group], step]
            for label in range(head.first_label, head.first_label + head.labels):
                if not np.isnan(rows.targets[row, label]):
                    _head_forward(net, group, work)
                    _head_backward(net, mask, group, work, rows, row)
                    break
    _shared_layer(net, mask, work, steps % 2)


@lean_step
def _costs_of_row(net: Network, rows: Rows, work: Scratch, row: int, costs: np.ndarray) -> None:
    """A label's cost is its plateau with `ties`, and else its pre-activation. An ordinal target gives its value."""
    for i in range(rows.numbers.shape[1]):
        work.inputs[0, i] = rows.numbers[row, i]
    for i in range(rows.flags.shape[1]):
        work.flags[0, i] = rows.flags[row, i]
    _shared_layer(net, None, work, 0)
    for group in range(len(net.heads)):
        head = net.heads[group]
        _head_forward(net, group, work)
        for k in range(head.labels):
            value = work.values[net.depth, k]
            if head.labels > 1:
                value = np.rint(max(value, np.float32(1))) if net.ties else work.sums[k]
            costs[head.first_label + k] = value


@lean_kernel
def predict(net: Network, rows: Rows, work: Scratch, costs: np.ndarray) -> None:
    """Fill `costs`, rows × labels."""
    for row in range(len(costs)):
        _costs_of_row(net, rows, work, row, costs[row])


@lean_kernel
def first_wrong(net: Network, rows: Rows, work: Scratch, start: int, costs: np.ndarray) -> int:
    """The first row, going round from `start`, with a pair or a level wrong; −1 if training rho is 1."""
    count = len(rows.numbers)
    for step in range(count):
        row = (start + step) % count
        _costs_of_row(net, rows, work, row, costs)
        for head in net.heads:
            for i in range(head.first_label, head.first_label + head.labels):
                if head.labels == 1 and abs(max(costs[i], 1.0) - rows.targets[row, i]) >= 0.5:
                    return row
                for k in range(head.first_label, head.first_label + head.labels):
                    if rows.targets[row, i] < rows.targets[row, k] and not costs[i] < costs[k]:
                        return row
                    if net.ties and rows.targets[row, i] == rows.targets[row, k] and costs[i] != costs[k]:
                        return row
    return -1


@lean_kernel
def activate(net: Network, work: Scratch) -> None:
    """Apply the first subgroup's activation to `work.shared`, into the first row of `work.values`."""
    _activate(net, 0, work.shared, len(work.shared), work, 0)

"""The compiled passes of the paper's network: forward, backward, and an update after every row.

`dropout` is None or the masks' arrays. numba compiles the two cases apart, so a test for None costs nothing.
A `lean_step` cannot return a part of an array, so the helpers that do are `inline`.
"""

from typing import Any

import numpy as np

from sgpnn_cli.compiled import inline, lean_kernel, lean_step
from sgpnn_cli.models.sgpnn.activation import activate
from sgpnn_cli.models.sgpnn.lanes import (
    LANES,
    TILE,
    add_tile,
    any_above,
    first_lanes,
    load,
    load_tile,
    prefetch,
    spread,
    spread_tile,
    store,
    total,
    totals,
    unless_zero,
)
from sgpnn_cli.models.sgpnn.layout import MOST_WAITING, EncodedRows, Network, Scratch, Targets

_FEW_NUMBERS = 16  # with fewer, letting updates wait costs more than it saves
_ROUNDING = 1e-6  # an output this near its target is on it, as far as float32 can tell


@lean_step
def _set_weights(weights: np.ndarray, dropout: Any, at: int, old: Any, new: Any) -> Any:
    """Replace a tile of weights, and return it. Dropped weights are 0, and stay so."""
    if dropout is not None:
        new = unless_zero(new, old)
    store(weights, at, new)
    return new


@lean_step
def _flag_sums(net: Network, work: Scratch, j: int) -> Any:
    """The part of x·W that comes from this row's categories and gaps, for the tile that starts at hidden unit `j`."""
    sums = spread_tile(0.0)
    for flag in work.flags:
        if flag >= 0:
            sums = sums + load_tile(net.weights, flag * net.weights.shape[1] + j) * net.boundary
    return sums


@lean_step
def _read_shared(net: Network, rows: EncodedRows, work: Scratch, waiting: int) -> None:
    """Compute x·W as if the updates of the `waiting` earlier rows had been written.

    A row with the numbers z and the errors e adds their outer product to W, and so it adds (x·z) e to x·W.
    """
    width = net.weights.shape[1]
    for earlier in range(waiting):
        products = spread(0.0)
        for i in range(0, len(work.numbers), LANES):
            products = products + load(work.numbers, i) * load(work.waiting_numbers[earlier], i)
        work.overlaps[earlier] = total(products)
    for j in range(0, width, TILE):
        sums = _flag_sums(net, work, j)
        for i in range(rows.number_count):
            sums = sums + load_tile(net.weights, i * width + j) * work.numbers[i]
        for earlier in range(waiting):
            sums = sums + load_tile(work.waiting_errors[earlier], j) * work.overlaps[earlier]
        store(work.shared, j, sums)


@lean_step
def _write_and_read_shared(net: Network, dropout: Any, rows: EncodedRows, work: Scratch, waiting: int) -> None:
    """Write the updates of the `waiting` earlier rows, at least one, and compute x·W in the same sweep over W."""
    width = net.weights.shape[1]
    for j in range(0, width, TILE):
        sums = _flag_sums(net, work, j)
        first_errors = load_tile(work.waiting_errors, j)
        for i in range(rows.number_count):
            old = load_tile(net.weights, i * width + j)
            new = old + first_errors * work.waiting_numbers[0, i]
            for earlier in range(1, waiting):
                new = new + load_tile(work.waiting_errors[earlier], j) * work.waiting_numbers[earlier, i]
            sums = sums + _set_weights(net.weights, dropout, i * width + j, old, new) * work.numbers[i]
        store(work.shared, j, sums)


@lean_step
def _update_flag_weights(net: Network, dropout: Any, work: Scratch, errors: np.ndarray) -> None:
    """Update the weights of this row's categories and gaps. All other 0/1 inputs are 0, and change nothing."""
    weights, width = net.weights, net.weights.shape[1]
    for j in range(0, width, TILE):
        change = load_tile(errors, j) * net.boundary
        for flag in work.flags:
            if flag >= 0:
                old = load_tile(weights, flag * width + j)
                _set_weights(weights, dropout, flag * width + j, old, old + change)


@inline
def _layer_values(net: Network, work: Scratch, group: int, layer: int) -> tuple[np.ndarray, np.ndarray]:
    """Where a head's layer has its values and its slopes."""
    owner = net.heads[group].twin if layer == 0 else group
    return work.values[owner, layer], work.slopes[owner, layer]


@inline
def _layer_units(net: Network, work: Scratch, group: int, layer: int, outputs: np.ndarray) -> np.ndarray:
    """The weight rows of a head's layer, which is 1 or above. Those of the last layer are `outputs`."""
    if layer == net.depth:
        return outputs
    first = net.heads[group].first_row + (layer - 1) * net.hidden
    return work.every_unit[first : first + net.hidden]


@lean_step
def _weighted_sums(net: Network, work: Scratch, units: np.ndarray, below: np.ndarray, sums: np.ndarray) -> None:
    """Set the pre-activations of `units` from the values of the layer below."""
    width, partial = net.weights.shape[1], work.partial_sums
    for j in range(0, width, TILE):
        values = load_tile(below, j)
        for k in range(len(units)):
            so_far = load(partial, k * LANES) if j else spread(net.biases[units[k]] * np.float32(1 / LANES))
            store(partial, k * LANES, add_tile(so_far, load_tile(net.weights, units[k] * width + j) * values))
    for k in range(0, len(units), LANES):
        store(sums, k, totals(partial, k * LANES))


@lean_step
def _hidden_layer(net: Network, work: Scratch, group: int, layer: int, sums: np.ndarray) -> None:
    values, slopes = _layer_values(net, work, group, layer)
    activate(net, net.heads[group].edges, sums, net.hidden, values, slopes)
    last = (net.hidden - 1) // LANES * LANES
    store(values, last, first_lanes(load(values, last), net.hidden - last))  # padding must not learn


@lean_step
def _head_forward(net: Network, work: Scratch, group: int, outputs: np.ndarray) -> None:
    """From x·W to the pre-activations and values of those output units that `outputs` lists."""
    sums = work.sums[group]
    for layer in range(net.depth):
        if layer > 0 or net.heads[group].twin == group:
            _hidden_layer(net, work, group, layer, sums if layer else work.shared)
        units = _layer_units(net, work, group, layer + 1, outputs)
        _weighted_sums(net, work, units, _layer_values(net, work, group, layer)[0], sums)
    values, slopes = _layer_values(net, work, group, net.depth)
    activate(net, net.heads[group].edges, sums, len(outputs), values, slopes)


@lean_step
def _output_errors(net: Network, work: Scratch, group: int, targets: np.ndarray) -> bool:
    """Set the outputs' errors, times the learning rate. Return whether any output misses its target."""
    values, slopes = _layer_values(net, work, group, net.depth)
    missed = False
    for k in range(0, len(targets), LANES):
        miss = first_lanes(load(targets, k) - load(values, k), len(targets) - k)
        store(work.errors[net.depth], k, miss * (load(slopes, k) * net.heads[group].rate))
        missed |= any_above(miss * miss, _ROUNDING**2)
    return missed


@lean_step
def _head_backward(
    net: Network, dropout: Any, work: Scratch, group: int, outputs: np.ndarray, shared_errors: np.ndarray, add: bool
) -> None:
    """Update a head's layers from the outputs' errors. Set `shared_errors` to the head's share, or `add` it to them."""
    weights, width = net.weights, net.weights.shape[1]
    for layer in range(net.depth, 0, -1):
        units, errors = _layer_units(net, work, group, layer, outputs), work.errors[layer]
        values_below, slopes_below = _layer_values(net, work, group, layer - 1)
        for j in range(0, width, TILE):
            values = load_tile(values_below, j)
            back = spread_tile(0.0)
            for k in range(len(units)):
                at, error = units[k] * width + j, errors[k]
                old = load_tile(weights, at)
                back = back + old * error
                _set_weights(weights, dropout, at, old, old + values * error)
            back = back * load_tile(slopes_below, j)
            if layer > 1:
                store(work.errors[layer - 1], j, back)
            else:
                store(shared_errors, j, load_tile(shared_errors, j) + back if add else back)
        for k in range(len(units)):
            net.biases[units[k]] += errors[k]


@lean_step
def _gather(rows: EncodedRows, picks: np.ndarray, step: int, work: Scratch) -> None:
    """Put together the inputs of a row from the row that `picks[:, step]` names in each source."""
    for i in range(0, len(work.numbers), LANES):
        joined = spread(0.0)
        for source in range(len(picks)):
            joined = joined + load(rows.numbers[picks[source, step]], i) * load(rows.in_source[source], i)
        store(work.numbers, i, joined)
    for i in range(len(work.flags)):
        work.flags[i] = rows.flags[picks[rows.flag_source[i], step], i]


@lean_step
def _prefetch_row(rows: EncodedRows, targets: Targets, row: int) -> None:
    """Rows come in random order, which the processor cannot foresee."""
    prefetch(rows.numbers[row])
    prefetch(rows.flags[row])
    prefetch(targets.values[row])
    prefetch(targets.units[row])
    prefetch(targets.counts[row])


@inline
def _ranked(net: Network, targets: Targets, row: int, group: int) -> tuple[np.ndarray, np.ndarray]:
    """The output units of a row's ranked labels, and their targets."""
    start = net.heads[group].first_label
    stop = start + targets.counts[row, group]
    return targets.units[row][start:stop], targets.values[row][start:stop]


@lean_step
def _learn_heads(
    net: Network, dropout: Any, targets: Targets, picks: np.ndarray, step: int, work: Scratch, shared_errors: np.ndarray
) -> bool:
    """Pass x·W through the heads and update them. Return whether any output missed, and if so set `shared_errors`."""
    for group in range(len(net.heads)):  # all forward passes come first, since the processor can then overlap them
        units, _ = _ranked(net, targets, picks[targets.head_source[group], step], group)
        if len(units) or net.heads[group].twin == group:
            _head_forward(net, work, group, units)
    missed = False
    for group in range(len(net.heads)):
        units, aims = _ranked(net, targets, picks[targets.head_source[group], step], group)
        if _output_errors(net, work, group, aims):  # on the plateaus, a head often has nothing to learn
            _head_backward(net, dropout, work, group, units, shared_errors, missed)
            missed = True
    return missed


@lean_step
def learn(net: Network, dropout: Any, rows: EncodedRows, targets: Targets, picks: np.ndarray, work: Scratch) -> None:
    """Update the network after each of the rows in `picks` (sources × steps).

    Writing to W costs more than reading it. So the updates of a few rows wait and are written together, and meanwhile
    `_read_shared` allows for them exactly. Under dropout it could not, and each is written in the next row's sweep.
    """
    most_waiting = MOST_WAITING if dropout is None and rows.number_count >= _FEW_NUMBERS else 1
    steps, waiting = picks.shape[1], 0
    for step in range(steps):
        _gather(rows, picks, step, work)
        _prefetch_row(rows, targets, picks[0, min(step + 1, steps - 1)])
        if waiting < most_waiting:
            _read_shared(net, rows, work, waiting)
        elif waiting == 1:  # with a constant count, each case gets a loop of its own, which is a tenth faster
            _write_and_read_shared(net, dropout, rows, work, 1)
            waiting = 0
        else:
            _write_and_read_shared(net, dropout, rows, work, MOST_WAITING)
            waiting = 0
        if _learn_heads(net, dropout, targets, picks, step, work, work.waiting_errors[waiting]):
            _update_flag_weights(net, dropout, work, work.waiting_errors[waiting])
            for i in range(0, len(work.numbers), LANES):
                store(work.waiting_numbers[waiting], i, load(work.numbers, i))
            waiting += 1
    if waiting:
        _write_and_read_shared(net, dropout, rows, work, waiting)


@lean_kernel
def predict(net: Network, rows: EncodedRows, work: Scratch, start: int, stop: int, costs: np.ndarray) -> None:
    """Fill the rows `start` to `stop` of `costs`.

    A label's cost is its plateau with `ties`, and else its pre-activation. An ordinal target gives its value.
    """
    lowest_plateau = np.float32(0 if net.zeros else 1)
    for row in range(start, stop):
        for i in range(rows.number_count):
            work.numbers[i] = rows.numbers[row, i]
        for i in range(len(work.flags)):
            work.flags[i] = rows.flags[row, i]
        _read_shared(net, rows, work, 0)
        for group in range(len(net.heads)):
            head = net.heads[group]
            _head_forward(net, work, group, work.every_unit[head.first_output :][: head.labels])
            for k in range(head.labels):
                cost = work.values[group, net.depth, k]
                if head.labels > 1:
                    cost = np.rint(max(cost, lowest_plateau)) if net.ties else work.sums[group, k]
                costs[row, head.first_label + k] = cost

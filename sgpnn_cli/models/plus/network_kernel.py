"""The compiled loop that trains a network. Prediction does not need it.

Indices are cast to `uint64` in the inner loops, since numba checks signed ones for being negative. A first fit waits
for this file to compile, so it avoids `min`, `max` and `**`, each of which numba compiles as a function of its own.
"""

from typing import NamedTuple

import numpy as np

from sgpnn_cli.compiled import inline, kernel

f32, u64 = np.float32, np.uint64

MEAN_DECAY, SQUARE_DECAY = 0.9, 0.99  # Adam's β₁ and β₂
MOST_LAYERS = 3

VALUES, GRADIENT, MEAN, SQUARE = range(4)  # along the first axis of parameters and of units


class Network(NamedTuple):
    """The tuples are filled up to `MOST_LAYERS` layers, so that one compiled loop serves all networks."""

    depth: int  # the layers that count
    parameters: tuple[np.ndarray, ...]  # 4 × inputs × units for each layer, and then 4 × 1 × the sharpnesses' logs
    flat_parameters: tuple[np.ndarray, ...]  # views of those as 4 × all, since `reshape` is slow to compile
    units: tuple[np.ndarray, ...]  # 2 × batch rows × units for each layer
    dropout: np.ndarray  # random factors, 0 for a dropped unit. Each row of each step reads another stretch


class Loss(NamedTuple):
    """Σ weight · log(1 + exp(−margin)) over comparisons, and the room to compute it.

    A margin is the winner's output minus the loser's, times the sharpness of that pair of labels.
    """

    winners: np.ndarray  # rows × slots
    losers: np.ndarray
    row_weights: np.ndarray  # of each comparison of the row
    prior: np.ndarray  # added to the outputs
    pair_numbers: np.ndarray  # labels × labels: which sharpness a pair has. 1 × 1 if all share one
    sharpness: np.ndarray
    margins: np.ndarray  # batch rows × the slots that one step reads
    upsets: np.ndarray  # for each margin, the chance that the loser wins


@kernel
def descend(
    inputs: np.ndarray, batches: np.ndarray, first_step: int, network: Network, loss: Loss, schedule: np.ndarray
) -> None:
    """One AdamW step for each of the `batches` of row numbers. `inputs` is batches × rows × network inputs.

    `schedule` is steps × (layers, sharpnesses) × (learning rate, factor of weight decay).
    """
    depth, parameters, flat_parameters, units, dropout = network
    for batch in range(len(batches)):
        step = first_step + batch

        below = inputs[batch]
        for layer in range(depth):
            below = np.dot(below, parameters[layer][VALUES], units[layer][VALUES])
            if layer < depth - 1:
                _rectify(below, dropout, step, layer)

        errors = units[depth - 1][GRADIENT]
        _set_output_errors(below, errors, batches[batch], step, loss, flat_parameters[depth])

        for layer in range(depth - 1, -1, -1):
            weights = parameters[layer]
            below = units[layer - 1][VALUES] if layer else inputs[batch]
            np.dot(below.T, errors, weights[GRADIENT])
            if layer:
                errors = np.dot(errors, weights[VALUES].T, units[layer - 1][GRADIENT])
                _silence_inactive(errors, below)

        for layer in range(depth + 1):
            kind = layer // depth
            _update(flat_parameters[layer], schedule[step, kind, 0], schedule[step, kind, 1])


@inline
def _rectify(hidden: np.ndarray, dropout: np.ndarray, step: int, layer: int) -> None:
    """Apply ReLU and dropout in place, and set the bias unit to 1."""
    rows, units = hidden.shape
    for row in range(rows):
        start = u64((step * 1009 + layer * 331 + row * 67) % (len(dropout) - units))  # any primes will do
        for unit in range(units):
            hidden[row, unit] = hidden[row, unit] * dropout[start + u64(unit)] if hidden[row, unit] > 0 else f32(0)
        hidden[row, 0] = 1


@inline
def _silence_inactive(errors: np.ndarray, hidden: np.ndarray) -> None:
    """Zero the errors of the units that were off, and of the bias unit."""
    for row in range(len(errors)):
        for unit in range(errors.shape[1]):
            errors[row, unit] *= f32(hidden[row, unit] > 0)
        errors[row, 0] = 0


@inline
def _set_output_errors(
    outputs: np.ndarray, errors: np.ndarray, rows: np.ndarray, step: int, loss: Loss, log_sharpness: np.ndarray
) -> None:
    """Write the loss's gradient at the outputs into `errors`, and that of the `log_sharpness`.

    Each step reads the next few slots of its rows, and wraps around at the end.
    """
    winners, losers, row_weights, prior, pair_numbers, sharpnesses, margins, upsets = loss
    slots, per_row = winners.shape[1], len(margins) // len(rows)
    first_slot = step * per_row % slots
    by_pair = u64(len(pair_numbers) > 1)  # 0 sends every pair to the one sharpness, without a branch
    for pair in range(len(sharpnesses)):
        sharpnesses[pair] = np.exp(log_sharpness[VALUES, pair])
        log_sharpness[GRADIENT, pair] = 0

    for i in range(len(rows)):
        for label in range(len(prior)):
            outputs[i, label] += prior[label]
            errors[i, label] = 0
        row, start = u64(rows[i]), u64(i * per_row)
        for k in range(per_row):
            slot = u64(first_slot + k if first_slot + k < slots else first_slot + k - slots)
            winner, loser = winners[row, slot], losers[row, slot]
            sharpness = sharpnesses[pair_numbers[winner * by_pair, loser * by_pair]]
            margins[start + u64(k)] = (outputs[i, winner] - outputs[i, loser]) * sharpness

    for k in range(len(margins)):  # a loop of its own, so that it is vectorised
        upsets[k] = _upset_chance(margins[k])

    for i in range(len(rows)):
        row, start = u64(rows[i]), u64(i * per_row)
        for k in range(per_row):
            slot = u64(first_slot + k if first_slot + k < slots else first_slot + k - slots)
            winner, loser = winners[row, slot], losers[row, slot]
            pair = pair_numbers[winner * by_pair, loser * by_pair]
            slope = upsets[start + u64(k)] * row_weights[row] * f32(winner != loser)
            log_sharpness[GRADIENT, pair] -= slope * margins[start + u64(k)]
            slope *= sharpnesses[pair]
            errors[i, winner] -= slope
            errors[i, loser] += slope


@inline
def _upset_chance(margin: np.float32) -> np.float32:
    """1 / (1 + exp(margin)), to 1e-6. `exp` is not vectorised, so a series for exp(margin/32) is squared five times."""
    margin = f32(-20) if margin < f32(-20) else margin
    margin = f32(20) if margin > f32(20) else margin
    t = margin * f32(1 / 32)
    power = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * (f32(1 / 24) + t * f32(1 / 120)))))
    for _ in range(5):
        power *= power
    return f32(1) / (f32(1) + power)


@inline
def _update(adam: np.ndarray, rate: np.float32, decay_factor: np.float32) -> None:
    """One AdamW step for 4 × parameters."""
    for i in range(adam.shape[1]):
        gradient = adam[GRADIENT, i] + f32(1e-15)  # keeps the moments of dead units out of the slow denormal range
        mean = adam[MEAN, i] + f32(1 - MEAN_DECAY) * (gradient - adam[MEAN, i])
        square = adam[SQUARE, i] + f32(1 - SQUARE_DECAY) * (gradient * gradient - adam[SQUARE, i])
        adam[MEAN, i], adam[SQUARE, i] = mean, square
        adam[VALUES, i] = adam[VALUES, i] * decay_factor - rate * mean / (np.sqrt(square) + f32(1e-8))

"""The compiled loop that trains a network. Prediction does not need it.

Indices are cast to `uint64` in the inner loops, since numba checks signed ones for being negative.
"""

from typing import NamedTuple

import numpy as np

from sgpnn_cli.compiled import kernel, lean_step

f32, u64 = np.float32, np.uint64

MEAN_DECAY, SQUARE_DECAY = 0.9, 0.99  # Adam's β₁ and β₂
MOST_LAYERS = 3
PerLayer = tuple[np.ndarray, np.ndarray, np.ndarray]


class Layers(NamedTuple):
    """Each tuple has `MOST_LAYERS` arrays, so that one compiled loop serves all networks. The first `depth` count."""

    depth: int
    weights: PerLayer  # inputs × units
    gradients: PerLayer
    activations: PerLayer  # batch rows × units
    errors: PerLayer  # the loss's gradient at the activations
    dropout: np.ndarray  # random factors, 0 for a dropped unit. Each row of each step reads another stretch


class Adam(NamedTuple):
    """Flat arrays. They start with the logs of the sharpnesses; the `Layers`' weights and gradients view the rest."""

    parameters: np.ndarray
    gradient: np.ndarray
    mean: np.ndarray
    square: np.ndarray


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


class Schedule(NamedTuple):
    """For each step, the learning rate and the factor of weight decay: of the sharpnesses, and of the weights."""

    rates: np.ndarray  # steps × 2
    decay_factors: np.ndarray


@kernel
def descend(
    inputs: np.ndarray, batches: np.ndarray, first_step: int, layers: Layers, loss: Loss, adam: Adam, plan: Schedule
) -> None:
    """One AdamW step for each of the `batches` of row numbers. `inputs` is batches × rows × network inputs."""
    last, sharpnesses = layers.depth - 1, len(loss.sharpness)
    for batch in range(len(batches)):
        step = first_step + batch
        for layer in range(layers.depth):
            below = layers.activations[layer - 1] if layer else inputs[batch]
            np.dot(below, layers.weights[layer], layers.activations[layer])
            if layer < last:
                _rectify(layers.activations[layer], layers.dropout, step, layer)

        _set_output_errors(layers.activations[last], layers.errors[last], batches[batch], step, loss, adam)

        for layer in range(last, -1, -1):
            below = layers.activations[layer - 1] if layer else inputs[batch]
            np.dot(below.T, layers.errors[layer], layers.gradients[layer])
            if layer:
                np.dot(layers.errors[layer], layers.weights[layer].T, layers.errors[layer - 1])
                _silence_inactive(layers.errors[layer - 1], below)

        _update(adam, 0, sharpnesses, plan.rates[step, 0], plan.decay_factors[step, 0])
        _update(adam, sharpnesses, len(adam.parameters), plan.rates[step, 1], plan.decay_factors[step, 1])


@lean_step
def _rectify(hidden: np.ndarray, dropout: np.ndarray, step: int, layer: int) -> None:
    """Apply ReLU and dropout in place, and set the bias unit to 1."""
    rows, units = hidden.shape
    for row in range(rows):
        start = u64((step * 1009 + layer * 331 + row * 67) % (len(dropout) - units))  # any primes will do
        for unit in range(units):
            hidden[row, unit] = hidden[row, unit] * dropout[start + u64(unit)] if hidden[row, unit] > 0 else f32(0)
        hidden[row, 0] = 1


@lean_step
def _silence_inactive(errors: np.ndarray, hidden: np.ndarray) -> None:
    """Zero the errors of the units that were off, and of the bias unit."""
    for row in range(len(errors)):
        for unit in range(errors.shape[1]):
            errors[row, unit] *= f32(hidden[row, unit] > 0)
        errors[row, 0] = 0


@lean_step
def _set_output_errors(
    outputs: np.ndarray, errors: np.ndarray, rows: np.ndarray, step: int, loss: Loss, adam: Adam
) -> None:
    """Write the loss's gradient at the outputs into `errors`, and at the sharpnesses into `adam`.

    Each step reads the next few slots of its rows, and wraps around at the end.
    """
    slots, per_row = loss.winners.shape[1], len(loss.margins) // len(rows)
    first_slot = step * per_row % slots
    by_pair = u64(len(loss.pair_numbers) > 1)  # 0 sends every pair to the one sharpness, without a branch
    for pair in range(len(loss.sharpness)):
        loss.sharpness[pair] = np.exp(adam.parameters[pair])
        adam.gradient[pair] = 0

    for i in range(len(rows)):
        for label in range(len(loss.prior)):
            outputs[i, label] += loss.prior[label]
            errors[i, label] = 0
        row, start = u64(rows[i]), u64(i * per_row)
        for k in range(per_row):
            slot = u64(first_slot + k if first_slot + k < slots else first_slot + k - slots)
            winner, loser = loss.winners[row, slot], loss.losers[row, slot]
            sharpness = loss.sharpness[loss.pair_numbers[winner * by_pair, loser * by_pair]]
            loss.margins[start + u64(k)] = (outputs[i, winner] - outputs[i, loser]) * sharpness

    for k in range(len(loss.margins)):  # a loop of its own, so that it is vectorised
        loss.upsets[k] = _upset_chance(loss.margins[k])

    for i in range(len(rows)):
        row, start = u64(rows[i]), u64(i * per_row)
        for k in range(per_row):
            slot = u64(first_slot + k if first_slot + k < slots else first_slot + k - slots)
            winner, loser = loss.winners[row, slot], loss.losers[row, slot]
            pair = loss.pair_numbers[winner * by_pair, loser * by_pair]
            slope = loss.upsets[start + u64(k)] * loss.row_weights[row] * f32(winner != loser)
            adam.gradient[pair] -= slope * loss.margins[start + u64(k)]
            slope *= loss.sharpness[pair]
            errors[i, winner] -= slope
            errors[i, loser] += slope


@lean_step
def _upset_chance(margin: np.float32) -> np.float32:
    """1 / (1 + exp(margin)), to 1e-6. `exp` is not vectorised, so a series for exp(margin/32) is squared five times."""
    t = min(max(margin, f32(-20)), f32(20)) * f32(1 / 32)
    power = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * (f32(1 / 24) + t * f32(1 / 120)))))
    for _ in range(5):
        power *= power
    return f32(1) / (f32(1) + power)


@lean_step
def _update(adam: Adam, start: int, stop: int, rate: np.float32, decay_factor: np.float32) -> None:
    """One AdamW step for a run of the parameters."""
    for i in range(u64(start), u64(stop)):
        gradient = adam.gradient[i] + f32(1e-15)  # keeps the moments of dead units out of the slow denormal range
        mean = adam.mean[i] + f32(1 - MEAN_DECAY) * (gradient - adam.mean[i])
        square = adam.square[i] + f32(1 - SQUARE_DECAY) * (gradient * gradient - adam.square[i])
        adam.mean[i], adam.square[i] = mean, square
        adam.parameters[i] = adam.parameters[i] * decay_factor - rate * mean / (np.sqrt(square) + f32(1e-8))

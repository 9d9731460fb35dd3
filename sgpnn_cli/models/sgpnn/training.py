"""The epochs around the kernel: the order of rows, dropout and the stop rule."""

from collections.abc import Iterator, Sequence

import numpy as np

from sgpnn_cli.compiled import aligned_zeros
from sgpnn_cli.models.sgpnn import kernel
from sgpnn_cli.models.sgpnn.kernel import Network, Rows
from sgpnn_cli.models.sgpnn.layout import scratch_for

_WORK_PER_CALL = 1 << 29  # weights × rows: about a tenth of a second, after which Python sees a Ctrl-C
_DRAWS_AT_ONCE = 1 << 16


def epoch_picks(counts: Sequence[int], steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """For each epoch, sources × steps of row numbers. No row of a source is drawn twice before all were drawn."""
    epochs = max(1, _DRAWS_AT_ONCE // steps)
    while True:
        picks = np.empty((epochs, len(counts), steps), np.uint32)
        for source, count in enumerate(counts):
            rounds = np.tile(np.arange(count), (epochs * -(-steps // count), 1))
            picks[:, source] = rng.permuted(rounds, axis=1, out=rounds).reshape(epochs, -1)[:, :steps]
        yield from picks


def weighted_picks(weights: np.ndarray, steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """As `epoch_picks` for one source, whose rows come in proportion to their weights, by systematic sampling."""
    edges = weights.cumsum()[:-1] * (steps / weights.sum())
    while True:
        yield rng.permutation(np.searchsorted(edges, rng.random() + np.arange(steps))).astype(np.uint32)[None]


def dropout_mask(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> np.ndarray:
    """Which weights take part in an epoch."""
    return rng.bit_generator.random_raw(shape[0] * shape[1] // 4).view(np.uint16).reshape(shape) >= round(rate * 65535)


def train(
    net: Network, rows: Rows, picks: Iterator[np.ndarray], dropout: float, rng: np.random.Generator
) -> Iterator[tuple[Network, bool]]:
    """Train without end. Before the first epoch and after each, yield the predicting network and whether rho is 1.

    Under dropout, an epoch neither uses nor updates its dropped weights, and predictions use all weights times the
    share that is kept. The bias input's weights, in the first row, are never dropped.
    """
    work = scratch_for(net, rows.numbers.shape[1], rows.flags.shape[1])
    costs = np.empty(rows.targets.shape[1], np.float32)
    per_call = max(1, _WORK_PER_CALL // net.weights.size)
    predictor, mask, wrong = net, None, 0
    if dropout:
        mask, resting = aligned_zeros(*net.weights.shape), aligned_zeros(*net.weights.shape)
        predictor = net._replace(weights=aligned_zeros(*net.weights.shape))
    while True:
        if mask is not None:
            np.multiply(net.weights, np.float32(1 - dropout), out=predictor.weights)
            predictor.weights[0] = net.weights[0]
        wrong = kernel.first_wrong(predictor, rows, work, max(wrong, 0), costs)
        yield predictor, wrong < 0
        if mask is not None:
            mask[:] = dropout_mask(mask.shape, dropout, rng)
            mask[0] = 1
            resting[:] = net.weights
            np.multiply(net.weights, mask, out=net.weights)
            resting -= net.weights
        epoch = next(picks)
        for start in range(0, epoch.shape[1], per_call):
            kernel.learn(net, mask, rows, np.ascontiguousarray(epoch[:, start : start + per_call]), work)
        if mask is not None:
            np.add(net.weights, resting, out=net.weights)

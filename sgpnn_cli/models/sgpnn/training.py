"""A fit in progress: the order of its rows, its dropout masks, and how well it ranks the training rows."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import prod

import numpy as np

from sgpnn_cli.compiled import aligned_zeros, kernel
from sgpnn_cli.models.sgpnn.epochs import Check, Dropout, row_scores, run_epochs
from sgpnn_cli.models.sgpnn.kernel import predict
from sgpnn_cli.models.sgpnn.layout import EncodedRows, Network, Targets, scratch_for
from sgpnn_cli.rankings.metrics import weighted_mean

_WORK_PER_CALL = 1 << 29  # weights × rows: under a tenth of a second, after which Python sees a Ctrl-C
_DRAWS_AT_ONCE = 1 << 16  # of rows: enough to spread the cost of a call, and few enough to stay in the cache
_MASK_CELLS_AT_ONCE = 1 << 18  # likewise


@kernel
def _shuffle_each(orders: np.ndarray, draws: np.ndarray) -> None:
    """Fisher and Yates's shuffle of each row, from uniform 32-bit `draws`. NumPy's would take a tenth of a fit."""
    for row in range(len(orders)):
        order = orders[row]
        for i in range(1, len(order)):
            k = (np.uint64(draws[row, i]) * np.uint64(i + 1)) >> np.uint64(32)
            order[i], order[k] = order[k], order[i]


def epoch_picks(counts: Sequence[int], steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """For each epoch, sources × steps of row numbers. No row of a source is drawn twice before all were drawn."""
    epochs = max(1, _DRAWS_AT_ONCE // max(steps, *counts))
    while True:
        picks = np.empty((epochs, len(counts), steps), np.uint32)
        for source, count in enumerate(counts):
            rounds_per_epoch = -(-steps // count)
            rounds = np.tile(np.arange(count, dtype=np.uint32), (epochs * rounds_per_epoch, 1))
            _shuffle_each(rounds, rng.integers(2**32, size=rounds.shape, dtype=np.uint32))
            picks[:, source] = rounds.reshape(epochs, -1)[:, :steps]
        yield from picks


def weighted_picks(weights: np.ndarray, steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """As `epoch_picks` for one source, whose rows come in proportion to their weights, by systematic sampling."""
    edges = weights.cumsum()[:-1] * (steps / weights.sum())
    while True:
        yield rng.permutation(np.searchsorted(edges, rng.random() + np.arange(steps))).astype(np.uint32)[None]


def dropout_mask(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> np.ndarray:
    """Which weights take part. Each 64-bit draw decides four of them."""
    draws = rng.bit_generator.random_raw(prod(shape) // 4).view(np.uint16)
    return draws.reshape(shape) >= round(rate * 65535)


class Trainer:
    """Trains `net` in place. `epoch` counts the epochs run, and `perfect` says whether training rho has reached 1.

    Under dropout, an epoch neither uses nor updates its dropped weights, and `predictor` has all weights times the
    share that is kept.
    """

    def __init__(
        self,
        net: Network,
        rows: EncodedRows,
        targets: Targets,
        picks: Iterator[np.ndarray],
        steps: int,
        dropout: float,
        rng: np.random.Generator,
    ) -> None:
        self.net, self.rows, self.targets = net, rows, targets
        self.picks, self.dropout, self.rng = picks, dropout, rng
        self.epoch, self.perfect = 0, False
        self.predictor = net
        self._epochs_per_call = max(1, _WORK_PER_CALL // (net.weights.size * steps))
        if dropout:
            self.predictor = net._replace(weights=aligned_zeros(*net.weights.shape))
            self.predictor.weights[:] = net.weights
            self.predictor.weights[1:] *= 1 - dropout
            self._dropped = aligned_zeros(*net.weights.shape)
            self._epochs_per_call = min(self._epochs_per_call, max(1, _MASK_CELLS_AT_ONCE // net.weights.size))
        self._work = scratch_for(net, rows)
        self._check = Check(self.predictor, np.empty(targets.values.shape, np.float32), np.zeros(1, np.int64))

    def run_until(self, epoch: int) -> None:
        """Train up to the end of `epoch`, or until training rho is 1."""
        while self.epoch < epoch and not self.perfect:
            count = min(epoch - self.epoch, self._epochs_per_call)
            picks = np.array(list(islice(self.picks, count)))
            dropout = None
            if self.dropout:
                masks = dropout_mask((count, *self.net.weights.shape), self.dropout, self.rng)
                dropout = Dropout(float(self.dropout), masks, self._dropped)
            stopped_after = run_epochs(self.net, dropout, self.rows, self.targets, picks, self._work, self._check)
            self.perfect = stopped_after > 0
            self.epoch += stopped_after or count

    def costs(self) -> np.ndarray:
        """Rows × labels: the predictions for the training rows."""
        costs = self._check.costs
        predict(self.predictor, self.rows, self._work, 0, len(costs), costs)
        return costs

    def score(self, weights: np.ndarray | None) -> float:
        """The mean of `row_scores` over the rankings of all subgroups, or minus the MAE if all targets are ordinal."""
        scores = np.empty(self.targets.counts.shape)
        row_scores(self.net, self.targets, self.costs(), scores)
        ranking = self.net.heads["labels"] > 1
        scores = scores[:, ranking] if ranking.any() else -scores
        return weighted_mean(scores, None if weights is None else weights[:, None])

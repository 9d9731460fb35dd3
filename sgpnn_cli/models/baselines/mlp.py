"""A multilayer perceptron for label ranking."""

from typing import Literal

import numpy as np

from sgpnn_cli.compiled import kernel
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.baselines.states import Perceptron
from sgpnn_cli.models.baselines.targets import expected_places
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.parameters import Count, NonNegative, Positive, Seed, with_parameters

DEFAULT_UPDATES = 400_000


@with_parameters
class MLPLR(Ranker):
    """One hidden layer of sigmoids and an output for each label's rank, updated after every row.

    After Ribeiro, Duivesteijn, Soares and Knobbe, "Multilayer perceptron for label ranking", ICANN 2012. The "local"
    signal at an output is the difference between its predicted and true rank, on a scale of 0 to 1. The "combined"
    signal multiplies that by the row's tau error, (1 − tau) / 2, so that a row in the right order changes nothing.
    Weights decay as under penalty · |w|² / 2 added to the summed error, and the learning rate falls linearly to 0.
    `epochs=None` makes about `DEFAULT_UPDATES` updates, in 10 to 500 epochs. With weights, an epoch draws rows in
    proportion to them.
    """

    state = Perceptron
    uses_weights = True

    hidden: Count = 32
    signal: Literal["local", "combined"] = "local"
    learning_rate: Positive = 0.5
    penalty: NonNegative = 0.05
    epochs: Count | None = None
    random_state: Seed = None

    def _fit(self, data: Training) -> Perceptron:
        X, Y, rng = data.X, data.ranks, self._rng()
        (rows, features), labels = X.shape, Y.shape[1]
        inner = rng.normal(0, features**-0.5, (features + 1, self.hidden)).astype(np.float32)
        outer = rng.normal(0, 0.1, (labels, self.hidden + 1)).astype(np.float32)
        targets = np.ascontiguousarray((expected_places(Y, data.weights) - 0.5) / labels, np.float32)
        epochs = self.epochs or min(max(DEFAULT_UPDATES // rows, 10), 500)
        step = 1 + 100_000_000 // (inner.size + outer.size + labels**2)  # Ctrl-C is seen between calls
        shares = None if data.weights is None else data.weights / data.weights.sum()
        for epoch in range(epochs):
            order = rng.permutation(rows) if shares is None else rng.choice(np.arange(rows), rows, p=shares)
            rate = self.learning_rate * (1 - epoch / epochs)
            for start in range(0, rows, step):
                part = order[start : start + step]
                train_rows(X, targets, part, inner, outer, rate, self.signal == "combined")
                for weights in (inner[:-1], outer[:, :-1]):
                    weights *= np.exp(-rate * self.penalty * len(part) / rows)
        return Perceptron(inner, outer)


@kernel
def train_rows(
    X: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    inner: np.ndarray,
    outer: np.ndarray,
    rate: float,
    combined: bool,
) -> None:
    """One step of gradient descent on ½ Σ (output − target)² for each of `rows`. Hidden units are centred on 0."""
    features, units, labels = X.shape[1], inner.shape[1], len(outer)
    one, half = np.float32(1), np.float32(0.5)
    hidden, back, out = np.empty(units, inner.dtype), np.empty(units, inner.dtype), np.empty(labels, inner.dtype)
    for row in rows:
        # Forward.
        for h in range(units):
            hidden[h], back[h] = inner[features, h], 0
        for f in range(features):
            x = X[row, f]
            for h in range(units):
                hidden[h] += x * inner[f, h]
        for h in range(units):
            hidden[h] = one / (one + np.exp(min(-hidden[h], np.float32(30)))) - half
        for j in range(labels):
            total = outer[j, units]
            for h in range(units):
                total += outer[j, h] * hidden[h]
            out[j] = one / (one + np.exp(min(-total, np.float32(30))))

        step = rate
        if combined:
            pairs = wrong = 0
            for j in range(labels):
                for k in range(labels):
                    ordered = targets[row, j] < targets[row, k]
                    pairs += ordered
                    wrong += ordered & (out[j] >= out[k])
            if wrong == 0:
                continue
            step *= wrong / pairs

        # Backward, from the outputs of the ranked labels.
        for j in range(labels):
            if not np.isnan(targets[row, j]):
                delta = np.float32(step) * (targets[row, j] - out[j]) * out[j] * (one - out[j])
                outer[j, units] += delta
                for h in range(units):
                    back[h] += delta * outer[j, h]
                    outer[j, h] += delta * hidden[h]
        for h in range(units):
            back[h] *= (half + hidden[h]) * (half - hidden[h])
            inner[features, h] += back[h]
        for f in range(features):
            x = X[row, f]
            for h in range(units):
                inner[f, h] += x * back[h]

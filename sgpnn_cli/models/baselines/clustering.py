"""Supervised clustering of label rankings."""

import numpy as np

from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.baselines.states import Prototypes, closeness, softmax_and_log_total
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.parameters import Count, NonNegative, Positive, Seed, with_parameters

_BATCH = 128
_PACES = (0.2, 2.0, 0.03)  # factors on the learning rate for m, θ and log β; a fast β overfits


@with_parameters
class Clustering(Ranker):
    """Prototypes in feature space, each with a Plackett–Luce model, fitted together.

    After Grbovic, Djuric, Guo and Vucetic, "Supervised clustering of label ranking data using label preference
    information", Machine Learning 93 (2013). Row x belongs to prototype m_k with the probability
    g_k ∝ exp(−β·|x − m_k|²). Adam maximises Σ log Σ_k g_k · PL(ranking | θ_k) − penalty · |θ|² / 2 over m, θ and β, in
    `steps` batches. Labels are sorted by their expected rank under the mixture. There is at most one prototype for
    every five training rows. With weights, a batch draws rows in proportion to them.
    """

    state = Prototypes
    uses_weights = True

    prototypes: Count = 64
    steps: Count = 500
    learning_rate: Positive = 0.1
    penalty: NonNegative = 0.03
    random_state: Seed = None

    def _fit(self, data: Training) -> Prototypes:
        X, Y, rng = data.X, data.ranks, self._rng()
        count = min(self.prototypes, max(len(X) // 5, 1))
        centres = X[rng.choice(len(X), count, replace=False)]
        utilities = np.zeros((count, Y.shape[1]), np.float32)
        sharpness = np.array([-np.log(max(X.var(axis=0).sum(), 1e-6) / 2)], np.float32)
        parameters = (centres, utilities, sharpness)
        moments = [np.zeros((2, *parameter.shape), np.float32) for parameter in parameters]
        size = min(_BATCH, 1 + 2_000_000 // Y.shape[1] ** 2)
        if data.weights is not None:
            batches = rng.choice(len(X), (self.steps, size), p=data.weights / data.weights.sum())
        elif len(X) > size:
            batches = rng.integers(len(X), size=(self.steps, size))
        else:
            batches = np.tile(np.arange(len(X)), (self.steps, 1))
        for step, batch in enumerate(batches, 1):
            _, gradients = likelihood(X[batch], Y[batch], *parameters)
            gradients[1] -= self.penalty / len(X) * utilities
            # Adam with β₁ = 0.9 and β₂ = 0.99, whose rate falls evenly to 0.
            rate = self.learning_rate * (1 - (step - 1) / self.steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            for parameter, gradient, (mean, square), pace in zip(parameters, gradients, moments, _PACES, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                parameter += pace * rate * mean / (np.sqrt(square) + 1e-8)
            utilities.clip(-20, 20, out=utilities)  # so that their exponentials fit float32
            sharpness.clip(-20, 10, out=sharpness)
        # Under Plackett–Luce, label j comes before label i with the probability v_j / (v_i + v_j).
        expected = np.array([(v / (v + v[:, None])).sum(axis=1) for v in np.exp(utilities.astype(float))])
        return Prototypes(Y.shape[1], False, centres, sharpness, expected, utilities.astype(float))


def likelihood(
    X: np.ndarray, Y: np.ndarray, centres: np.ndarray, utilities: np.ndarray, sharpness: np.ndarray
) -> tuple[float, list[np.ndarray]]:
    """The mean log-likelihood, and its gradients for the centres, the utilities θ and the sharpness log β.

    Each label that beats another is a choice among itself and the ranked labels below it:
    log PL = Σ_i θ_i − log(e^θ_i + Σ_{j after i} e^θ_j). So tied labels do not compete, and unranked ones take no part.
    """
    rows, labels = Y.shape
    rivals = ((Y[:, :, None] < Y[:, None, :]) | np.eye(labels, dtype=bool)).reshape(-1, labels).astype(X.dtype)
    worths = np.exp(utilities.T)
    totals = (rivals @ worths).reshape(rows, labels, -1)
    near = closeness(X, centres, sharpness)
    prior, log_gates = softmax_and_log_total(near)
    posterior, log_joint = softmax_and_log_total(near + utilities.sum(axis=1) - np.log(totals).sum(axis=1))
    shares = worths * (rivals.T @ (posterior[:, None, :] / totals).reshape(rows * labels, -1))
    pull = posterior - prior
    gradients = [
        2 * np.exp(sharpness) * (pull.T @ X - pull.sum(axis=0)[:, None] * centres),
        (posterior.sum(axis=0) - shares).T,
        (pull * near).sum().reshape(1),
    ]
    return float(np.mean(log_joint - log_gates)), [gradient / rows for gradient in gradients]

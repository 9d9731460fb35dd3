"""How the members' outputs combine into beliefs about a row's labels.

A margin is one label's utility minus another's. An edge is 2 · P(one label precedes another) − 1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sgpnn_cli.models.pairs import all_pairs, pair_cells, pair_table
from sgpnn_cli.models.plus.members import Outputs
from sgpnn_cli.models.plus.ordering import best_order

MANY_LABELS = 40  # past this, a table of all pairs costs more than it gains, and the ranking follows the utilities
_SUREST_EDGE = np.float32(1 - 1e-6)  # about the last float32 below 1
_BORDA_SPREAD = 3  # among many labels, a label's mean edge is about tanh(its utility / this)


@dataclass
class Mixture:
    """A weight for each candidate, and the scale that turns its margins into log-odds.

    A weighted mean of edges is too cautious, so its log-odds are multiplied by `sharpening`. The resulting edge is
    multiplied by `trust`, which is below 1 only in models from earlier releases.
    """

    weights: dict[str, float]
    scales: dict[str, float]
    sharpening: float = 1.0
    trust: float = 1.0


class Beliefs:
    """What a mixture makes of the members' `outputs` for some rows. Each part is computed when it is first needed."""

    def __init__(self, mixture: Mixture, outputs: Outputs) -> None:
        self.mixture, self.outputs = mixture, outputs
        self.rows, self.labels = next(iter(outputs.values())).shape[:2]

    def among(self, rows: np.ndarray, labels: np.ndarray) -> "Beliefs":
        """The beliefs about some rows, as if each had only its own `labels` (rows × count, in rising order)."""
        if labels.shape == (self.rows, self.labels):
            return self
        cells = {2: (rows[:, None], labels), 3: pair_cells(rows, labels)}
        outputs = {name: output[cells[output.ndim]] for name, output in self.outputs.items()}
        return Beliefs(self.mixture, outputs)

    def edges(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Rows × pairs: the edge of label `first` over label `second`. A single row of pairs serves all rows."""
        mixture = self.mixture
        mean: np.ndarray = np.zeros((), np.float32)
        for name, weight in mixture.weights.items():
            half_log_odds = margins(self.outputs[name], first, second) * np.float32(mixture.scales[name] / 2)
            mean = mean + np.float32(weight) * np.tanh(half_log_odds)
        return np.float32(mixture.trust) * np.tanh(log_odds(mean) * np.float32(mixture.sharpening / 2))

    @cached_property
    def table(self) -> np.ndarray:
        """Rows × labels × labels of edges."""
        pairs = all_pairs(self.labels)
        return pair_table(self.edges(*pairs[:, None]), pairs, self.labels)

    @cached_property
    def mean_utilities(self) -> np.ndarray:
        """Rows × labels, centred: the weighted mean of the members' scaled utilities. It is for `MANY_LABELS`."""
        weights, scales = self.mixture.weights, self.mixture.scales
        total = np.sum([weight * scales[name] * self.outputs[name] for name, weight in weights.items()], axis=0)
        return total - total.mean(axis=1, keepdims=True)

    @cached_property
    def log_worths(self) -> np.ndarray:
        """Rows × labels, centred: the numbers whose differences are closest to the log-odds of the pairs."""
        if self.labels > MANY_LABELS:
            return self.mixture.sharpening * self.mixture.trust * self.mean_utilities
        return log_odds(self.table).mean(axis=2)

    @cached_property
    def mean_edges(self) -> np.ndarray:
        """Rows × labels: each label's mean edge over all labels, which is its expected Borda count."""
        if self.labels > MANY_LABELS:
            return np.tanh(self.mean_utilities / _BORDA_SPREAD)
        return self.table.mean(axis=2)

    @cached_property
    def order(self) -> np.ndarray:
        """Rows × places: the labels from best to worst, in the order with the best expected tau."""
        if self.labels > MANY_LABELS:
            return np.argsort(-self.mean_utilities, axis=1, kind="stable")
        return best_order(self.table)


def log_odds(edges: np.ndarray) -> np.ndarray:
    """The inverse of tanh(log-odds / 2), short of certainty."""
    return 2 * np.arctanh(edges.clip(-_SUREST_EDGE, _SUREST_EDGE))


def margins(output: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Rows × pairs: by how much one member puts label `first` ahead of label `second`."""
    if output.ndim == 3:
        rows, labels, _ = output.shape
        return at_columns(output.reshape(rows, labels**2), first * labels + second)
    return at_columns(output, first) - at_columns(output, second)


def at_columns(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each row's values at its own columns. It is `numpy.take_along_axis`, in a third of the time."""
    if len(columns) == 1:
        return values.take(columns[0], axis=1)
    return values.take(columns + values.shape[1] * np.arange(len(values))[:, None])

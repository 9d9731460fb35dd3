"""What the paper's network keeps, and how it predicts from that. Nothing here imports scikit-learn."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sgpnn_cli.compiled import aligned_zeros
from sgpnn_cli.models.contract import State
from sgpnn_cli.models.sgpnn import kernel
from sgpnn_cli.models.sgpnn.lanes import padded
from sgpnn_cli.models.sgpnn.layout import lay_out_heads, scratch_for

Activation = Literal["stairstep", "sigmoid", "tanh", "relu", "linear"]


def number_inputs(numbers: int) -> int:
    """The bias input and the numbers, with a zero to make their count even."""
    return numbers // 2 * 2 + 2


@dataclass
class StairNetwork(State):
    """`weights` has a column for each hidden unit. Its rows are the inputs, and then each subgroup's layers by unit.

    The inputs are `number_inputs`, scaled from `low`..`high` to ±`boundary`, and then the 0/1 columns.
    """

    weights: np.ndarray
    biases: np.ndarray  # one for each row of `weights`; those of the inputs are unused
    low: np.ndarray
    high: np.ndarray
    flag_widths: list[int]  # the 0/1 columns of each gap or categorical feature, of which at most one is set
    sizes: list[int]
    edges: list[int]  # of each subgroup's stairstep
    depth: int
    activation: Activation
    boundary: float
    sharpness: float
    ties: bool  # whether outputs on one plateau tie

    def costs(self, X: np.ndarray) -> np.ndarray:
        return outputs(self.network(), self.rows(X))

    def network(self) -> kernel.Network:
        """A copy in the kernel's layout."""
        hidden = self.weights.shape[1]
        weights = aligned_zeros(len(self.weights), padded(hidden))
        weights[:, :hidden] = self.weights
        inputs = number_inputs(len(self.low)) + sum(self.flag_widths)
        heads = lay_out_heads(self.sizes, self.edges, inputs, (self.depth - 1) * hidden, self.sharpness)
        activation = kernel.ACTIVATIONS.index(self.activation)
        return kernel.Network(
            weights, self.biases.copy(), heads, hidden, self.depth, self.boundary, self.sharpness, activation, self.ties
        )

    def rows(self, X: np.ndarray) -> kernel.Rows:
        """Numbers scaled to ±b after a bias input of b. A category or a gap is an input of b that is otherwise 0."""
        count, half, b = len(self.low), (self.high - self.low) / 2, self.boundary
        numbers = np.zeros((len(X), number_inputs(count)), np.float32)
        numbers[:, 0] = b
        numbers[:, 1 : count + 1] = (X[:, :count] - (self.low + half)) * (b / np.where(half > 0, half, np.inf))
        flags = np.full((len(X), len(self.flag_widths)), -1, np.int32)
        row, column = np.nonzero(X[:, count:])
        flags[row, np.repeat(np.arange(flags.shape[1]), self.flag_widths)[column]] = numbers.shape[1] + column
        sources = (np.zeros(width, np.uint32) for width in (numbers.shape[1], flags.shape[1], len(self.sizes)))
        return kernel.Rows(numbers, flags, np.empty((0, 0), np.float32), *sources)


def outputs(net: kernel.Network, rows: kernel.Rows) -> np.ndarray:
    """Rows × labels of costs."""
    costs = np.empty((len(rows.numbers), net.heads["labels"].sum()), np.float32)
    kernel.predict(net, rows, scratch_for(net, rows.numbers.shape[1], rows.flags.shape[1]), costs)
    return costs

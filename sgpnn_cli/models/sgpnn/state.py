"""What the paper's network keeps, and how it predicts from that. Nothing here imports scikit-learn."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sgpnn_cli.compiled import aligned_zeros
from sgpnn_cli.models.contract import State
from sgpnn_cli.models.sgpnn import kernel
from sgpnn_cli.models.sgpnn.activation import ACTIVATIONS
from sgpnn_cli.models.sgpnn.lanes import LANES, whole_lanes
from sgpnn_cli.models.sgpnn.layout import EncodedRows, Network, lay_out_heads, scratch_for

Activation = Literal["stairstep", "sigmoid", "tanh", "relu", "linear"]


def number_inputs(numbers: int) -> int:
    """The weight rows of the bias input and the numbers. Model files keep their count even with an unused row."""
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
    zeros: bool = False  # whether the plateau at 0 stands for an unranked label

    def costs(self, X: np.ndarray) -> np.ndarray:
        net, rows = self.network(), self.rows(X)
        costs = np.empty((len(X), sum(self.sizes)), np.float32)
        kernel.predict(net, rows, scratch_for(net, rows), 0, len(X), costs)
        return costs

    def network(self) -> Network:
        """A copy in the kernel's layout."""
        hidden = self.weights.shape[1]
        weights = aligned_zeros(len(self.weights), whole_lanes(hidden))
        weights[:, :hidden] = self.weights
        inputs = number_inputs(len(self.low)) + sum(self.flag_widths)
        return Network(
            weights=weights,
            biases=self.biases.copy(),
            heads=lay_out_heads(self.sizes, self.edges, inputs, inner_units=(self.depth - 1) * hidden),
            hidden=hidden,
            depth=self.depth,
            boundary=self.boundary,
            sharpness=self.sharpness,
            activation=ACTIVATIONS.index(self.activation),
            ties=self.ties,
            zeros=self.zeros,
        )

    def rows(self, X: np.ndarray) -> EncodedRows:
        """The network's inputs: a bias of b, the numbers scaled to ±b, and which category or gap inputs are on."""
        count, half_range = len(self.low), (self.high - self.low) / 2
        scale = self.boundary / np.where(half_range > 0, half_range, np.inf)
        numbers = aligned_zeros(len(X), math.ceil((1 + count) / LANES) * LANES)
        numbers[:, 0] = self.boundary
        numbers[:, 1 : 1 + count] = (X[:, :count] - (self.low + half_range)) * scale
        flags = np.full((len(X), len(self.flag_widths)), -1, np.int32)
        flag_of_column = np.repeat(np.arange(len(self.flag_widths)), self.flag_widths)
        row, column = np.nonzero(X[:, count:])
        flags[row, flag_of_column[column]] = number_inputs(count) + column
        # Rows that are no product of datasets have one source, which holds every column.
        in_source = np.ones((1, numbers.shape[1]), np.float32)
        flag_source = np.zeros(flags.shape[1], np.uint32)
        return EncodedRows(numbers, 1 + count, flags, in_source, flag_source)

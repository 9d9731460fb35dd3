"""The arrays that the compiled code works on.

All weights lie in one matrix with a column per hidden unit, padded with zeros to whole tiles. Its first rows are the
shared layer's, one per input. Then come the layers of each subgroup, one row per unit. A subgroup's layers are its
*head*.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sgpnn_cli.compiled import aligned_zeros
from sgpnn_cli.models.sgpnn.lanes import LANES, whole_lanes
from sgpnn_cli.rankings.forms import slices

MOST_WAITING = 4  # updates of W that are written together; see `kernel.learn`

HEAD = np.dtype(
    [
        ("first_label", np.int64),  # its first column of Y
        ("labels", np.int64),
        ("first_row", np.int64),  # of the weights
        ("first_output", np.int64),  # the weight row of its first label
        ("twin", np.int64),  # the first head with as many edges, whose first hidden layer has the same values
        ("edges", np.float32),
        ("rate", np.float32),  # the learning rate times the error's factor 2 / (n(n² − 1))
    ]
)


class Network(NamedTuple):
    weights: np.ndarray
    biases: np.ndarray  # one per weight row; the shared layer has a bias input instead
    heads: np.ndarray
    hidden: int
    depth: int
    boundary: float
    sharpness: float
    activation: int
    ties: bool = False  # whether outputs on one plateau tie
    zeros: bool = False  # whether the plateau at 0 stands for an unranked label
    exact: bool = False  # the stairstep's true slope instead of the constant n/2


class EncodedRows(NamedTuple):
    """Encoded rows. Each column belongs to a source, and a conjoint row takes one row from each source."""

    numbers: np.ndarray  # the bias input, then the features scaled to ±b, then zeros up to whole vectors
    number_count: int  # without those zeros
    flags: np.ndarray  # per category or gap: the weight row of the input that is b (all others are 0), or −1
    in_source: np.ndarray  # sources × the columns of `numbers`: 1 or 0
    flag_source: np.ndarray


class Targets(NamedTuple):
    """What the outputs aim at. In a head's columns the ranked labels stand first, so the others cost nothing."""

    values: np.ndarray  # rows × labels
    units: np.ndarray  # rows × labels: the weight row of the output that each value is for
    counts: np.ndarray  # rows × heads: how many labels are ranked
    head_source: np.ndarray


class Scratch(NamedTuple):
    """The state of one row's passes."""

    numbers: np.ndarray
    flags: np.ndarray
    waiting_numbers: np.ndarray  # of each earlier row whose update of W is not yet written
    waiting_errors: np.ndarray  # likewise: Σ rate · error at the shared layer
    overlaps: np.ndarray  # likewise: its numbers times this row's
    shared: np.ndarray  # x·W
    partial_sums: np.ndarray  # a vector per unit of the layer in hand
    sums: np.ndarray  # heads × units: the pre-activations of each head's latest layer
    values: np.ndarray  # heads × layers × units, from the first hidden layer to the outputs
    slopes: np.ndarray  # likewise
    errors: np.ndarray  # layers × units, of the head in hand
    every_unit: np.ndarray  # 0, 1, 2, ...: the numbers of the weight rows


def lay_out_heads(labels: Sequence[int], edges: Sequence[int], inputs: int, inner_units: int) -> np.ndarray:
    """A `HEAD` per subgroup, with a rate of 0. Each has `inner_units` weight rows before those of its labels."""
    heads = np.zeros(len(labels), HEAD)
    heads["labels"] = labels
    heads["first_label"] = np.cumsum(labels) - labels
    heads["first_row"] = inputs + heads["first_label"] + inner_units * np.arange(len(heads))
    heads["first_output"] = heads["first_row"] + inner_units
    heads["edges"] = edges
    heads["twin"] = [list(edges).index(count) for count in edges]
    return heads


def lay_out_targets(net: Network, values: np.ndarray, head_source: np.ndarray) -> Targets:
    """`Targets` from rows × labels in which NaN marks an unranked label."""
    spare_rows = -(-LANES // values.shape[1])  # a vector that starts in the last row may reach past its end
    targets = Targets(
        values=np.zeros((len(values) + spare_rows, values.shape[1]), np.float32)[: len(values)],
        units=np.empty(values.shape, np.uint32),
        counts=np.empty((len(values), len(net.heads)), np.int32),
        head_source=head_source.astype(np.uint32),
    )
    for i, columns in enumerate(slices(net.heads["labels"].tolist())):
        unranked = np.isnan(values[:, columns])
        ranked_first = np.argsort(unranked, axis=1, kind="stable")
        targets.values[:, columns] = np.take_along_axis(values[:, columns], ranked_first, axis=1)
        targets.units[:, columns] = net.heads["first_output"][i] + ranked_first
        targets.counts[:, i] = (~unranked).sum(axis=1)
    return targets


def scratch_for(net: Network, rows: EncodedRows) -> Scratch:
    """Working memory for passing `rows` through `net`."""
    width = net.weights.shape[1]
    units = max(width, whole_lanes(net.heads["labels"].max()))
    slopes = aligned_zeros(len(net.heads), net.depth + 1, units)
    slopes[:] = net.heads["edges"][:, None, None] / 2  # the stairstep's constant slope; other activations overwrite it
    return Scratch(
        numbers=aligned_zeros(rows.numbers.shape[1]),
        flags=np.empty(rows.flags.shape[1], np.int32),
        waiting_numbers=aligned_zeros(MOST_WAITING, rows.numbers.shape[1]),
        waiting_errors=aligned_zeros(MOST_WAITING, width),
        overlaps=aligned_zeros(MOST_WAITING),
        shared=aligned_zeros(width),
        partial_sums=aligned_zeros(units, LANES),
        sums=aligned_zeros(len(net.heads), units),
        values=aligned_zeros(*slopes.shape),
        slopes=slopes,
        errors=aligned_zeros(net.depth + 1, units),
        every_unit=np.arange(len(net.weights), dtype=np.uint32),
    )

"""The arrays that the kernel works on."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from sgpnn_cli.compiled import aligned_zeros
from sgpnn_cli.models.sgpnn.kernel import HEAD, TANH_LIMIT, Network, Scratch
from sgpnn_cli.models.sgpnn.lanes import padded


def lay_out_heads(
    labels: Sequence[int], edges: Sequence[int], inputs: int, inner_units: int, sharpness: float
) -> np.ndarray:
    """A `HEAD` per subgroup, with a rate of 0. Each has `inner_units` weight rows before those of its labels."""
    heads = np.zeros(len(labels), HEAD)
    first_label, first_row = 0, inputs
    for i, (count, n) in enumerate(zip(labels, edges, strict=True)):
        spacing = 2 * sharpness / (n - 1)
        reach = max(0, ceil(TANH_LIMIT / spacing - 0.5))
        heads[i] = (first_label, count, first_row, reach, n, spacing, 1 / spacing, 0, 2 / (n * (n * n - 1)))
        first_label += count
        first_row += inner_units + count
    return heads


def scratch_for(net: Network, numbers: int, flags: int) -> Scratch:
    """Working memory for rows with so many columns of numbers and of flags."""
    width = net.weights.shape[1]
    stride = max(width, padded(net.heads["labels"].max()))
    live = aligned_zeros(stride)
    live[: net.hidden] = 1
    return Scratch(
        inputs=aligned_zeros(2, numbers),
        flags=np.full((2, flags), -1, np.int32),
        shared=aligned_zeros(width),
        pending=aligned_zeros(width),
        sums=aligned_zeros(stride),
        values=aligned_zeros(net.depth + 1, stride),
        slopes=aligned_zeros(net.depth + 1, stride),
        errors=aligned_zeros(2, stride),
        live=live,
    )

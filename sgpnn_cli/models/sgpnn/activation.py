"""The stairstep as a function of its own."""

import numpy as np
from numpy.typing import ArrayLike

from sgpnn_cli.compiled import aligned_zeros
from sgpnn_cli.models.sgpnn import kernel
from sgpnn_cli.models.sgpnn.lanes import padded
from sgpnn_cli.models.sgpnn.layout import lay_out_heads, scratch_for


def stairstep(x: ArrayLike, edges: int, boundary: float) -> np.ndarray:
    """f(x) = n/2 + ½ Σ_{i=0..n−1} tanh((c/b)·x − c·(1 − 2i/(n−1))), with c = 100, as the network computes it."""
    x = np.asarray(x)
    heads = lay_out_heads([1], [edges], 0, 0, kernel.SHARPNESS)
    net = kernel.Network(
        aligned_zeros(1, padded(x.size)), aligned_zeros(1), heads, x.size, 1, float(boundary), kernel.SHARPNESS, 0
    )
    work = scratch_for(net, 0, 0)
    work.shared[: x.size] = x.ravel()
    kernel.activate(net, work)
    return work.values[0, : x.size].astype(float).reshape(x.shape)

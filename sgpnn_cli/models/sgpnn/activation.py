"""The units' activation functions. With n edges, each spans about 0..n."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sgpnn_cli.compiled import aligned_zeros, lean_kernel, lean_step
from sgpnn_cli.models.sgpnn.lanes import LANES, at_least, at_most, exceeds, floor, load, spread, store, whole_lanes
from sgpnn_cli.models.sgpnn.layout import Network, lay_out_heads

ACTIVATIONS = ("stairstep", "sigmoid", "tanh", "relu", "linear")
_STAIRSTEP, _SIGMOID, _TANH, _RELU, _LINEAR = range(len(ACTIVATIONS))
SHARPNESS = 100.0  # the paper's c
_TANH_LIMIT = 6.2971  # where the rational tanh below reaches 1


@lean_step
def _tanh(x: Any) -> Any:
    """The [9/8] Padé approximant, within 7e-6."""
    x = at_most(at_least(x, -_TANH_LIMIT), _TANH_LIMIT)
    s = x * x
    above = (((s + 990.0) * s + 135135.0) * s + 4729725.0) * s + 34459425.0
    below = (((s * 45.0 + 13860.0) * s + 945945.0) * s + 16216200.0) * s + 34459425.0
    return x * above / below


@lean_step
def _stairstep(net: Network, n: float, reach: int, x: Any) -> Any:
    """The stairstep's values and true slopes.

    Edges below the nearest add 1 each, and those above it 0. Only `reach` more on each side are off their plateaus.
    """
    gain = net.sharpness / net.boundary
    spacing = 2 * net.sharpness / (n - 1)
    nearest = floor(x * (gain / spacing) + (n / 2 - reach))
    edge = at_most(at_least(nearest, 0.0), n - 1 - 2 * reach)
    value, slope = edge + (reach + 0.5), spread(0.0)
    for _ in range(2 * reach + 1):
        t = _tanh(x * gain + net.sharpness - edge * spacing)
        value = value + t * 0.5
        slope = slope + (1.0 - t * t)
        edge = edge + 1.0
    return value, slope * (gain / 2)


@lean_step
def activate(net: Network, n: float, sums: np.ndarray, count: int, values: np.ndarray, slopes: np.ndarray) -> None:
    """Set `values` from `count` pre-activations, in whole vectors. Set `slopes` too, unless they are constant."""
    if net.activation == _STAIRSTEP and _TANH_LIMIT * (n - 1) <= net.sharpness and not net.exact:
        # The usual case has a loop of its own: with up to 16 edges, one tanh is enough.
        for j in range(0, count, LANES):
            store(values, j, _stairstep(net, n, 0, load(sums, j))[0])
        return
    reach = max(0, int(np.ceil(_TANH_LIMIT * (n - 1) / (2 * net.sharpness) - 0.5)))
    for j in range(0, count, LANES):
        x = load(sums, j)
        if net.activation == _STAIRSTEP:
            value, slope = _stairstep(net, n, reach, x)
            if not net.exact:
                slope = spread(n / 2)
        elif net.activation in (_SIGMOID, _TANH):
            steepness = 0.5 if net.activation == _SIGMOID else 1.0
            t = _tanh(x * steepness)
            value = (t + 1.0) * (n / 2)
            slope = (1.0 - t * t) * (n / 2 * steepness)
        else:
            slope = spread(n / (2 * net.boundary))
            if net.activation == _RELU:
                slope = slope * exceeds(x, -net.boundary)
            value = (x + net.boundary) * slope
        store(values, j, value)
        store(slopes, j, slope)


@lean_kernel
def _activate_all(net: Network, sums: np.ndarray, values: np.ndarray, slopes: np.ndarray) -> None:
    activate(net, net.heads[0].edges, sums, len(sums), values, slopes)


def stairstep(x: ArrayLike, edges: int, boundary: float) -> np.ndarray:
    """f(x) = n/2 + ½ Σ_{i=0..n−1} tanh((c/b)·x − c·(1 − 2i/(n−1))), with c = 100, as the network computes it."""
    x = np.asarray(x)
    sums, values, slopes = aligned_zeros(3, whole_lanes(x.size))
    sums[: x.size] = x.ravel()
    heads = lay_out_heads([1], [edges], inputs=0, inner_units=0)
    net = Network(aligned_zeros(0, 0), aligned_zeros(0), heads, 0, 1, float(boundary), SHARPNESS, _STAIRSTEP)
    _activate_all(net, sums, values, slopes)
    return values[: x.size].astype(float).reshape(x.shape)

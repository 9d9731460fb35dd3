"""An ensemble of threshold networks, each with one hidden layer, trained together on any error of their margins."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sgpnn_cli.models.ordinal.thresholds import ordered, pull_back, unconstrained
from sgpnn_cli.rankings.blocks import row_blocks

# From the margins (member × threshold × row) and the rows' levels and weights: the summed error, and its gradient.
Error = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[float, np.ndarray]]

_BLOCK_CELLS = 1 << 17


@dataclass
class Networks:
    """Member i has the potential f_i(x) = outer_i · tanh(inner_i · [x, 1]), and the margins f_i(x) − θ_ij."""

    inner: np.ndarray  # member × unit × (features + 1)
    outer: np.ndarray  # member × 1 × unit
    free: np.ndarray  # member × threshold, see `thresholds.ordered`

    @classmethod
    def start(cls, features: int, members: int, hidden: int, thresholds: np.ndarray, rng: np.random.Generator) -> Self:
        inner = rng.normal(0, (features + 1) ** -0.5, (members, hidden, features + 1))
        outer = rng.normal(0, 0.5 * hidden**-0.5, (members, 1, hidden))
        return cls(inner, outer, np.tile(unconstrained(thresholds), (members, 1)))

    def margins(self, X: np.ndarray) -> Iterator[np.ndarray]:
        """Member × threshold × row, for one block of rows after another."""
        return (self._forward(inputs)[1] for _, inputs in self._blocks(X.astype(float)))

    def mean_margin(self, X: np.ndarray) -> np.ndarray:
        """Rows × 1: the members' mean margin over their first thresholds."""
        return np.concatenate([margins[:, 0].mean(axis=0) for margins in self.margins(X)])[:, None]

    def train(
        self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, error: Error, penalty: float, epochs: int
    ) -> Self:
        """Minimise `objective` by L-BFGS, in at most about `epochs` passes over the rows."""
        from scipy.optimize import minimize  # predicting does without

        blocks = [(inputs, levels[rows], weights[rows].astype(X.dtype)) for rows, inputs in self._blocks(X)]
        result = minimize(
            self.objective,
            np.concatenate([self.inner, self.outer, self.free], axis=None),
            args=(blocks, error, penalty),
            method="L-BFGS-B",
            jac=True,
            options={"maxfun": epochs, "maxiter": epochs, "ftol": 1e-8},
        )
        return self._with(result.x)

    def objective(
        self, flat: np.ndarray, blocks: list[tuple[np.ndarray, ...]], error: Error, penalty: float
    ) -> tuple[float, np.ndarray]:
        """The members' summed error plus penalty · |weights|² / 2, and its gradient, at the parameters `flat`.

        A block holds (features + 1) × rows of inputs, and those rows' levels and weights. Thresholds bear no penalty.
        """
        at = self._with(flat.astype(blocks[0][0].dtype))
        gradient = penalty * flat
        gradient[-self.free.size :] = 0
        value, slopes = gradient @ flat / 2, self._with(gradient)
        for inputs, levels, weights in blocks:
            hidden, margins = at._forward(inputs)
            block_value, by_margin = error(margins, levels, weights)
            value += block_value
            by_potential = by_margin.sum(axis=1, keepdims=True)
            slopes.free -= pull_back(by_margin.sum(axis=2), at.free)
            slopes.outer += by_potential @ hidden.mT
            hidden *= hidden
            hidden -= 1
            hidden *= by_potential
            slopes.inner -= at.outer.mT * (hidden @ inputs.T)
        return value, gradient

    def _forward(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hidden = self.inner @ inputs
        np.tanh(hidden, out=hidden)
        return hidden, self.outer @ hidden - ordered(self.free)[:, :, None]

    def _blocks(self, X: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        cells_per_row = min(self.outer.size + self.free.size, _BLOCK_CELLS // 64)  # fewer than 64 rows are slow
        for rows in row_blocks(len(X), cells_per_row, _BLOCK_CELLS):
            yield rows, np.ascontiguousarray(np.pad(X[rows].T, ((0, 1), (0, 0)), constant_values=1))

    def _with(self, flat: np.ndarray) -> Self:
        """Networks of this shape whose parameters are views of `flat`."""
        first, second = self.inner.size, self.inner.size + self.outer.size
        inner, outer = flat[:first].reshape(self.inner.shape), flat[first:second].reshape(self.outer.shape)
        return type(self)(inner, outer, flat[second:].reshape(self.free.shape))

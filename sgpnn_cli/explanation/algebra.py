"""Linear algebra for designs that are sparse, or too large to write out."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, cg

_DENSE_SHARE = 0.1  # of a matrix's cells; with more of them filled, a dense product is quicker
_MOST_STEPS = 500  # labels that meet at random need a few dozen


def dense_if_full(matrix: csr_array) -> csr_array | np.ndarray:
    """The matrix in the form whose products are quicker."""
    return matrix if matrix.nnz < _DENSE_SHARE * np.prod(matrix.shape) else matrix.toarray()


def gram(matrix: csr_array) -> np.ndarray:
    """The products of all pairs of columns."""
    quick = dense_if_full(matrix)
    products = quick.T @ quick
    return products if isinstance(products, np.ndarray) else products.toarray()


def solve(
    times: Callable[[np.ndarray], np.ndarray], diagonal: np.ndarray, sides: np.ndarray, tolerance: float
) -> np.ndarray:
    """For each row of `sides`, an x for which `times(x)` is within the share `tolerance` of it, by conjugate gradients.

    `times` multiplies by a positive semidefinite matrix, which has about this `diagonal`.
    """
    matrix, scaling = LinearOperator((len(diagonal),) * 2, times, dtype=float), diags_array(1 / diagonal)
    solutions = [cg(matrix, side, rtol=tolerance, maxiter=_MOST_STEPS, M=scaling)[0] for side in sides]
    return np.reshape(solutions, sides.shape)

"""Features with many categories as a few numbers: how each category's rows ranked, along the main axes of that."""

import numpy as np

from sgpnn_cli.models.plus.growing import principal_components

_FOLDS = 5
_PSEUDO_COUNTS = 2.0 ** np.arange(-2, 7)  # rows at the mean that are added to each category; the best is chosen
_SPREAD = 2  # of the single rows' components. Shrunken means vary less, and so have about the spread of other features


def profiles(
    codes: np.ndarray, levels: int, targets: np.ndarray, weights: np.ndarray, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A table with a row of numbers per category and a last one for all others, and the training rows' own numbers.

    A training row's numbers come from the other folds alone, as a new row's would. `positions`, from 0 to 1, decide
    the folds. The rows of a group share a position, and count as one row, since they repeat each other.
    """
    components = principal_components(targets)
    _, group, group_sizes = np.unique(positions, return_inverse=True, return_counts=True)
    weights = weights / weights.mean() / group_sizes[group] * (codes >= 0)
    fold = (positions * _FOLDS).astype(int)

    sums = np.zeros((_FOLDS, levels + 1, 1 + components.shape[1]))  # the weight, and the weighted components
    np.add.at(sums, (fold, codes), np.column_stack([weights, weights[:, None] * components]))
    category_sums = sums.sum(axis=0)
    other_folds_sums = (category_sums - sums)[fold, codes]

    pseudo_count = min(
        _PSEUDO_COUNTS, key=lambda count: np.square(components - _shrunken_means(other_folds_sums, count)).sum()
    )
    factor = _SPREAD / (components.std() + 1e-12)
    table = factor * _shrunken_means(category_sums, pseudo_count)
    row_numbers = factor * _shrunken_means(other_folds_sums, pseudo_count)
    return table.astype(np.float32), row_numbers.astype(np.float32)


def _shrunken_means(sums: np.ndarray, pseudo_count: float) -> np.ndarray:
    return sums[:, 1:] / (sums[:, :1] + pseudo_count)

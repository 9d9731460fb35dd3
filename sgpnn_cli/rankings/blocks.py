"""Work on many rows in blocks, so that memory does not grow with their number."""

from collections.abc import Iterator

import numpy as np

BLOCK_CELLS = 1 << 20  # a few megabytes: NumPy's cost per call vanishes, and the block still fits the processor's cache


def row_blocks(rows: int, cells_per_row: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Consecutive slices of `rows` rows. Each holds about `cells` cells, and at least one row.

    >>> list(row_blocks(5, cells_per_row=3, cells=6))
    [slice(0, 2, None), slice(2, 4, None), slice(4, 5, None)]
    """
    step = max(1, cells // max(cells_per_row, 1))
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))


def by_set_size(present: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each number of labels that rows have `present`: those rows, and rows × that number of their labels."""
    sizes = present.sum(axis=1)
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        yield rows, np.nonzero(present[rows])[1].reshape(len(rows), size)


def run_starts(counts: np.ndarray) -> np.ndarray:
    """Where each of some runs of so many items starts, if they follow each other."""
    return counts.cumsum() - counts


def run_items(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The numbers of the items in some runs, one run after the other.

    >>> run_items(np.array([7, 2]), np.array([2, 3]))
    array([7, 8, 2, 3, 4])
    """
    return np.arange(counts.sum()) + np.repeat(starts - run_starts(counts), counts)

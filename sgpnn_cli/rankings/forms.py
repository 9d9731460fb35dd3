"""Rankings as a rows × labels array: 1 is best, equal values tie, NaN is unranked.

The canonical form is dense: each row's ranked labels take the values 1, 2, ... without gaps, so that nothing but
their order is left. Subgroups stand side by side. A subgroup of one column is an ordinal target, not a ranking.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.blocks import row_blocks

_CACHED_ROWS = 8192  # that stay in the processor's cache


def slices(sizes: Sequence[int]) -> list[slice]:
    """The columns of each of several blocks that stand side by side."""
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def _dense_by_sorting(values: np.ndarray) -> np.ndarray:
    """`canonical` for many labels. Reading needs it, and would wait longer for the import of `scipy.stats`."""
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    starts = np.ones(values.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, np.cumsum(starts, axis=1, dtype=np.int32), axis=1)
    ranks[np.isnan(values)] = np.nan
    return ranks


def canonical(values: np.ndarray) -> np.ndarray:
    """Dense ranks of one subgroup's values, where lower is better. For scores, pass their negative.

    >>> canonical(np.array([[1, np.nan, 5, 5]]))
    array([[ 1., nan,  2.,  2.]])
    """
    if not 0 < values.shape[1] <= 32:
        return _dense_by_sorting(values)
    ranks = np.empty(values.shape)  # for few labels, comparing all pairs of columns is several times faster
    for rows in row_blocks(len(values), 1, _CACHED_ROWS):
        block = np.ascontiguousarray(values[rows].T)
        ahead = np.zeros(block.shape, np.uint8)
        for label in block:
            ahead += (label < block).view(np.uint8)
        place = np.uint32(1) << ahead
        taken = np.bitwise_or.reduce(place)  # a bit for each place that some label of the row has
        dense = np.bitwise_count(taken & (place - 1)) + 1
        ranks[rows] = np.where(np.isnan(block), np.float32(np.nan), dense).T
    return ranks


def midranks(values: np.ndarray) -> np.ndarray:
    """Ranks in which tied labels share the mean of their places. Importing `scipy.stats` takes longer than a fit."""
    rows, labels = values.shape
    dense = np.nan_to_num(canonical(values) - 1, nan=labels).astype(int)  # unranked labels come last
    cells = dense + (labels + 1) * np.arange(rows)[:, None]
    tied = np.bincount(cells.ravel(), minlength=rows * (labels + 1)).reshape(rows, labels + 1)
    middles = tied.cumsum(axis=1) - (tied - 1) / 2
    return np.where(np.isnan(values), np.nan, middles.take(cells))


def ranked_count(ranks: np.ndarray) -> np.ndarray:
    """How many labels each row ranks."""
    return np.count_nonzero(~np.isnan(ranks), axis=1)


def rank_targets(ranks: np.ndarray) -> np.ndarray:
    """What a method that regresses on ranks aims at: midrank · (n+1)/(m+1) for the m ranked labels of n.

    That is a label's expected place among all n labels. Rows with m < 2 hold no order, and are all NaN.
    """
    ranked = ranked_count(ranks)[:, None]
    return midranks(ranks) * np.where(ranked < 2, np.nan, (ranks.shape[1] + 1) / (ranked + 1))


def first_place_shares(ranks: np.ndarray) -> np.ndarray:
    """Each label's share of its row's first place, which tied labels divide."""
    is_first = ranks == 1
    return is_first / is_first.sum(axis=1, keepdims=True).clip(1)


def last_place(ranks: np.ndarray) -> np.ndarray:
    """Each row's highest rank."""
    return np.fmax.reduce(ranks, axis=1)


def has_preference(ranks: np.ndarray) -> np.ndarray:
    """Which rows order at least one pair of labels strictly."""
    return last_place(ranks) > np.fmin.reduce(ranks, axis=1)


def has_ties(ranks: np.ndarray) -> bool:
    """Whether some row of one subgroup's canonical ranks ties two labels."""
    return bool((last_place(ranks) < ranked_count(ranks)).any())


def permutation(costs: np.ndarray) -> np.ndarray:
    """Integer ranks 1..n from costs, where lower is better. Ties go to the earlier label."""
    return np.argsort(np.argsort(costs, axis=1, kind="stable"), axis=1) + 1


def from_orderings(orderings: np.ndarray) -> np.ndarray:
    """Ranks from complete orderings, which list label numbers best first: (3, 1, 2) becomes (2, 3, 1)."""
    return np.argsort(orderings, axis=1) + 1.0


def readable(ranks: np.ndarray, labels: Sequence[str]) -> str:
    """One ranking as text, such as `tea > coffee = juice`. Unranked labels are left out."""
    places = np.unique(ranks[~np.isnan(ranks)])
    return " > ".join(" = ".join(labels[i] for i in np.flatnonzero(ranks == place).tolist()) for place in places)


def counts_from_zero(values: np.ndarray) -> bool:
    """Whether every row that holds a rank above 0 also holds a 0, so that 0 may mean first instead of unranked."""
    used = (values > 0).any(axis=1)
    return bool(used.any() and (values == 0).any(axis=1)[used].all())


def check_rankings(Y: ArrayLike, subgroups: Sequence[int] | None = None) -> tuple[np.ndarray, tuple[int, ...]]:
    """Validate a user's rankings. Return a canonical copy, and the subgroup sizes.

    In a ranking, 0 means unranked, as NaN does. An ordinal column keeps its values, and 0 is a level like any other.
    """
    try:
        ranks = np.array(Y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Y must hold numbers, with NaN for unranked labels: {error}") from None
    if ranks.ndim == 1:
        ranks = ranks[:, None]
    if ranks.ndim != 2 or 0 in ranks.shape:
        raise InputError(f"Y must be rows × labels, with at least one of each, but its shape is {ranks.shape}.")
    sizes = (ranks.shape[1],) if subgroups is None else tuple(np.atleast_1d(subgroups).tolist())
    if not all(isinstance(size, int) and size > 0 for size in sizes) or sum(sizes) != ranks.shape[1]:
        raise InputError(f"subgroups={subgroups} must be sizes that add up to the {ranks.shape[1]} columns of Y.")
    for size, columns in zip(sizes, slices(sizes), strict=True):
        values = ranks[:, columns]
        bad = np.flatnonzero((np.isinf(values) | ((values < 0) & (size > 1))).any(axis=1))
        if bad.size:
            raise InputError(f"Row {bad[0]} of Y holds a negative or infinite rank: {values[bad[0]].tolist()}.")
        if size == 1:
            continue
        if counts_from_zero(values):
            raise InputError(
                "Every row of Y holds a 0, so its ranks may count from 0. Add 1 if 0 is the best rank, "
                "or write NaN if 0 means unranked."
            )
        values[values == 0] = np.nan
        values[:] = canonical(values)
    return ranks, sizes

"""The compiled steps that cut a node's rows on one feature, at random or at the best place, and judge that cut.

A cut's gain is the weighted sum of squares that it explains, as in CART, or −1 where the cut is not allowed.
"""

import numpy as np

from sgpnn_cli.compiled import inline, lean_step

f32, u64 = np.float32, np.uint64

WEIGHT = 0  # the column of the guide that holds each row's weight


@inline
def _gather(column: np.ndarray, rows: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """Copy some rows of a column into `values`, and return the lowest and the highest."""
    low = high = column[rows[0]]
    for i in range(len(rows)):
        found = values[i] = column[rows[i]]
        low = found if found < low else low
        high = found if found > high else high
    return low, high


@inline
def _between(low: float, high: float, fraction: float) -> float:
    """The point at a fraction of the way from `low` to `high`. It never rounds up to `high`."""
    point = low + fraction * (high - low)
    return point if point < high else low


@inline
def random_cut(column: np.ndarray, rows: np.ndarray, random: np.uint64, values: np.ndarray) -> float:
    """A cut between the lowest and the highest value that some rows have. It also gathers their `values`."""
    low, high = _gather(column, rows, values)
    fraction = ((random >> u64(16)) & u64(0xFFFF)) / 0x10000
    return column.dtype.type(_between(low, high, fraction))


@inline
def best_cut(
    column: np.ndarray,
    column_ranks: np.ndarray,
    guide: np.ndarray,
    rows: np.ndarray,
    min_side: int,
    weight: float,
    sorting: np.ndarray,
    sums: np.ndarray,
) -> tuple[float, float]:
    """The best cut of some rows, halfway between two of their values, and its gain.

    The guide must hold residuals, which add up to 0 over the rows. `weight` is the rows' total.
    """
    in_order, ranks = sorting[0], sorting[1]
    if not _sort(rows, column_ranks, in_order, ranks, sorting[2:]):
        return 0.0, -1.0
    best_gain, last_left, left_weight = -1.0, 0, 0.0
    for k in range(len(sums)):
        sums[k] = 0
    for i in range(len(rows) - min_side):
        row, squares = in_order[i], f32(0)
        left_weight += guide[row, WEIGHT]
        for k in range(1, len(sums)):
            sums[k] += guide[row, k]
            squares += sums[k] * sums[k]
        allowed = (ranks[i] < ranks[i + 1]) & (i + 1 >= min_side)
        gain = squares * weight / (left_weight * (weight - left_weight)) if allowed else -1.0
        if gain > best_gain:
            best_gain, last_left = gain, i
    return _between(column[in_order[last_left]], column[in_order[last_left + 1]], 0.5), best_gain


@inline
def _sort(rows: np.ndarray, column: np.ndarray, in_order: np.ndarray, ranks: np.ndarray, room: np.ndarray) -> bool:
    """Sort rows by a column of ranks into `in_order`, with their `ranks`. Return False instead if all are equal.

    Bucket sort: ranks are spread evenly, so with a bucket for each row, little is left for insertion to mend.
    """
    unsorted, starts = room[0], room[1]
    low, high = _gather(column, rows, unsorted)
    if low == high:
        return False
    scale = ((len(rows) - 1) << 32) // int(high - low)  # buckets per rank, in units of 2⁻³²
    # Count each bucket's rows, and add the counts up to where each bucket starts.
    for i in range(len(rows) + 1):
        starts[i] = 0
    for i in range(len(rows)):
        starts[u64((int(unsorted[i] - low) * scale >> 32) + 1)] += 1
    before = 0
    for i in range(len(rows)):
        before += starts[i]
        starts[i] = before
    # Deal the rows into the buckets, and then sort within them.
    for i in range(len(rows)):
        bucket = u64(int(unsorted[i] - low) * scale >> 32)
        at = starts[bucket]
        in_order[at], ranks[at], starts[bucket] = rows[i], unsorted[i], at + 1
    for i in range(1, len(rows)):
        row, rank, at = in_order[i], ranks[i], u64(i)
        while at and ranks[at - u64(1)] > rank:
            in_order[at], ranks[at] = in_order[at - u64(1)], ranks[at - u64(1)]
            at -= u64(1)
        in_order[at], ranks[at] = row, rank
    return True


@lean_step
def cut_gain(
    guide: np.ndarray,
    rows: np.ndarray,
    cut: float,
    min_side: int,
    values: np.ndarray,
    totals: np.ndarray,
    side: np.ndarray,
) -> float:
    """The gain of a cut of the rows' gathered `values`. `totals` are the sums of their guide, and `side` is room."""
    left = 0
    for i in range(len(rows)):
        left += values[i] <= cut
    if left < min_side or len(rows) - left < min_side:
        return -1.0
    # Only the smaller side is summed. Every row is written, and kept by counting it, which avoids a branch.
    left_is_smaller, size = 2 * left < len(rows), 0
    for i in range(len(rows)):
        side[u64(size)] = rows[i]
        size += (values[i] <= cut) == left_is_smaller
    squares = weight = 0.0
    for column in range(guide.shape[1]):
        total = f32(0)
        for i in range(size):
            total += guide[side[i], column]
        if column == WEIGHT:
            weight = float(total)
        squares += (total - totals[column] * weight / totals[WEIGHT]) ** 2
    return squares * totals[WEIGHT] / (weight * (totals[WEIGHT] - weight) + 1e-12)

"""The kernel that grows one multi-output regression tree, on targets with gaps.

A node is split where |Σ_left w·r|² · W / (W_left · W_right) is largest, with w the rows' weights, W their sums and r
the residuals from the node's mean. That is the fall in squared error, as in CART. A gap has the residual 0, so it
favours no split, and an output that no row of a node holds keeps the mean of the parent.

Arrays are feature × row and output × row. An output on which a node agrees costs nothing below that node.
"""

import numpy as np

from sgpnn_cli.compiled import inline, kernel

_STACK = 64  # the smaller child goes first, so at most log2(rows) nodes wait
_FEW = 40  # rows up to which counting smaller keys beats a radix sort


@inline
def _residuals(target: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> tuple[float, bool]:
    """One output's mean over `rows` (NaN if none holds it), and whether it varies. If so, `out` gets w·r."""
    total = weight = 0.0
    low, high = np.float32(np.inf), np.float32(-np.inf)
    for i in range(len(rows)):
        value = target[rows[i]]
        out[i] = value
        if not np.isnan(value):
            total += weights[i] * value
            weight += weights[i]
            low, high = min(low, value), max(high, value)
    mean = total / weight
    if low < high:
        for i in range(len(rows)):
            out[i] = np.float32(0) if np.isnan(out[i]) else weights[i] * (out[i] - np.float32(mean))
    return mean, bool(low < high)


@inline
def _sort(codes: np.ndarray, rows: np.ndarray, keys: np.ndarray, counts: np.ndarray) -> int:
    """Sort `code << 32 | position` into a row of `keys`. Return which row, or -1 if all codes are equal."""
    n = len(rows)
    low = high = codes[rows[0]]
    for i in range(n):
        code = codes[rows[i]]
        keys[0, i] = np.int64(code) << 32 | i
        low, high = min(low, code), max(high, code)
    if low == high:
        return -1
    if n <= _FEW:
        for i in range(n):
            key, place = keys[0, i], 0
            for j in range(n):
                place += keys[0, j] < key
            keys[1, np.uint64(place)] = key
        return 1
    source, shift, offset = 0, 32, np.int64(low) << 32
    while (high - low) >> (shift - 32):
        counts[:] = 0
        for i in range(n):
            counts[np.uint8((keys[source, i] - offset) >> shift)] += 1
        before = 0
        for digit in range(256):
            counts[digit], before = before, before + counts[digit]
        for i in range(n):
            key = keys[source, i]
            bucket = np.uint8((key - offset) >> shift)
            keys[1 - source, counts[bucket]] = key
            counts[bucket] += 1
        source, shift = 1 - source, shift + 8
    return source


@inline
def _best_cut(
    keys: np.ndarray, residuals: np.ndarray, weights: np.ndarray, total: float, min_leaf: int, work: np.ndarray
) -> tuple[float, int]:
    """The largest gain between two distinct sorted keys, and the position of the last key on the left."""
    n = len(weights)
    work[:n] = 0
    for output in range(len(residuals)):
        left = np.float32(0)
        for i in range(n - 1):
            left += residuals[output, np.uint32(keys[i])]
            work[i] += left * left
    best, at, weight = -1.0, 0, 0.0
    for i in range(n - min_leaf):
        weight += weights[np.uint32(keys[i])]
        allowed = (keys[i] >> 32 != keys[i + 1] >> 32) & (i + 1 >= min_leaf)
        gain = work[i] / (weight * (total - weight)) if allowed else -1.0
        if gain > best:
            best, at = gain, i
    return best, at


@inline
def _random_cut(
    values: np.ndarray, residuals: np.ndarray, weights: np.ndarray, cut: float, min_leaf: int, work: np.ndarray
) -> float:
    """The gain of cutting `values` at `cut`, or -1 if a side is too small."""
    n = len(weights)
    count, left, total = 0, np.float32(0), np.float32(0)
    for i in range(n):
        count += values[i] <= cut
        work[i] = np.float32(values[i] <= cut)
        left += work[i] * weights[i]
        total += weights[i]
    if min(count, n - count) < min_leaf:
        return -1.0
    gain = np.float32(0)
    for output in range(len(residuals)):
        part = np.float32(0)
        for i in range(n):
            part += work[i] * residuals[output, i]
        gain += part * part
    return float(gain / (left * (total - left)))


@kernel
def grow(
    columns: np.ndarray,
    codes: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    row_weights: np.ndarray,
    settings: tuple[int, int, int, bool, bool],
    seed: int,
    tree: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> tuple[int, int]:
    """Grow a tree on `rows` into `tree`: the first four arrays of a `Forest`, and the leaf of each row that is drawn.

    Return the numbers of nodes and leaves. The caller owns the arrays because numba turns Ctrl-C into a SystemError
    when a kernel returns several.

    `codes` holds the dense ranks of `columns`. `settings` are the features tried per node, the rows per leaf, the
    depth, whether to draw a bootstrap sample, and whether to cut at random instead of at the best place.
    """
    tried, min_leaf, max_depth, bootstrap, random_cuts = settings
    np.random.seed(seed)
    drawn = np.zeros(columns.shape[1], np.float32)
    for i in range(len(rows)):
        pick = rows[int(np.random.random() * len(rows)) if bootstrap else i]
        drawn[pick] += row_weights[pick]
    order = np.flatnonzero(drawn).astype(np.uint32)
    size, outputs = len(order), len(targets)

    feature, threshold, child, value, leaf_of = tree
    nodes, leaves = 1, 0
    residuals = np.empty((outputs, size), np.float32)
    all_weights, work, values = np.empty(size, np.float32), np.empty(size, np.float32), np.empty(size)
    keys, counts, spare = np.empty((2, size), np.int64), np.empty(256, np.uint32), np.empty(size, np.uint32)
    features = np.arange(len(columns))
    waiting = np.zeros((_STACK, 4), np.int64)  # node, first row, end of rows, depth
    means, varies = np.zeros((_STACK, outputs), np.float32), np.ones((_STACK, outputs), np.bool_)
    waiting[0, 2], top = size, 0

    while top >= 0:
        node, start, stop, depth = waiting[top, 0], waiting[top, 1], waiting[top, 2], waiting[top, 3]
        n = stop - start
        here, weights = order[start:stop], all_weights[:n]
        total, active = 0.0, 0
        for i in range(n):
            weights[i] = drawn[here[i]]
            total += weights[i]
        for output in range(outputs):
            if varies[top, output]:
                mean, varies[top, output] = _residuals(targets[output], here, weights, residuals[active])
                active += varies[top, output]
                if not np.isnan(mean):
                    means[top, output] = mean

        best, chosen, best_cut = -1.0, -1, 0.0
        left_to_try = tried if active and n >= 2 * min_leaf and depth < max_depth else 0
        for turn in range(len(features)):
            if left_to_try == 0:
                break
            pick = turn + int(np.random.random() * (len(features) - turn))
            features[turn], features[pick] = features[pick], features[turn]
            f = features[turn]
            if random_cuts:
                low = high = columns[f, here[0]]
                for i in range(n):
                    values[i] = columns[f, here[i]]
                    low, high = min(low, values[i]), max(high, values[i])
                if low == high:
                    continue
                cut = low + np.random.random() * (high - low)
                cut = cut if cut < high else low
                gain = _random_cut(values, residuals[:active], weights, cut, min_leaf, work)
            else:
                where = _sort(codes[f], here, keys, counts)
                if where < 0:
                    continue
                gain, at = _best_cut(keys[where], residuals[:active], weights, total, min_leaf, work)
                low, high = (
                    columns[f, here[np.uint32(keys[where, at])]],
                    columns[f, here[np.uint32(keys[where, at + 1])]],
                )
                cut = low / 2 + high / 2
                cut = cut if low <= cut < high else low
            left_to_try -= 1
            if gain > best:
                best, chosen, best_cut = gain, f, cut

        feature[node], threshold[node] = chosen, best_cut
        if chosen < 0:
            for output in range(outputs):
                value[leaves, output] = means[top, output]
            for i in range(n):
                leaf_of[here[i]] = leaves
            child[node], leaves, top = leaves, leaves + 1, top - 1
            continue
        lefts = 0
        for i in range(n):
            row = here[i]
            here[lefts] = spare[i - lefts] = row
            lefts += columns[chosen, row] <= best_cut
        for i in range(n - lefts):
            here[lefts + i] = spare[i]
        for side in range(2):
            slot = top + ((2 * lefts <= n) != side)
            waiting[slot, 0], waiting[slot, 3] = nodes + side, depth + 1
            waiting[slot, 1], waiting[slot, 2] = (start + lefts, stop) if side else (start, start + lefts)
        for output in range(outputs):
            means[top + 1, output], varies[top + 1, output] = means[top, output], varies[top, output]
        child[node], nodes, top = nodes, nodes + 2, top + 1
    return nodes, leaves

"""The compiled loops that grow one tree and fill its leaves. Prediction does not need them.

Indices are cast to `uint64` in the inner loops, since numba checks signed ones for being negative.
"""

from typing import NamedTuple

import numpy as np

from sgpnn_cli.compiled import lean_kernel, lean_step

f32, u64 = np.float32, np.uint64

# The columns of a tree's nodes. A node holds rows[START:STOP]. Its right child follows the left; a leaf's LEFT is 0.
START, STOP, FEATURE, CUT, LEFT = range(5)
# The columns of a feature's record: the variance that its cuts explained beyond chance, and what chance would explain.
BEYOND_CHANCE, BY_CHANCE = range(2)
WEIGHT = 0  # the column of the guide that holds each row's weight

_PURE = 1e-5  # a node with less variance than this is not cut
_DRAWS_PER_TRY, _SPARE_DRAWS = 4, 16  # a drawn cut may leave too few rows on one side; after so many, the node gives up
_TINY_WEIGHT = f32(1e-6)


class Examples(NamedTuple):
    """What the trees of a forest are grown on."""

    bins: np.ndarray  # features × rows of bin numbers
    guide: np.ndarray  # rows × columns: each row's weight, and then the weighted targets that cuts should explain
    tries: int  # cuts that a node compares
    min_leaf: int


class Workspace(NamedTuple):
    node_bins: np.ndarray  # one feature's bins for a node's first rows. Cuts are judged on only as many as this holds
    side: np.ndarray  # the rows on one side of a cut
    totals: np.ndarray  # the sum of each column of the guide over the judged rows
    seeds: np.ndarray  # of each node. It follows from the path to the node, so a change elsewhere leaves it alone


@lean_kernel
def grow(
    examples: Examples,
    rows: np.ndarray,
    feature_draws: np.ndarray,
    seed: np.uint64,
    nodes: np.ndarray,
    records: np.ndarray,
    work: Workspace,
) -> int:
    """Grow an extremely randomised tree into `nodes`, and return their number.

    A node draws features from `feature_draws`, cuts each at random, and keeps the cut that explains most. Every cut
    that is tried adds to its feature's row of `records`. `rows` must be shuffled, and ends up sorted by leaf.
    """
    nodes[0, START], nodes[0, STOP] = 0, len(rows)
    work.seeds[0] = seed
    count, node = 1, -1
    while node + 1 < count:
        node += 1
        start, stop = nodes[node, START], nodes[node, STOP]
        nodes[node, LEFT] = 0
        if stop - start < 2 * examples.min_leaf:
            continue
        judged = rows[start : min(stop, start + len(work.node_bins))]
        # `min_leaf` in proportion to the share of the node's rows that is judged, rounded up
        min_side = (examples.min_leaf * len(judged) + stop - start - 1) // (stop - start)
        spread = _sum_of_squares(examples.guide, judged, work.totals)
        if spread < _PURE * work.totals[WEIGHT]:
            continue

        best_gain, tried, random = 0.0, 0, work.seeds[node]
        for _ in range(_DRAWS_PER_TRY * examples.tries + _SPARE_DRAWS):
            random = _next_random(random)
            feature = feature_draws[_random_index(random, len(feature_draws))]
            cut = _random_cut(examples.bins[feature], judged, random, work.node_bins)
            gain = _gain(examples.guide, judged, cut, min_side, work)
            if gain < 0:
                continue
            by_chance = spread / (len(judged) - 1)  # a meaningless cut explains one degree of freedom
            records[feature, BEYOND_CHANCE] += gain - by_chance
            records[feature, BY_CHANCE] += by_chance
            if gain > best_gain or not tried:
                best_gain, nodes[node, FEATURE], nodes[node, CUT] = gain, feature, cut
            tried += 1
            if tried == examples.tries:
                break

        if tried:
            middle = start + _partition(rows[start:stop], examples.bins[nodes[node, FEATURE]], nodes[node, CUT], work)
            nodes[node, LEFT] = count
            nodes[count, START], nodes[count, STOP] = start, middle
            nodes[count + 1, START], nodes[count + 1, STOP] = middle, stop
            for side in range(2):
                work.seeds[count + side] = _child_seed(work.seeds[node], side)
            count += 2
    return count


@lean_step
def _next_random(state: np.uint64) -> np.uint64:
    """The next state of Knuth's linear congruential generator. Its high bits are the good ones."""
    return state * u64(6364136223846793005) + u64(1442695040888963407)


@lean_step
def _random_index(random: np.uint64, length: int) -> np.uint64:
    """A number below `length`: the top 32 bits of `random`, as a fraction of 2³², times the length."""
    return ((random >> u64(32)) * u64(length)) >> u64(32)


@lean_step
def _child_seed(seed: np.uint64, side: int) -> np.uint64:
    """The seed of a node's left (0) or right (1) child.

    Folding the high bits into the low ones leaves the parent's own sequence. Any shift near 32 does that, and the two
    sides have different ones.
    """
    return _next_random(seed ^ (seed >> u64(29 + side)))


@lean_step
def _sum_of_squares(guide: np.ndarray, rows: np.ndarray, totals: np.ndarray) -> float:
    """The weighted sum of squares of some rows' targets around their means. It also fills `totals`."""
    squares = 0.0
    for column in range(guide.shape[1]):
        total = 0.0
        for i in range(len(rows)):
            value = guide[rows[i], column]
            total += value
            squares += value * value / guide[rows[i], WEIGHT]
        totals[column] = total
        squares -= total * total / totals[WEIGHT]
    return squares


@lean_step
def _random_cut(bins: np.ndarray, rows: np.ndarray, random: np.uint64, node_bins: np.ndarray) -> int:
    """A bin between the lowest and the highest that some rows have. It also copies their bins into `node_bins`."""
    low, high = 255, 0
    for i in range(len(rows)):
        found = int(bins[rows[i]])
        node_bins[i] = found
        low = found if found < low else low
        high = found if found > high else high
    fraction = int((random >> u64(16)) & u64(0xFFFF))  # of 2¹⁶
    return low + ((fraction * (high - low)) >> 16)


@lean_step
def _gain(guide: np.ndarray, rows: np.ndarray, cut: int, min_side: int, work: Workspace) -> float:
    """The sum of squares that a cut of `work.node_bins` explains, or −1 if a side has fewer than `min_side` rows."""
    left = 0
    for i in range(len(rows)):
        left += work.node_bins[i] <= cut
    if left < min_side or len(rows) - left < min_side:
        return -1.0
    # Only the smaller side is summed. Every row is written, and kept by counting it, which avoids a branch.
    left_is_smaller, size = 2 * left < len(rows), 0
    for i in range(len(rows)):
        work.side[u64(size)] = rows[i]
        size += (work.node_bins[i] <= cut) == left_is_smaller
    squares = weight = 0.0
    for column in range(guide.shape[1]):
        total = f32(0)
        for i in range(size):
            total += guide[work.side[i], column]
        if column == WEIGHT:
            weight = float(total)
        squares += (total - work.totals[column] * weight / work.totals[WEIGHT]) ** 2
    return squares * work.totals[WEIGHT] / (weight * (work.totals[WEIGHT] - weight) + 1e-12)


@lean_step
def _partition(rows: np.ndarray, bins: np.ndarray, cut: int, work: Workspace) -> int:
    """Move the rows whose bin is at most `cut` to the front, and return their number. Both sides stay shuffled."""
    left = right = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[u64(left)] = work.side[u64(right)] = row
        goes_left = int(bins[row] <= cut)
        left += goes_left
        right += 1 - goes_left
    for i in range(right):
        rows[u64(left + i)] = work.side[i]
    return left


class NodeMeans(NamedTuple):
    """Room for nodes × targets."""

    plain: np.ndarray  # first the weighted sums, and then the means
    weights: np.ndarray  # of the rows that know the target
    shrunk: np.ndarray


@lean_kernel
def fill_leaves(
    nodes: np.ndarray,
    rows: np.ndarray,
    weighted: np.ndarray,
    weights: np.ndarray,
    shrinkage: np.float32,
    means: NodeMeans,
    leaves: np.ndarray,
) -> None:
    """Fill `leaves` with each leaf's mean targets, shrunk towards its ancestors' (Agarwal et al., ICML 2022).

    `weighted` and `weights` are rows × targets, with 0 for an unknown target. The step from the mean of a node of
    weight n to that of its child counts n / (n + `shrinkage`).
    """
    _sum_over_nodes(nodes, rows, weighted, means.plain)
    _sum_over_nodes(nodes, rows, weights, means.weights)
    targets, leaf = weighted.shape[1], 0
    for k in range(targets):
        means.shrunk[0, k] = means.plain[0, k] = means.plain[0, k] / (means.weights[0, k] + _TINY_WEIGHT)
    for node in range(len(nodes)):
        left = nodes[node, LEFT]
        if not left:
            for k in range(targets):
                leaves[leaf, k] = min(max(means.shrunk[node, k], f32(-32767)), f32(32767))
            leaf += 1
            continue
        for child in range(u64(left), u64(left + 2)):
            for k in range(targets):
                parent_mean = means.plain[node, k]  # a child without this target inherits it
                mean = (means.plain[child, k] + _TINY_WEIGHT * parent_mean) / (means.weights[child, k] + _TINY_WEIGHT)
                share = means.weights[node, k] / (means.weights[node, k] + shrinkage + _TINY_WEIGHT)
                means.plain[child, k] = mean
                means.shrunk[child, k] = means.shrunk[node, k] + share * (mean - parent_mean)


@lean_step
def _sum_over_nodes(nodes: np.ndarray, rows: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """Fill `sums` with each node's total of rows × targets of `values`, from the leaves up."""
    for node in range(len(nodes) - 1, -1, -1):
        left = nodes[node, LEFT]
        if left:
            for k in range(values.shape[1]):
                sums[node, k] = sums[u64(left), k] + sums[u64(left + 1), k]
            continue
        for k in range(values.shape[1]):
            sums[node, k] = 0
        for i in range(nodes[node, START], nodes[node, STOP]):
            row = rows[i]
            for k in range(values.shape[1]):
                sums[node, k] += values[row, k]

"""The compiled loops that grow one tree and fill its leaves.

Indices are cast to `uint64` in the inner loops, since numba checks signed ones for being negative. A first fit waits
for these loops to compile, so they avoid `min`, `max` and `int`, each of which numba compiles as a function of its own.
"""

from typing import NamedTuple, Self

import numpy as np

from sgpnn_cli.compiled import inline, lean_kernel
from sgpnn_cli.models.growing.cuts import WEIGHT, best_cut, cut_gain, random_cut

f32, u64 = np.float32, np.uint64

# The columns of a tree's nodes. A node holds rows[START:STOP]. Its right child follows the left; a leaf's LEFT is 0.
START, STOP, PARENT, DEPTH, FEATURE, LEFT = range(6)
# The columns of a feature's record: the variance that its cuts explained beyond chance, and what chance would explain.
BEYOND_CHANCE, BY_CHANCE = range(2)

_DRAWS_PER_TRY, _SPARE_DRAWS = 4, 16  # a drawn cut may leave too few rows on one side; after so many, the node gives up
_TINY_WEIGHT = f32(1e-6)


class Examples(NamedTuple):
    """What the trees of a forest are grown on."""

    columns: np.ndarray  # features × rows, of bin numbers or of floats
    guide: np.ndarray  # rows × columns: each row's weight, and then the weighted targets that cuts should explain
    tries: int  # cuts that a node compares
    min_leaf: int
    min_variance: float  # a node with less is not cut


class Classic(NamedTuple):
    """What the published algorithms add: a node draws no feature twice, and explains its own residuals."""

    targets: np.ndarray  # rows × targets
    known: np.ndarray  # rows × targets: 1, or 0 for a gap
    means: np.ndarray  # room for nodes × targets, and then a row of 0, which stands for the root's parent
    row_nodes: np.ndarray  # room for the last node that holds each row, which is its leaf
    max_depth: int
    best_cuts: bool  # or random ones
    ranks: np.ndarray  # for best cuts, features × rows: the number of rows with a smaller value
    sorting: np.ndarray  # room for 4 × (rows + 1) numbers
    left_sums: np.ndarray  # room for a row of the guide


class Workspace(NamedTuple):
    """The tree that is being grown, and the room for growing it. A lean kernel cannot allocate."""

    values: np.ndarray  # of one feature, for a node's first rows. Cuts are judged on only as many as this holds
    side: np.ndarray  # the rows on one side of a cut
    totals: np.ndarray  # the sum of each column of the guide over the judged rows
    seeds: np.ndarray  # of each node. It follows from the path to the node, so a change elsewhere leaves it alone
    nodes: np.ndarray  # nodes × the columns from START to LEFT
    cuts: np.ndarray  # of each node: the largest value that goes left
    records: np.ndarray  # of each feature

    @classmethod
    def of(cls, examples: Examples, rows: int, judged_rows: int) -> Self:
        """Room for trees on so many `rows`."""
        return cls(
            values=np.zeros(judged_rows, examples.columns.dtype),
            side=np.zeros(rows + 1, np.uint32),
            totals=np.zeros(examples.guide.shape[1]),
            seeds=np.zeros(2 * rows, np.uint64),
            nodes=np.zeros((2 * rows, LEFT + 1), np.int64),
            cuts=np.zeros(2 * rows, examples.columns.dtype),
            records=np.zeros((len(examples.columns), 2)),
        )


@lean_kernel
def grow(
    examples: Examples,
    rows: np.ndarray,
    feature_draws: np.ndarray,
    seed: np.uint64,
    work: Workspace,
    classic: Classic | None,
) -> int:
    """Grow a regression tree into `work.nodes` and `work.cuts`, and return the number of its nodes.

    A node draws features from `feature_draws`, cuts each, and keeps the cut that explains most. Every cut that is
    tried adds to its feature's record. `rows` must be shuffled unless all are judged, and ends up sorted by leaf.
    Nodes are cut level by level, until `work.nodes` is full.
    Where `classic` is None, the cuts are random, and numba compiles none of the code that reads it.
    """
    columns, guide, tries, min_leaf, min_variance = examples
    values, side_rows, totals, seeds, nodes, cuts, records = work
    nodes[0, STOP], nodes[0, PARENT] = len(rows), -1
    seeds[0] = seed
    count, node = 1, -1
    while node + 1 < count:
        node += 1
        start, stop = nodes[node, START], nodes[node, STOP]
        nodes[node, LEFT] = 0
        judged = rows[start:stop][: len(values)]
        too_small = stop - start < 2 * min_leaf or count + 2 > len(nodes)
        if classic is None:
            spread = 0.0 if too_small else _sum_of_squares(guide, judged, totals)
            draws = _DRAWS_PER_TRY * tries + _SPARE_DRAWS
        else:
            spread = _centre(guide, judged, totals, classic, node, nodes[node, PARENT])
            draws = len(feature_draws) if nodes[node, DEPTH] < classic.max_depth else 0
        if too_small or spread < min_variance * totals[WEIGHT]:
            continue
        # `min_leaf` in proportion to the share of the node's rows that is judged, rounded up
        min_side = (min_leaf * len(judged) + stop - start - 1) // (stop - start)

        best_gain, tried, random = 0.0, 0, seeds[node]
        for draw in range(draws):
            random = _next_random(random)
            if classic is None:
                feature = feature_draws[_random_index(random, len(feature_draws))]
            else:
                feature = _draw_unused(feature_draws[draw:], random)
            column = columns[feature]
            if classic is not None and classic.best_cuts:
                cut, gain = best_cut(
                    column,
                    classic.ranks[feature],
                    guide,
                    judged,
                    min_side,
                    totals[WEIGHT],
                    classic.sorting,
                    classic.left_sums,
                )
            else:
                cut = random_cut(column, judged, random, values)
                gain = cut_gain(guide, judged, cut, min_side, values, totals, side_rows)
            if gain < 0:
                continue
            by_chance = spread / (len(judged) - 1)  # a meaningless cut explains one degree of freedom
            records[feature, BEYOND_CHANCE] += gain - by_chance
            records[feature, BY_CHANCE] += by_chance
            if gain > best_gain or not tried:
                best_gain, nodes[node, FEATURE], cuts[node] = gain, feature, cut
            tried += 1
            if tried == tries:
                break

        if tried:
            middle = start + _partition(rows[start:stop], columns[nodes[node, FEATURE]], cuts[node], side_rows)
            nodes[node, LEFT] = count
            nodes[count, START], nodes[count, STOP] = start, middle
            nodes[count + 1, START], nodes[count + 1, STOP] = middle, stop
            for side in range(2):
                nodes[count + side, PARENT], nodes[count + side, DEPTH] = node, nodes[node, DEPTH] + 1
                seeds[count + side] = _child_seed(seeds[node], side)
            count += 2
    return count


@inline
def _next_random(state: np.uint64) -> np.uint64:
    """The next state of Knuth's linear congruential generator. Its high bits are the good ones."""
    return state * u64(6364136223846793005) + u64(1442695040888963407)


@inline
def _random_index(random: np.uint64, length: int) -> np.uint64:
    """A number below `length`: the top 32 bits of `random`, as a fraction of 2³², times the length."""
    return ((random >> u64(32)) * u64(length)) >> u64(32)


@inline
def _draw_unused(unused: np.ndarray, random: np.uint64) -> int:
    """Swap a random entry to the front, and return it: one step of Fisher and Yates's shuffle."""
    pick = _random_index(random, len(unused))
    unused[0], unused[pick] = unused[pick], unused[0]
    return unused[0]


@inline
def _child_seed(seed: np.uint64, side: int) -> np.uint64:
    """The seed of a node's left (0) or right (1) child.

    Folding the high bits into the low ones leaves the parent's own sequence. Any shift near 32 does that, and the two
    sides have different ones.
    """
    return _next_random(seed ^ (seed >> u64(29 + side)))


@inline
def _centre(guide: np.ndarray, rows: np.ndarray, totals: np.ndarray, classic: Classic, node: int, parent: int) -> float:
    """Find a node's means, put its rows' weighted residuals into the guide, and return their sum of squares.

    A gap has the residual 0, so it favours no cut. A target that none of the rows holds keeps the parent's mean.
    Residuals add up to 0, so only the weight goes into `totals`.
    """
    squares = node_weight = 0.0
    for row in rows:
        node_weight += guide[row, WEIGHT]
        classic.row_nodes[row] = node
    totals[WEIGHT] = node_weight
    for k in range(classic.targets.shape[1]):
        total = weight = 0.0
        for i in range(len(rows)):
            known_weight = np.float64(guide[rows[i], WEIGHT]) * classic.known[rows[i], k]
            total += known_weight * classic.targets[rows[i], k]
            weight += known_weight
        mean = classic.means[node, k] = f32(total / weight) if weight else classic.means[parent, k]
        for i in range(len(rows)):
            residual = (classic.targets[rows[i], k] - mean) * classic.known[rows[i], k]
            weighted = guide[rows[i], k + 1] = guide[rows[i], WEIGHT] * residual
            squares += weighted * residual
    return squares


@inline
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


@inline
def _partition(rows: np.ndarray, column: np.ndarray, cut: float, side: np.ndarray) -> int:
    """Move the rows whose value is at most `cut` to the front, and return their number. Both sides stay shuffled."""
    left = right = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[u64(left)] = side[u64(right)] = row
        goes_left = column[row] <= cut
        left += goes_left
        right += 1 - goes_left
    for i in range(right):
        rows[u64(left + i)] = side[i]
    return left


@lean_kernel
def fill_leaves(
    nodes: np.ndarray, rows: np.ndarray, terms: np.ndarray, shrinkage: np.float32, room: np.ndarray, leaves: np.ndarray
) -> None:
    """Fill `leaves` with each leaf's mean targets, shrunk towards its ancestors' (Agarwal et al., ICML 2022).

    A row of `terms` has the weighted targets and then their weights, with 0 for an unknown target. The step from the
    mean of a node of weight n to that of its child counts n / (n + `shrinkage`).
    `room` is nodes × 3 · targets: for the sums of the terms, whose first half become means, and for the shrunk means.
    """
    for node in range(len(nodes) - 1, -1, -1):  # a leaf adds up its rows, and any other node its two children
        left = nodes[node, LEFT]
        first, stop = (left, left + 2) if left else (nodes[node, START], nodes[node, STOP])
        parts = room if left else terms
        for k in range(terms.shape[1]):
            room[node, k] = 0
        for i in range(first, stop):
            part = i if left else rows[i]
            for k in range(terms.shape[1]):
                room[node, k] += parts[part, k]

    targets, leaf = u64(leaves.shape[1]), 0
    weight, shrunk = targets, targets + targets  # where those columns of `room` start
    for k in range(targets):
        room[0, shrunk + k] = room[0, k] = room[0, k] / (room[0, weight + k] + _TINY_WEIGHT)
    for node in range(len(nodes)):
        if node:
            parent = nodes[node, PARENT]
            for k in range(targets):
                parent_mean, parent_weight = room[parent, k], room[parent, weight + k]
                total = room[node, k] + _TINY_WEIGHT * parent_mean  # a node without this target inherits its mean
                mean = room[node, k] = total / (room[node, weight + k] + _TINY_WEIGHT)
                share = parent_weight / (parent_weight + shrinkage + _TINY_WEIGHT)
                room[node, shrunk + k] = room[parent, shrunk + k] + share * (mean - parent_mean)
        if not nodes[node, LEFT]:
            for k in range(targets):
                leaves[leaf, k] = room[node, shrunk + k]
            leaf += 1

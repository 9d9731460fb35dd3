"""Rankings as preferences between pairs of labels, and the one ranking that sums those up."""

import numpy as np

from sgpnn_cli.rankings.blocks import row_blocks

_PENALTY = 0.01  # in comparisons: enough to keep a label that never lost finite, and too little to outvote one
_MAX_STEPS = 50
_CACHED_CELLS = 1 << 17  # that stay in the processor's fastest cache


def logistic(margins: np.ndarray) -> np.ndarray:
    """1 / (1 + e^−x) through tanh, which NumPy vectorises."""
    return 0.5 + 0.5 * np.tanh(0.5 * margins)


def pair_signs(ranks: np.ndarray, first: np.ndarray | int, second: np.ndarray | int) -> np.ndarray:
    """Rows × pairs, in float32: 1 where `first` precedes `second`, −1 where it follows, 0 if tied, NaN if unranked.

    >>> pair_signs(np.array([[1, 2, 2, np.nan]]), np.array([0, 1, 1, 2]), np.array([1, 0, 2, 3]))
    array([[ 1., -1.,  0., nan]], dtype=float32)
    """
    signs = np.empty((len(ranks), *np.shape(first)), np.float32)
    for rows in row_blocks(len(ranks), np.size(first)):
        block = ranks[rows]
        signs[rows] = np.sign(block[:, second] - block[:, first])
    return signs


def pair_wins(ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Labels × labels: the weight of the rows that put label i strictly before label j.

    A label costs nothing in a row where it is unranked or last, so few ranked labels or a short top list are quick.
    """
    weights = np.ones(len(ranks)) if weights is None else weights
    ranks = ranks.astype(np.float32)
    winning = np.ascontiguousarray((ranks < np.fmax.reduce(ranks, axis=1, keepdims=True)).T)
    wins = np.zeros((ranks.shape[1],) * 2)
    for label, rows in enumerate(map(np.flatnonzero, winning)):
        for some in row_blocks(len(rows), ranks.shape[1], _CACHED_CELLS):
            part = rows[some]
            block = ranks[part]
            wins[label] += weights[part] @ (block[:, label, None] < block)
    return wins


def strengths(wins: np.ndarray, penalty: float | None = None) -> np.ndarray:
    """Bradley and Terry's strengths s, with P(i before j) = logistic(s_i − s_j), by Newton's method.

    They allow for whom a label met. Where every row ranks every label, their order is the Borda count's. A label that
    was never compared gets 0, the mean. `penalty` · |s|² / 2 shrinks them; by default it only keeps them finite.
    """
    winner, loser = np.nonzero(wins)
    counts, labels = wins[winner, loser], len(wins)
    ridge = (_PENALTY * counts.min(initial=1) if penalty is None else penalty) + 1e-12 * counts.sum()

    def loss(s: np.ndarray) -> float:
        margins = s[loser] - s[winner]  # np.logaddexp is not vectorised
        return counts @ (np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins)))) + ridge * (s @ s) / 2

    s = np.zeros(labels)
    current = loss(s)
    for _ in range(_MAX_STEPS):
        upset = logistic(s[loser] - s[winner])
        slope = np.bincount(loser, counts * upset, labels) - np.bincount(winner, counts * upset, labels) + ridge * s
        links = np.zeros_like(wins, float)
        links[winner, loser] = counts * upset * (1 - upset)
        links = links + links.T
        step = np.linalg.solve(np.diag(links.sum(axis=1) + ridge) - links, slope)
        if np.abs(step).max() < 1e-4:
            return s - step
        while (lower := loss(s - step)) > current:
            step /= 2
        s, current = s - step, lower
    return s


def win_chances(wins: np.ndarray, strength: np.ndarray | None = None) -> np.ndarray:
    """Labels × labels: P(i before j, if they differ), from the pair's own rows and one more that follows `strengths`.

    So a pair that no row orders gets what the other pairs imply.
    """
    s = strengths(wins) if strength is None else strength
    return (wins + logistic(s[:, None] - s)) / (wins + wins.T + 1)


def tie_chances(ranks: np.ndarray, weights: np.ndarray | None, wins: np.ndarray) -> np.ndarray:
    """Labels × labels: P(i ties with j), from the pair's own rows and one more that ties as often as all pairs do."""
    known = (~np.isnan(ranks)).astype(float)
    both = (known.T if weights is None else known.T * weights) @ known
    np.fill_diagonal(both, 0)
    tied = (both - wins - wins.T).clip(0)
    return (tied + tied.sum() / (both.sum() or 1)) / (both + 1)


def before_chances(ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Labels × labels: P(i strictly before j) in a new row."""
    wins = pair_wins(ranks, weights)
    return win_chances(wins) * (1 - tie_chances(ranks, weights, wins))


def consensus(ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Dense ranks that sum up the pairs that the rows order. An unranked label counts for nothing.

    >>> consensus(np.array([[1, 2, np.nan], [np.nan, 1, 2]]), np.array([1.0, 3.0]))
    array([1., 2., 3.])
    """
    wins = pair_wins(ranks, weights)
    return majority_order(wins, strengths(wins))


def majority_order(wins: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Dense ranks by `strength`, mended until no label stands directly behind one that it beats more often than not.

    That is the local Kemenisation of Dwork, Kumar, Naor and Sivakumar (2001). Labels that nothing separates tie.
    """
    s, beats = strength.round(7), wins > wins.T
    order: list[int] = []
    for label in np.argsort(-s, kind="stable").tolist():
        place = len(order)
        while place and beats[label, order[place - 1]]:
            place -= 1
        order.insert(place, label)
    places = np.ones(len(order))
    places[order[1:]] += np.cumsum((np.diff(s[order]) != 0) | beats[order[:-1], order[1:]])
    return places

"""Exact nearest neighbours, from an index of plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sgpnn_cli.compiled import kernel

_BLOCK = 128


@dataclass
class NeighbourIndex:
    """The leaves of a k-d tree: blocks of nearby rows, each inside a box that lets a query skip it."""

    points: np.ndarray  # block × feature × place
    rows: np.ndarray  # block × place: the training row, or -1 past the last one
    low: np.ndarray  # feature × block
    high: np.ndarray

    @classmethod
    def build(cls, X: np.ndarray) -> Self:
        columns = np.array(X.T, np.float32, order="C")
        rows = np.append(_kd_order(columns), np.full(-len(X) % _BLOCK, -1)).reshape(-1, _BLOCK)
        points = columns[:, np.where(rows < 0, rows[-1, 0], rows)]
        low, high = (np.ascontiguousarray(edge) for edge in (points.min(axis=2), points.max(axis=2)))
        return cls(np.ascontiguousarray(points.transpose(1, 0, 2)), rows, low, high)

    def query(
        self, X: np.ndarray, k: int, groups: tuple[np.ndarray, np.ndarray] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The Euclidean distances and rows of each query's k nearest, nearest first. Ties go to the earlier row.

        With `groups`, those of the queries and of the rows, a query passes over the rows of its own group.
        """
        squares, found = np.full((len(X), k), np.inf, np.float32), np.zeros((len(X), k), np.int64)
        query_groups, point_groups = (np.array(part, np.int64) for part in groups or ((), ()))
        X = np.require(X, np.float32, ["C", "W"])
        _query(X, query_groups, point_groups, self.points, self.rows, self.low, self.high, squares, found)
        return np.sqrt(squares), found


def _kd_order(columns: np.ndarray) -> np.ndarray:
    """Rows in the order left by halving them, in whole blocks, along their widest feature again and again."""
    order = np.arange(columns.shape[1])
    waiting = [order]
    while waiting:
        rows = waiting.pop()
        if len(rows) > _BLOCK:
            sample = columns[:, rows[:: len(rows) // 32]]
            middle = -(-len(rows) // _BLOCK) // 2 * _BLOCK
            rows[:] = rows[np.argpartition(columns[sample.var(axis=1).argmax(), rows], middle)]
            waiting += [rows[:middle], rows[middle:]]
    return order


@kernel
def _query(
    X: np.ndarray,
    query_groups: np.ndarray,
    row_groups: np.ndarray,
    points: np.ndarray,
    rows: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    nearest: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fill `nearest` and `found`, queries × k, with the least squared distances in rising order, and their rows."""
    blocks, features, places = points.shape
    k = nearest.shape[1]
    bounds, squares = np.empty(blocks, np.float32), np.empty(places, np.float32)
    for q in range(len(X)):
        bounds[:] = 0  # the squared distance to each box, which no row in it can beat
        for f in range(features):
            x = X[q, f]
            for block in range(blocks):
                gap = max(low[f, block] - x, x - high[f, block], np.float32(0))
                bounds[block] += gap * gap
        worst, home = np.float32(np.inf), int(np.argmin(bounds))
        for turn in range(1 << int(np.ceil(np.log2(blocks)))):
            block = home ^ turn  # outwards from the nearest block: its sibling, then its cousins
            if block >= blocks or bounds[block] * np.float32(0.9999) > worst:  # the factor allows for rounding
                continue
            squares[:] = 0
            for f in range(features):
                x = X[q, f]
                for place in range(places):
                    gap = points[block, f, place] - x
                    squares[place] += gap * gap
            for place in range(places):
                square, row, at = squares[place], rows[block, place], k
                if square > worst or row < 0 or (len(row_groups) and row_groups[row] == query_groups[q]):
                    continue
                # Insert it, and move those that are further away one place back.
                while at and (nearest[q, at - 1] > square or (nearest[q, at - 1] == square and found[q, at - 1] > row)):
                    at -= 1
                    if at + 1 < k:
                        nearest[q, at + 1], found[q, at + 1] = nearest[q, at], found[q, at]
                if at < k:
                    nearest[q, at], found[q, at] = square, row
                    worst = nearest[q, k - 1]

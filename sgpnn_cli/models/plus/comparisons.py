"""Rankings as lists of comparisons, so that work follows the pairs that rows order and not the square of the labels."""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.rankings.forms import ranked_count

_USUAL_SLOTS = 512  # per row; more only where there are over 128 labels
_MOST_CELLS = 48_000_000  # rows × slots
_LEAST_SLOTS = 16
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Comparisons:
    """Strict preferences: rows × slots of column numbers. An empty slot has one column on both sides."""

    winners: np.ndarray
    losers: np.ndarray
    counts: np.ndarray  # the pairs that each row orders; where they exceed the slots, those hold an even sample

    def shares(self, rows: np.ndarray, slots: int) -> np.ndarray:
        """Each comparison's share of its row, among the first slots."""
        filled = self.winners[rows, :slots] != self.losers[rows, :slots]
        return filled / filled.sum(axis=1, keepdims=True, dtype=np.float32).clip(1)


def _index_type(columns: int) -> type[np.unsignedinteger]:
    return np.uint16 if columns < 1 << 16 else np.uint32


def within(ranks: np.ndarray, rng: np.random.Generator) -> Comparisons:
    """The pairs that each row of canonical ranks orders."""
    rows, labels = ranks.shape
    step = max(1, _BLOCK_CELLS // labels)
    counts = np.concatenate([_beaten(ranks[at : at + step])[1].sum(axis=1) for at in range(0, rows, step)])
    slots = int(min(counts.max(), max(_USUAL_SLOTS, 4 * labels), max(_MOST_CELLS // rows, _LEAST_SLOTS))) or 1
    winners, losers = np.zeros((2, rows, slots), _index_type(labels))
    step = max(1, _BLOCK_CELLS // max(labels, slots))
    for start in range(0, rows, step):
        at = slice(start, start + step)
        order, beaten = _beaten(ranks[at])
        total = counts[at, None]
        # Number all pairs of the block, winner by winner, and take evenly spaced ones from each row.
        picked = ((np.arange(slots) + rng.random(total.shape)) * np.maximum(total / slots, 1)).astype(np.int64)
        filled = picked < total
        ends = np.cumsum(beaten)
        pair = (picked + np.cumsum(total)[:, None] - total)[filled]
        winner = np.searchsorted(ends, pair, side="right")
        row = winner // labels
        ranked = ranked_count(ranks[at])
        winners[at][filled] = order.ravel()[winner]
        losers[at][filled] = order[row, ranked[row] - (ends[winner] - pair)]
        mixed = rng.permuted(np.broadcast_to(np.arange(slots), filled.shape), axis=1)
        winners[at], losers[at] = (np.take_along_axis(side[at], mixed, 1) for side in (winners, losers))
    return Comparisons(winners, losers, counts)


def _beaten(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's labels from best to worst, and how many labels each of those beats."""
    rows, labels = ranks.shape
    order = np.argsort(ranks, axis=1, kind="stable")
    place = np.nan_to_num(np.take_along_axis(ranks, order, 1)).astype(np.int64)  # 0 is unranked
    sizes = np.bincount((place + (labels + 1) * np.arange(rows)[:, None]).ravel(), minlength=rows * (labels + 1))
    up_to = sizes.reshape(rows, -1).cumsum(axis=1)
    return order, (labels - np.take_along_axis(up_to, place, 1)) * (place > 0)


def against_first(answers: np.ndarray, rng: np.random.Generator) -> Comparisons:
    """Yes-or-no questions as comparisons: column k + 1 beats column 0 where answer k is 1, and loses where it is −1."""
    rows, questions = answers.shape
    if not questions:
        empty = np.zeros((rows, 1), np.uint16)
        return Comparisons(empty, empty, np.zeros(rows, int))
    slots = min(questions, _USUAL_SLOTS, max(_MOST_CELLS // rows, _LEAST_SLOTS))
    cycle = rng.permutation(questions).astype(_index_type(questions + 1))
    asked = cycle[(rng.integers(questions, size=(rows, 1)) + np.arange(slots)) % questions]
    given = np.take_along_axis(answers, asked, 1)
    return Comparisons((asked + 1) * (given > 0), (asked + 1) * (given < 0), np.count_nonzero(answers, axis=1))

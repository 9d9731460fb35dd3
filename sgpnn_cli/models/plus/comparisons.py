"""Rankings as lists of comparisons, so that work follows the pairs that rows order and not the square of the labels."""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.blocks import by_blocks
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.forms import ranked_count

_USUAL_SLOTS = 512  # comparisons that a row keeps: all those of 32 labels
_SLOTS_PER_LABEL = 4  # where that is more, so that each of very many labels still appears in every row
_MOST_CELLS = 48_000_000  # rows × slots, or about 200 MB
_LEAST_SLOTS = 16  # however many the rows


@dataclass(frozen=True)
class Comparisons:
    """Strict preferences, as rows × slots of label numbers. An empty slot has the same label on both sides."""

    winners: np.ndarray
    losers: np.ndarray
    counts: np.ndarray  # the pairs that each row orders; where they exceed the slots, those hold an even sample

    def shares(self, rows: np.ndarray, slots: int) -> np.ndarray:
        """Rows × the first `slots`: each comparison's share of its row, and 0 for an empty slot."""
        filled = self.winners[rows, :slots] != self.losers[rows, :slots]
        return filled / filled.sum(axis=1, keepdims=True, dtype=np.float32).clip(1)


def of_rankings(ranks: np.ndarray, rng: np.random.Generator) -> Comparisons:
    """The pairs that each row of canonical ranks orders, in a random order."""
    rows, labels = ranks.shape
    counts = by_blocks(lambda block: _labels_beaten(block)[1].sum(axis=1), ranks, labels)
    wanted = min(int(counts.max()), max(_USUAL_SLOTS, _SLOTS_PER_LABEL * labels))
    slots = max(min(wanted, _affordable_slots(rows)), 1)
    winners, losers = np.zeros((2, rows, slots), _index_type(labels))
    for block in row_blocks(rows, max(labels, slots)):
        winners[block], losers[block] = _sampled_pairs(ranks[block], slots, rng)
    return Comparisons(winners, losers, counts)


def of_answers(answers: np.ndarray, rng: np.random.Generator) -> Comparisons:
    """Yes-or-no questions as comparisons: label k + 1 beats label 0 where answer k is 1, and loses where it is −1."""
    rows, questions = answers.shape
    if not questions:
        empty = np.zeros((rows, 1), np.uint16)
        return Comparisons(empty, empty, np.zeros(rows, int))
    slots = min(questions, _USUAL_SLOTS, _affordable_slots(rows))
    shuffled = rng.permutation(questions).astype(_index_type(questions + 1))
    starts = rng.integers(questions, size=(rows, 1))
    asked = shuffled[(starts + np.arange(slots)) % questions]
    given = np.take_along_axis(answers, asked, 1)
    return Comparisons((asked + 1) * (given > 0), (asked + 1) * (given < 0), np.count_nonzero(answers, axis=1))


def _affordable_slots(rows: int) -> int:
    return max(_MOST_CELLS // rows, _LEAST_SLOTS)


def _index_type(labels: int) -> type[np.unsignedinteger]:
    return np.uint16 if labels < 1 << 16 else np.uint32


def _labels_beaten(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays of rows × places: each row's labels from best to worst, and how many labels each of those beats."""
    rows, labels = ranks.shape
    order = np.argsort(ranks, axis=1, kind="stable")
    sorted_ranks = np.nan_to_num(np.take_along_axis(ranks, order, 1)).astype(np.int64)  # 0 is unranked
    row_and_rank = sorted_ranks + (labels + 1) * np.arange(rows)[:, None]
    with_rank = np.bincount(row_and_rank.ravel(), minlength=rows * (labels + 1)).reshape(rows, -1)
    not_beaten = np.take_along_axis(with_rank.cumsum(axis=1), sorted_ranks, 1)  # unranked, better or tied
    return order, (labels - not_beaten) * (sorted_ranks > 0)


def _sampled_pairs(ranks: np.ndarray, slots: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows × slots of winners and of losers: all of a row's pairs, or evenly spaced ones where they do not fit.

    The pairs are never listed. They are numbered row by row and winner by winner, and a number is turned into its pair.
    """
    order, beaten = _labels_beaten(ranks)
    row_pairs = beaten.sum(axis=1, keepdims=True)
    spacing = np.maximum(row_pairs / slots, 1)
    number_in_row = ((np.arange(slots) + rng.random(row_pairs.shape)) * spacing).astype(np.int64)
    filled = number_in_row < row_pairs
    row_starts = np.cumsum(row_pairs)[:, None] - row_pairs
    numbers = (row_starts + number_in_row)[filled]

    winner_ends = np.cumsum(beaten)  # over all rows: the number after each winner's last pair
    winner_cell = np.searchsorted(winner_ends, numbers, side="right")
    row, winner_place = np.divmod(winner_cell, ranks.shape[1])
    # The labels that a winner beats are the last ranked ones of its row.
    loser_place = ranked_count(ranks)[row] - (winner_ends[winner_cell] - numbers)
    winners, losers = np.zeros((2, *filled.shape), order.dtype)
    winners[filled], losers[filled] = order[row, winner_place], order[row, loser_place]

    # A reader may take only some of the slots, and must not get just the pairs of the first winners.
    shuffle = rng.permuted(np.broadcast_to(np.arange(slots), filled.shape), axis=1)
    return np.take_along_axis(winners, shuffle, 1), np.take_along_axis(losers, shuffle, 1)

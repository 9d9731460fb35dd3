"""Rankings and scores as lists of cells, where a cell is one label in one row, and a list is one id's one answer."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Answers:
    """Cells, sorted by id and list. Ids are numbered from 0, and the cells of a list share their number in `lists`.

    A list of scores has its row's measured cells. A ranking is a list of picks, best first: each `answered` cell was
    picked from those that do not beat it. A list with the sign −1 runs worst first, and picks by negated utilities.
    """

    ids: np.ndarray
    lists: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    values: np.ndarray  # the score, or minus the cell's signed rank: higher is picked earlier
    signs: np.ndarray
    answered: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, cells: np.ndarray) -> "Answers":
        return Answers(*(getattr(self, field.name)[cells] for field in fields(self)))

    def grids(self, most_cells: int, most_ids: int) -> Iterator[np.ndarray]:
        """Yield the cells' numbers as arrays of ids × lists × places, padded with −1.

        Ids share an array where their numbers of lists and their longest lists are within a factor of two.
        """
        if not len(self):
            return
        list_starts, lengths = runs(self.lists)
        first_lists, list_counts = runs(self.ids[list_starts])
        longest = np.maximum.reduceat(lengths, first_lists)
        size_classes = 64 * np.ceil(np.log2(list_counts)) + np.ceil(np.log2(longest))
        for size_class in np.unique(size_classes):
            alike = np.flatnonzero(size_classes == size_class)
            slots, places = np.arange(list_counts[alike].max()), np.arange(longest[alike].max())
            step = max(1, min(most_ids, most_cells // (len(slots) * len(places))))
            for start in range(0, len(alike), step):
                ids = alike[start : start + step, None]
                has_list = slots < list_counts[ids]
                lists = np.where(has_list, first_lists[ids] + slots, 0)[:, :, None]
                yield np.where(has_list[:, :, None] & (places < lengths[lists]), list_starts[lists] + places, -1)


def runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts, and its length."""
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]][: len(values)])
    return starts, np.r_[starts[1:], len(values)][: len(starts)] - starts


def read_answers(table: np.ndarray, subgroups: np.ndarray, ids: np.ndarray, scored: bool) -> Answers:
    """The answers in rows × labels of scores, or else of ranks, with NaN for unknown. Each label has its subgroup."""
    rows, labels = np.nonzero(~np.isnan(table))
    values = table[rows, labels] if scored else -table[rows, labels]
    lists = rows * (subgroups[-1] + 1) + subgroups[labels]
    answers = Answers(ids[rows], lists, rows, labels, values, np.ones(len(rows)), np.ones(len(rows), bool))
    answers = _best_first(answers)
    return answers if scored or not len(answers) else _as_picks(answers)


def _best_first(answers: Answers) -> Answers:
    return answers.take(np.lexsort((-answers.values, answers.lists, answers.ids)))


def _as_picks(rankings: Answers) -> Answers:
    """Each ranking as picks from both ends, up to its largest tie, whose labels are merely left over.

    So a top-k list is k picks, and a best and a worst are one pick each way, as MaxDiff studies model them.
    """
    starts, lengths = runs(rankings.lists)
    ranking = np.repeat(np.arange(len(starts)), lengths)
    tie_sizes = runs(ranking * (1 - rankings.values.min()) + rankings.values)[1]
    tie_size = np.repeat(tie_sizes, tie_sizes)
    is_largest = tie_size == np.maximum.reduceat(tie_size, starts)[ranking]
    left_over = np.minimum.reduceat(np.where(is_largest, rankings.values, np.inf), starts)[ranking]
    above, below = rankings.values > left_over, rankings.values < left_over

    forward = np.flatnonzero(above[starts][ranking])
    backward = np.flatnonzero(below[starts + lengths - 1][ranking] & ~above)
    cells = rankings.take(np.r_[forward, backward])
    signs = np.repeat([1.0, -1.0], [len(forward), len(backward)])
    lists = 2 * cells.lists + (signs < 0)
    answered = np.r_[above[forward], below[backward]]
    picks = Answers(cells.ids, lists, cells.rows, cells.labels, signs * cells.values, signs, answered)
    return _best_first(picks) if len(backward) else picks

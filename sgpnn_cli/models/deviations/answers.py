"""Rankings and scores as lists of cells. A cell is one label in one row, and a list is one row's one answer."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np


@dataclass(frozen=True)
class Answers:
    """Cells, sorted by unit and list. A unit is the rows that share their coefficients: see `nesting`.

    A list of scores has the measured cells of one row and subgroup. A ranking is a list of picks, best first: each
    `answered` cell was picked from those that do not beat it. A list with the sign −1 runs worst first, and picks by
    negated utilities.
    """

    units: np.ndarray
    lists: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    values: np.ndarray  # the score, or minus the rank times the sign: it falls along a list
    signs: np.ndarray
    answered: np.ndarray

    def __len__(self) -> int:
        return len(self.units)

    @property
    def picks_only(self) -> bool:
        """Whether no list answers more than its first place."""
        return not (self.answered[1:] & (self.lists[1:] == self.lists[:-1])).any()

    def take(self, cells: np.ndarray) -> "Answers":
        return Answers(*(getattr(self, field.name)[cells] for field in fields(self)))

    def renumbered(self) -> tuple["Answers", np.ndarray]:
        """The answers with their units numbered from 0 without gaps, and the first row of each."""
        starts, lengths = _runs(self.units)
        return replace(self, units=np.repeat(np.arange(len(starts)), lengths)), self.rows[starts]

    def grids(self, most_cells: int, most_units: int) -> Iterator[np.ndarray]:
        """Yield the cells' numbers as arrays of units × lists × places, padded with −1.

        Units share an array where their numbers of lists, and their longest lists, are within a factor of two.
        """
        if not len(self):
            return
        list_starts, lengths = _runs(self.lists)
        first_lists, list_counts = _runs(self.units[list_starts])
        longest = np.maximum.reduceat(lengths, first_lists)
        size_classes = np.ceil(np.log2(list_counts)) + 1j * np.ceil(np.log2(longest))  # a pair that can be sorted
        for size_class in np.unique(size_classes):
            alike = np.flatnonzero(size_classes == size_class)
            slots, places = np.arange(list_counts[alike].max()), np.arange(longest[alike].max())
            step = max(1, min(most_units, most_cells // (len(slots) * len(places))))
            for start in range(0, len(alike), step):
                units = alike[start : start + step, None]
                has_list = slots < list_counts[units]
                lists = np.where(has_list, first_lists[units] + slots, 0)[:, :, None]
                yield np.where(has_list[:, :, None] & (places < lengths[lists]), list_starts[lists] + places, -1)


def read_cells(table: np.ndarray, subgroups: np.ndarray, units: np.ndarray) -> Answers:
    """The known cells of rows × labels, where higher is better. Each label has its subgroup, and each row its unit."""
    rows, labels = np.nonzero(~np.isnan(table))
    lists = rows * (subgroups[-1] + 1) + subgroups[labels]
    ones = np.ones(len(rows))
    return _sorted(Answers(units[rows], lists, rows, labels, table[rows, labels], ones, ones > 0))


def as_picks(rankings: Answers) -> Answers:
    """Each ranking as picks from both ends, up to its largest tie, whose labels are merely left over.

    So a top-k list is k picks, and a best and a worst are one pick each way, as MaxDiff studies model them.
    """
    if not len(rankings):
        return rankings
    starts, lengths = _runs(rankings.lists)
    ranking = np.repeat(np.arange(len(starts)), lengths)
    tie_sizes = _runs(rankings.lists, rankings.values)[1]
    tie_size = np.repeat(tie_sizes, tie_sizes)
    is_largest = tie_size == np.maximum.reduceat(tie_size, starts)[ranking]
    left_over = np.minimum.reduceat(np.where(is_largest, rankings.values, np.inf), starts)[ranking]
    above, below = rankings.values > left_over, rankings.values < left_over

    forward = np.flatnonzero(above[starts][ranking])
    backward = np.flatnonzero(below[starts + lengths - 1][ranking] & ~above)
    cells = rankings.take(np.concatenate([forward, backward]))
    signs = np.repeat([1.0, -1.0], [len(forward), len(backward)])
    lists = 2 * cells.lists + (signs < 0)
    answered = np.concatenate([above[forward], below[backward]])
    picks = Answers(cells.units, lists, cells.rows, cells.labels, signs * cells.values, signs, answered)
    return _sorted(picks) if len(backward) else picks


def _sorted(answers: Answers) -> Answers:
    return answers.take(np.lexsort((-answers.values, answers.lists, answers.units)))


def _runs(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal keys starts, and its length."""
    is_edge = np.ones(len(keys[0]) + 1, bool)
    is_edge[1:-1] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    edges = np.flatnonzero(is_edge)
    return edges[:-1], edges[1:] - edges[:-1]

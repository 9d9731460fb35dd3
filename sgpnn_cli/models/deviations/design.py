"""The directions in which ids can deviate. A cell's utility is its row of the design times its unit's coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sgpnn_cli.models.deviations.answers import Answers
from sgpnn_cli.rankings.offers import Lines

_BATCH_NUMBERS = 1 << 21  # held at a time, in one array


@dataclass
class Design:
    """What a label and a line feature add to each column of the design. Column 0 is the base forecast itself.

    `labels` has a row for each of training's labels, in subgroups of `widths`, and then a row per subgroup for the
    labels that training did not have. `attributes` has a row for each encoded line feature.
    """

    widths: tuple[int, ...]
    labels: np.ndarray
    attributes: np.ndarray

    @property
    def size(self) -> int:
        return self.labels.shape[1]

    def of_labels(self, widths: Sequence[int]) -> np.ndarray:
        """Labels × columns, for subgroups that may be wider than training's."""
        blocks, start = [], 0
        for subgroup, (trained, width) in enumerate(zip(self.widths, widths, strict=True)):
            places = np.arange(width)
            blocks.append(np.where(places < trained, start + places, sum(self.widths) + subgroup))
            start += trained
        return self.labels[np.concatenate(blocks)]


@dataclass(frozen=True)
class DesignRows:
    """What the design needs of some rows: rows × labels of the `base` forecast, and their lines."""

    base: np.ndarray
    widths: tuple[int, ...]
    lines: Lines | None

    @property
    def subgroups(self) -> np.ndarray:
        """Each label's subgroup."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    def attributes(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The line features of cells that are on offer, along a further axis."""
        if self.lines is None:
            return np.zeros((*rows.shape, 0))
        cells, lines = self._lines_by_cell
        return self.lines.values[lines[np.searchsorted(cells, rows * self.base.shape[1] + labels)]]

    def design(self, design: Design, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The design's row for each of some cells that are on offer, along a further axis."""
        result = design.of_labels(self.widths)[labels]
        if len(design.attributes):
            result += self.attributes(rows, labels) @ design.attributes
        result[..., 0] = self.base[rows, labels]
        return result

    @cached_property
    def _lines_by_cell(self) -> tuple[np.ndarray, np.ndarray]:
        """The flat numbers of the cells that have a line, in rising order, and those lines."""
        assert self.lines is not None
        cells = self.lines.rows.astype(np.int64) * self.base.shape[1] + self.lines.labels
        lines = np.argsort(cells, kind="stable")
        return cells[lines], lines


@dataclass(frozen=True)
class Batch:
    """Some units' answers, as arrays of units × lists × places. `cells` are their numbers in `Answers`, or −1."""

    units: np.ndarray
    cells: np.ndarray
    values: np.ndarray
    answered: np.ndarray
    design: np.ndarray  # with the design's columns along a further axis, and 0 where there is no cell

    @cached_property
    def present(self) -> np.ndarray:
        return self.cells >= 0

    @cached_property
    def opens_tie(self) -> np.ndarray:
        """The cells that differ from the one before them. A cell that ties with no other is a tie of one."""
        return np.diff(self.values, prepend=np.inf) != 0

    @property
    def flat_design(self) -> np.ndarray:
        """Units × cells × columns."""
        return self.design.reshape(len(self.units), -1, self.design.shape[3])

    @cached_property
    def transposed_design(self) -> np.ndarray:
        """Units × columns × cells, as a copy, since products with a transposed view are slow."""
        return self.flat_design.mT.copy()

    def utilities(self, draws: np.ndarray) -> np.ndarray:
        """Units × draws × lists × places, from units × draws × coefficients."""
        return (draws @ self.transposed_design).reshape(len(self.units), -1, *self.cells.shape[1:])

    def mean_utilities(self, coefficients: np.ndarray) -> np.ndarray:
        """Units × lists × places, from units × coefficients."""
        return self.utilities(coefficients[:, None])[:, 0]

    def repeated(self, times: int) -> "Batch":
        """Each unit u several times over, as the units u · times, u · times + 1, and so on."""
        units = (self.units[:, None] * times + np.arange(times)).ravel()
        arrays = (self.cells, self.values, self.answered, self.design)
        return Batch(units, *(array.repeat(times, axis=0) for array in arrays))


def batches(answers: Answers, rows: DesignRows, design: Design, centred: bool, draws: int = 16) -> Iterator[Batch]:
    """Yield all the answers, in batches that leave room for that many `draws` of each cell.

    Rankings are `centred` within each list, since only the differences of their utilities count.
    """
    for cells in answers.grids(_BATCH_NUMBERS // max(design.size, draws), _BATCH_NUMBERS // design.size**2):
        present = cells >= 0
        columns = rows.design(design, answers.rows[cells], answers.labels[cells])
        columns *= (answers.signs[cells] * present)[..., None]
        if centred:
            shares = present / np.maximum(present.sum(axis=2, keepdims=True), 1)
            columns -= present[..., None] * (shares[:, :, None] @ columns)
        units = answers.units[cells[:, 0, 0]]
        yield Batch(units, cells, answers.values[cells], answers.answered[cells] & present, columns)

"""The tables that `predict` gives: a rank per label, a shortlist, or a line per row and label."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import Subgroup, label_columns
from sgpnn_cli.training.new_blocks import FileLines

_DECIMALS = 3  # of a confidence, and of a chance in a shortlist
_DIGITS = 6  # of an expected score, which may be of any size, and of the chances that are added up to shares
_NOT_OFFERED = np.iinfo(np.int64).max  # sorts after every rank

Column = tuple[str, Any]


@dataclass(frozen=True)
class Predicted:
    """Some rows' ids and keys, and their prediction. `scored` says which subgroups have scores or costs."""

    subgroups: Sequence[Subgroup]
    scored: Sequence[bool]
    echo: Mapping[str, Any]
    prediction: Prediction

    @property
    def ranks(self) -> np.ndarray:
        assert self.prediction.ranks is not None
        return self.prediction.ranks

    @property
    def sizes(self) -> list[int]:
        return [len(group.labels) for group in self.subgroups]

    def rankings(self) -> Iterator[tuple[int, Subgroup, slice]]:
        """The number and the columns of each subgroup that is no ordinal target."""
        for index, (group, at) in enumerate(zip(self.subgroups, slices(self.sizes), strict=True)):
            if not group.levels:
                yield index, group, at

    def prefix(self, group: Subgroup) -> str:
        return f"{group.name}." if len(self.subgroups) > 1 else ""


def wide_table(predicted: Predicted, top: int | None = None) -> pd.DataFrame:
    """Ids and keys; a rank per label and an ordering per subgroup, or else the `top` labels; and the expected tau."""
    names = label_columns(predicted.subgroups)
    per_label: dict[str, Any] = {}
    for group, at in zip(predicted.subgroups, slices(predicted.sizes), strict=True):
        ranks = predicted.ranks[:, at]
        if group.levels:
            per_label[names[at.start]] = np.array(group.levels, object)[ranks[:, 0] - 1]
        elif not top:
            per_label.update(zip(names[at], _rank_columns(ranks), strict=True))

    further: list[Column] = []
    for index, group, at in predicted.rankings():
        if top:
            further += _shortlist(predicted, index, at, top)
        else:
            further.append((group.name, _orderings(predicted.ranks[:, at], group.labels)))
    if (confidence := predicted.prediction.confidence) is not None:
        for index, group, _ in predicted.rankings():
            further.append((f"{predicted.prefix(group)}expected_tau", _rounded(confidence[:, index])))

    taken = set(names)
    echo = _named_apart(list(predicted.echo.items()), taken)
    return pd.DataFrame(echo | per_label | _named_apart(further, taken))


def long_table(predicted: Predicted, rows: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    """A line for each of the cells (`rows`, `labels`). An ordinal target has its level as its label."""
    prediction, subgroups = predicted.prediction, predicted.subgroups
    subgroup_of = np.repeat(np.arange(len(subgroups)), predicted.sizes)[labels]
    ranks = predicted.ranks[rows, labels]
    names = np.array([label for group in subgroups for label in group.labels], object)[labels]
    for index, group in enumerate(subgroups):
        if group.levels:
            lines = subgroup_of == index
            names[lines] = np.array(group.levels, object)[ranks[lines] - 1]
            ranks[lines] = 1

    columns: dict[str, np.ndarray] = {}
    if len(subgroups) > 1:
        columns["subgroup"] = np.array([group.name for group in subgroups], object)[subgroup_of]
    if not all(group.nameless for group in subgroups):
        columns["label"] = names
    columns["rank"] = ranks
    first = prediction.first
    columns["chance"] = np.full(len(rows), np.nan) if first is None else _significant(first[rows, labels])
    columns |= _expected_values(predicted, rows, labels, subgroup_of)
    if prediction.confidence is not None:
        columns["expected_tau"] = _rounded(prediction.confidence[rows, subgroup_of])
    echo = _named_apart([(name, cells[rows]) for name, cells in predicted.echo.items()], set(columns))
    return pd.DataFrame(echo | columns)


def cells_by_rank(predicted: Predicted, top: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The rows and labels of all that is on offer, or of the `top` labels: row by row, the best first."""
    kept = predicted.ranks > 0
    if top:
        for _, _, at in predicted.rankings():
            kept[:, at] &= predicted.ranks[:, at] <= top
    rows, labels = np.nonzero(kept)
    subgroup_of = np.repeat(np.arange(len(predicted.subgroups)), predicted.sizes)[labels]
    order = np.lexsort((predicted.ranks[rows, labels], subgroup_of, rows))
    return rows[order], labels[order]


def cells_of_lines(predicted: Predicted, lines: FileLines, batch: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, labels and positions in a long file of all that is on offer. `batch` says which rows were predicted.

    Each line of the file gives a cell in each subgroup. A cell without a line follows the last line of its row.
    """
    in_batch = (lines.rows >= batch.start) & (lines.rows < batch.stop) & (lines.labels < min(predicted.sizes))
    starts = np.array([at.start for at in slices(predicted.sizes)])
    rows = np.repeat(lines.rows[in_batch] - batch.start, len(starts))
    labels = (lines.labels[in_batch, None] + starts).ravel()
    positions = np.repeat(lines.positions[in_batch], len(starts))

    without_line = predicted.ranks > 0
    without_line[rows, labels] = False
    more_rows, more_labels = np.nonzero(without_line)
    last_positions = np.zeros(len(without_line), int)
    np.maximum.at(last_positions, rows, positions)

    on_offer = predicted.ranks[rows, labels] > 0
    return (
        np.append(rows[on_offer], more_rows),
        np.append(labels[on_offer], more_labels),
        np.append(positions[on_offer], last_positions[more_rows]),
    )


def _named_apart(columns: Sequence[Column], taken: set[str]) -> dict[str, Any]:
    """The columns, with underscores added to names that are `taken`. Their names are then taken too."""
    named = {}
    for name, values in columns:
        while name in taken:
            name += "_"
        taken.add(name)
        named[name] = values
    return named


def _rank_columns(ranks: np.ndarray) -> list[Any]:
    """A column for each label, which is empty where the label is not on offer."""
    if ranks.all():
        return list(ranks.T)
    return [pd.arrays.IntegerArray(column, column == 0) for column in np.ascontiguousarray(ranks.T)]


def _best_first(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's labels in order, and their ranks. Labels that are not on offer come last, with the rank 0."""
    order = np.argsort(np.where(ranks > 0, ranks, _NOT_OFFERED), axis=1, kind="stable")
    longest_offer = max(1, np.count_nonzero(ranks, axis=1).max())
    order = order[:, :longest_offer]
    return order, np.take_along_axis(ranks, order, axis=1)


def _orderings(ranks: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """Each row as text, such as `tea = coffee > juice`."""
    order, ordered_ranks = _best_first(ranks)
    words = np.array([[sign + label for label in labels] for sign in ("", " > ", " = ")], object)
    signs = np.zeros(order.shape, int)
    signs[:, 1:] = np.where(ordered_ranks[:, 1:] == ordered_ranks[:, :-1], 2, 1)
    pieces = np.where(ordered_ranks > 0, words[signs, order], "")
    return np.array(list(map("".join, pieces.tolist())), object)


def _shortlist(predicted: Predicted, index: int, at: slice, top: int) -> Iterator[Column]:
    """The columns for the first labels of one subgroup. They are empty where a row has fewer on offer."""
    group, prediction = predicted.subgroups[index], predicted.prediction
    ranks = predicted.ranks[:, at]
    rows = np.arange(len(ranks))
    for place in range(1, min(top, len(group.labels)) + 1):
        name = f"{predicted.prefix(group)}top{place}"
        labels = (ranks == place).argmax(axis=1)
        filled = ranks[rows, labels] == place
        yield name, np.where(filled, np.array(group.labels, object)[labels], None)
        if prediction.first is not None:
            yield f"{name}_chance", np.where(filled, _rounded(prediction.first[rows, at.start + labels]), np.nan)
        if prediction.scores is not None and predicted.scored[index]:
            scores = np.where(filled, prediction.scores[rows, at.start + labels], np.nan)
            yield f"{name}_{_expected_name(group)}", _significant(-scores if group.costs else scores)


def _expected_values(
    predicted: Predicted, rows: np.ndarray, labels: np.ndarray, subgroup_of: np.ndarray
) -> dict[str, np.ndarray]:
    """The expected score or cost of some cells, and its interval. Lines of other subgroups are empty."""
    scores, interval = predicted.prediction.scores, predicted.prediction.interval
    if scores is None or not any(predicted.scored):
        return {}
    # The model knows costs as negated scores.
    signs = np.array([-1.0 if group.costs else 1.0 for group in predicted.subgroups])
    signs = np.where(predicted.scored, signs, np.nan)[subgroup_of]
    values = _significant(signs * scores[rows, labels])
    columns: dict[str, np.ndarray] = {}
    for index, group, _ in predicted.rankings():
        if predicted.scored[index]:
            column = columns.setdefault(_expected_name(group), np.full(len(rows), np.nan))
            np.copyto(column, values, where=subgroup_of == index)
    ends = np.full((len(rows), 2), np.nan) if interval is None else signs[:, None] * interval[rows, labels]
    return columns | {"low": _significant(ends.min(axis=1)), "high": _significant(ends.max(axis=1))}


def _expected_name(group: Subgroup) -> str:
    return "expected_cost" if group.costs else "expected_score"


def _rounded(values: np.ndarray) -> np.ndarray:
    return values.round(_DECIMALS) + 0.0  # adding 0 turns -0.0 into 0.0


def _significant(values: np.ndarray) -> np.ndarray:
    return np.array([float(f"{value:.{_DIGITS}g}") for value in values.tolist()]) + 0.0


def under_one_header(tables: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The pieces of a table, each with the columns of the first. Only a new label's column can come and go."""
    header = None
    for table in tables:
        if header is None:
            header = table.columns
        if late := table.columns.difference(header).tolist():
            raise InputError(
                f"Training never saw {listed(late, 5)}, and the file names it only after the header was written. "
                "Use --long or --top, which need no column for each label."
            )
        yield table if table.columns.equals(header) else table.reindex(columns=header)

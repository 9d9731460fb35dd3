"""A model's predictions for a file or a data frame, batch by batch."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.prepared import prepared_table
from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.files import refuse_overwrite
from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.forms import permutation, slices
from sgpnn_cli.reading.dataset import Dataset, Subgroup, label_columns
from sgpnn_cli.reading.new_rows import NewFile, NewRows, open_new_file
from sgpnn_cli.training.dataset_rows import dataset_rows
from sgpnn_cli.training.history import KnownAnswers, Measured, measured_in
from sgpnn_cli.training.on_offer import narrowed, offered_cells, with_all_labels, with_labels
from sgpnn_cli.training.parts import predict_parts
from sgpnn_cli.training.predicted_table import Predicted, cells_by_rank, long_table, wide_table
from sgpnn_cli.training.remarks import Cautions, Scores
from sgpnn_cli.training.request import Request, Source
from sgpnn_cli.training.rows import Rows

if TYPE_CHECKING:
    from sgpnn_cli.training.trained import TrainedModel

_BATCH_CELLS = 1 << 21  # rows × labels that are held at a time


class Predictions:
    """One pass over a file or a data frame. `cautions`, `coverage` and `scores` speak of the tables that were made."""

    def __init__(self, model: "TrainedModel", request: Request) -> None:
        request.check(model)
        self._model, self._request = model, request
        self._wanted = request.outputs(model)
        self.is_long = request.is_long(model)
        self._cautions, self._scores = Cautions(), Scores(model.subgroups)
        self._unscored: dict[int, str] = {}
        self._notes: list[str] = []
        self._rows_done = 0
        self._history: KnownAnswers | None = None

    def tables(self, source: Source, out: Path | None = None) -> Generator[pd.DataFrame, None, None]:
        """The table in pieces, so that memory does not grow with the file. `out` is where it will be written."""
        if self._request.history:
            blocks = [rows for known in self._request.history for rows in self._read_history(known, out)]
            self._history = KnownAnswers(blocks)
            if not any(part.deviations and part.deviations.helps for part in self._model.parts):
                self._notes.append("The history moves no prediction: in training, known answers did not help.")
        if isinstance(source, Dataset):
            if source.offered is not None or source.lines is not None:
                yield from self._tables_of(dataset_rows(source, self._model.subgroups, self._model.schema.names))
                return
            source = source.X
        with self._open(source) as file:
            _protect_sheets(file, out)
            for block in file:
                yield from self._tables_of(block)
            self._unscored = file.unscored
            self._notes += file.notes

    def cautions(self) -> list[str]:
        """What to beware of, a sentence each."""
        lines = [*dict.fromkeys(self._notes), *self._cautions.lines(has_figures=len(self._wanted) > 1)]
        if unranked := _unranked_labels(self._model):
            lines.append(f"No training row ranked {listed(unranked)}, so no data of their own supports their places.")
        return lines

    def coverage(self, only_if_partial: bool = False) -> list[str]:
        """The line on how many ids had a history, if one was given."""
        if self._history is None or (only_if_partial and self._history.covers_all):
            return []
        return [self._history.coverage()]

    def scores(self) -> list[str]:
        """A line for each subgroup whose true labels the rows had."""
        return self._scores.lines(self._unscored)

    def _open(self, source: Source, history: bool = False) -> AbstractContextManager[NewFile]:
        prepared = prepared_table(Path(source)) if isinstance(source, str | PathLike) else None
        request = self._request
        return open_new_file(source, request.dialect, self._model.expected, request.join, prepared, history)

    def _read_history(self, source: Source, out: Path | None) -> Iterator[Rows]:
        with self._open(source, history=True) as file:
            _protect_sheets(file, out)
            for block in file:
                rows = Rows.of(block, with_ids=True)
                if rows.ids is None:
                    raise InputError("--history is matched by the id, or else the key, but its file lacks that column.")
                if block.new_labels:
                    self._notes.append(
                        f"The history's answers on {listed(list(block.new_labels))} are not used: "
                        "training never saw those labels."
                    )
                    rows = rows.resized(self._model.sizes)
                yield rows
            self._notes += file.notes

    def _tables_of(self, block: NewRows) -> Iterator[pd.DataFrame]:
        if self.is_long and block.file_lines is not None and not self._request.top:
            yield self._table_in_file_order(block)
            return
        for _, predicted in self._batches(block):
            if not self.is_long:
                yield wide_table(predicted, self._request.top)
                continue
            rows, labels = cells_by_rank(predicted)
            kept = _within_top(predicted, self._request.top)[rows, labels]
            yield long_table(predicted, rows[kept], labels[kept])

    def _table_in_file_order(self, block: NewRows) -> pd.DataFrame:
        """The long table of a long file, whose keys may be scattered over it."""
        tables, positions = [], []
        for numbers, predicted in self._batches(block):
            rows, labels, in_file = _cells_of_lines(block, numbers, predicted)
            tables.append(long_table(predicted, rows, labels))
            positions.append(in_file)
        return pd.concat(tables).take(np.argsort(np.concatenate(positions), kind="stable")).reset_index(drop=True)

    def _batches(self, block: NewRows) -> Iterator[tuple[slice, Predicted]]:
        """The rows of each batch among those of the block, and what is predicted for them."""
        named = zip(self._model.subgroups, block.labels, strict=True)
        subgroups = [replace(group, labels=tuple(labels)) for group, labels in named]
        whole = Rows.of(block, with_ids=self._history is not None)
        batches = list(row_blocks(len(whole), sum(block.offer.sizes), _BATCH_CELLS))
        for numbers in batches:
            rows = whole if len(batches) == 1 else whole.take(np.arange(numbers.start, numbers.stop))
            rows = self._with_offer(rows, subgroups)
            rows = self._with_rankable_labels(rows, subgroups, block.new_labels)
            sized = zip(subgroups, rows.offer.sizes, strict=True)
            ranked = [replace(group, labels=group.labels[:size]) for group, size in sized]
            yield numbers, Predicted(ranked, self._model.scored, self._echo(block, numbers), self._predict(rows))
            self._rows_done += len(rows)

    def _echo(self, block: NewRows, numbers: slice) -> dict[str, np.ndarray]:
        """The ids and keys of some rows. Without any, the lines of a long table name their row by its number."""
        if self.is_long and not block.echo:
            return {"row": self._rows_done + 1 + np.arange(numbers.stop - numbers.start)}
        return {name: cells[numbers] for name, cells in block.echo.items()}

    def _with_offer(self, rows: Rows, subgroups: Sequence[Subgroup]) -> Rows:
        """The rows with what `--labels` or `--all-labels` puts on offer."""
        if self._request.labels:
            return replace(rows, offer=with_labels(rows.offer, len(rows), subgroups, self._request.labels))
        if not self._request.all_labels:
            return rows
        if rows.offer.lines is not None and not offered_cells(rows.offer, len(rows)).all():
            self._notes.append("--all-labels offers labels that have no line. Their line features count as empty.")
        return replace(rows, offer=with_all_labels(rows.offer, len(rows)))

    def _with_rankable_labels(self, rows: Rows, subgroups: Sequence[Subgroup], new_labels: dict[str, str]) -> Rows:
        """The rows without new labels that the model cannot rank. It refuses those that are still on offer."""
        if not new_labels or all(part.takes_new_labels for part in self._model.parts):
            return rows
        names = [label for group in subgroups for label in group.labels]
        on_offer = {names[label] for label in np.flatnonzero(offered_cells(rows.offer, len(rows)).any(axis=0))}
        if refused := [f"'{label}' ({where})" for label, where in new_labels.items() if label in on_offer]:
            raise InputError(
                f"Training never saw {listed(refused, 5)}. To rank a new label, train with --label-features that "
                "describe it, or with --line-features and sgpnn-plus or plackett-luce. To leave it out, list the "
                "others in --labels."
            )
        return rows.resized(self._model.sizes)

    def _predict(self, rows: Rows) -> Prediction:
        """What goes into the table. It is counted and scored on the way."""
        matches = self._history.matches(rows) if self._history else None
        measured = None
        # A yield stays what it was measured to be, but a person may pick otherwise next time.
        are_results = np.array(self._model.scored) & ~np.array(self._model.pick_one)
        if matches and are_results.any():
            measured = measured_in(matches.rows, rows, are_results)
        if measured and self._request.top:  # a shortlist says what to try next
            rows = replace(rows, offer=narrowed(rows.offer, offered_cells(rows.offer, len(rows)) & ~measured.cells))

        prediction = predict_parts(self._model, rows, self._wanted, matches)
        if self._request.confidence and prediction.confidence is None:
            raise InputError(f"--confidence needs an sgpnn-plus model, but this one is {self._model.method}.")
        _empty_outside(prediction)
        if measured:
            _put_measured(prediction, measured)
        if self._request.top:
            _break_ties(prediction, rows.offer.sizes)
        self._cautions.add(prediction)
        self._scores.add(rows, prediction, measured.cells if measured else None)
        return prediction


def _protect_sheets(file: NewFile, out: Path | None) -> None:
    """Sheets that the reader found by itself are inputs too."""
    if out:
        refuse_overwrite(out, file.sheets)


def _unranked_labels(model: "TrainedModel") -> list[str]:
    columns = slices([sum(part.sizes) for part in model.parts])
    unranked = [at.start + label for part, at in zip(model.parts, columns, strict=True) for label in part.unranked]
    if not unranked or model.nameless:
        return []
    names = label_columns(model.subgroups)
    return [names[label] for label in unranked]


def _empty_outside(prediction: Prediction) -> None:
    """Rows outside the training data keep their ranks, but no figure: none was measured on such rows."""
    for rows in prediction.outside.values():
        for figures in (prediction.confidence, prediction.first, prediction.scores, prediction.interval):
            if figures is not None:
                figures[rows] = np.nan


def _put_measured(prediction: Prediction, measured: Measured) -> None:
    known = np.isfinite(measured.scores)
    if prediction.scores is not None:
        prediction.scores[known] = measured.scores[known]
    if prediction.interval is not None:
        prediction.interval[known] = measured.scores[known, None]


def _break_ties(prediction: Prediction, sizes: Sequence[int]) -> None:
    """A shortlist has one label in each place. Among tied labels, the likelier winner comes first."""
    assert prediction.ranks is not None
    for size, at in zip(sizes, slices(sizes), strict=True):
        if size == 1:  # an ordinal target
            continue
        ranks = prediction.ranks[:, at]
        chances = 0 if prediction.first is None else np.nan_to_num(prediction.first[:, at])
        costs = np.where(ranks > 0, ranks - chances / 2, np.inf)  # half a chance never passes the next rank
        prediction.ranks[:, at] = np.where(ranks > 0, permutation(costs), 0)


def _within_top(predicted: Predicted, top: int | None) -> np.ndarray:
    """Rows × labels: the cells that `--top` keeps. An ordinal target is always kept."""
    kept = np.ones(predicted.ranks.shape, bool)
    for _, _, at in predicted.rankings():
        kept[:, at] = predicted.ranks[:, at] <= (top or np.inf)
    return kept


def _cells_of_lines(block: NewRows, numbers: slice, predicted: Predicted) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, labels and positions in the file of a batch's cells on offer.

    Each line of the file gives a cell in each subgroup. A cell without a line follows the last line of its row.
    """
    lines = block.file_lines
    assert lines is not None
    in_batch = (lines.rows >= numbers.start) & (lines.rows < numbers.stop) & (lines.labels < min(predicted.sizes))
    starts = np.array([at.start for at in slices(predicted.sizes)])
    rows = np.repeat(lines.rows[in_batch] - numbers.start, len(starts))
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

"""A model's predictions for a file or a data frame, batch by batch."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.prepared import prepared_table, prepared_with_offers
from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.files import refuse_overwrite
from sgpnn_cli.models.fitted import Prediction, ranks_on_offer
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import Dataset, Subgroup, label_columns
from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.reading.new_answers import NewAnswers
from sgpnn_cli.reading.new_rows import Adapt, open_new_file
from sgpnn_cli.training.contents import ModelContents
from sgpnn_cli.training.history import KnownAnswers
from sgpnn_cli.training.measured import Measured
from sgpnn_cli.training.new_blocks import FileLines, NewBlock, dataset_block, file_blocks
from sgpnn_cli.training.on_offer import with_all_labels, with_labels
from sgpnn_cli.training.parts import predict_parts
from sgpnn_cli.training.people import People
from sgpnn_cli.training.predicted_table import Predicted, cells_by_rank, cells_of_lines, long_table, wide_table
from sgpnn_cli.training.remarks import Cautions, RunningScores
from sgpnn_cli.training.request import Request, Source
from sgpnn_cli.training.rows import PredictionRows, stacked_rows

_BATCH_CELLS = 1 << 19  # rows × labels that are held at a time; more are no faster


class Predictions:
    """One pass over a file or a data frame. `cautions`, `coverage` and `scores` speak of the tables that were made."""

    def __init__(self, model: ModelContents, request: Request) -> None:
        request.check(model)
        self._model, self._request = model, request
        self._wanted = request.outputs(model)
        self.is_long = request.is_long(model)
        self._cautions, self._scores = Cautions(), RunningScores(model)
        self._unscored: dict[int, str] = {}
        self._notes: list[str] = []
        self._new_labels: dict[str, str] = {}  # that were ranked, each with its place in the file
        self._rows_done = 0
        self._history: KnownAnswers | None = None
        self._people: People | None = None
        self._expected = request.expected(model)
        self._matched_by = "id" if self._expected.layout.id else "key"

    def tables(self, source: Source, out: Path | None = None) -> Generator[pd.DataFrame, None, None]:
        """The table in pieces, so that memory does not grow with the file. `out` is where it will be written."""
        if self._request.history:
            self._history = self._read_history(out)
        adapt = None
        if self._request.people is not None:
            self._people = self._read_people(out)
            adapt = partial(self._people.of_scenarios, notes=self._notes)
        for block in self._blocks(source, out, self._expected, adapt):
            if self._history and not self._people:
                self._require_ids(block, "the rows to predict lack")
            if self.is_long and block.file_lines is not None and not self._request.top:
                yield self._table_in_file_order(block, block.file_lines)
            else:
                yield from (self._table(predicted) for _, predicted in self._batches(block))

    def cautions(self) -> list[str]:
        """What to beware of, a sentence each."""
        lines = [*dict.fromkeys(self._notes), *self._cautions.lines(self._request.confidence)]
        if self._history:
            lines += self._history.cautions(self._matched_by)
        if self._new_labels:
            names = listed(list(self._new_labels.values()))
            lines.append(f"Training never saw {names}. A new label is ranked by its line features alone.")
        if unranked := _unranked_labels(self._model):
            lines.append(f"No training row ranked {listed(unranked)}, so no data of their own supports their places.")
        return lines

    def coverage(self, only_if_partial: bool = False) -> list[str]:
        """The line on how many ids had a history, if one was given."""
        if self._history is None:
            return []
        used, asked = self._history.coverage()
        line = f"{self._matched_by.capitalize()}s with a history: {used:,} of {asked:,}."
        return [] if only_if_partial and used == asked else [line]

    def scores(self) -> list[str]:
        """A line for each subgroup whose true labels the rows had."""
        return self._scores.lines(self._unscored)

    def _blocks(
        self, source: Source, out: Path | None, expected: Expected, adapt: Adapt | None = None, is_history: bool = False
    ) -> Iterator[NewBlock]:
        """The blocks of any source. What the reader has to say is kept for later."""
        request = self._request
        with_ids = bool(request.history) or request.people is not None
        if isinstance(source, str | PathLike) and (table := prepared_table(Path(source))):
            if (data := prepared_with_offers(Path(source))) is None:
                source, expected = table, expected.in_prepared_data()
            else:
                source = data
        if isinstance(source, Dataset):
            if with_ids or source.offered is not None or source.lines is not None:
                yield dataset_block(source, adapt(expected, set(source.X.columns)) if adapt else expected)
                return
            source, expected = source.X, expected.in_prepared_data()  # it needs no more, whatever its own labels are
        with open_new_file(source, request.dialect_for(source), expected, request.join, adapt) as file:
            if out:
                refuse_overwrite(out, file.found_sheets)
            if not (request.labels or request.all_labels):
                file.require(file.expected.layout.shown)
            answers = NewAnswers(file, is_history)
            yield from file_blocks(file, answers, with_ids)
            self._unscored |= answers.unscored
            self._notes += file.notes

    def _read_history(self, out: Path | None) -> KnownAnswers:
        blocks = []
        for source in self._request.history:
            for block in self._blocks(source, out, self._expected, is_history=True):
                self._require_ids(block, "its file lacks")
                if block.new_labels:
                    names = listed(list(block.new_labels))
                    self._notes.append(f"The history's answers on {names} are not used: training never saw them.")
                blocks.append(block.rows.resized(self._model.sizes) if block.new_labels else block.rows)
        return KnownAnswers(blocks, self._model)

    def _read_people(self, out: Path | None) -> People:
        at_most = self._expected.of_people(set(self._expected.column_names))  # by which a header or a sheet is found
        blocks = list(self._blocks(self._request.people, out, at_most, Expected.of_people))
        if self._history:
            self._require_ids(blocks[0], "--people lacks")
        people = People.of(stacked_rows([block.rows for block in blocks]))
        if self._request.weight and not people.is_weighted:
            raise InputError(f"--people has no column '{self._request.weight}' for --weight.")
        self._notes.append(people.summary())
        return people

    def _require_ids(self, block: NewBlock, who_lacks: str) -> None:
        if block.rows.ids is None:
            layout = self._model.expected.layout
            raise InputError(f"--history is matched by {listed(layout.id or layout.long_key)}, which {who_lacks}.")

    def _table(self, predicted: Predicted) -> pd.DataFrame:
        if self.is_long:
            return long_table(predicted, *cells_by_rank(predicted, self._request.top))
        return wide_table(predicted, self._request.top)

    def _table_in_file_order(self, block: NewBlock, lines: FileLines) -> pd.DataFrame:
        """The long table of a long file, whose keys may be scattered over it."""
        tables, positions = [], []
        for numbers, predicted in self._batches(block):
            rows, labels, in_file = cells_of_lines(predicted, lines, numbers)
            tables.append(long_table(predicted, rows, labels))
            positions.append(in_file)
        return pd.concat(tables).take(np.argsort(np.concatenate(positions), kind="stable")).reset_index(drop=True)

    def _batches(self, block: NewBlock) -> Iterator[tuple[slice, Predicted]]:
        """The rows of each batch among those of the block, and what is predicted for them."""
        # A pick's expected score only repeats its chance, so the long table leaves it out.
        scored = self._model.has_results if self.is_long else self._model.scored
        batches = list(row_blocks(len(block.rows), sum(block.rows.offer.sizes), _BATCH_CELLS))
        for numbers in batches:
            rows = block.rows if len(batches) == 1 else block.rows.take(np.arange(numbers.start, numbers.stop))
            rows = self._with_offer(rows, block.subgroups)
            rows = self._with_rankable_labels(rows, block)
            is_cut = rows.offer.sizes != block.rows.offer.sizes
            subgroups = self._model.subgroups if is_cut else block.subgroups
            yield numbers, Predicted(subgroups, scored, self._echo(block, numbers), self._predict(rows))
            self._rows_done += len(rows)

    def _echo(self, block: NewBlock, numbers: slice) -> dict[str, Any]:
        """The ids and keys of some rows. Without any, the lines of a long table name their row by its number."""
        if self.is_long and not block.echo:
            return {"row": self._rows_done + 1 + np.arange(numbers.stop - numbers.start)}
        return {name: cells[numbers] for name, cells in block.echo.items()}

    def _with_offer(self, rows: PredictionRows, subgroups: Sequence[Subgroup]) -> PredictionRows:
        """The rows with what `--labels` or `--all-labels` puts on offer."""
        if self._request.labels:
            return replace(rows, offer=with_labels(rows.offer, len(rows), subgroups, self._request.labels))
        if not self._request.all_labels:
            return rows
        if rows.offer.lines is not None and not rows.offer.cells(len(rows)).all():
            self._notes.append("--all-labels offers labels that have no line, so their line features are a guess.")
        return replace(rows, offer=with_all_labels(rows.offer, len(rows)))

    def _with_rankable_labels(self, rows: PredictionRows, block: NewBlock) -> PredictionRows:
        """The rows without new labels that the model cannot rank. It refuses those that are still on offer."""
        if not block.new_labels:
            return rows
        names = [label for group in block.subgroups for label in group.labels]
        on_offer = {names[label] for label in np.flatnonzero(rows.offer.cells(len(rows)).any(axis=0))}
        new = {label: f"'{label}' ({where})" for label, where in block.new_labels.items() if label in on_offer}
        if all(part.takes_new_labels for part in self._model.parts):
            self._new_labels = new | self._new_labels
            return rows
        if new:
            raise InputError(
                f"Training never saw {listed(list(new.values()), 5)}. To rank a new label, train with --label-features "
                "that describe it, or with --line-features and sgpnn-plus or plackett-luce. To leave it out, delete it "
                "from the file, or list in --labels those that every row offers."
            )
        return rows.resized(self._model.sizes)

    def _predict(self, rows: PredictionRows) -> Prediction:
        """What goes into the table."""
        if self._people:
            prediction = self._people.mean_prediction(rows, self._expected.feature_names, self._own_prediction)
        else:
            prediction = self._own_prediction(rows)
        if self._request.top:  # after the scores, which count a tie as a tie
            _break_ties(prediction, rows.offer.sizes)
        return prediction

    def _own_prediction(self, rows: PredictionRows) -> Prediction:
        """The prediction for each row's own id. It is counted and scored on the way."""
        matches = self._history.matches(rows) if self._history else None
        prediction = predict_parts(self._model, rows, self._wanted, matches)
        if self._request.confidence and prediction.confidence is None:
            raise InputError(f"--confidence needs an sgpnn-plus model, but this one is {self._model.method}.")
        self._scores.add(rows, prediction, matches)
        if self._history and rows.ids is not None:
            self._history.count_as_informed(rows.ids[prediction.informed])
        if matches and self._request.top and not self._people:
            self._skip_tried(prediction, matches.measured)
        self._cautions.add(prediction)
        return prediction

    def _skip_tried(self, prediction: Prediction, measured: Measured) -> None:
        """A shortlist says what to try next. Empty lines for all that is left are a plan, and are not under way."""
        assert prediction.ranks is not None
        untried = (prediction.ranks > 0) & np.isnan(measured.scores)
        is_plan = ~(untried & ~measured.running).any(axis=1, keepdims=True)
        running = untried & measured.running & ~is_plan
        if running.any():
            lines = counted(int(running.sum()), "line")
            self._notes.append(f"The history has {lines} without a result, which --top skips as under way.")
        prediction.ranks *= untried & ~running


def _unranked_labels(model: ModelContents) -> list[str]:
    columns = slices([sum(part.sizes) for part in model.parts])
    unranked = [at.start + label for part, at in zip(model.parts, columns, strict=True) for label in part.unranked]
    if not unranked or model.nameless:
        return []
    names = label_columns(model.subgroups)
    return [names[label] for label in unranked]


def _break_ties(prediction: Prediction, sizes: Sequence[int]) -> None:
    """A shortlist has one label in each place. Among tied labels, the likelier winner comes first."""
    assert prediction.ranks is not None
    for size, at in zip(sizes, slices(sizes), strict=True):
        if size == 1:  # an ordinal target
            continue
        ranks = prediction.ranks[:, at]
        chances = 0 if prediction.first is None else np.nan_to_num(prediction.first[:, at])
        costs = ranks - chances / 2  # half a chance never passes the next rank
        prediction.ranks[:, at] = ranks_on_offer(costs, ranks > 0, ties=False)

"""A model's predictions for a file or a data frame, batch by batch."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.prepared import prepared_table, prepared_with_offers
from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.files import refuse_overwrite
from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings.forms import permutation, slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Dataset, label_columns
from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.reading.new_answers import NewAnswers
from sgpnn_cli.reading.new_rows import Adapt, open_new_file
from sgpnn_cli.training.contents import ModelContents
from sgpnn_cli.training.history import KnownAnswers
from sgpnn_cli.training.measured import Measured
from sgpnn_cli.training.new_blocks import NewBlock, dataset_block, file_blocks
from sgpnn_cli.training.on_offer import named_labels, with_all_labels, with_labels
from sgpnn_cli.training.parts import predict_parts
from sgpnn_cli.training.people import People
from sgpnn_cli.training.predicted_table import Predicted, lines_by_rank, long_table, wide_table
from sgpnn_cli.training.remarks import Cautions, RunningScores
from sgpnn_cli.training.request import Request, Source
from sgpnn_cli.training.rows import PredictionRows, stacked_rows

_BATCH_LINES = 1 << 19  # that are held at a time; more are no faster
_LABELS_NAMED = 12  # in a message


class Predictions:
    """One pass over a file or a data frame. `cautions`, `coverage` and `scores` speak of the tables that were made."""

    def __init__(self, model: ModelContents, request: Request) -> None:
        request.check(model)
        self._model, self._request = model, request
        self._wanted = request.outputs(model)
        self.is_long = request.is_long(model)
        self._cautions, self._scores = Cautions(), RunningScores(model)
        self._notes: list[str] = []
        self._new_labels: dict[str, str] = {}  # that were ranked; the first few with their places in the file
        self._has_repeats = model.has_repeats
        self._rows_done = 0
        self._history: KnownAnswers | None = None
        self._people: People | None = None
        self._expected = request.expected(model)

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
            if self.is_long and block.rows.positions is not None and not self._request.top:
                yield self._table_in_file_order(block)
            else:
                yield from (self._table(predicted) for _, _, predicted in self._batches(block))

    def cautions(self) -> list[str]:
        """What to beware of, a sentence each."""
        lines = [*dict.fromkeys(self._notes), *self._cautions.lines(self._request.confidence)]
        if self._history:
            lines += self._history.cautions()
        if self._new_labels:
            names = listed(list(self._new_labels.values()), _LABELS_NAMED)
            lines.append(f"Training never saw {names}. A new label is ranked by its line features alone.")
        if unranked := _unranked_labels(self._model):
            lines.append(f"No training row ranked {listed(unranked)}, so no data of their own supports their places.")
        return lines

    def coverage(self, only_if_partial: bool = False) -> list[str]:
        """The line on how many ids had a history, if one was given."""
        return self._history.coverage(only_if_partial) if self._history else []

    def scores(self) -> list[str]:
        """A line for each subgroup whose true labels the rows had."""
        return self._scores.lines()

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
            if with_ids or source.listed is not None or source.offer.nameless:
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
            self._scores.unscored |= answers.unscored
            self._notes += file.notes

    def _read_history(self, out: Path | None) -> KnownAnswers:
        blocks = []
        for source in self._request.history:
            for block in self._blocks(source, out, self._expected, is_history=True):
                self._require_ids(block, "its file lacks")
                if self._model.forgets and block.rows.times is None:
                    column = listed(self._expected.layout.time)
                    raise InputError(f"The model weighs recent answers more, so --history needs the column {column}.")
                if block.new_labels:
                    names = listed(block.new_labels)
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
            return long_table(predicted, lines_by_rank(predicted, self._request.top))
        return wide_table(predicted, self._request.top)

    def _table_in_file_order(self, block: NewBlock) -> pd.DataFrame:
        """The long table of a long file, whose keys may be scattered over it. Further lines follow their row's last."""
        last_positions = np.zeros(len(block.rows), int)
        np.maximum.at(last_positions, block.rows.offer.rows, np.asarray(block.rows.positions))
        tables, positions = [], []
        for numbers, rows, predicted in self._batches(block):
            assert rows.positions is not None
            lines = np.flatnonzero(predicted.ranks)
            tables.append(long_table(predicted, lines))
            after_row = last_positions[numbers][rows.offer.rows] + 0.5
            positions.append(np.where(rows.positions < 0, after_row, rows.positions)[lines])
        return pd.concat(tables).take(np.argsort(np.concatenate(positions), kind="stable")).reset_index(drop=True)

    def _batches(self, block: NewBlock) -> Iterator[tuple[slice, PredictionRows, Predicted]]:
        """The rows of each batch: their numbers in the block, they with their final offer, and their prediction."""
        # A pick's expected score only repeats its chance, so the long table leaves it out.
        scored = self._model.has_results if self.is_long else self._model.scored
        named = named_labels(block.subgroups, self._request.labels) if self._request.labels else None
        self._has_repeats |= block.rows.offer.has_repeats
        batches = self._row_batches(block.rows.offer)
        for numbers in batches:
            rows = block.rows if len(batches) == 1 else block.rows.take(np.arange(numbers.start, numbers.stop))
            rows = self._with_offer(rows, named)
            rows = self._with_rankable_labels(rows, block)
            is_cut = rows.offer.sizes != block.rows.offer.sizes
            subgroups = self._model.subgroups if is_cut else block.subgroups
            echo, line_numbers, none = self._echo(block, numbers), self._line_numbers(rows), self._expected.layout.none
            yield numbers, rows, Predicted(subgroups, scored, echo, rows.offer, self._predict(rows), line_numbers, none)
            self._rows_done += len(rows)

    def _row_batches(self, offer: Offer) -> list[slice]:
        """Runs of rows with about equally many lines. A table with a column for each label has one for each."""
        if self._request.all_labels or not (self.is_long or self._request.top):
            lines = np.full(len(offer), sum(offer.sizes))
        else:
            lines = offer.counts.sum(axis=1) + len(self._request.labels)
        starts = np.flatnonzero(np.diff(lines.cumsum() // _BATCH_LINES, prepend=-1)).tolist()
        return [slice(*ends) for ends in pairwise([*starts, len(offer)])]

    def _line_numbers(self, rows: PredictionRows) -> np.ndarray | None:
        """See `Predicted.numbers`. Lines without names need none while they are just those of the file, in order."""
        offer, layout = rows.offer, self._expected.layout
        if offer.nameless:
            is_as_file = rows.positions is not None and not (self._request.top or layout.available or layout.none)
            return None if is_as_file else offer.labels + 1
        if not self._has_repeats:
            return None
        if offer.places is not None:
            return offer.places + 1
        positions = np.arange(offer.line_count) if rows.positions is None else rows.positions
        return offer.per_line(permutation, np.where(positions < 0, np.inf, positions)) * (positions >= 0)

    def _echo(self, block: NewBlock, numbers: slice) -> dict[str, Any]:
        """The ids and keys of some rows. Where those do not name a row, a long table has its number."""
        echo = {name: cells[numbers] for name, cells in block.echo.items()}
        is_wide = self._expected.layout.alternatives and "row" not in echo  # where an id's tasks have no key
        if self.is_long and (is_wide or not echo):
            echo["row"] = self._rows_done + 1 + np.arange(numbers.stop - numbers.start)
        return echo

    def _with_offer(self, rows: PredictionRows, named: np.ndarray | None) -> PredictionRows:
        """The rows with what `--all-labels` puts on offer, or the labels `named` in `--labels`."""
        if named is not None:
            return with_labels(rows, named)
        if not self._request.all_labels:
            return rows
        completed = with_all_labels(rows)
        if rows.offer.values is not None and completed.offer.line_count > rows.offer.line_count:
            self._notes.append("--all-labels offers labels that have no line, so their line features are a guess.")
        return completed

    def _with_rankable_labels(self, rows: PredictionRows, block: NewBlock) -> PredictionRows:
        """The rows without new labels that the model cannot rank. It refuses those that are still on offer."""
        if not block.new_labels:
            return rows
        names = [label for group in block.subgroups for label in group.labels]
        on_offer = {names[label] for label in np.unique(rows.offer.labels).tolist()}
        for label in block.new_labels:
            if label in on_offer and label not in self._new_labels:
                is_shown = len(self._new_labels) < _LABELS_NAMED
                self._new_labels[label] = f"'{label}' ({block.where(label)})" if is_shown else label
        if all(part.takes_new_labels for part in self._model.parts):
            return rows
        if self._new_labels:
            raise InputError(
                f"Training never saw {listed(list(self._new_labels.values()), 5)}. To rank a new label, train with "
                "--label-features that describe it, or with --line-features and sgpnn-plus or plackett-luce. To leave "
                "it out, delete its lines or its rows from the file."
            )
        return rows.resized(self._model.sizes)

    def _predict(self, rows: PredictionRows) -> Prediction:
        """What goes into the table."""
        if self._request.labels or self._request.all_labels:
            # Some lines may have no place now, so none has the advantage of one.
            rows = replace(rows, offer=rows.offer.without_places())
        if self._people:
            prediction = self._people.mean_prediction(rows, self._expected.feature_names, self._own_prediction)
        else:
            prediction = self._own_prediction(rows)
        if self._request.top:  # after the scores, which count a tie as a tie
            _break_ties(prediction, rows.offer)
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
            self._skip_tried(prediction, rows.offer, matches.measured)
        self._cautions.add(prediction, rows.offer)
        return prediction

    def _skip_tried(self, prediction: Prediction, offer: Offer, measured: Measured) -> None:
        """A shortlist says what to try next. Empty lines for all that is left are a plan, and are not under way."""
        assert prediction.ranks is not None
        untried = (prediction.ranks > 0) & np.isnan(measured.scores)
        is_plan = offer.count_in_rows(untried & ~measured.running) == 0
        running = untried & measured.running & ~is_plan[offer.rows]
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


def _break_ties(prediction: Prediction, offer: Offer) -> None:
    """A shortlist has one label in each place. Among tied labels, the likelier winner comes first."""
    ranks = prediction.ranks
    assert ranks is not None
    chances = 0 if prediction.first is None else np.nan_to_num(prediction.first)
    costs = np.where(ranks > 0, ranks - chances / 2, np.inf)  # half a chance never passes the next rank
    is_ranked = (ranks > 0) & ~offer.is_level  # an ordinal target keeps its level
    prediction.ranks = np.where(is_ranked, offer.per_line(permutation, costs), ranks)

"""The true answers that a file of new rows may have: to score a prediction, or as a history."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from sgpnn_cli.errors import InputError, Question, listed
from sgpnn_cli.reading.checks.two_readings import check_codes, check_zeros
from sgpnn_cli.reading.dataset import Subgroup
from sgpnn_cli.reading.layout import GroupColumns
from sgpnn_cli.reading.new_rows import NewFile
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.rows import Rows
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.text import fold_name, shown


class NewAnswers:
    """New rows are ranked even if they cannot be scored: `unscored` says why, under the subgroup's number.

    A history is there for its answers. They may be few, but one that cannot be read is an error.
    """

    def __init__(self, file: NewFile, is_history: bool) -> None:
        self._layout = layout = file.expected.layout
        self._is_history, self._is_first_block = is_history, True
        self._groups: dict[int, GroupColumns] = {}  # with those of their columns that the file has
        self.unscored: dict[int, str] = {}
        for index, group in enumerate(layout.groups):
            is_present = [name in file.found for name in group.columns]
            if not any(is_present):
                continue
            may_lack_columns = is_history and group.labels  # three yields of forty are known
            needed = [] if may_lack_columns else [name for name in group.columns if name not in group.optional]
            needed += [*layout.long_label, *layout.shown] if layout.is_listed(group) else []
            if absent := [name for name in needed if name not in file.found]:
                self._give_up(index, f"{file.table.file} lacks {listed(absent)}.")
            elif renamed := _renamed_items(file, group):
                self._give_up(index, f"{file.table.file} has other items than training had: {listed(renamed)}.")
            else:
                columns, labels = (list(compress(each, is_present)) for each in (group.columns, group.labels))
                self._groups[index] = replace(group, columns=columns, labels=labels)
        if is_history and not self._groups:
            answers = [name for group in layout.groups for name in group.columns]
            raise InputError(f"{file.table.file} has none of the columns that hold answers: {listed(answers)}.")

    def of(
        self, rows: Rows, subgroups: Sequence[Subgroup]
    ) -> tuple[np.ndarray | None, np.ndarray | None, np.ndarray | None]:
        """The true ranks and scores on the lines of the rows' offer, if any can be read, and the rows' weights."""
        truth = {}
        weights = None if self._layout.groups else rows.weights()  # a table of people has no answers
        for index, group in self._groups.items():
            subgroup, is_listed = subgroups[index], self._layout.is_listed(group)
            if index in self.unscored or (is_listed and rows.listing is None):
                continue
            try:
                weights = rows.weights()
                labels = rows.answers(subgroup.name, group, subgroup.levels or subgroup.labels, Notes())
                if self._is_history:  # its few results do not show how bad the worst is
                    labels = labels.with_infinite_last()
                else:
                    check_codes(labels, self._layout)
                    if self._is_first_block:  # a last, small block may hold zeros by chance
                        check_zeros(labels, self._layout, rows.listing if is_listed else None, Notes())
                truth[index] = labels
            except Question as question:
                can_follow = question.answer.keys() & {"no_answer", *vars(Dialect())}  # the options of `predict`
                advice = "Write the labels as the training file did."
                self._give_up(index, str(question) if can_follow else f"{question.problem} {advice}")
            except InputError as error:
                self._give_up(index, str(error))
        self._is_first_block = False
        if not truth:
            return None, None, weights
        ranks, scores = rows.ranks_and_scores(subgroups, truth)
        return ranks, np.full_like(ranks, np.nan) if scores is None else scores, weights

    def _give_up(self, index: int, reason: str) -> None:
        if self._is_history:
            raise InputError(reason)
        self.unscored[index] = reason


def _renamed_items(file: NewFile, group: GroupColumns) -> list[str]:
    """The columns whose code stands for another item now, since the survey was edited.

    Among fewer columns an item may be shorter, as it is only what their texts do not share.
    """
    items = (file.table.items.get(file.found.get(column, ""), "") for column in group.columns)
    return [
        f"{column} is {shown(item)}, not {shown(label)}"
        for column, label, item in zip(group.columns, group.labels, items, strict=False)
        if not fold_name(label).endswith(fold_name(item))
    ]

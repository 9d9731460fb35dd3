"""`predict --history`: the answers that are already known, matched to the rows to predict."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted
from sgpnn_cli.rankings.metrics import ranked_counts
from sgpnn_cli.training.contents import ModelContents
from sgpnn_cli.training.measured import Measured, measured_in
from sgpnn_cli.training.rows import PredictionRows, stacked_rows


class Matches(NamedTuple):
    """The known `rows` of some new rows' ids. `ids` and `new_ids` are numbers, which are equal for one id."""

    rows: PredictionRows
    ids: np.ndarray
    new_ids: np.ndarray
    measured: Measured


class KnownAnswers:
    """The rows of all history files. It also counts the ids that it is asked about."""

    def __init__(self, blocks: Sequence[PredictionRows], model: ModelContents) -> None:
        sizes = np.max([block.offer.sizes for block in blocks], axis=0).tolist()
        rows = stacked_rows([block.resized(sizes) for block in blocks])
        assert rows.ranks is not None and rows.ids is not None
        named = np.flatnonzero(rows.ids != "")
        self._model, self._rows = model, rows.take(named)
        self._numbers, distinct = pd.factorize(rows.ids[named])
        self._ids = pd.Index(distinct, object)
        self._answered = set(rows.ids[ranked_counts(rows.offer, rows.ranks) > 0].tolist())
        self._asked: set[str] = set()
        self._informed: set[str] = set()
        self._matched_by = "id" if model.expected.layout.id else "key"
        self._shrinkages = [part.random_effects.shrinkage for part in model.parts if part.random_effects]

    def matches(self, new: PredictionRows) -> Matches | None:
        """The known rows of the ids of `new`. None if there is none."""
        assert new.ids is not None
        self._asked.update(new.ids[new.ids != ""].tolist())
        new_numbers = self._ids.get_indexer(pd.Index(new.ids, object))
        known = np.flatnonzero(np.isin(self._numbers, new_numbers))
        if not len(known):
            return None
        new_numbers[new_numbers < 0] = len(self._ids)  # a number that no known row has
        rows = self._rows.take(known)
        return Matches(rows, self._numbers[known], new_numbers, measured_in(rows, new, self._model))

    def count_as_informed(self, ids: np.ndarray) -> None:
        self._informed.update(ids.tolist())

    def cautions(self) -> list[str]:
        """Why some answers changed nothing."""
        lines = []
        if not any(shrinkage.all() for shrinkage in self._shrinkages):
            lines.append("The history does not change the order of other labels, since in training that did not help.")
        if self._shrinkages and (silent := (self._asked & self._answered) - self._informed):
            lines.append(
                f"The history of {counted(len(silent), self._matched_by)} tells the model nothing: no row puts one "
                "label before another. A log of purchases needs lines for what was on offer and was not bought."
            )
        return lines

    def coverage(self, only_if_partial: bool) -> list[str]:
        """The line on how many of the ids that were asked about had answers that were used."""
        used = len(self._informed) if any(shrinkage.any() for shrinkage in self._shrinkages) else 0
        line = f"{self._matched_by.capitalize()}s with a history: {used:,} of {len(self._asked):,}."
        return [] if only_if_partial and used == len(self._asked) else [line]

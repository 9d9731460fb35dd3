"""`predict --history`: the answers that are already known, matched to the rows to predict."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.forms import ranked_count
from sgpnn_cli.training.rows import PredictionRows, stacked_rows


class Matches(NamedTuple):
    """The known `rows` of some new rows' ids. `ids` and `new_ids` are numbers, which are equal for one id."""

    rows: PredictionRows
    ids: np.ndarray
    new_ids: np.ndarray


class KnownAnswers:
    """The rows of all history files. It also counts the ids that it is asked about."""

    def __init__(self, blocks: Sequence[PredictionRows]) -> None:
        sizes = np.max([block.offer.sizes for block in blocks], axis=0).tolist()
        rows = stacked_rows([block.resized(sizes) for block in blocks])
        assert rows.ranks is not None and rows.ids is not None
        usable = np.flatnonzero((ranked_count(rows.ranks) > 0) & (rows.ids != ""))
        self._rows = rows.take(usable)
        self._numbers, distinct = pd.factorize(rows.ids[usable])
        self._ids = pd.Index(distinct, object)
        self._asked: set[str] = set()

    def matches(self, new: PredictionRows) -> Matches | None:
        """The known rows of the ids of `new`. None if there is none."""
        assert new.ids is not None
        self._asked.update(new.ids.tolist())
        new_numbers = self._ids.get_indexer(pd.Index(new.ids, object))
        known = np.flatnonzero(np.isin(self._numbers, new_numbers))
        if not len(known):
            return None
        new_numbers[new_numbers < 0] = len(self._ids)  # a number that no known row has
        return Matches(self._rows.take(known), self._numbers[known], new_numbers)

    @property
    def covers_all(self) -> bool:
        """Whether each id that was asked about had a history."""
        return self._asked.issubset(self._ids)

    def coverage(self, matched_by: str) -> str:
        """The line on how many had a history. `matched_by` is `Ids` or `Keys`."""
        asked = self._asked - {""}
        return f"{matched_by} with a history: {len(asked.intersection(self._ids)):,} of {len(asked):,}."

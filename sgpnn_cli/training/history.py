"""`predict --history`: the answers that are already known, matched to the rows to predict."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, counted
from sgpnn_cli.rankings.forms import ranked_count
from sgpnn_cli.training.rows import Rows, stacked


class Matches(NamedTuple):
    """The known `rows` of some new rows' ids. `ids` and `new_ids` are numbers, which are equal for one id."""

    rows: Rows
    ids: np.ndarray
    new_ids: np.ndarray


class Measured(NamedTuple):
    """Rows × labels: whether the history has a result for that very row and label, and its score if it has one."""

    cells: np.ndarray
    scores: np.ndarray


class KnownAnswers:
    """The rows of all history files. It also counts the ids that it is asked about."""

    def __init__(self, blocks: Sequence[Rows]) -> None:
        sizes = np.max([block.offer.sizes for block in blocks], axis=0).tolist()
        rows = stacked([block.resized(sizes) for block in blocks])
        assert rows.ranks is not None and rows.ids is not None
        usable = np.flatnonzero((ranked_count(rows.ranks) > 0) & (rows.ids != ""))
        self._rows = rows.take(usable)
        self._numbers, distinct = pd.factorize(rows.ids[usable])
        self._ids = pd.Index(distinct, object)
        self._asked: set[str] = set()

    def matches(self, new: Rows) -> Matches | None:
        """The known rows of the ids of `new`. None if there is none."""
        if new.ids is None:
            raise InputError("--history is matched by the id, or else the key, but the rows to predict lack it.")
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

    def coverage(self) -> str:
        """The sentence on how many ids had a history."""
        asked = self._asked - {""}
        return f"{len(asked.intersection(self._ids)):,} of {counted(len(asked), 'id')} had a history."


def measured_in(known: Rows, new: Rows, subgroups: Sequence[bool]) -> Measured:
    """What `known` has measured of the new rows, in the `subgroups` that are true. Repeated results give their mean.

    A result counts if its id, key and features are those of the new row, and its line features those of the label.
    """
    known = known.resized(new.offer.sizes)
    assert known.ranks is not None and known.scores is not None
    in_subgroups = np.repeat(subgroups, new.offer.sizes)
    by_key = known.keys is not None and new.keys is not None

    rows, labels = np.nonzero(~np.isnan(known.ranks) & in_subgroups)
    results = pd.DataFrame(
        {
            "identity": _row_hashes(known, by_key)[rows],
            "label": labels,
            "line": _line_hashes(known)[rows, labels],
            "score": known.scores[rows, labels],
        }
    )
    means = results.groupby(["identity", "label", "line"], as_index=False)["score"].mean()
    found = pd.DataFrame({"identity": _row_hashes(new, by_key), "row": np.arange(len(new))}).merge(means)
    found = found[found["line"] == _line_hashes(new)[found["row"], found["label"]]]

    shape = len(new), len(in_subgroups)
    measured = Measured(np.zeros(shape, bool), np.full(shape, np.nan))
    measured.cells[found["row"], found["label"]] = True
    measured.scores[found["row"], found["label"]] = found["score"]
    return measured


def _row_hashes(rows: Rows, by_key: bool) -> np.ndarray:
    names = pd.DataFrame({"id": rows.ids, "key": rows.keys if by_key else ""}, rows.X.index)
    return pd.util.hash_pandas_object(pd.concat([names, rows.X], axis=1), index=False).to_numpy()


def _line_hashes(rows: Rows) -> np.ndarray:
    """Rows × labels, with 0 where there is no line."""
    hashes = np.zeros((len(rows), sum(rows.offer.sizes)), np.uint64)
    if lines := rows.offer.lines:
        hashes[lines.rows, lines.labels] = pd.util.hash_pandas_object(lines.values, index=False)
    return hashes

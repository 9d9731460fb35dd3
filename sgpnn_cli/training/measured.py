"""Results that a history holds for the very rows that are predicted. What was measured is no longer a guess."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.forms import ranked_count
from sgpnn_cli.rankings.hashes import frame_hashes, line_hashes, row_sums
from sgpnn_cli.training.contents import ModelContents
from sgpnn_cli.training.rows import PredictionRows


class Measured(NamedTuple):
    """For each line. `scores` are NaN without a result, and −∞ for a last place. `running` lines await theirs."""

    scores: np.ndarray
    running: np.ndarray


def measured_in(known: PredictionRows, new: PredictionRows, model: ModelContents) -> Measured:
    """What `known` has measured of the new rows. Repeated results give their mean.

    A result counts if its id, key and features are those of the new row, and its line features those of the label.
    Where training had several rows for those, as of a customer's visits, the next result will be another one.
    """
    by_key = known.keys is not None and new.keys is not None
    if not (any(model.has_results) and (by_key or model.one_row_per_id)):
        return Measured(np.full(new.offer.line_count, np.nan), np.zeros(new.offer.line_count, bool))
    known = known.resized(new.offer.sizes)
    assert known.ranks is not None and known.scores is not None
    has_result = ~np.isnan(known.ranks)
    # Only in long form does an empty cell say that a trial was started.
    is_trial = (has_result | (known.keys is not None)) & np.array(model.has_results)[known.offer.line_subgroups]
    scores = np.where(has_result & np.isnan(known.scores), -np.inf, known.scores)
    means = pd.Series(scores[is_trial]).groupby(_trial_hashes(known, by_key)[is_trial]).mean()
    found = means.index.get_indexer(pd.Index(_trial_hashes(new, by_key)))
    scores = np.append(means, np.nan)[found]
    return Measured(scores, (found >= 0) & np.isnan(scores))


def answered_in(known: PredictionRows, new: PredictionRows) -> np.ndarray:
    """Rows × subgroups: whether `known` has an answer with the row's id, key, time and features.

    Without keys, the offer must be equal too: it is all that tells the tasks of one id apart.
    """
    known = known.resized(new.offer.sizes)
    assert known.ranks is not None
    by_key = known.keys is not None and new.keys is not None
    old, asked = (
        _row_hashes(rows, by_key) + (0 if by_key else row_sums(rows.offer, line_hashes(rows.offer.lines)))
        for rows in (known, new)
    )
    if known.times is not None and new.times is not None:
        old, asked = old + pd.util.hash_array(known.times), asked + pd.util.hash_array(new.times)
    answers = known.offer.per_ranking(ranked_count, known.ranks)
    return np.column_stack([np.isin(asked, old[counts > 0]) for counts in answers.T])


def _row_hashes(rows: PredictionRows, by_key: bool) -> np.ndarray:
    names = pd.DataFrame({"id": rows.ids, "key": rows.keys if by_key else ""}, rows.X.index)
    return frame_hashes(pd.concat([names, rows.X], axis=1))


def _trial_hashes(rows: PredictionRows, by_key: bool) -> np.ndarray:
    """For each line. It is the same trial in whichever column it stands."""
    return _row_hashes(rows, by_key)[rows.offer.rows] + line_hashes(replace(rows.offer.lines, places=None))

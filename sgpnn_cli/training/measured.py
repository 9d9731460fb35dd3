"""Results that a history holds for the very rows that are predicted. What was measured is no longer a guess."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.forms import ranked_count, slices
from sgpnn_cli.training.contents import ModelContents
from sgpnn_cli.training.rows import PredictionRows


class Measured(NamedTuple):
    """Rows × labels. `scores` are NaN without a result, and −∞ for a last place. `running` lines await theirs."""

    scores: np.ndarray
    running: np.ndarray


def measured_in(known: PredictionRows, new: PredictionRows, model: ModelContents) -> Measured:
    """What `known` has measured of the new rows. Repeated results give their mean.

    A result counts if its id, key and features are those of the new row, and its line features those of the label.
    Where training had several rows for those, as of a customer's visits, the next result will be another one.
    """
    known = known.resized(new.offer.sizes)
    assert known.ranks is not None and known.scores is not None
    shape = len(new), sum(new.offer.sizes)
    measured = Measured(np.full(shape, np.nan), np.zeros(shape, bool))
    by_key = known.keys is not None and new.keys is not None
    if not (any(model.has_results) and (by_key or model.one_row_per_id)):
        return measured

    has_result = ~np.isnan(known.ranks)
    has_line = has_result if known.keys is None else known.offer.cells(len(known))
    rows, labels = np.nonzero(has_line & np.repeat(model.has_results, new.offer.sizes))
    scores = np.where(has_result & np.isnan(known.scores), -np.inf, known.scores)
    results = pd.DataFrame(
        {
            "identity": _row_hashes(known, by_key)[rows],
            "label": labels,
            "line": _line_hashes(known)[rows, labels],
            "score": scores[rows, labels],
        }
    )
    means = results.groupby(["identity", "label", "line"], as_index=False)["score"].mean()
    found = pd.DataFrame({"identity": _row_hashes(new, by_key), "row": np.arange(len(new))}).merge(means)
    found = found[found["line"] == _line_hashes(new)[found["row"], found["label"]]]
    measured.scores[found["row"], found["label"]] = found["score"]
    measured.running[found["row"], found["label"]] = found["score"].isna()
    return measured


def answered_in(known: PredictionRows, new: PredictionRows) -> np.ndarray:
    """Rows × subgroups: whether `known` has an answer with the row's id, key and features.

    Without keys, the offer must be equal too: it is all that tells the tasks of one id apart.
    """
    known = known.resized(new.offer.sizes)
    assert known.ranks is not None
    by_key = known.keys is not None and new.keys is not None
    old, asked = _row_hashes(known, by_key), _row_hashes(new, by_key)
    if not by_key:
        old, asked = old + _offer_hashes(known), asked + _offer_hashes(new)
    return np.column_stack(
        [np.isin(asked, old[ranked_count(known.ranks[:, at]) > 0]) for at in slices(new.offer.sizes)]
    )


def _row_hashes(rows: PredictionRows, by_key: bool) -> np.ndarray:
    names = pd.DataFrame({"id": rows.ids, "key": rows.keys if by_key else ""}, rows.X.index)
    return pd.util.hash_pandas_object(pd.concat([names, rows.X], axis=1), index=False).to_numpy()


def _offer_hashes(rows: PredictionRows) -> np.ndarray:
    of_labels = pd.util.hash_array(np.arange(1, sum(rows.offer.sizes) + 1))
    return (rows.offer.cells(len(rows)) * of_labels + _line_hashes(rows)).sum(axis=1)


def _line_hashes(rows: PredictionRows) -> np.ndarray:
    """Rows × labels, with 0 where there is no line."""
    hashes = np.zeros((len(rows), sum(rows.offer.sizes)), np.uint64)
    if lines := rows.offer.lines:
        hashes[lines.rows, lines.labels] = pd.util.hash_pandas_object(lines.values, index=False)
    return hashes

"""Results that a history holds for the very rows that are predicted. What was measured is no longer a guess."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings.forms import ranked_count, slices
from sgpnn_cli.training.rows import PredictionRows

_SCALES_IN_INTERVAL = 2 * log(0.95 / 0.05)  # how wide a logistic distribution's 90% interval is, in its scale


class Measured(NamedTuple):
    """Rows × labels: whether the history has a result for that very row and label, and its score if it has one."""

    cells: np.ndarray
    scores: np.ndarray


def measured_in(known: PredictionRows, new: PredictionRows, subgroups: Sequence[bool]) -> Measured:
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


def rank_as_measured(prediction: Prediction, measured: Measured, sizes: Sequence[int]) -> None:
    """Make the ranks and chances agree with the measured scores. A method without expected scores keeps its own."""
    ranks, scores = prediction.ranks, prediction.scores
    if ranks is None or scores is None:
        return
    results = np.where(np.isnan(measured.scores), -np.inf, measured.scores)  # a result without a score came last
    for at in slices(sizes):
        is_measured = measured.cells[:, at] & (ranks[:, at] > 0)
        rows = np.flatnonzero(is_measured.any(axis=1))
        if not len(rows):
            continue
        is_open = (ranks[rows, at] > 0) & ~is_measured[rows]
        known = np.where(is_measured[rows], results[rows, at], np.nan)
        ranks[rows, at] = _merged_ranks(ranks[rows, at], np.where(is_open, scores[rows, at], np.nan), known)
        if prediction.first is not None and prediction.interval is not None:
            chances = prediction.first[rows, at] * is_open
            prediction.first[rows, at] = _merged_chances(chances, prediction.interval[rows, at], known, is_open)


def put_measured_scores(prediction: Prediction, measured: Measured) -> None:
    """Replace the expected scores and their intervals by what was measured."""
    known = np.isfinite(measured.scores)
    if prediction.scores is not None:
        prediction.scores[known] = measured.scores[known]
    if prediction.interval is not None:
        prediction.interval[known] = measured.scores[known, None]


def _merged_ranks(ranks: np.ndarray, expected: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Ranks in which each `known` score stands among the `expected` ones, whose labels keep their order.

    Each of the two is NaN where the other is not, and for labels that are not on offer.
    """
    # A ranking need not follow the expected scores, so its k-th label is given the k-th highest of them.
    by_rank = np.argsort(np.where(np.isnan(expected), np.inf, ranks), axis=1, kind="stable")
    costs = np.empty(ranks.shape)
    np.put_along_axis(costs, by_rank, np.sort(-expected, axis=1), axis=1)
    costs = np.where(np.isnan(known), costs, -known)
    order = np.lexsort((ranks, costs, ranks == 0), axis=1)
    return np.where(ranks > 0, np.argsort(order, axis=1) + 1, 0)


def _merged_chances(chances: np.ndarray, interval: np.ndarray, known: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """The best known label wins if every open one falls short of it. The open ones share the rest as before.

    Open scores are taken as independent, each with the logistic distribution that has its interval.
    """
    best = np.fmax.reduce(known, axis=1, keepdims=True)
    scales = np.maximum(np.ptp(interval, axis=2) / _SCALES_IN_INTERVAL, np.finfo(float).eps)
    falls_short = (1 + np.tanh((best - interval.mean(axis=2)) / scales / 2)) / 2
    holds = falls_short.prod(axis=1, where=is_open, keepdims=True)
    is_best = known == best
    open_total = np.maximum(chances.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return holds * is_best / is_best.sum(axis=1, keepdims=True) + (1 - holds) * chances / open_total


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

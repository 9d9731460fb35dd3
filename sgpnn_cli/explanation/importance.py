"""What the rankings depend on: how much worse held-out predictions get when a row feature is shuffled."""

from dataclasses import replace
from heapq import nlargest
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.held_out import ScoredFold, held_out_mean, row_scores
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.variables import row_features
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.reading.dataset import Dataset

_PREDICTED_CELLS = 1_200_000  # lines that one pass over the features predicts: about a second's work
_FEWEST_LINES = 20  # a row with fewer costs about as much
_MOST_SHUFFLES = 5  # of one row, where there is time to spare
_CLOSE_LOOK_ROWS, _QUICK_LOOK_ROWS = 500, 30  # the fewest on which a feature is measured, and on which it is screened
_CLOSE_LOOK_LINES = 500_000  # rows of more than 1,000 lines are slow to score, and each tells much
_LEADING = 15  # features that get a close look where not all can; the page shows as many
_BATCH_CELLS = 1 << 22  # large, since each prediction has a fixed cost for every column
_COLUMNS = ["importance", "se", "low", "high"]
_REGRET_COLUMNS = ["regret", "regret_se", "regret_low", "regret_high"]


def importance(sample: Sample, folds: list[ScoredFold], rng: np.random.Generator) -> pd.DataFrame:
    """The table of `Explanation.importance`.

    Where the features are too many to shuffle each on enough rows, all get a quick look at a few rows, and those that
    move the predictions most get a close one.
    """
    data, names = sample.data, list(row_features(sample.data))
    if not folds or not names:
        return pd.DataFrame(columns=_COLUMNS, dtype=float).rename_axis("feature")
    lines_per_row = max(data.offer.line_count // len(data), _FEWEST_LINES)
    predictions = _PREDICTED_CELLS // lines_per_row
    changes = {}
    if len(names) > _LEADING and predictions // len(names) < _CLOSE_LOOK_ROWS:
        changes = _changes(data, folds, names, max(predictions // len(names), _QUICK_LOOK_ROWS), rng)
        names = nlargest(_LEADING, names, key=lambda name: np.nansum(np.abs(changes[name].tau)))
    fewest_rows = min(_CLOSE_LOOK_ROWS, _CLOSE_LOOK_LINES // lines_per_row)
    changes |= _changes(data, folds, names, max(predictions // len(names), fewest_rows), rng)

    records = [
        (*held_out_mean(sample, rows, -tau), *held_out_mean(sample, rows, regret))
        for rows, tau, regret in changes.values()
    ]
    table = pd.DataFrame(records, pd.Index(changes, name="feature"), _COLUMNS + _REGRET_COLUMNS)
    table = table.sort_values("importance", ascending=False, kind="stable")
    return table[_COLUMNS] if data.line_scores is None else table


class _Changes(NamedTuple):
    """What shuffling a feature does to the tau and the regret of some held-out `rows`."""

    rows: np.ndarray
    tau: np.ndarray
    regret: np.ndarray


def _changes(
    data: Dataset, folds: list[ScoredFold], names: list[str], predictions: int, rng: np.random.Generator
) -> dict[str, _Changes]:
    """Each feature's changes, from about that many `predictions` of shuffled rows, spread over the folds."""
    per_fold = ceil(predictions / len(folds))
    rows, changes = [], []
    for scored in folds:
        chosen = rng.permutation(len(scored.fold.test))[:per_fold]
        shuffles = min(per_fold // len(chosen), _MOST_SHUFFLES)
        test = scored.fold.test.take(np.tile(chosen, shuffles))
        donors = data.X.take(rng.integers(len(data), size=len(test)))  # of all rows, since a fold may hold one site
        cells_per_feature = len(test) * data.X.shape[1] + test.offer.line_count
        batches = []
        for at in row_blocks(len(names), cells_per_feature, _BATCH_CELLS):
            shuffled = _shuffled(test, names[at], donors)
            scores = row_scores(shuffled, replace(scored.fold, test=shuffled).ranks())
            batches.append(scores.reshape(-1, shuffles, len(chosen), 2).mean(axis=1))
        rows.append(scored.fold.rows[chosen])
        changes.append(np.concatenate(batches) - scored.ours[chosen])
    all_rows, by_feature = np.concatenate(rows), np.concatenate(changes, axis=1)
    return {name: _Changes(all_rows, *scores.T) for name, scores in zip(names, by_feature, strict=True)}


def _shuffled(test: Dataset, names: list[str], donors: pd.DataFrame) -> Dataset:
    """A copy of the test rows for each feature, one below the other, in which that feature has the donors' values."""
    rows, columns_of = np.tile(np.arange(len(test)), len(names)), row_features(test)
    copies = test.take(rows)
    is_swapped = np.array([test.X.columns.isin(columns_of[name]) for name in names]).repeat(len(test), axis=0)
    X = copies.X.reset_index(drop=True).mask(is_swapped, donors.take(rows).reset_index(drop=True))
    return replace(copies, X=X)

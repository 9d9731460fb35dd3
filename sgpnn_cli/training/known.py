"""What of a split's test rows is given as history, and what is scored: `--known N`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.forms import permutation
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.splits import Split, declared_ids, derive_seed, with_answers


@dataclass(frozen=True)
class TestSide:
    """The `scored` data, the numbers of its `rows` in the source, and the `history` that may be used to predict it."""

    __test__ = False  # for pytest, which collects classes by their names

    scored: Dataset
    rows: np.ndarray
    history: Dataset | None = None


def divide_test_rows(source: Dataset, rows: np.ndarray, split: Split) -> TestSide:
    """The test `rows`, of which `split.known` rows of each id are history. Of an id with one row, that many labels are.

    They are drawn at random, and a larger number adds to a smaller one's. In time, they are the id's earliest, which
    may be training rows too. `groups` of the result number the ids.
    """
    all_ids, tested = declared_ids(source), len(rows)
    if not split.known or not tested:
        return TestSide(replace(source.take(rows), groups=all_ids[rows]), rows)
    rng = np.random.default_rng(derive_seed("known", split.seed, split.repeat, split.fold))
    if source.times is not None:
        is_earlier = np.isin(all_ids, all_ids[rows]) & (source.times < source.times[rows].min())
        rows = np.append(rows, np.flatnonzero(is_earlier))
    ids = all_ids[rows]
    test = replace(source.take(rows), groups=ids)

    turns = rng.random(len(test))
    if test.times is not None:
        turns += np.unique(test.times, return_inverse=True)[1]
    by_id = pd.Series(turns).groupby(ids)
    is_only_row = by_id.transform("size").to_numpy() == 1
    if source.times is not None and all_ids.max() + 1 < len(source):  # in a panel, a first row is just the first
        is_only_row = np.zeros(len(test), bool)
    is_known_row = by_id.rank(method="first").to_numpy() <= split.known

    whole_rows = replace(test.offer, sizes=[sum(test.sizes)])  # labels are drawn from all subgroups together
    draws = np.where(np.isnan(test.line_ranks), np.inf, rng.random(whole_rows.line_count))
    is_known_label = whole_rows.per_line(permutation, draws) <= split.known

    known = np.where(is_only_row[whole_rows.rows], is_known_label, is_known_row[whole_rows.rows])
    scored = np.flatnonzero((is_only_row | ~is_known_row)[:tested])
    history = np.flatnonzero(is_only_row | is_known_row)
    return TestSide(with_answers(test, ~known).take(scored), rows[scored], with_answers(test, known).take(history))

from dataclasses import replace

import numpy as np
from generated import dataset
from hypothesis import given
from hypothesis import strategies as st

from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.training.known import divide_test_rows
from sgpnn_cli.training.learners import Learner
from sgpnn_cli.training.out_of_fold import fit_split
from sgpnn_cli.training.splits import Split


@given(st.lists(st.integers(0, 7), min_size=1, max_size=30), st.integers(1, 3), st.integers(0, 99))
def test_each_answer_is_either_history_or_scored(ids, known, seed):
    ids = np.array(ids)
    data = dataset(rows=len(ids), sizes=(5,), ids=ids)
    data = replace(data, line_scores=-data.ranks)
    side = divide_test_rows(data, np.arange(len(ids)), Split(seed, 0, known=known))
    times_given = np.zeros(data.ranks.shape)
    for part in (side.scored, side.history):
        times_given[part.X.index] += np.isfinite(part.raw_scores)
        np.testing.assert_array_equal(part.ranks, canonical(-part.raw_scores))  # no gap betrays a hidden label
    assert (times_given == 1).all()
    assert side.rows.tolist() == side.scored.X.index.tolist()
    for person, rows in zip(*np.unique(ids, return_counts=True), strict=True):
        answers = np.isfinite(side.history.ranks[ids[side.history.X.index] == person]).sum()
        assert answers == (known if rows == 1 else 5 * min(known, rows))


def test_a_longer_history_holds_a_shorter_one_and_training_sees_neither():
    data = dataset(rows=100, ids=np.arange(100) % 20)
    [short], [long] = (fit_split(Learner("constant"), [(data, None)], Split(0, 0, 1, 4, known=n)) for n in (1, 3))
    assert set(short.history.X.index) < set(long.history.X.index)
    assert short.train.X.index.equals(long.train.X.index)
    assert set(long.history.groups) == set(long.test.groups)
    assert set(long.history.groups).isdisjoint(long.train.groups)

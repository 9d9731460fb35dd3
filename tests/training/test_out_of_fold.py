from dataclasses import replace

import numpy as np
from generated import dataset

from sgpnn_cli.training.learners import Learner
from sgpnn_cli.training.out_of_fold import out_of_fold


def test_given_folds_hold_and_each_subgroup_is_predicted_once_for_each_row():
    data = replace(dataset(sizes=(3, 4)), folds=np.arange(60) % 3)
    folds = list(out_of_fold(Learner("iblr"), [data], seed=0, enough=60))
    assert [fold.test.sizes for fold in folds] == [(3,), (4,)] * 3
    for index, fold in enumerate(folds):
        assert sorted(fold.rows) == list(range(index // 2, 60, 3))
        prediction = fold.predict({"costs", "first"})
        assert prediction.ranks.shape == fold.test.line_ranks.shape and prediction.first is None


def test_it_stops_after_enough_ids_and_needs_two():
    assert len(list(out_of_fold(Learner("constant"), [dataset(rows=100)], seed=0, enough=30))) == 2
    assert not list(out_of_fold(Learner("constant"), [dataset(ids=np.zeros(60))], seed=0, enough=60))


def test_a_product_is_fitted_once_and_scored_by_source():
    sources = [dataset(rows=50, sizes=(3,)), dataset(rows=20, sizes=(4,), seed=1)]
    first, second = out_of_fold(Learner("sgpnn", {"epochs": 2}), sources, seed=0, enough=1)
    assert first.model is second.model
    assert (first.ranks().shape, second.ranks().shape) == ((10 * 3,), (4 * 4,))

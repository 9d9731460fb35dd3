import numpy as np
import pytest
from numpy import nan

from sgpnn_cli.rankings.effects import best_label_costs, median_level
from sgpnn_cli.rankings.offers import Lines, Offer


def test_the_best_label_allows_for_which_labels_a_row_holds():
    scores = np.array([[5, 4, 3, nan, nan, nan]] * 50 + [[nan, nan, 3, 2, 1, nan]] * 150)
    assert np.argsort(best_label_costs(Offer([6], 200), scores.ravel())).tolist() == [0, 1, 2, 3, 4, 5]


def test_the_first_of_many_weak_labels_is_not_the_best():
    scores = np.array([[9.5, 9, nan, nan]] * 10 + [[nan, 9, 1, 0]] * 10)
    assert best_label_costs(Offer([4], 20), scores.ravel(), np.arange(20.0)).argmin() == 0


def test_where_no_row_has_two_scores_the_best_label_has_the_best_mean():
    offer = Offer([3], 5, Lines(np.arange(5), np.array([0, 0, 1, 2, 2])))
    assert np.argsort(best_label_costs(offer, np.array([1.0, 3, 0, 4, 6]))).tolist() == [2, 0, 1]


@pytest.mark.parametrize(("weights", "median"), [(None, 2), (np.array([1, 1, 3, 9.0]), 3), (np.zeros(4), 1)])
def test_the_median_level(weights, median):
    assert median_level(np.array([1, 2, 3, nan]), weights).tolist() == [median]

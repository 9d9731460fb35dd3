import numpy as np
import pytest
from scipy import stats

from sgpnn_cli.stats.by_id import mean_with_interval


@pytest.mark.parametrize("count", [2, 5, 300])
def test_the_interval_is_that_of_the_t_test_however_often_each_id_repeats(count):
    values = np.random.default_rng(count).normal(size=count)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    for ids in (np.arange(count), np.arange(count).repeat(3)):
        found = mean_with_interval(values[ids], np.ones(len(ids)), ids)
        assert (found.low, found.high) == pytest.approx(expected)


def test_one_id_gives_a_mean_but_no_interval():
    found = mean_with_interval(np.array([1, 3, np.nan, 9]), np.array([3, 1, 1, 0]), np.array([7, 7, 8, 9]))
    assert found.mean == 1.5 and np.isnan(found.low)

import numpy as np
import pytest
from scipy import stats

from sgpnn_cli.training.holdout import LEVEL, beyond_chance


@pytest.mark.parametrize("count", [2, 9, 10, 500])
def test_a_gain_isbeyond_chance_where_the_t_test_says_so(count):
    for gains in np.random.default_rng(0).normal(2 / count**0.5, 1, (200, count)):
        assert beyond_chance(gains) == (stats.ttest_1samp(gains, 0, alternative="greater").pvalue < LEVEL)

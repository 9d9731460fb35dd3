from itertools import product

import numpy as np
import pytest
from scipy import stats

from sgpnn_cli.report.statistics import cliques, corrected_t, friedman, holm, pair_tests, score_ranks, wilcoxon


@pytest.mark.parametrize("seed", range(5))
def test_ranks_and_friedman_match_scipy_with_ties(seed):
    scores = np.random.default_rng(seed).integers(0, 4, (9, 5)) / 10
    assert score_ranks(scores).tolist() == stats.rankdata(scores, axis=1).tolist()
    assert friedman(scores) == pytest.approx(tuple(stats.friedmanchisquare(*scores.T)))


def test_rounding_errors_do_not_break_a_tie():
    assert score_ranks(np.array([0.1 + 0.2, 0.3, 0.0])).tolist() == [2.5, 2.5, 1]


def test_identical_methods_do_not_differ():
    assert friedman(np.ones((8, 3))) == (0, 1)
    assert wilcoxon(np.zeros(8)) == corrected_t(np.zeros(8), 0.25) == 1


@pytest.mark.parametrize("size", [1, 6, 21, 45])
def test_wilcoxon_matches_scipy(size):
    differences = np.random.default_rng(size).normal(0.4, 1, size)
    assert wilcoxon(differences) == pytest.approx(stats.wilcoxon(differences, method="exact").pvalue)


def test_wilcoxon_with_ties_and_zeros_matches_every_assignment_of_signs():
    differences = np.array([1, 1, -1, 2, 2, 3, -2, 4, 4, 0, 0.0])
    ranks = stats.rankdata(np.abs(differences[:9]))
    sums = np.abs(np.array(list(product([-1, 1], repeat=9))) @ ranks)
    assert wilcoxon(differences) == pytest.approx(np.mean(sums >= abs(np.sign(differences[:9]) @ ranks)))


def test_corrected_t_by_hand():
    differences = np.array([0.01, 0.02, 0.03, 0.04, 0.05])  # mean 0.03, variance 0.00025
    assert corrected_t(differences, 0.25) == pytest.approx(2 * stats.t.sf(0.03 / (0.45 * 0.00025) ** 0.5, 4))
    assert corrected_t(-differences, 0) == pytest.approx(stats.ttest_1samp(differences, 0).pvalue)


@pytest.mark.parametrize("differences", [[], [0.1, 0.2], [0.1, 0.1, 0.1]])
def test_corrected_t_needs_splits_that_vary(differences):
    assert np.isnan(corrected_t(np.array(differences), 0.25))


def test_holm_by_hand_ignores_tests_not_made():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    assert adjusted == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.6], nan_ok=True)
    assert holm(np.array([0.7, 0.8])).tolist() == [1, 1]


def made_tests(p_values, methods):
    values = iter(p_values)
    return pair_tests(methods, lambda first, second: (ord(second) - ord(first), next(values)))


def test_one_method_against_the_rest_is_corrected_for_its_own_tests_only():
    tests = made_tests([0.01, 0.02, 0.03, 0.5, 0.5, 0.5], "abcd")  # ab ac ad bc bd cd
    assert [tests["a", other].p_against for other in "bcd"] == pytest.approx([0.03, 0.04, 0.04])
    assert [tests["a", other].p_all_pairs for other in "bcd"] == pytest.approx([0.06, 0.1, 0.12])
    assert tests["d", "a"] == pytest.approx((-3, 0.03, 0.12, 0.09))


def test_cliques_are_the_longest_runs_without_a_difference():
    # The pairs of five methods: 01 02 03 04 12 13 14 23 24 34.
    assert cliques("abcde", made_tests([1, 1, 0, 0, 1, 1, 0, 1, 0, 0], "abcde")) == [(0, 2), (1, 3)]
    assert cliques("abc", made_tests([0, 0, 0], "abc")) == []
    assert cliques("abc", {}) == [(0, 2)]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings import forms

nan = np.nan
values = arrays(
    float, st.tuples(st.integers(1, 6), st.integers(2, 7)), elements=st.sampled_from([1, 2, 2.5, 7, 9, nan])
)


@given(values)
def test_dense_ranks_and_midranks_equal_scipys(Y):
    np.testing.assert_array_equal(forms.canonical(Y), rankdata(Y, "dense", axis=1, nan_policy="omit"))
    np.testing.assert_array_equal(forms.midranks(Y), rankdata(Y, "average", axis=1, nan_policy="omit"))


@given(values)
def test_only_the_order_counts(Y):
    np.testing.assert_array_equal(forms.canonical(Y), forms.canonical(np.exp(Y)))
    np.testing.assert_array_equal(forms.rank_targets(Y), forms.rank_targets(forms.midranks(Y)))


def test_targets_spread_the_ranked_labels_over_all_places():
    targets = forms.rank_targets(np.array([[1, nan, 5], [nan, 1, nan], [1, 1, 2]]))
    np.testing.assert_allclose(targets, [[4 / 3, nan, 8 / 3], [nan] * 3, [1.5, 1.5, 3]])


def test_conversions():
    assert forms.from_orderings(np.array([[3, 1, 2, 4]])).tolist() == [[2, 3, 1, 4]]
    assert forms.permutation(np.array([[0.5, 0.1, 0.5]])).tolist() == [[2, 1, 3]]
    assert forms.readable(np.array([2, 1, nan, 2]), ["coffee", "tea", "milk", "juice"]) == "tea > coffee = juice"


def test_zero_is_unranked_in_a_ranking_and_a_level_in_an_ordinal_target():
    ranks, sizes = forms.check_rankings([[5, 0, 1, 0], [1, 2, 3, 4]], (3, 1))
    np.testing.assert_array_equal(ranks, [[2, nan, 1, 0], [1, 2, 3, 4]])
    assert sizes == (3, 1)


@pytest.mark.parametrize(
    ("Y", "subgroups", "message"),
    [
        ([[0, 1, 2], [2, 1, 0]], None, "count from 0"),
        ([[1, 2], [1, -2]], None, r"Row 1 .*\[1.0, -2.0\]"),
        ([[1, np.inf]], None, "Row 0"),
        ([[1, 2, 3]], (2, 2), "add up"),
        ([["a", "b"]], None, "numbers"),
    ],
)
def test_bad_rankings_are_refused(Y, subgroups, message):
    with pytest.raises(InputError, match=message):
        forms.check_rankings(Y, subgroups)

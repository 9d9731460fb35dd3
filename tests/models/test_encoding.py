import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.encoding import FeatureEncoder
from sgpnn_cli.models.scaling import Scale

TRAIN = pd.DataFrame({"size": [1.0, 3.0, np.nan], "colour": ["red", "blue", None], "fixed": [7, 7, 7]})


def test_numbers_gaps_and_categories():
    encoder = FeatureEncoder().fit(TRAIN)
    assert encoder.transform(TRAIN).tolist() == [[-1, 0, 0, 0, 1], [1, 0, 0, 1, 0], [0, 0, 1, 0, 0]]


def test_columns_are_matched_by_name():
    encoder = FeatureEncoder().fit(TRAIN)
    new = pd.DataFrame({"extra": [0, 0], "fixed": [99, 7], "colour": ["green", " RED"], "size": [5.0, 2]})
    assert encoder.transform(new).tolist() == [[3, 0, 0, 0, 0], [0, 0, 0, 0, 1]]
    with pytest.raises(InputError, match="lacks the features size"):
        encoder.transform(new.drop(columns="size"))


def test_a_category_of_held_out_rows_is_not_learnt():
    column = pd.DataFrame({"c": pd.Categorical(["a", "b", "held-out"])})
    assert FeatureEncoder().fit(column[:2]).transform(column).tolist() == [[1, 0], [0, 1], [0, 0]]


def test_many_blocks_and_large_offsets_keep_their_precision():
    X = np.random.default_rng(0).normal(size=(150_000, 8)) + 1e9
    np.testing.assert_allclose(FeatureEncoder("plain").fit(X).transform(X), (X - X.mean(0)) / X.std(0), atol=1e-3)


def test_dates_count_in_days():
    dates = pd.DataFrame({"day": pd.to_datetime(["1970-01-03", None, "1970-01-05"])})
    assert FeatureEncoder(standardise=False).fit(dates).transform(dates)[:, 0].tolist() == [2, 3, 4]


@pytest.mark.parametrize("value", [np.inf, -1e308])
def test_numbers_that_would_overflow_are_refused(value):
    with pytest.raises(InputError, match="in row 1; the limit"):
        FeatureEncoder().fit([[1.0], [value]])


@pytest.mark.parametrize("rows", [10, 20, 50, 400])
@pytest.mark.parametrize("extreme", [1e6, -1e12, 1e90])
@pytest.mark.parametrize("kind", ["normal", "binary", "mostly constant"])
def test_one_extreme_cell_moves_neither_the_scale_nor_the_fill(rows, extreme, kind):
    column = np.random.default_rng(0).normal(size=(rows, 1))
    if kind != "normal":
        column[:, 0] = np.arange(rows) % 2 if kind == "binary" else np.arange(rows) >= rows - max(rows // 15, 2)
    ordinary = column[1:].copy()
    column[0] = extreme
    encoded = FeatureEncoder().fit(column).transform(np.vstack([ordinary, [[np.nan]]]))
    assert np.ptp(encoded[:-1]) > 0.3
    assert np.abs(encoded).max() < 5
    assert abs(FeatureEncoder(False).fit(column).transform([[np.nan]])[0, 0]) < 2


@given(st.integers(0, 1000), st.integers(5, 60), st.floats(1e-6, 1e6), st.floats(-100, 100))
def test_units_change_nothing_and_the_order_is_kept(seed, rows, factor, offset):
    X = np.random.default_rng(seed).standard_cauchy((rows, 3))
    encoded, other = (FeatureEncoder().fit(own).transform(own) for own in (X, (X + offset) * factor))
    np.testing.assert_allclose(encoded, other, atol=1e-4)
    assert (np.diff(np.take_along_axis(encoded, X.argsort(axis=0), axis=0), axis=0) >= 0).all()


def test_a_column_of_one_or_two_values_is_not_given_away():
    numbers = np.array([[51234.56, 51234.56, 1234.5], [51234.56, np.nan, 9876.5], [51234.56, np.nan, np.nan]])
    scale = Scale.of(numbers)
    deviation = 1 / scale.factor[2]
    guesses = [*scale.centre, *scale.fill, scale.centre[2] - deviation, scale.centre[2] + deviation]
    assert np.nanmin(np.abs(np.subtract.outer(guesses, numbers))) > 50

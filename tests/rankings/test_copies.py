import numpy as np
import pandas as pd
import pytest

from sgpnn_cli.rankings.copies import copy_groups
from sgpnn_cli.rankings.forms import canonical


def noise(rng, rows, labels=4):
    return canonical(rng.random((rows, labels)))


@pytest.mark.parametrize(
    "features",
    [
        lambda rng: rng.normal(size=(100, 1)),
        lambda rng: rng.normal(size=(100, 5)).round(1),
        lambda rng: rng.integers(0, 5, (100, 8)),
        lambda rng: pd.DataFrame({"income": rng.integers(0, 10**5, 100), "region": rng.choice(["N", "S", None], 100)}),
    ],
)
@pytest.mark.parametrize("evenly", [True, False])
def test_copies_share_a_group(features, evenly):
    rng = np.random.default_rng(0)
    X, Y = features(rng), noise(rng, 100)
    rows = rng.permutation(np.repeat(np.arange(100), 3 if evenly else rng.integers(1, 5, 100)))
    np.testing.assert_array_equal(copy_groups(X.take(rows, axis=0), Y[rows]), pd.factorize(rows)[0])
    np.testing.assert_array_equal(copy_groups(X, Y), np.arange(100))


@pytest.mark.parametrize("spread", [0, 0.1, 10])
@pytest.mark.parametrize("form", ["text", "one-hot", "redundant", "one feature"])
def test_equal_rows_of_a_survey_are_different_people(spread, form):
    rng = np.random.default_rng(0)
    region, age = rng.integers(0, 4, 400), rng.integers(0, 3, 400) * (form != "one feature")
    Y = canonical(rng.random((4, 3, 4))[region, age] + spread * rng.random((400, 4)))
    X = pd.DataFrame({"region": region, "age": age}).astype(str)
    X = {"one-hot": pd.get_dummies(X), "redundant": X.assign(latitude=region * 1.37)}.get(form, X)
    np.testing.assert_array_equal(copy_groups(X, Y), np.arange(400))


def test_a_survey_that_was_saved_three_times_has_a_group_for_each_person():
    rng = np.random.default_rng(0)
    X, Y = rng.integers(0, 3, (100, 2)), noise(rng, 100)
    np.testing.assert_array_equal(copy_groups(np.tile(X, (3, 1)), np.tile(Y, (3, 1))), np.tile(np.arange(100), 3))


@pytest.mark.parametrize("labels", [3, 4, 6])
@pytest.mark.parametrize("levels", [(3, 3, 3, 3), (4, 4, 4, 4), (10, 10)])
def test_uneven_copies_are_mostly_found_among_common_features(levels, labels):
    rng, found = np.random.default_rng(0), 0
    for _ in range(10):
        X, Y = rng.integers(0, levels, (100, len(levels))), noise(rng, 100, labels)
        rows = np.repeat(np.arange(100), rng.integers(1, 6, 100))
        found += (pd.Series(copy_groups(X[rows], Y[rows])).groupby(rows).nunique() == 1).all()
    assert found >= 7


@pytest.mark.parametrize("stamp", [np.arange(300), pd.date_range("2024-01-01", periods=300, freq="min")])
def test_copies_may_differ_in_a_stamp(stamp):
    rng = np.random.default_rng(0)
    X, Y, rows = pd.DataFrame(rng.normal(size=(100, 3))), noise(rng, 100), np.tile(np.arange(100), 3)
    np.testing.assert_array_equal(copy_groups(X.iloc[rows].assign(stamp=stamp), Y[rows]), rows)


@pytest.mark.parametrize("levels", [3, 30, 200])
def test_a_measurement_beside_a_category_is_no_stamp_of_copies(levels):
    rng = np.random.default_rng(0)
    town, age = rng.integers(0, levels, 400), rng.random(400)
    Y = canonical(rng.random((levels, 4))[town] + age[:, None] * np.arange(4) / 4)
    X = pd.DataFrame({"town": town.astype(str), "age": age})
    assert copy_groups(X, Y).max() == copy_groups(pd.get_dummies(X), Y).max() == 399


@pytest.mark.parametrize("careless", [0, 0.3])
@pytest.mark.parametrize("levels", [(4, 3), (20, 10)])
def test_a_survey_with_rare_features_or_careless_answers_has_no_copies(levels, careless):
    rng = np.random.default_rng(0)
    X = rng.integers(0, levels, (150, 2))
    usual = canonical(rng.random((*levels, 5))[X[:, 0], X[:, 1]])
    assert copy_groups(X, np.where(rng.random((150, 1)) < careless, noise(rng, 150, 5), usual)).max() == 149


def test_ballots_have_no_copies():
    np.testing.assert_array_equal(
        copy_groups(pd.DataFrame(index=range(99)), noise(np.random.default_rng(0), 99)), range(99)
    )

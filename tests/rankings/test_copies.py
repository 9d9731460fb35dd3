import numpy as np
import pandas as pd
import pytest

from sgpnn_cli import load_dataset
from sgpnn_cli.rankings import copies
from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.rankings.offers import Offer


def copy_groups(X, Y):
    return copies.copy_groups(X, Offer(Y.shape[1:], len(Y)), Y.ravel())


def noise(rng, rows, labels=4):
    return canonical(rng.random((rows, labels)))


def people(rng, count, features):
    age, town = rng.integers(18, 71, count), rng.integers(0, 30, count)
    columns = {
        "age": age,
        "band": rng.integers(0, 5, count),
        "sex": rng.choice(["f", "m"], count),
        "region": rng.choice(["N", "E", "S", None], count),
        "income": rng.integers(20_000, 90_000, count),
        "weight": rng.normal(70, 10, count),
        "education": (age / 20 + rng.normal(size=count)).round().clip(0, 4),
        "town": town,
        "state": town // 6,
    }
    return pd.DataFrame(columns)[features.split()]


def stamped(rng, X, person, stamps):
    columns = {
        "serial": np.arange(len(person)),
        "date": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 60, len(person)), "D"),
        "seconds": rng.random(len(person)),
        "duration": rng.integers(60, 600, len(person)),
        "day": rng.integers(1, 31, len(person)),
        "wave": pd.Series(person).groupby(person).cumcount().to_numpy(),
    }
    return X.iloc[person].assign(**{name: columns[name] for name in stamps.split()})


def nobody_is_split(groups, person):
    return (pd.Series(groups).groupby(person).nunique() == 1).all()


@pytest.mark.parametrize("features", ["age income region", "age sex region", "weight"])
@pytest.mark.parametrize(
    "stamps", ["", "serial", "date", "seconds", "day", "wave", "wave date serial", "wave duration"]
)
def test_copies_are_grouped_by_their_features_whatever_stamps_they_carry(features, stamps):
    rng = np.random.default_rng(0)
    X, Y = people(rng, 150, features), noise(rng, 150)
    person = rng.permutation(np.repeat(np.arange(150), rng.integers(1, 6, 150)))
    groups = copy_groups(stamped(rng, X, person, stamps), Y[person])
    assert nobody_is_split(groups, person)
    assert groups.max() + 1 == len(X.drop_duplicates())


def test_copies_of_a_dozen_people_are_found():
    rng = np.random.default_rng(0)
    person = np.tile(np.arange(12), 4)
    X = stamped(rng, people(rng, 12, "age income region"), person, "wave")
    np.testing.assert_array_equal(copy_groups(X, noise(rng, 12)[person]), person)


def test_one_exact_duplicate_does_not_hide_stamped_copies():
    rng = np.random.default_rng(0)
    person, rows = np.tile(np.arange(100), 3), [*range(300), 0]
    X = stamped(rng, people(rng, 100, "age income"), person, "serial")
    assert nobody_is_split(copy_groups(X.iloc[rows], noise(rng, 100)[person[rows]]), person[rows])


def test_people_who_answer_anew_in_each_wave_are_grouped():
    rng = np.random.default_rng(0)
    person = np.tile(np.arange(100), 3)
    X = stamped(rng, people(rng, 100, "age sex income"), person, "wave")
    np.testing.assert_array_equal(copy_groups(X, noise(rng, 300)), person)


def test_copies_are_mostly_found_among_forty_cells_and_two_labels():
    rng, found = np.random.default_rng(0), 0
    for _ in range(20):
        person = np.repeat(np.arange(150), rng.integers(1, 6, 150))
        X = people(rng, 150, "band sex region").iloc[person]
        found += nobody_is_split(copy_groups(X, noise(rng, 150, 2)[person]), person)
    assert found >= 17


@pytest.mark.parametrize(
    "features", ["age", "age sex", "band sex region", "town weight", "town state sex age", "age education sex income"]
)
@pytest.mark.parametrize("signal", [0, 1, 100])
def test_independent_people_are_not_grouped(features, signal):
    rng = np.random.default_rng(0)
    X = people(rng, 400, features)
    numbers = pd.get_dummies(X).to_numpy(float)
    utilities = (numbers - numbers.mean(0)) / numbers.std(0) @ rng.normal(size=(numbers.shape[1], 3))
    Y = canonical(signal * utilities + rng.normal(size=(400, 3)))
    np.testing.assert_array_equal(copy_groups(X, Y), np.arange(400))
    np.testing.assert_array_equal(copy_groups(numbers, Y), np.arange(400))


def test_houses_that_share_the_figures_of_their_town_are_no_people():
    housing = load_dataset("housing")
    np.testing.assert_array_equal(copy_groups(housing.X, housing.ranks), np.arange(len(housing)))


def test_the_people_of_a_large_survey_with_dependent_features_are_not_grouped():
    rng = np.random.default_rng(0)
    X = people(rng, 5000, "band town state age")
    X["sex"] = rng.random(5000) < 0.4 + X["band"] / 20
    np.testing.assert_array_equal(copy_groups(X, noise(rng, 5000)), np.arange(5000))


def test_people_who_skipped_the_questions_about_themselves_are_not_one_person():
    rng = np.random.default_rng(0)
    X = people(rng, 300, "age sex region").where(pd.Series(rng.random(300) < 0.85), axis=0)
    np.testing.assert_array_equal(copy_groups(X, noise(rng, 300)), np.arange(300))


def test_ballots_have_no_copies():
    Y = noise(np.random.default_rng(0), 99)
    np.testing.assert_array_equal(copy_groups(pd.DataFrame(index=range(99)), Y), range(99))

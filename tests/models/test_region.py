"""Which new rows count as outside the training data."""

import numpy as np
import pandas as pd
import pytest
from generated import rankings
from spy import Spy

from sgpnn_cli import PlackettLuce, SGPNNPlus, read, train


def people(seed, rows=400):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "centred": rng.normal(size=rows),
            "salary": rng.lognormal(10, 0.8, rows),
            "share": rng.random(rows),
            "children": rng.poisson(0.7, rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D"),
            "town": rng.choice(["Bonn", "Ulm"], rows),
        }
    )


@pytest.fixture(scope="module")
def confident():
    return Spy().fit(people(0), rankings(400)[1])


def test_ordinary_new_rows_keep_their_confidence(confident):
    for rows in (people(1, 5000), people(2).query("share < 0.3"), people(2).assign(centred=0.01), people(2)[:1]):
        assert np.isnan(confident.expected_tau(rows)).mean() < 0.003


def test_no_training_row_is_outside_whatever_rows_it_is_predicted_with(confident):
    seen = people(0)
    for rows in (seen, seen.nlargest(20, "salary"), seen.nsmallest(20, "salary"), seen.nlargest(1, "children")):
        prediction = confident.fitted_.predict(rows, {"confidence"})
        assert not prediction.outside


def test_a_row_is_judged_alone(confident):
    new = people(1, 60)
    new["centred"] *= 10
    together = confident.expected_tau(new)
    alone = np.vstack([confident.expected_tau(new[i : i + 1]) for i in range(len(new))])
    np.testing.assert_array_equal(together, alone)
    assert 0 < np.isnan(together).sum() < len(new)


@pytest.mark.parametrize(("age", "outside"), [(-5, True), (105, True), (95, False), (50, False)])
def test_a_number_is_outside_beyond_a_third_of_the_training_range(age, outside):
    ages = np.random.default_rng(0).uniform(18, 80, (400, 1))
    assert np.isnan(Spy().fit(ages, rankings(400)[1]).expected_tau([[age]])).item() == outside


@pytest.mark.parametrize("column", ["centred", "salary", "share"])
@pytest.mark.parametrize("change", [lambda x: x * 0 - 999_999, lambda x: x * np.nan])
def test_codes_and_new_gaps_get_no_confidence(confident, column, change):
    new = people(1, 100)
    new[column] = change(new[column])
    assert np.isnan(confident.expected_tau(new)).all()
    assert confident.fitted_.predict(new, {"confidence"}).outside[column].all()


def test_only_the_rows_that_leave_lose_it(confident):
    new = people(0, 400)
    new.loc[:199, "centred"] = -999
    new.loc[200:209, "day"] = pd.Timestamp("2026-03-01")
    new.loc[210:219, "town"] = "Kiel"
    assert np.isnan(confident.expected_tau(new))[:, 0].tolist() == [True] * 220 + [False] * 180


@pytest.mark.parametrize("draw", ["normal", "lognormal"])
def test_wide_data_keeps_most_of_its_confidence(draw):
    features = getattr(np.random.default_rng(0), draw)(0.3, size=(200, 100))
    assert np.isnan(Spy().fit(features[:100], rankings(100)[1]).expected_tau(features[100:])).mean() < 0.1


@pytest.mark.parametrize("method", [PlackettLuce(), SGPNNPlus(fast=True)], ids=type)
def test_a_far_row_gets_the_chances_of_the_edge(method):
    rng = np.random.default_rng(0)
    X = rng.random((300, 1))
    first = 1 + (rng.random(300) < 0.2 + 0.6 * X[:, 0])
    edge, near, far = method.fit(X, np.c_[first, 3 - first]).predict_first([[X.max()], [1.4], [1e6]])
    np.testing.assert_array_equal(near, far)
    np.testing.assert_allclose(far, edge, atol=0.01)
    assert 0.65 < far[1] < 0.9


@pytest.mark.filterwarnings("ignore:.*outside the training data")
def test_two_far_rows_of_an_id_are_not_taken_for_one():
    rng = np.random.default_rng(0)
    ids, weeks = np.repeat(np.arange(100), 8), np.tile(np.arange(8.0), 100)
    level_of_week = 3 * rng.normal(size=(800, 1))
    scores = np.arange(4) + rng.normal(size=(100, 4))[ids] + level_of_week + 0.3 * rng.normal(size=(800, 4))
    table = pd.DataFrame(scores, columns=list("abcd")).assign(id=ids, week=weeks)
    model = train(read(table[weeks < 6], scores="a,b,c,d", id="id"), fast=True)

    new = table[weeks == 7]
    predicted = model.predict(new[["id", "week"]], history=table[weeks < 7], long=True, confidence=True)
    predicted = predicted.merge(new.melt("id", list("abcd"), var_name="label"))
    assert 0.8 < predicted["value"].between(predicted["low"], predicted["high"]).mean() < 0.97

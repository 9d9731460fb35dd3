"""Which new rows count as outside the training data."""

import numpy as np
import pandas as pd
import pytest
from generated import rankings
from spy import Spy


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
        assert not np.isnan(confident.expected_tau(rows)).any()


@pytest.mark.parametrize("seed", range(5))
def test_new_ids_keep_it_although_near_copies_hide_the_tails(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 5)).repeat(8, axis=0) + rng.normal(0, 0.01, (480, 5))
    assert not np.isnan(Spy().fit(X, rankings(480)[1]).expected_tau(rng.normal(size=(3000, 5)))).any()


@pytest.mark.parametrize(("value", "rows"), [(-1, 1), (99, 1), (400, 1), (90.5, 100)])
def test_just_past_the_training_values_only_codes_and_crowds_lose_it(value, rows):
    ages = np.random.default_rng(0).uniform(18, 80, (800, 1))
    ages[400 : 400 + rows] = value
    ages[-1] = 90.5 if rows == 1 else 50
    lost = np.isnan(Spy().fit(ages[:400], rankings(400)[1]).expected_tau(ages[400:]))
    assert np.flatnonzero(lost).tolist() == list(range(rows))


@pytest.mark.parametrize("column", ["centred", "salary", "share"])
@pytest.mark.parametrize(
    "change", [lambda x: x * 0 - 999, lambda x: x * 1000, lambda x: x * 12, lambda x: x / 100, lambda x: x * np.nan]
)
def test_codes_other_units_and_new_gaps_get_no_confidence(confident, column, change):
    new = people(1, 100)
    new[column] = change(new[column])
    assert np.isnan(confident.expected_tau(new)).all()
    assert confident.fitted_.predict(new, {"confidence"}).outside[column].all()
    np.testing.assert_allclose(confident.predict_first(new), 1 / 4, atol=0.05)


def test_only_the_rows_that_leave_lose_it(confident):
    new = people(0, 400)
    new.loc[:199, "centred"] = -999
    new.loc[200:209, "day"] = pd.Timestamp("2025-03-01")
    new.loc[210:219, "town"] = "Kiel"
    assert np.isnan(confident.expected_tau(new))[:, 0].tolist() == [True] * 220 + [False] * 180


def test_a_column_in_slightly_larger_units_loses_it_only_together(confident):
    new = people(1)
    larger = new.assign(centred=3 * new["centred"])
    assert np.isnan(confident.expected_tau(larger)).all()
    mixed = confident.expected_tau(pd.concat([new, new.assign(centred=1000 * new["centred"])]))
    assert np.isnan(mixed[:400]).mean() < 0.02


def test_smaller_units_are_noticed_where_the_values_land_in_the_tail():
    heights = np.random.default_rng(0).normal(50, 10, (800, 1))
    assert np.isnan(Spy().fit(heights[:400], rankings(400)[1]).expected_tau(heights[400:] / 2.54)).all()


def test_a_new_id_may_pass_a_few_of_many_limits_that_few_ids_have_set():
    rng = np.random.default_rng(0)

    def plate(ids):
        described = pd.DataFrame(rng.poisson(2, (ids, 200)).repeat(10, axis=0)).add_prefix("d")
        return described.assign(heat=rng.random(10 * ids), name=rng.random(ids).astype(str).repeat(10) + "x")

    model, new = Spy().fit(plate(8), rankings(80)[1], groups=np.arange(80) // 10), plate(3)
    assert not np.isnan(model.expected_tau(new)).any()
    for changed in (new.assign(d0=-999), new.assign(heat=50.0), (new.iloc[:, :200] * 100).join(new.iloc[:, 200:])):
        assert np.isnan(model.expected_tau(changed)).all()


def test_a_slip_in_training_does_not_widen_what_is_familiar():
    train = people(0)
    train.loc[0, "centred"] = 1e12
    assert np.isnan(Spy().fit(train, rankings(400)[1]).expected_tau(people(1).assign(centred=999.0))).all()


@pytest.mark.parametrize("draw", ["normal", "lognormal", "poisson"])
def test_wide_data_keeps_most_of_its_confidence(draw):
    features = getattr(np.random.default_rng(0), draw)(0.3, size=(200, 2000))
    assert np.isnan(Spy().fit(features[:100], rankings(100)[1]).expected_tau(features[100:])).mean() < 0.1

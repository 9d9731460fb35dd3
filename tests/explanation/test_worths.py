from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import dataset, draw, simulate

from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.worths import coefficients, overall

nan = np.nan


@pytest.mark.parametrize(
    "design",
    [
        {"ids": 150, "labels": 8, "shown": 3},
        {"ids": 50, "repeats": 5, "labels": 8, "shown": 4},
        {"ids": 150, "labels": 8, "shown": 5, "best_worst": True},
        {"ids": 150, "labels": 8, "weights": "survey"},
    ],
    ids=str,
)
def test_intervals_cover_the_truth(design):
    held = []
    for seed in range(120):
        data, truth = simulate(seed, **design)
        worths = overall(Sample.of(data)).worths.loc[truth.index]
        held += list((worths["low"] <= truth) & (truth <= worths["high"]))
    assert 0.93 <= np.mean(held) <= 0.97


def test_two_labels_have_the_binomial_answer():
    found = overall(Sample.of(dataset([[1, 2]] * 300 + [[2, 1]] * 100)))
    assert found.worths["worth"].tolist() == pytest.approx([np.log(3) / 2, -np.log(3) / 2])
    assert found.worths["se"].tolist() == pytest.approx([np.sqrt(1 / 300 + 1 / 100) / 2] * 2, rel=0.01)
    assert found.worths.loc["L0", "first"] == pytest.approx(0.75) == found.beats.loc["L0", "L1"]
    assert found.separated.loc["L0", "L1"]
    assert not overall(Sample.of(dataset([[1, 2]] * 6 + [[2, 1]] * 4))).separated.to_numpy().any()


def test_counted_ballots_give_the_intervals_of_single_ones():
    ranks, counts = np.array([[1, 2, 3], [2, 1, nan], [3, 2, 1], [1, 1, 2]]), np.array([40, 25, 7, 12])
    counted = overall(Sample.of(dataset(ranks, weights=counts * 1.0))).worths.drop(columns="rows")
    single = overall(Sample.of(dataset(ranks.repeat(counts, axis=0)))).worths.drop(columns="rows")
    pd.testing.assert_frame_equal(counted, single, atol=1e-4)


def test_neither_copies_nor_the_scale_of_survey_weights_narrow_an_interval():
    data = simulate(0, weights="survey")[0]
    se = overall(Sample.of(data)).worths["se"]
    for changed in (data.take(np.tile(np.arange(len(data)), 3)), replace(data, weights=data.weights.round() * 1000)):
        np.testing.assert_allclose(overall(Sample.of(changed)).worths["se"], se, rtol=0.01)


def test_labels_that_never_meet_are_not_separated():
    ranks = [[1, 2, nan, nan, nan]] * 90 + [[2, 1, nan, nan, nan]] * 10 + [[nan, nan, 1, 2, nan]] * 100
    found = overall(Sample.of(dataset(ranks)))
    assert found.separated.loc["L0", "L1"] and found.separated.loc["L2", "L3"]
    assert not found.separated.loc[["L0", "L1"], ["L2", "L3", "L4"]].to_numpy().any()
    assert found.worths.loc["L4", ["worth", "low", "high", "first"]].isna().all()
    assert np.isfinite(found.worths.drop("L4")).all(axis=None)


def test_coefficients_are_in_the_features_own_units():
    rng = np.random.default_rng(0)
    prices = pd.DataFrame(rng.uniform(0, 200, (800, 6))).add_prefix("price.")
    described = pd.DataFrame({"size": [1.0, 2, 3, 4, 5, 9], "colour": list("rrrggr")})
    log_worths = -0.01 * prices.to_numpy() + (0.2 * described["size"] + (described["colour"] == "g")).to_numpy()
    data = dataset(draw(log_worths, rng), prices, label_features=described, line_features={"price": list(prices)})
    table = coefficients(Sample.of(data))
    truth = pd.Series({"price": -0.01, "size": 0.2, "colour: g against r": 1})
    assert list(table.index) == list(truth.index) and (table["model"] == "joint").all()
    assert ((table["coefficient"] - truth).abs() < 3 * table["se"]).all() and (table["se"] < truth.abs() / 10).all()

    many = pd.DataFrame(rng.normal(size=(6, 8))).add_prefix("z")
    assert coefficients(Sample.of(replace(data, label_features=many)))["model"].tolist() == ["joint"] + ["alone"] * 8

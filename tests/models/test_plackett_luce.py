import numpy as np
import pandas as pd
import pytest
from simulated import draw

from sgpnn_cli.models.baselines.plackett_luce import PlackettLuce
from sgpnn_cli.models.choice import design, terms


def linear(rows=2000, features=3, labels=4):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features))
    log_worths = rng.normal(size=labels) + X @ rng.normal(size=(features, labels))
    return X, draw(log_worths, rng), log_worths


def test_probabilities_are_those_of_the_true_model():
    X, Y, log_worths = linear()
    model, worths = PlackettLuce().fit(X, Y), np.exp(log_worths)
    assert np.abs(model.predict_first(X) - worths / worths.sum(axis=1, keepdims=True)).mean() < 0.015
    assert (
        np.abs(model.predict_pairwise(X) - worths[:, :, None] / (worths[:, :, None] + worths[:, None])).mean() < 0.015
    )


def test_a_weight_is_so_many_copies():
    _, Y, _ = linear(40)
    weights = np.arange(40) % 3 + 1
    weighted = PlackettLuce().fit(np.empty((40, 0)), Y, sample_weight=weights)
    copied = PlackettLuce().fit(np.empty((weights.sum(), 0)), Y.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.worths_, copied.worths_, atol=1e-5)
    assert np.abs(weighted.worths_ - PlackettLuce().fit(np.empty((40, 0)), Y).worths_).max() > 0.01


@pytest.mark.parametrize("features", [0, 2])
def test_unconnected_labels_get_finite_worths_in_the_observed_order(features):
    Y = np.array([[1, 2, 3, np.nan, np.nan, np.nan]] * 50 + [[np.nan, np.nan, np.nan, 1, 2, np.nan]] * 50)
    X = np.random.default_rng(0).normal(size=(100, features))
    worths = PlackettLuce().fit(X, Y).worths_
    assert np.abs(worths).max() < 10 and worths[0] > worths[1] > worths[2] and worths[3] > worths[4]


def test_labels_that_no_row_ranks_are_ranked_by_their_features():
    rng = np.random.default_rng(0)
    X, Z = rng.normal(size=(300, 2)), rng.normal(size=(24, 2))
    log_worths = 2 * Z[:, 0] + 2 * np.outer(X[:, 0], Z[:, 1])
    Y = draw(log_worths, rng)
    Y[:, :6] = np.nan
    predicted = PlackettLuce().fit(X, Y, label_features=Z).predict_pairwise(X)[:, :6, :6]
    assert ((predicted > 0.5) == (log_worths[:, :6, None] > log_worths[:, None, :6])).mean() > 0.93


def test_a_line_feature_has_one_coefficient_for_all_labels():
    rng = np.random.default_rng(0)
    prices = pd.DataFrame(rng.uniform(0, 4, (1500, 3)) + np.array([0, 1, 5]), columns=list("abc"))
    model = PlackettLuce().fit(prices, draw(-0.8 * prices.to_numpy(), rng), line_features={"price": list("abc")})
    chances = model.predict_pairwise(pd.DataFrame([[2, 3, 6], [3, 3, 6], [2, 4, 6.0]], columns=list("abc")))[:, 0, 1]
    odds = np.log(chances / (1 - chances))
    assert odds[1] - odds[0] == pytest.approx(-0.8, abs=0.08)
    assert odds[2] - odds[0] == pytest.approx(odds[0] - odds[1], abs=1e-4)


@pytest.mark.parametrize("shortcut", [(terms, "_DENSE_CELLS", 0), (design, "_MOST_AXES", 0)])
@pytest.mark.parametrize("shape", [(60, 3), (15, 40)])
def test_every_path_finds_the_same_model(monkeypatch, shortcut, shape):
    X, Y, _ = linear(*shape)
    expected = PlackettLuce().fit(X, Y).predict_first(X + 0.3)
    monkeypatch.setattr(*shortcut)
    np.testing.assert_allclose(PlackettLuce().fit(X, Y).predict_first(X + 0.3), expected, atol=2e-3)

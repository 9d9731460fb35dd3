"""Gaps, weights, groups, scores, ties and pair probabilities, across the baselines."""

import numpy as np
import pandas as pd
import pytest
from generated import rankings
from simulated import delete_labels

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.baselines.constant import BestLabel, Constant
from sgpnn_cli.models.baselines.iblr import IBLR
from sgpnn_cli.models.baselines.trees import ExtraTrees, ScoreForest
from sgpnn_cli.models.baselines.votes import Prior
from sgpnn_cli.models.registry import METHODS, method_class
from sgpnn_cli.rankings.effects import row_centred
from sgpnn_cli.rankings.forms import canonical, permutation
from sgpnn_cli.rankings.metrics import evaluate

nan = np.nan
TYING = ["iblr", "ib-pl", "tree", "lrf", "extra-trees", "rpc", "pairwise-forest"]
BASELINES = [*TYING, "constant", "best-label", "score-forest", "clustering", "mlp-lr", "boostlr"]
ORDINAL = ["nclor-ft", "nclor-at", "onn", "asaor", "mcosvm", "gpor"]


def make(name, **params):
    model = method_class(name)(**({"trees": 30} if "trees" in METHODS[name].quick else {}) | params)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


@pytest.mark.parametrize("name", BASELINES + ORDINAL)
@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [3, 1, 4, 2, 0]])
def test_unbalanced_partial_rankings_join_up(name, order):
    Y = np.array([[1, 2, 3, nan, nan]] * 50 + [[nan, nan, 1, 2, 3]] * 150)[:, order]
    X = np.random.default_rng(0).normal(size=(300, 1))
    assert (make(name).fit(X[:200], Y).predict(X[200:]) == np.add(order, 1)).all(axis=1).mean() >= 0.97


@pytest.mark.parametrize("name", [*BASELINES, *ORDINAL, "pnn"])
@pytest.mark.parametrize("features", [0, 1])
def test_heavy_rows_outvote_many_light_ones(name, features):
    Y, X = np.array([[1, 2, 3]] * 130 + [[3, 2, 1]] * 20), np.ones((150, features))
    model = make(name, **{"epochs": 30} if name == "pnn" else {})
    assert model.fit(X, Y).predict(X[:1]).tolist() == [[1, 2, 3]]
    assert model.fit(X, Y, sample_weight=[1] * 130 + [40] * 20).predict(X[:1]).tolist() == [[3, 2, 1]]


@pytest.mark.parametrize("model", [Constant(), Constant(ties=True), BestLabel()], ids=str)
@pytest.mark.parametrize("labels", [1, 6])
def test_a_weight_is_so_many_copies(model, labels):
    for seed in range(20):
        X, Y = rankings(rows=8, sizes=(labels,), seed=seed, gaps=0.3, ties=True)
        weights = np.random.default_rng(seed).integers(1, 4, 8)
        copied = model.fit(np.repeat(X, weights, axis=0), np.repeat(Y, weights, axis=0)).predict(X)
        assert (model.fit(X, Y, sample_weight=weights).predict(X) == copied).all()


@pytest.mark.parametrize("name", ["svor", "orboost"])
def test_the_methods_of_skordinal_refuse_weights(name):
    pytest.importorskip("skordinal", reason="needs the 'ordinal' extra")
    with pytest.raises(InputError, match="cannot use weights"):
        make(name).fit(*rankings(), sample_weight=np.arange(1, 61))


@pytest.mark.parametrize("name", [*TYING, "score-forest", "clustering", "mlp-lr", *ORDINAL])
def test_one_extreme_cell_does_not_erase_a_feature(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    Y, spoilt = permutation(X[:, :1] * [-1, 0, 1] + X[:, 1:2] * [0, 0.2, 0]), X.copy()
    spoilt[0, 0], spoilt[1, 0] = 1e12, nan
    params = {"trees": 300} if name == "score-forest" else {}  # it tries one feature per node, so a few trees are noisy
    clean, dirty = (make(name, **params).fit(rows[:200], Y[:200]).score(X[200:], Y[200:]) for rows in (X, spoilt))
    assert dirty > clean - 0.05


@pytest.mark.parametrize(("name", "floor"), [*((name, 0.75) for name in TYING), ("pnn", 0.7)])
@pytest.mark.parametrize("labels", [4, 8])
def test_ties_are_predicted_on_request(name, floor, labels):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    Y = canonical(np.where(X[:, :1] > 0, np.arange(labels) // 2, np.arange(labels) % 3))
    params = {"epochs": 100} if name == "pnn" else {}
    tied, strict = (make(name, ties=ties, **params).fit(X[:300], Y[:300]).predict(X[300:]) for ties in (True, False))
    assert (canonical(tied) == tied).all() and (np.sort(strict) == np.arange(1, labels + 1)).all()
    with_ties, without = (evaluate(Y[300:], ranks, names=["tau_x"])["tau_x"] for ranks in (tied, strict))
    assert with_ties > max(floor, without + 0.05)


@pytest.mark.parametrize("name", [*TYING, "constant"])
def test_asking_for_ties_costs_nothing_where_there_are_none(name):
    X, Y = rankings(rows=600, sizes=(5,))
    tied, strict = (make(name, ties=ties).fit(X[:300], Y[:300]).score(X[300:], Y[300:]) for ties in (True, False))
    assert tied > strict - 0.005


@pytest.mark.parametrize("name", TYING)
def test_an_ordinal_target_ignores_ties(name):
    X, y = rankings(sizes=(1,))
    assert (make(name, ties=True).fit(X, y).predict(X) == make(name).fit(X, y).predict(X)).all()


@pytest.mark.parametrize("name", [*TYING, "clustering", "constant"])
def test_pair_probabilities_are_coherent_and_informative(name):
    X, Y = rankings(rows=400, gaps=0.2, ties=True)
    chances = make(name).fit(X[:300], Y[:300]).predict_pairwise(X[300:])
    np.testing.assert_allclose(chances + chances.mT, 1, atol=1e-6)
    won = chances[Y[300:, :, None] < Y[300:, None, :]]
    assert won.min() >= 0 and np.mean((1 - won) ** 2) < (0.27 if name == "constant" else 0.12)


@pytest.mark.parametrize("name", ["iblr", "ib-pl", "tree", "lrf", "extra-trees"])
@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2]])
def test_labels_that_tie_near_a_row_follow_the_other_rows_and_not_the_columns(name, order):
    X, Y = np.repeat([[0], [1]], 120, axis=0), np.repeat([[1, 1, 2], [3, 2, 1]], 120, axis=0)[:, order]
    assert make(name).fit(X, Y).predict([[0]]).tolist() == [np.array([2, 1, 3])[order].tolist()]


def test_a_vote_equals_a_naive_one():
    rng = np.random.default_rng(0)
    ranks = delete_labels(rng.integers(4, size=(9, 5)), 0.4, rng)
    chosen, weights = rng.integers(9, size=(6, 4)), rng.dirichlet(np.ones(4), 6)
    prior, heard = Prior.of(ranks, None), ranks[chosen]
    first, second = heard[..., None], heard[..., None, :]
    wins, both = (np.einsum("rk,rkij->rij", weights, x) for x in (first < second, ~np.isnan(first + second)))
    expected = (wins + prior.share * prior.before) / (both + prior.share)
    np.testing.assert_allclose(prior.vote(ranks, chosen, weights), expected, atol=1e-6)


def test_row_effects_are_removed_despite_gaps():
    rng = np.random.default_rng(0)
    effects = np.arange(6) - 2.5
    values = np.where(rng.random((900, 6)) < 0.5, nan, effects + 100 * rng.normal(size=(900, 1)))
    centred, found = row_centred(values)
    np.testing.assert_allclose(found, effects, atol=0.01)
    assert np.nanmax(np.abs(centred - effects)) < 0.01


def test_iblr_chooses_k_without_a_rows_own_group():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 2))
    Y = permutation(X @ rng.normal(size=(2, 5)) + rng.normal(0, 2, (80, 5)))
    ids = np.repeat(np.arange(80), 5)
    near = X[ids] + rng.normal(0, 1e-3, (400, 2))
    assert IBLR().fit(near, Y[ids]).neighbours_ <= 5
    assert IBLR().fit(near, Y[ids], groups=ids).neighbours_ >= 30


def test_in_iblr_every_row_with_equal_features_votes():
    X = pd.DataFrame({"region": ["north"] * 300 + ["south"] * 300})
    Y = [[1, 2, 3]] * 110 + [[3, 2, 1]] * 190 + [[2, 1, 3]] * 300
    assert IBLR().fit(X, Y).predict(X.iloc[[0, -1]]).tolist() == [[3, 2, 1], [2, 1, 3]]


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
@pytest.mark.parametrize("gaps", [0, 0.3])
def test_the_score_forest_avoids_a_label_that_is_often_best_but_sometimes_ruinous(unit, gaps):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    ruinous = np.where(rng.random(600) < 0.3, -50, 2)
    scores = np.column_stack([ruinous, X[:, 0], -X[:, 0]]) + 20 * X[:, 1:2]
    seen = unit * np.where(rng.random((400, 3)) < gaps, nan, scores[:400])
    by_scores = ScoreForest(30, min_leaf=10, target="scores", random_state=0).fit(X[:400], seen).predict(X[400:])
    by_ranks = ExtraTrees(30, min_leaf=10, random_state=0).fit(X[:400], canonical(-seen)).predict(X[400:])
    assert (by_scores[:, 0] == 1).mean() < 0.05 < 0.5 < (by_ranks[:, 0] == 1).mean()
    assert BestLabel(target="scores").fit(X[:400], seen).predict(X[:1])[0, 0] == 3


@pytest.mark.parametrize(("name", "shape"), [("rpc", (10, 201)), ("pairwise-forest", (10, 101)), ("gpor", (4001, 3))])
def test_limits_are_known_before_any_work(name, shape):
    make(name).check_shape(10, 3)
    with pytest.raises(InputError, match="at most"):
        make(name).check_shape(*shape)

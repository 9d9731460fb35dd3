import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.baselines.pairwise import RPC, PairwiseForest
from sgpnn_cli.models.baselines.trees import RankingTree
from sgpnn_cli.models.growing.classic import Grower
from sgpnn_cli.rankings.forms import permutation


def regression(rows, seed=0, outputs=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5)).astype(np.float32).astype(float)
    X[:, 4] = X[:, 4].round()
    return X, np.sin(X @ rng.normal(size=(5, outputs))) + rng.normal(0, 0.1, (rows, outputs))


@pytest.mark.parametrize(("rows", "outputs", "min_leaf"), [(30, 1, 4), (600, 3, 8), (70_000, 2, 50)])
def test_a_tree_equals_that_of_scikit_learn(rows, outputs, min_leaf):
    X, T = regression(rows, outputs=outputs)
    ours = Grower(X, 0, min_leaf=min_leaf, max_depth=4).forest(T, 1)
    theirs = DecisionTreeRegressor(min_samples_leaf=min_leaf, max_depth=4, random_state=0).fit(X, T)
    new = regression(300, seed=1)[0]
    np.testing.assert_allclose(ours.predict(new), theirs.predict(new).reshape(300, -1), atol=1e-5)


def test_a_weighted_tree_on_skewed_and_tied_features_equals_that_of_scikit_learn():
    X, T = regression(2000)
    X = np.exp(3 * X.clip(0)).astype(np.float32)  # half of each column ties
    weights = np.random.default_rng(0).uniform(0.1, 5, len(X))
    ours = Grower(X, 0, weights, min_leaf=10).forest(T, 1)
    theirs = DecisionTreeRegressor(min_samples_leaf=10, random_state=0).fit(X, T, weights)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


@pytest.mark.parametrize("random_cuts", [False, True])
def test_each_drawn_row_is_given_the_leaf_that_it_reaches(random_cuts):
    X, T = regression(500)
    leaves = np.empty((8, 500), np.int32)
    forest = Grower(X, 0, min_leaf=3, bootstrap=True, random_cuts=random_cuts).forest(T, 8, row_leaves=leaves)
    drawn = leaves >= 0
    assert drawn.mean() == pytest.approx(1 - 1 / np.e, abs=0.02)
    assert (leaves == forest.leaves_reached(X))[drawn].all()
    assert np.bincount(leaves[drawn]).min() == 3


@pytest.mark.parametrize(
    ("settings", "peer"),
    [
        ({"random_cuts": True}, ExtraTreesRegressor(60, random_state=0)),
        ({"bootstrap": True, "features": "sqrt"}, RandomForestRegressor(60, max_features="sqrt", random_state=0)),
    ],
)
def test_forests_are_as_accurate_as_those_of_scikit_learn(settings, peer):
    X, T = regression(1000)
    ours = Grower(X[:500], 0, **settings).forest(T[:500], 60).predict(X[500:])
    theirs = peer.fit(X[:500], T[:500]).predict(X[500:])
    assert np.mean((ours - T[500:]) ** 2) == pytest.approx(np.mean((theirs - T[500:]) ** 2), rel=0.06)


@given(st.integers(0, 999), st.integers(1, 120), st.booleans())
def test_a_full_tree_recalls_every_known_target(seed, rows, random_cuts):
    X, T = regression(rows, seed)
    T[1:][np.random.default_rng(seed).random(T[1:].shape) < 0.5] = np.nan
    predicted = Grower(X, seed, random_cuts=random_cuts).forest(T, 1).predict(X)
    assert np.isfinite(predicted).all()
    np.testing.assert_allclose(predicted[~np.isnan(T)], T[~np.isnan(T)], atol=1e-6)


@pytest.mark.parametrize("random_cuts", [False, True])
def test_adjacent_floats_are_split(random_cuts):
    X = np.array([[np.nextafter(1, 0)], [1.0]])
    assert Grower(X, 0, random_cuts=random_cuts).forest(np.array([[0.0], [1.0]]), 20).predict(X).tolist() == [[0], [1]]


def test_a_gap_takes_the_mean_of_the_parent():
    X, T = np.arange(3.0)[:, None], np.array([[0, 4], [0, 6], [90, np.nan]])
    assert Grower(X, 0).forest(T, 1).predict(X)[2].tolist() == [90, 5]


def test_the_ranking_tree_maximises_tau_within_its_children():
    rng = np.random.default_rng(3)
    X, Y = rng.normal(size=(25, 2)), permutation(rng.normal(size=(25, 5)))
    signs = np.sign(Y[:, :, None] - Y[:, None, :]).reshape(25, -1)
    taus = signs @ signs.T / 20

    def within(left):
        return sum(side.sum() * taus[side][:, side].mean() for side in (left, ~left))

    forest = RankingTree(min_leaf=1, max_depth=1, random_state=0).fit(X, Y).fitted_.state.forest
    best = max(within(column <= cut) for column in X.T for cut in np.sort(column)[:-1])
    assert within(X[:, forest.feature[0]] <= forest.cut[0]) == pytest.approx(best)


def test_pairwise_methods_refuse_what_would_take_hours():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(50, 2)), permutation(rng.normal(size=(50, 201)))
    for model, labels, message in [
        (RPC(), 201, "at most 200 labels"),
        (PairwiseForest(), 101, "at most 100 labels"),
        (PairwiseForest(trees=10_000), 100, "Lower `trees`"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(X, Y[:, :labels])

"""The parts of sgpnn-plus, each against a naive version."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgpnn_cli.models.plus import comparisons, draws, networks, weighing
from sgpnn_cli.models.plus.growing import TreeSettings, binned, grow_forest
from sgpnn_cli.models.plus.network_kernel import GRADIENT, VALUES, Loss, descend
from sgpnn_cli.models.plus.ordering import best_order, moved
from sgpnn_cli.rankings.forms import canonical

SEEDS = st.integers(0, 10_000)


def some_ranks(rng, rows, labels):
    return canonical(np.where(rng.random((rows, labels)) < 0.3, np.nan, rng.integers(labels, size=(rows, labels))))


@given(SEEDS, st.integers(2, 9))
def test_comparisons_are_the_pairs_that_a_row_orders(seed, labels):
    rng = np.random.default_rng(seed)
    ranks = some_ranks(rng, 6, labels)
    found = comparisons.of_rankings(ranks, rng)
    for row, winners, losers, count in zip(ranks, found.winners, found.losers, found.counts, strict=True):
        expected = [(i, j) for i in range(labels) for j in range(labels) if row[i] < row[j]]
        assert sorted(pair for pair in zip(winners, losers, strict=True) if pair[0] != pair[1]) == expected
        assert count == len(expected)


def test_many_pairs_are_sampled_without_repeats():
    rng = np.random.default_rng(0)
    ranks = canonical(rng.random((5, 90)))
    found = comparisons.of_rankings(ranks, rng)
    assert (np.take_along_axis(ranks, found.winners, 1) < np.take_along_axis(ranks, found.losers, 1)).all()
    assert {len(set(zip(*row, strict=True))) for row in zip(found.winners, found.losers, strict=True)} == {512}


@given(SEEDS, st.integers(2, 7))
def test_no_single_move_improves_the_order(seed, labels):
    edges = np.random.default_rng(seed).uniform(-1, 1, (labels, labels))
    edges -= edges.T
    (order,) = best_order(edges[None]).tolist()

    def agreement(order):
        return np.triu(edges[np.ix_(order, order)]).sum()

    assert sorted(order) == list(range(labels))
    for old, new in permutations(range(labels), 2):
        other = list(order)
        other.insert(new, other.pop(old))
        assert moved(np.array([order]), old, new).tolist() == [other]
        assert agreement(other) <= agreement(order) + 1e-4


@given(SEEDS)
def test_no_other_weights_have_a_lower_brier_score(seed):
    rng = np.random.default_rng(seed)
    edges, shares = np.tanh(rng.normal(0.5, 1, (3, 40, 5))), rng.random((40, 5))
    found = weighing.convex_weights(edges, shares, np.array([1.0, 0, 0]), groups=10**9)
    scores = np.square(1 - np.tensordot([found, *rng.dirichlet(np.ones(3), 200)], edges, 1)).reshape(201, -1)
    assert found.sum() == pytest.approx(1) and (scores @ shares.ravel()).argmin() == 0


def test_the_best_scale_recovers_the_log_odds():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 2, (20_000, 1))
    of_winners = np.where(rng.logistic(size=log_odds.shape) < log_odds, log_odds, -log_odds)
    assert weighing.best_scale(of_winners / 7, np.ones_like(log_odds)) == pytest.approx(7, rel=0.1)


def test_the_networks_gradient_matches_finite_differences():
    rng, rows, shapes = np.random.default_rng(0), 8, [(4, 5), (5, 5), (5, 3)]
    inputs, prior = rng.normal(size=(1, rows, 4)).astype(np.float32), np.float32([0.3, 0, -0.2])
    found = comparisons.of_rankings(some_ranks(rng, rows, 3), rng)
    pair_weights, pairs = rng.random(rows, np.float32), np.uint16([[0, 0, 1], [0, 0, 2], [1, 2, 0]])
    network = networks.empty_network([4, 5, 5, 3], rows, sharpnesses=3)
    for parameters in network.flat_parameters:
        parameters[VALUES] = rng.normal(0, 0.6, parameters.shape[1])

    def layers(flat):
        return tuple(part.reshape(shape) for part, shape in zip(np.split(flat[:60], [20, 45]), shapes, strict=True))

    def loss(flat):
        *hidden, last = layers(flat)
        values = inputs[0]
        for layer in hidden:
            values = np.maximum(values @ layer, 0)
            values[:, 0] = 1
        won, lost = (np.take_along_axis(values @ last + prior, side, 1) for side in (found.winners, found.losers))
        margins = (won - lost) * np.exp(flat[60 + pairs[found.winners, found.losers]])
        return np.sum(pair_weights[:, None] * (found.winners != found.losers) * np.logaddexp(0, -margins))

    start = np.hstack(network.flat_parameters, dtype=float)[VALUES]
    margins, upsets = np.zeros((2, found.winners.size), np.float32)
    compiled = Loss(found.winners, found.losers, pair_weights, prior, pairs, np.zeros(3, np.float32), margins, upsets)
    standstill = np.float32([[[0, 1], [0, 1]]])
    descend(inputs, np.arange(rows)[None], 0, network, compiled, standstill)
    expected = np.array([loss(start + step) - loss(start - step) for step in 1e-5 * np.eye(len(start))]) / 2e-5
    np.testing.assert_allclose(np.hstack(network.flat_parameters)[GRADIENT], expected, atol=1e-3)


@pytest.mark.parametrize("leaf", [1, 7])
def test_a_leaf_holds_the_weighted_mean_of_its_rows(leaf):
    rng = np.random.default_rng(leaf)
    X, S, weights = rng.normal(size=(300, 3)), rng.normal(size=(300, 4)), rng.uniform(0.2, 3, 300)
    X = X.astype(np.float32)
    forest = grow_forest(TreeSettings(trees=1, min_leaf=leaf), binned(X, X), S, weights, seed=0)
    forest.roots = forest.roots[:1]
    predicted = forest.utilities(X)
    same = np.unique(predicted, axis=0, return_inverse=True)[1].ravel()
    assert same.max() > 300 / leaf / 3 and np.bincount(same).min() >= min(leaf, 6)
    for rows in map(np.flatnonzero, np.eye(same.max() + 1)[same].T):
        np.testing.assert_allclose(predicted[rows[0]], np.average(S[rows], axis=0, weights=weights[rows]), atol=2e-3)


@given(SEEDS)
def test_a_rows_keys_follow_its_content_and_not_its_position(seed):
    rng = np.random.default_rng(seed)
    fingerprints, groups, order = rng.integers(2**63, size=30, dtype=np.uint64), np.arange(30) // 3, rng.permutation(30)
    keys = draws.row_keys(fingerprints, groups, np.zeros(30, int), seed)
    shuffled = draws.row_keys(fingerprints[order], 9 - groups[order], np.zeros(30, int), seed)
    assert np.array_equal(keys.row[order], shuffled.row)
    assert np.array_equal(keys.positions()[order], shuffled.positions())
    assert np.array_equal(np.sort(keys.positions()), (groups + 0.5) / 10)


def test_equal_rows_get_keys_of_their_own_and_priority_comes_first():
    keys = draws.row_keys(np.zeros(50, np.uint64), np.arange(50), (np.arange(50) >= 40).astype(int), seed=0)
    assert len(set(keys.row)) == 50 and (keys.positions()[40:] < 0.2).all()

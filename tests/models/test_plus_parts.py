"""The parts of sgpnn-plus, each against a naive version."""

from itertools import permutations
from threading import Event

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from sgpnn_cli.models.plus import blend, comparisons, kernels
from sgpnn_cli.models.plus.estimator import SGPNNPlus
from sgpnn_cli.models.plus.forests import ForestDesign
from sgpnn_cli.models.plus.ordering import best_order
from sgpnn_cli.models.plus.problem import Problem, Ranking, Task
from sgpnn_cli.rankings.forms import canonical

SEEDS = st.integers(0, 10_000)


def some_ranks(rng, rows, labels):
    return canonical(np.where(rng.random((rows, labels)) < 0.3, np.nan, rng.integers(labels, size=(rows, labels))))


@given(SEEDS, st.integers(2, 9))
def test_comparisons_are_the_pairs_that_a_row_orders(seed, labels):
    rng = np.random.default_rng(seed)
    ranks = some_ranks(rng, 6, labels)
    found = comparisons.within(ranks, rng)
    for row, winners, losers, count in zip(ranks, found.winners, found.losers, found.counts, strict=True):
        expected = [(i, j) for i in range(labels) for j in range(labels) if row[i] < row[j]]
        assert sorted(pair for pair in zip(winners, losers, strict=True) if pair[0] != pair[1]) == expected
        assert count == len(expected)


def test_many_pairs_are_sampled_without_repeats():
    rng = np.random.default_rng(0)
    ranks = canonical(rng.random((5, 90)))
    found = comparisons.within(ranks, rng)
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
        moved = list(order)
        moved.insert(new, moved.pop(old))
        assert agreement(moved) <= agreement(order) + 1e-4


@given(SEEDS, st.integers(1, 12))
def test_nonnegative_least_squares_agree_with_scipy(seed, size):
    rng = np.random.default_rng(seed)
    design, wanted = rng.normal(size=(30, size)) + rng.normal(size=(30, 1)), rng.normal(size=30)
    found = blend.nonnegative((design.T @ design)[None], design.T @ wanted)[0]
    np.testing.assert_allclose(found, nnls(design, wanted)[0], atol=1e-8)


def test_the_networks_gradient_matches_finite_differences():
    rng, rows, shapes = np.random.default_rng(0), 8, [(4, 5), (5, 5), (5, 3)]
    inputs, prior = rng.normal(size=(1, rows, 4)).astype(np.float32), np.float32([0.3, 0, -0.2])
    found = comparisons.within(some_ranks(rng, rows, 3), rng)
    pair_weights, pairs = rng.random(rows, np.float32), np.uint16([[0, 0, 1], [0, 0, 2], [1, 2, 0]])
    state = np.zeros((4, 3 + 20 + 25 + 15), np.float32)
    state[0] = rng.normal(0, 0.6, state.shape[1])

    def layers(flat):
        return tuple(part.reshape(shape) for part, shape in zip(np.split(flat[3:], [20, 45]), shapes, strict=True))

    def loss(flat):
        *hidden, last = layers(flat)
        values = inputs[0]
        for layer in hidden:
            values = np.maximum(values @ layer, 0)
            values[:, 0] = 1
        won, lost = (np.take_along_axis(values @ last + prior, side, 1) for side in (found.winners, found.losers))
        margins = (won - lost) * np.exp(flat[pairs[found.winners, found.losers]])
        return np.sum(pair_weights[:, None] * (found.winners != found.losers) * np.logaddexp(0, -margins))

    start, slots = state[0].astype(float), found.winners.shape[1]
    values, errors = (tuple(np.zeros((rows, units), np.float32) for _, units in shapes) for _ in range(2))
    kernels.descend(
        *(inputs, np.arange(rows)[None], found.winners, found.losers, pair_weights, prior, 3),
        *(layers(state[0]), layers(state[1]), values, errors, state, np.ones(99, np.float32)),
        *(*np.zeros((2, rows * slots), np.float32), pairs, np.zeros(3, np.float32)),
        *(np.zeros((1, 2), np.float32), np.ones((1, 2), np.float32), 0),
    )
    expected = np.array([loss(start + step) - loss(start - step) for step in 1e-5 * np.eye(len(start))]) / 2e-5
    np.testing.assert_allclose(state[1], expected, atol=1e-3)


@pytest.mark.parametrize("leaf", [1, 7])
def test_a_leaf_holds_the_weighted_mean_of_its_rows(leaf):
    rng = np.random.default_rng(leaf)
    X, S, weights = rng.normal(size=(300, 3)), rng.normal(size=(300, 4)), rng.uniform(0.2, 3, 300)
    data = SGPNNPlus(target="scores")._prepare(X, S, weights)[1]
    problem = Problem(data, Ranking(data.ranks, rng), S.astype(np.float32), rng)
    forest = ForestDesign(trees=1, leaf=leaf, aim="scores").train(problem, Task(np.arange(300), None, 1, 0, Event()))
    forest.roots = forest.roots[:1]
    predicted = forest.utilities(problem.X)
    same = np.unique(predicted, axis=0, return_inverse=True)[1].ravel()
    assert same.max() > 300 / leaf / 3 and np.bincount(same).min() >= min(leaf, 6)
    for rows in map(np.flatnonzero, np.eye(same.max() + 1)[same].T):
        np.testing.assert_allclose(predicted[rows[0]], np.average(S[rows], axis=0, weights=weights[rows]), atol=2e-3)

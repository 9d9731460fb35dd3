from itertools import product

import numpy as np
import pytest

from sgpnn_cli.rankings import buckets
from sgpnn_cli.rankings.buckets import best_buckets
from sgpnn_cli.rankings.forms import canonical


def random_chances(rng, rows, labels):
    """For each pair, the chances of before, after and tied, with no order behind them."""
    draws = rng.dirichlet([0.6, 0.6, 0.5], (rows, labels, labels))
    return np.triu(draws[..., 0], 1) + np.triu(draws[..., 1], 1).mT


def expected_tau_x(before, ranks):
    """By its definition, for each of `ranks`: an ordered pair is +1 if its first label is before or tied."""
    labels = len(before)
    products = np.where(ranks[:, :, None] <= ranks[:, None, :], 1, -1) * (1 - 2 * before.T)
    return products[:, ~np.eye(labels, dtype=bool)].mean(axis=1)


@pytest.mark.parametrize("labels", [2, 3, 4, 5])
def test_few_labels_get_the_best_of_all_bucket_orders(labels):
    before = random_chances(np.random.default_rng(labels), 40, labels)
    every = np.array(list(product(range(labels), repeat=labels)))
    for chances, ranks in zip(before, best_buckets(before), strict=True):
        assert expected_tau_x(chances, ranks[None])[0] == pytest.approx(expected_tau_x(chances, every).max())


def test_the_local_search_is_near_the_best_even_without_an_order_to_find(monkeypatch):
    before = random_chances(np.random.default_rng(0), 200, 6)
    exact = best_buckets(before)
    monkeypatch.setattr(buckets, "EXACT_LABELS", 0)
    both = np.stack([exact, best_buckets(before)], axis=1)
    losses = [-np.diff(expected_tau_x(chances, ranks))[0] for chances, ranks in zip(before, both, strict=True)]
    assert min(losses) > -1e-9 and np.mean(losses) < 0.005


def test_no_move_of_one_label_improves_many_labels():
    before = random_chances(np.random.default_rng(1), 10, 12)
    found = best_buckets(before)
    assert (canonical(found) == found).all()
    for chances, ranks in zip(before, found, strict=True):
        moves = [np.where(np.arange(12) == label, to / 2, ranks) for label in range(12) for to in range(1, 26)]
        assert expected_tau_x(chances, np.array(moves)).max() <= expected_tau_x(chances, ranks[None])[0] + 1e-9


@pytest.mark.parametrize("labels", [1, 4, 15, 60])
def test_a_certain_ranking_comes_back(labels):
    ranks = canonical(np.random.default_rng(0).integers(6, size=(30, labels)))
    assert (best_buckets(ranks[:, :, None] < ranks[:, None, :]) == ranks).all()


@pytest.mark.parametrize("labels", [3, 9])
def test_labels_that_nothing_separates_tie(labels):
    assert (best_buckets(np.full((2, labels, labels), 0.5)) == 1).all()
    assert best_buckets(np.zeros((0, labels, labels))).shape == (0, labels)

import numpy as np
import pytest
from simulated import delete_labels

from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.rankings.pairs import pair_signs, pair_wins
from sgpnn_cli.stats import consensus as stats
from sgpnn_cli.stats.consensus import strengths, win_chances

nan = np.nan


def consensus(ranks, weights=None):
    return stats.consensus(Offer(ranks.shape[1:], len(ranks)), ranks.ravel(), weights)


def test_wins_count_the_positive_signs():
    rng = np.random.default_rng(0)
    ranks, weights = delete_labels(rng.integers(4, size=(50, 6)), 0.4, rng), rng.random(50)
    first, second = np.indices((6, 6)).reshape(2, -1)
    assert pair_wins(ranks, weights).ravel() == pytest.approx(weights @ (pair_signs(ranks, first, second) == 1))


def test_unbalanced_partial_rankings_join_up():
    ranks = np.array([[1, 2, 3, nan, nan]] * 50 + [[nan, nan, 1, 2, 3]] * 150)
    assert consensus(ranks).tolist() == [1, 2, 3, 4, 5]
    assert (win_chances(pair_wins(ranks))[np.triu_indices(5, 1)] > 0.99).all()


@pytest.mark.parametrize("seed", range(40))
def test_rankings_that_agree_are_never_contradicted(seed):
    rng = np.random.default_rng(seed)
    ranks = delete_labels(np.tile(rng.permutation(10), (12, 1)), 0.7, rng)
    found = consensus(ranks, rng.choice([1.0, 5.0, 300.0], 12))
    assert (found[:, None] < found)[pair_wins(ranks) > 0].all()


def test_a_majority_beats_the_borda_count():
    assert consensus(np.array([[1, 2, 3]] * 3 + [[3, 1, 2]] * 2)).tolist() == [1, 2, 3]


def test_on_complete_rankings_strengths_follow_the_borda_count():
    ranks = canonical(np.random.default_rng(0).random((30, 8)))
    assert (canonical(-strengths(pair_wins(ranks)).round(7)[None]) == canonical(ranks.sum(axis=0)[None])).all()


@pytest.mark.parametrize("seed", range(10))
def test_a_weight_is_so_many_copies_and_the_order_of_the_labels_does_not_count(seed):
    rng = np.random.default_rng(seed)
    ranks, weights = delete_labels(rng.integers(4, size=(6, 7)), 0.5, rng), rng.integers(1, 4, 6)
    found, order = consensus(ranks, weights), rng.permutation(7)
    assert (found == consensus(np.repeat(ranks, weights, axis=0))).all()
    # A label that never lost lies on a nearly flat likelihood, where rounding stops the solver about 1e-7 short.
    assert strengths(pair_wins(ranks[:, order])) == pytest.approx(strengths(pair_wins(ranks))[order], abs=1e-5)


def test_without_any_pair_all_labels_tie():
    assert consensus(np.array([[1, 1, nan]])).tolist() == [1, 1, 1]

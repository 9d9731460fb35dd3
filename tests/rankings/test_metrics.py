from itertools import combinations, permutations, product

import numpy as np
import pytest
from scipy.stats import kendalltau, rankdata, spearmanr
from sklearn.metrics import ndcg_score

from sgpnn_cli.rankings.effects import best_label_costs
from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.rankings.metrics import (
    calibration,
    calibration_sums,
    evaluate,
    gap_closed,
    headline,
    is_pick_one,
    log_losses,
    pooled,
    row_metrics,
)
from sgpnn_cli.rankings.offers import Offer

nan = np.nan


def every_ranking(labels):
    """With ties and unranked labels."""
    dense = canonical(np.array(list(product([nan, *range(1, labels + 1)], repeat=labels))))
    unique = np.unique(np.nan_to_num(dense), axis=0)
    return np.where(unique == 0, nan, unique)


@pytest.mark.parametrize("labels", [2, 3, 4, 5])
def test_every_ranking_against_every_permutation(labels):
    predictions = np.array(list(permutations(range(1, labels + 1))), float)
    for truth in every_ranking(labels):
        got = row_metrics(np.tile(truth, (len(predictions), 1)), predictions)
        ranked = ~np.isnan(truth)
        t, p = truth[ranked], predictions[:, ranked]
        strict = [(i, j) for i, j in combinations(range(len(t)), 2) if t[i] != t[j]]
        if not strict:
            assert np.isnan(got[:, :6]).all()
            continue
        tau = np.mean([np.sign(t[i] - t[j]) * np.sign(p[:, i] - p[:, j]) for i, j in strict], axis=0)
        places = p.argsort(axis=1).argsort(axis=1) + 1
        rho = np.corrcoef(rankdata(t), places)[0, 1:]
        first_best = places[:, t == t.min()].min(axis=1)
        assert np.allclose(got[:, [0, 1, 3, 4]], np.column_stack([tau, rho, first_best == 1, 1 / first_best]))


def test_rho_and_tau_b_equal_scipys_with_ties_on_both_sides():
    truth, predicted = np.random.default_rng(0).integers(1, 5, (2, 100, 8)).astype(float)
    truth[:, :2][::2] = nan
    for t, p, got in zip(truth, predicted, row_metrics(truth, predicted), strict=True):
        known = ~np.isnan(t)
        assert got[1] == pytest.approx(spearmanr(t[known], p[known]).statistic)
        assert got[2] == pytest.approx(kendalltau(t[known], p[known]).statistic)


def test_a_tied_prediction_is_not_broken_with_the_truth():
    result = evaluate(np.array([[3.0, 2, 1]]), np.ones((1, 3)))
    assert (result["tau"], result["rho"], result["top1"]) == (0, 0, 1 / 3)


def test_a_tied_prediction_scores_the_mean_of_the_ways_to_break_it():
    rng, names = np.random.default_rng(0), ["tau", "top1", "reciprocal_rank", "ndcg", "regret", "regret@2", "regret@3"]
    scores = np.where(rng.random((150, 5)) < 0.15, nan, rng.integers(0, 4, (150, 5)) ** 2)
    truth, predicted = canonical(-scores), rng.integers(1, 4, scores.shape)
    breaks = [row_metrics(truth, predicted + np.array(order) / 10, scores, names) for order in permutations(range(5))]
    np.testing.assert_allclose(row_metrics(truth, predicted, scores, names), np.mean(breaks, axis=0), atol=1e-12)


def test_tau_x_is_the_mean_product_of_the_score_matrices():
    truth = every_ranking(4)
    for predicted in truth[~np.isnan(truth).any(axis=1)]:
        got = row_metrics(truth, np.tile(predicted, (len(truth), 1)), names=["tau_x"])[:, 0]
        for t, value in zip(truth, got, strict=True):
            pairs = list(permutations(np.flatnonzero(~np.isnan(t)), 2))
            products = [1 if (t[i] <= t[j]) == (predicted[i] <= predicted[j]) else -1 for i, j in pairs]
            assert abs(value - sum(products) / len(pairs)) < 1e-12 if pairs else np.isnan(value)


def test_ndcg_equals_scikit_learns():
    rng = np.random.default_rng(0)
    scores, predicted = rng.random((40, 6)), rng.integers(1, 5, (40, 6))
    assert evaluate(canonical(-scores), predicted, scores)["ndcg"] == pytest.approx(ndcg_score(scores, -predicted))


@pytest.mark.parametrize("labels", [1, 5])
def test_a_weight_of_three_is_three_copies(labels):
    rng = np.random.default_rng(0)
    scores, predicted = rng.integers(1, 5, (2, 30, labels)).astype(float)
    truth, weights = canonical(-scores) if labels > 1 else scores, rng.integers(1, 4, 30)
    copies, pairwise = np.repeat(np.arange(30), weights), rng.random((30, labels, labels))
    weighted = evaluate(truth, predicted, scores, weights)
    copied = evaluate(truth[copies], predicted[copies], scores[copies])
    assert weighted | {"n_scored": weighted["weight"]} == pytest.approx(copied | {"weight": copied["n_scored"]})
    assert calibration(calibration_sums(truth, pairwise, weights)) == pytest.approx(
        calibration(calibration_sums(truth[copies], pairwise[copies]))
    )
    offer = Offer(scores.shape[1:], len(scores))
    of_copies = best_label_costs(offer.take(copies), scores[copies].ravel())
    np.testing.assert_allclose(best_label_costs(offer, scores.ravel(), weights), of_copies, atol=1e-12)


def test_calibration():
    truth, pairwise = np.array([[1, 2]] * 3 + [[2, 1], [1, 1]]), np.tile([[0.5, 0.75], [0.25, 0.5]], (5, 1, 1))
    assert calibration(calibration_sums(truth, pairwise)) == pytest.approx({"brier": 0.1875, "ece": 0})
    assert calibration(calibration_sums(truth[:3], pairwise[:3])) == pytest.approx({"brier": 0.0625, "ece": 0.25})


def test_regret_is_the_score_lost_by_the_first_choice():
    scores = np.array([[10, 70, nan, 40]])
    result = evaluate(canonical(-scores), np.array([[3, 4, 1, 2]]), scores, names=["regret", "regret@2", "regret@3"])
    assert (result["regret"], result["regret@2"], result["regret@3"]) == (30, 30, 0)


def test_nothing_to_score_is_neither_zero_nor_an_error():
    empty = evaluate(np.array([[1, 1], [1, nan]]), np.array([[1, 2], [1, 2]]))
    assert empty == {"n_scored": 0, "tau_x": 0, "weight_with_ties": 1}
    assert pooled([empty, {"n_scored": 1, "tau": 1}, {"n_scored": 3, "tau": 0}], "tau") == 0.25


def test_ordinal_metrics():
    result = evaluate(np.array([[1], [1], [1], [3], [nan]]), np.array([[1], [1], [2], [1], [1]]))
    assert result == pytest.approx({"n_scored": 4, "accuracy": 0.5, "mae": 0.75, "amae": (1 / 3 + 2) / 2})
    assert headline([result]) == -0.75


def test_rows_whose_labels_all_tie_have_no_regret():
    scores = np.array([[1, 0], [1, 1], [0, 0], [nan, nan], [1, nan]])
    truth, predicted = np.array([[1, 2], [1, 1], [1, 1], [1, 1], [1, nan]]), np.tile([2, 1], (5, 1))
    assert evaluate(truth, predicted, scores)["regret"] == 0.25
    blocks = [evaluate(truth[at], predicted[at], scores[at]) for at in (slice(1), slice(1, 5))]
    assert pooled(blocks, "regret") == 0.25
    assert "regret" not in evaluate(truth, predicted, np.full((5, 2), nan))


def test_a_label_that_is_not_on_offer_plays_no_part():
    scores, predicted = np.array([[5, nan, 9, 1]]), np.array([[1, 0, 2, 3]])
    offered = [0, 2, 3]
    alone = evaluate(canonical(-scores[:, offered]), predicted[:, offered], scores[:, offered])
    assert evaluate(canonical(-scores), predicted, scores) == alone


def test_log_loss_is_that_of_the_best_labels_among_those_ranked():
    truth = np.array([[1, 2, 2], [1, 1, 2], [nan, 2, 1], [1, 1, 1], [nan, nan, nan]])
    losses = log_losses(truth, np.tile([0.5, 0.3, 0.2], (5, 1)))
    np.testing.assert_allclose(losses, -np.log([0.5, 0.8, 0.4, nan, nan]))
    assert np.isfinite(log_losses(truth[:1], np.array([[0.0, 1, 0]]))).all()


def test_gap_closed_pools_the_regrets_before_it_divides():
    values = gap_closed([1, 2, nan], [4, 0, nan], weights=[30, 10, 0])
    assert np.nanmean(values) == pytest.approx(1 - 50 / 120)
    np.testing.assert_allclose(gap_closed([1, 5], [2, 10]), 0.5)  # the same share in each split has no spread
    assert np.isnan(gap_closed([0, 1], [0, 0])).all()


def test_pick_one_data_has_one_winner_in_a_row_and_no_other_order():
    picks = np.array([[1, 2, 2], [nan, 2, 1], [1, 1, nan]])
    assert is_pick_one(picks) and is_pick_one(picks, 2 - picks)
    assert not is_pick_one(picks, 5 - picks)
    assert not any(is_pick_one(np.array([row], float)) for row in ([1, 2, 3], [1, 1, 2], [1, 1, 1], [3]))


def test_lines_score_as_their_table_does():
    rng = np.random.default_rng(0)
    scores = rng.integers(4, size=(60, 5)).astype(float)
    offered, weights = rng.random(scores.shape) < 0.6, rng.random(60)
    scores[~offered | (rng.random(scores.shape) < 0.1)] = np.nan
    predicted, first = rng.integers(1, 5, scores.shape) * offered, rng.random(scores.shape)
    tables, offer = (canonical(-scores), predicted, scores, first), Offer([5], 60).only(offered.ravel())
    names = ["tau", "rho", "tau_x", "top1", "ndcg", "regret@2", "paper_rho", "log_loss"]
    *of_lines, first_of_lines = map(offer.from_table, tables)
    expected = evaluate(*tables[:3], weights, names, first)
    assert evaluate(*of_lines, weights, names, first_of_lines, offer) == pytest.approx(expected)

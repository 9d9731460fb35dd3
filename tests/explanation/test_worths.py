from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import dataset, draw, simulate

from sgpnn_cli import explain
from sgpnn_cli.explanation.covariance import Sandwich
from sgpnn_cli.explanation.ratings import fit_with_ratings
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.terms import LineTerms
from sgpnn_cli.explanation.worths import estimates
from sgpnn_cli.rankings.forms import canonical

nan = np.nan


def worths_of(data):
    sample = Sample.of(data)
    return estimates(Sandwich(fit_with_ratings(sample, LineTerms.of(sample)))).worths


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
        worths = worths_of(data).loc[truth.index]
        held += list((worths["low"] <= truth) & (truth <= worths["high"]))
    assert 0.93 <= np.mean(held) <= 0.97


def test_two_labels_have_the_binomial_answer():
    found = explain(dataset([[1, 2]] * 300 + [[2, 1]] * 100))
    assert found.worths["worth"].tolist() == pytest.approx([np.log(3) / 2, -np.log(3) / 2])
    assert found.worths["se"].tolist() == pytest.approx([np.sqrt(1 / 300 + 1 / 100) / 2] * 2, rel=0.01)
    assert found.worths.loc["L0", "first"] == pytest.approx(0.75) == found.beats.loc["L0", "L1"]
    assert found.separated.loc["L0", "L1"]
    assert not explain(dataset([[1, 2]] * 6 + [[2, 1]] * 4)).separated.to_numpy().any()


def test_counted_ballots_give_the_intervals_of_single_ones():
    ranks, counts = np.array([[1, 2, 3], [2, 1, nan], [3, 2, 1], [1, 2, 2]]), np.array([40, 25, 7, 12])
    counted = explain(dataset(ranks, weights=counts * 1.0)).worths.drop(columns="rows")
    single = explain(dataset(ranks.repeat(counts, axis=0))).worths.drop(columns="rows")
    pd.testing.assert_frame_equal(counted, single, atol=1e-4)


def test_neither_the_copies_of_an_id_nor_the_scale_of_survey_weights_narrow_an_interval():
    data = simulate(0, weights="survey")[0]
    se = worths_of(data)["se"]
    copies = replace(data, groups=np.arange(len(data))).take(np.tile(np.arange(len(data)), 3))
    for changed in (copies, replace(data, weights=data.weights.round() * 1000)):
        np.testing.assert_allclose(worths_of(changed)["se"], se, rtol=0.01)


def test_labels_that_never_meet_are_not_separated():
    ranks = [[1, 2, nan, nan, nan]] * 90 + [[2, 1, nan, nan, nan]] * 10 + [[nan, nan, 1, 2, nan]] * 100
    found = explain(dataset(ranks))
    assert found.separated.loc["L0", "L1"] and found.separated.loc["L2", "L3"]
    assert not found.separated.loc[["L0", "L1"], ["L2", "L3", "L4"]].to_numpy().any()
    assert found.worths.loc["L4", ["worth", "low", "high", "first"]].isna().all()
    assert np.isfinite(found.worths.drop(index="L4", columns="first").astype(float)).all(axis=None)


@pytest.mark.parametrize("leniency", [0, 0.7])
def test_intervals_cover_the_truth_on_five_point_ratings(leniency):
    truth, held = np.linspace(1, -1, 6), []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        liking = truth + rng.gumbel(size=(1000, 6)) + leniency * rng.normal(size=(1000, 1))
        stars = np.digitize(liking, [-0.7, 0.1, 0.9, 1.9]) + 1.0
        worths = worths_of(dataset(canonical(-stars), line_scores=stars))
        held += list((worths["low"] <= truth) & (truth <= worths["high"]))
    assert np.mean(held) >= 0.91


@pytest.mark.parametrize("as_scores", [True, False])
def test_ratings_give_worths_of_the_right_size(as_scores):
    truth = np.linspace(1, -1, 8)
    stars = np.digitize(truth + np.random.default_rng(0).gumbel(size=(5000, 8)), [-0.7, 0.1, 0.9, 1.9])
    data = dataset(canonical(-stars * 1.0), line_scores=stars * 1.0 if as_scores else None)
    np.testing.assert_allclose(worths_of(data)["worth"], truth, atol=0.06)


def test_the_order_of_rows_moves_the_worths_of_ratings_far_less_than_their_errors():
    stars = np.digitize(np.random.default_rng(0).gumbel(size=(1200, 20)), [-0.7, 0.1, 0.9, 1.9]) + 1.0
    forwards, backwards = (worths_of(dataset(canonical(-each), line_scores=each)) for each in (stars, stars[::-1]))
    assert ((forwards["worth"] - backwards["worth"]).abs() / forwards["se"]).mean() < 0.15


def test_counted_ballots_with_ties_give_the_worths_of_single_ones():
    ranks, counts = np.array([[1, 2, 3], [1, 1, 2], [2, 1, 1], [3, 2, 1]]), np.array([400, 500, 300, 100])
    counted, single = worths_of(dataset(ranks, weights=counts * 1.0)), worths_of(dataset(ranks.repeat(counts, axis=0)))
    pd.testing.assert_frame_equal(counted, single, atol=0.02)


def test_best_and_worst_give_the_same_worths_as_scores_and_as_ranks():
    data = simulate(0, labels=8, shown=5, best_worst=True)[0]
    pd.testing.assert_frame_equal(worths_of(replace(data, line_scores=2 - data.ranks)), worths_of(data))


def divided_people(rng, count):
    """Complete rankings by people of whom 45% love the first label, while the others hate it."""
    return draw(np.array([0, 1, 0.5, 0, -0.5]) + np.outer(np.where(rng.random(count) < 0.45, 6, -6), np.eye(5)[0]), rng)


def test_first_choices_and_pairs_are_counted_where_people_differ():
    ranks = divided_people(np.random.default_rng(0), 500)
    found, labels = explain(dataset(ranks)), [f"L{label}" for label in range(5)]
    np.testing.assert_allclose(found.worths.loc[labels, "first"], (ranks == 1).mean(axis=0))
    wins = (ranks[:, :, None] < ranks[:, None]).mean(axis=0) + np.eye(5) / 2
    np.testing.assert_allclose(found.beats.loc[labels, labels], wins)
    assert found.worths.index[0] == "L1" and "L0 is the first choice most often" in repr(found)


def test_first_choices_are_estimated_where_no_row_ranks_all_labels():
    rng = np.random.default_rng(0)
    complete = divided_people(rng, 400).repeat(6, axis=0)
    shown = canonical(np.where(rng.random(complete.shape).argsort() < 3, complete, nan))
    worths = explain(dataset(shown, groups=np.arange(400).repeat(6))).worths.sort_index()
    np.testing.assert_allclose(worths["first"], (complete == 1).mean(axis=0), atol=0.06)
    assert not worths["counted"].any()


def test_rows_in_which_all_tie_do_not_flatten_the_first_choices():
    rng = np.random.default_rng(0)
    complete = draw(np.linspace(4, -4, 8) + 2 * rng.normal(size=(400, 2)) @ rng.normal(size=(2, 8)), rng)
    shown = canonical(np.where(rng.random(complete.shape).argsort() < 7, complete, nan))
    first = explain(dataset(np.vstack([shown, shown[:30] * 0 + 1]))).worths["first"].sort_index()
    np.testing.assert_allclose(first, (complete == 1).mean(axis=0), atol=0.06)


def test_a_pair_that_rarely_met_follows_from_the_worths():
    found = explain(dataset([[1, 2, nan]] * 30 + [[2, 1, nan]] * 10 + [[nan, 1, 2], [nan, 2, 1]] * 20))
    assert found.beats.loc["L0", "L2"] == pytest.approx(0.75, abs=1e-4)
    assert found.beats_counted.loc["L0"].to_dict() == {"L0": False, "L1": True, "L2": False}


@pytest.mark.parametrize("labels", [3, 4])
def test_intervals_allow_for_the_scale_that_tied_ranks_have_lost(labels):
    rng, truth, held = np.random.default_rng(0), np.linspace(1, -1, labels), []
    for _ in range(8):
        stars = np.digitize(truth + rng.gumbel(size=(3000, labels)), [-0.7, 0.1, 0.9, 1.9])
        worths = worths_of(dataset(canonical(-stars * 1.0)))
        held.append((worths["low"] <= truth) & (truth <= worths["high"]))
        assert (worths["high"] - worths["low"]).max() < 0.5
    assert np.mean(held) > 0.85


def test_one_pair_for_each_person_gives_no_first_choices():
    found = explain(replace(simulate(0, ids=600, shown=2)[0], X=pd.DataFrame(index=range(600))))
    assert found.worths["first"].isna().all() and found.worths["worth"].notna().all()
    assert "first choice" not in repr(found) and "all on offer" not in repr(found)


def test_a_label_that_won_its_only_row_is_not_called_the_first_choice():
    ranks = np.c_[simulate(0, ids=200, labels=8, shown=4)[0].ranks + 1, np.full(200, nan)]
    ranks[0, -1] = 1
    assert explain(dataset(canonical(ranks))).worths["first"].isna().all()


def test_rows_that_tie_all_labels_are_named_beside_the_shares():
    found = explain(dataset([[1, 2], [1, 2], [1, 2], [2, 1]] * 5 + [[1, 1]] * 80))
    assert "75% of the rows with a preference" in repr(found) and "In 80 of them all labels tie" in repr(found)

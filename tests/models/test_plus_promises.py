"""What sgpnn-plus promises about new rows: chances, expected scores, offers, privacy, stability and sharing."""

import numpy as np
import pytest

from sgpnn_cli import metrics
from sgpnn_cli.models.plus.estimator import SGPNNPlus
from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.rankings.offers import Offer, chances


def fit(X, y, offer=None, **parameters):
    return SGPNNPlus(random_state=0, **parameters).fit(X, y, offer=offer, history=False)


def offer_of(offered):
    return Offer(offered.shape[1:], len(offered)).only(offered.ravel())


def some_labels(rng, rows, labels, count):
    return rng.random((rows, labels)).argsort(axis=1) < count


@pytest.mark.parametrize(("noise", "ranked"), [("gumbel", 2), ("gumbel", 3), ("normal", 3)])
def test_first_chances_hold_for_all_labels_when_rows_rank_a_few(noise, ranked):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 3))
    utilities = X @ rng.normal(size=(3, 12)) * 0.8 + getattr(rng, noise)(size=(8000, 12))
    Y = canonical(np.where(some_labels(rng, 8000, 12, ranked), -utilities, np.nan))
    first = fit(X[:3000], Y[:3000]).predict_first(X[3000:])
    hits = first.argmax(axis=1) == utilities[3000:].argmax(axis=1)
    assert first.max(axis=1).mean() == pytest.approx(hits.mean(), abs=0.04)


def test_matches_among_many_teams_get_calibrated_chances_and_confidence():
    rng = np.random.default_rng(0)
    strength, offered = rng.normal(size=120), some_labels(rng, 5000, 120, 2)
    Y = canonical(np.where(offered, -strength - rng.gumbel(size=offered.shape), np.nan))
    X, new = np.zeros((5000, 0)), offer_of(offered[3000:])
    model = fit(X[:3000], Y[:3000], offer_of(offered[:3000]))
    first, truth = model.predict_first(X[3000:], new), chances(np.tile(strength, (2000, 1)), new.offered)
    assert np.abs(first - truth)[new.offered].mean() < 0.08
    hit_rate = (truth * (model.predict(X[3000:], new) == 1)).sum(axis=1).mean()
    assert first.max(axis=1).mean() == pytest.approx(hit_rate, abs=0.03)
    assert model.expected_tau(X[3000:], new).mean() == pytest.approx(2 * hit_rate - 1, abs=0.06)


def test_an_offer_of_two_gets_the_pairs_own_order_and_confidence():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    model = fit(X, canonical(X @ rng.normal(size=(3, 6)) + rng.normal(size=(300, 6))), fast=True)
    offer = offer_of(some_labels(rng, 300, 6, 2))
    rows, (one, other) = np.arange(300), np.nonzero(offer.offered)[1].reshape(-1, 2).T
    precedes = model.predict_pairwise(X)[rows, one, other]
    assert np.array_equal(model.predict(X, offer)[rows, one] == 1, precedes > 0.5)
    assert model.expected_tau(X, offer)[:, 0] == pytest.approx(np.abs(2 * precedes - 1), abs=1e-5)
    assert model.predict_first(X, offer)[rows, one] == pytest.approx(precedes, abs=0.1)


def test_skewed_costs_are_expected_accurately_and_their_intervals_hold():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1400, 4))
    medians = np.exp(X @ rng.normal(size=(4, 8)))
    costs = medians * np.exp(0.3 * rng.normal(size=medians.shape))
    model = SGPNNPlus(target="scores", random_state=0).fit(X[:400], -costs[:400])
    predicted = model.fitted_.predict(X[400:], {"scores", "interval"})
    assert costs[:400].min() <= -predicted.scores.max() and -predicted.scores.min() <= costs[:400].max()
    assert np.median(np.abs(np.log(-predicted.scores / medians[400:].ravel()))) < 0.3
    low, high = predicted.interval.T.reshape(2, -1, 8)
    assert np.mean((low <= -costs[400:]) & (-costs[400:] <= high)) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("parameters", [{}, {"fast": True}, {"target": "scores"}, {"ties": True}])
def test_random_training_rankings_do_not_come_back(parameters):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(200, 10)), canonical(rng.integers(20, size=(200, 5)).astype(float))
    model = fit(X, -Y if "target" in parameters else Y, **parameters)
    assert len(np.unique(model.predict(X), axis=0)) == 1
    assert (model.predict(X) == Y).all(axis=1).mean() <= 0.1


def test_one_more_row_changes_few_first_picks():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1400, 6))
    Y = canonical(X[:, :3] @ rng.normal(size=(3, 6)) + 4 * rng.normal(size=(1400, 6)))
    before, after = (fit(X[rows], Y[rows]).predict(X[401:]).argmin(axis=1) for rows in (slice(1, 401), slice(401)))
    assert np.mean(before != after) < 0.08


def two_subgroups(second, seed):
    """Rankings of a first subgroup, and of a second that has the same labels, other ones, or no relation."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1000, 12))
    utilities = X @ rng.normal(size=(12, 2)) @ rng.normal(size=(2, 5)) / 3
    others = {"same": utilities, "other": utilities[:, [4, 2, 0]], "unrelated": np.tile(np.arange(5.0), (1000, 1))}
    return X, [canonical(values + rng.normal(size=values.shape)) for values in (utilities, others[second])]


@pytest.mark.parametrize(("second", "least_gain"), [("same", 0.08), ("other", 0.04), ("unrelated", -0.01)])
def test_a_scarce_subgroup_gains_from_a_related_one(second, least_gain):
    gains = []
    for seed in range(3):
        X, (full, scarce) = two_subgroups(second, seed)
        Y = np.hstack([full, scarce])[:400]
        Y[20:, 5:] = np.nan
        models = (fit(X[:400], Y, subgroups=(5, scarce.shape[1]), fast=True, share=share) for share in (True, False))
        shared, alone = (metrics.tau(scarce[400:], model.predict(X[400:])[:, 5:]) for model in models)
        gains.append(shared - alone)
    assert np.mean(gains) >= least_gain


def test_a_subgroup_borrows_from_rows_that_it_has_nothing_in_common_with():
    X, (full, scarce) = two_subgroups("same", seed=0)
    Y = np.hstack([full, scarce])[:400]
    Y[20:, 5:] = Y[:20, :5] = np.nan
    assert fit(X[:400], Y, subgroups=(5, 5), fast=True).fitted_.state.parts[1].borrowing.lenders == [0]


def test_answers_that_a_row_repeats_in_two_subgroups_are_no_sign_of_skill():
    rng = np.random.default_rng(0)
    X, (full, _) = two_subgroups("same", seed=0)
    full = canonical(full + 3 * rng.normal(size=full.shape))
    Y = np.hstack([full, full])[:400]
    Y[60:, 5:] = np.nan
    model = fit(X[:400], Y, subgroups=(5, 5))
    real = metrics.tau(full[400:], model.predict(X[400:])[:, 5:])
    assert np.nanmean(model.expected_tau(X[400:])[:, 1]) == pytest.approx(real, abs=0.12)

"""Offers, lines and nameless alternatives, on generated choices whose probabilities are known."""

import numpy as np
import pandas as pd
import pytest

from sgpnn_cli import RPC, Constant, InputError, PlackettLuce, SGPNNPlus
from sgpnn_cli.rankings.offers import Lines, Offer, chances

METHODS = [PlackettLuce, lambda: SGPNNPlus(fast=True, random_state=0)]


def straight(price, size, income):
    return size - 0.8 * price


def choices(seed, rows=2500, places=4, utility=straight, constants=None):
    """X, ranks, the offer, and the true chances. A quarter of the places after the second are not on offer."""
    rng = np.random.default_rng(seed)
    offered = (rng.random((rows, places)) < 0.75) | (np.arange(places) < 2)
    price, size, income = (
        rng.uniform(1, 5, offered.shape),
        rng.integers(0, 2, offered.shape),
        rng.normal(size=(rows, 1)),
    )
    utilities = utility(price, size, income) + (0 if constants is None else np.array(constants))
    picks = np.where(offered, utilities + rng.gumbel(size=offered.shape), -np.inf).argmax(axis=1)
    ranks = np.where(offered, 2 - np.eye(places)[picks], np.nan)
    values = pd.DataFrame({"price": price[offered], "size": pd.Categorical(np.array(["S", "L"])[size[offered]])})
    offer = Offer((places,), offered, Lines(*np.nonzero(offered), values), nameless=constants is None)
    return pd.DataFrame({"income": income[:, 0]}), ranks, offer, chances(utilities, offered)


def error(model, **design):
    X, ranks, offer, _ = choices(0, **design)
    X_new, _, new_offer, truth = choices(1, **design)
    found = model.fit(X, ranks, offer=offer).predict_first(X_new, new_offer)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert not found[~new_offer.offered].any()
    return np.abs(found - truth)[new_offer.offered].mean()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("constants", [None, [0, 0.5, -1, 0.2]])
def test_chances_are_near_the_true_ones(method, constants):
    assert error(method(), constants=constants) < 0.02


@pytest.mark.parametrize(
    "utility",
    [lambda price, size, income: size - (price - 3) ** 2, lambda price, size, income: (0.6 * income - 0.5) * price],
    ids=["curve", "interaction"],
)
def test_the_default_finds_what_a_plain_logit_misses(utility):
    assert error(METHODS[1](), utility=utility) < 0.03 < error(PlackettLuce(), utility=utility)


def test_row_features_reach_named_labels_beside_lines():
    def utility(price, size, income):
        return np.abs(income) * [2, 0, 0, -2] - 0.8 * price

    assert error(SGPNNPlus(random_state=0), utility=utility, constants=[0] * 4) < 0.04


def test_noise_gets_even_chances_and_no_confidence():
    X, ranks, offer, truth = choices(0, rows=400, utility=lambda price, size, income: 0 * price)
    model = METHODS[1]().fit(X, ranks, offer=offer)
    assert np.abs(model.predict_first(X, offer) - truth).mean() < 0.02
    assert model.expected_tau(X, offer).mean() < 0.05


@pytest.mark.parametrize("method", METHODS)
def test_nameless_alternatives_may_come_in_any_order_and_number(method):
    X, ranks, offer, _ = choices(0, rows=500)
    model = method().fit(X, ranks, offer=offer)
    values = pd.DataFrame({"price": [1.5, 2, 2.5, 3, 3.5, 4], "size": list("SSLLSL")})

    def shares(order):
        lines = Lines(np.zeros(6, int), np.arange(6), values.take(order))
        return model.predict_first(X[:1], Offer((6,), None, lines, nameless=True))[0]

    order = np.array([3, 0, 5, 1, 4, 2])
    np.testing.assert_allclose(shares(order), shares(np.arange(6))[order], atol=1e-6)
    assert shares(np.arange(6))[0] > shares(np.arange(6))[4] > 0


def test_expected_scores_follow_the_lines_and_their_intervals_cover():
    def scored(seed):
        X, _, offer, _ = choices(seed, rows=800)
        scores = np.full(offer.offered.shape, np.nan)
        noise = np.random.default_rng(seed + 9).normal(size=len(offer.lines))
        scores[offer.offered] = (
            50 - 5 * offer.lines.values["price"] + 4 * X["income"].to_numpy()[offer.lines.rows] + noise
        )
        return X, scores, offer

    (X, scores, offer), (X_new, truth, new_offer) = scored(0), scored(1)
    model = SGPNNPlus(target="scores", random_state=0).fit(X, scores, offer=offer)
    found = model.fitted_.predict(X_new, {"scores", "interval"}, offer=new_offer)
    assert np.nanmean(np.abs(found.scores - truth)) < 1
    covered = (found.interval[..., 0] <= truth) & (truth <= found.interval[..., 1])
    assert covered[new_offer.offered].mean() == pytest.approx(0.9, abs=0.04)


def test_close_alternatives_tie_where_the_data_has_such_ties():
    prices = np.random.default_rng(0).uniform(1, 5, (600, 2))
    ranks = 1 + (prices - prices[:, ::-1] > 1)
    offer = Offer((2,), None, Lines(*np.nonzero(prices), prices.reshape(-1, 1)), nameless=True)
    X = np.empty((600, 0))
    predicted = SGPNNPlus(ties=True, random_state=0).fit(X, ranks, offer=offer).predict(X, offer)
    assert (predicted == ranks).all(axis=1).mean() > 0.9


@pytest.mark.parametrize("method", [RPC, Constant, *METHODS])
def test_every_method_ranks_within_the_offer(method):
    X, ranks, offer, _ = choices(0, rows=200, constants=[0, 1, 2, 3])
    offer = Offer(offer.sizes, offer.offered)
    predicted = method().fit(X, ranks, offer=offer).predict(X, offer)
    for row, offered in zip(predicted, offer.offered, strict=True):
        assert sorted(row[offered]) == list(range(1, offered.sum() + 1))
        assert not row[~offered].any()


def test_the_constant_choice_prefers_no_nameless_alternative():
    X, ranks, offer, _ = choices(0, rows=50)
    np.testing.assert_array_equal(Constant().fit(X, ranks, offer=offer).predict(X, offer), offer.offered)


def test_what_cannot_work_is_refused():
    X, ranks, offer, _ = choices(0, rows=50)
    with pytest.raises(InputError, match="without names"):
        RPC().fit(X, ranks, offer=offer)
    model = PlackettLuce().fit(X, ranks, offer=offer)
    with pytest.raises(InputError, match="Pass the new rows' offer"):
        model.predict(X)
    with pytest.raises(InputError, match="not that of these 10 rows"):
        model.predict(X[:10], offer)


def test_lines_follow_their_rows():
    offer, rows = choices(0, rows=30)[2], np.array([7, 2, 7, 29])
    taken = offer.take(rows)
    np.testing.assert_array_equal(np.nonzero(taken.offered), [taken.lines.rows, taken.lines.labels])
    numbers = offer.lines.numbers(offer.offered.shape)[rows]
    pd.testing.assert_frame_equal(taken.lines.values, offer.lines.values.take(numbers[numbers >= 0]))


def test_the_constant_choice_has_the_chances_that_first_places_show():
    counted = Constant().fit(np.empty((400, 0)), [[1, 2, 3]] * 180 + [[3, 1, 2]] * 80 + [[3, 2, 1]] * 140)
    np.testing.assert_allclose(counted.predict_first([[]]), [[0.45, 0.2, 0.35]], atol=0.002)
    X, ranks, offer, truth = choices(0, utility=lambda price, size, income: 0 * price, constants=[0, 1, -1, 2])
    offer = Offer(offer.sizes, offer.offered)
    assert np.abs(Constant().fit(X, ranks, offer=offer).predict_first(X, offer) - truth).mean() < 0.01

"""Offers, lines and nameless alternatives, on generated choices whose probabilities are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from sgpnn_cli import RPC, Constant, InputError, PlackettLuce, SGPNNPlus, read, train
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
    offer = Offer((places,), rows, Lines(*np.nonzero(offered), values), nameless=constants is None)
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
    assert error(METHODS[1](), utility=utility) < 0.04 < error(PlackettLuce(), utility=utility) / 2


def test_a_share_does_not_rise_with_its_price_where_a_high_price_only_marks_a_good_shop():
    rng = np.random.default_rng(0)
    price = rng.choice([1, 2, 3], (4000, 3), p=[0.3, 0.6, 0.1])
    picks = (-1.5 * price + 3.5 * (price == 3) * [1, 0, 0] + rng.gumbel(size=price.shape)).argmax(axis=1)
    shop = pd.DataFrame(price, columns=["price_a", "price_b", "price_c"]).assign(pick=np.array(list("abc"))[picks])
    model = train(read(shop, best="pick", line_features="price_*"))
    tables = [model.predict(shop.assign(price_a=each), long=True) for each in (1, 2, 3)]
    shares = [table["chance"][table["label"] == "a"].mean() for table in tables]
    assert shares == sorted(shares, reverse=True)


def test_row_features_reach_named_labels_beside_lines():
    def utility(price, size, income):
        return np.abs(income) * [2, 0, 0, -2] - 0.8 * price

    assert error(SGPNNPlus(random_state=0), utility=utility, constants=[0] * 4) < 0.04


def test_noise_gets_even_chances_and_no_confidence():
    X, ranks, offer, truth = choices(0, rows=400, utility=lambda price, size, income: 0 * price)
    model = METHODS[1]().fit(X, ranks, offer=offer)
    assert np.abs(model.predict_first(X, offer) - truth).mean() < 0.02
    assert model.expected_tau(X, offer).mean() < 0.08  # two standard errors of a held-out tau


@pytest.mark.parametrize("method", METHODS)
def test_nameless_alternatives_may_come_in_any_order_and_number(method):
    X, ranks, offer, _ = choices(0, rows=500)
    model = method().fit(X, ranks, offer=offer)
    values = pd.DataFrame({"price": [1.5, 2, 2.5, 3, 3.5, 4], "size": list("SSLLSL")})

    def shares(order):
        lines = Lines(np.zeros(6, int), np.arange(6), values.take(order))
        return model.predict_first(X[:1], Offer((6,), 1, lines, nameless=True))[0]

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
    truth = new_offer.from_table(truth)
    assert np.mean(np.abs(found.scores - truth)) < 1
    covered = (found.interval[..., 0] <= truth) & (truth <= found.interval[..., 1])
    assert covered.mean() == pytest.approx(0.9, abs=0.04)


def test_close_alternatives_tie_where_the_data_has_such_ties():
    prices = np.random.default_rng(0).uniform(1, 5, (600, 2))
    ranks = 1 + (prices - prices[:, ::-1] > 1)
    offer = Offer((2,), 600, Lines(*np.nonzero(prices), prices.reshape(-1, 1)), nameless=True)
    X = np.empty((600, 0))
    predicted = SGPNNPlus(ties=True, random_state=0).fit(X, ranks, offer=offer).predict(X, offer)
    assert (predicted == ranks).all(axis=1).mean() > 0.9


@pytest.mark.parametrize("method", [RPC, Constant, *METHODS])
def test_every_method_ranks_within_the_offer(method):
    X, ranks, offer, _ = choices(0, rows=200, constants=[0, 1, 2, 3])
    offer = offer.bare()
    predicted = method().fit(X, ranks, offer=offer).predict(X, offer)
    for row, offered in zip(predicted, offer.offered, strict=True):
        assert sorted(row[offered]) == list(range(1, offered.sum() + 1))
        assert not row[~offered].any()


def test_the_constant_choice_prefers_no_nameless_alternative():
    X, ranks, offer, _ = choices(0, rows=50)
    np.testing.assert_array_equal(Constant().fit(X, ranks, offer=offer).predict(X, offer), offer.offered)


def test_what_cannot_work_is_refused():
    X, ranks, offer, _ = choices(0, rows=50)
    with pytest.raises(InputError, match="have no names"):
        RPC().fit(X, ranks, offer=offer)
    model = PlackettLuce().fit(X, ranks, offer=offer)
    with pytest.raises(InputError, match="Pass the new rows' offer"):
        model.predict(X)
    with pytest.raises(InputError, match="not that of these 10 rows"):
        model.predict(X[:10], offer)


def test_trees_stay_only_where_the_logit_misses_something():
    def correction(utility):
        X, ranks, offer, _ = choices(0, utility=utility)
        return METHODS[1]().fit(X, ranks, offer=offer).fitted_.state.choices[0].models[0].correction

    assert correction(straight) is None
    assert correction(lambda price, size, income: -((price - 3) ** 2)) is not None


def test_beyond_the_training_range_a_price_keeps_one_slope():
    X, ranks, offer, _ = choices(0, utility=lambda price, size, income: -0.5 * price - (price - 3) ** 2)
    model = METHODS[1]().fit(X, ranks, offer=offer)
    values = pd.DataFrame({"price": [3, 6, 3, 8, 3, 10], "size": ["S"] * 6})
    new = Offer((4,), 3, Lines(np.repeat(np.arange(3), 2), np.tile([0, 1], 3), values), nameless=True)
    first = model.predict_first(X.iloc[[0, 0, 0]], new)
    steps = np.diff(np.log(first[:, 1] / first[:, 0]))
    assert steps[0] == pytest.approx(steps[1], abs=1e-4)
    assert steps[0] < -0.3


def test_a_cheap_label_follows_the_logit_beyond_its_own_prices():
    rng = np.random.default_rng(0)
    prices = np.column_stack([rng.uniform(1, 2, 3000), rng.uniform(1, 5, (3000, 2))])
    picks = (-0.5 * prices - (prices - 3) ** 2 + [3, 0, 0] + rng.gumbel(size=prices.shape)).argmax(axis=1)
    lines = pd.DataFrame({"task": np.arange(3000).repeat(3), "brand": list("abc") * 3000, "price": prices.ravel()})
    lines["chosen"] = np.eye(3)[picks].ravel()
    model = train(read(lines, long_key="task", long_label="brand", scores="chosen", line_features="price"))
    assert model.parts[0].state.choices[0].models[0].correction is not None
    shelves = pd.DataFrame({"task": [0, 0, 1, 1, 2, 2], "brand": list("ab") * 3, "price": [2.5, 3, 3.5, 3, 4.5, 3]})
    first = model.predict(shelves, long=True)["chance"].to_numpy()
    steps = np.diff(np.log(first[::2] / first[1::2]))
    assert steps[0] == pytest.approx(steps[1], abs=1e-3)


def test_nobody_buys_at_an_absurd_price_however_much_people_differ():
    rng = np.random.default_rng(0)
    lines = pd.DataFrame({"task": np.arange(3000).repeat(3), "price": rng.uniform(1, 3, 9000)})
    lines["person"] = lines["task"] // 15
    utilities = (rng.normal(-1.5, 1.5, 200)[lines["person"]] * lines["price"] + rng.gumbel(size=9000)).to_numpy()
    lines["chosen"] = np.eye(3)[utilities.reshape(-1, 3).argmax(axis=1)].ravel()
    model = train(read(lines, long_key="task", id="person", scores="chosen", line_features="price"))
    shelf = pd.DataFrame({"task": 0, "person": -1, "price": [2, 2, 30]})
    assert model.predict(shelf, long=True)["chance"].iloc[2] < 0.01


def test_nor_do_people_who_follow_the_forecast_less_than_others():
    rng = np.random.default_rng(0)
    lines = pd.DataFrame({"task": np.arange(3000).repeat(3), "price": rng.uniform(1, 3, 9000)})
    lines["person"] = lines["task"] // 15
    utilities = (-4 * (lines["person"] % 2) * lines["price"] + rng.gumbel(size=9000)).to_numpy()
    lines["chosen"] = np.eye(3)[utilities.reshape(-1, 3).argmax(axis=1)].ravel()
    model = train(read(lines, long_key="task", id="person", scores="chosen", line_features="price"))
    model.parts[0].random_effects.prior.covariance[0, 0] = 1  # as on a real panel: some follow it backwards
    shelf = pd.DataFrame({"task": 0, "person": -1, "price": [2, 2, 30]})
    assert model.predict(shelf, long=True)["chance"].iloc[2] < 0.01


def games(seed, rows, players):
    """Each row's two players in rising order, their places, and the offer of them."""
    rng = np.random.default_rng(seed)
    first = rng.integers(players, size=rows)
    sides = np.column_stack([first, (first + rng.integers(1, players, rows)) % players])
    labels, places = np.sort(sides, axis=1), sides.argsort(axis=1)
    return (
        labels,
        places,
        Offer((players,), rows, Lines(np.arange(rows).repeat(2), labels.ravel(), None, places.ravel())),
    )


@pytest.mark.parametrize("method", METHODS)
def test_the_place_counts_and_row_features_act_through_it(method):
    rng = np.random.default_rng(0)
    labels, places, offer = games(0, 6000, players=30)
    neutral, strength = rng.random((6000, 1)) < 0.3, rng.normal(size=30)
    utilities = strength[labels] + (places == 0) * ~neutral
    ranks = 2.0 - np.eye(2)[(utilities + rng.gumbel(size=labels.shape)).argmax(axis=1)]
    fitted = method().fit(neutral, ranks.ravel(), offer=offer).fitted_
    assert np.abs(fitted.predict(neutral, {"first"}, offer=offer).first - chances(utilities).ravel()).mean() < 0.04
    without_sides = fitted.predict(neutral, {"first"}, offer=offer.bare()).first
    assert np.abs(without_sides - chances(strength[labels]).ravel()).mean() < 0.04


def test_expected_goals_depend_on_both_teams():
    rng = np.random.default_rng(0)
    labels, places, offer = games(0, 3000, players=20)
    attack, defence = rng.uniform(0, 1.5, (2, 20))
    expected = np.exp(attack[labels] - defence[labels[:, ::-1]] + 0.3 * (places == 0)).ravel()
    X = np.empty((3000, 0))
    fitted = SGPNNPlus(target="scores").fit(X, rng.poisson(expected), offer=offer).fitted_
    ratios = fitted.predict(X, {"scores"}, offer=offer).scores / expected
    assert np.abs(np.log(ratios)).mean() < 0.08 and ratios.min() > 0.6


@pytest.mark.parametrize("method", [Constant, *METHODS])
def test_labels_may_be_too_many_for_a_table(method):
    rng = np.random.default_rng(0)
    labels, _, offer = games(0, 40_000, players=2000)
    offer, X = Offer((100_000,), len(offer), offer.bare().listed), np.empty((len(offer), 0))
    strength = rng.normal(size=2000)[labels]
    ranks = 2.0 - np.eye(2)[(strength + rng.gumbel(size=labels.shape)).argmax(axis=1)]
    predicted = method().fit(X, ranks.ravel(), offer=offer).fitted_.predict(X, {"costs"}, offer=offer).ranks
    assert (predicted.reshape(-1, 2).argmin(axis=1) == strength.argmax(axis=1)).mean() > 0.85
    with pytest.raises(InputError, match="needs a column for each label"):
        RPC().fit(X, ranks.ravel(), offer=offer)


@pytest.mark.parametrize("labels", [3, 1200])
def test_rows_with_one_scored_line_teach_each_label_its_score(labels):
    rng = np.random.default_rng(0)
    rows, means = max(600, 5 * labels), np.linspace(-2, 2, labels)
    tried, X = rng.integers(labels, size=rows), rng.normal(size=(rows, 1))
    scores = means[tried] + X[:, 0] + rng.normal(0, 0.3, rows)
    offer = Offer((labels,), rows, Lines(np.arange(rows), tried))
    model = SGPNNPlus(target="scores", random_state=0).fit(X, scores, offer=offer)
    assert np.abs(model.predict_scores([[0.5]])[0] - means - 0.5).mean() < 0.25
    assert np.corrcoef(model.predict([[0.5]])[0], means)[0, 1] < -0.95
    assert model.predict_first([[0.5]])[0, means > 1].sum() > 0.8


def as_dataset(seed, rows):
    X, ranks, offer, _ = choices(seed, rows=rows)
    lines = offer.values.assign(
        task=offer.rows, income=X["income"].to_numpy()[offer.rows], chosen=2 - ranks[offer.offered]
    )
    return read(lines, long_key="task", scores="chosen", line_features="price,size", features="income")


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_splits_the_offer_with_the_rows(routing):
    data = as_dataset(0, rows=300)
    sides = [(data.take(train), data.take(test)) for train, test in KFold(3).split(data.X)]
    by_hand = [
        PlackettLuce().fit(train.X, train.Y, offer=train.offer).score(test.X, test.Y, offer=test.offer)
        for train, test in sides
    ]
    with sklearn.config_context(enable_metadata_routing=routing):
        found = cross_val_score(PlackettLuce(), data.X, data.Y, cv=3, params={"offer": data.offer})
        search = GridSearchCV(PlackettLuce(), {"alpha": [1.0]}, cv=3).fit(data.X, data.Y, offer=data.offer)
    assert found.tolist() == by_hand
    assert search.best_score_ == pytest.approx(np.mean(by_hand))


def test_line_features_never_go_missing_in_silence():
    data, other = as_dataset(0, rows=60), as_dataset(1, rows=60)
    with pytest.raises(InputError, match="lacks its dataset's line features"):
        PlackettLuce().fit(data.X[:40], data.Y[:40])
    model = PlackettLuce().fit(data.X[:40], data.Y[:40], offer=data.offer[:40])
    with pytest.raises(InputError, match="Pass the new rows' offer"):
        model.score(other.X[40:], other.Y[40:])


def test_trees_give_no_side_to_a_line_without_a_place():
    rng = np.random.default_rng(0)
    labels, places, offer = games(0, 4000, players=4)
    X = rng.normal(size=(4000, 1))
    utilities = (places == 0) * 3 * (np.abs(X) - 0.8)
    ranks = 2.0 - np.eye(2)[(utilities + rng.gumbel(size=labels.shape)).argmax(axis=1)]
    fitted = METHODS[1]().fit(X, ranks.ravel(), offer=offer).fitted_
    assert np.abs(fitted.predict(X, {"first"}, offer=offer).first - chances(utilities).ravel()).mean() < 0.06
    unplaced = replace(offer, listed=replace(offer.listed, places=np.where(places == 0, -1, 1).ravel()))
    first = fitted.predict(X, {"first"}, offer=unplaced).first
    assert np.abs(first - chances(utilities / 2).ravel()).mean() < 0.06


def test_the_constant_choice_has_the_chances_that_first_places_show():
    counted = Constant().fit(np.empty((400, 0)), [[1, 2, 3]] * 180 + [[3, 1, 2]] * 80 + [[3, 2, 1]] * 140)
    np.testing.assert_allclose(counted.predict_first([[]]), [[0.45, 0.2, 0.35]], atol=0.002)
    X, ranks, offer, truth = choices(0, utility=lambda price, size, income: 0 * price, constants=[0, 1, -1, 2])
    offer = offer.bare()
    assert np.abs(Constant().fit(X, ranks, offer=offer).predict_first(X, offer) - truth).mean() < 0.01

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from simulated import draw

from sgpnn_cli import explain, read
from sgpnn_cli.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*left out")


def games(count, players, advantage, seed=0, people=None, **features):
    """Games between random players, and their true worths. The home side has the `advantage`."""
    rng = np.random.default_rng(seed)
    worths = pd.Series(rng.normal(0, 0.7, players)).add_prefix("p")
    home = rng.integers(players, size=count)
    away = (home + rng.integers(1, players, size=count)) % players
    wins = rng.random(count) < expit(worths.to_numpy()[home] - worths.to_numpy()[away] + advantage)
    table = pd.DataFrame({"home": worths.index[home], "away": worths.index[away], "result": np.where(wins, "H", "A")})
    options = {"features": list(features)} if features else {}
    data = read(table.assign(**features), shown="home,away", best="result", pick_codes="H,A", **options)
    return replace(data, groups=people), worths - worths.mean()


def offers(tasks, brands, price_weights=-1.1):
    """Four lines in each task, whose brands may repeat. Only the price matters."""
    rng = np.random.default_rng(0)
    price = rng.integers(1, 6, (tasks, 4))
    lines = pd.DataFrame({"task": np.arange(tasks).repeat(4), "price": price.ravel()})
    chosen = draw(np.reshape(price_weights, (-1, 1)) * price, rng) == 1
    return lines.assign(brand=rng.choice(brands, len(lines)), chosen=chosen.ravel().astype(int))


def test_a_clear_advantage_of_a_place_is_stated():
    found = explain(games(4000, 6, advantage=1.15)[0])
    row = found.coefficients.loc["place: away against home"]
    assert row["kind"] == "place" and row["low"] < -1.15 < row["high"]
    assert f"between equals, home beats away {expit(-row['coefficient']):.0%} of the time" in repr(found)
    assert "at equal places" in repr(found) and "usual line features" not in repr(found)
    assert set(found.individuals) == {*found.worths.index, "class"}


def test_a_place_without_an_advantage_is_no_finding():
    text = repr(explain(games(1000, 6, advantage=0)[0]))
    assert "place: away against home" in text and "The place matters" not in text and "at equal places" in text


def test_a_feature_that_acts_through_the_place_is_important():
    gap = np.random.default_rng(1).normal(size=3000).round(2)
    found = explain(games(3000, 40, advantage=1.5 * gap, gap=gap)[0])
    assert found.leading == ["gap"] and len(found.segments) > 1
    assert found.segments["coefficient.place: away against home"].is_monotonic_decreasing
    standing = found.effects.query("label == 'place: home'")["standing"]
    assert standing.iloc[0] < 0.25 and standing.iloc[-1] > 0.75


@pytest.mark.parametrize("seed", range(4))
def test_the_advantage_of_a_place_is_not_credited_to_the_features(seed):
    found = explain(games(1500, 20, 1.5, seed, noise=np.random.default_rng(9).normal(size=1500))[0])
    assert not found.held_out.better and len(found.segments) == 1
    assert found.held_out.constant_tau == pytest.approx(found.held_out.tau, abs=0.03)


def test_two_lines_of_one_name_are_two_alternatives():
    lines, options = offers(1000, ["Aro", "Bex"]), {"long_key": "task", "scores": "chosen", "line_features": "price"}
    found = explain(read(lines, long_label="brand", **options))
    assert found.coefficients.loc["price", "coefficient"] == pytest.approx(-1.1, abs=0.1)
    assert found.beats.loc["Aro", "Bex"] == pytest.approx(0.5, abs=0.06) and found.beats_counted.loc["Aro", "Bex"]
    assert found.worths["first"].tolist() == pytest.approx([0.5, 0.5], abs=0.06)


def test_wide_choices_have_coefficients_for_features_and_places():
    rng = np.random.default_rng(0)
    fares = rng.integers(1, 9, (2000, 2))
    table = pd.DataFrame(fares, columns=["fare1", "fare2"])
    table["choice"] = draw([0, 0.6] - 0.5 * fares, rng).argmin(axis=1) + 1
    found = explain(read(table, best="choice", line_features="fare*"))
    expected = {"fare": -0.5, "place: 2 against 1": 0.6}
    assert found.coefficients["coefficient"].to_dict() == pytest.approx(expected, abs=0.1)
    assert "place 2 beats place 1" in repr(found)


def test_none_of_these_has_a_coefficient_in_place_of_its_empty_cells():
    lines = offers(400, ["Aro", "Bex"])
    lines.loc[3::4, ["brand", "price"]] = np.nan
    found = explain(read(lines, long_key="task", scores="chosen", line_features="brand,price", none="none"))
    assert "none" in found.coefficients.index and len(found.coefficients) == 3 and not found.caveats.confounded


def test_one_score_per_row_is_sent_to_train():
    log = pd.DataFrame({"request": range(20), "model": ["a", "b"] * 10, "score": np.arange(20) % 7})
    with pytest.raises(InputError, match="train learns each label's score"):
        explain(read(log, long_key="request", long_label="model", scores="score"))


def test_many_labels_get_honest_intervals_and_a_short_page_in_little_memory():
    data, truth = games(100_000, 5000, advantage=0.4)
    tracemalloc.start()
    found = explain(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2 * 8 / 2  # half of one table of labels × labels
    worths = found.worths.loc[truth.index]
    assert 0.94 < ((worths["low"] < truth) & (truth < worths["high"])).mean() < 0.97
    assert list(found.beats) == list(found.separated) == list(found.worths.index[:100])
    assert len(found.separated) == 5000 and len(repr(found)) < 10_000


def test_the_errors_of_many_labels_are_near_the_exact_ones(monkeypatch):
    """Most of a price follows from its brand, so the slope and the worths are far from independent."""
    tastes = np.random.default_rng(1).normal(-1, 1, 150).repeat(20)
    lines = offers(3000, np.arange(150), tastes).assign(tier=lambda lines: lines["brand"] % 7)
    lines = lines.assign(price=lines["price"] + 5 * lines["tier"], person=lines["task"] // 20)
    data = read(lines, long_key="task", long_label="brand", id="person", scores="chosen", line_features="price,tier")
    exact = explain(data)
    monkeypatch.setattr("sgpnn_cli.explanation.sample.MAX_LABELS", 100)
    rough = explain(data)
    assert "tier" not in rough.coefficients.index and rough.individuals.shape == (150, 102)
    np.testing.assert_allclose(rough.coefficients["se"], exact.coefficients["se"], rtol=0.03)
    np.testing.assert_allclose(rough.worths["se"], exact.worths["se"], rtol=0.15)
    assert (rough.separated == exact.separated[list(rough.separated)]).to_numpy().mean() > 0.98
    utilities = rough.individuals.drop(columns="class")
    pd.testing.assert_frame_equal(utilities, exact.individuals[list(utilities)], atol=0.01)


def test_the_advantage_keeps_its_interval_with_few_games_for_each_player():
    row = explain(games(4000, 1200, advantage=0.8)[0]).coefficients.iloc[0]
    assert row["coefficient"] < -0.9 and row["low"] < -0.8 < row["high"] < 0


def test_the_errors_of_many_labels_allow_for_leagues_that_hardly_meet(monkeypatch):
    rng = np.random.default_rng(0)
    home, away = rng.integers(40, size=(2, 6000))
    away = np.where(rng.random(6000) < 0.99, away - away % 4 + home % 4, away)
    table = pd.DataFrame({"home": home, "away": away, "result": rng.choice(["H", "A"], 6000)})[home != away]
    data = read(table, shown="home,away", best="result", pick_codes="H,A")
    exact = explain(data).worths["se"]
    monkeypatch.setattr("sgpnn_cli.explanation.sample.MAX_LABELS", 10)
    assert 0.75 < (explain(data).worths["se"] / exact).mean() < 1.25


def test_first_choices_ignore_on_which_shelves_a_label_stood():
    rng = np.random.default_rng(0)
    is_dear = np.arange(3000) % 2
    brands = np.c_[np.where(is_dear, "dear", "cheap"), np.full(3000, "any"), np.full(3000, "other")]
    prices = 10 * is_dear[:, None] + rng.uniform(1, 3, brands.shape)
    lines = pd.DataFrame({"task": np.arange(3000).repeat(3), "brand": brands.ravel(), "price": prices.ravel()})
    data = read(
        lines.assign(place=draw(-prices, rng).ravel()),
        long_key="task",
        long_label="brand",
        ranks="place",
        line_features="price",
    )
    np.testing.assert_allclose(explain(data).worths["first"], 0.25, atol=0.04)

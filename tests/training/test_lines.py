"""Training, predicting and comparing where there is no table of rows × labels. The data is generated."""

import io
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from sgpnn_cli import InputError, PlackettLuce, compare, explain, load_model, read, train
from sgpnn_cli.experiment.defaults import default_methods
from sgpnn_cli.training import predictions
from sgpnn_cli.training.predicted_table import under_one_header
from sgpnn_cli.training.row_order import training_rows

pytestmark = pytest.mark.filterwarnings("ignore:.*only number the tasks")

SHELVES = {"long_key": "task", "long_label": "brand", "scores": "chosen", "line_features": "price"}
SHOWN = {"shown": "brand*", "best": "pick", "line_features": "price*"}
GAMES = {"shown": "home,away", "best": "result", "pick_codes": "H,A"}
ONCE = {"repeats": 1, "jobs": 1}


def shelves(count=200, seed=0):
    """Three products of two brands, so that one brand is always there twice. A unit of price is worth -1."""
    rng = np.random.default_rng(seed)
    brands, prices = rng.choice(["Aro", "Bex"], (count, 3)), rng.uniform(1, 5, (count, 3)).round(2)
    utilities = (brands == "Bex") - prices + rng.gumbel(size=prices.shape)
    chosen = utilities == utilities.max(axis=1, keepdims=True)
    lines = {"brand": brands.ravel(), "price": prices.ravel(), "chosen": chosen.ravel().astype(int)}
    return pd.DataFrame({"task": np.arange(count).repeat(3), **lines})


def as_shown(lines):
    columns = {f"{name}{i + 1}": lines[name].to_numpy()[i::3] for name in ("brand", "price") for i in range(3)}
    return pd.DataFrame(columns).assign(pick=lines["chosen"].to_numpy().reshape(-1, 3).argmax(axis=1) + 1)


def games(count, players, seed=0):
    """The home side has an advantage of 1."""
    rng = np.random.default_rng(seed)
    skills, home = np.random.default_rng(0).normal(size=players), np.arange(count) % players
    away = (home + rng.integers(1, players, count)) % players
    wins = 1 + skills[home] - skills[away] > rng.logistic(size=count)
    names = np.array([f"p{number}" for number in range(players)])
    return pd.DataFrame({"home": names[home], "away": names[away], "result": np.where(wins, "H", "A")})


@pytest.fixture(scope="module")
def twins_model():
    return train(read(shelves(), **SHELVES), "plackett-luce", check=True)


@pytest.fixture(scope="module")
def league():
    return read(games(12_000, 4_000), **GAMES)


def test_a_name_twice_gives_two_lines_in_the_order_of_the_file(twins_model, tmp_path, monkeypatch):
    twins_model.save(tmp_path / "m")
    new = pd.DataFrame(
        {"task": [1, 2, 1, 1, 2], "brand": ["Bex", "Aro", "Aro", "Bex", "Bex"], "price": [5, 2, 3, 1, 2]}
    )
    table = load_model(tmp_path / "m").predict(new)
    assert list(table) == ["task", "label", "line", "rank", "chance"]
    assert table["label"].tolist() == new["brand"].tolist()
    assert table["line"].tolist() == [1, 1, 2, 3, 2]
    assert table["rank"].tolist() == [3, 2, 2, 1, 1]
    assert twins_model.predict(new, top=1)[["top1", "top1_line"]].to_numpy().tolist() == [["Bex", 3], ["Bex", 2]]
    assert twins_model.held_out[0].better
    monkeypatch.setattr(predictions, "_BATCH_LINES", 2)
    pd.testing.assert_frame_equal(twins_model.predict(new), table)


def test_shown_twins_are_told_apart_by_their_column():
    model = train(read(as_shown(shelves()), **SHOWN), "plackett-luce")
    new = {"brand1": "Aro", "brand2": "Aro", "brand3": "Aro", "price1": 3, "price2": 5, "price3": 1}
    assert model.predict(new)["line"].tolist() == [3, 1, 2]
    assert model.predict(new, top=3).filter(like="_line").to_numpy().tolist() == [[3, 1, 2]]
    with pytest.warns(UserWarning, match="guess"):
        everything = model.predict(new, all_labels=True)
    assert everything["line"].isna().tolist() == (everything["label"] == "Bex").tolist()
    assert everything["chance"].sum() == pytest.approx(1, abs=1e-5)


def test_the_wide_table_refuses_a_name_twice():
    model = train(read(shelves().drop_duplicates(["task", "brand"]), **SHELVES), "plackett-luce")
    with pytest.raises(InputError, match="Use long= or top="):
        model.predict(shelves(5))
    assert len(model.predict(shelves(5), long=True)) == 15
    usual = pd.DataFrame({"label": ["Aro"], "rank": [1]})
    with pytest.raises(InputError, match="Move that row to the top"):
        list(under_one_header([usual, usual.assign(line=1)]))


def test_a_history_and_people_work_with_twins():
    lines = shelves(600).assign(person=lambda lines: lines["task"] % 60)
    rng = np.random.default_rng(1)
    loyalty = np.where(lines["person"] % 2, 4, -4) * (lines["brand"] == "Bex")
    utilities = loyalty - lines["price"] + rng.gumbel(size=len(lines))
    lines["chosen"] = (utilities == utilities.groupby(lines["task"]).transform("max")).astype(int)
    model = train(read(lines, **SHELVES, id="person"), "plackett-luce")
    shelf = pd.DataFrame({"task": 999, "brand": ["Bex", "Aro", "Bex"], "price": [2, 2, 3]})
    first, second = (model.predict(shelf.assign(person=person), history=lines)["chance"] for person in (0, 1))
    assert first[1] > 0.7 and second[0] > second[2] > second[1]
    with pytest.warns(UserWarning, match="2 people"):
        shares = model.predict(shelf, history=lines, people=pd.DataFrame({"person": [0, 1]}))
    np.testing.assert_allclose(shares["chance"], (first + second) / 2, atol=0.01)


def test_a_label_that_is_added_has_no_side():
    model = train(read(games(1500, 5), **GAMES), "plackett-luce")

    def chance(fixture, **options):
        return model.predict(fixture, long=True, **options).set_index("label")["chance"]["p0"]

    at_home, away = chance({"home": "p0", "away": "p1"}), chance({"home": "p1", "away": "p0"})
    assert at_home > chance({"home": "p2", "away": "p3"}, labels="p0,p1") > away


@pytest.mark.parametrize(
    ("options", "labels"),
    [({}, None), ({"available": "stocked"}, ["1", "3"]), ({"none": "neither"}, ["1", "2", "3", "neither"])],
)
def test_lines_without_names_are_numbered_unless_they_are_just_those_of_the_file(options, labels):
    lines = shelves().drop(columns="brand").assign(stocked=1)
    lines.loc[:29, "chosen"] *= "none" not in options
    model = train(read(lines, long_key="task", scores="chosen", line_features="price", **options), "plackett-luce")
    new = pd.DataFrame({"task": 1, "price": [4, 1.5, 3], "stocked": [1, 0, 1] if "available" in options else 1})
    assert model.predict(new).get("label", pd.Series()).tolist() == (labels or [])
    assert model.predict(new, long=True, top=4)["label"].tolist().index("3") <= 1


def test_thousands_of_labels_need_no_table(league):
    fixtures = games(6_000, 4_000, seed=1)
    train(read(games(60, 5), **GAMES), "plackett-luce", check=True)  # its imports are not to be counted
    tracemalloc.start()
    model = train(league, "plackett-luce", check=True)
    table = model.predict(fixtures)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(league) * sum(league.sizes)  # a byte for each cell
    assert list(table) == ["row", "label", "rank", "chance"] and len(table) == 2 * len(fixtures)
    assert model.held_out[0].score > 0.25
    strangers = fixtures.assign(home=[f"new{number}" for number in range(len(fixtures))])
    with warnings.catch_warnings(action="error"), pytest.raises((InputError, UserWarning), match="more") as caught:
        model.predict(strangers)
    assert len(str(caught.value)) < 600


def test_methods_that_need_a_table_are_refused_or_left_out(league):
    twins = read(shelves(), **SHELVES)
    for data, cause in ((twins, "a label twice"), (league, "4,000 labels")):
        for method in ("rpc", Ridge()):
            with pytest.raises(InputError, match=f"{cause}.*sgpnn-plus or plackett-luce"):
                train(data, method)
        with pytest.raises(InputError, match=cause):
            compare(data, ["rpc"], **ONCE)
        with pytest.raises(InputError, match=cause):
            compare(data, ["constant"], metrics=["tau", "brier"], **ONCE)
    with pytest.raises(InputError, match="a label twice"):
        compare(twins, ["constant"], metrics=[lambda truth, predicted: 0], **ONCE)
    assert set(compare(twins, **ONCE).summary["method"]) == {"constant", "best-label", "plackett-luce", "sgpnn-plus"}
    sparse = read(games(3_000, 500), **GAMES)
    assert {method.name for method, refusal in default_methods(sparse, True) if not refusal} == {
        "plackett-luce",
        "sgpnn-plus",
    }


def test_a_users_subclass_and_metric_get_tables():
    shapes = set()

    class Mine(PlackettLuce):
        def fit(self, X, y, offer=None):
            shapes.add(y.shape[1:])
            return super().fit(X, y, offer=offer)

    def offered(truth, predicted):
        assert (np.isnan(truth) == (predicted == 0)).all()
        return (predicted > 0).sum(axis=1)

    run = compare(read(games(100, 6), **GAMES), [Mine()], metrics=["tau", offered], **ONCE)
    assert shapes == {(6,)} and (run.scores["offered"] == 2).all()


def test_predictions_without_a_table_have_a_line_for_each_label_on_offer():
    lines = shelves(100)
    twins, teams = read(lines, name="twins", **SHELVES), read(games(40, 3), name="teams", **GAMES)
    run = compare([twins, teams], ["plackett-luce"], **ONCE)
    table = run.predictions.query("method == 'plackett-luce'")
    assert list(table)[5:] == ["row", "id", "label", "rank", "p0", "p1", "p2"]
    assert table.query("dataset == 'teams'")[["p0", "p1", "p2"]].sum(axis=1).tolist() == [3] * 40
    long = table.query("dataset == 'twins'").sort_values("row", kind="stable")
    in_order = lines.sort_values(["task", "brand"], kind="stable")
    assert long["label"].tolist() == in_order["brand"].tolist()
    hits = long["rank"].to_numpy()[in_order["chosen"] == 1] == 1
    scores = run.scores.query("dataset == 'twins' and method == 'plackett-luce'")
    assert hits.mean() == pytest.approx(scores["top1"].mean())


@pytest.mark.parametrize("players", [4, 60])
def test_the_order_of_training_rows_follows_from_their_content(players):
    played = games(600, players)
    one, other = (training_rows(read(rows, **GAMES)) for rows in (played, played.sample(frac=1, random_state=0)))
    assert one.digest == other.digest

    winner, loser = np.where(
        played["result"] == "H", [played["home"], played["away"]], [played["away"], played["home"]]
    )
    long = pd.DataFrame({"game": np.tile(played.index, 2), "name": [*winner, *loser], "place": np.repeat([1, 2], 600)})
    wide = long.pivot(index="game", columns="name", values="place").reset_index(drop=True)
    from_long = training_rows(read(long, long_key="game", long_label="name", ranks="place", ignore="game")).Y
    from_wide = training_rows(read(wide[list(from_long)], ranks="p*", top_k=False)).Y
    np.testing.assert_array_equal(from_long, from_wide)


def test_one_score_in_each_row_is_learnt_but_cannot_be_scored(sgpnn):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"request": range(200), "model": rng.choice(["a", "b"], 200)})
    log.assign(score=(log["model"] == "b") + rng.normal(0, 0.1, 200)).to_csv("log.csv", index=False)
    options = ["log.csv", "--long-key", "request", "--id", "request", "--long-label", "model", "--scores", "score"]
    assert "no row ranks two labels" in sgpnn("train", *options, "--model", "best-label", "--out", "m").stdout
    table = pd.read_csv(io.StringIO(sgpnn("predict", "m", "log.csv", "--all-labels").stdout))
    assert set(table["ranking"]) == {"b > a"}
    assert "no row ranks two labels" in sgpnn("train", *options, "--out", "m", "--fail-under", "tau=0", status=2).stderr
    assert "no row ranks two labels" in sgpnn("compare", *options, status=2).stderr


def test_the_constant_choice_goes_by_the_places():
    table = as_shown(shelves(1500)).assign(pick=np.random.default_rng(0).choice([1, 2, 3], 1500, p=[0.7, 0.2, 0.1]))
    [check] = train(read(table, best="pick", line_features="brand*,price*"), "plackett-luce", check=True).held_out
    assert abs(check.constant_metrics["top1"] - 0.7) < 0.06 and not check.better
    assert abs(check.constant_metrics["log_loss"] - check.metrics["log_loss"]) < 0.03


def test_rows_that_tie_all_labels_do_not_count_as_scored():
    marks = pd.DataFrame(np.random.default_rng(0).random((2000, 3)) < 0.07, columns=list("abc")).astype(int)
    [check] = train(read(marks.assign(x=np.arange(2000) / 7), scores="a,b,c"), "constant", check=True).held_out
    assert check.rows > 200


def test_the_constant_choice_knows_how_often_none_is_chosen():
    rng = np.random.default_rng(0)
    lines = pd.DataFrame({"task": np.arange(600).repeat(4), "price": rng.random(2400).round(2)})
    picks = np.where(rng.random(600) < 0.6, -1, rng.integers(4, size=600))
    lines["chosen"] = 1 * (picks[:, None] == np.arange(4)).ravel()
    data = read(lines, long_key="task", scores="chosen", line_features="price", none="none")
    [check] = train(data, fast=True, check=True).held_out
    assert abs(check.constant_metrics["top1"] - 0.6) < 0.08 and not check.better
    assert not explain(data).held_out.better

"""What `predict` ranks, and the long table. The data is generated."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sgpnn_cli import InputError, PlackettLuce, read, train
from sgpnn_cli.training import predictions

MODES = np.array(["bus", "car", "rail", "walk"])
WORTHS = np.array([0.0, 1.5, 0.5, -1.0])
NAMELESS = {"long_key": "trip", "scores": "chosen", "line_features": "cost"}
NAMED = NAMELESS | {"long_label": "mode"}


def trips(count, seed=0):
    """Each trip offers three of four modes, and a unit of cost is worth -1."""
    rng = np.random.default_rng(seed)
    modes = rng.random((count, 4)).argsort(axis=1)[:, :3]
    costs = rng.uniform(1, 5, modes.shape).round(1)
    utilities = WORTHS[modes] - costs + rng.gumbel(size=modes.shape)
    chosen = utilities == utilities.max(axis=1, keepdims=True)
    lines = {"mode": MODES[modes].ravel(), "cost": costs.ravel(), "chosen": chosen.ravel().astype(int)}
    return pd.DataFrame({"trip": np.arange(count).repeat(3), **lines})


def offers(*lines):
    return pd.DataFrame(lines, columns=["trip", "mode", "cost"])


@pytest.fixture(scope="module")
def model():
    return train(read(trips(600), **NAMED), "plackett-luce")


@pytest.mark.parametrize("method", ["plackett-luce", "extra-trees", "constant"])
def test_only_what_a_row_offers_is_ranked(method):
    new = offers((1, "bus", 4.5), (1, "rail", 1.5), (2, "car", 2.0))
    model = train(read(trips(200), **NAMED), method)
    table = model.predict(new)
    assert table["ranking"].tolist() == ["rail > bus", "car"]
    assert table[list(MODES)].fillna(0).to_numpy().tolist() == [[2, 0, 1, 0], [0, 1, 0, 0]]
    assert model.predict(new, top=2)[["top1", "top2"]].fillna("").to_numpy().tolist() == [["rail", "bus"], ["car", ""]]


def test_the_long_table_has_the_lines_of_the_file_in_their_order(model, monkeypatch):
    new = trips(40, seed=1).sample(frac=1, random_state=0)
    table = model.predict(new, long=True)
    assert list(table) == ["trip", "label", "rank", "chance"]
    assert table["trip"].tolist() == new["trip"].tolist()
    assert table["label"].tolist() == new["mode"].tolist()
    worths = np.exp(WORTHS[np.searchsorted(MODES, new["mode"])] - new["cost"])
    true_chances = worths / worths.groupby(new["trip"]).transform("sum")
    assert np.abs(table["chance"] - true_chances.to_numpy()).mean() < 0.03
    np.testing.assert_allclose(table.groupby("trip")["chance"].sum(), 1, atol=1e-5)
    monkeypatch.setattr(predictions, "_BATCH_LINES", 28)
    pd.testing.assert_frame_equal(model.predict(new, long=True), table)


@pytest.mark.filterwarnings("ignore:1 row with no label left")
def test_labels_and_all_labels_change_the_offer(model):
    new = offers((1, "bus", 2), (1, "rail", 2), (1, "car", 2), (2, "walk", 2))
    stocked = model.predict(new, long=True, labels="Bus,rail")
    assert stocked["label"].tolist() == ["bus", "rail"]
    assert stocked["chance"].sum() == pytest.approx(1, abs=1e-5)
    assert model.predict(new, labels=["bus", "rail"])["ranking"].tolist() == ["rail > bus", ""]
    with pytest.warns(UserWarning, match="have no line"):
        everything = model.predict(new, long=True, all_labels=True)
    assert everything["label"].tolist() == ["bus", "rail", "car", "walk", "walk", "bus", "car", "rail"]
    np.testing.assert_allclose(everything["chance"][:3], everything["chance"].iloc[[5, 7, 6]])
    with pytest.raises(InputError, match="Did you mean 'rail'"):
        model.predict(new, labels="rial")
    with pytest.raises(InputError, match="either labels= or all_labels="):
        model.predict(new, labels="bus", all_labels=True)


def test_a_new_label_is_ranked_by_its_lines_or_refused_by_name(model):
    new = offers((1, "tram", 1), (1, "bus", 5), (1, "walk", 5))
    assert model.predict(new, top=1)["top1"].tolist() == ["tram"]
    trees = train(read(trips(100), **NAMED), "extra-trees", trees=5)
    with pytest.raises(InputError, match="never saw 'tram'"):
        trees.predict(new)
    assert trees.predict(new, long=True, labels="bus,walk")["label"].tolist() == ["bus", "walk"]


def test_nameless_alternatives_get_their_chances_in_any_order_and_number():
    model = train(read(trips(300).drop(columns="mode"), **NAMELESS), "plackett-luce")
    costs = [3.0, 1.5, 4.0, 2.0, 4.5]
    table = model.predict(pd.DataFrame({"trip": [1] * 5 + [2] * 5, "cost": costs + costs[::-1]}))
    assert list(table) == ["trip", "rank", "chance"]
    assert table["rank"].tolist() == [3, 1, 4, 2, 5, 5, 2, 4, 1, 3]
    np.testing.assert_allclose(table["chance"][:5], table["chance"][:4:-1], rtol=1e-4)


def test_a_dataset_brings_its_offer(model):
    new = trips(30, seed=2)
    pd.testing.assert_frame_equal(model.predict(read(new, **NAMED))[list(MODES)], model.predict(new)[list(MODES)])


@pytest.mark.parametrize("method", ["plackett-luce", "tree"])
def test_a_prepared_folder_keeps_its_offers_ids_and_labels(sgpnn, method):
    trips(60).to_csv("d.csv", index=False)
    options = [f"--{key.replace('_', '-')}={value}" for key, value in (NAMED | {"id": "trip"}).items()]
    sgpnn("prepare", "d.csv", *options)
    sgpnn("train", "d.csv", *options, "--model", method, "--no-check", "--out", "m")
    assert sgpnn("predict", "m", "prepared/d").output == sgpnn("predict", "m", "d.csv").output


def test_the_printed_score_is_that_of_the_table(sgpnn, model):
    model.save("m")
    new = trips(100, seed=3)
    new.to_csv("new.csv", index=False)
    result = sgpnn("predict", "m", "new.csv", "--long")
    chosen = pd.read_csv(io.StringIO(result.stdout))[new["chosen"] == 1]
    assert f"top1 {(chosen['rank'] == 1).mean():.3f}" in result.stderr
    assert f"log_loss {-np.log(chosen['chance']).mean():.3f}" in result.stderr


def test_the_long_table_of_a_wide_file_with_costs_ranks_and_a_level():
    x = np.random.default_rng(0).random(80)
    table = pd.DataFrame({"x": x, "a": 10 + 90 * x, "b": 100 - 90 * x, "o": "p>q", "grade": 1 + (x > 0.5)})
    model = train(read(table, costs={"time": "a,b"}, ordering="o", ordinal="grade"), fast=True)
    with warnings.catch_warnings(action="error"):
        lines = model.predict([{"x": 0.1}, {"x": 0.9}], long=True)
    assert list(lines) == ["row", "subgroup", "label", "rank", "chance", "expected_cost", "low", "high"]
    assert lines["label"].tolist() == ["a", "b", "p", "q", "1", "b", "a", "p", "q", "2"]
    times = lines[lines["subgroup"] == "time"]
    np.testing.assert_allclose(times["expected_cost"], [19, 91, 19, 91], atol=10)
    assert (times["low"] <= times["high"]).all() and (times["low"] > 0).all()
    assert lines.drop(times.index)["expected_cost"].isna().all()
    assert model.predict({"x": 0.1}, long=True, top=1)["label"].tolist() == ["a", "p", "1"]


def test_all_labels_gives_chances_where_a_line_feature_is_a_category():
    lines = trips(200)
    lines["seat"] = np.random.default_rng(0).choice(["soft", "hard"], len(lines))
    data = read(lines, long_key="trip", long_label="mode", scores="chosen", line_features="cost,seat")
    with pytest.warns(UserWarning, match="guess"):
        table = train(data, "plackett-luce").predict(lines.head(2), long=True, all_labels=True)
    assert len(table) == data.sizes[0] and table["chance"].sum() == pytest.approx(1, abs=1e-4)


def test_the_chances_of_a_users_pipeline_cover_the_offer():
    shown = np.random.default_rng(0).random((60, 4)).argsort(axis=1)[:, :2].astype(str)
    rows = pd.DataFrame(np.char.add("team", shown), columns=["home", "away"]).assign(rain=np.arange(60) % 7)
    data = read(
        rows.assign(winner=rows[["home", "away"]].min(axis=1)), shown="home,away", best="winner", features="rain"
    )
    table = train(data, make_pipeline(StandardScaler(), PlackettLuce())).predict(rows, long=True)
    np.testing.assert_allclose(table.groupby("row")["chance"].sum(), 1, atol=1e-5)

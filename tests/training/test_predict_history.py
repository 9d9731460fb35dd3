"""`predict` with known answers. The data is generated."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sgpnn_cli import InputError, load_model, read, train
from sgpnn_cli.tables import source

LABELS = list("abcdef")


def plate(count):
    """Substrates suit either a, b and c, or d, e and f. No feature tells which."""
    rng = np.random.default_rng(0)
    yields = 50 + rng.choice([-25, 25], (count, 1)) * [1, 1, 1, -1, -1, -1] + rng.normal(0, 3, (count, 6))
    return pd.DataFrame(yields.round(), columns=LABELS).assign(substrate=range(count), heat=rng.integers(20, 80, count))


@pytest.fixture(scope="module")
def model():
    return train(read(plate(150), scores=LABELS, id="substrate"), fast=True)


NEW = [{"substrate": "x", "heat": 40}, {"substrate": "y", "heat": 40}]
KNOWN = [{"substrate": "x", "heat": 40, "a": 77, "d": 22}, {"substrate": "Y", "heat": 40, "a": 24}]


def test_a_shortlist_follows_the_results_and_leaves_them_out(model):
    table = model.predict(NEW, top=6, history=KNOWN)
    assert set(table.loc[0, ["top1", "top2"]]) == {"b", "c"}
    assert set(table.loc[1, ["top1", "top2", "top3"]]) == {"d", "e", "f"}
    assert table.filter(regex=r"top\d$").count(axis=1).tolist() == [4, 5]
    chances = model.predict(NEW, long=True, history=KNOWN).set_index(["substrate", "label"])["chance"]
    assert table["top1_chance"][0] == pytest.approx(chances["x", table["top1"][0]], abs=1e-3)


def test_a_measured_value_comes_back_for_that_row_alone(model):
    repeat = [KNOWN[0] | {"a": 79}]
    new = [NEW[0], NEW[0] | {"heat": 60}]
    table = model.predict(new, long=True, history=[pd.DataFrame(KNOWN), pd.DataFrame(repeat)])
    same, hotter = table.loc[table["label"] == "a", ["expected_score", "low", "high"]].to_numpy().tolist()
    assert same == [78, 78, 78]
    assert 60 < hotter[0] < 90 and hotter[1] < hotter[2]


def test_ranks_and_chances_agree_with_results_that_the_model_did_not_expect():
    """Rows differ by noise alone, so the history teaches nothing about other labels."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal([80, 60, 40, 20], 3, (40, 4)).round(), columns=list("abcd")).assign(run=range(40))
    model = train(read(rows, scores="a,b,c,d", id="run"), fast=True)
    known = [{"run": 100, "a": 0, "d": 50}, {"run": 101, "a": 0, "d": 99}]
    with warnings.catch_warnings(action="ignore"):
        table = model.predict([{"run": 100}, {"run": 101}], long=True, history=known)
    assert "".join(table["label"]) == "bdca" + "dbca"
    np.testing.assert_allclose(table["chance"][3:], [0, 1, 0, 0, 0], atol=0.01)
    assert table["chance"][0] > 0.5  # a 0 in place of 80 may also mean that all of this row's yields are low


def test_a_key_does_not_stand_in_for_a_missing_id():
    lines = plate(20).assign(run=range(20)).melt(["run", "substrate", "heat"])
    model = train(read(lines, long_key="run", long_label="variable", scores="value", id="substrate"), "plackett-luce")
    with pytest.raises(InputError, match="substrate, which its file lacks"):
        model.predict(lines, history=lines.drop(columns="substrate"))


def test_datasets_serve_as_rows_and_as_history(model):
    rows = plate(20)
    data = read(rows, scores=LABELS, id="substrate")
    table = model.predict(rows, long=True, history=rows)
    pd.testing.assert_frame_equal(model.predict(data, long=True, history=data), table)


def test_an_id_without_history_is_predicted_as_without_one(model):
    with pytest.warns(UserWarning, match="Ids with a history: 1 of 2"):
        table = model.predict(NEW, long=True, history=KNOWN[:1])
    pd.testing.assert_frame_equal(table[6:], model.predict(NEW, long=True)[6:])


def test_streaming_changes_nothing_and_the_history_is_an_input(sgpnn, model, monkeypatch):
    model.save("m")
    rows = plate(40)
    rows.drop(columns=LABELS).to_csv("new.csv", index=False)
    rows[:30].drop(columns=["b", "e"]).to_csv("known.csv", index=False)
    command = ("predict", "m", "new.csv", "--history", "known.csv", "--top", 1)
    whole = sgpnn(*command)
    assert "Ids with a history: 30 of 40." in whole.stderr
    monkeypatch.setattr(source, "BLOCK", 128)
    assert sgpnn(*command).output == whole.output
    assert "is an input" in sgpnn(*command, "--out", "known.csv", status=2).stderr


def test_models_that_cannot_use_a_history_say_why(model):
    rows = plate(20)
    with pytest.raises(InputError, match="but this one is rpc"):
        train(read(rows, scores=LABELS, id="substrate"), "rpc").predict(NEW, history=KNOWN)
    with pytest.raises(InputError, match="Train with id="):
        train(read(rows, scores=LABELS, ignore="substrate"), "plackett-luce").predict(NEW, history=KNOWN)
    with pytest.raises(InputError, match="substrate, which the rows to predict lack"):
        model.predict({"heat": 40}, history=KNOWN)
    [stored] = (Path(__file__).parents[1] / "stored" / "2").rglob("sgpnn-plus.model")
    with pytest.raises(InputError, match="Train this one again"):
        load_model(stored).predict(NEW, history=KNOWN)


def test_a_score_on_rankings_that_the_history_holds_is_flagged(sgpnn):
    rows = plate(120)
    rows[LABELS] = rows[LABELS].rank(axis=1, method="first")
    train(read(rows, ranks=LABELS, id="substrate"), "plackett-luce").save("m")
    rows[:9].to_csv("new.csv", index=False)
    pd.concat([rows[:4], rows[4:9].assign(heat=50.5)]).to_csv("known.csv", index=False)
    assert "seems to hold 4 of these rows" in sgpnn("predict", "m", "new.csv", "--history", "known.csv").stderr


def test_a_row_with_nothing_left_to_try_is_counted(model):
    with pytest.warns(UserWarning, match="2 rows with no label left"):
        assert model.predict(plate(2), top=1, history=plate(2))["top1"].isna().all()


def long_plate(count):
    return plate(count).melt(["substrate", "heat"], var_name="ligand", value_name="yield")


@pytest.fixture(scope="module")
def long_model():
    return train(
        read(long_plate(60), long_key="substrate", long_label="ligand", scores="yield", id="substrate"), fast=True
    )


def results(*pairs):
    return [NEW[0] | {"ligand": ligand, "yield": value} for ligand, value in pairs]


def test_after_a_perfect_yield_little_chance_is_left(long_model):
    assert long_model.predict(NEW[0], top=1, history=results(("a", 100)))["top1_chance"].item() < 0.1


def test_a_running_reaction_is_not_recommended_but_a_plan_is(long_model):
    with pytest.warns(UserWarning, match="1 line without a result"):
        table = long_model.predict(NEW[0], top=1, history=results(("a", 77), ("b", None)))
    assert table["top1"].item() == "c"
    plan = results(("a", 77), *((label, None) for label in "bcdef"))
    assert long_model.predict(NEW[0], top=1, history=plan)["top1"].item() in "bc"


def test_a_history_may_need_options_that_training_did_not(sgpnn, long_model):
    long_model.save("m")
    pd.DataFrame(NEW[:1]).to_csv("new.csv", index=False)
    pd.DataFrame(results(("a", 70), ("a", 80), ("d", "trace"))).to_csv("known.csv", index=False)
    command = ("predict", "m", "new.csv", "--history", "known.csv", "--long")
    assert "--last" in sgpnn(*command, status=2).stderr
    assert "--aggregate mean" in sgpnn(*command, "--last", "trace", status=2).stderr
    sgpnn(*command, "--last", "trace", "--aggregate", "mean", "--out", "out.csv")
    table = pd.read_csv("out.csv", index_col="label")
    assert table.loc["a", "expected_score"] == 75
    assert table.loc["d", "rank"] == 6 and table.loc["d", "low"] == table.loc["d", "high"] == plate(60)[LABELS].min(
        axis=None
    )


def test_last_months_ratings_are_not_next_months():
    rng = np.random.default_rng(0)
    ratings = pd.DataFrame(rng.normal(size=(300, 3)).repeat(3, axis=0) + rng.normal(size=(900, 3)), columns=list("abc"))
    ratings["id"] = np.arange(300).repeat(3)
    model = train(read(ratings[:300], scores="a,b,c", id="id"), fast=True)
    past, coming = ratings[300:].drop(index=range(302, 900, 3)), ratings[302::3]
    table = model.predict(coming[["id"]], long=True, history=past).merge(coming.melt("id", var_name="label"))
    assert table["value"].between(table["low"], table["high"]).mean() == pytest.approx(0.9, abs=0.05)
    assert model.predict(coming[["id"]], top=1, history=past)["top1"].notna().all()


def test_purchases_alone_are_no_history():
    lines = long_plate(60).assign(bought=lambda lines: lines.groupby("substrate")["yield"].rank("first") // 6)
    lines["buyer"] = pd.factorize(lines["substrate"])[0] % 20
    data = read(lines, long_key="substrate", long_label="ligand", scores="bought", id="buyer", ignore="yield")
    with pytest.warns(UserWarning) as caught:
        train(data, "plackett-luce").predict(lines, history=lines.query("bought == 1"))
    said = " ".join(str(warning.message) for warning in caught)
    assert "20 ids tells the model nothing" in said and "with a history: 0 of 20" in said


def test_an_unrated_label_may_tie_with_a_known_top_rating():
    rng = np.random.default_rng(0)
    ratings = np.round(4 + rng.normal(size=(1500, 1)) + 0.6 * rng.normal(size=(1500, 6))).clip(1, 5)
    rows = pd.DataFrame(ratings, columns=LABELS).assign(id=range(1500))
    new = rows[500:].query("a == 5")
    with warnings.catch_warnings(action="ignore"):
        model = train(read(rows[:500], scores=LABELS, id="id"), fast=True)
        table = model.predict(new[["id"]], long=True, history=new[["id", "a"]])
    true_share = (1 / (new[LABELS] == 5).sum(axis=1)).mean()
    assert true_share < 0.4
    assert table.query("label == 'a'")["chance"].mean() == pytest.approx(true_share, abs=0.08)


def test_a_favourite_with_a_usual_result_stays_the_favourite():
    """Rows differ a hundredfold in their scale, which hides from the scores' distribution how steadily `a` leads."""
    rng = np.random.default_rng(0)
    yields = 10 ** rng.uniform(0, 2, (600, 1)) * rng.normal([1, 0.9, 0.9, 0.9, 0.9, 0.9], 0.03, (600, 6))
    rows = pd.DataFrame(yields, columns=LABELS).assign(id=range(600))
    with warnings.catch_warnings(action="ignore"):
        model = train(read(rows[:300], scores=LABELS, id="id"), fast=True)
        table = model.predict(rows[300:][["id"]], long=True, history=rows[300:][["id", "a"]])
    assert np.mean(yields.argmax(axis=1) == 0) > 0.95
    assert table.query("label == 'a'")["chance"].mean() > 0.75  # by that distribution alone, about a half

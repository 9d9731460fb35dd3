"""A guess asks, all questions come at once, and in Python nothing is left out or filled in without a warning."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sgpnn_cli import InputError, read, train


@pytest.fixture
def shop():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"task": np.arange(60).repeat(2), "brand": ["Arona", "Bexley"] * 60, "price": rng.random(120)})
    return table.assign(chosen=(table.price == table.groupby("task").price.transform("min")).astype(int))


SHOP = {"long_key": "task", "long_label": "brand", "scores": "chosen", "line_features": "price"}


def test_one_message_has_all_questions_and_their_options_settle_it(sgpnn):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 6, (60, 3)).astype(object), columns=list("abc"))
    table.loc[3, "a"], table.loc[5, "b"], table.loc[7, "c"] = "dunno", 99, "(4)"
    table["day"] = rng.choice(["01/02/2024", "03/04/2024"], 60)
    table["judge"], table["customer"] = np.char.add("J", rng.integers(0, 8, (2, 60)).astype(str))
    table["mass"] = [*range(59), "heavy"]
    header, body = table.to_csv(index=False).split("\n", 1)
    Path("d.csv").write_text(f"{header}\nApples?,Beans?,Corn?,When?,Who?,For whom?,Weight?\n{body}")
    message = sgpnn("prepare", "d.csv", "--scores", "a,b,c", status=2).stderr
    asked = ["--header-rows", "--dates", "'judge'", "'customer'", "'heavy'", "'dunno'", "--parentheses", "99 lies far"]
    assert [part for part in asked if part not in message] == []
    answers = "--header-rows 2 --dates month-first --id judge --ignore customer,mass --parentheses positive"
    assert (
        "60 rows, 1 feature"
        in sgpnn("prepare", "d.csv", "--scores=a,b,c", "--no-answer=dunno,99", *answers.split()).stdout
    )


def test_features_names_the_only_row_features():
    table = pd.DataFrame({"x": [1, 2], "y": [3, 4], "odd": ["1,234", "2"], "o": ["a>b", "b>a"]})
    with pytest.warns(UserWarning, match="features= does not name them: y, odd"):
        assert list(read(table, ordering="o", features="x").X) == ["x"]
    with pytest.raises(InputError, match="again by features="):
        read(table, ordering="o", features="x,o")


def test_features_leaves_the_labels_their_own_and_refuses_a_column_that_varies(shop):
    table = shop.assign(age=shop.task % 7, town=shop.task % 3, size=shop.brand.map(len), stock=np.arange(120))
    with pytest.warns(UserWarning, match="left out"):
        data = read(table, **SHOP, features="age")
    assert (list(data.X), list(data.label_features)) == (["age"], ["size"])
    with pytest.raises(InputError, match="'stock' describes neither a key nor a label"):
        read(table, **SHOP, features="stock")


@pytest.mark.filterwarnings("ignore:.*number the tasks")
def test_a_column_with_one_value_is_no_feature_and_a_new_label_is_named(shop):
    with pytest.warns(UserWarning, match="have one value: country"):
        model = train(read(shop.assign(country="NL"), **SHOP), "plackett-luce")
    with pytest.warns(UserWarning, match=re.escape("never saw 'Aronna' (row 0)")):
        assert len(model.predict(shop[:2].assign(brand=["Aronna", "Bexley"]), long=True)) == 2


def test_absent_shown_columns_are_refused_unless_the_offer_is_given():
    model = train(
        read(
            pd.DataFrame({"home": list("abc"), "away": list("bca"), "won": list("aba")}),
            shown="home,away",
            best="won",
            pick_by="name",
        ),
        "constant",
    )
    fixtures = pd.DataFrame({"HomeTeam": ["a"], "AwayTeam": ["c"]})
    with pytest.raises(InputError, match="lacks 2 columns that the model needs: home, away"):
        model.predict(fixtures)
    assert model.predict(fixtures, all_labels=True)["ranking"][0] == "a > b > c"
    with pytest.warns(UserWarning, match="2 rows with only one label on offer"):
        model.predict(pd.DataFrame({"home": ["a", None], "away": [None, "b"]}))


@pytest.mark.filterwarnings("ignore:.*survey tool added")
def test_predictions_keep_their_index_below_a_second_header_row():
    rows = [["Response ID", "Age?", "Rank - x", "Rank - y"], ["R_1", 20, 1, 2], ["R_2", 60, 2, 1]]
    export = pd.DataFrame(rows, columns=["ResponseId", "Q1", "Q2_1", "Q2_2"])
    assert train(read(export, ranks="Q2_*"), "constant").predict(export).index.tolist() == [1, 2]


@pytest.mark.parametrize(
    "ids",
    [
        pd.Series([7, 2**60 + 1]),
        pd.Series([7, 8], dtype="Int32"),
        pd.Series([0.5, 2.0]),
        pd.Series(["007", "=1"]),
        pd.Series([True, False]),
        pd.Series(["p", "q"], dtype="category"),
        pd.Series(pd.to_datetime(["2024-01-01", "2024-06-01"]).tz_localize("Europe/Berlin")),
    ],
    ids=lambda ids: str(ids.dtype),
)
def test_ids_and_keys_come_back_with_their_types(ids):
    table = pd.DataFrame({"k": ids}).merge(pd.DataFrame({"label": ["a", "b"], "y": [1, 2]}), how="cross")
    model = train(read(table, long_key="k", id="k", long_label="label", scores="y"), "constant")
    pd.testing.assert_series_equal(model.predict(table)["k"], ids, check_names=False)
    assert len(table.merge(model.predict(table, long=True), on=["k", "label"])) == 4


@pytest.mark.parametrize("labels", [[1, 2], [0.5, 20.0], ["1", "2"]])
def test_numbered_labels_come_back_as_they_were_given(labels):
    table = pd.DataFrame({"k": ["p", "q"]}).merge(pd.DataFrame({"alt": labels, "y": [1, 2]}), how="cross")
    predicted = train(read(table, long_key="k", long_label="alt", scores="y"), "constant").predict(table, long=True)
    merged = table.merge(predicted, left_on=["k", "alt"], right_on=["k", "label"])
    assert merged["rank"].tolist() == [2, 1, 2, 1]


def test_picks_of_a_team_that_did_not_play_are_listed_without_advice_that_would_erase_it():
    games = pd.DataFrame({"home": list("xyzx"), "away": list("yzxz"), "winner": list("xxzy")})
    with pytest.raises(InputError, match=r"\(y, z\)\. Correct or empty the wrong picks: row 1, row 3\.$"):
        read(games, shown="home,away", best="winner")


@pytest.mark.filterwarnings("ignore:.*survey tool added")
def test_answers_are_not_used_if_their_codes_stand_for_other_items_now():
    def export(*items):
        rows = [["Response ID", *(f"Rank - {item}" for item in items)], ["R_1", 1, 2], ["R_2", 1, 2], ["R_3", 2, 1]]
        return pd.DataFrame(rows, columns=["ResponseId", "Q2_1", "Q2_2"])

    model = train(read(export("tea", "milk"), ranks="Q2_*", id="ResponseId"), "plackett-luce")
    with pytest.raises(InputError, match="Q2_1 is 'milk', not 'tea', Q2_2 is 'tea', not 'milk'"):
        model.predict(export("tea", "milk"), history=export("milk", "tea"))


@pytest.mark.parametrize("options", [{}, {"ranks": "a,b"}])
def test_a_folder_of_parts_is_called_a_folder(tmp_path, options):
    (tmp_path / "part-0.parquet").touch()
    with pytest.raises(InputError, match="parts of one table"):
        read(tmp_path, **options)

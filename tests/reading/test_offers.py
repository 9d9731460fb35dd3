"""What rows have on offer: long form, shown columns, alternatives without names, and their leaks."""

import numpy as np
import pandas as pd
import pytest
from reading_helpers import new_rows, orderings, read

from sgpnn_cli.errors import InputError

pytestmark = pytest.mark.usefixtures("in_shell")

TRIPS = {"long_key": "trip", "long_label": "mode", "scores": "chosen", "line_features": "cost,seat"}
NAMELESS = TRIPS | {"long_label": None}


@pytest.fixture
def trips():
    lines = [(1, "rail", 1, 6, "Soft"), (2, "car", 0, 9, "soft"), (1, "bus", 0, 4, "hard"), (2, "bus", 1, 3, "hard")]
    return pd.DataFrame([*lines, (2, "rail", 0, 7, "hard")], columns=["trip", "mode", "chosen", "cost", "seat"])


@pytest.fixture
def matches():
    rng = np.random.default_rng(0)
    table = pd.DataFrame([rng.permutation(list("vwxyz"))[:2] for _ in range(80)], columns=["home", "away"])
    table[["hg", "ag"]] = rng.integers(0, 5, (80, 2))
    return table.assign(result=np.select([table.hg > table.ag, table.hg < table.ag], ["H", "A"], "D"))


def test_long_form_offers_its_lines(trips):
    dataset = read(trips, **TRIPS)
    assert dataset.offered.tolist() == [[True, False, True], [True, True, True]]
    assert (dataset.lines.rows.tolist(), dataset.lines.labels.tolist()) == ([0, 0, 1, 1, 1], [0, 2, 0, 1, 2])
    assert dataset.lines.values.to_dict("list") == {"cost": [4, 6, 3, 9, 7], "seat": ["hard", "soft"] * 2 + ["hard"]}
    assert (list(dataset.X), dataset.spellings["seat"]["soft"]) == ([], "Soft")


@pytest.mark.parametrize("seed", range(5))
def test_each_label_on_offer_has_its_own_line(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"k": rng.integers(0, 9, 60), "label": rng.choice(list("abcde"), 60)})
    table[["y", "z", "price"]] = rng.random((60, 3))
    options = {"long_key": "k", "id": "k", "long_label": "label", "scores": {"y": "y", "z": "z"}}
    table["price"] = table.groupby(["k", "label"]).price.transform("first")
    dataset = read(table, **options, line_features="price", aggregate="mean")
    lines, means = dataset.lines, table.groupby(["k", "label"])[["price", "y"]].mean()
    np.testing.assert_array_equal(np.argwhere(~np.isnan(dataset.ranks)), np.c_[lines.rows, lines.labels])
    np.testing.assert_array_equal(dataset.offered, ~np.isnan(dataset.ranks))
    cells = [
        (int(dataset.groups[row]), "abcde"[label % 5]) for row, label in zip(lines.rows, lines.labels, strict=True)
    ]
    np.testing.assert_allclose(lines.values["price"], means.price[cells])
    np.testing.assert_allclose(dataset.line_scores[lines.labels < 5], means.y[cells][lines.labels < 5])
    again = new_rows(dataset, table)[0][0]
    pd.testing.assert_frame_equal(again.offer.lines.values, lines.values)


def test_alternatives_without_names_are_places_and_a_new_row_may_have_more(trips):
    dataset = read(trips, **NAMELESS)
    assert (dataset.subgroups[0].nameless, orderings(dataset)) == (True, ["1 > 2", "2 > 1 = 3"])
    rows = new_rows(dataset, pd.DataFrame({"trip": 7, "cost": [1, 2, 3, 4], "seat": ["bed", "SOFT"] * 2}))[0][0]
    assert (rows.offer.sizes, rows.new_labels, rows.ranks) == ((4,), (), None)
    assert rows.offer.lines.values["seat"].cat.codes.tolist() == [2, 1, 2, 1]


def test_a_key_that_only_counts_is_no_feature():
    table = pd.MultiIndex.from_product([["p", "q"], [1, 2, 3], ["a", "b"]], names=["who", "task", "label"])
    table = table.to_frame(index=False).assign(y=[1, 0] * 6, price=range(12))
    options = {"long_key": "who,task", "id": "who", "long_label": "label", "scores": "y", "line_features": "price"}
    assert list(read(table, **options | {"line_features": None}).X) == []  # as in a MaxDiff study
    assert list(read(table, **options, features="task").X) == ["task"]  # a dose may be 1, 2 or 3
    assert list(read(table, **options).X) == []
    assert list(read(table.assign(task=20 * table.task), **options).X) == ["task"]


def test_new_rows_offer_what_they_name_and_report_new_labels(trips, tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("trip,mode,cost,seat\n9,tram,1,soft\n8,Bus,2,hard\n9,rail,3,hard\n8,tram,4,hard\n")
    rows = new_rows(read(trips, **TRIPS), path)[0][0]
    assert (rows.subgroups[0].labels, rows.new_labels) == (("bus", "car", "rail", "tram"), ("tram",))
    assert rows.where("tram") == "lines 2, 5"
    assert rows.offer.offered.astype(int).tolist() == [[0, 0, 1, 1], [1, 0, 0, 1]]
    assert rows.positions.tolist() == [2, 0, 1, 3]
    assert rows.ids.tolist() == ["9", "8"]
    path.write_text(path.read_text() + "9,,5,hard")
    with pytest.raises(InputError, match="label is empty"):
        new_rows(read(trips, **TRIPS), path)


def test_a_model_of_format_2_gets_a_column_for_each_label_and_line_feature(trips):
    wide = read(trips, **TRIPS).wide()
    old = wide.recipe | {"version": 2, "lines": {"cost": [], "seat": ["hard", "soft"]}, "notes": ["x"]}
    np.testing.assert_array_equal(new_rows(wide, trips, recipe=old)[0][0].X, wide.X)
    with pytest.raises(InputError, match="damaged"):
        new_rows(wide, trips, recipe=old | {"id": 7})


def test_a_history_may_hold_a_single_value():
    dataset = read(pd.DataFrame({"who": ["p", "q"], "a": [1, 2], "b": [2, 1], "c": [3, 3]}), scores="a,b,c", id="who")
    known = pd.DataFrame({"who": ["P"], "b": [99]})
    rows = new_rows(dataset, known, history=True)[0][0]
    np.testing.assert_array_equal(rows.scores, [np.nan, 99, np.nan])
    assert rows.ids.tolist() == ["p"]
    assert "lacks a, c" in new_rows(dataset, known)[1].unscored[0]
    with pytest.raises(InputError, match="none of the columns that hold answers"):
        new_rows(dataset, known[["who"]], history=True)


def test_the_features_of_a_data_frame_keep_their_rows_and_names():
    table = pd.DataFrame({"x": [1.5, 2], "town": ["u", "v"], "a": [3, 4], "who": [7, 8], "o": "p>q"}, index=[5, 2])
    dataset = read(table, ordering="o", id="who")
    pd.testing.assert_frame_equal(
        new_rows(dataset, table)[0][0].X.astype(object), dataset.X.astype(object), check_column_type=False
    )
    assert new_rows(dataset, table.to_dict("records"))[0][0].X.to_dict("list") == dataset.X.to_dict("list")
    with pytest.raises(InputError, match="row 1, column 'x': the number is infinite"):
        new_rows(dataset, table.assign(x=[1, np.inf]))


def test_goals_and_codes_give_the_same_matches(matches):
    goals = read(matches.drop(columns="result"), shown="home,away", scores="hg,ag")
    teams = matches[["home", "away"]]
    for result, options in (
        (matches.result, {"pick_codes": "H,A", "tie": "D"}),
        (matches.result.map({"H": 0, "D": 1, "A": 2}), {"pick_codes": [0, 2], "tie": 1}),
        (matches.result.map({"H": "home", "D": "tie (both bad)", "A": "away"}), {"tie": "tie (both bad)"}),
    ):
        picks = read(teams.assign(result=result), shown="home,away", best="result", **options)
        np.testing.assert_array_equal(picks.ranks, goals.ranks)
        np.testing.assert_array_equal(picks.offered, ~np.isnan(goals.ranks))
        with pytest.raises(InputError, match=r"--pick-codes.*--tie") as error:
            read(teams.assign(result=result), shown="home,away", best="result")
        assert "--no-answer" not in str(error.value)
    assert goals.scores.loc[0, matches.away[0]] == matches.ag[0]
    rows = new_rows(goals, pd.DataFrame({"home": ["V"], "away": ["z"]}))[0][0]
    assert rows.offer.offered.astype(int).tolist() == [[1, 0, 0, 0, 1]]


def test_columns_for_each_shown_label_are_outcomes_unless_they_are_named_as_line_features(matches):
    table = matches.rename(columns={"hg": "AwayForm", "ag": "HomeForm"}).assign(result=matches.result[::-1].to_numpy())
    options = {"shown": "home,away", "best": "result", "pick_codes": "H,A", "tie": "D"}
    assert list(read(table, **options).X) == []
    dataset = read(table, **options, line_features="*Form")
    assert dataset.wide().X.loc[0, f"Form.{table.home[0]}"] == table.HomeForm[0]


@pytest.mark.parametrize(
    "form", [{"shown": "home,away", "best": "result", "pick_codes": "H,A", "tie": "D"}, {"ordering": "home,away"}]
)
def test_in_a_file_of_results_only_named_columns_are_features(matches, form):
    matches["wind"] = np.arange(80) % 7
    dataset = read(matches, **form)
    assert dataset.X.empty and "--features does not name them: hg, ag" in dataset.notes[0]
    assert list(read(matches, **form, features="wind").X) == ["wind"]
    assert list(read(matches, **form, features="?g", categorical="wind").X) == ["ag", "hg", "wind"]
    assert {"ag", "hg", "wind"} <= set(read(matches, **form, features="*").X)


@pytest.mark.parametrize("names", ["*_age", "loser_age,winner_age"])
def test_winner_and_loser_may_have_line_features(matches, names):
    table = pd.DataFrame({"winner": matches.home, "loser": matches.away, "loser_age": 20.0, "winner_age": 30.0})
    dataset = read(table, ordering="winner,loser", line_features=names)
    assert orderings(dataset) == (table.winner + " > " + table.loser).tolist()
    lines = dataset.lines
    np.testing.assert_array_equal(lines.values["age"], 40 - 10 * dataset.ranks[lines.rows, lines.labels])
    pd.testing.assert_frame_equal(new_rows(dataset, table)[0][0].offer.lines.values, lines.values)


def test_a_line_feature_may_not_be_that_of_the_other_side(matches):
    table = pd.DataFrame({"winner": matches.home, "loser": matches.away, "winner_age": 30, "winner_rank": 2})
    with pytest.raises(InputError, match="a column for each of winner, loser"):
        read(table, ordering="winner,loser", line_features="winner_age,winner_rank")


def test_winner_and_loser_are_the_offer_if_they_are_shown(matches):
    dataset = read(matches, ordering="home,away", shown="home,away")
    np.testing.assert_array_equal(dataset.ranks, read(matches, ordering="home,away").ranks)
    assert new_rows(dataset, matches[["away", "home"]])[0][0].offer.offered.sum(axis=1).tolist() == [2] * 80
    with pytest.raises(InputError, match="the same two columns"):
        read(matches, ordering="result", shown="home,away")


@pytest.mark.parametrize("shape", ["{}_{}", "{1}{0}"])
def test_globs_pair_by_what_they_match(matches, shape):
    name = shape.format
    columns = {name("home", "team"): matches.home, name("away", "team"): matches.away}
    table = pd.DataFrame(columns | {name("away", "goals"): matches.ag, name("home", "goals"): matches.hg})
    dataset = read(table, shown=name("*", "team"), scores=name("*", "goals"))
    np.testing.assert_array_equal(dataset.raw_scores, read(matches, shown="home,away", scores="hg,ag").raw_scores)


@pytest.mark.parametrize("option", [{"scores": "?g"}, {"best": "home2", "line_features": "?g"}])
def test_a_glob_that_cannot_be_paired_is_refused(matches, option):
    with pytest.raises(InputError, match=r"has hg, ag.*a column for each of home, away"):
        read(matches.assign(home2=matches.home), shown="home,away", **option)


def test_an_empty_cell_leaves_a_row_feature_but_a_value_for_picks_alone_is_none():
    table = pd.DataFrame({"k": np.arange(30).repeat(2), "label": ["a", "b"] * 30, "y": [1, 0, 0, 1] * 15})
    table = table.assign(income=table.k * 1.5, paid=(table.k * 2.5).where(table.y == 1))
    table.loc[4, "income"] = np.nan
    dataset = read(table, long_key="k", id="k", long_label="label", scores="y")
    assert dataset.X.to_dict("list") == {"income": (np.arange(30) * 1.5).tolist()}
    assert new_rows(dataset, table)[0][0].X.equals(dataset.X)


@pytest.mark.parametrize(("key", "lines"), [("trip", [3]), ("day,trip", [3]), ("day,trip", [3, 8])])
def test_an_empty_key_is_refused(trips, key, lines):
    options, trips = (
        TRIPS | {"long_key": key},
        pd.concat([trips, trips.assign(trip=trips.trip + 2)], ignore_index=True).assign(day=1),
    )
    slip = trips.assign(trip=trips.trip.mask(trips.index.isin(lines)))
    for attempt in (lambda: read(slip, **options), lambda: new_rows(read(trips, **options), slip)):
        with pytest.raises(InputError, match="row 3, column 'trip': the key is empty"):
            attempt()


@pytest.mark.parametrize("shuffled", [False, True])
def test_new_lines_make_the_same_rows_wherever_blocks_end(tmp_path, monkeypatch, shuffled):
    rng = np.random.default_rng(0)
    keys = pd.DataFrame({"trip": range(60), "km": rng.choice([1, 2.5, np.nan], 60), "day": ["wet", "dry", None] * 20})
    table = keys.merge(pd.Series(["bus", "car", "rail"], name="mode"), how="cross").assign(time=rng.random(180))
    table = table.sample(frac=1, random_state=0) if shuffled else table
    options = {"long_key": "trip", "id": "trip", "long_label": "mode", "costs": "time"}
    dataset = read(tmp_path / "trips.csv", table.to_csv(index=False), **options)
    monkeypatch.setattr("sgpnn_cli.tables.source.BLOCK", 200)
    [rows], _ = new_rows(dataset, tmp_path / "trips.csv")
    pd.testing.assert_frame_equal(rows.X.astype(object), dataset.X.astype(object), check_column_type=False)
    np.testing.assert_array_equal(rows.ranks, dataset.line_ranks)
    table.iloc[table["km"].argmax(), 1] = 7
    with pytest.raises(InputError, match="'km': differs from row"):
        new_rows(dataset, table)


def test_a_missing_line_feature_may_not_give_the_answer_away():
    rng = np.random.default_rng(0)
    lines = [
        (k, label, rank)
        for k in range(30)
        for label, rank in zip(rng.permutation(list("abcd")), [1, 2, None, None], strict=True)
    ]
    table = pd.DataFrame(lines, columns=["k", "label", "rank"]).assign(price=rng.random(120))
    options = {"long_key": "k", "long_label": "label", "ranks": "rank", "top_k": True, "line_features": "price"}
    assert (np.sort(read(table, **options).ranks) == [1, 2, 3, 3]).all()
    with pytest.raises(InputError, match="Give each label on offer a line"):
        read(table.dropna(), **options)
    with pytest.raises(InputError, match="price is missing for just those labels that come last"):
        read(table.assign(price=table.price.where(table["rank"].notna())), **options)
    answers_only = read(table.dropna().drop(columns="price"), **options | {"line_features": None})
    assert answers_only.offered is None and new_rows(answers_only, table.dropna())[0][0].offer.offered is None


def test_a_history_without_answers_is_told_only_the_columns_that_it_lacks(trips):
    with pytest.raises(InputError, match=r"hold answers: chosen\.$"):
        new_rows(read(trips, **TRIPS), trips.drop(columns="chosen"), history=True)


def test_a_label_twice_in_a_new_key_needs_line_features(trips):
    twice = pd.concat([trips, trips[:1]])
    assert new_rows(read(trips, **TRIPS), twice)[0][0].offer.counts.ravel().tolist() == [3, 3]
    file = new_rows(read(trips, **TRIPS | {"line_features": None}), twice)[1]
    assert "--aggregate mean" in file.unscored[0] and "train a model with the --line-features" in file.unscored[0]


def test_each_block_of_new_rows_has_its_own_new_labels(matches, tmp_path, monkeypatch):
    dataset = read(matches[["home", "away", "hg", "ag"]], shown="home,away", scores="hg,ag")
    matches.loc[79, "home"] = "newcomer"
    matches.to_csv(tmp_path / "new.csv", index=False)
    [whole], _ = new_rows(dataset, matches)
    monkeypatch.setattr("sgpnn_cli.tables.source.BLOCK", 300)
    blocks, _ = new_rows(dataset, tmp_path / "new.csv")
    assert (blocks[0].new_labels, blocks[-1].new_labels) == ((), ("newcomer",))
    np.testing.assert_array_equal(np.concatenate([block.offer.labels for block in blocks]), whole.offer.labels)
    np.testing.assert_array_equal(np.concatenate([block.scores for block in blocks]), whole.scores)

"""`--time`: scores come from later rows, and old rows fade as far as that helps. All data is generated."""

import json
from math import inf
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgpnn_cli import IBLR, InputError, PlackettLuce, SGPNNPlus, compare, explain, load_model, read, train
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.models.choice.logit import Logit
from sgpnn_cli.models.plus import ensemble
from sgpnn_cli.stats.periods import Recency, periods
from sgpnn_cli.training.known import divide_test_rows
from sgpnn_cli.training.splits import Split

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LABELS = list("abcd")
WORTHS = np.array([1.5, 0.5, -0.5, -1.5])
METHODS = ["sgpnn-plus", "plackett-luce"]


def panel(rows=1200, turn=None, seed=0, taste=0.0):
    """Six rows a day, of 60 people. On the day `turn`, the order of the labels reverses."""
    rng, day, person = np.random.default_rng(seed), np.arange(rows) // 6, np.arange(rows) % 60
    sign = np.where(day < (turn or inf), 1, -1)[:, None]
    scores = sign * WORTHS + taste * rng.normal(size=(60, 4))[person] + rng.gumbel(size=(rows, 4))
    dates = (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")).strftime("%Y-%m-%d")
    return pd.DataFrame(scores.round(2), columns=LABELS).assign(date=dates, person=person)


def timed(frame, **options):
    return read(frame, scores=LABELS, time="date", **{"id": "person"} | options)


@given(st.lists(st.integers(0, 12), min_size=1, max_size=60), st.integers(1, 6), st.floats(0.01, 1))
def test_periods_go_back_in_time_and_none_is_empty(times, count, share):
    times = np.array(times)
    found = periods(times, count, share)
    assert set(found) == set(range(min(count, len(set(times)) - 1) + 1))
    for period in range(found.max()):
        assert times[found == period].min() > times[found > period].max()


@pytest.mark.parametrize(
    "split",
    [Split(0, 0, fold, 5) for fold in range(5)]
    + [Split(0, 0, test_size=0.2), Split(0, 0, 1, 5, inner=(2, 3)), Split(0, 0, 1, 5, train_size=0.5)],
)
@pytest.mark.parametrize("options", [{"time": "date", "id": "person"}, {"ignore": "person"}])
def test_every_split_tests_later_rows(split, options):
    data = read(panel().sample(frac=1, random_state=0), scores=LABELS, **options)
    learnt, tested = split.rows(data)
    assert data.moments[learnt].max() < data.moments[tested].min()


def test_a_search_sees_no_test_row():
    data = timed(panel())
    assert set(np.concatenate(Split(0, 0, 2, 5, inner=(0, 3)).rows(data))) == set(Split(0, 0, 2, 5).rows(data)[0])


def test_known_rows_are_an_ids_earliest():
    data, split = timed(panel()), Split(0, 0, 0, 5, known=2)
    tested = split.rows(data)[1]
    side = divide_test_rows(data, tested, split)
    assert side.rows.tolist() == tested.tolist()
    assert sorted(side.history.times) == sorted(data.times[:120])


def test_the_blends_own_folds_learn_from_earlier_rows(monkeypatch):
    seen, folds_of = [], ensemble._folds
    monkeypatch.setattr(ensemble, "_folds", lambda *given: seen.append(folds_of(*given)) or seen[-1])
    frame = panel(300)
    times = np.random.default_rng(0).permutation(300)
    SGPNNPlus(fast=True, target="scores").fit(frame[["person"]], frame[LABELS], times=times)
    [(folds, _)] = seen
    assert len(folds) == 5 and all(times[fold.learnt].max() < times[fold.held_out].min() for fold in folds)


def test_a_line_models_own_folds_learn_from_earlier_rows(monkeypatch):
    unseen, without = [], Logit.without
    monkeypatch.setattr(Logit, "without", lambda logit, rows: unseen.append(rows) or without(logit, rows))
    rng = np.random.default_rng(0)
    tasks = pd.DataFrame(rng.random((300, 2)), columns=["price1", "price2"]).assign(pick=rng.integers(1, 3, 300))
    data, times = read(tasks, best="pick", line_features="price*"), rng.permutation(300)
    SGPNNPlus().fit(data.X, data.line_ranks, offer=data.offer, times=times)
    assert len(unseen) == 5 and all(times[~rows].max() < times[rows].min() for rows in unseen)


def test_neighbours_are_counted_on_later_rows():
    """Neighbours in x are a moment apart, and agree. A new row has none so near, and does better with many."""
    rng = np.random.default_rng(0)
    times = np.arange(800) // 8
    y = (-(WORTHS / 3 + rng.gumbel(size=(100, 4))[times])).argsort(axis=1).argsort(axis=1) + 1
    X = rng.normal(size=(100, 3))[times] + rng.normal(size=(800, 3)) / 100
    assert IBLR().fit(X, y, groups=np.arange(800)).neighbours_ < 8 < IBLR().fit(X, y, times=times).neighbours_


@pytest.mark.parametrize("method", METHODS)
def test_after_a_turn_the_model_follows_the_present(method, tmp_path):
    model = train(timed(panel(turn=160)), method)
    model.save(tmp_path / "m")
    assert load_model(tmp_path / "m").half_life == model.half_life < 20
    assert model.predict({"person": 0})["ranking"].tolist() == ["d > c > b > a"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_without_drift_nothing_fades(method, seed):
    assert train(timed(panel(seed=seed, taste=1)), method).half_life == inf


def test_a_date_that_is_only_a_feature_lowers_the_promise_and_changes_no_prediction(sgpnn):
    frame = panel(turn=185).drop(columns="person")
    frame.to_csv("rows.csv", index=False)
    said = sgpnn("train", "rows.csv", "--scores", "a,b,c,d", "--out", "m").stdout
    assert "later in date than those trained on" in said
    days = frame.assign(date=pd.to_datetime(frame["date"]).sub(pd.Timestamp(0)).dt.days)
    as_number = train(read(days, scores=LABELS), check=True)
    assert load_model("m").held_out[0].score < as_number.held_out[0].score - 0.3
    pd.testing.assert_frame_equal(load_model("m").predict(frame, long=True), as_number.predict(days, long=True))


def test_a_history_counts_its_recent_answers_most():
    model = train(timed(panel(2400, turn=100, taste=2)))
    likes_a, likes_b = {"a": 6, "b": -6, "c": 0, "d": 0}, {"a": -6, "b": 6, "c": 0, "d": 0}

    def leader(old, new):
        history = pd.DataFrame([old | {"date": "2024-01-01"}] * 3 + [new | {"date": "2025-02-03"}]).assign(person=99)
        return model.predict({"person": 99}, history=history)["ranking"].item()[0]

    assert (leader(likes_a, likes_b), leader(likes_b, likes_a)) == ("b", "a")
    with pytest.raises(InputError, match="needs the column date"):
        model.predict({"person": 99}, history=likes_a | {"person": 99})


def test_explain_describes_the_present_and_its_way_there(tmp_path):
    found = explain(timed(panel(turn=160)))
    assert found.worths.index.tolist() == list("dcba")
    assert found.trend.iloc[0].idxmax() == "a"
    assert found.trend.iloc[-1].to_numpy() == pytest.approx(found.worths["worth"].to_numpy(), abs=0.01)
    assert found.trend.index[-1] == pd.Timestamp("2024-07-18")
    assert "half-life of" in repr(found)
    found.save(tmp_path / "trend.png", "trend-plot")
    assert (tmp_path / "trend.png").stat().st_size > 10_000


def test_a_comparison_runs_each_period_once_and_says_so(sgpnn):
    panel(18).to_csv("rows.csv", index=False)  # three days
    sgpnn("cv", "rows.csv", "--scores", "a,b,c,d", "--time", "date", "--model", "rpc", "--out", "run")
    [about] = json.loads(Path("run/run.json").read_bytes())["datasets"].values()
    assert about["evaluation"].items() >= {"folds": 2, "repeats": 1, "later_in": "date"}.items()
    assert "each of the last 2 periods in date" in sgpnn("report", "run").stdout


def test_a_random_split_promises_what_the_future_does_not_keep():
    frame = panel(turn=185)

    def tau(data):
        return compare(data, ["rpc"], test_size=0.07).summary.query("method == 'rpc'")["tau"].item()

    assert tau(timed(frame)) < 0 < 0.4 < tau(read(frame, scores=LABELS, ignore="date,person"))


@pytest.mark.parametrize("written", ["%d.%m.%Y", "%b %d, %Y", "%Y-%m-%d 00:00"])
def test_times_survive_other_spellings_and_a_prepared_folder(written, sgpnn):
    frame = panel(120)
    frame.assign(date=pd.to_datetime(frame["date"]).dt.strftime(written)).to_csv("rows.csv", index=False)
    sgpnn("prepare", "rows.csv", "--scores", "a,b,c,d", "--time", "date", "--id", "person", "--out", "prepared")
    assert read("prepared/rows").times.tolist() == timed(frame).times.tolist()
    assert read("prepared/rows").X.shape[1] == 0


@pytest.mark.parametrize(
    ("dates", "options", "message"),
    [
        (["2024-01-01", None, "2024-01-03"], {}, "row 1, column 'date': the time is empty"),
        (["spring", "summer", "autumn"], {}, "neither dates nor numbers"),
        ([3, 3, 3], {}, "only one moment"),
        ([1, 2, 3], {"fold": "person"}, "Give one of them"),
    ],
)
def test_times_that_say_nothing_are_refused(dates, options, message):
    with pytest.raises(InputError, match=message):
        timed(panel(3).assign(date=dates), **options)


def test_an_estimator_takes_datetimes_and_counts_in_days():
    frame = panel(turn=160)
    X, y = np.zeros((len(frame), 0)), frame[LABELS].rank(axis=1, ascending=False)
    by_date = PlackettLuce().fit(X, y, times=pd.to_datetime(frame["date"]))
    assert by_date.half_life_ == PlackettLuce().fit(X, y, times=np.arange(len(frame)) // 6).half_life_ < 20
    assert PlackettLuce().fit(X, y).half_life_ is None
    with pytest.raises(InputError, match="a number or a datetime"):
        PlackettLuce().fit(X, y, times=frame["date"])


@pytest.mark.parametrize(
    "cells",
    [["2024-01", "2024-04"], [202401, 202404], [20240101, 20240401], ["2024Q1", "2024Q2"], ["Jan 2024", "April 2024"]],
)
def test_months_and_quarters_are_their_first_days(cells):
    assert timed(panel(2).assign(date=cells)).times.tolist() == [19723, 19814]


def test_a_mistyped_year_ages_no_other_row():
    frame = panel(turn=100)
    slip = frame.assign(date=frame["date"].mask(frame.index == 500, "2124-03-24"))
    model, misled = (train(timed(each), "plackett-luce") for each in (frame, slip))
    assert misled.half_life == pytest.approx(model.half_life, rel=0.1)
    assert misled.predict({"person": 0})["ranking"].item() == "d > c > b > a"


def test_in_a_panel_a_first_row_is_not_scored_with_half_of_its_answer_known():
    frame, split = panel(), Split(0, 0, 0, 5, known=2)
    data = timed(frame.assign(person=np.where(frame.index < 1190, frame["person"], frame.index)))
    side = divide_test_rows(data, split.rows(data)[1], split)
    assert side.rows.max() == 1189 and not np.isnan(side.scored.line_ranks).any()


def test_an_earlier_history_is_not_taken_for_the_rows_to_predict(sgpnn):
    frame = panel(taste=1)
    frame[LABELS] = frame[LABELS].rank(axis=1, ascending=False)
    frame[:900].to_csv("past.csv", index=False)
    frame[900:].to_csv("next.csv", index=False)
    sgpnn("train", "past.csv", "--ranks", "a,b,c,d", "--time", "date", "--id", "person", "--no-check", "--out", "m")
    assert "too good" not in sgpnn("predict", "m", "next.csv", "--history", "past.csv").stderr
    assert "too good" in sgpnn("predict", "m", "past.csv", "--history", "past.csv").stderr


def seasons(count, calm=0):
    """Thirty teams, whose strengths are new in every other season. The last `calm` games have no upset."""
    rng = np.random.default_rng(0)
    strengths, season = 0.6 * rng.normal(size=(count, 30)).repeat(2, axis=0), np.arange(count).repeat(240)
    home = rng.integers(30, size=len(season))
    away = (home + rng.integers(1, 30, len(season))) % 30
    luck = rng.logistic(size=len(season)) * (np.arange(len(season)) < len(season) - calm)
    won = strengths[season, home] - strengths[season, away] > luck
    return pd.DataFrame({"home": home, "away": away, "result": np.where(won, "H", "A"), "game": range(len(won))})


def test_plackett_luce_is_not_too_sure_of_teams_whose_old_games_have_faded():
    games = seasons(20)
    past, coming = games[:-240], games[-240:]
    model = train(read(past, shown="home,away", best="result", pick_codes="H,A", time="game"), "plackett-luce")
    favourites = model.predict(coming, long=True).query("rank == 1")
    has_won = favourites["label"].astype(int).to_numpy() == coming["home"].where(
        coming["result"] == "H", coming["away"]
    )
    assert model.forgets and favourites["chance"].mean() < has_won.mean() + 0.05


def test_a_few_clear_last_rounds_do_not_make_the_default_surer_than_plackett_luce():
    games = seasons(20, calm=120)
    data = read(games, shown="home,away", best="result", pick_codes="H,A", time="game")
    models = [train(data, method) for method in METHODS]
    ours, plain = (model.predict(games[-240:], long=True).query("rank == 1")["chance"].mean() for model in models)
    assert models[0].forgets and ours < plain + 0.02


def test_a_label_that_has_retired_has_no_worth_in_the_present():
    frame = panel(turn=100)
    frame["retired"] = np.where(frame.index < 750, 9.0, np.nan)
    found = explain(read(frame, scores=[*LABELS, "retired"], time="date", id="person"))
    assert np.isnan(found.worths.loc["retired", "worth"]) and found.worths.index[0] == "d"


def test_where_all_rows_count_alike_the_trend_ends_in_the_worths():
    found = explain(timed(panel(turn=10_000)))
    assert "All rows count alike" in repr(found)
    assert found.trend.iloc[-1].to_numpy() == pytest.approx(found.worths["worth"].to_numpy(), abs=0.01)


def test_the_trend_ends_on_the_last_day():
    frame = panel(turn=160)
    frame.loc[len(frame) - 1, "date"] = "2024-08-01"
    assert explain(timed(frame)).trend.index[-1] == pd.Timestamp("2024-08-01")


def test_a_win_over_a_retired_label_is_no_tie():
    frame = panel(turn=100)
    recency = Recency(half_life=30, now=timed(frame).times.max())
    frame["retired"] = np.where(frame.index == 300, -9.0, np.nan)
    frame.loc[300, [*"abc"]] = np.nan
    sample = Sample.of(read(frame, scores=[*LABELS, "retired"], time="date")).faded(recency)
    assert (len(sample), sample.is_tied.sum()) == (len(frame) - 1, 0)

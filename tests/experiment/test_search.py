"""What a search optimises, and what it does with a candidate that fails."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from generated import dataset
from own_estimators import footrule
from sklearn.linear_model import Ridge
from specs import linear, write_spec

from sgpnn_cli import PlackettLuce, ScoreForest, compare, load_dataset, metrics
from sgpnn_cli.experiment import jobs
from sgpnn_cli.experiment.results import load_run
from sgpnn_cli.training.splits import Split

OUT = Path("results/s")
ROUNDING = {"name": "mine", "estimator": "own_estimators.Rounding", "search": {"step": [1e-9, 1.0]}}


def chosen(run):
    return set(map(tuple, run.search.query("chosen == 1")[["metric", "value"]].to_numpy()))


@pytest.mark.parametrize(
    ("of_spec", "of_method", "expected"),
    [
        ({"metrics": ["tau", "tau_x"]}, {}, ("tau", "1e-09")),
        ({"metrics": ["tau_x", "tau"]}, {}, ("tau_x", "1.0")),
        ({"search_metric": "tau_x"}, {}, ("tau_x", "1.0")),
        ({"search_metric": "tau_x"}, {"search_metric": "tau"}, ("tau", "1e-09")),
        ({"metrics": ["mae", "log_loss", "tau_x"]}, {}, ("tau_x", "1.0")),  # the first two have no value here
    ],
)
def test_a_search_follows_its_metric_and_the_report_names_it(of_spec, of_method, expected):
    spec = {"datasets": ["plr-wine"], "methods": [ROUNDING | of_method], "evaluation": {"repeats": 2}} | of_spec
    run = compare(spec, jobs=1, significance=False)
    assert chosen(run) == {expected}
    assert f"Chosen for mine, by {expected[0]}**" in run.text


def test_a_method_with_ties_is_searched_by_tau_x_where_the_spec_names_no_metric():
    method = {"name": "tree", "params": {"ties": True}, "search": {"min_leaf": [3]}}
    assert chosen(compare({"datasets": ["plr-iris"], "methods": [method]}, jobs=1)) == {("tau_x", "3")}


def test_a_search_metric_that_a_method_never_has_is_pointed_out():
    spec = {"datasets": ["iris"], "methods": [ROUNDING], "evaluation": {"repeats": 1}, "search_metric": "log_loss"}
    with pytest.warns(UserWarning, match="mine has no value of the search_metric log_loss, so its search used tau"):
        compare(spec, jobs=1)


def test_a_failure_in_a_grid_names_the_whole_combination():
    method = linear() | {"grid": {"alpha": [1, 2], "fault": [None, "raise"]}}
    with pytest.warns(UserWarning) as caught:
        compare("iris", [method], test_size=0.2, repeats=1, jobs=1)
    tried = [str(warning.message).split("failed with ")[1].split(":")[0] for warning in caught]
    assert tried == ["alpha=1, fault=raise", "alpha=2, fault=raise"]


def inner_folds(data):
    for fold in range(5):
        split = Split(0, 0, test_size=0.2, inner=(fold, 5))
        yield split.model_seed(), *map(data.take, split.rows(data))


def test_a_users_own_loss_is_minimised_on_the_training_rows():
    data = load_dataset("plr-wine")
    run = compare(data, [ROUNDING], metrics=[footrule], test_size=0.2, repeats=1, jobs=1)
    for step, score in zip([1e-9, 1.0], run.search["score"], strict=True):
        losses = []
        for _, train, test in inner_folds(data):
            costs = np.round(Ridge().fit(train.X, train.ranks).predict(test.X) / step)
            losses += [*footrule(test.ranks, np.array([np.unique(row, return_inverse=True)[1] + 1 for row in costs]))]
        assert score == pytest.approx(np.mean(losses))
    assert run.search.loc[run.search["score"].idxmin(), "chosen"] == 1


def test_a_search_by_log_loss_scores_the_chances():
    data, method = dataset(rows=100), {"name": "plackett-luce", "search": {"alpha": [1e4, 1.0]}}
    run = compare(data, [method], metrics=["log_loss"], test_size=0.2, repeats=1, jobs=1)
    losses = [
        metrics.log_loss(test, PlackettLuce().fit(train.X, train.ranks).predict_first(test.X))
        for _, train, test in inner_folds(data)
    ]
    assert chosen(run) == {("log_loss", "1.0")}
    assert run.search["score"].iloc[1] == pytest.approx(np.mean(losses), abs=1e-4)


def test_a_search_by_gap_closed_pools_the_regrets_before_it_divides():
    data = dataset(rows=100)
    data = replace(data, line_scores=-(data.ranks**2))
    method = {"name": "score-forest", "params": {"trees": 5}, "search": {"min_leaf": [10]}}
    run = compare(data, [method], metrics=["gap_closed"], test_size=0.2, repeats=1, jobs=1)
    lost = gap = 0
    for seed, train, test in inner_folds(data):
        forest = ScoreForest(5, min_leaf=10, target="scores", random_state=seed).fit(train.X, train.raw_scores)
        lost += metrics.regret(test, forest.predict(test.X))
        gap += metrics.regret(test, np.tile(-train.raw_scores.mean(axis=0), (len(test), 1)))
    assert run.search["score"].item() == pytest.approx(1 - lost / gap)


def test_another_search_metric_refits_only_the_newly_chosen(sgpnn, tmp_path):
    sgpnn("cv", write_spec(tmp_path, ["plr-wine"], [ROUNDING]), "-j", 1)
    result = sgpnn("cv", write_spec(tmp_path, ["plr-wine"], [ROUNDING], search_metric="tau_x"), "-j", 1)
    assert result.stderr.startswith("2 jobs computed")


def test_a_candidate_that_fails_is_skipped_and_reported(sgpnn, tmp_path):
    spec = write_spec(tmp_path, ["iris", "wine"], [linear(search={"fault": ["raise", None]})])
    result = sgpnn("cv", spec, "-j", 1, "--fail-fast")
    for text in (result.stderr, result.stdout):
        assert "iris (2 splits), wine (2 splits), the search for linear skipped a candidate that failed with " in text
    run, scores = load_run(OUT), (OUT / "scores.csv").read_bytes()
    assert run.record["complete"] and chosen(run) == {("tau", "null")}
    assert run.search.query("value == 'raise'")["cause"].str.contains("it broke").all()

    assert "10 jobs computed" in sgpnn("cv", spec, "-j", 1, "--only", "iris").stderr  # the failed ones, once more
    assert (OUT / "scores.csv").read_bytes() == scores


def test_a_split_fails_if_every_candidate_does(sgpnn, tmp_path):
    spec = write_spec(tmp_path, methods=[linear(search={"fault": ["raise", "nan"]})])
    assert "every candidate of the search failed, the first with fault=raise" in sgpnn("cv", spec, status=1).stderr
    assert len(load_run(OUT).failures) == 2


def test_a_search_by_ranks_asks_for_no_probabilities(monkeypatch):
    scored, real = [], jobs._probability_scores
    monkeypatch.setattr(jobs, "_probability_scores", lambda *given: scored.append(given) or real(*given))
    method = {"name": "rpc", "search": {"C": [1.0, 10.0]}}
    compare("iris", [method], metrics=["tau", "brier"], test_size=0.2, repeats=1, jobs=1)
    assert len(scored) == 2  # the final fits of rpc and constant

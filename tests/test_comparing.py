"""`compare` in Python."""

import doctest
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import dataset
from own_estimators import Linear, Tying, Wrapping, footrule
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor
from threadpoolctl import threadpool_info, threadpool_limits

from sgpnn_cli import comparing, metrics
from sgpnn_cli.comparing import compare
from sgpnn_cli.errors import InputError
from sgpnn_cli.experiment.fingerprint import covered
from sgpnn_cli.experiment.results import load_run
from sgpnn_cli.models.registry import method_class
from sgpnn_cli.rankings.forms import canonical

ONCE = {"folds": 3, "repeats": 1, "jobs": 1}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def means(run, metric="tau"):
    return run.summary.set_index("method")[metric]


def with_scores(rows=60, **more):
    data = dataset(rows=rows)
    scores = (5 - data.ranks) * np.exp(data.X[["x0"]].to_numpy())
    return replace(data, raw_scores=scores, **more)


def test_the_example():
    assert doctest.testmod(comparing) == (0, 2)


def test_it_writes_nothing_and_leaves_the_process_as_it_was():
    def state():
        limits = [pool["num_threads"] for pool in threadpool_info()]
        return dict(os.environ), list(sys.path), list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))), limits

    def run():
        return compare([dataset(), "iris"], [Linear(), "own_estimators.Tying"], **ONCE)

    run()  # imports load more thread pools
    with threadpool_limits(2):
        before, runs = state(), [run()]
        assert state() == before
    with ThreadPoolExecutor() as pool:
        before = state()
        runs += pool.map(lambda _: run(), range(2))
        assert state() == before
    assert all(other.succeeded and other.scores.equals(runs[0].scores) for other in runs)
    assert not list(Path().iterdir())


def test_a_class_without_a_module_runs_in_workers_too():
    class Local(Ridge):
        pass

    here, there = (compare("iris", [Local(), Local(alpha=1e4)], **ONCE | {"jobs": jobs}) for jobs in (1, 2))
    assert here.record["methods"] == ["constant", "Local()", "Local(alpha=10000.0)"]
    pd.testing.assert_frame_equal(here.scores, there.scores)
    assert here.succeeded


def test_a_short_run_starts_no_worker_and_a_long_one_does(monkeypatch):
    monkeypatch.setattr("sgpnn_cli.experiment.runner.core_count", lambda _: 2)
    for seconds, here in ((1e3, {True}), (1e-9, {False})):
        monkeypatch.setattr("sgpnn_cli.experiment.workers._START_SECONDS", seconds)
        method = {"name": "own_estimators.Linear", "params": {"log": str(Path(f"fits{seconds}").resolve())}}
        assert len(compare("iris", [method], folds=3, repeats=1).scores) == 6
        assert {int(pid) == os.getpid() for pid in Path(f"fits{seconds}").read_text().split()} == here


def test_a_search_object_gets_the_groups_and_weights():
    data = replace(dataset(ids=np.arange(60) // 2), weights=np.tile([1.0, 3], 30))
    assert compare(data, [GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=GroupKFold(2))], **ONCE).succeeded


def test_predictions_give_the_scores_again_and_survive_the_folder():
    data = dataset(ids=np.array([f'=p,"{i // 2}é' for i in range(60)], object), sizes=(4, 1))
    run = compare([data, "iris"], [Ridge(), ExtraTreeRegressor()], out="out", **ONCE)
    pd.testing.assert_frame_equal(load_run(Path("out")).predictions, run.predictions)
    own = run.predictions.query("subgroup == 'g0' and method == 'Ridge'")
    assert sorted(own["row"]) == list(range(60))
    assert own["id"].tolist() == data.groups[own["row"]].tolist()
    taus = [metrics.tau(data.Y.iloc[rows["row"], :4], rows) for _, rows in own.groupby("fold")]
    assert taus == pytest.approx(run.scores.query("subgroup == 'g0' and method == 'Ridge'")["tau"].tolist())


def test_a_new_metric_needs_no_refit(sgpnn):
    command = ("compare", "iris", "wine", "--model", "own_estimators.Linear", "--model", "rpc", "-j", 1, "--out", "out")
    sgpnn(*command)
    asked = ("--metric", "own_estimators.footrule", "--metric", "tau_x", "--metric", "brier")
    assert "\n0 jobs computed" in "\n" + sgpnn(*command, *asked).stderr
    run = load_run(Path("out"))
    assert run.record["lower_is_better"] == ["own_estimators.footrule", "brier"]
    scores = run.scores.groupby("method").mean(numeric_only=True)
    assert scores.loc["rpc", "own_estimators.footrule"] < scores.loc["constant", "own_estimators.footrule"]
    assert scores.loc["rpc", "brier"] < 0.15 and np.isnan(scores.loc["own_estimators.Linear", "brier"])


def test_a_broken_metric_is_refused_before_any_fit():
    with pytest.raises(InputError, match=r"ZeroDivisionError.*test_comparing.py, line \d+"):
        compare("iris", [Linear(log="fits")], metrics=[footrule, lambda truth, predicted: 1 / 0], **ONCE)
    assert not Path("fits").exists()


def test_a_failure_names_the_users_line():
    with pytest.warns(UserWarning, match=r"RuntimeError: it broke \(.*own_estimators.py, line \d+\)"):
        assert not compare("iris", [Linear(fault="raise")], **ONCE).succeeded


def test_a_method_that_ties_everything_scores_zero():
    run = compare("glass", [Tying()], **ONCE)
    assert means(run)["Tying"] == 0
    assert means(run, "top1")["Tying"] == pytest.approx(1 / 6, abs=1e-6)


def test_copies_of_noise_are_not_learnt():
    noise = replace(dataset(rows=100), ranks=canonical(np.random.default_rng(1).random((100, 4))))
    run = compare(noise.take(np.tile(np.arange(100), 3)), [ExtraTreeRegressor()], **ONCE)
    assert abs(means(run)["ExtraTreeRegressor"]) < 0.15


def test_a_pipeline_sees_the_frame_and_its_last_step_the_weights_and_groups():
    seen = []

    class Spy(BaseEstimator):
        def fit(self, X, y, sample_weight=None, groups=None):
            seen.append((X.shape[1], len(X) == len(sample_weight) == len(groups), sample_weight.max()))
            self.fitted_ = True
            return self

        def predict(self, X):
            return np.ones((len(X), 4))

    data = replace(dataset(ids=np.arange(60) // 2), weights=np.tile([1.0, 3], 30))
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), ["x1"])), Spy())
    with pytest.warns(UserWarning, match="Linear cannot use weights"):
        run = compare(data, [pipeline, Linear()], **ONCE)
    assert seen == [(1, True, 3)] * 3
    assert set(run.failures["method"]) == {"Linear"}


def test_a_weight_of_three_scores_as_three_copies_on_given_folds():
    weights = np.tile([1, 3, 1, 2], 15)
    data = with_scores(folds=np.arange(60) % 3)
    weighted, copied = (
        compare(each, [Ridge()], jobs=1)
        for each in (replace(data, weights=weights * 1.0), data.take(np.repeat(np.arange(60), weights)))
    )
    names = weighted.record["metrics"]
    assert {"regret", "regret@3", "gap_closed", "ndcg"} < set(names)
    pd.testing.assert_frame_equal(weighted.scores[names], copied.scores[names])
    assert (weighted.predictions["fold"] == weighted.predictions["row"] % 3).all() and len(weighted.scores) == 6


@pytest.mark.parametrize("voters", [1, 10**6])
def test_voters_who_agree_are_not_held_out_together(voters):
    ranks, counts = np.array([[1.0, 2, 3, 4], [4, 3, 2, 1]]), np.array([75.0, 25]) * voters
    run = compare(
        replace(dataset(rows=2), X=pd.DataFrame(index=[7, 8]), ranks=ranks, weights=counts), "constant", jobs=1
    )
    assert means(run)["constant"] == pytest.approx(0.5)
    assert set(run.predictions["row"]) == {0, 1}


def test_gap_closed_is_pooled_over_the_folds():
    data = with_scores(folds=np.arange(60) % 7)
    run, lost = compare(data, [Ridge()], jobs=1), np.zeros(2)
    for fold, rows in run.predictions.query("method == 'Ridge'").groupby("fold"):
        scores = data.raw_scores[rows["row"]]
        picks = rows[data.Y.columns].to_numpy().argmin(axis=1), data.raw_scores[data.folds != fold].mean(0).argmax()
        lost += [(scores.max(axis=1) - scores[np.arange(len(rows)), pick]).sum() for pick in picks]
    pooled = pytest.approx(1 - lost[0] / lost[1], abs=1e-6)
    assert means(run, "gap_closed")["Ridge"] == pooled
    assert run.scores.query("method == 'Ridge'")["gap_closed"].mean() == pooled


def test_a_grid_tries_every_combination_of_nested_parameters():
    grid = {"base__alpha": [1e9, 0.1], "base__seconds": [0, 1e-9]}
    inner = {"base": {"estimator": "sklearn.linear_model.Ridge", "params": {"alpha": 2}}}
    methods = [
        {"name": "path", "estimator": "own_estimators.Wrapping", "grid": grid},
        {"name": "object", "estimator": Wrapping(), "grid": grid},
        {
            "name": "inner",
            "estimator": "own_estimators.Wrapping",
            "params": inner,
            "search": {"base__alpha": [1e9, 0.1]},
        },
    ]
    search = compare("iris", methods, test_size=0.3, repeats=1, jobs=1).search
    assert search.value_counts("method").to_dict() == {"path": 8, "object": 8, "inner": 2}
    assert search.query("chosen == 1 and parameter == 'base__alpha'")["value"].tolist() == ["0.1"] * 3
    assert Wrapping().base.alpha == 1
    with pytest.raises(InputError, match="alhpa"):
        compare("iris", [methods[0] | {"grid": {"base__alhpa": [1]}}])


def test_datasets_with_the_same_features_are_one_source():
    first, other = dataset("first"), dataset("other", seed=1)
    run = compare([first, replace(first, name="second", ranks=other.ranks), other], ["constant"], **ONCE)
    assert [facts["sources"] for facts in run.record["datasets"].values()] == [["first"], ["first"], ["other"]]


def test_a_learning_curve_has_a_dataset_for_each_size():
    run = compare("iris", [Ridge()], train_size=[10, 0.5], **ONCE)
    assert run.scores.groupby("dataset")["n_train"].max().to_dict() == {"iris@train=10": 10, "iris@train=50%": 50}


def test_a_default_method_that_cannot_take_the_data_is_left_out(monkeypatch):
    monkeypatch.setattr("sgpnn_cli.experiment.design.BASELINES", ["rpc"])
    monkeypatch.setattr("sgpnn_cli.comparing._run", lambda planner, *_: pytest.fail(str(planner.spec.methods)))
    with pytest.warns(UserWarning, match="rpc is left out"), pytest.raises(pytest.fail.Exception) as planned:
        compare(dataset(sizes=(300,)))
    assert "sgpnn-plus" in str(planned.value) and "rpc" not in str(planned.value)


def test_errors_name_keywords():
    with pytest.raises(InputError, match="folds="):
        compare("quickstart", folds=3)
    with pytest.raises(InputError, match="Did you mean 'iris'"):
        compare("irsi")


def test_a_job_does_not_depend_on_the_code_that_reads_or_reports():
    modules = set(covered(method_class("sgpnn-plus")))
    assert {"sgpnn_cli.training.splits", "sgpnn_cli.models.base", "numpy"} < modules
    assert not [
        name for name in modules if any(part in name for part in (".reading", ".report", ".catalogue", ".spec"))
    ]

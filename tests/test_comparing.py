"""`compare` in Python."""

import doctest
import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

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

from sgpnn_cli import PlackettLuce, ScoreForest, comparing, metrics, read
from sgpnn_cli.comparing import compare
from sgpnn_cli.errors import InputError
from sgpnn_cli.experiment import workers
from sgpnn_cli.experiment.fingerprint import covered, fingerprint
from sgpnn_cli.experiment.processes import WorkerProcess
from sgpnn_cli.experiment.results import load_run
from sgpnn_cli.models.registry import method_class
from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.training.bounds import BoundMissed
from sgpnn_cli.training.learners import Learner

ONCE = {"folds": 3, "repeats": 1, "jobs": 1}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def means(run, metric="tau"):
    return run.summary.set_index("method")[metric]


def with_scores(rows=60, **more):
    data = dataset(rows=rows)
    scores = (5 - data.ranks) * np.exp(data.X[["x0"]].to_numpy())
    return replace(data, line_scores=scores, **more)


class Counting(BaseEstimator):
    """It keeps how many labels each training row ranked."""

    seen: ClassVar = []

    def fit(self, X, Y):
        self.seen.append(np.isfinite(Y).sum(axis=1))
        return self

    def predict(self, X):
        return np.tile([1, 2, 3], (len(X), 1))


def test_a_users_estimator_gets_every_training_row_and_n_train_counts_them():
    run = compare("iris", [Counting()], missing=0.7, test_size=0.2, repeats=1)
    [ranked] = Counting.seen
    assert set(run.scores["n_train"]) == {len(ranked)} == {120}
    assert {0, 1, 2} <= set(ranked)


def test_a_boosted_methods_jobs_depend_on_the_code_of_its_base():
    trees, networks = (fingerprint(Learner("boostlr", {"base": base})) for base in ("tree", "mlp-lr"))
    assert trees != networks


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
    started = []
    monkeypatch.setattr(workers, "WorkerProcess", lambda: started.append(1) or WorkerProcess())
    for seconds, method, needs_worker in (
        (1e3, "iblr", False),
        (1e-9, "iblr", True),
        (1e3, "own_estimators.Linear", True),
    ):
        monkeypatch.setattr(workers, "_START_SECONDS", seconds)
        started.clear()
        assert len(compare("iris", [method], folds=2, repeats=1).scores) == 4
        assert bool(started) == needs_worker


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


def test_a_label_that_is_not_on_offer_has_no_predicted_rank():
    lines = pd.DataFrame({"task": np.arange(24) // 2, "drink": [*"abc"] * 8})
    lines["taste"] = lines["drink"].map({"a": 3, "b": 2, "c": 1})
    data = read(lines, long_key="task", long_label="drink", scores="taste", id="task")
    predicted = compare(data, "constant", **ONCE).predictions.sort_values("row")
    np.testing.assert_array_equal(predicted[[*"abc"]], [[1, 2, np.nan], [1, np.nan, 2], [np.nan, 1, 2]] * 4)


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


def test_a_metric_may_not_take_the_name_of_a_column_of_the_summary():
    def spread(truth, predicted):
        return 0.0

    with pytest.raises(InputError, match="'spread' is a column"):
        compare("iris", ["constant"], metrics=[spread], **ONCE)


def test_a_failure_names_the_users_line():
    with pytest.warns(UserWarning, match=r"RuntimeError: it broke \(.*own_estimators.py, line \d+\)"):
        assert not compare("iris", [Linear(fault="raise")], **ONCE).succeeded


def test_a_method_that_ties_everything_scores_zero():
    run = compare("glass", [Tying()], **ONCE)
    assert means(run)["Tying"] == 0
    assert means(run, "top1")["Tying"] == pytest.approx(1 / 6, abs=1e-6)


def test_copies_of_noise_are_not_learnt():
    noise = replace(dataset(rows=100), line_ranks=canonical(np.random.default_rng(1).random((100, 4))))
    with pytest.warns(UserWarning, match="seem to repeat"):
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
        replace(dataset(rows=2), X=pd.DataFrame(index=[7, 8]), line_ranks=ranks, weights=counts), "constant", jobs=1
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
    run = compare([first, replace(first, name="second", line_ranks=other.ranks), other], ["constant"], **ONCE)
    assert [facts["sources"] for facts in run.record["datasets"].values()] == [["first"], ["first"], ["other"]]


def test_a_learning_curve_has_a_dataset_for_each_size():
    run = compare("iris", [Ridge()], train_size=[10, 0.5], **ONCE)
    assert run.scores.groupby("dataset")["n_train"].max().to_dict() == {"iris@train=10": 10, "iris@train=50%": 50}


def planned_methods(monkeypatch, data):
    """The default methods with their parameters. None of them is run."""

    def stop(experiment, *_):
        raise StopIteration(experiment.spec.methods)

    with monkeypatch.context() as patch, pytest.raises(StopIteration) as stopped:
        patch.setattr(comparing, "run_plan", stop)
        compare(data)
    return {method.name: method.params for method in stopped.value.value}


def test_the_default_methods_include_those_of_the_papers(monkeypatch):
    assert {"pnn", "nclor-ft", "sgpnn-plus"} < planned_methods(monkeypatch, "iris").keys()
    assert {"sgpnn", "pnn"} & planned_methods(monkeypatch, dataset(sizes=(3, 3))).keys() == {"sgpnn"}


def test_on_large_data_default_methods_are_shortened_or_left_out(monkeypatch):
    with pytest.warns(UserWarning, match="leaves out") as warned:
        methods = planned_methods(monkeypatch, dataset(rows=8000, sizes=(300,)))
    assert "rpc" in str([str(warning.message) for warning in warned])
    assert {"rpc", "nclor-ft", "sgpnn-plus"} & methods.keys() == {"sgpnn-plus"}
    assert methods["pnn"]["epochs"] < 300


def choices(people=60, tasks=6, spread=0.0):
    """Each person picks one of three nameless offers by its price, about which people differ by `spread`."""
    rng = np.random.default_rng(0)
    price = rng.normal(size=(people, tasks, 3))
    utility = (spread * rng.normal(size=(people, 1, 1)) - 1) * price + rng.gumbel(size=price.shape)
    person, task, _ = np.indices(price.shape).reshape(3, -1)
    chosen = (utility == utility.max(axis=2, keepdims=True)).ravel().astype(int)
    lines = pd.DataFrame({"person": person, "task": task, "price": price.ravel(), "chosen": chosen})
    return read(lines, long_key="person,task", id="person", scores="chosen", line_features="price")


def test_choices_get_the_hit_rate_and_the_log_loss():
    run = compare(choices(), ["plackett-luce"], **ONCE)
    assert run.record["metrics"][:2] == ["top1", "log_loss"]
    assert means(run, "top1")["plackett-luce"] > means(run, "top1")["constant"] + 0.15
    assert means(run, "log_loss")["plackett-luce"] == pytest.approx(0.89, abs=0.06)  # that of the true chances


def test_only_some_methods_take_nameless_alternatives(monkeypatch):
    with pytest.raises(InputError, match=r"iblr cannot learn .* without names"):
        compare(choices(), ["iblr"], **ONCE)
    with pytest.warns(UserWarning, match="leaves out .*iblr, rpc, .* without names"):
        assert [*planned_methods(monkeypatch, choices())] == ["constant", "best-label", "plackett-luce", "sgpnn-plus"]


def test_known_rows_help_a_method_with_history_and_all_methods_are_scored_on_the_rest():
    run = compare(choices(people=90, tasks=10, spread=3), ["plackett-luce"], known=[0, 6], **ONCE)
    table = run.summary.set_index(["dataset", "method"])
    without, known = (table.loc[name] for name in run.record["datasets"])
    assert known["rows_scored"].tolist() == [90 * 4] * 2 and without["rows_scored"].tolist() == [90 * 10] * 2
    assert known.loc["plackett-luce", "log_loss"] < without.loc["plackett-luce", "log_loss"] - 0.2


def test_known_labels_of_noise_gain_nothing():
    noise = replace(dataset(rows=300), line_ranks=canonical(np.random.default_rng(1).random((300, 6))))
    noise = replace(noise, subgroups=dataset(sizes=(6,)).subgroups)
    assert abs(means(compare(noise, ["plackett-luce"], known=3, **ONCE))["plackett-luce"]) < 0.1
    with pytest.raises(InputError, match="leaves nothing to score"):
        compare(noise, ["plackett-luce"], known=5, **ONCE)


def test_a_search_learns_scores_the_right_way_up():
    search = GridSearchCV(ScoreForest(target="scores", trees=10), {"min_leaf": [1, 3]}, cv=2)
    assert means(compare(with_scores(), [search], **ONCE))["GridSearchCV"] > 0.4


def test_a_search_keeps_ids_together_and_passes_them_on_with_the_label_features():
    seen = []

    class Spy(PlackettLuce):
        def fit(self, X, y, groups=None, label_features=None):
            seen.append((set(np.bincount(groups)) - {0}, len(label_features)))
            return super().fit(X, y)

    described = pd.DataFrame({"size": [1.0, 2, 3, 4]})
    data = replace(dataset(ids=np.arange(60) % 20), label_features=described)
    run = compare(data, [GridSearchCV(Spy(), {}, cv=2)], metrics=["tau", "log_loss"], **ONCE)
    assert seen == [({3}, 4)] * 9
    assert 0 < means(run, "log_loss")["GridSearchCV"] < np.log(4)


def test_an_estimator_that_returns_utilities_is_pointed_out():
    class Backwards(Ridge):
        def predict(self, X):
            return -super().predict(X)

    with pytest.warns(UserWarning, match="Backwards has a tau of -0.* probably returned utilities") as warned:
        compare("iris", [Backwards(), Ridge()], metrics="top1", **ONCE)
    assert len(warned) == 1


def test_a_missed_bound_is_raised_after_the_results_are_written():
    assert compare("iris", [Ridge()], fail_under={"tau": 0.5}, **ONCE).succeeded
    with pytest.raises(BoundMissed, match="Ridge has tau") as missed:
        compare("iris", [Ridge()], fail_under="tau=0.99", out="out", **ONCE)
    assert len(missed.value.result.scores) == len(load_run(Path("out")).scores) == 6


def test_a_bound_adds_its_metric_to_the_default_ones():
    run = compare("iris", ["plackett-luce"], fail_over="log_loss=0.6", **ONCE)
    assert list(run.means()[-1])[3:] == ["tau", "rho", "top1", "reciprocal_rank", "log_loss"]
    with pytest.raises(InputError, match="not measured here"):
        compare("iris", ["plackett-luce"], fail_over="regret=0.6", **ONCE)


def test_equal_candidates_of_a_search_are_fitted_once():
    method = {"name": "pnn", "params": {"epochs": 2}, "search": {"boundary": [6, None]}}  # None is twice the labels
    run = compare("iris", [method], test_size=0.2, repeats=1, jobs=1, out="out")
    assert run.search["score"].nunique() == 1
    assert sum(len(json.loads(file.read_text())["jobs"]) for file in Path("out/jobs").glob("*.json")) == 5 + 2


def test_errors_name_keywords():
    with pytest.raises(InputError, match="folds="):
        compare("quickstart", folds=3)
    with pytest.raises(InputError, match="Did you mean 'iris'"):
        compare("irsi")


def test_a_job_does_not_depend_on_the_code_that_reads_or_reports():
    modules = set(covered(method_class("sgpnn-plus")))
    assert {"sgpnn_cli.training.splits", "sgpnn_cli.models.base", "numpy"} < modules
    irrelevant = (".reading.read", ".reading.labels", ".report", ".catalogue", "experiment.spec")
    assert not [name for name in modules if any(part in name for part in irrelevant)]
    assert {
        "sgpnn_cli.training.known",
        "sgpnn_cli.rankings.copies",
        "sgpnn_cli.models.random_effects.fitting",
    } < modules

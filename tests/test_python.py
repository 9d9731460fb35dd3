"""The public functions: `train`, `load_model` and a model's `predict`, beside the commands that call them."""

import io
import os
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from generated import dataset
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info

import sgpnn_cli
from sgpnn_cli import RPC, ExtraTrees, InputError, SGPNNPlus, load_model, read, train
from sgpnn_cli.files import shipped
from sgpnn_cli.training.bounds import BoundMissed

DRINKS = shipped("data/examples/drinks.csv")
LABELS = ["tea", "coffee", "juice", "water"]


def written(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype={"customer": str})


def run_times(rows=120):
    """Generated: the solver that suits a problem's size takes 10 seconds, and the others 100 or 1,000."""
    size = np.random.default_rng(0).random(rows)
    return pd.DataFrame(
        {"size": size, "a": np.where(size < 0.5, 10, 1000), "b": np.where(size < 0.5, 100, 10), "c": 500}
    )


def test_every_public_name_exists():
    assert all(hasattr(sgpnn_cli, name) for name in sgpnn_cli.__all__)
    assert set(sgpnn_cli.__all__) <= set(dir(sgpnn_cli))


def test_one_table_from_the_command_and_python_from_a_file_and_a_frame(sgpnn, tmp_path):
    sgpnn("train", DRINKS, "--ranks", ",".join(LABELS), "--id", "customer", "--set", "fast=true", "--out", "m")
    frame = pd.read_csv(DRINKS, dtype={"customer": str})
    models = [train(read(source, ranks=LABELS, id="customer"), fast=True, check=True) for source in (DRINKS, frame)]
    models[0].save("python.model")
    assert (tmp_path / "python.model").read_bytes() == (tmp_path / "m").read_bytes()
    for top in (None, 2):
        expected = written(sgpnn("predict", "m", DRINKS, "--confidence", *["--top", top] * bool(top)))
        for model in (*models, load_model("m")):
            for rows in (str(DRINKS), frame, pl.from_pandas(frame).reverse().reverse()):
                pd.testing.assert_frame_equal(model.predict(rows, True, top), expected, check_dtype=False)
    assert models[0].predict(read(frame, ranks=LABELS, id="customer"), top=2)["top2"].equals(expected["top2"])
    assert models[0].predict(frame[5:9]).index.tolist() == [5, 6, 7, 8]


def test_an_estimator_reads_raw_cells_as_the_reader_does():
    data, frame = read(DRINKS, ranks=LABELS, id="customer"), pd.read_csv(DRINKS)
    model = RPC().fit(data.X, data.Y)
    np.testing.assert_array_equal(model.predict(frame), model.predict(data.X))


def test_train_takes_a_name_with_parameters_or_an_instance(tmp_path):
    data, instance = dataset(), ExtraTrees(trees=3)
    train(data, "extra-trees", seed=4, trees=3).save(tmp_path / "name")
    train(data, instance, seed=4).save(tmp_path / "instance")
    assert (tmp_path / "name").read_bytes() == (tmp_path / "instance").read_bytes()
    assert vars(instance) == vars(ExtraTrees(trees=3))


def test_a_users_estimator_predicts_with_its_ties_but_is_not_saved(tmp_path):
    data = dataset()
    model = train(data, make_pipeline(StandardScaler(), Ridge()), check=True)
    assert model.held_out[0].score > 0.7
    assert sgpnn_cli.metrics.tau(data.Y, model.predict(data.X)[data.Y.columns]) > 0.8
    with pytest.raises(InputError, match="only sgpnn's own methods, not Pipeline"):
        model.save(tmp_path / "m")
    tying = train(data, DummyRegressor(strategy="constant", constant=[2, 1, 1, 3]))
    assert tying.predict(data.X)["g0"][0] == "L1 = L2 > L0 > L3"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: train(pd.DataFrame({"a": [1]})), "Make one with read"),
        (lambda: train(dataset(), SGPNNPlus), "method= takes a method's name or an estimator instance"),
        (lambda: train(dataset(), "pnn", epoch=3), "Did you mean 'epochs'"),
        (lambda: train(dataset(), seed=-1), "seed= must be"),
        (lambda: train(dataset(), "constant").predict(dataset().X, confidence=True), "confidence= needs"),
        (lambda: train(dataset(), "constant").predict(dataset().X, top=0), "top= must be"),
        (lambda: train(dataset(), "constant").predict(dataset().X, shet="x"), "Did you mean 'sheet'"),
        (lambda: train(dataset(), "constant").predict(dataset().X, dates="us"), "day-first"),
        (lambda: train(dataset(), "constant").predict([[1, 2, 3]]), "a dict for each"),
    ],
)
def test_errors_name_keywords(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_functions_work_off_the_main_thread_and_leave_the_process_alone(tmp_path):
    def work(name):
        train(read(DRINKS, ranks=LABELS, id="customer"), fast=True, check=True).save(tmp_path / name)
        return load_model(tmp_path / name).predict(DRINKS, confidence=True)

    def process():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        return dict(os.environ), list(sys.path), handlers, threadpool_info(), np.geterr(), np.random.get_state()[1][0]

    expected = work("main")
    before = process()
    with ThreadPoolExecutor(2) as pool:
        for table in [pool.submit(work, name) for name in "ab"]:
            pd.testing.assert_frame_equal(table.result(), expected)
    assert process() == before


def test_a_shortlist_has_chances_and_costs_in_the_users_units(sgpnn):
    run_times().to_csv("d.csv", index=False)
    line = sgpnn("train", "d.csv", "--costs", "a,b,c", "--set", "fast=true", "--out", "m").stdout
    [check] = train(read("d.csv", costs="a,b,c"), fast=True, check=True).held_out
    assert check.regret < 20 < 35 < check.best_label_regret < 55
    assert f"regret {check.regret:.4g}, best single label {check.best_label_regret:.4g}" in line
    table = load_model("m").predict(pd.DataFrame({"size": [0.1, 0.9]}), top=2)
    assert list(table) == [f"top{k}{end}" for k in (1, 2) for end in ("", "_chance", "_expected_cost")]
    assert table[["top1", "top2"]].to_numpy().tolist() == [["a", "b"], ["b", "c"]]
    assert table["top1_chance"].min() > 0.8
    np.testing.assert_allclose(table["top2_expected_cost"], [100, 500], rtol=0.3)


def test_a_shortlist_shows_only_what_the_model_knows():
    data = dataset()
    assert list(train(data, fast=True).predict(data.X, top=1)) == ["top1", "top1_chance"]
    assert list(train(data, "iblr").predict(data.X, top=9)) == ["top1", "top2", "top3", "top4"]


def test_rows_outside_the_training_data_are_named_and_lose_only_their_confidence(sgpnn):
    data = dataset(rows=200)
    model = train(data, fast=True)
    model.save("m")
    new = data.X[:10].copy()
    new.loc[:2, "x1"] = -999
    new.to_csv("new.csv", index=False)
    result = sgpnn("predict", "m", "new.csv", "--confidence", "--top", 1)
    assert "3 rows outside the training data, in x1 (3)" in result.stderr
    assert written(result).isna().sum().to_dict() == {"top1": 0, "top1_chance": 0, "expected_tau": 3}
    with pytest.warns(UserWarning, match="3 rows outside"):
        model.predict(new)
    with warnings.catch_warnings(action="error"):
        model.predict(new[3:], confidence=True)


def test_a_label_that_training_never_ranked_is_named():
    data = dataset(sizes=(3, 3))
    data.ranks[:, 4] = np.nan
    with pytest.warns(UserWarning, match="No training row ranked g1.L1"):
        train(data, "rpc").predict(data.X)


def test_copies_do_not_pass_the_held_out_check():
    noise = replace(dataset(rows=100), line_ranks=dataset(rows=100, seed=1).ranks)
    [check] = train(noise.take(np.tile(np.arange(100), 3)), "extra-trees", trees=10, check=True).held_out
    assert abs(check.score) < 0.2
    assert not check.better


def test_counted_ballots_are_held_out_as_the_voters_that_they_stand_for():
    ballots = read(pd.DataFrame({"order": ["a>b", "b>a"], "n": [300, 100]}), ordering="order", weight="n")
    assert train(ballots, "constant", check=True).held_out[0].score == pytest.approx(0.5, abs=0.15)


def test_the_held_out_check_follows_given_folds_and_weights():
    data = dataset(sizes=(2,))
    half = np.arange(60) % 2
    data.ranks[:] = np.where(half[:, None], [1, 2], [2, 1])
    assert train(replace(data, folds=half), "constant", check=True).held_out[0].score == -1
    assert train(replace(data, weights=1 + 8.0 * half), "constant", check=True).held_out[0].score == pytest.approx(0.8)


def test_a_missed_bound_raises_with_the_model():
    with pytest.raises(BoundMissed, match="Missed fail_under") as missed:
        train(dataset(), "rpc", fail_under={"tau": 1})
    assert 0.5 < missed.value.result.held_out[0].score < 1


def test_a_dict_is_one_row_and_a_bad_cell_names_its_row():
    model, frame = train(read(DRINKS, ranks=LABELS, id="customer"), "rpc"), pd.read_csv(DRINKS)[:3]
    records = frame.to_dict("records")
    pd.testing.assert_frame_equal(model.predict(records), model.predict(frame))
    pd.testing.assert_frame_equal(model.predict(records[0]), model.predict(frame[:1]))
    with pytest.raises(InputError, match=r"row 1.*'age'.*'old'"):
        model.predict([records[0], records[1] | {"age": "old"}])

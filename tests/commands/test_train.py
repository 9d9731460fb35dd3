import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import write_csv

from sgpnn_cli.rankings.forms import readable
from sgpnn_cli.training.trained import load_model


def test_it_shows_a_held_out_score_and_saves_the_settings(sgpnn):
    result = sgpnn("train", "iris", "--model", "pnn", "--set", "learning_rate=4e-2", "--set", "epochs=99", "--out", "m")
    assert re.search(r"held-out tau 0\.[89]", result.stdout)
    assert "no better" not in result.stdout
    assert load_model("m").params == {"epochs": 99, "learning_rate": 0.04, "random_state": 0}


def test_it_says_when_the_model_is_no_better_than_the_constant_ranking(sgpnn, tmp_path):
    table = pd.read_csv(write_csv(tmp_path / "d.csv", rows=100))
    table.iloc[:, :3] = np.random.default_rng(1).normal(size=(100, 3))
    table.to_csv("d.csv", index=False)
    assert "no better than the constant" in sgpnn("train", "d.csv", "--ranks", "L*", "--out", "m").stdout
    assert load_model(Path("m")).method == "sgpnn-plus"


@pytest.mark.parametrize(("name", "method"), [("iris-wine", "sgpnn"), ("iris-wine", "iblr"), ("emotions", "nclor-ft")])
def test_a_catalogue_model_predicts_the_prepared_file(sgpnn, name, method):
    sgpnn("prepare", name, "--expand")
    sgpnn("train", name, "--model", method, "--no-check", "--out", "m")
    sgpnn("predict", "m", f"prepared/{name}/data.csv", "--out", "p.csv")
    truth, predicted = pd.read_csv(f"prepared/{name}/data.csv"), pd.read_csv("p.csv")
    label = truth.columns[-1] if name == "iris-wine" else "relation.relation"
    assert (truth[label] == predicted[label]).mean() > 0.6


def test_a_prepared_folder_trains_the_same_model_as_its_file(sgpnn, tmp_path):
    write_csv(tmp_path / "d.csv")
    sgpnn("prepare", "d.csv", "--ranks", "L*")
    sgpnn("train", "prepared/d", "--model", "pnn", "--out", "a")
    sgpnn("train", "d.csv", "--ranks", "L*", "--model", "pnn", "--out", "b")
    assert Path("a").read_bytes() == Path("b").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("irsi --out m", "Did you mean 'iris'"),
        ("iris --model pn --out m", "Did you mean 'pnn'"),
        ("iris --model pnn --set epoch=3 --out m", "Did you mean 'epochs'"),
        ("iris --model pnn --set epochs=many --out m", "epochs='many' is not valid"),
        ("iris --set epochs --out m", "KEY=VALUE"),
        ("iris --fail-over regret=1 --out m", "not measured here"),
        ("iris --fail-under pnn:tau=1 --out m", "not run here"),
        ("iris --fail-under tau=1 --no-check --out m", "--no-check skips"),
        ("d.csv --ranks L* --out d.csv", "is an input"),
        ("d.csv --ranks L* --out d.csv/m", "d.csv"),
    ],
)
def test_mistakes_are_named_before_any_fit(sgpnn, tmp_path, arguments, message):
    before = write_csv(tmp_path / "d.csv").read_bytes()
    result = sgpnn("train", *arguments.split(), status=2)
    assert message in result.stderr
    assert not result.stdout
    assert (tmp_path / "d.csv").read_bytes() == before


@pytest.mark.parametrize("method", ["sgpnn-plus", "extra-trees"])
def test_every_form_and_row_order_gives_identical_predictions(sgpnn, method):
    rng, labels = np.random.default_rng(0), ["tea", "coffee", "juice"]
    X = pd.DataFrame({"who": range(24), "x": rng.normal(size=24).round(2), "town": rng.choice(["u", "v", ""], 24)})
    X.loc[5, "x"] = np.nan
    ranks = pd.DataFrame(rng.choice([1, 2, 3, 4, np.nan], (24, 3)), columns=labels)
    ranks.iloc[7] = np.nan
    long = X.join(-ranks).melt(list(X)).dropna(subset="value").sort_values("value")
    forms = [
        (X.join(ranks), "--ranks tea,coffee,juice --no-top-k"),
        (X.join(-ranks)[::-1], "--scores tea,coffee,juice"),
        (X.assign(o=[readable(row, labels) for row in ranks.to_numpy()]), "--ordering o --no-top-k"),
        (long, "--long-key who --long-label variable --scores value"),
    ]
    X.assign(x=X.x + 0.3).to_csv("new.csv", index=False)
    outputs = set()
    for table, options in forms:
        table.to_csv("d.csv", index=False)
        settings = ["--set", "target=ranks", "--no-check"] if method == "sgpnn-plus" else []
        checked = sgpnn("train", "d.csv", *options.split(), "--id", "who", "--model", method, *settings, "--out", "m")
        outputs.add(re.sub("; regret.*, on", ", on", checked.stdout) + sgpnn("predict", "m", "new.csv").stdout)
    assert len(outputs) == 1


def test_it_says_when_the_file_holds_training_rows(sgpnn):
    assert "holds their feature values" in sgpnn("train", "iris", "--model", "iblr", "--no-check", "--out", "m").stderr
    assert "holds" not in sgpnn("train", "iris", "--model", "rpc", "--no-check", "--out", "m").stderr


def test_a_dot_in_a_file_name_stays_in_the_name_of_its_run(sgpnn, tmp_path):
    write_csv(tmp_path / "survey.2024.csv")
    sgpnn("cv", "survey.2024.csv", "--ranks", "L*", "--model", "constant", "--jobs", "1")
    assert Path("results/survey.2024/spec.yaml").exists()


def test_a_model_that_misses_its_bound_is_not_saved_over_a_good_one(sgpnn, tmp_path):
    passed = sgpnn("train", "iris", "--model", "rpc", "--json", "--fail-under", "rpc:top1=0.5", "--out", "m")
    good, document = (tmp_path / "m").read_bytes(), json.loads(passed.stdout)
    assert (document["model"], document["bounds"][0]["held"]) == ("m", True)
    assert document["summary"][0]["tau"] == load_model("m").held_out[0].score

    bounds = ("--fail-under", "tau=1", "--fail-under", "tau=0.5")
    missed = sgpnn("train", "iris", "--model", "tree", "--json", *bounds, "--out", "m", status=3)
    document = json.loads(missed.stdout)
    ours, constant = document["summary"]
    assert (ours["dataset"], ours["method"], constant["method"]) == ("iris", "tree", "constant")
    assert [(bound["mean"], bound["held"]) for bound in document["bounds"]] == [(ours["tau"], held) for held in (0, 1)]
    assert "Missed --fail-under tau=1: tree has tau 0." in missed.stderr
    assert document["model"] is None and (tmp_path / "m").read_bytes() == good


def test_it_warns_of_the_rows_that_a_boosted_method_keeps(sgpnn):
    options = ("iris", "--model", "boostlr", "--set", "rounds=2", "--no-check", "--out", "m")
    assert "training rows" not in sgpnn("train", *options).stderr
    base = ("--set", "base=iblr", "--set", "base_params={neighbours: 3, scaling: range}")
    assert "predicts from training rows" in sgpnn("train", *options, *base).stderr
    assert load_model("m").parts[0].state.members[0].neighbours == 3


def test_the_verdict_on_scores_judges_the_first_pick_too(sgpnn):
    """`a` is always best, so nothing beats picking it, however well the others are ordered."""
    x = np.random.default_rng(0).random(100)
    pd.DataFrame({"x": x, "a": 9, "b": x, "c": 1 - x}).to_csv("d.csv", index=False)
    line = sgpnn("train", "d.csv", "--scores", "a,b,c", "--model", "tree", "--out", "m").stdout
    assert "no better than the best single label" in line
    assert "no better than the constant" not in line
    assert not load_model("m").held_out[0].better


def test_it_says_when_rows_are_held_out_as_repeats_of_one_person(sgpnn, tmp_path):
    table = pd.read_csv(write_csv(tmp_path / "d.csv"))
    pd.concat([table] * 3).to_csv("d.csv", index=False)
    result = sgpnn("train", "d.csv", "--ranks", "L*", "--model", "constant", "--out", "m")
    assert "--id" in result.stdout.splitlines()[0]

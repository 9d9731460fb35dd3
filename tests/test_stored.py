"""What earlier releases stored must still open. `stored/N` holds files of format N, made from generated data."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stored_figures import figures

from sgpnn_cli import load_model, read, train
from sgpnn_cli.datasets import prepared
from sgpnn_cli.experiment import results
from sgpnn_cli.models import saving
from sgpnn_cli.models.registry import METHODS
from sgpnn_cli.reading.options import parse_options
from sgpnn_cli.reading.read import read_dataset

STORED = Path(__file__).parent / "stored"
LABELS = {"scores": {"drinks": list("abc")}, "ordinal": "grade", "levels": ["low", "mid", "high"], "id": "who"}
CHOICES = STORED / "choices"  # files with line features, by format
CHOICE_LABELS = {"long_key": "task", "long_label": "brand", "id": "who", "line_features": "price,size"}
CHOICE_LABELS |= {"scores": "chosen", "ignore": "liking"}


def in_tests(path):
    return "-".join(path.relative_to(STORED).parts)


def test_each_current_format_and_method_is_stored():
    assert {path.stem for path in STORED.glob(f"{saving.FORMAT_VERSION}/models/*")} >= set(METHODS)
    assert (STORED / f"{prepared.FORMAT_VERSION}/prepared").is_dir()
    assert (STORED / f"{results.FORMAT_VERSION}/run").is_dir()


@pytest.mark.parametrize("model", sorted(STORED.glob("*/models/*")), ids=in_tests)
def test_a_model_predicts_what_it_did(sgpnn, model):
    folder = model.parents[1]
    expected = pd.read_csv(folder / "predictions.csv.xz", dtype=str, index_col="model").loc[model.stem]
    predicted = pd.read_csv(io.StringIO(sgpnn("predict", model, folder / "generated.csv").stdout), dtype=str)
    assert list(predicted) == list(expected)
    assert (predicted.to_numpy() != expected.to_numpy()).any(axis=1).sum() <= 1  # processors round differently


@pytest.mark.parametrize("model", sorted(STORED.glob("*/models/*")), ids=in_tests)
def test_a_model_gives_the_probabilities_and_confidence_that_it_did(model):
    """`stored/figures/N.csv.xz` has them from the release that wrote the models. In format 1, only sgpnn-plus does."""
    folder = model.parents[1]
    stored = pd.read_csv(STORED / "figures" / f"{folder.name}.csv.xz")
    expected = stored[stored.pop("model") == model.stem].dropna(axis=1, how="all")
    found = figures(load_model(model), prepared.read_prepared(folder / "prepared" / "generated").X)
    assert not expected.empty or folder.name == "1" or found.empty
    # A row that lies on a step of a network may fall either way on another processor.
    assert (
        expected.empty
        or (~np.isclose(found[expected.columns], expected, atol=2e-3, equal_nan=True)).any(axis=1).sum() <= 1
    )


@pytest.mark.parametrize("folder", sorted(STORED.glob("*/prepared/*")), ids=in_tests)
def test_prepared_data_is_whole(folder):
    stored = prepared.read_prepared(folder)
    source = read_dataset(folder.parents[1] / "generated.csv", parse_options(LABELS))
    pd.testing.assert_frame_equal(stored.X.astype(object), source.X.astype(object))
    assert stored.subgroups == source.subgroups
    for part in ("ranks", "raw_scores", "groups"):
        np.testing.assert_array_equal(getattr(stored, part), getattr(source, part))


@pytest.mark.parametrize("folder", sorted(STORED.glob("*/run")), ids=in_tests)
def test_a_result_folder_is_whole(sgpnn, folder):
    run = results.load_run(folder)
    assert all(len(table) for table in (run.scores, run.timings, run.search, run.curves))
    expected = pd.read_csv(folder / "summary.csv")
    reported = pd.read_csv(io.StringIO(sgpnn("report", folder, "--format", "csv").stdout))
    pd.testing.assert_frame_equal(reported[expected.columns], expected, atol=1e-5)
    assert "<table" in sgpnn("report", folder, "--format", "html").stdout


@pytest.mark.parametrize("model", sorted(CHOICES.glob("*/*.model")), ids=in_tests)
@pytest.mark.filterwarnings("ignore::UserWarning")  # such as of rows that the history has measured in full
def test_a_model_of_choices_gives_the_shortlist_that_it_did(model):
    """From format 3 on, the stored shortlists have a history. That of format 3 is now weighed a little differently."""
    opened, rows = load_model(model), CHOICES / "generated.csv"
    takes_history = opened.parts[0].takes_history
    history = pd.read_csv(rows).query("task % 6 < 3") if takes_history else ()
    found, expected = opened.predict(rows, top=2, history=history), pd.read_csv(model.with_suffix(".csv.xz"))
    assert list(found) == list(expected)
    figures = expected.filter(regex="chance|score")
    tolerance, differing = (
        (0.08, 5) if takes_history and model.parent.name == "3" else (2e-3, 1)
    )  # processors round differently
    same = np.isclose(found[list(figures)].astype(float), figures, 1e-3, tolerance, equal_nan=True).all(axis=1)
    same &= found["top1"].fillna("").astype(str).to_numpy() == expected["top1"].fillna("").astype(str).to_numpy()
    assert (~same).sum() <= differing


@pytest.mark.parametrize("model", sorted(CHOICES.glob("3/*.model")), ids=in_tests)
def test_without_a_history_a_model_of_choices_gives_the_very_forecast_that_it_did(model):
    """`stored/figures/choices-3.csv.xz` has it from release 0.3.0."""
    expected = pd.read_csv(STORED / "figures" / "choices-3.csv.xz", index_col="model").loc[model.stem]
    expected = expected.dropna(axis=1, how="all")
    found = load_model(model).predict(CHOICES / "generated.csv", long=True)[list(expected)]
    assert (~np.isclose(found, expected, 1e-3, 2e-3)).any(axis=1).sum() <= 2


@pytest.mark.parametrize("model", sorted(STORED.glob("games/*/*.model")), ids=in_tests)
def test_a_model_of_games_gives_the_forecast_that_it_did(model):
    """These have places and rivals, and `sgpnn-plus` has trees. `in-time` has a half-life."""
    expected = pd.read_csv(model.with_suffix(".csv.xz"))
    found = load_model(model).predict(STORED / "games" / "generated.csv", long=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=2e-3)


@pytest.mark.parametrize("folder", sorted(STORED.glob("vectors/*")), ids=in_tests)
def test_times_and_vectors_are_whole(folder):
    rows = pd.read_json(folder / "generated.json", convert_dates=False)
    stored, source = prepared.read_prepared(folder / "prepared"), read(rows, scores="a,b", time="date")
    assert stored.times.tolist() == source.times.tolist()
    assert stored.feature_sets == source.feature_sets
    found = load_model(folder / "plackett-luce.model").predict(rows, long=True)
    pd.testing.assert_frame_equal(found, pd.read_csv(folder / "plackett-luce.csv"), check_dtype=False, atol=2e-3)


@pytest.mark.parametrize("folder", sorted(CHOICES.glob("*/prepared/*")), ids=in_tests)
def test_prepared_choices_are_whole(folder):
    stored = prepared.read_prepared(folder)
    source = read_dataset(CHOICES / "generated.csv", parse_options(CHOICE_LABELS))
    np.testing.assert_array_equal(stored.raw_scores, source.raw_scores)
    columns = list(source.wide().X)
    pd.testing.assert_frame_equal(stored.wide().X[columns], source.wide().X, check_dtype=False)
    assert train(stored, "plackett-luce").predict(stored, top=1)["top1_chance"].mean() > 0.5


@pytest.mark.parametrize("folder", sorted(STORED.glob("surveys/*")), ids=in_tests)
def test_surveys_are_whole(folder):
    """`ballots` has a label that is first or last, and one that is called as the feature. `words` has `--levels`."""
    rows = pd.read_csv(folder / "generated.csv.xz")
    stored, source = prepared.read_prepared(folder / "prepared"), read(rows, ordering="order", features="tea")
    pd.testing.assert_frame_equal(stored.Y, source.Y)
    np.testing.assert_array_equal(stored.X, source.X)
    for name in ("ballots", "words"):
        found = load_model(folder / f"{name}.model").predict(rows[:3], long=True)
        pd.testing.assert_frame_equal(found, pd.read_csv(folder / f"{name}.csv"), check_dtype=False, atol=2e-3)

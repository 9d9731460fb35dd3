"""The public metrics."""

import doctest
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated import dataset

from sgpnn_cli import compare, metrics
from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.metrics import METRICS


def test_every_metric_of_a_spec_is_public_and_the_examples_hold():
    assert set(metrics.__all__) == set(METRICS)
    assert doctest.testmod(metrics) == (0, 2)


def test_data_frames_are_matched_by_name():
    Y = dataset().Y
    assert metrics.tau(Y, Y.iloc[:, ::-1].assign(id="a")) == metrics.tau(Y, Y.to_numpy()) == 1
    with pytest.raises(InputError, match="lacks the labels L0"):
        metrics.tau(Y, Y.iloc[:, 1:])
    polars = pytest.importorskip("polars")
    assert metrics.rho(Y, polars.DataFrame(Y.iloc[:, ::-1].to_dict("list"))) == 1


def test_ties_are_scored_as_predicted():
    assert metrics.tau_b([1, 2, 2], [1, 2, 2]) == metrics.tau_x([1, 2, 2], [5, 7, 7]) == 1
    assert metrics.tau([1, 2, 3], [1, 1, 1]) == metrics.tau([3, 2, 1], [1, 1, 1]) == 0


def test_a_dataset_brings_its_weights_and_subgroups():
    data = replace(dataset(rows=3, sizes=(3, 1, 2)), weights=np.array([2.0, 1, 1]))
    predicted = data.Y.mul([-1, 1, 1], axis=0)
    assert metrics.tau(data, predicted) == 0
    assert metrics.accuracy(data, predicted) == 0.5


def test_gap_closed_takes_the_best_label_from_the_training_rows():
    scores, predicted = pd.DataFrame({"a": [10, 0], "b": [6, 8]}), [[1, 2], [1, 2]]
    assert metrics.gap_closed(scores, predicted) == -1
    assert metrics.gap_closed(scores, predicted, pd.DataFrame({"b": [0], "a": [1]})) == 0


@pytest.mark.parametrize(
    ("predicted", "message"), [([1, 2], "shape"), ([1, 2, np.nan], "NaN"), (["a", "b", "c"], "must hold numbers")]
)
def test_bad_predictions_are_refused(predicted, message):
    with pytest.raises(InputError, match=message):
        metrics.tau([1, 2, 3], predicted)


def test_log_loss_takes_chances():
    assert metrics.log_loss([1, 2, 2], [0.25, 0.5, 0.25]) == pytest.approx(np.log(4))
    with pytest.raises(InputError, match="between 0 and 1"):
        metrics.log_loss([1, 2, 2], [1, 2, 3])


def test_paper_rho_is_eq_2_on_the_numbers_as_they_are():
    complete, nothing = list(range(1, 11)), [np.nan] * 10
    assert metrics.paper_rho([[1, 2, 3, 4]], [[2, 1, 3, 4]]) == pytest.approx(
        metrics.rho([[1, 2, 3, 4]], [[2, 1, 3, 4]])
    )
    assert metrics.paper_rho([[1, 2, 3]], [[2, 2, 2]]) == 0.5
    sushi_2 = [complete] * 165 + [nothing] * 4659
    assert metrics.paper_rho(sushi_2, np.zeros((4824, 10))) == pytest.approx(0.920, abs=5e-4)


def test_a_run_scores_paper_rho_also_on_splits_whose_test_rows_rank_nothing():
    data = dataset(rows=40, sizes=(3,))
    data.ranks[2:] = np.nan
    run = compare(data, ["constant"], set={"coding": "paper"}, metrics=["paper_rho"], repeats=1, jobs=1)
    assert (run.scores["n_scored"] == 0).any()
    assert run.summary["paper_rho"].item() == pytest.approx(metrics.paper_rho(data, np.zeros((40, 3))))

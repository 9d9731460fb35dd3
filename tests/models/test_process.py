from dataclasses import asdict

import numpy as np
import pytest

from sgpnn_cli.models.plus import process
from sgpnn_cli.rankings.forms import midranks


def fitted(X, targets, label_features=None, weights=None):
    X = X.astype(np.float32)
    noise = np.ones(len(X)) if weights is None else weights.mean() / weights
    return process.fit_process(X, targets, label_features, noise, seed=0)


def agreement(utilities, scores):
    """Spearman's correlation, pooled over the rows."""
    return np.corrcoef(midranks(utilities).ravel(), midranks(scores).ravel())[0, 1]


@pytest.fixture
def plate():
    """Scores in which rows and labels interact through their features."""
    rng = np.random.default_rng(0)
    X, Z = rng.normal(size=(120, 4)).astype(np.float32), rng.normal(size=(18, 3))
    return X, Z, 50 + 5 * X[:, 2:3] + 10 * np.tanh(X[:, :2]) @ Z[:, :2].T + 4 * Z[:, 2] + rng.normal(size=(120, 18))


def test_utilities_are_in_the_units_of_the_targets(plate):
    X, Z, scores = plate
    assert np.abs(fitted(X[:90], scores[:90], Z).utilities(X[90:]) - scores[90:]).mean() < 0.25 * scores.std()


def test_label_features_rank_labels_never_seen(plate):
    X, Z, scores = plate
    hidden = np.arange(18) % 3 == 0
    utilities = fitted(X[:90], np.where(hidden, np.nan, scores[:90]), Z).utilities(X[90:])
    assert agreement(utilities[:, hidden], scores[90:, hidden]) > 0.75


def test_label_features_help_with_three_cells_a_row(plate):
    X, Z, scores = plate
    sparse = np.where(np.random.default_rng(1).random((60, 18)).argsort(axis=1) < 3, scores[:60], np.nan)
    described, plain = (agreement(fitted(X[:60], sparse, z).utilities(X[60:]), scores[60:]) for z in (Z, None))
    assert described > max(0.75, plain + 0.05)


def test_five_useful_columns_are_found_among_two_thousand():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2000)).astype(np.float32)
    scores = X[:, :5] @ rng.normal(size=(5, 5))
    assert agreement(fitted(X[:100], scores[:100]).utilities(X[100:]), scores[100:]) > 0.6


def test_many_copies_of_one_label_feature_do_not_drown_another(plate):
    X, Z, scores = plate
    hidden, copies = np.arange(18) % 3 == 0, Z[:, [0, 1, *[2] * 100]]
    once, often = (fitted(X[:90], np.where(hidden, np.nan, scores[:90]), z).utilities(X[90:]) for z in (Z, copies))
    assert agreement(often[:, hidden], scores[90:, hidden]) > agreement(once[:, hidden], scores[90:, hidden]) - 0.1


def test_heavier_rows_prevail():
    X, targets = np.zeros((20, 1)), np.repeat([[1.0, 0.0], [0.0, 1.0]], 10, axis=0)
    for heavy in (0, 1):
        weights = np.where(np.arange(20) // 10 == heavy, 5.0, 1.0)
        assert fitted(X, targets, weights=weights).utilities(X).argmax(axis=1).tolist() == [heavy] * 20


def test_no_training_value_is_stored(plate):
    X, Z, scores = plate
    fields = asdict(fitted(X[:37], scores[:37], Z))
    for array in [*fields.pop("features").values(), *fields.values()]:
        assert 37 not in array.shape
        assert not np.isin(array, X[:37]).any()


@pytest.mark.parametrize("rows", [1, 2, 7])
@pytest.mark.parametrize("targets", [[1.0, 1.0, 1.0], [2.0, np.nan, 1.0]])
@pytest.mark.parametrize("varied", [False, True])
def test_degenerate_data_gives_finite_utilities(rows, targets, varied):
    X = np.random.default_rng(0).normal(size=(rows, 3)).astype(np.float32) * varied
    for described in [None, np.ones((3, 2)), np.eye(3)]:
        utilities = fitted(X, np.tile(targets, (rows, 1)), described).utilities(np.ones((2, 3), np.float32))
        assert np.isfinite(utilities).all()
        assert targets[0] != 2 or (utilities[:, 0] > utilities[:, 2]).all()


def test_a_solver_that_does_not_converge_says_so(monkeypatch, plate):
    X, Z, scores = plate
    monkeypatch.setattr(process, "_MOST_STEPS", 1)
    with pytest.warns(UserWarning, match="did not converge"):
        fitted(X, scores, Z)

import pickle
import signal
import time

import numpy as np
import pandas as pd
import pytest

from sgpnn_cli.errors import InputError
from sgpnn_cli.models import saving
from sgpnn_cli.models.baselines.constant import Constant
from sgpnn_cli.models.plus import networks
from sgpnn_cli.models.plus.estimator import SGPNNPlus
from sgpnn_cli.rankings.forms import canonical, delete_labels


def curved(rows, labels=4, noise=0.2, seed=0):
    """Rankings by utilities that need a hidden layer."""
    weights, rng = np.random.default_rng(99).normal(size=(3, labels)), np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    utilities = np.column_stack([X[:, 0] * X[:, 1], np.abs(X[:, 2]) - 0.8, X[:, 0]]) @ weights
    return X, canonical(utilities + noise * rng.normal(size=(rows, labels)))


def mixed(rows, seed=0):
    """A subgroup that networks learn, an ordinal target, and a subgroup that is constant in small cells."""
    X, Y = curved(rows, seed=seed)
    X[:, 3] = np.random.default_rng(seed).integers(40, size=rows)
    cells = canonical(np.random.default_rng(7).random((40, 3)))
    return X, np.column_stack([Y, 10 * np.digitize(X[:, 0], [-0.5, 0.5]), cells[X[:, 3].astype(int)]])


def fast(X, Y, **parameters):
    return SGPNNPlus(fast=True, random_state=0, **parameters).fit(X, Y)


@pytest.fixture(scope="module")
def model():
    return SGPNNPlus(subgroups=(4, 1, 3), random_state=0).fit(*mixed(400))


def test_it_learns_subgroups_and_an_ordinal_target_together(model):
    X, Y = mixed(500, seed=1)
    predicted = model.predict(X)
    assert model.score(X, Y) > 0.85
    assert np.mean(predicted[:, 4] == Y[:, 4]) > 0.93
    assert (np.sort(predicted[:, :4]) == [1, 2, 3, 4]).all()


def test_pairwise_probabilities_keep_to_their_subgroups(model):
    P = model.predict_pairwise(mixed(20, seed=1)[0])
    inside = np.zeros((8, 8), bool)
    inside[:4, :4] = inside[5:, 5:] = True
    assert (np.isnan(P) == ~inside).all()
    assert np.allclose((P + P.transpose(0, 2, 1))[:, inside], 1)
    assert ((P[:, inside] >= 0) & (P[:, inside] <= 1)).all()


def test_expected_tau_follows_from_the_probabilities_and_the_prediction(model):
    X = mixed(20, seed=1)[0]
    P, ranks, expected = model.predict_pairwise(X)[:, 5:, 5:], model.predict(X)[:, 5:], model.expected_tau(X)
    ahead = ranks[:, :, None] < ranks[:, None, :]
    assert np.allclose(expected[:, 2], ((2 * P - 1) * ahead).sum(axis=(1, 2)) / 3)
    assert np.isnan(expected[:, 1]).all()


@pytest.mark.parametrize("noise", [0.3, 2, 1000])
def test_confidence_is_calibrated(noise):
    models = [SGPNNPlus(random_state=0).fit(*curved(400, noise=noise, seed=seed)) for seed in (0, 2, 3)]
    X, Y = curved(3000, noise=noise, seed=1)
    assert abs(np.mean([model.expected_tau(X).mean() - model.score(X, Y) for model in models])) < 0.05
    first, second = np.triu_indices(4, 1)
    P, happened = models[0].predict_pairwise(X)[:, first, second].ravel(), (Y[:, first] < Y[:, second]).ravel()
    assert np.abs(np.bincount((P * 9.99).astype(int), P - happened)).sum() / len(P) < 0.04


def test_a_row_does_not_depend_on_its_batch(model):
    X = mixed(150, seed=1)[0]
    for method in (model.predict, model.predict_pairwise, model.expected_tau):
        together = method(X)
        for rows in (slice(0, 1), slice(77, 78), slice(None, None, -3)):
            assert np.allclose(method(X[rows]), together[rows], atol=1e-4, equal_nan=True)  # BLAS rounds by position


def test_it_survives_saving_and_pickling(model, tmp_path):
    X = mixed(20, seed=1)[0]
    saving.save(tmp_path / "model", model)
    for copy in (saving.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_pairwise(X), model.predict_pairwise(X), equal_nan=True)


def test_threads_do_not_change_the_result_and_input_stays_untouched():
    X, Y = curved(150)
    X = X.astype(np.float32)
    X.flags.writeable = Y.flags.writeable = False
    one, three = (fast(X, Y, n_jobs=n).predict_pairwise(X) for n in (1, 3))
    assert np.array_equal(one, three)


def test_missing_labels_and_ties():
    X, Y = curved(600, labels=6)
    for damaged in (delete_labels(Y, 0.6, np.random.default_rng(0)), np.ceil(Y / 3)):
        assert fast(X, damaged).score(*curved(500, labels=6, seed=1)) > 0.65


@pytest.mark.parametrize("rows", [1, 2, 3, 7, 45])
def test_few_rows_of_noise_give_modest_confidence(rows):
    models = [SGPNNPlus(random_state=0).fit(*curved(rows, noise=1000, seed=seed)) for seed in range(4)]
    assert 0 <= np.mean([model.expected_tau(curved(50, seed=9)[0]) for model in models]) < 0.5


def test_subgroups_with_hardly_any_rankings():
    X, Y = curved(200)
    rare = np.full((200, 6), np.nan)
    rare[:2, :3] = [1, 2, 3]
    model = fast(X, np.hstack([Y, rare]), subgroups=(4, 3, 3))
    expected = model.expected_tau(X).mean(axis=0)
    assert (model.predict(X)[:, 4:7] == [1, 2, 3]).all()
    assert expected[0] > 0.6 and 0 < expected[1] < 0.8 and expected[2] == 0


def test_nothing_to_learn():
    X = curved(10)[0]
    tied = fast(X, np.ones((10, 3)))
    assert (tied.predict_pairwise(X) == 0.5).all() and (tied.expected_tau(X) == 0).all()
    same = SGPNNPlus(random_state=0).fit(np.ones((60, 2)), np.tile([2, 3, 1], (60, 1)))
    assert (same.predict([[1, 5]]) == [2, 3, 1]).all()


def test_an_ordinal_target_with_one_level_beside_a_ranking():
    X, Y = curved(60)
    for columns, sizes, at in (([np.full(60, 7), Y], (1, 4), 0), ([Y, np.full(60, 7)], (4, 1), 4)):
        assert (fast(X, np.column_stack(columns), subgroups=sizes).predict(X)[:, at] == 7).all()


def test_categories_alone():
    rng = np.random.default_rng(0)
    codes, table = rng.integers(4, size=(300, 2)), canonical(rng.random((4, 4, 5)).reshape(16, 5))
    X, Y = pd.DataFrame(codes.astype(str), columns=["a", "b"]), table[codes @ [4, 1]]
    assert fast(X[:200], Y[:200]).score(X[200:], Y[200:]) > 0.95


def test_outliers_gaps_and_irrelevant_features():
    X, Y = curved(900)
    rng = np.random.default_rng(1)
    X = np.hstack([np.sinh(2 * X), rng.standard_cauchy((900, 20))])
    X[rng.random(X.shape) < 0.015] = 1e6
    X[rng.random(X.shape) < 0.01] = np.nan
    assert fast(X[:600], Y[:600]).score(X[600:], Y[600:]) > 0.55


def test_many_labels():
    X, Y = curved(200, labels=70)
    assert fast(X[:150], Y[:150]).score(X[150:], Y[150:]) > Constant().fit(X, Y).score(X[150:], Y[150:]) + 0.4


def test_many_rows_are_calibrated_on_the_final_networks():
    model = fast(*curved(11_000, noise=1))
    X, Y = curved(5000, noise=1, seed=1)
    assert model.expected_tau(X).mean() == pytest.approx(model.score(X, Y), abs=0.04)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_long_fit_answers_an_interrupt(model, monkeypatch, n_jobs):
    monkeypatch.setattr(networks, "schedule", lambda rows, length: (64, 2_000_000))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.monotonic()
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            fast(*curved(100), n_jobs=n_jobs)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert time.monotonic() - start < 5


@pytest.mark.parametrize("bad", [{"n_jobs": 0}, {"fast": "yes"}, {"random_state": -1}, {"subgroups": (3, 3)}])
def test_bad_parameters_are_refused(bad):
    with pytest.raises(InputError):
        SGPNNPlus(**bad).fit(*curved(10))


def test_a_few_sparse_rows_without_signal_leave_the_constant_ranking_nearly_alone():
    def sample(rows, rng):
        return rng.normal(size=(rows, 20)), canonical(np.arange(8) / 3 + rng.normal(size=(rows, 8)))

    losses = []
    for rng in map(np.random.default_rng, range(8)):
        (X, Y), test = sample(30, rng), sample(500, rng)
        Y = delete_labels(Y, 0.65, rng)
        losses.append(Constant().fit(X, Y).score(*test) - SGPNNPlus(random_state=0).fit(X, Y).score(*test))
    assert np.mean(losses) < 0.03

"""What every ranking baseline and every ordinal method must do as a ranker."""

import pickle
import signal
from importlib.util import find_spec
from time import process_time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit
from simulated import delete_labels
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score

from sgpnn_cli.models.baselines.clustering import likelihood
from sgpnn_cli.models.baselines.mlp import MLPLR, train_rows
from sgpnn_cli.models.registry import METHODS, method_class
from sgpnn_cli.rankings.forms import permutation

NAMES = [
    pytest.param(
        name, marks=pytest.mark.skipif(method.needs_skordinal and not find_spec("skordinal"), reason="needs skordinal")
    )
    for name, method in METHODS.items()
    if method.path.startswith(("baselines.", "ordinal.")) and name not in ("constant", "best-label", "plackett-luce")
]
every_method = pytest.mark.parametrize("name", NAMES)


def make(name, quick=True):
    model = method_class(name)(**METHODS[name].quick if quick else {})
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def problem(rows, labels=4):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    return X, permutation(X @ rng.normal(size=(3, labels))).astype(float)


def is_plain(value):
    if isinstance(value, np.ndarray):
        return value.dtype != object
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_plain(item) for key, item in value.items())
    if type(value).__module__.startswith("sgpnn_cli.models"):
        return is_plain(vars(value))
    return value is None or isinstance(value, int | float | str)


@every_method
@pytest.mark.parametrize(("rate", "tied", "floor"), [(0, False, 0.75), (0.3, True, 0.6), (0.6, False, 0.5)])
def test_learns_despite_ties_and_gaps(name, rate, tied, floor):
    X, Y = problem(350)
    seen = delete_labels(np.minimum(Y[:200], 3) if tied else Y[:200], rate, np.random.default_rng(1))
    assert make(name, quick=False).fit(X[:200], seen).score(X[200:], Y[200:]) > floor


@every_method
def test_learns_an_ordinal_target(name):
    X = problem(250)[0]
    y = 10 * np.digitize(X[:, 0] + X[:, 1] / 2, [-1, 0, 1])
    predicted = make(name, quick=False).fit(X[:150], y[:150]).predict(X[150:])
    assert set(predicted.ravel()) == {0, 10, 20, 30}
    assert np.mean(predicted[:, 0] == y[150:]) > 0.65


@every_method
@settings(max_examples=12)
@given(seed=st.integers(0, 9999), rows=st.integers(2, 9), labels=st.integers(2, 5), flat=st.booleans())
def test_any_small_input_gives_permutations(name, seed, rows, labels, flat):
    rng = np.random.default_rng(seed)
    X = np.ones((rows, 2)) if flat else rng.integers(3, size=(rows, 2))
    Y = delete_labels(rng.integers(3, size=(rows, labels)).astype(float), 0.3, rng)
    predicted = make(name).fit(X, Y).predict(np.vstack([X, [1e9, -1e9]]))
    assert (np.sort(predicted) == np.arange(1, labels + 1)).all()


@every_method
def test_two_rows_and_a_label_that_is_never_ranked(name):
    Y = [[3, np.nan, 1, 2], [3, np.nan, 1, 2]]
    predicted = make(name, quick=False).fit([[0], [1]], Y).predict([[0], [1]])
    assert (permutation(predicted[:, [0, 2, 3]]) == [3, 1, 2]).all()


@every_method
def test_a_seed_fixes_the_model_and_its_state_is_plain(name):
    X, Y = problem(60)
    X.flags.writeable = False
    model = make(name).fit(X, Y)
    assert is_plain(model.fitted_.state)
    assert (pickle.loads(pickle.dumps(model)).predict(X) == clone(model).fit(X, Y * 7).predict(X)).all()


@pytest.mark.parametrize("name", ["clustering", "iblr", "tree", "lrf", "mlp-lr", "extra-trees"])
def test_many_labels(name):
    X, Y = problem(100, labels=60)
    assert make(name).fit(X[:80], Y[:80]).score(X[80:], Y[80:]) > 0.3


@pytest.mark.parametrize(
    ("name", "floors"),
    [
        ("iblr", (0.946, 0.929, 0.907)),
        ("lrf", (0.917, 0.852, 0.865)),
        ("mlp-lr", (0.895, 0.901, 0.715)),
        ("clustering", (0.784, 0.868, 0.536)),
    ],
)
def test_baselines_reach_their_published_level(name, floors, request):
    for dataset, floor in zip(("iris", "wine", "stock"), floors, strict=True):
        table = pd.read_csv(request.config.rootpath / "data" / "benchmarks" / f"{dataset}.csv.xz")
        X, Y = table.filter(regex="^A").to_numpy(), table.filter(regex="^L").to_numpy()
        folds = KFold(5, shuffle=True, random_state=0)
        assert cross_val_score(make(name, quick=False), X, Y, cv=folds).mean() >= floor, dataset


def test_the_clustering_gradient_is_that_of_its_likelihood():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(12, 3)), delete_labels(rng.integers(4, size=(12, 5)).astype(float), 0.3, rng)

    def evaluate(flat):
        return likelihood(X, Y, flat[:12].reshape(4, 3), flat[12:32].reshape(4, 5), flat[32:])

    point = rng.normal(0, 0.5, 33)
    analytic = np.concatenate([gradient.ravel() for gradient in evaluate(point)[1]])
    np.testing.assert_allclose(analytic, approx_fprime(point, lambda flat: evaluate(flat)[0]), atol=1e-5)


def test_one_prototype_has_the_plackett_luce_likelihood():
    utilities = np.log([[1.0, 9, 2, 5]])
    value, _ = likelihood(np.ones((1, 1)), np.array([[2, np.nan, 3, 1]]), np.ones((1, 1)), utilities, np.zeros(1))
    assert np.exp(value) == pytest.approx(5 / 8 * 1 / 3)


@pytest.mark.parametrize("combined", [False, True])
def test_an_mlp_update_follows_the_numerical_gradient(combined):
    rng = np.random.default_rng(2)
    X, targets = np.float32([[0.5, -1]]), np.float32([[0.2, np.nan, 0.8, 0.5]])
    point = rng.normal(size=25).astype(np.float32)

    def outputs(flat):
        inner, outer = flat[:9].reshape(3, 3), flat[9:].reshape(4, 4)
        return expit(outer[:, :3] @ (expit(X[0] @ inner[:2] + inner[2]) - 0.5) + outer[:, 3])

    expected = approx_fprime(point.astype(float), lambda flat: np.nansum((outputs(flat) - targets) ** 2) / 2)
    if combined:
        out = outputs(point)
        error = np.mean([out[0] > out[3], out[0] > out[2], out[3] > out[2]])
        assert 0 < error < 1
        expected *= error
    moved = point.copy()
    train_rows(X, targets, np.array([0]), moved[:9].reshape(3, 3), moved[9:].reshape(4, 4), 1.0, combined)
    np.testing.assert_allclose(point - moved, expected, atol=1e-5)


def test_the_combined_signal_learns():
    X, Y = problem(300)
    assert MLPLR(signal="combined", random_state=0).fit(X[:200], Y[:200]).score(X[200:], Y[200:]) > 0.8


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
@pytest.mark.parametrize(
    ("name", "params"),
    [("lrf", {"trees": 10**5}), ("mlp-lr", {"epochs": 10**7}), ("nclor-at", {"hidden": 200, "epochs": 10**6})],
)
def test_a_long_fit_answers_an_interrupt(name, params):
    X, Y = problem(5000)
    make(name).fit(X[:20], Y[:20])
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    start = process_time()
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            make(name).set_params(**params).fit(X, Y)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert process_time() - start < 2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, minimize
from scipy.special import logit
from scipy.stats import norm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.ordinal import gpor
from sgpnn_cli.models.ordinal.asaor import ASAOR
from sgpnn_cli.models.ordinal.orboost import ORBoost
from sgpnn_cli.models.ordinal.svm import MCOSVM, SVOR
from sgpnn_cli.models.ordinal.thresholds import ordered, unconstrained
from sgpnn_cli.rankings.forms import permutation


@pytest.fixture
def skordinal():
    return pytest.importorskip("skordinal.classifiers", reason="needs the 'ordinal' extra")


def fitted(model, rows=150):
    """The model after `fit`, its encoded training rows, their levels, and new rows both raw and encoded."""
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(rows, 3)), rng.normal(size=(400, 3))
    y = np.digitize(X[:, 0] - X[:, 1] ** 2 / 2 + rng.normal(0, 0.3, rows), [-1.2, -0.4, 0.4])
    encode = model.fit(X, y).fitted_.inputs
    return model, encode(X).X.astype(float), y, new, encode(new).X.astype(float)


@pytest.mark.parametrize(("margins", "form"), [("all", "full"), ("adjacent", "lr")])
def test_orboost_predicts_as_skordinal_does(skordinal, margins, form):
    model, X, y, raw, new = fitted(ORBoost(60, margins))
    peer = skordinal.ORBoost(60, form).fit(X, y)
    np.testing.assert_allclose(
        model.fitted_.state.predictors[0].latent.predict(new)[:, 0], peer.predict_projection(new), atol=1e-9
    )
    assert (model.predict(raw)[:, 0] == peer.predict(new)).all()


def test_random_directions_let_orboost_join_two_features(skordinal):
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = np.digitize(X.prod(axis=1), [-0.15, 0.15])
    plain, oblique = (ORBoost(directions=n, random_state=0).fit(X[:250], y[:250]) for n in (0, 16))
    assert -oblique.score(X[250:], y[250:]) < 0.25 < -plain.score(X[250:], y[250:])


def test_svor_predicts_as_skordinal_does(skordinal):
    model, X, y, raw, new = fitted(SVOR(C=3.0, gamma=0.6))
    peer = skordinal.SVOR(C=3.0, gamma=0.6 / X.var(axis=0).sum()).fit(X, y)
    np.testing.assert_allclose(
        model.fitted_.state.predictors[0].latent.predict(new)[:, 0], peer.predict_projection(new), atol=0.01
    )
    assert (model.predict(raw)[:, 0] == peer.predict(new)).all()


def test_asaor_predicts_as_skordinals_decomposition_does(skordinal):
    model, X, y, raw, new = fitted(ASAOR(min_leaf=30, random_state=0), rows=300)
    peer = skordinal.OrdinalDecomposition(DecisionTreeClassifier(min_samples_leaf=30, random_state=0)).fit(X, y)
    above = model.fitted_.state.predictors[0].predict(new)
    np.testing.assert_allclose(above.T, [tree.predict_proba(new)[:, 1] for tree in peer.estimators_], atol=1e-6)
    # skordinal repairs probabilities that are out of order, and may break ties otherwise.
    clear = (np.diff(above) <= 0).all(axis=1) & (peer.predict_proba(new).max(axis=1) > 0.5)
    assert clear.mean() > 0.5
    assert (model.predict(raw)[:, 0] == peer.predict(new))[clear].all()


def test_mcosvm_predicts_as_its_weighted_machines_do():
    model, X, y, _, new = fitted(MCOSVM(C=3.0, gamma=0.6))
    weights = np.array([1.0, 1, 2, 3])[y]
    weights[y > 0] /= weights[y > 0].mean()
    machine = SVC(C=3.0, gamma=0.6 / X.var(axis=0).sum()).fit(X, y > 0, sample_weight=weights)
    margins = logit(model.fitted_.state.predictors[0].predict(new)[:, 0]) / 2
    np.testing.assert_allclose(margins, machine.decision_function(new), atol=0.01)


def test_the_gpor_gradient_is_that_of_its_objective():
    rng = np.random.default_rng(0)
    arguments, point = (rng.normal(size=(12, 4)), np.arange(12) % 4, rng.random(12), 0.7), rng.normal(size=7)
    numerical = approx_fprime(point, lambda flat: gpor.objective(flat, *arguments)[0])
    np.testing.assert_allclose(gpor.objective(point, *arguments)[1], numerical, rtol=1e-4, atol=1e-4)


def test_gpor_equals_a_dense_laplace_approximation():
    model, X, y, _, new = fitted(gpor.GPOR(gamma=3.0, noise=0.5), rows=25)
    posterior = model.fitted_.state.predictors[0]
    edges = np.concatenate([[-np.inf], posterior.thresholds, [np.inf]])
    K, across = (rbf_kernel(rows, X, gamma=3 / X.var(axis=0).sum()) for rows in (X, new))

    def loss(f):
        return -np.log(norm.cdf((edges[y + 1] - f) / 0.5) - norm.cdf((edges[y] - f) / 0.5))

    root = np.linalg.cholesky(K)
    f = root @ minimize(lambda z: z @ z / 2 + loss(root @ z).sum(), np.zeros(25)).x
    curvature = (loss(f + 1e-3) - 2 * loss(f) + loss(f - 1e-3)) / 1e-6
    variance = 1 - (across @ np.linalg.inv(K + np.diag(1 / curvature)) * across).sum(axis=1)
    margins = (across @ np.linalg.solve(K, f))[:, None] - posterior.thresholds
    np.testing.assert_allclose(posterior.predict(new), norm.cdf(margins / np.sqrt(0.25 + variance)[:, None]), atol=1e-3)


@pytest.mark.parametrize(("model", "limit"), [(gpor.GPOR(), "4,000"), (MCOSVM(), "10,000"), (SVOR(), "10,000")])
def test_kernel_methods_refuse_too_many_rows(model, limit):
    with pytest.raises(InputError, match=f"at most {limit} rows"):
        model.fit(np.arange(10_001)[:, None], np.arange(10_001) % 3)


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=6))
def test_any_parameters_give_ordered_thresholds(free):
    thresholds = ordered(np.array(free))
    assert (np.diff(thresholds) >= 0).all()
    np.testing.assert_allclose(ordered(unconstrained(thresholds)), thresholds, atol=1e-9)


def test_labels_are_sorted_by_expected_rank_not_by_the_likeliest():
    Y = [[1, 2, 3]] * 4 + [[3, 1, 2]] * 3 + [[3, 2, 1]] * 2
    assert ASAOR().fit(np.zeros((9, 1)), Y).predict([[0]]).tolist() == [[2, 1, 3]]


def test_a_single_column_gets_the_chosen_decision():
    X, y = np.zeros((9, 1)), [1] * 4 + [2] * 2 + [5] * 3
    assert [ASAOR(decision=rule).fit(X, y).predict([[0]]).item() for rule in ("mode", "median")] == [1, 2]


def test_many_labels_share_a_bounded_number_of_levels():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 2))
    Y = permutation(X @ rng.normal(size=(2, 70)))
    model = ASAOR(random_state=0).fit(X[:100], Y[:100])
    assert max(map(len, model.fitted_.state.places)) <= 33
    assert model.score(X[100:], Y[100:]) > 0.75

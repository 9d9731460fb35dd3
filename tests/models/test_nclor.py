import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from sgpnn_cli import NCLORAdaptive, NCLORFixed
from sgpnn_cli.errors import InputError
from sgpnn_cli.models.ordinal.nclor import (
    NCLORAdaptiveRanker,
    NCLORFixedRanker,
    adaptive_error,
    correlation_error,
    fixed_error,
)
from sgpnn_cli.models.ordinal.networks import Networks
from sgpnn_cli.models.ordinal.onn import replicated_error
from sgpnn_cli.rankings.pairs import logistic

both = pytest.mark.parametrize("kind", [NCLORFixed, NCLORAdaptive])


def rings(rows=300, noise=0.1):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (rows, 2))
    return X, np.digitize(np.hypot(*X.T) + rng.normal(0, noise, rows), [0.5, 0.75, 1])


@pytest.mark.parametrize(
    ("error", "thresholds"),
    [
        *[(partial(fixed_error, diversity=value), [0.3]) for value in (0, 0.8)],
        *[(partial(adaptive_error, diversity=value), [-1, 0.2, 1]) for value in (0, 0.8)],
        (replicated_error, [-1, 0.2, 1]),
    ],
)
def test_gradients_match_finite_differences(error, thresholds):
    rng = np.random.default_rng(0)
    networks = Networks.start(2, 3, 4, np.array(thresholds), rng)
    blocks = [(rng.normal(size=(3, rows)), rng.integers(4, size=rows), rng.random(rows)) for rows in (9, 5)]
    point = rng.normal(size=networks.inner.size + networks.outer.size + networks.free.size)
    numerical = approx_fprime(point, lambda flat: networks.objective(flat, blocks, error, 0.3)[0])
    np.testing.assert_allclose(networks.objective(point, blocks, error, 0.3)[1], numerical, rtol=1e-4, atol=1e-4)


@given(st.integers(0, 999), st.integers(1, 6), st.floats(0, 0.99))
def test_the_error_is_the_papers_correlation_penalty(seed, members, diversity):
    rng = np.random.default_rng(seed)
    outputs, targets = rng.normal(size=(members, 7)), rng.normal(size=7)
    away = outputs - outputs.mean(axis=0)
    errors = [
        (outputs[i] - targets) ** 2 + diversity * away[i] * np.delete(away, i, 0).sum(axis=0) for i in range(members)
    ]
    assert correlation_error(outputs, targets, np.ones(7), diversity)[0] == pytest.approx(np.sum(errors))


@both
def test_raising_lambda_raises_the_members_disagreement(kind):
    X, y = rings(noise=0.2)
    disagreement = []
    for diversity in (0, 0.5, 0.9, 0.99):
        model = kind(hidden=3, diversity=diversity, random_state=0).fit(X, y)
        margins = next(model.model_.networks.margins(model.encoder_.transform(X)))
        disagreement.append((margins if kind is NCLORFixed else logistic(margins)).var(axis=0).mean())
    assert disagreement == sorted(disagreement)
    assert disagreement[-1] > 5 * disagreement[0]


@pytest.mark.parametrize(("kind", "ranker"), [(NCLORFixed, NCLORFixedRanker), (NCLORAdaptive, NCLORAdaptiveRanker)])
def test_learns_rings_and_its_ranker_predicts_the_same(kind, ranker):
    X, y = rings(500, noise=0)
    model = kind(random_state=0).fit(X[:300], 3 * y[:300] - 2)
    assert model.score(X[300:], 3 * y[300:] - 2) > 0.82
    assert (ranker(**model.get_params()).fit(X[:300], 3 * y[:300] - 2).predict(X)[:, 0] == model.predict(X)).all()


def test_adaptive_thresholds_move_and_give_probabilities():
    X, y = rings()
    model = NCLORAdaptive(random_state=0).fit(X, y)
    probabilities = model.predict_proba(X)
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (model.predict(X) == probabilities.argmax(axis=1)).all()
    assert len(np.unique(model.model_.networks.free, axis=0)) == model.members


@both
def test_the_projection_and_its_thresholds_give_the_levels(kind):
    X, y = rings(noise=0.03)
    model = kind(random_state=0).fit(X, y)
    latent = model.transform(X)
    assert latent.shape == (300, 1) and (np.diff(model.thresholds_) > 0).all()
    assert ((latent > model.thresholds_).sum(axis=1) == model.predict(X)).mean() >= (1 if kind is NCLORFixed else 0.95)


@pytest.mark.parametrize("noise", [0.05, 0.3])
def test_fixed_thresholds_give_calibrated_probabilities(noise):
    X, y = rings(1500, noise)
    model = NCLORFixed(random_state=0).fit(X[:500], y[:500])
    probabilities = model.predict_proba(X[500:])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.max(axis=1).mean() == pytest.approx(np.mean(probabilities.argmax(axis=1) == y[500:]), abs=0.06)
    assert ((probabilities.cumsum(axis=1) < 0.5).sum(axis=1) == model.predict(X[500:])).all()


@both
def test_works_in_a_pipeline_a_search_and_a_pickle(kind):
    X, y = rings()
    pipeline = make_pipeline(MinMaxScaler(), kind(members=3, epochs=60, random_state=0))
    hidden = f"{kind.__name__.lower()}__hidden"
    search = GridSearchCV(pipeline, {hidden: np.array([1, 6])}, cv=2).fit(X, y)
    assert search.best_params_ == {hidden: 6}
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()


@both
def test_text_levels_follow_their_declared_order(kind):
    X = pd.DataFrame({"size": [*range(29), np.nan], "colour": ["red", "blue"] * 15})
    words = ["low"] * 10 + ["mid"] * 10 + ["high"] * 10
    with pytest.raises(InputError, match="need their order"):
        kind().fit(X, words)
    model = kind(random_state=0).fit(X, pd.Series(pd.Categorical(words, ["low", "mid", "unused", "high"], True)))
    assert model.classes_.tolist() == ["low", "mid", "high"]
    assert model.predict(X.iloc[[1, 15, 27]]).tolist() == ["low", "mid", "high"]


@both
def test_one_class_and_bad_parameters(kind):
    assert kind().fit([[0], [1]], [7, 7]).predict([[5]]).tolist() == [7]
    with pytest.raises(InputError, match="diversity=1"):
        kind(diversity=1).fit([[0], [1]], [1, 2])


@pytest.mark.parametrize("kind", [NCLORFixed, NCLORAdaptive])
def test_rows_without_a_level_are_left_out(kind):
    X, y = np.arange(30.0)[:, None], np.repeat([1.0, 2, 3], 10)
    known = np.arange(30) % 4 > 0
    with_gaps = kind(epochs=10, random_state=0).fit(X, np.where(known, y, np.nan))
    without = kind(epochs=10, random_state=0).fit(X[known], y[known])
    np.testing.assert_array_equal(with_gaps.predict_proba(X), without.predict_proba(X))

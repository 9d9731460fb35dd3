import pickle
import signal
import time

import numpy as np
import pandas as pd
import plain_network
import pytest
from generated import rankings, write_csv
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sgpnn_cli import PNN, SGPNN
from sgpnn_cli.datasets import catalogue
from sgpnn_cli.errors import InputError
from sgpnn_cli.models.sgpnn.activation import stairstep
from sgpnn_cli.models.sgpnn.lanes import whole_lanes
from sgpnn_cli.models.sgpnn.targets import output_targets
from sgpnn_cli.models.sgpnn.training import Trainer, dropout_mask, epoch_picks
from sgpnn_cli.rankings.forms import canonical, midranks, slices
from sgpnn_cli.rankings.metrics import evaluate, evaluate_subgroups, pooled

PAPER = {"coding": "paper"}


@pytest.mark.parametrize("edges", [2, 3, 5, 16, 17, 20, 60, 300])
def test_the_stairstep_equals_the_full_sum(edges):
    x = np.linspace(-15, 15, 4001)
    expected = plain_network.activation("stairstep", x, edges, 10)[0]
    np.testing.assert_allclose(stairstep(x, edges, 10), expected, atol=2e-5 + edges * 1e-6)


def plain_fit(model, inputs, Y, counts, source_of_input, source_of_head):
    """What `model.fit` should arrive at, from the same random draws."""
    sizes, b, hidden = model.fitted_.sizes, model.fitted_.state.boundary, model.hidden
    weight_rng, order_rng, dropout_rng = np.random.default_rng(model.random_state).spawn(3)
    weights = weight_rng.uniform(-0.5, 0.5, model.fitted_.state.weights.shape).astype(np.float32).astype(float)
    biases = weight_rng.uniform(-0.5, 0.5, len(weights)).astype(np.float32).astype(float)
    targets = [output_targets(Y[:, at], None, ties=False) for at in slices(sizes)]
    width = inputs.shape[1]
    rows = slices([width, *(units for size in sizes for units in [hidden] * (model.depth - 1) + [size])])
    picks = epoch_picks(counts, max(counts), order_rng)
    for _ in range(model.epochs):
        mask = np.ones(weights.shape)
        if model.dropout:
            mask[1:] = dropout_mask((len(weights), whole_lanes(hidden)), model.dropout, dropout_rng)[1:, :hidden]
        for chosen in next(picks).T:
            heads = [
                {
                    "layers": [
                        (weights[at], biases[at], mask[at]) for at in rows[1:][g * model.depth :][: model.depth]
                    ],
                    "n": size if size > 1 else 3,
                    "rate": np.broadcast_to(model.learning_rate, len(sizes))[g],
                    "target": targets[g][chosen[source_of_head[g]]],
                }
                for g, size in enumerate(sizes)
            ]
            x = inputs[chosen[source_of_input], np.arange(width)]
            plain_network.update(
                weights[:width], heads, x, b, model.activation, model.gradient == "exact", mask[:width]
            )
    weights[1:] *= 1 - model.dropout
    return weights, biases


def scaled(X, b):
    return np.column_stack([np.full(len(X), b), (2 * (X - X.min(0)) / np.ptp(X, axis=0) - 1) * b])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"learning_rate": (0.01, 0.002, 0.004)},
        {"dropout": 0.5},
        {"gradient": "exact"},
        {"depth": 3, "learning_rate": 1e-3},
        {"subgroups": (20, 1, 2)},
        {"subgroups": (3, 3, 3)},
        {"hidden": 130, "learning_rate": 1e-3},
        {"features": 21},  # enough for updates to wait
        {"features": 21, "dropout": 0.5},
        *({"activation": kind} for kind in ("sigmoid", "tanh", "relu", "linear")),
    ],
    ids=str,
)
def test_the_kernel_follows_the_equations_update_for_update(options):
    settings = {"subgroups": (5, 1, 3), "hidden": 19, "boundary": 10, "learning_rate": 0.005, "epochs": 2} | options
    features = settings.pop("features", 3)
    X, Y = rankings(rows=12, features=features, sizes=settings["subgroups"], ties=True, gaps=0.15, seed=3)
    colour = np.arange(12) % 3
    model = SGPNN(**settings, random_state=1).fit(
        pd.DataFrame(X).assign(colour=np.array(["blue", "green", "red"])[colour]), Y
    )
    inputs = np.hstack([scaled(X, 10), 10 * np.eye(3)[colour]])
    weights, biases = plain_fit(model, inputs, Y, [12], [0] * inputs.shape[1], [0] * 3)
    start = np.random.default_rng(1).spawn(1)[0].uniform(-0.5, 0.5, weights.shape)
    assert np.abs(weights - start).max() > 3e-3
    np.testing.assert_allclose(model.fitted_.state.weights, weights, atol=3e-5)
    np.testing.assert_allclose(model.fitted_.state.biases, biases, atol=3e-5)


def test_a_long_fit_with_dropout_keeps_its_best_epoch():
    X, Y = rankings(rows=100, features=10, sizes=(3,))
    settings = {"dropout": 0.5, "boundary": 20, "learning_rate": 0.5, "random_state": 0}
    model = PNN(epochs=1500, **settings).fit(X, Y)
    assert model.kept_epoch_ < model.n_epochs_
    assert evaluate(Y, model.predict(X))["rho"] > model.learning_curve_[-1, 0]
    np.testing.assert_array_equal(
        PNN(epochs=model.kept_epoch_, **settings).fit(X, Y).fitted_.state.weights, model.fitted_.state.weights
    )


@pytest.mark.parametrize(("params", "goal"), [({}, "tau"), ({"ties": True}, "tau_x"), (PAPER, "paper_rho")])
def test_the_compiled_training_score_is_the_metric(params, goal, monkeypatch):
    X, Y = rankings(sizes=(4, 3), ties=True, gaps=0.2 * (params == PAPER))
    scores, real = [], Trainer.score
    monkeypatch.setattr(Trainer, "score", lambda *given: scores.append(real(*given)) or scores[-1])
    model = SGPNN((4, 3), epochs=3, **params, random_state=0).fit(X, Y)
    assert scores == [pytest.approx(pooled(evaluate_subgroups(Y, model.predict(X), (4, 3), names=[goal]), goal))]


def test_ties_are_read_from_the_plateaus_also_where_the_data_has_none():
    X, Y = rankings(rows=200, sizes=(5,))
    tied, strict = (PNN(epochs=3, ties=ties, random_state=0).fit(X, Y) for ties in (True, False))
    np.testing.assert_array_equal(tied.fitted_.state.weights, strict.fitted_.state.weights)
    sums = strict.fitted_.state.costs(strict.fitted_.inputs(X).X)
    np.testing.assert_array_equal(tied.predict(X), canonical(stairstep(sums, 5, 10).round().clip(1)))
    assert (tied.predict(X).max(axis=1) < 5).any()


def test_the_papers_coding_learns_its_zeros_and_dense_ties():
    """The paper's two examples, and rows that rank one label or none."""
    wanted = np.array([[1, 2, 2, 3], [1, 2, 3, 0], [0, 1, 0, 0], [0, 0, 0, 0]])
    X, Y = np.tile(np.eye(4), (10, 1)), np.tile(np.where(wanted, wanted * 10, np.nan), (10, 1))
    model = PNN(**PAPER, random_state=0).fit(X, Y)
    np.testing.assert_array_equal(model.predict(np.eye(4)), wanted)
    assert model.n_epochs_ < model.epochs  # it stops once every output is on its target
    assert model.score(X, Y) == 1
    assert PNN(epochs=5, random_state=0).fit(X, Y).predict(X).min() == 1


def test_a_label_that_is_predicted_as_unranked_is_empty_in_the_table_and_last_in_the_score(sgpnn):
    pd.DataFrame({"x": [0, 1] * 20, "a": [None, 1] * 20, "b": [1, 2] * 20, "c": [2, 3] * 20}).to_csv(
        "d.csv", index=False
    )
    pd.DataFrame({"x": [0], "a": [1], "b": [2], "c": [3]}).to_csv("new.csv", index=False)
    sgpnn(
        "train", "d.csv", "--ranks", "a,b,c", "--features", "x", "--model", "pnn", "--set", "coding=paper", "--out", "m"
    )
    result = sgpnn("predict", "m", "new.csv")
    assert result.stdout.splitlines()[1] == ",1,2,b > c"
    assert "tau -0.333" in result.stderr


def test_a_shortlist_breaks_ties_only_after_they_are_scored(sgpnn):
    write_csv("d.csv", ties=True)
    sgpnn("train", "d.csv", "--ranks", "L*", "--model", "pnn", "--set", "ties=true", "--no-check", "--out", "m")
    whole, shortlist = (sgpnn("predict", "m", "d.csv", *top) for top in ((), ("--top", 2)))
    assert " = " in whole.stdout and "tau 0." in whole.stderr
    assert shortlist.stderr == whole.stderr


def test_complete_rankings_aim_at_their_midranks():
    Y = np.array([[1, 2, 3, 4], [1, 1, 2, 3], [np.nan, 2, 1, np.nan]])
    np.testing.assert_array_equal(output_targets(Y, None, ties=False)[:2], [[1, 2, 3, 4], [1.5, 1.5, 3, 4]])


@pytest.mark.parametrize(("labels", "ranked"), [(6, 2), (12, 2), (12, 3), (20, 4)])
def test_a_chain_of_partial_rankings_gives_the_whole_order(labels, ranked):
    rng = np.random.default_rng(0)
    order = rng.permutation(labels)
    X, Y = rng.normal(size=(300, 3)), np.full((300, labels), np.nan)
    for row, start in enumerate(rng.integers(labels - ranked + 1, size=300)):
        Y[row, order[start : start + ranked]] = np.arange(ranked) + 1
    predicted = PNN(random_state=0).fit(X, Y).predict(rng.normal(size=(100, 3)))
    assert evaluate(np.tile(order.argsort() + 1.0, (100, 1)), predicted)["tau"] > 0.97


def test_a_conjoint_fit_follows_the_equations():
    (X1, Y1), (X2, Y2) = rankings(rows=10, features=2, sizes=(3,)), rankings(rows=4, features=1, sizes=(2,), seed=5)
    model = SGPNN((3, 2), hidden=7, boundary=10, learning_rate=0.005, epochs=2, random_state=0)
    model.fit_conjoint([(X1, Y1), (X2, Y2)])
    cycle = np.arange(10) % 4
    inputs, Y = scaled(np.hstack([X1, X2[cycle]]), 10), np.hstack([Y1, Y2[cycle]])
    np.testing.assert_allclose(
        model.fitted_.state.weights, plain_fit(model, inputs, Y, [10, 4], [0, 0, 0, 1], [0, 1])[0], atol=3e-5
    )


def test_an_epoch_draws_each_source_evenly():
    large, small = next(epoch_picks([20, 6], 20, np.random.default_rng(0)))
    assert sorted(large) == list(range(20))
    assert set(np.bincount(small)) == {3, 4}


def test_it_learns_iris_with_the_constant_slope_and_not_with_the_exact_one():
    iris, folds = catalogue.load("iris"), KFold(5, shuffle=True, random_state=0)
    constant, exact = (
        cross_val_score(
            PNN(boundary=10, epochs=300, gradient=gradient, random_state=0), iris.X, iris.ranks, cv=folds
        ).mean()
        for gradient in ("constant", "exact")
    )
    assert constant > 0.94
    assert exact < constant - 0.1


def test_training_stops_when_rho_is_one():
    model = PNN(epochs=5000, random_state=0).fit([[0], [1]], [[1, 2, 3], [3, 2, 1]])
    assert model.curve_epochs_[-1] == model.n_epochs_ < 5000
    assert model.learning_curve_[-1, 0] == 1


def test_equal_orders_train_the_same_model():
    X, Y = rankings(gaps=0.3, ties=True)
    spellings = (Y, midranks(Y), np.nan_to_num(Y * 3))
    first, *others = (PNN(epochs=5, random_state=0).fit(X, spelling).fitted_.state.weights for spelling in spellings)
    assert all(np.array_equal(first, other) for other in others)


def test_pnn_is_sgpnn_with_one_subgroup_and_the_curve_does_not_change_it():
    X, Y = rankings()
    one, other = PNN(epochs=20, random_state=0), SGPNN(epochs=20, curve_points=20, random_state=0)
    np.testing.assert_array_equal(one.fit(X, Y).fitted_.state.weights, other.fit(X, Y).fitted_.state.weights)


def test_scikit_learn_tools_and_read_only_input():
    X, Y = rankings(sizes=(3, 1, 4))
    X.flags.writeable = Y.flags.writeable = False
    model = SGPNN(subgroups=(3, 1, 4), epochs=50, random_state=0)
    grid = {"sgpnn__learning_rate": np.array([1e-7, 0.02])}
    search = GridSearchCV(make_pipeline(StandardScaler(), clone(model)), grid, cv=2).fit(X, Y)
    assert search.best_params_ == {"sgpnn__learning_rate": 0.02}
    predicted = pickle.loads(pickle.dumps(search)).predict(X)
    np.testing.assert_array_equal(predicted, search.predict(X))
    assert predicted.dtype.kind == "i"
    assert (np.sort(predicted[:, 4:]) == [1, 2, 3, 4]).all()
    assert set(predicted[:, 3]) == {1, 2, 3}


@pytest.mark.parametrize("options", [{"epochs": 20_001}, {"dropout": 1}, {"learning_rate": [0.1, 0.1]}, {"hidden": 0}])
def test_bad_parameters_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        PNN(**options).fit(*rankings())


def test_the_written_out_boundary_gives_the_same_network():
    X, Y = rankings(sizes=(3, 5))
    params = {"epochs": 2, "random_state": 0}
    written_out = SGPNN.resolved_params(params, (3, 5))
    assert written_out["boundary"] == SGPNN((3, 5), **params).fit(X, Y).fitted_.state.boundary == 10
    assert SGPNN.resolved_params(params, (3, 1)) == params


def test_output_weights_are_those_of_each_subgroups_last_layer():
    model = SGPNN((3, 2), hidden=4, depth=2, epochs=1, random_state=0).fit(*rankings(sizes=(3, 2)))
    np.testing.assert_array_equal(model.output_weights_, model.fitted_.state.weights[[8, 9, 10, 15, 16]])


def test_divergence_is_an_error():
    with pytest.raises(FloatingPointError, match="diverged"):
        PNN(activation="linear", learning_rate=1e4, epochs=20, random_state=0).fit(*rankings())


def test_a_long_fit_answers_ctrl_c():
    X, Y = rankings(rows=20_000, features=50)
    PNN(epochs=1).fit(X[:9], Y[:9])
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    start = time.process_time()
    with pytest.raises(KeyboardInterrupt):
        PNN(hidden=2000, epochs=20_000).fit(X, Y)
    signal.signal(signal.SIGALRM, previous)
    assert time.process_time() - start < 10  # the whole fit would take hours

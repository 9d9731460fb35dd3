import pickle
import signal
import time
import zipfile

import numpy as np
import pandas as pd
import pytest
from simulated import delete_labels

from sgpnn_cli import load_model, metrics, read, train
from sgpnn_cli.errors import InputError
from sgpnn_cli.models.baselines.constant import Constant
from sgpnn_cli.models.plus import networks
from sgpnn_cli.models.plus.estimator import SGPNNPlus
from sgpnn_cli.rankings.forms import canonical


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
    assert abs(np.mean([np.nanmean(model.expected_tau(X)) - model.score(X, Y) for model in models])) < 0.05
    first, second = np.triu_indices(4, 1)
    P, happened = models[0].predict_pairwise(X)[:, first, second].ravel(), (Y[:, first] < Y[:, second]).ravel()
    assert np.abs(np.bincount((P * 9.99).astype(int), P - happened)).sum() / len(P) < 0.04


def test_a_row_does_not_depend_on_its_batch(model):
    X = mixed(150, seed=1)[0]
    for method in (model.predict, model.predict_pairwise, model.expected_tau):
        together = method(X)
        for rows in (slice(0, 1), slice(77, 78), slice(None, None, -3)):
            assert np.allclose(method(X[rows]), together[rows], atol=1e-4, equal_nan=True)  # BLAS rounds by position


def test_it_survives_pickling(model):
    X = mixed(20, seed=1)[0]
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict_pairwise(X), model.predict_pairwise(X), equal_nan=True)


def test_threads_do_not_change_the_result_and_input_stays_untouched():
    X, Y = curved(1600)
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
    expected = np.array([model.expected_tau(curved(50, seed=9)[0]) for model in models])
    assert 0 <= np.nan_to_num(expected).mean() < 0.5  # beside so few rows, a new one may count as far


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


def test_confidence_from_brief_trials_holds_for_the_final_members_on_many_rows():
    model = fast(*curved(11_000, noise=1))
    X, Y = curved(5000, noise=1, seed=1)
    assert np.nanmean(model.expected_tau(X)) == pytest.approx(model.score(X, Y), abs=0.04)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_long_fit_answers_an_interrupt(model, monkeypatch, n_jobs):
    monkeypatch.setattr(networks, "training_length", lambda rows, effort: (64, 2_000_000))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.monotonic()
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            fast(*curved(1600), n_jobs=n_jobs)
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


def test_rows_of_one_id_stay_together_in_the_inner_folds():
    def sample(rng):
        X = np.repeat(rng.normal(size=(60, 4)), 8, axis=0) + 0.01 * rng.normal(size=(480, 4))
        return X, np.repeat(canonical(rng.random((60, 4))), 8, axis=0)

    rng = np.random.default_rng(0)
    model = SGPNNPlus(random_state=0).fit(*sample(rng), groups=np.arange(480) // 8)
    assert abs(np.nanmean(model.expected_tau(sample(rng)[0]))) < 0.1


def test_weights_decide_between_rows_that_disagree():
    X, Y = curved(200)
    model = SGPNNPlus(fast=True, random_state=0)
    model.fit(np.vstack([X, X]), np.vstack([Y, 5 - Y]), sample_weight=np.repeat([1, 9], 200))
    assert model.score(*curved(300, seed=1)) < -0.6


def test_confidence_counts_only_the_pairs_that_a_top_list_orders():
    X, Y = curved(900, labels=50)
    Y = np.minimum(Y, 4)
    model = fast(X[:600], Y[:600])
    assert np.nanmean(model.expected_tau(X[600:])) == pytest.approx(model.score(X[600:], Y[600:]), abs=0.05)


@pytest.mark.parametrize("informative", [True, False])
def test_a_feature_with_many_categories(informative):
    rng = np.random.default_rng(0)
    codes = rng.integers(300, size=3500)
    Y = canonical(informative * rng.normal(size=(300, 4))[codes] + 0.3 * rng.normal(size=(3500, 4)))
    X = pd.DataFrame({"shop": [f"s{code}" for code in codes]})
    model = fast(X[:3000], Y[:3000])
    score = model.score(X[3000:], Y[3000:])
    assert score == pytest.approx(0.77 * informative, abs=0.08)
    assert np.nanmean(model.expected_tau(X[3000:])) == pytest.approx(score, abs=0.08)


def test_few_useful_columns_among_thousands():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2000))
    Y = canonical(X[:, :5] @ rng.normal(size=(5, 5)) + rng.normal(size=(400, 5)))
    assert fast(X[:100], Y[:100]).score(X[100:], Y[100:]) > 0.45


def gamble(rows, seed):
    """Label 0 usually wins by a little, and where x is positive it sometimes loses by a lot."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    S = np.array([3.0, 2.0, 1.0, 0.0, -1.0, -2.0]) + 0.1 * rng.normal(size=(rows, 6))
    S[:, 0] -= 100 * ((X[:, 0] > 0) & (rng.random(rows) < 0.35))
    return X, S


def test_the_sizes_of_scores_decide_the_first_pick():
    (X, S), (new, truth) = gamble(600, 0), gamble(2000, 1)
    by_scores, by_ranks = SGPNNPlus(target="scores", random_state=0).fit(X, S), fast(X, canonical(-S))
    assert metrics.regret(truth, by_scores.predict(new)) < 0.4 * metrics.regret(truth, by_ranks.predict(new))
    expected = by_scores.predict_scores(new)
    assert expected[new[:, 0] > 0.3].mean(axis=0) == pytest.approx([-32, 2, 1, 0, -1, -2], abs=8)
    assert by_scores.predict_first(new).mean(axis=0)[:2] == pytest.approx([0.825, 0.175], abs=0.05)


def test_without_useful_features_a_quick_algorithm_among_slow_ones_keeps_its_mean_time():
    rng = np.random.default_rng(0)
    times = rng.lognormal(size=(120, 1)) * rng.lognormal(size=(120, 4)) * [3, 20, 600, 4000]
    model = SGPNNPlus(target="scores", random_state=0).fit(np.zeros((120, 1)), -times)
    assert -model.predict_scores(np.zeros((1, 1)))[0] == pytest.approx(times.mean(axis=0), rel=0.01)


@pytest.mark.parametrize("gaps", [0, 1, 800])
def test_empty_cells_do_not_hide_a_rows_level_of_scores(gaps):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 2))
    S = 5 * X[:, :1] + X[:, 1:] * np.arange(4) + rng.normal(size=(700, 4))
    known = S[:500].copy()
    known.flat[rng.permutation(known.size)[:gaps]] = np.nan
    model = SGPNNPlus(target="scores", fast=True, random_state=0).fit(X[:500], known)
    assert np.std(model.predict_scores(X[500:]) - S[500:]) < 2  # 5 without the level


@pytest.mark.parametrize("fast", [False, True])
def test_short_tasks_beside_long_ones_keep_their_times_where_labels_have_features(fast):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random(400) < 0.15, rng.normal(size=400)])
    times = (1 + 30 * X[:, :1]) * rng.uniform(0.2, 1, (400, 6)) * np.arange(1, 7)
    model = SGPNNPlus(target="scores", fast=fast, random_state=0)
    model.fit(X[:250], -times[:250], label_features=np.arange(6.0)[:, None])
    short = 250 + np.flatnonzero(X[250:, 0] == 0)
    assert -model.predict_scores(X[short]).mean(axis=0) == pytest.approx(times[short].mean(axis=0), rel=0.35)


def test_many_weak_features_predict_a_rows_level_of_scores_among_thousands_of_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 150))
    level = X.sum(axis=1) / np.sqrt(150)
    S = level[:, None] + rng.normal(size=(4000, 3))
    model = SGPNNPlus(target="scores", random_state=0).fit(X[:3500], S[:3500])
    assert np.corrcoef(model.predict_scores(X[3500:]).mean(axis=1), level[3500:])[0, 1] > 0.8


@pytest.mark.parametrize("counted", [False, True])
def test_a_label_that_is_first_or_last_gets_its_share_of_first_places_as_its_chance(counted):
    rng = np.random.default_rng(0)
    costs = rng.gumbel(size=(4000, 5)) + np.array([0, 0, 0.3, 0.6, 0.6])
    costs[:, 4] = np.where(rng.random(4000) < 0.25, -9, 9)
    Y = canonical(costs)
    rows, weights = np.unique(Y, axis=0, return_counts=True) if counted else (Y, None)
    model = SGPNNPlus(random_state=0).fit(np.zeros((len(rows), 1)), rows, sample_weight=weights)
    assert model.predict_first(np.zeros((1, 1)))[0] == pytest.approx((Y == 1).mean(axis=0), abs=0.02)


@pytest.mark.parametrize("disguise", ["ranks", "scales"])
def test_scores_without_useful_sizes_do_no_harm(disguise):
    (X, Y), test = curved(300), curved(1000, seed=1)
    S = -Y * (10 ** np.random.default_rng(0).uniform(-3, 3, (300, 1)) if disguise == "scales" else 1)
    scored = SGPNNPlus(target="scores", random_state=0).fit(X, S)
    plain = SGPNNPlus(random_state=0).fit(X, Y)
    assert metrics.tau(test[1], scored.predict(test[0])) > plain.score(*test) - 0.015


def test_the_chances_of_being_first_are_calibrated():
    X, Y = curved(5000, labels=6, noise=1, seed=1)
    chances = SGPNNPlus(random_state=0).fit(*curved(600, labels=6, noise=1)).predict_first(X)
    assert np.allclose(chances.sum(axis=1), 1)
    assert chances.max(axis=1).mean() == pytest.approx(
        np.mean(Y[np.arange(5000), chances.argmax(axis=1)] == 1), abs=0.03
    )


def described(rows, seed):
    """Scores that follow from a row's and a label's features together."""
    Z, rng = np.random.default_rng(5).normal(size=(24, 2)), np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    return X, X[:, :1] * Z[:, 0] + Z[:, 1] + 0.1 * rng.normal(size=(rows, 24)), Z


def test_a_label_that_no_row_ranks_is_placed_by_its_features():
    (X, S, Z), (new, truth, _) = described(80, 0), described(200, 1)
    S[:, ::3] = np.nan
    ranks = SGPNNPlus(target="scores", random_state=0).fit(X, S, label_features=Z).predict(new)
    assert metrics.tau(canonical(-truth[:, ::3]), ranks[:, ::3]) > 0.7


def test_one_score_a_row_is_enough():
    (X, S, Z), (new, truth, _) = described(300, 0), described(200, 1)
    S[np.arange(24) != np.arange(300)[:, None] % 24] = np.nan
    assert SGPNNPlus(target="scores", random_state=0).fit(X, S, label_features=Z).score(new, truth) > 0.6


def test_a_line_feature_is_learnt_from_few_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(330, 12))).add_prefix("x")
    Y = canonical(X.to_numpy()[:, :10] + 0.3 * rng.normal(size=(330, 10)))
    model = SGPNNPlus(random_state=0).fit(X[:30], Y[:30], line_features={"price": list(X)[:10]})
    assert model.score(X[30:], Y[30:]) > 0.76


def test_ties_are_learnt_and_cost_nothing_where_there_are_none():
    (X, Y), (new, truth) = curved(400, labels=5), curved(500, labels=5, seed=1)
    tied = fast(X, np.minimum(Y, 3), ties=True).predict(new)
    assert metrics.tau_x(np.minimum(truth, 3), tied) > 0.75
    assert np.array_equal(fast(X, Y, ties=True).predict(new), fast(X, Y).predict(new))
    with pytest.raises(InputError, match="up to 100 labels"):
        fast(*curved(10, labels=101), ties=True)


def test_the_model_file_holds_no_training_row(tmp_path):
    """No stored series of numbers follows a column row by row, and next to no stored number is one of its values."""
    X, Y = curved(200, noise=1)
    table = pd.DataFrame(X * [12, 9000, 500, 1] + [45, 50_000, 2000, 0], columns=["age", "salary", "debt", "x"])
    train(read(table.join(pd.DataFrame(Y, columns=list("abcd"))), ranks=list("abcd"))).save(tmp_path / "model")
    scaled = load_model(tmp_path / "model").parts[0].inputs(table).X
    with zipfile.ZipFile(tmp_path / "model") as archive:
        arrays = [np.load(archive.open(name)) for name in archive.namelist() if name.endswith(".npy")]
    assert len(arrays) > 20 and not any(len(table) in array.shape for array in arrays)
    stored = np.concatenate([array.ravel() for array in arrays if array.dtype.kind == "f"], dtype=np.float32)
    for values in (scaled, table.to_numpy(np.float32)):
        assert np.isin(values, stored).mean() < 0.02


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(30))
def test_any_odd_table_gives_valid_outputs(seed):
    rng = np.random.default_rng(seed)
    rows, labels, features = (rng.choice(sizes) for sizes in ([1, 2, 5, 30, 150], [2, 3, 20, 45], [0, 1, 4]))
    X = pd.DataFrame(rng.normal(size=(rows, features + labels)).round(rng.choice([0, 3]))).add_prefix("x")
    lines = {"price": list(X)[features:]} if rng.random() < 0.3 else None
    X = X if lines else X.iloc[:, :features]
    if rng.random() < 0.3:
        X = X.assign(shop=[f"s{code}" for code in rng.integers(100, size=rows)])
    S = rng.standard_cauchy((rows, labels)).round(rng.choice([0, 3])) * 10.0 ** rng.choice([-30, 0, 30])
    S[rng.random(S.shape) < rng.choice([0, 0.5, 0.9])] = np.nan
    target = str(rng.choice(["ranks", "scores"]))
    model = SGPNNPlus(fast=seed % 2 == 0, target=target, ties=labels < 20 and seed % 3 == 0, random_state=0).fit(
        X,
        S if target == "scores" else canonical(-S),
        sample_weight=10 ** rng.uniform(-4, 4, rows) if rng.random() < 0.3 else None,
        groups=rng.integers(rng.choice([1, 2, 10]), size=rows) if rng.random() < 0.3 else None,
        label_features=rng.normal(size=(labels, 2)) if rng.random() < 0.3 else None,
        line_features=lines,
    )
    ranks, P = model.predict(X), model.predict_pairwise(X)
    assert np.array_equal(ranks, canonical(ranks.astype(float))) and (model.ties or (ranks.max(axis=1) == labels).all())
    assert np.allclose(P + P.transpose(0, 2, 1), 1) and (P >= 0).all()
    assert np.allclose(model.predict_first(X).sum(axis=1), 1)
    assert not (np.abs(model.expected_tau(X)) > 1).any()


def test_five_near_equal_rows_of_an_id_do_as_well_as_one():
    losses = []
    for seed in range(3):
        (X, Y), test, ids = curved(80, noise=2, seed=seed), curved(2000, noise=2, seed=9), np.arange(400) // 5
        repeated = X[ids] + 0.01 * np.random.default_rng(0).normal(size=(400, 4))
        one, five = SGPNNPlus(random_state=0).fit(X, Y), SGPNNPlus(random_state=0).fit(repeated, Y[ids], groups=ids)
        losses.append(one.score(*test) - five.score(*test))
    assert np.mean(losses) < 0.01

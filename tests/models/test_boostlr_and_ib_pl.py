"""`boostlr` and `ib-pl` against plain computations. The tests of all baselines cover the rest."""

import choix
import numpy as np
import pytest
from generated import dataset, rankings
from scipy.stats import kendalltau
from simulated import delete_labels

from sgpnn_cli import IBPL, BoostLR, InputError, RankingTree, load_model, train
from sgpnn_cli.models.baselines import local_worths
from sgpnn_cli.models.registry import METHODS
from sgpnn_cli.rankings.forms import permutation


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_the_local_worths_converge_to_those_of_choix(gaps, monkeypatch):
    monkeypatch.setattr(local_worths, "_STEPS", 500)
    monkeypatch.setattr(local_worths, "_PRIOR", 1e-9)
    rng = np.random.default_rng(0)
    ranks = delete_labels(permutation(np.arange(4) / 2 - rng.gumbel(size=(120, 4))), gaps, rng).reshape(3, 40, 4)
    for neighbours, found in zip(ranks, local_worths.log_worths(ranks, np.full((3, 40), 1 / 40)), strict=True):
        orders = [np.argsort(row)[: np.isfinite(row).sum()] for row in neighbours]
        np.testing.assert_allclose(found - found.mean(), choix.ilsr_rankings(4, orders), atol=1e-4)


def test_ib_pl_ranks_by_worths_where_the_borda_count_differs():
    """`a` is first or last. Its mean rank is better than that of `b`, but a last place loses three stages."""
    orders = [[0, 1, 2, 3]] * 7 + [[1, 2, 3, 0], [2, 1, 3, 0]] + [[2, 3, 1, 0]] * 2
    Y = np.argsort(orders, axis=1) + 1
    expected = permutation(-choix.ilsr_rankings(4, orders)[None])
    assert (expected != permutation(Y.mean(axis=0)[None])).any()
    assert (IBPL(11, "uniform").fit(np.arange(11)[:, None], Y).predict([[5]]) == expected).all()


def test_an_ib_pl_prediction_does_not_depend_on_the_other_rows():
    X, Y = rankings(rows=200, sizes=(6,), gaps=0.4, ties=True)
    model = IBPL().fit(X[:150], Y[:150])
    np.testing.assert_array_equal(model.predict(X[150:]), np.vstack([model.predict(row[None]) for row in X[150:]]))


def test_the_votes_and_the_prediction_follow_adaboost_r2():
    X, Y = rankings(rows=80, sizes=(5,))
    model = BoostLR(base_params={"min_leaf": 5}, rounds=6, random_state=0).fit(X, Y)
    state, inputs = model.fitted_.state, model.fitted_.inputs(X)
    assert len(state.members) == 6
    chances, borda = np.full(80, 1 / 80), 0
    for member, vote in zip(state.members, state.weights, strict=True):
        ranks = permutation(member.costs(inputs.X))
        losses = np.array([1 - kendalltau(*pair).statistic for pair in zip(Y, ranks, strict=True)])
        losses /= losses.max()
        beta = chances @ losses / (1 - chances @ losses)
        assert vote == pytest.approx(np.log(1 / beta))
        chances *= beta ** (1 - losses)
        chances /= chances.sum()
        borda += vote * ranks
    np.testing.assert_array_equal(model.predict(X), permutation(borda))


def test_boosting_beats_its_base():
    X, Y = rankings(rows=600, sizes=(5,))
    boosted, alone = (
        model.fit(X[:300], Y[:300]).score(X[300:], Y[300:])
        for model in (BoostLR(random_state=0), RankingTree(random_state=0))
    )
    assert boosted > alone + 0.03


@pytest.mark.parametrize("base", ["constant", "pnn", "plackett-luce", "sgpnn-plus", "nclor-ft", "ib-pl"])
def test_any_method_can_be_boosted_and_saved(base, tmp_path):
    data = dataset(sizes=(4, 1), gaps=0.2, ties=True)
    model = train(data, "boostlr", base=base, base_params=METHODS[base].quick, rounds=2)
    model.save(tmp_path / "model")
    assert load_model(tmp_path / "model").predict(data).equals(model.predict(data))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"base": "pnn", "base_params": {"coding": "paper"}}, "no rank to vote with"),
        ({"base": "tre"}, "Did you mean 'tree'"),
        ({"base_params": {"leaf": 1}}, "base_params is not valid"),
        ({"base_params": {"min_leaf": 0}}, "min_leaf=0 is not valid"),
    ],
)
def test_a_mistake_in_the_base_is_named(params, message):
    with pytest.raises(InputError, match=message):
        BoostLR(**params).check_params()

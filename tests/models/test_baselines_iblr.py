import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from simulated import delete_labels

from sgpnn_cli.models.baselines.iblr import IBLR
from sgpnn_cli.models.baselines.mallows import centres
from sgpnn_cli.models.baselines.neighbours import NeighbourIndex
from sgpnn_cli.models.baselines.targets import centred_ranks
from sgpnn_cli.rankings.forms import midranks, permutation, ranked_count


@given(st.integers(0, 999), st.integers(1, 900), st.integers(1, 6), st.integers(1, 150))
def test_neighbours_equal_a_full_sort_ties_included(seed, rows, features, k):
    rng = np.random.default_rng(seed)
    X, queries, k = rng.integers(8, size=(rows, features)), rng.integers(-2, 10, size=(9, features)), min(k, rows)
    distances, found = NeighbourIndex.build(X).query(queries, k)
    everything = cdist(queries, X)
    assert (found == np.argsort(everything, axis=1, kind="stable")[:, :k]).all()
    np.testing.assert_allclose(distances, np.sort(everything, axis=1)[:, :k], rtol=1e-6)


def naive_extension(ranks, centre):
    known = ~np.isnan(ranks)
    gaps = np.arange(known.sum() + 1) + 0.5
    completed = ranks.copy()
    for label in np.flatnonzero(~known):
        errors = [((ranks[known] < gap) != (centre[known] < centre[label])).sum() for gap in gaps]
        completed[label] = gaps[np.argmin(errors)] + centre[label] / 100
    return completed


@given(st.integers(0, 9999), st.integers(2, 7), st.sampled_from([0, 0.3, 0.6]))
def test_the_mallows_centre_equals_a_naive_one(seed, labels, rate):
    rng = np.random.default_rng(seed)
    ranks = delete_labels(rng.integers(labels, size=(6, labels)).astype(float), rate, rng)
    weights, borda = rng.integers(1, 1000, 6).astype(float), np.nan_to_num(centred_ranks(ranks) * 64).round()
    centre = permutation((weights @ borda)[None])[0]
    for _ in range(100 if np.isnan(ranks).any() else 0):
        completed = np.array([naive_extension(row, centre) for row in ranks])
        previous, centre = centre, permutation((weights @ midranks(completed))[None])[0]
        if (previous == centre).all():
            break
    assert (permutation(centres(ranks, borda, np.arange(6)[None], weights[None]))[0] == centre).all()


def test_noise_raises_the_chosen_k():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    costs = np.sin(3 * X @ rng.normal(size=(2, 5)))
    clean, noisy = permutation(costs), permutation(X @ rng.normal(size=(2, 5)) + rng.normal(0, 3, costs.shape))
    assert IBLR().fit(X, clean).neighbours_ <= 7
    assert IBLR().fit(X, noisy).neighbours_ >= 30


@pytest.mark.parametrize(("rate", "share"), [(0, 0.99), (0.3, 0.97), (0.6, 0.7)])
def test_iblr_agrees_with_scikit_lr(rate, share):
    """With gaps the two start from different guesses, so they may end at different centres."""
    peer = pytest.importorskip("sklr.neighbors", reason="needs scikit-lr 0.3, on Python 3.13")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 4))
    Y = delete_labels(permutation(X @ rng.normal(size=(4, 6)) + rng.normal(size=(700, 6)))[:500], rate, rng)
    Y[ranked_count(Y) < 2] = np.arange(1, 7)
    model = IBLR(neighbours=10, scaling="standard").fit(X[:500], Y)
    ours, X = model.predict(X[500:]), model.fitted_.inputs(X).X.astype(float)
    theirs = peer.KNeighborsLabelRanker(10, weights="dudani").fit(X[:500], Y).predict(X[500:])
    assert (ours == theirs).all(axis=1).mean() >= share

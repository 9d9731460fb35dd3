from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from simulated import draw

from sgpnn_cli.stats.likelihood import Likelihood


def by_enumeration(ranks, log_worths):
    """The log of the summed probability of every strict order that agrees with the ranks."""
    worths = np.exp(log_worths)
    orders = (list(order) for order in permutations(np.flatnonzero(~np.isnan(ranks))))
    agreeing = [order for order in orders if (np.diff(ranks[order]) >= 0).all()]
    return np.log(sum(np.prod(worths[order] / worths[order][::-1].cumsum()[::-1]) for order in agreeing))


def untidy(seed, rows=12, labels=6):
    rng = np.random.default_rng(seed)
    ranks = np.where(rng.random((rows, labels)) < 0.25, np.nan, rng.integers(1, 5, (rows, labels)))
    return ranks, rng.normal(0, 2, ranks.shape), rng.uniform(0.5, 3, rows)


@pytest.mark.parametrize("seed", range(5))
def test_ties_gaps_and_weights_match_the_sum_over_all_orders(seed):
    ranks, log_worths, weights = untidy(seed)
    likelihood = Likelihood.of_table(ranks, [6], weights)
    value = likelihood.evaluate(log_worths[likelihood.rows, likelihood.labels])[0]
    assert value == pytest.approx(weights @ list(map(by_enumeration, ranks, log_worths)), abs=1e-3 * weights.sum())


@pytest.mark.parametrize("widths", [[6], [2, 4], [60]])
def test_the_slopes_are_the_derivatives(widths):
    ranks, log_worths, weights = untidy(1, 5, sum(widths))
    likelihood = Likelihood.of_table(ranks, widths, weights)
    cells = log_worths[likelihood.rows, likelihood.labels]
    numeric = approx_fprime(cells, lambda values: likelihood.evaluate(values)[0], 1e-6)
    np.testing.assert_allclose(likelihood.evaluate(cells)[1] * likelihood.weights, numeric, atol=1e-4)


@pytest.mark.parametrize("size", [2, 30, 400])
def test_a_large_tie_of_equal_labels_has_its_exact_probability(size):
    likelihood = Likelihood.of_table(np.array([[1.0] * size + [2.0]]), [size + 1])
    assert np.exp(likelihood.evaluate(np.zeros(size + 1))[0]) == pytest.approx(1 / (size + 1), rel=0.01)


@pytest.mark.filterwarnings("error")
def test_extreme_worths_stay_finite():
    likelihood = Likelihood.of_table(np.array([[1.0, 2, 2, 3], [3, 2, 2, 1]]), [4])
    value, slopes = likelihood.evaluate(np.array([5000.0, 0, -900, -5000])[likelihood.labels])
    assert np.isfinite(value) and np.isfinite(slopes).all()


def test_worths_are_those_of_choix():
    choix = pytest.importorskip("choix")
    rng = np.random.default_rng(0)
    ranks = np.where(rng.random((150, 12)) < 0.6, np.nan, draw(np.tile(np.linspace(-3, 3, 12), (150, 1)), rng))
    orderings = [row.argsort()[: (~np.isnan(row)).sum()].tolist() for row in ranks]
    expected = choix.ilsr_rankings(12, [order for order in orderings if len(order) > 1], max_iter=1000)
    np.testing.assert_allclose(Likelihood.of_table(ranks, [12]).worths(), expected - expected.mean(), atol=1e-4)


def test_only_labels_that_beat_each_other_share_a_component():
    nan = np.nan
    ranks = np.array([[1, 2, 3, nan, nan], [2, 1, 3, nan, nan], [nan, nan, nan, 1, 2], [nan, nan, 1, 1, nan]])
    likelihood = Likelihood.of_table(ranks, [5])
    strong, weak = likelihood.components("strong"), likelihood.components("weak")
    assert strong[0] == strong[1] and len(set(strong)) == 4
    assert weak[0] == weak[1] == weak[2] != weak[3] == weak[4]
    worths = likelihood.worths()
    assert np.abs(worths).max() < 5 and worths[1] > worths[2] and worths[3] > worths[4]

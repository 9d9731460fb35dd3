"""The mathematics, against naive versions."""

import numpy as np
import pytest

from sgpnn_cli.models.random_effects.design import Design, DesignRows
from sgpnn_cli.models.random_effects.evidence import Answers
from sgpnn_cli.models.random_effects.gaussians import Evidence, Gaussian, posteriors
from sgpnn_cli.models.random_effects.scale import QuantileScale
from sgpnn_cli.rankings.offers import Offer

nan = np.nan


def answers_of(ranks):
    """One id's rankings, with a base of 0 and a coefficient for each label."""
    ranks = np.array(ranks, float)
    rows, labels = ranks.shape
    design = Design((labels,), (False,), [None], np.zeros(1, int), np.eye(labels + 1, k=1), np.zeros((0, labels + 1)))
    zeros = np.zeros(ranks.size)
    return Answers(
        DesignRows(design, Offer((labels,), rows), zeros, zeros), ranks.ravel(), zeros + nan, np.zeros(rows, int)
    )


def slope_at(ranks, utilities):
    around = Gaussian(np.append(1, utilities)[None], np.eye(len(utilities) + 1)[None])
    evidence = answers_of(ranks).evidence(around, np.ones(1), np.zeros((len(utilities) + 1, 1)))
    assert np.linalg.eigvalsh(evidence.precision[0]).min() > -1e-9
    return (evidence.slope[0] - evidence.precision[0] @ around.mean[0])[1:]


def log_likelihood(ranks, utilities):
    """Of draws × labels of utilities, for rankings that tie only their last labels."""
    total = 0
    for row in np.array(ranks, float):
        for label in np.flatnonzero(row < np.nanmax(row)):
            total += utilities[:, label] - np.logaddexp.reduce(utilities[:, row >= row[label]], axis=1)
    return total


def test_a_worst_pick_is_a_pick_among_the_rest_by_negated_utilities():
    at = np.random.default_rng(0).normal(size=4)
    expected = slope_at([[2, 2, 1, 2]], at) - slope_at([[2, 1, nan, 2]], -at)
    assert slope_at([[2, 3, 1, 2]], at) == pytest.approx(expected)


@pytest.mark.parametrize("labels", [4, 40])
def test_the_slope_is_that_of_the_plackett_luce_likelihood(labels):
    rng = np.random.default_rng(0)
    ranks = np.minimum(rng.random((3, labels)).argsort() + 1.0, [[2], [3], [labels]])
    ranks[2, 0] = nan
    at, step = rng.normal(size=labels), 1e-5 * np.eye(labels)
    expected = (log_likelihood(ranks, at + step) - log_likelihood(ranks, at - step)) / 2e-5
    assert slope_at(ranks, at) == pytest.approx(expected, abs=1e-6)


def test_the_posterior_of_picks_is_near_the_exact_one():
    ranks = [[1, 2, 2, 2], [2, nan, 1, 3], [1, 2, 3, 3], [nan, 2, nan, 1]]
    prior = Gaussian(np.eye(5)[0], 2 * np.eye(5))
    found = answers_of(ranks).posteriors(np.zeros(1, int), prior, None, np.ones(1), [0.7, 0.6, 0.5, 0.4, 0.3, 0.25]).ids
    draws = np.sqrt(2) * np.random.default_rng(0).normal(size=(100_000, 4))
    weights = np.exp(log_likelihood(ranks, draws))
    assert found.mean[0, 1:] == pytest.approx(np.average(draws, 0, weights), abs=0.1)
    assert found.covariance[0, 1:, 1:] == pytest.approx(np.cov(draws.T, aweights=weights), abs=0.15)


def test_two_levels_agree_with_one_joint_gaussian():
    rng = np.random.default_rng(0)
    between, within, *precisions = (root @ root.T for root in rng.normal(size=(5, 2, 2)))
    mean, slopes = rng.normal(size=2), rng.normal(size=(3, 2))
    levels = posteriors(Evidence(slopes, np.array(precisions)), np.array([0, 1, 0]), Gaussian(mean, between), within)

    zero, one = np.zeros((2, 2)), np.eye(2)
    prior_precision = np.linalg.inv(np.block([[between, zero, zero], [zero, within, zero], [zero, zero, within]]))
    first, last = np.hstack([one, one, zero]), np.hstack([one, zero, one])  # id 0's two units
    covariance = np.linalg.inv(prior_precision + first.T @ precisions[0] @ first + last.T @ precisions[2] @ last)
    joint = covariance @ (prior_precision[:, :2] @ mean + first.T @ slopes[0] + last.T @ slopes[2])
    for found, part in [(levels.ids, np.eye(6)[:2]), (levels.offsets, np.eye(6)[2:4]), (levels.units, first)]:
        assert found.mean[0] == pytest.approx(part @ joint)
        assert found.covariance[0] == pytest.approx(part @ covariance @ part.T)


def test_a_scale_returns_scores_and_never_leaves_their_range():
    scores = np.minimum(np.random.default_rng(0).lognormal(size=1000), 3)  # with time-outs
    scale = QuantileScale.of(scores)
    assert scale.to_score(scale.to_normal(scores)) == pytest.approx(scores, abs=0.05)
    assert scale.expected(np.array([-50.0, 50]), np.ones(2)) == pytest.approx([scores.min(), 3])

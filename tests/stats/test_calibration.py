import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.stats.calibration import fit_first_factors


@pytest.mark.parametrize("levels", [2, 1000], ids=["ties", "strict"])
def test_first_factors_maximise_the_posterior_of_shared_wins(levels):
    rng = np.random.default_rng(0)
    predictors, weights, mean = rng.normal(size=(200, 5, 2)), rng.uniform(0.5, 2, 200), np.array([1.0, 0.0])
    costs = np.round(levels * np.tanh(rng.normal(size=(200, 5)) - predictors @ [0.5, 1]))
    costs[:, 1:][rng.random((200, 4)) < 0.4] = np.nan
    ranks = canonical(costs)
    wins = weights[:, None] * (ranks == 1) / (ranks == 1).sum(axis=1, keepdims=True).clip(1)

    def loss(factors):
        log_chances = log_softmax(np.where(np.isnan(ranks), -1e9, predictors @ factors), axis=1)
        return 4 * np.square(factors - mean).sum() / 2 - (wins * log_chances).sum()

    found = fit_first_factors(Offer([5], 200), predictors.reshape(-1, 2), ranks.ravel(), weights, mean, precision=4)
    assert found == pytest.approx(minimize(loss, mean).x, abs=1e-3)


def test_thousands_of_rows_in_which_all_labels_tie_bring_the_factor_to_zero():
    predictors = np.tile(np.linspace(10, -10, 30)[:, None], (5000, 1))
    found = fit_first_factors(Offer([30], 5000), predictors, np.ones(5000 * 30), np.ones(5000), np.ones(1), precision=4)
    assert found == pytest.approx([0], abs=1e-3)

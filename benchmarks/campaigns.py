"""Campaigns on plates: try the top pick on a new substrate, add its yield to the history, and repeat.

python benchmarks/campaigns.py [--train-rows N] [--seeds N] [PLATE...]

The regret is how far the best result after so many tries falls short of the row's best, in percent of the plate's best.
The static shortlist never looks at the results. The peer is a multivariate normal with expected improvement.
The coverage is that of the 90% intervals, without a history and after one random result, with its range over labels.
The last table sets the chance that an untried label is the best beside how often one was, after each of five tries.
"""

import argparse

import numpy as np
import pandas as pd
from history_tables import predicted_tables
from real_splits import splits
from scipy.stats import norm
from threadpoolctl import threadpool_limits

from sgpnn_cli import SGPNNPlus
from sgpnn_cli.rankings.forms import canonical, first_place_shares

PLATES = ["deoxyf", "aryl-scope-ligand", "cn-processed", "amidation", "merck-cn", "suzuki"]
TRIES, FOLDS = (3, 5), 5
DIAGONAL_SHARE = 0.2  # of the peer's covariance, which few rows would leave singular


def predicted(fitted, test, tried, wanted):
    known = np.where(tried, test.raw_scores, np.nan)
    return predicted_tables(fitted, test.X, wanted, None, canonical(-known), known, known)


def expected_improvements(train, truth, tried):
    table = pd.DataFrame(train.raw_scores)
    table = table.fillna(table.mean()).fillna(0)
    mean, covariance = table.mean().to_numpy(), table.cov().to_numpy()
    covariance = (1 - DIAGONAL_SHARE) * covariance + DIAGONAL_SHARE * covariance.diagonal().mean() * np.eye(len(mean))
    if not tried.any():
        return np.tile(mean, (len(truth), 1))
    gains = []
    for scores, known in zip(truth, tried, strict=True):
        weights = np.linalg.solve(covariance[np.ix_(known, known)], covariance[known])
        lead = mean + (scores - mean)[known] @ weights - scores[known].max()
        deviation = np.sqrt(np.maximum(covariance.diagonal() - (covariance[known] * weights).sum(axis=0), 1e-9))
        gains.append(lead * norm.cdf(lead / deviation) + deviation * norm.pdf(lead / deviation))
    return np.array(gains)


def campaign(truth, costs_after):
    """Tries × rows × labels: what has been tried so far. Each try is the untried label of the lowest cost."""
    tried, steps = np.zeros(truth.shape, bool), []
    for _ in range(max(TRIES)):
        costs = np.where(tried | np.isnan(truth), np.inf, costs_after(tried))
        tried[np.arange(len(truth)), costs.argmin(axis=1)] = True
        steps.append(tried.copy())
    return np.array(steps)


def regrets(truth, steps):
    """Rows × `TRIES`, for the steps of a `campaign`."""
    best_found = np.nanmax(np.where(steps[np.array(TRIES) - 1], truth, np.nan), axis=2)
    return (np.nanmax(truth, axis=1) - best_found).T


def untried_chances(fitted, test, steps):
    """Pairs of the stated chance that an untried label is the best, and the share of the win that those had."""
    wins, pairs = first_place_shares(canonical(-test.raw_scores)), []
    for tried in steps:
        stated = predicted(fitted, test, tried, {"first"}).first
        pairs.append(np.nansum([stated, wins], axis=2, where=~tried).T)
    return np.vstack(pairs)


def fold_results(train, test, rng):
    """Each policy's regrets, and whether each interval covers, as rows × labels with NaN where that is not judged."""
    model = SGPNNPlus(target="scores", random_state=0)
    fitted = model.fit(train.X, train.raw_scores, groups=train.groups, label_features=train.label_features).fitted_
    truth, static = test.raw_scores, model.predict(test.X)
    policies = {
        "static": lambda tried: static,
        "history": lambda tried: predicted(fitted, test, tried, {"costs"}).ranks,
        "normal": lambda tried: -expected_improvements(train, truth, tried),
    }
    campaigns = {name: campaign(truth, costs_after) for name, costs_after in policies.items()}
    results = {name: regrets(truth, steps) for name, steps in campaigns.items()}
    results["untried"] = untried_chances(fitted, test, campaigns["history"])
    for count in (0, 1):
        tried = np.where(np.isnan(truth), 2, rng.random(truth.shape)).argsort(axis=1).argsort(axis=1) < count
        low, high = np.moveaxis(predicted(fitted, test, tried, {"interval"}).interval, 2, 0)
        results[count] = np.where(tried | np.isnan(truth), np.nan, (low <= truth) & (truth <= high))
    return results


def plate_figures(case, seeds):
    rng = np.random.default_rng(0)
    pairs = [pair for seed in range(seeds) for pair in splits(case, seed, FOLDS)]
    folds = [fold_results(train, test, rng) for train, test in pairs]
    found = {name: np.vstack([fold[name] for fold in folds]) for name in folds[0]}
    best = max(np.nanmax(test.raw_scores) for _, test in pairs)
    figures = {}
    for policy in ("static", "history", "normal"):
        figures |= zip([f"{policy} {tries}" for tries in TRIES], 100 * found[policy].mean(axis=0) / best, strict=True)
    for count in (0, 1):
        lowest, highest = np.nanquantile(np.nanmean(found[count], axis=0), [0, 1])
        figures |= {f"cover {count}": np.nanmean(found[count]), f"from {count}": lowest, f"to {count}": highest}
    return figures, found["untried"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("plates", nargs="*", default=PLATES)
    parser.add_argument("--train-rows", type=int)
    parser.add_argument("--seeds", type=int, default=4)
    arguments = parser.parse_args()
    change = f":rows{arguments.train_rows}" if arguments.train_rows else ""
    with threadpool_limits(1):
        found = [plate_figures(plate + change, arguments.seeds) for plate in arguments.plates]
    figures, pairs = zip(*found, strict=True)
    table = pd.DataFrame(figures, arguments.plates)
    table.loc["mean"] = table.mean()
    print(table.round(2).to_string())
    chances = pd.DataFrame(np.vstack(pairs), columns=["stated", "true"])
    print(chances.groupby(pd.cut(chances["stated"], [0, 0.2, 0.5, 0.8, 1]), observed=True).mean().round(2))

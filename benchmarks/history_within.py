"""What three known answers of a row say about its others: on plates, sushi, ASlib and noise.

python benchmarks/history_within.py [--method sgpnn-plus | plackett-luce] [--folds N] [SET...]

Three random scores of a held-out row are known, or its first three labels, and always two labels are left. No other row
of its id is known. Every figure is about the labels that are left; the chances are those of being the best of them.
"""

import argparse

import numpy as np
import pandas as pd
from history_studies import calibration_error
from history_tables import predicted_tables
from real_splits import load
from threadpoolctl import threadpool_limits

from sgpnn_cli import PlackettLuce, SGPNNPlus, metrics, read
from sgpnn_cli.datasets.catalogue import CATALOGUE
from sgpnn_cli.rankings.forms import canonical

KNOWN = 3
SETS = [name for name, entry in CATALOGUE.items() if entry.family in ("reactions", "aslib")]
SETS += ["sushi", "noise-ranks", "noise-scores"]


def dataset(name):
    if not name.startswith("noise"):
        return load(name)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 13))).add_prefix("c")
    labels = list(table.columns[3:])
    if name == "noise-scores":
        return read(table, scores=labels)
    return read(table.assign(**table[labels].rank(axis=1)), ranks=labels)


def trial(train, test, method, rng):
    """The figures of one fold, and its chances with their outcomes."""
    scored = train.raw_scores is not None and method == "sgpnn-plus"
    if method == "sgpnn-plus":
        estimator = SGPNNPlus(target="scores" if scored else "ranks", random_state=0)
    else:
        estimator = PlackettLuce()
    y = train.raw_scores if scored else train.ranks
    fitted = estimator.fit(train.X, y, groups=train.groups, label_features=train.label_features).fitted_

    test = test.take(np.tile(np.arange(len(test)), 1 + 200 // len(test)))  # few rows are tried with several histories
    count = min(KNOWN, test.ranks.shape[1] - 2)
    if test.raw_scores is None:
        known, ranks, scores = test.ranks <= count, np.minimum(test.ranks, count + 1), None
    else:
        known = rng.random(test.ranks.shape).argsort(axis=1) < count
        ranks, scores = canonical(np.where(known, test.ranks, np.nan)), np.where(known, test.raw_scores, np.nan)
    rest = canonical(np.where(known, np.nan, test.ranks))
    wanted = {"costs", "first", "scores", "interval"}
    before = predicted_tables(fitted, test.X, wanted, ~known)
    after = predicted_tables(fitted, test.X, wanted, ~known, ranks, scores)

    left, wins = ~np.isnan(rest), (rest == 1) / np.maximum((rest == 1).sum(axis=1, keepdims=True), 1)
    figures = {
        "tau": metrics.tau(rest, before.ranks),
        "tau gain": metrics.tau(rest, after.ranks) - metrics.tau(rest, before.ranks),
    }
    if scored:
        truth, (low, high) = test.raw_scores[left], after.interval[left].T
        figures["error"] = np.abs(before.scores[left] - truth).mean()
        figures["error with history"] = np.abs(after.scores[left] - truth).mean()
        figures["coverage"] = np.mean((low <= truth) & (truth <= high))
    return figures, np.array([after.first[left], wins[left]])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--method", choices=("sgpnn-plus", "plackett-luce"), default="sgpnn-plus")
    parser.add_argument("--folds", type=int, default=5)
    arguments = parser.parse_args()
    results = {}
    for name in arguments.sets:
        data, rng = dataset(name), np.random.default_rng(0)
        ids = np.arange(len(data)) if data.groups is None else pd.factorize(data.groups)[0]
        folds = rng.permutation(ids.max() + 1)[ids] % arguments.folds
        parts = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(arguments.folds)]
        trials = [trial(data.take(train), data.take(test), arguments.method, rng) for train, test in parts]
        figures, chances = zip(*trials, strict=True)
        results[name] = dict(pd.DataFrame(figures).mean()) | {"calibration": calibration_error(*np.hstack(chances))}
    print(pd.DataFrame(results).T.round(3).to_string(na_rep=""))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

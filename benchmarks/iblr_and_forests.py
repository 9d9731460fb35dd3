"""CPU time and agreement of `iblr` and the forests, beside scikit-lr and scikit-learn under the same settings.

    python benchmarks/iblr_and_forests.py iblr       # needs scikit-lr 0.3, on Python 3.13
    python benchmarks/iblr_and_forests.py forests

Each figure is one fit on 80% of the rows and one prediction of the rest, on one thread, after compilation.
"""

import sys
from itertools import combinations
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from sgpnn_cli.models.registry import method_class
from sgpnn_cli.rankings.forms import canonical, permutation, ranked_count
from sgpnn_cli.rankings.metrics import evaluate
from sgpnn_cli.rankings.pairs import pair_signs

DATA = Path(__file__).parents[1] / "data" / "benchmarks"


def neighbours(X, Y, new):
    from sklr.neighbors import KNeighborsLabelRanker

    scale = StandardScaler().fit(X).transform
    return KNeighborsLabelRanker(10, weights="dudani").fit(scale(X), Y).predict(scale(new))


def extra_trees(X, Y, new):
    return permutation(ExtraTreesRegressor(random_state=0).fit(X, Y).predict(new))


def pair_vector_forest(X, Y, new):
    first, second = np.triu_indices(Y.shape[1], 1)
    forest = RandomForestRegressor(max_features="sqrt", random_state=0).fit(X, pair_signs(Y, first, second))
    return permutation(forest.predict(new) @ (np.eye(Y.shape[1])[second] - np.eye(Y.shape[1])[first]))


def forest_per_pair(X, Y, new):
    costs = np.zeros((len(new), Y.shape[1]))
    for first, second in combinations(range(Y.shape[1]), 2):
        forest = RandomForestClassifier(random_state=0).fit(X, Y[:, first] > Y[:, second])
        later = forest.predict_proba(new) @ forest.classes_
        costs[:, first] += later
        costs[:, second] += 1 - later
    return permutation(costs)


def timed(function, *arguments):
    """The result, and the least of as many CPU times as fit into a second."""
    times = []
    while sum(times) < 1 and len(times) < 20:
        start = process_time()
        result = function(*arguments)
        times.append(process_time() - start)
    return result, min(times)


def compare(method, params, peer, dataset, missing=0.0):
    table = pd.read_csv(DATA / f"{dataset}.csv.xz")
    X, Y = table.filter(regex="^A").to_numpy(float), table.filter(regex="^L").to_numpy(float)
    X, new, Y, truth = train_test_split(X, Y, test_size=0.2, random_state=0)
    Y = canonical(np.where(np.random.default_rng(0).random(Y.shape) < missing, np.nan, Y))
    X, Y = X[ranked_count(Y) > 1], Y[ranked_count(Y) > 1]
    model = method_class(method)(**params)
    model.fit(X[:50], Y[:50]).predict(new[:5])
    ours, our_time = timed(lambda: model.fit(X, Y).predict(new))
    theirs, their_time = timed(peer, X, Y, new)
    return {
        "method": method,
        "dataset": dataset,
        "missing": missing,
        "tau": evaluate(truth, ours)["tau"],
        "peer's tau": evaluate(truth, theirs)["tau"],
        "same ranking": (ours == theirs).all(axis=1).mean(),
        "ms": 1000 * our_time,
        "peer's ms": 1000 * their_time,
        "speed-up": their_time / our_time,
    }


SUITES = {
    "iblr": [
        ("iblr", {"neighbours": 10, "scaling": "standard"}, neighbours, dataset, missing)
        for dataset in ("iris", "wine", "stock", "authorship", "calhousing", "pendigits", "fried")
        for missing in (0.0, 0.3)
    ],
    "forests": [
        (method, {"random_state": 0}, peer, dataset)
        for method, peer in [
            ("extra-trees", extra_trees),
            ("lrf", pair_vector_forest),
            ("pairwise-forest", forest_per_pair),
        ]
        for dataset in ("wine", "stock", "cpu")
    ],
}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in SUITES:
        sys.exit(__doc__)
    with threadpool_limits(1):
        rows = [compare(*case) for case in SUITES[sys.argv[1]]]
    print(tabulate(rows, "keys", "github", floatfmt=("", "", ".0%", ".3f", ".3f", ".1%", ".1f", ".1f", ".1f")))

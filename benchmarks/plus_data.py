"""Generated and shipped data for the benchmarks."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from sgpnn_cli.rankings.forms import canonical


def teacher(rows, features, labels, seed=0):
    """Rankings by the noisy outputs of a fixed random network with two hidden layers."""
    fixed, rng = np.random.default_rng(99), np.random.default_rng(seed)
    first, second, third = (fixed.normal(size=shape) for shape in ((features, 32), (32, 32), (32, labels)))
    X, Y = rng.standard_normal((rows, features), np.float32), np.empty((rows, labels))
    for start in range(0, rows, 10_000):
        hidden = np.tanh(X[start : start + 10_000] @ first / features**0.5 + first[0])
        utilities = 0.3 * np.sin(0.3 * hidden @ second) @ third
        Y[start : start + 10_000] = canonical(utilities + rng.normal(0, 0.2, utilities.shape))
    return X, Y


def survey(rows, features, labels):
    """The teacher's rankings as a table: features `x0`, `x1`, … and ranks `L0`, `L1`, …"""
    X, Y = teacher(rows, features, labels)
    return pd.DataFrame(X.round(3)).add_prefix("x").join(pd.DataFrame(Y.astype(int)).add_prefix("L"))


def load(name):
    """A shipped benchmark, or random rankings for `noise`."""
    rng = np.random.default_rng(0)
    if name == "noise":
        return rng.normal(size=(2000, 10)), canonical(rng.random((2000, 5)))
    table = pd.read_csv(Path(__file__).parents[1] / "data" / "benchmarks" / f"{name}.csv.xz")
    return table.filter(regex="^A").to_numpy(float), table.filter(regex="^L").to_numpy(float)


def splits(name, test_rows=1000):
    """Training and test data for as many of five folds as it takes to hold `test_rows` rows."""
    X, Y = load(name)
    for fold, (train, test) in enumerate(KFold(5, shuffle=True, random_state=1).split(X)):
        if fold * len(test) < test_rows:
            yield X[train], Y[train], X[test], Y[test]

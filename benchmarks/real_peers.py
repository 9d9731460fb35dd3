"""Other libraries' methods. Each takes training data, new rows and a seed, and returns costs."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
from iblr_and_forests import forest_per_pair
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor


def numbers(train, new):
    """Two frames as matrices: categories one-hot, and gaps filled with the medians of the first."""
    train = pd.get_dummies(train, dtype=float)
    new = pd.get_dummies(new, dtype=float).reindex(columns=train.columns, fill_value=0)
    return [frame.fillna(train.median().fillna(0)).to_numpy().clip(-1e30, 1e30) for frame in (train, new)]


def centred(data, ranks=False):
    """Scores or, without them, negated mid-ranks, less each row's mean."""
    table = -data.Y.rank(axis=1) if ranks or data.scores is None else data.scores
    return table.sub(table.mean(axis=1), axis=0).to_numpy()


def forest_per_label(data, new, seed):
    """ASlib's regression approach: a random forest of 100 trees for each label's score."""
    X, new = numbers(data.X, new)
    forest = RandomForestRegressor(100, random_state=seed)
    return -np.column_stack([forest.fit(X, scores).predict(new) for scores in data.scores.to_numpy().T])


def trees_on_rows(data, new, seed):
    X, new = numbers(data.X, new)
    return -ExtraTreesRegressor(100, max_features=1 / 3, random_state=seed).fit(X, centred(data)).predict(new)


def trees_on_row_ranks(data, new, seed):
    X, new = numbers(data.X, new)
    return -ExtraTreesRegressor(100, random_state=seed).fit(X, centred(data, ranks=True)).predict(new)


def forest_on_cells(data, new, seed, forest=ExtraTreesRegressor, ranks=False):
    """One line per known cell: the row's features, the label's features or name, and the line features."""
    lines = list(data.line_features.values())
    described = pd.get_dummies(pd.Series(data.Y.columns)) if data.label_features is None else data.label_features
    labels, own = numbers(described, described)[0], [column for columns in lines for column in columns]

    def cells(frame, rows):
        parts = [np.repeat(rows, len(labels), axis=0), np.tile(labels, (len(rows), 1))]
        return np.column_stack([*parts, *(frame[columns].to_numpy().ravel() for columns in lines)])

    X, new = map(cells, (data.X, new), numbers(data.X.drop(columns=own), new.drop(columns=own)))
    target = (centred(data, True) if ranks or data.scores is None else data.scores.to_numpy()).ravel()
    known = ~np.isnan(target)
    model = forest(100, max_features=1 / 3, random_state=seed).fit(X[known], target[known])
    return -model.predict(new).reshape(-1, len(labels))


def forests_on_pairs(data, new, seed):
    """A random forest of 100 trees for each pair of labels. It needs complete rankings, and has a seed of its own."""
    X, new = numbers(data.X, new)
    return forest_per_pair(X, data.ranks, new)


def lightgbm(data, new, seed):
    """A default regressor for each label's mid-rank."""
    from lightgbm import LGBMRegressor

    model, (X, new) = LGBMRegressor(n_jobs=1, verbose=-1, random_state=seed), numbers(data.X, new)
    places = -centred(data, ranks=True)
    return np.column_stack([model.fit(X, of_label).booster_.predict(new, num_threads=1) for of_label in places.T])


def catboost(data, new, seed):
    from catboost import CatBoostRegressor

    settings = {"thread_count": 1, "verbose": False, "allow_writing_files": False, "random_seed": seed}
    model, (X, new) = CatBoostRegressor(500, loss_function="MultiRMSE", **settings), numbers(data.X, new)
    return model.fit(X, data.Y.to_numpy()).predict(new, thread_count=1)


def sklr_neighbours(data, new, seed, **params):
    from sklr.neighbors import KNeighborsPartialLabelRanker

    X, new = numbers(data.X, new)
    return KNeighborsPartialLabelRanker(**params).fit(X, data.Y.to_numpy(int)).predict(new)


def sklr_tree(data, new, seed, **params):
    from sklr.tree import DecisionTreePartialLabelRanker

    X, new = numbers(data.X, new)
    return DecisionTreePartialLabelRanker(random_state=seed, **params).fit(X, data.Y.to_numpy(int)).predict(new)


PEERS = {
    "forest-per-label": forest_per_label,
    "trees-on-rows": trees_on_rows,
    "trees-on-row-ranks": trees_on_row_ranks,
    "trees-on-cells": forest_on_cells,
    "trees-on-cell-ranks": partial(forest_on_cells, ranks=True),
    "forest-on-cells": partial(forest_on_cells, forest=RandomForestRegressor),
    "forest-per-pair": forests_on_pairs,
    "lightgbm": lightgbm,
    "catboost": catboost,
    "sklr-neighbours": sklr_neighbours,
    "sklr-neighbours-weighted": partial(sklr_neighbours, n_neighbors=10, weights="distance"),
    "sklr-tree": sklr_tree,
    "sklr-tree-gini": partial(sklr_tree, criterion="gini"),
}


class Peer(BaseEstimator):
    """One of `PEERS` as an estimator for the experiment runner. All its work happens in `predict`."""

    def __init__(self, name=None, random_state=None):
        self.name = name
        self.random_state = random_state

    def fit(self, X, y, scores=None, label_features=None, line_features=None):
        self.data_ = SimpleNamespace(
            X=X,
            Y=pd.DataFrame(y),
            scores=None if scores is None else pd.DataFrame(scores),
            label_features=label_features,
            line_features=line_features or {},
        )
        return self

    def predict(self, X):
        return PEERS[self.name](self.data_, X, self.random_state % 2**31)  # LightGBM takes a signed seed

"""Estimators as a user might write them, and some that misbehave."""

import os
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_info


class Linear(BaseEstimator):
    """Ridge regression on the ranks. `fault` says how it goes wrong; each fit adds its process id to the file `log`."""

    def __init__(self, alpha=1.0, fault=None, seconds=0.0, log=None):
        self.alpha = alpha
        self.fault = fault
        self.seconds = seconds
        self.log = log

    def fit(self, X, Y):
        if self.log:
            with Path(self.log).open("a") as file:
                file.write(f"{os.getpid()}\n")
        try:
            time.sleep(self.seconds)
        except KeyboardInterrupt:
            if self.fault != "swallow":
                raise
        if self.fault == "raise":
            raise RuntimeError("it broke")
        if self.fault == "crash":
            os._exit(3)
        assert all(pool["num_threads"] == 1 for pool in threadpool_info())
        self.model_ = Ridge(self.alpha).fit(X, np.nan_to_num(Y, nan=2))
        return self

    def predict(self, X):
        return self.model_.predict(X) * (np.nan if self.fault == "nan" else 1)


class Tying(BaseEstimator):
    def fit(self, X, Y):
        self.labels_ = Y.shape[1]
        return self

    def predict(self, X):
        return np.ones((len(X), self.labels_))


class Rounding(Linear):
    """Ridge regression whose predictions tie where they round to one multiple of `step`."""

    def __init__(self, step=1e-9):
        super().__init__()
        self.step = step

    def predict(self, X):
        return np.round(super().predict(X) / self.step)


class Wrapping(BaseEstimator):
    def __init__(self, base=Linear()):  # noqa: B008
        self.base = base

    def fit(self, X, Y):
        self.base.fit(X, Y)
        return self

    def predict(self, X):
        return self.base.predict(X)


def footrule(truth, predicted):
    return np.abs(truth - predicted).sum(axis=1)


footrule.lower_is_better = True

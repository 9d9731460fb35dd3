"""Choice studies, for people whom training has not seen: log-loss and CPU time, beside xlogit and LightGBM.

Both come from PyPI. SGPNN_DATA=... OMP_NUM_THREADS=1 python benchmarks/choices.py
"""

import os
import time
import warnings
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from plackett_luce import timed
from xlogit import MultinomialLogit

from sgpnn_cli import PlackettLuce, SGPNNPlus, read

FOLDS, REPEATS = 4, 3
CAR = "type*,fuel*,price*,range*,acc*,speed*,pollution*,size*,space*,cost*,station*"
LONG = {"scores": "choice", "id": "id"}
STUDIES = {
    "swissmetro_long": LONG
    | {
        "long_key": "ID,task",
        "id": "ID",
        "long_label": "mode",
        "scores": "chosen",
        "line_features": "time,cost,headway",
    },
    "fishing_long": LONG | {"long_key": "id", "long_label": "alt", "line_features": "price,catch"},
    "Car": {"best": "choice", "line_features": CAR},
    "Train": {"best": "choice", "id": "id", "line_features": "price*,time*,change*,comfort*"},
    "camera": LONG
    | {"long_key": "resp,task", "id": "resp", "line_features": "brand,pixels,zoom,video,swivel,wifi,price"},
    "electricity_long": LONG | {"long_key": "chid", "line_features": "pf,cl,loc,wk,tod,seas"},
    "yogurt_long": LONG | {"long_key": "chid", "long_label": "alt", "line_features": "feat,price"},
}


def described(data):
    """Each line's features, with its label or else its place as a category."""
    offer = data.offer
    kind = offer.places if offer.nameless else offer.labels
    table = offer.values.reset_index(drop=True)
    return table if kind is None else table.assign(kind=pd.Categorical(kind, range(sum(offer.sizes))))


def softmax(utilities, rows):
    worths = np.exp(utilities)
    return worths / np.bincount(rows, worths)[rows]


def xlogit_fit(data):
    """xlogit needs a line for every label in every row, with an availability."""
    design, offer = pd.get_dummies(described(data), drop_first=True).astype(float), data.offer
    table, chosen = (offer.table(values, 0) for values in (design.to_numpy(), data.line_ranks == 1))
    rows, labels = np.indices(chosen.shape).reshape(2, -1)
    available = None if data.offered is None else data.offered.ravel().astype(int)
    model, lines = MultinomialLogit(), table.reshape(len(rows), -1)
    model.fit(lines, chosen.ravel(), list(design), labels, rows, avail=available, verbose=0, skip_std_errs=True)

    def chances(test):
        return softmax(pd.get_dummies(described(test), drop_first=True).to_numpy(float) @ model.coeff_, test.offer.rows)

    return chances


def lightgbm_fit(data):
    """A softmax loss on the lines, stopped early on a fifth of the people. The best of three settings tried."""

    def features(part):
        return pd.concat([described(part), part.X.take(part.offer.rows).reset_index(drop=True)], axis=1)

    is_judged = owners(data) % 5 == 0
    grown, judged = data.take(np.flatnonzero(~is_judged)), data.take(np.flatnonzero(is_judged))
    picked = grown.line_ranks == 1

    def objective(utilities, _):
        chances = softmax(utilities, grown.offer.rows)
        return chances - picked, chances * (1 - chances)

    def loss(utilities, _):
        return "log_loss", -np.log(softmax(utilities, judged.offer.rows)[judged.line_ranks == 1]).mean(), False

    settings = {"objective": objective, "learning_rate": 0.05, "num_leaves": 8, "metric": "none", "verbose": -1}
    lines = lightgbm.Dataset(features(grown), picked)
    held_out = [lightgbm.Dataset(features(judged), judged.line_ranks == 1, reference=lines)]
    stopping = [lightgbm.early_stopping(50, verbose=False)]
    model = lightgbm.train(settings | {"num_threads": 1}, lines, 2000, held_out, feval=loss, callbacks=stopping)
    return lambda test: softmax(model.predict(features(test)), test.offer.rows)


def our_fit(model, data, history=True):
    model.fit(data.X, data.line_ranks, groups=data.groups, offer=data.offer, history=history)
    return lambda test: test.offer.from_table(model.predict_first(test.X, test.offer))


def owners(data):
    return np.arange(len(data)) if data.groups is None else pd.factorize(data.groups)[0]


METHODS = {
    "xlogit": xlogit_fit,
    "lightgbm": lightgbm_fit,
    "plackett-luce": lambda data: our_fit(PlackettLuce(), data),
    "sgpnn-plus": lambda data: our_fit(SGPNNPlus(random_state=0), data),
}


def cross_validated(fit, data):
    """The log-loss, and the mean seconds of a fit."""
    ids, losses, seconds = owners(data), [], []
    fit(data)  # loads the code
    for repeat in range(REPEATS):
        folds = np.random.default_rng(repeat).permutation(ids.max() + 1)[ids] % FOLDS
        for fold in range(FOLDS):
            train, test = data.take(np.flatnonzero(folds != fold)), data.take(np.flatnonzero(folds == fold))
            start = time.process_time()
            chances = fit(train)
            seconds.append(time.process_time() - start)
            losses.extend(-np.log(chances(test)[test.line_ranks == 1]))
    return f"{np.mean(losses):.4f} in {np.mean(seconds):.2f} s"


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # on the columns that are left out
    for name, options in STUDIES.items():
        data = read(Path(os.environ["SGPNN_DATA"], "choice", f"{name}.csv"), **options)
        print(f"{name}:", ", ".join(f"{method} {cross_validated(fit, data)}" for method, fit in METHODS.items()))
        if data.offer.places is not None:
            unplaced = replace(data, listed=replace(data.listed, places=None))
            found = (f"{method} {cross_validated(METHODS[method], unplaced)}" for method in ("lightgbm", "sgpnn-plus"))
            print("  without places:", ", ".join(found))
        if not data.X.shape[1]:  # then both fit one model. They start from the table of lines, and each encodes it
            theirs, their_time = timed(lambda data=data: xlogit_fit(data))
            ours, our_time = timed(lambda data=data: our_fit(PlackettLuce(), data, history=False))
            gap = np.abs(theirs(data) - ours(data)).max()
            print(f"  plackett-luce {our_time:.3f} s, xlogit {their_time:.3f} s; chances within {gap:.0e}")
